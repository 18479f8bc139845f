"""YOLOv8's loss: task-aligned assignment, then CIoU, class and distribution focal terms."""

import torch
from torch import Tensor
from torch.nn import functional

from perception.networks.head import DISTANCE_BINS, Predictions, decode_boxes
from perception.training.losses.overlaps import centres, complete_overlap, overlap, sizes

BOX_GAIN, CLASS_GAIN, DISTRIBUTION_GAIN = 7.5, 0.5, 1.5
CELLS_PER_TARGET = 10
# A target thinner than the finest stride may cover no cell centre, and would never be learned.
LEAST_REACH_STRIDES = 0.75
# Assignment takes several arrays of this many target and cell pairs.
MOST_PAIRS = 10_000_000


@torch.no_grad()
def assign(predictions: Predictions, boxes_px: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """Give each target its best-aligned cells.

    Returns, per image and cell, the index of the target and the score that the cell should
    give it, which is 0 for background.
    """
    reach = (sizes(boxes_px) / 2).clamp(min=LEAST_REACH_STRIDES * predictions.strides_px[0])[
        :, :, None
    ]
    offsets = (predictions.centres_px - centres(boxes_px)[:, :, None]).abs()
    candidate = (offsets < reach).all(dim=-1) & (labels >= 0)[..., None]
    image, target, cell = candidate.nonzero(as_tuple=True)
    predicted = decode_boxes(
        predictions.side_logits[image, cell],
        predictions.centres_px[cell],
        predictions.strides_px[cell],
    )
    iou = torch.zeros_like(candidate, dtype=boxes_px.dtype)
    iou[image, target, cell] = overlap(predicted, boxes_px[image, target])
    # In double precision, since a sixth power of a poor overlap underflows single.
    alignment = iou.double() ** 6
    scores = predictions.class_logits[image, cell, labels[image, target]].sigmoid()
    alignment[image, target, cell] *= scores.sqrt()

    least_kept = alignment.topk(CELLS_PER_TARGET, dim=-1).values[..., -1:]
    iou = iou * (alignment >= least_kept)
    owner = iou.argmax(dim=1)
    owned = functional.one_hot(owner, labels.shape[1]).transpose(1, 2) * (iou > 0)
    alignment, iou = alignment * owned, iou * owned
    wanted = alignment / alignment.amax(-1, keepdim=True).clamp(min=1e-300)
    return owner, (wanted.to(iou.dtype) * iou.amax(-1, keepdim=True)).amax(dim=1)


def anchor_free_loss(predictions: Predictions, boxes_px: Tensor, labels: Tensor) -> Tensor:
    """`boxes_px` is (batch, targets, 4) and `labels` is (batch, targets), padded with -1."""
    owner, wanted = _assign_in_parts(predictions, boxes_px, labels)
    image, cell = wanted.nonzero(as_tuple=True)
    weight, target = wanted[image, cell], owner[image, cell]
    total_weight = weight.sum().clamp(min=1)

    wanted_scores = torch.zeros_like(predictions.class_logits)
    wanted_scores[image, cell, labels[image, target]] = weight
    label_loss = functional.binary_cross_entropy_with_logits(
        predictions.class_logits, wanted_scores, reduction="sum"
    )

    truth, logits = boxes_px[image, target], predictions.side_logits[image, cell]
    cells, strides = predictions.centres_px[cell], predictions.strides_px[cell]
    box_loss = 1 - complete_overlap(decode_boxes(logits, cells, strides), truth)
    sides = torch.cat([cells - truth[:, :2], truth[:, 2:] - cells], dim=-1) / strides
    bins = torch.arange(DISTANCE_BINS, device=sides.device)
    wanted_bins = (1 - (sides.clamp(0, DISTANCE_BINS - 1)[..., None] - bins).abs()).clamp(min=0)
    distribution_loss = -(wanted_bins * logits.log_softmax(dim=-1)).sum(-1).mean(-1)
    placing_loss = (weight * (BOX_GAIN * box_loss + DISTRIBUTION_GAIN * distribution_loss)).sum()
    return (placing_loss + CLASS_GAIN * label_loss) / total_weight


def _assign_in_parts(
    predictions: Predictions, boxes_px: Tensor, labels: Tensor
) -> tuple[Tensor, Tensor]:
    side_logits, class_logits, *grid = predictions
    images = max(1, MOST_PAIRS // (labels.shape[1] * class_logits.shape[1]))
    wholes = side_logits, class_logits, boxes_px, labels
    parts = zip(*(whole.split(images) for whole in wholes), strict=True)
    owners, wanted = zip(
        *(assign(Predictions(sides, scores, *grid), *truth) for sides, scores, *truth in parts),
        strict=True,
    )
    return torch.cat(owners), torch.cat(wanted)
