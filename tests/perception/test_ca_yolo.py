import numpy as np
import pytest
import torch

from perception.networks.architecture import Architecture
from perception.networks.attention import CrossFusion, SelfAttention
from perception.networks.ca_yolo import CaYolo
from perception.networks.head import Predictions
from perception.training.losses.anchor_free import anchor_free_loss, assign
from perception.training.losses.overlaps import complete_overlap
from perception.training.optimiser import orthogonalise

BIN_VALUES = 16  # The published counts include these fixed weights.


@pytest.mark.parametrize(
    ("classes", "mhsa", "small_head", "cfam", "count"),
    [
        (80, False, False, False, 3_157_200),
        (80, True, False, False, 3_354_576),
        (80, False, True, False, 3_410_656),
        (80, False, False, True, 4_011_216),
        (80, True, False, True, 4_208_592),
        (80, True, True, False, 3_608_032),
        (80, True, True, True, 4_462_048),
        (10, True, True, True, 4_035_784),
    ],
)
def test_each_ablation_has_the_papers_size_and_runs(classes, mhsa, small_head, cfam, count):
    network = CaYolo(classes, Architecture(mhsa=mhsa, small_head=small_head, cfam=cfam)).eval()
    assert sum(weights.numel() for weights in network.parameters()) + BIN_VALUES == count
    cells = 6 * (1 + 4 + 16 + 64 * small_head)
    assert network(torch.zeros(1, 3, 64, 96), torch.tensor(0.5)).class_logits.shape == (
        1,
        cells,
        classes,
    )


@pytest.mark.parametrize("reach", [None, 1])
def test_attention_is_torchs_own(reach):
    torch.manual_seed(0)
    attention, features = SelfAttention(16, reach), torch.randn(2, 16, 3, 5)
    query, key, value = (
        attention.project(features).reshape(2, 3, 4, 4, 15).transpose(3, 4).unbind(1)
    )
    cells = torch.cartesian_prod(torch.arange(3.0), torch.arange(5.0))
    near = torch.cdist(cells, cells, p=np.inf) <= (reach or 99)
    expected = torch.nn.functional.scaled_dot_product_attention(query, key, value, near)
    assert torch.allclose(
        attention(features), expected.transpose(2, 3).reshape(2, 16, 3, 5), atol=1e-5
    )


def test_cfam_is_equations_6_to_9_and_its_weights_sum_to_one():
    fusion, detail, semantic = (
        CrossFusion(4, 8, None).eval(),
        torch.randn(1, 4, 2, 2),
        torch.randn(1, 8, 2, 2),
    )
    adjusted = fusion.adjust(detail)
    low, high = fusion.attention(torch.cat([adjusted, semantic], 1)).chunk(2, 1)
    for share, (low_gain, high_gain) in ((0.5, (1, 1)), (0.75, (0.5, 1.5))):
        expected = torch.cat(
            [semantic + high_gain * high + adjusted, adjusted + low_gain * low + semantic], 1
        )
        assert torch.allclose(fusion(detail, semantic, torch.tensor(share)), expected, atol=1e-6)


def test_ciou_has_its_worked_value():
    aspect = 4 / np.pi**2 * (np.arctan(2) - np.arctan(1)) ** 2
    expected = 0.5 - 1 / 20 - aspect**2 / (0.5 + aspect)
    assert complete_overlap(
        torch.tensor([0.0, 0, 2, 2]), torch.tensor([0.0, 0, 4, 2])
    ) == pytest.approx(expected, abs=1e-5)


def test_a_target_thinner_than_a_cell_is_assigned_and_an_empty_image_trains():
    centres = torch.cartesian_prod(*[torch.arange(2.0, 32, 4)] * 2)
    predictions = Predictions(
        -torch.arange(16.0).expand(1, 64, 4, 16),
        torch.zeros(1, 64, 2, requires_grad=True),
        centres,
        torch.full((64, 1), 4.0),
    )
    box = torch.tensor([[[10.0, 10.5, 19, 13.5]]])
    wanted = assign(predictions, box, torch.tensor([[1]]))[1][0]
    assert wanted.max() > 0.1
    assert (centres[wanted > 0] - torch.tensor([14.5, 12])).abs().max() < 5
    empty = anchor_free_loss(predictions, box, torch.tensor([[-1]]))
    assert empty.item() == pytest.approx(0.5 * 128 * np.log(2))


def test_assigning_image_by_image_changes_nothing(monkeypatch):
    torch.manual_seed(0)
    predictions = CaYolo(2, Architecture())(torch.rand(3, 3, 64, 64), torch.tensor(0.5))
    corners = 30 * torch.rand(3, 2, 2)
    truth = torch.cat([corners, corners + 25], -1), torch.tensor([[0, 1], [1, -1], [0, 0]])
    together = anchor_free_loss(predictions, *truth)
    monkeypatch.setattr("perception.training.losses.anchor_free.MOST_PAIRS", 1)
    assert anchor_free_loss(predictions, *truth) == together


def test_orthogonalising_evens_the_singular_values():
    torch.manual_seed(0)
    values = torch.linalg.svdvals(
        orthogonalise(torch.randn(16, 64) * torch.logspace(0, 1.5, 16)[:, None])
    )
    assert 0.6 < values.min() <= values.max() < 1.25
