"""Looks as a fovea does: a small window where the subject should be, scaled to its size."""

from dataclasses import replace
from typing import cast

import cv2
import numpy as np

from control.arrays import Flags, Floats, Image
from perception.detections import Detections, WindowDetector

WINDOW_PX = 96
SUBJECTS_ACROSS_WINDOW = 3
MOST_ZOOM = 2.0
EDGE_PX = 1.0


def window_side_px(detector: WindowDetector) -> int:
    """A detector with a coarse grid may ask for a larger one by its `window_px`."""
    return getattr(detector, "window_px", WINDOW_PX)


def look_through_window(
    detector: WindowDetector,
    image: Image,
    centre_px: Floats,
    subject_px: float,
    speed: float,
    widening: int = 1,
) -> Detections:
    """The whole objects that `glimpse` finds."""
    found, cut = glimpse(detector, image, centre_px, subject_px, speed, widening)
    return found.only(~cut)


def glimpse(
    detector: WindowDetector,
    image: Image,
    centre_px: Floats,
    subject_px: float,
    speed: float,
    widening: int,
) -> tuple[Detections, Flags]:
    """Detect near a point. Returns boxes in the frame's pixels, and which the window cuts.

    `subject_px` is the longer side of the subject's last box. `widening` multiplies the window's
    side without changing its scale, for when the subject's place is less sure.
    """
    size_px = np.array(image.shape[1::-1])
    side_px = window_side_px(detector)
    zoom = min(side_px / SUBJECTS_ACROSS_WINDOW / max(subject_px, 1.0), MOST_ZOOM)
    span_px = np.minimum(round(widening * side_px / zoom), size_px)
    corner_px = np.clip(np.rint(centre_px - span_px / 2), 0, size_px - span_px).astype(int)
    (x1, y1), (x2, y2) = corner_px, corner_px + span_px
    window_px = np.clip(np.rint(span_px * zoom), 1, widening * side_px).astype(int)
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
    window = cv2.resize(image[y1:y2, x1:x2], window_px.tolist(), interpolation=method)

    found = detector.detect_window(cast(Image, window), speed)
    boxes_px = found.boxes_px * np.tile(span_px / window_px, 2) + np.tile(corner_px, 2)
    # A box cut by the window's edge has a false centre, unless that is the frame's edge too.
    cut = (found.boxes_px[:, :2] < EDGE_PX) & (corner_px > 0)
    cut |= (found.boxes_px[:, 2:] > window_px - EDGE_PX) & (corner_px + span_px < size_px)
    return replace(found, boxes_px=boxes_px), cut.any(axis=1)
