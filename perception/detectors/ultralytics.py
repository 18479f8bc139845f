"""Runs a user's Ultralytics ONNX export, with none of Ultralytics' code."""

import ast
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from control.arrays import Floats, Image, Ints
from control.errors import InputError
from perception.detections import Detections, corners
from perception.detectors.boxes import Candidates, candidates, network_input, suppressed
from perception.images import resized

USUAL_SIZE_PX, USUAL_STRIDE_PX, LARGEST_SIZE_PX = 640, 32, 8192
SUPPRESSION_IOU = 0.7
# A longer list than this, of six columns, is YOLOv5's raw output for one class.
MOST_FINAL_ROWS = 1000
INPUT_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}
LUMA = np.array([0.299, 0.587, 0.114])


class UltralyticsDetector:
    """Reads raw, end-to-end and NMS-embedded outputs, and YOLOv5's, at fixed or free sizes."""

    def __init__(
        self, path: Path, session: Any, metadata: Mapping[str, str], confidence: float
    ) -> None:
        self._session, self._confidence = session, confidence
        try:
            self._read_metadata(metadata)
            self._read_layout(metadata)
        except Exception as error:  # ONNX Runtime's errors share no narrower base class.
            raise InputError(
                f"{path} is neither weights from `pantilt train` nor an Ultralytics detection"
                f" export: {error}"
            ) from None

    def detect(self, image: Image) -> Detections:
        """The objects in an RGB image."""
        size_px = np.array(image.shape[1::-1])
        fitted = resized(image, (self._size_px / size_px).min())
        fitted_px = np.array(fitted.shape[1::-1])
        # A free size needs padding only to the next stride.
        padded_px = fitted_px + -fitted_px % self._stride_px if self._free else self._size_px
        corner_px = (padded_px - fitted_px) // 2
        found = self._decode(self._run(fitted, padded_px, corner_px))
        boxes_px = (found.boxes_px - np.tile(corner_px, 2)) * np.tile(size_px / fitted_px, 2)
        return found._replace(boxes_px=boxes_px).named(self.labels, image)

    def _read_metadata(self, metadata: Mapping[str, str]) -> None:
        if (task := metadata.get("task", "detect")) != "detect":
            raise ValueError(f"its task is {task}")
        if metadata.get("head") == "RTDETRDecoder" or "DETR" in metadata.get("description", ""):
            raise ValueError("it is an RT-DETR, whose boxes are of another kind")
        ports = self._session.get_inputs()
        if len(ports) != 1 or len(ports[0].shape) != 4 or ports[0].type not in INPUT_TYPES:
            raise ValueError("it should take one input of shape (batch, 3, height, width)")
        self._port = ports[0]
        batch, channels, *sides = (side if isinstance(side, int) else 0 for side in ports[0].shape)
        self._batch, self._grey, self._free = batch or 1, channels == 1, not all(sides)
        stated = _literal(metadata, "imgsz", [USUAL_SIZE_PX] * 2)
        self._size_px = np.array(stated if self._free else sides, int)[::-1]
        self._stride_px = int(_literal(metadata, "stride", USUAL_STRIDE_PX))
        if self._size_px.max() > LARGEST_SIZE_PX:
            raise ValueError(f"its input is over {LARGEST_SIZE_PX} px")

    def _read_layout(self, metadata: Mapping[str, str]) -> None:
        """The file's name says nothing, and old files have no metadata, so run it once."""
        names = _literal(metadata, "names", {})
        names = dict(enumerate(names)) if isinstance(names, list) else names
        output = self._run(np.zeros((1, 1, 3), np.uint8), self._size_px, np.zeros(2, int))
        if output.ndim != 2:
            raise ValueError(f"its output has {output.ndim + 1} axes, not 3")
        rows, columns = output.shape
        final = _literal(metadata, "end2end", False) or _literal(metadata, "args", {}).get("nms")
        self._final = columns == 6 and bool(final or rows <= MOST_FINAL_ROWS)
        self._objectness = not self._final and (
            columns == 5 + len(names) if names else rows > columns
        )
        classes = columns - 5 if self._objectness else rows - 4
        if self._final:
            classes = len(names) or MOST_FINAL_ROWS
        if classes < 1 or len(names) not in (0, classes):
            raise ValueError(f"an output of {rows} x {columns} does not suit {len(names)} classes")
        self.labels = [str(names.get(number, number)) for number in range(classes)]

    def _run(self, fitted: Image, padded_px: Ints, corner_px: Ints) -> Floats:
        images = network_input(fitted, padded_px, corner_px.tolist())
        if self._grey:
            images = np.einsum("c,bchw->bhw", LUMA, images)[:, None]
        images = images.astype(INPUT_TYPES[self._port.type], copy=False).repeat(self._batch, axis=0)
        return self._session.run(None, {self._port.name: images})[0][0].astype(np.float32)

    def _decode(self, output: Floats) -> Candidates:
        if self._final:
            # Rows of padding have a score of 0.
            rows = output[(output[:, 4] >= self._confidence) & (output[:, 4] > 0)].astype(float)
            return Candidates(rows[:, :4], rows[:, 4], rows[:, 5].astype(int))
        rows = output if self._objectness else output.T
        scores = rows[:, 4:5] * rows[:, 5:] if self._objectness else rows[:, 4:]
        found = candidates(corners(rows[:, :4]), scores, self._confidence)
        return suppressed(found, SUPPRESSION_IOU)


def _literal(metadata: Mapping[str, str], key: str, default: Any) -> Any:
    """Ultralytics stores each value as Python would print it."""
    return ast.literal_eval(metadata[key]) if key in metadata else default
