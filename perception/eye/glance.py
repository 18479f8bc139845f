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


def glance(
    detector: WindowDetector,
    image: Image,
    chooser: SubjectChooser,
    rivals: Sequence[Track],
    speed: float,
    widen: bool = True,
) -> Detections | None:
    """What windows show, or None if the subject is not in them. Without `widen`, a subject that
    the first windows miss is not looked for further."""
    assert chooser.last is not None
    subject_px, label = max(chooser.last.size_px), chooser.last.label

    def through(aperture: Aperture) -> tuple[Detections, bool]:
        """The whole objects, and whether one like the subject is coming in at the edge."""
        found, cut = glimpse(detector, image, chooser.expected_px, subject_px, speed, aperture)
        if not cut.any():
            return found, False
        entering = found.only(cut & (found.confidences >= RIVAL_CONFIDENCE))
        return found.only(~cut), label in entering.labels

    if reads_narrow(detector) and not rivals and not chooser.misses:
        for aperture in (NARROW, DISTANT):
            found, entering = through(aperture)
            if entering or len(found) > 1:
                break  # Company needs a wider view.
            if chooser.pick(found) is not None:
                return found
        else:
            if not widen:
                return None

    places_px = centres_and_sizes(np.reshape([rival.box_px for rival in rivals], (-1, 4)))
    apart_px = np.abs(places_px[:, :2] - chooser.expected_px).max(axis=1)
    close = apart_px < WIDER_REACH_SIZES * subject_px
    for widening in (WIDER_WINDOW,) if close.any() else (1, WIDER_WINDOW):
        found, entering = through(usual_aperture(detector, widening))
        if chooser.pick(found) is not None and (widening > 1 or not entering):
            break
        if not (widen or entering):
            return None
    else:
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
