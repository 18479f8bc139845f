"""The training images, decoded as the detector will see them."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from control.arrays import Floats, Image, Ints
from perception.datasets.samples import Sample
from perception.detectors.boxes import PADDING
from perception.detectors.trained import reading_zoom
from perception.images import resized

# At most 1.5 GB. A user's few hundred large photos are then decoded only once.
CACHED_IMAGES = 300


class Crop(NamedTuple):
    """An image or a part of one, and the objects in it."""

    image: Image
    boxes_px: Floats
    labels: Ints


class Album:
    """Data sets, and how often each is drawn from."""

    def __init__(
        self,
        sources: Sequence[Sequence[Sample]],
        shares: Sequence[float],
        labels: Sequence[str],
        image_px: int | None = None,
    ) -> None:
        self.sources, self.labels, self._image_px = sources, labels, image_px
        self._shares = np.divide(shares, sum(shares))
        self.read = functools.lru_cache(CACHED_IMAGES)(self._read)

    def draw(self, rng: np.random.Generator) -> tuple[int, int]:
        """A data set, and a sample's place in it."""
        source = int(rng.choice(len(self.sources), p=self._shares))
        return source, int(rng.integers(len(self.sources[source])))

    def _read(self, source: int, index: int) -> Crop:
        image, objects, ignored = self.sources[source][index].read()
        # What an ignored region holds is neither target nor background, so it is painted out.
        blanked = image.copy() if len(ignored) else image
        for x1, y1, x2, y2 in ignored.boxes_px.astype(int):
            blanked[y1:y2, x1:x2] = PADDING
        for x1, y1, x2, y2 in objects.boxes_px.astype(int) if len(ignored) else ():
            blanked[y1:y2, x1:x2] = image[y1:y2, x1:x2]
        zoom = reading_zoom(image, self._image_px)
        labels = np.array([self.labels.index(label) for label in objects.labels], int)
        return Crop(resized(blanked, zoom), objects.boxes_px * zoom, labels)
