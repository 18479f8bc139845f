"""Reading, writing and shrinking images, as RGB arrays."""

import math
import re
import warnings
from pathlib import Path
from typing import cast

import cv2
import numpy as np
import PIL.Image

from control.arrays import Image
from control.errors import InputError, is_out_of_memory
from control.files.text_file import check_size
from control.files.writing import write_whole
from control.limits import LARGEST_IMAGE_MB, LARGEST_IMAGE_MEGAPIXELS

IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})
# Full colour resolution, since a far drone is only a few pixels high.
JPEG_OPTIONS = (
    *(cv2.IMWRITE_JPEG_QUALITY, 96),
    *(cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
)


def read_image(path: Path, upright: bool = True) -> Image:
    """The file as 8-bit RGB, whatever its depth and channels, and turned as its EXIF tag says."""
    check_size(path, LARGEST_IMAGE_MB)
    check_pixels(path, _stated_pixels(path), LARGEST_IMAGE_MEGAPIXELS)
    # Decoded from bytes, since OpenCV cannot open non-ASCII paths on Windows.
    encoded = np.fromfile(path, np.uint8)
    flags = cv2.IMREAD_COLOR_RGB | (0 if upright else cv2.IMREAD_IGNORE_ORIENTATION)
    try:
        image = cv2.imdecode(encoded, flags)
    except cv2.error as error:
        if is_out_of_memory(error):
            raise
        image = None
    if image is None:
        raise InputError(f"{path} is not an image that can be read (JPEG, PNG, BMP, TIFF or WebP)")
    return cast(Image, image)


def check_pixels(path: Path, pixels: float, largest_megapixels: int) -> None:
    """Refuse a picture that is too large to decode."""
    if pixels > largest_megapixels * 1e6:
        raise InputError(
            f"{path} has {math.ceil(pixels / 1e6):,} megapixels, and the limit is"
            f" {largest_megapixels}; scale it down"
        )


def _stated_pixels(path: Path) -> int:
    """By the header, since a small file can decode to gigabytes. 0 leaves it to the decoder."""
    try:
        with warnings.catch_warnings(action="ignore"), PIL.Image.open(path) as header:
            return header.width * header.height
    except PIL.Image.DecompressionBombError as error:  # Its limit is below a phone's 200.
        return max(map(int, re.findall(r"\d+", str(error))))
    except Exception:  # Each of its readers fails in its own way.
        return 0


def write_jpeg(path: Path, image: Image) -> None:
    """Write an RGB image at a quality fit to train on."""
    _, encoded = cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), JPEG_OPTIONS)
    write_whole(path, encoded.tobytes())


def images_in(folder: Path, deep: bool = False) -> list[Path]:
    """The folder's image files in order of name, and with `deep` those of its sub-folders."""
    # Hidden files are left out: macOS puts a `._NAME.jpg` that is no image beside each photo.
    paths = sorted(
        path
        for path in (folder.rglob("*") if deep else folder.iterdir())
        if path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")
    )
    if not paths:
        raise InputError(f"{folder} holds no images")
    return paths


def resized(image: Image, zoom: float) -> Image:
    """The image at another scale, and at least a pixel each way."""
    size_px = np.maximum(np.rint(np.multiply(image.shape[1::-1], zoom)), 1).astype(int)
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
    return cast(Image, cv2.resize(image, size_px.tolist(), interpolation=method))
