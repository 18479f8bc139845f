"""A trained network as a LiteRT file for phones, as in the cradle paper."""

import contextlib
import importlib.util
import json
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from control.arrays import Floats
from control.errors import InputError
from perception.detectors.card import Card
from perception.networks.catalogue import DecodedNetwork

FORMAT_VERSION = 1
# No extra can hold the converter: it pins an older typing-extensions than tyro allows.
INSTALL = "pip install litert-torch && pip install --upgrade typing-extensions"


class _ForPhones(nn.Module):
    """Takes (1, height, width, 3), as a phone's bitmap is laid out."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.decoded = DecodedNetwork(network)

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        boxes_px, scores = self.decoded(images.permute(0, 3, 1, 2), torch.full((1,), 0.5))
        return {"boxes": boxes_px, "scores": scores}


def export_litert(network: nn.Module, card: Card, path: Path, images: Floats) -> Sequence[Floats]:
    """Write the file for images of this size, and its card. Returns LiteRT's output for them."""
    if importlib.util.find_spec("litert_torch") is None:
        raise InputError(f"this needs LiteRT's converter; run: {INSTALL}")
    bitmaps = images.transpose(0, 2, 3, 1).copy()
    with _quietly():
        import litert_torch

        example = {"images": torch.from_numpy(bitmaps)}
        litert_torch.convert(_ForPhones(network).eval(), sample_kwargs=example).export(str(path))
        outputs = litert_torch.load(str(path))(images=bitmaps)
    about = {"format_version": FORMAT_VERSION, **card.model_dump(mode="json")}
    Path(f"{path}.json").write_text(json.dumps(about, indent=2) + "\n", "utf-8")
    return outputs["boxes"], outputs["scores"]


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The converter narrates its passes, partly from C++, and calls a mere notice an error."""
    sys.stderr.flush()
    standard_error = os.dup(2)
    with Path(os.devnull).open("w") as sink:
        os.dup2(sink.fileno(), 2)
        try:
            with contextlib.redirect_stdout(sink), warnings.catch_warnings(action="ignore"):
                yield
        finally:
            os.dup2(standard_error, 2)
            os.close(standard_error)
