"""Which windows to look through: a narrow one, the usual, a wider in company, and a rival's."""

from collections.abc import Sequence

import numpy as np

from control.arrays import Image
from perception.detections import Detections, WindowDetector, box_overlaps, centres_and_sizes
from perception.eye.identity import RIVAL_CONFIDENCE
from perception.eye.subject import SubjectChooser
from perception.fovea import (
    DISTANT,
    NARROW,
    SUBJECTS_ACROSS_WINDOW,
    Aperture,
    glimpse,
    look_through_window,
    reads_narrow,
    usual_aperture,
)
from perception.tracking.track import Track

WIDER_WINDOW = 2
WIDER_REACH_SIZES = WIDER_WINDOW * SUBJECTS_ACROSS_WINDOW / 2 - 0.7
RIVAL_EVERY_S = 0.15
SAME_OBJECT_IOU = 0.4
CLEARLY_SEEN_CONFIDENCE, STILL_SEEN_CONFIDENCE = 0.6, 0.5


def glance(
    detector: WindowDetector,
    image: Image,
    chooser: SubjectChooser,
    rivals: Sequence[Track],
    speed: float,
    widen: bool = True,
) -> Detections | None:
    """What windows show, or None if the subject is not in them."""
    assert chooser.last is not None
    subject_px, label = max(chooser.last.size_px), chooser.last.label

    def through(aperture: Aperture) -> tuple[Detections, bool]:
        """The whole objects, and whether one like the subject is coming in at the edge."""
        found, cut = glimpse(detector, image, chooser.expected_px, subject_px, speed, aperture)
        if not cut.any():
            return found, False
        entering = found.only(cut & (found.confidences >= RIVAL_CONFIDENCE))
        return found.only(~cut), label in entering.labels

    def shows_subject(found: Detections, entering: bool) -> bool:
        return not entering and chooser.pick(found) is not None

    alone = reads_narrow(detector) and not rivals and not chooser.misses
    if alone and chooser.last.confidence >= CLEARLY_SEEN_CONFIDENCE:
        found, entering = through(NARROW)
        # Anything in doubt is worth the usual window.
        plain = len(found) == 1 and found.confidences[0] >= STILL_SEEN_CONFIDENCE
        if plain and shows_subject(found, entering):
            return found

    places_px = centres_and_sizes(np.reshape([rival.box_px for rival in rivals], (-1, 4)))
    apart_px = np.abs(places_px[:, :2] - chooser.expected_px).max(axis=1)
    close = apart_px < WIDER_REACH_SIZES * subject_px
    found, entering = (
        (Detections.none(), True) if close.any() else through(usual_aperture(detector))
    )
    if alone and not entering and chooser.pick(found) is None:
        found, entering = through(DISTANT)
    if not shows_subject(found, entering):
        if not (widen or entering):
            return None
        found, _ = through(usual_aperture(detector, WIDER_WINDOW))
        if chooser.pick(found) is None:
            return None

    # A rival that is not watched could not be told from the subject when that is next hidden.
    in_frame = ((places_px[:, :2] > 0) & (places_px[:, :2] < image.shape[1::-1])).all(axis=1)
    neglect_s = np.array([rival.unseen_s for rival in rivals]) * (in_frame & ~close)
    if neglect_s.max(initial=0) < RIVAL_EVERY_S:
        return found
    place_px = places_px[neglect_s.argmax()]
    widening = 1 if neglect_s.max() < 2 * RIVAL_EVERY_S else WIDER_WINDOW
    aside = look_through_window(detector, image, place_px[:2], place_px[2:].max(), 0.0, widening)
    overlaps = box_overlaps(aside.boxes_px[:, None], found.boxes_px)
    aside = aside.only(overlaps.max(axis=1) < SAME_OBJECT_IOU)
    return Detections(
        np.concatenate([found.boxes_px, aside.boxes_px]),
        np.concatenate([found.confidences, aside.confidences]),
        [*found.labels, *aside.labels],
    )
