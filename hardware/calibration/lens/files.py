"""Reading the calibration files that OpenCV and ROS write."""

import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import yaml

from control.arrays import Floats
from control.errors import InputError
from control.files.text_file import read_text
from hardware.calibration.lens.intrinsics import Intrinsics

LARGEST_FILE_MB = 2
# Keys are compared in lower case and without underscores.
MATRIX_KEYS = ("cameramatrix", "k", "mtx")
DISTORTION_KEYS = ("distortioncoefficients", "distcoeffs", "distcoeff", "dist", "d")
SIZE_KEYS = (("imagewidth", "width"), ("imageheight", "height"))
PINHOLE_MODELS = ("", "plumb_bob", "rational_polynomial")
DISTORTION_LENGTHS = (4, 5, 8, 12, 14)


def read_intrinsics(path: Path) -> Intrinsics:
    """From OpenCV's YAML, XML or JSON, or ROS's camera_info YAML."""
    table = _table(read_text(path, LARGEST_FILE_MB), path)
    model = table.get("distortionmodel", "")
    if model not in PINHOLE_MODELS or table.get("fisheyemodel", "0") != "0":
        raise InputError(f"{path} is not for a pinhole lens; calibrate with plumb_bob distortion")
    matrix, distortion = _numbers(table, MATRIX_KEYS, path), _numbers(table, DISTORTION_KEYS, path)
    if len(matrix) != 9 or matrix[0] <= 0:
        raise InputError(f"{path} has no 3 x 3 camera_matrix with a positive focal length")
    if len(distortion) not in DISTORTION_LENGTHS:
        raise InputError(f"{path} has no distortion_coefficients of 4, 5, 8, 12 or 14 numbers")
    sides_px = np.concatenate([_numbers(table, keys, path) for keys in SIZE_KEYS])
    if len(sides_px) not in (0, 2) or (sides_px < 1).any():
        raise InputError(f"{path} needs both a positive image_width and image_height")
    size_px = (int(sides_px[0]), int(sides_px[1])) if len(sides_px) else None
    return Intrinsics(str(path), matrix.reshape(3, 3), distortion, size_px)


def _table(text: str, path: Path) -> dict[str, Any]:
    try:
        if text.lstrip().startswith("<"):
            root = ElementTree.fromstring(text.lstrip())
            table = {node.tag: (node.findtext("data") or node.text or "").strip() for node in root}
        else:
            # OpenCV's `%YAML:1.0` is not YAML. The base loader builds only text, lists and tables.
            documents = yaml.load_all(re.sub(r"(?m)^%YAML.*", "", text), yaml.BaseLoader)
            table = next(documents, {})
    except (ElementTree.ParseError, yaml.YAMLError, RecursionError) as error:
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"{path} is not valid YAML, XML or JSON: {reason}") from None
    if not isinstance(table, dict):
        raise InputError(f"{path} is not a calibration file of OpenCV or ROS")
    return {key.lower().replace("_", ""): value for key, value in table.items()}


def _numbers(table: dict[str, Any], keys: tuple[str, ...], path: Path) -> Floats:
    """The numbers under the first of the keys that the file has; none if it has none."""
    key = next((key for key in keys if key in table), "")
    value = table.get(key, [])
    value = value.get("data", []) if isinstance(value, dict) else value
    rows = value.split() if isinstance(value, str) else value
    try:
        numbers = np.array(
            [float(cell) for row in rows for cell in (row if isinstance(row, list) else [row])]
        )
    except (TypeError, ValueError):
        numbers = np.array([np.nan])
    if not np.isfinite(numbers).all():
        raise InputError(f"{path}: {key} holds something that is not a number")
    return numbers
