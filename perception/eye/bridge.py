"""Carries a person or a pet over the frames in which the detector misses them."""

import numpy as np

from control.arrays import Image
from perception.detections import Detections, box_overlaps
from perception.eye.box_follower import BoxFollower
from perception.eye.subject import SubjectChooser
from perception.tracking.appearance import Appearance

LONGEST_BRIDGE_S = 1.5
SAME_OBJECT_IOU = 0.45


class Bridge:
    """Starts the box follower from the subject's last box when no detection takes its place."""

    def __init__(self, appearance: Appearance | None) -> None:
        self._appearance = appearance
        self._follower: BoxFollower | None = None
        self._age_s = 0.0

    def fill(
        self, found: Detections, chooser: SubjectChooser, before: Image, image: Image, step_s: float
    ) -> Detections:
        """The detections, with the follower's box added if it alone sees the subject."""
        last = chooser.last
        if last is None or not chooser.follows_body or chooser.misses:
            self._follower = None
            return found
        own_px = found.boxes_px[chooser.of_its_kind(found)]
        if box_overlaps(chooser.expected_box_px, own_px).max(initial=0) >= SAME_OBJECT_IOU:
            self._follower = None
            return found
        if self._follower is None:
            self._follower = BoxFollower(before, np.array(last.box_px), self._appearance)
            self._age_s = 0.0
        self._age_s += step_s
        seen = self._follower.find(image, chooser.expected_px, lost=False)
        if not len(seen) or self._age_s > LONGEST_BRIDGE_S:
            return found
        if box_overlaps(seen.boxes_px[0], own_px).max(initial=0) >= SAME_OBJECT_IOU:
            self._follower = None
            return found
        return found.plus(Detections(seen.boxes_px, np.array([last.confidence]), [last.label]))
