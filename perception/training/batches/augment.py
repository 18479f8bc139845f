"""Cutting, recolouring and tiling, with the boxes kept in step."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import cv2
import numpy as np

from control.arrays import Floats, Image, Ints
from perception.detectors.boxes import PADDING
from perception.images import resized
from perception.training.batches.album import Crop

MIN_SHOWN_SHARE = 0.3
GLOOM_SHARE, BLUR_SHARE = 0.2, 0.08


class Batch(NamedTuple):
    """Mosaics, with their objects padded to one length by the label -1."""

    images: Image
    boxes_px: Floats
    labels: Ints


def cut_crop(whole: Crop, centre_px: Floats, zoom: float, side_px: int, mirrored: bool) -> Crop:
    """A zoomed square round a point, slid to lie within the image where it can."""
    size_px = np.array(whole.image.shape[1::-1])
    span_px = max(2, round(side_px / zoom))
    # Whole pixels keep an unzoomed crop as sharp as the frame that it came from.
    corner = np.clip(centre_px - span_px / 2, 0, np.maximum(size_px - span_px, 0)).astype(int)
    patch = whole.image[corner[1] : corner[1] + span_px, corner[0] : corner[0] + span_px]
    patch = resized(patch, side_px / span_px)
    below, beside = side_px - patch.shape[0], side_px - patch.shape[1]
    image = cv2.copyMakeBorder(patch, 0, below, 0, beside, cv2.BORDER_CONSTANT, value=PADDING)

    boxes_px = (whole.boxes_px - np.tile(corner, 2)) * side_px / span_px
    shown_px = boxes_px.clip(0, side_px)
    areas = [(boxes[:, 2:] - boxes[:, :2]).prod(axis=1) for boxes in (shown_px, boxes_px)]
    kept = areas[0] > MIN_SHOWN_SHARE * areas[1]
    if mirrored:
        image = image[:, ::-1].copy()
        shown_px[:, [0, 2]] = side_px - shown_px[:, [2, 0]]
    return Crop(cast(Image, image), shown_px[kept], whole.labels[kept])


def recoloured(crop: Crop, rng: np.random.Generator) -> Crop:
    """As another camera or light would show it. Hues stay, since a class may be a colour."""
    saturation = rng.uniform(0.6, 1.3)
    gain, offset = rng.uniform(0.75, 1.25), rng.uniform(-15, 15)
    if rng.random() < GLOOM_SHARE:  # Dusk or haze.
        gain = rng.uniform(0.45, 0.8)
        offset = rng.uniform(0, 130) * (1 - gain)
    mixing = (saturation * np.eye(3) + (1 - saturation) / 3) * gain * rng.uniform(0.9, 1.1, (3, 1))
    image = cv2.transform(crop.image, np.hstack([mixing, np.full((3, 1), offset)]))
    if rng.random() < BLUR_SHARE:
        image = cv2.GaussianBlur(image, (5, 5), rng.uniform(0.4, 1.0))
    return crop._replace(image=cast(Image, image))


def mosaic(crops: Sequence[Crop], across: int) -> Crop:
    """Square crops of one size, row by row."""
    side_px = len(crops[0].image)
    tiles = np.reshape([crop.image for crop in crops], (across, across, side_px, side_px, 3))
    corners = [side_px * np.tile(divmod(index, across)[::-1], 2) for index in range(len(crops))]
    return Crop(
        tiles.swapaxes(1, 2).reshape(across * side_px, across * side_px, 3),
        np.vstack([crop.boxes_px + corner for crop, corner in zip(crops, corners, strict=True)]),
        np.concatenate([crop.labels for crop in crops]),
    )


def stacked(mosaics: Sequence[Crop]) -> Batch:
    """Mosaics of one size as arrays."""
    most = max(1, *(len(each.labels) for each in mosaics))
    boxes_px = np.zeros((len(mosaics), most, 4), np.float32)
    labels = np.full((len(mosaics), most), -1)
    for index, each in enumerate(mosaics):
        boxes_px[index, : len(each.labels)] = each.boxes_px
        labels[index, : len(each.labels)] = each.labels
    return Batch(np.stack([each.image for each in mosaics]), boxes_px, labels)
