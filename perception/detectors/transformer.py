"""Runs a detection transformer, such as D-FINE or DETR, in torch or from its ONNX file."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, cast

import cv2
import numpy as np
from pydantic import Field

from control.arrays import Floats, Image
from control.errors import InputError
from control.files.onnx_model import check_version
from control.settings import Settings
from perception.detections import Detections, corners
from perception.detectors.boxes import candidates, suppressed

FORMAT_VERSION = 1
STRIDE_PX = 32
# These networks need no suppression in principle, but do give some objects twice.
DUPLICATE_IOU = 0.8


class InputSize(Settings):
    """A fixed size to stretch an image to, or bounds on its two sides."""

    height: int | None = Field(default=None, ge=STRIDE_PX, le=8192)
    width: int | None = Field(default=None, ge=STRIDE_PX, le=8192)
    shortest_edge: int = Field(default=800, ge=STRIDE_PX, le=8192)
    longest_edge: int = Field(default=1333, ge=STRIDE_PX, le=8192)

    def input_for(self, image: Image) -> Floats:
        """(1, 3, height, width) in [0, 1]."""
        size_px = np.array(image.shape[1::-1])
        zoom = min(self.shortest_edge / size_px.min(), self.longest_edge / size_px.max())
        width_px, height_px = np.maximum(np.rint(size_px * zoom / STRIDE_PX), 1) * STRIDE_PX
        wanted_px = self.width or int(width_px), self.height or int(height_px)
        method = cv2.INTER_AREA if (wanted_px < size_px).all() else cv2.INTER_LINEAR
        fitted = cv2.resize(image, wanted_px, interpolation=method)
        return cast(Floats, cv2.dnn.blobFromImage(fitted, 1 / 255))


class TransformerDetector:
    """`forward` gives centred boxes as fractions of the image, and scores, with a batch axis."""

    def __init__(
        self,
        forward: Callable[[Floats], Sequence[Floats]],
        labels: Sequence[str],
        size: InputSize,
        confidence: float,
    ) -> None:
        self._forward, self.labels, self._size = forward, labels, size
        self._confidence = confidence

    def detect(self, image: Image) -> Detections:
        """The objects in an RGB image."""
        (boxes,), (scores,) = self._forward(self._size.input_for(image))
        boxes_px = corners(boxes) * np.tile(image.shape[1::-1], 2)
        found = candidates(boxes_px, scores, self._confidence)
        return suppressed(found, DUPLICATE_IOU).named(self.labels, image)


def open_exported_transformer(
    path: Path, session: Any, metadata: dict[str, str], confidence: float
) -> TransformerDetector:
    """From a file that `pantilt export` made of a Hugging Face model."""
    what = "an ONNX file written by `pantilt export`"
    check_version(path, what, metadata, FORMAT_VERSION)
    try:
        size = InputSize.model_validate_json(metadata["input_size"])
        labels = json.loads(metadata["labels"])
    except (ValueError, KeyError):
        raise InputError(f"{path} is not {what}") from None
    return TransformerDetector(
        lambda images: session.run(None, {"images": images}), labels, size, confidence
    )
