"""Keeps only some of a detector's classes."""

from collections.abc import Sequence

import numpy as np

from control.arrays import Image
from control.errors import InputError
from perception.detections import Detections, Detector, WindowDetector


class Filtered:
    """Reports the given labels alone."""

    def __init__(self, detector: Detector, labels: Sequence[str]) -> None:
        self._detector, self.labels = detector, labels

    def detect(self, image: Image) -> Detections:
        """The wanted objects in an RGB image."""
        return self._wanted(self._detector.detect(image))

    def _wanted(self, found: Detections) -> Detections:
        return found.only(np.isin(np.array(found.labels, str), self.labels))


class FilteredWindows(Filtered):
    """The same, for a detector that reads windows."""

    _detector: WindowDetector

    def detect_window(self, window: Image, speed: float) -> Detections:
        """The wanted objects in a window."""
        return self._wanted(self._detector.detect_window(window, speed))


def filtered(detector: Detector, name: str, classes: Sequence[str]) -> Detector:
    """The detector, for those classes or else all. One that it does not know is refused."""
    if not classes:
        return detector
    # A user's class need not list its labels.
    known = list(dict.fromkeys(getattr(detector, "labels", classes)))
    labels = []
    for wanted in dict.fromkeys(classes):
        if not (alike := [label for label in known if label.casefold() == wanted.casefold()]):
            raise InputError(f"detector {name} has no class {wanted!r}; it has: {', '.join(known)}")
        labels += alike
    return (FilteredWindows if isinstance(detector, WindowDetector) else Filtered)(detector, labels)
