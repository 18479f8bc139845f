"""Batches for a small budget: mosaics of small crops, most of them round a target.

Small targets fill a thousandth of a frame, so whole frames would spend nearly all the arithmetic
on empty background. Mosaics of several sizes teach both the tracking window, where every cell
is near an edge, and the interior of a whole frame.
"""

from collections.abc import Iterator
from typing import NamedTuple, cast

import cv2
import numpy as np

from control.arrays import Floats, Image
from perception.detectors.trained import PYRAMID_STEP
from perception.training.batches.album import Album, Crop
from perception.training.batches.augment import Batch, cut_crop, mosaic, recoloured, stacked
from perception.training.batches.pasting import cutouts, pasted

# (tile side in px, tiles along a mosaic's side) and how often each layout is drawn.
LAYOUTS = {(96, 1): 0.15, (48, 4): 0.1, (64, 3): 0.35, (96, 2): 0.3, (192, 1): 0.1}
CROPS_PER_IMAGE = 3
ON_TARGET_SHARE, PASTE_SHARE = 0.5, 0.4
MIN_TARGET_SIDE_PX = 6.0
IMAGES_SEARCHED_FOR_CUTOUTS = 1200
# A third of the images come from mistakes, once there are enough not to be learned by heart.
MISTAKE_SHARE, ENOUGH_MISTAKES = 0.3, 300


class Mistakes(NamedTuple):
    """Where the network went wrong in one image of the album."""

    source: int
    place: int
    boxes_px: list[list[float]]


class CropBatches:
    """Draws batches of about a given number of pixels."""

    def __init__(self, album: Album, pixels: int) -> None:
        self._album, self._pixels = album, pixels
        self.mistakes: list[Mistakes] = []
        self._cutouts = [
            [
                cutout
                for place in range(0, len(samples), -(-len(samples) // IMAGES_SEARCHED_FOR_CUTOUTS))
                for cutout in cutouts(album.read(source, place))
            ]
            for source, samples in enumerate(album.sources)
        ]

    def draw(self, rng: np.random.Generator) -> Batch:
        """Mosaics of one layout."""
        tile_px, across = list(LAYOUTS)[rng.choice(len(LAYOUTS), p=list(LAYOUTS.values()))]
        count = max(2, round(self._pixels / (tile_px * across) ** 2))
        stream = self._crops(tile_px, rng)
        crops = [recoloured(next(stream), rng) for _ in range(count * across**2)]
        order = rng.permutation(len(crops)).reshape(count, -1)
        return stacked([mosaic([crops[index] for index in row], across) for row in order])

    def _crops(self, side_px: int, rng: np.random.Generator) -> Iterator[Crop]:
        while True:
            drawn = Mistakes(*self._album.draw(rng), [])
            if rng.random() < MISTAKE_SHARE * min(len(self.mistakes) / ENOUGH_MISTAKES, 1):
                drawn = self.mistakes[rng.integers(len(self.mistakes))]
            whole, spares = self._album.read(*drawn[:2]), self._cutouts[drawn.source]
            for turn in rng.permutation(max(CROPS_PER_IMAGE, len(drawn.boxes_px)))[
                :CROPS_PER_IMAGE
            ]:
                box_px = drawn.boxes_px[turn] if turn < len(drawn.boxes_px) else None
                if box_px is None and len(whole.boxes_px) and rng.random() < ON_TARGET_SHARE:
                    box_px = rng.choice(whole.boxes_px)
                if box_px is None:
                    centre_px, zoom = _busy_spot(whole.image, side_px, rng), _draw_zoom(rng)
                else:
                    centre_px, zoom = _frame_target(np.array(box_px), side_px, rng)
                crop = cut_crop(whole, centre_px, zoom, side_px, mirrored=rng.random() < 0.5)
                if box_px is None and spares and rng.random() < PASTE_SHARE:
                    crop = pasted(crop, spares[rng.integers(len(spares))], rng)
                yield crop


def _draw_zoom(rng: np.random.Generator) -> float:
    """Often that of a whole-frame pass; otherwise as a tracking window scales."""
    anywhere = np.exp(rng.uniform(np.log(0.55), np.log(2.2)))
    return float(rng.choice([1.0, 1 / PYRAMID_STEP, anywhere], p=[0.42, 0.08, 0.5]))


def _frame_target(box_px: Floats, side_px: int, rng: np.random.Generator) -> tuple[Floats, float]:
    size_px = np.maximum(box_px[2:] - box_px[:2], 1.0)
    zoom = _draw_zoom(rng)
    zoom = max(zoom, min(MIN_TARGET_SIDE_PX / size_px.max(), 2.0))
    # The pyramid and the window both bring a large target down, to anywhere in this range.
    if zoom * size_px.max() > 0.85 * side_px:
        zoom = rng.uniform(24, 0.9 * side_px) / size_px.max()
    slack_px = (side_px / zoom - size_px) / 2
    return (box_px[:2] + box_px[2:]) / 2 + rng.uniform(-1.05, 1.05, 2) * slack_px, zoom


def _busy_spot(image: Image, side_px: int, rng: np.random.Generator) -> Floats:
    """The most detailed of a few random places: false alarms come from clutter, not blank sky."""
    spots = rng.uniform(0, 1, (4, 2)) * (image.shape[1], image.shape[0])
    patches = (cv2.getRectSubPix(image, (side_px, side_px), tuple(spot)) for spot in spots)
    detail = [np.square(cv2.Laplacian(patch, cv2.CV_32F)).mean() for patch in patches]
    return cast(Floats, spots[np.argmax(detail * rng.uniform(0.3, 1, len(spots)))])
