"""Finds where a detector goes wrong in whole images, so that training can dwell there.

A frame has thousands of places that could be false alarms, and random crops seldom meet the few
that are.
"""

import numpy as np

from perception.detections import Detections, Detector
from perception.training.batches.album import Album
from perception.training.batches.crops import Mistakes

ALARM_CONFIDENCE, SURE_CONFIDENCE = 0.12, 0.5
FALSE_BELOW_IOU, FOUND_FROM_IOU = 0.3, 0.5
MOST_FALSE_ALARMS = 4


def find_mistakes(album: Album, source: int, place: int, detector: Detector) -> Mistakes:
    """The image's surest false alarms and its missed targets."""
    image, truth_px, classes = album.read(source, place)
    truth = Detections(truth_px, np.ones(len(classes)), [album.labels[each] for each in classes])
    found = detector.detect(image)
    overlaps = truth.overlaps(found)
    false = overlaps.max(axis=0, initial=0) < FALSE_BELOW_IOU
    missed = ~((overlaps >= FOUND_FROM_IOU) & (found.confidences >= SURE_CONFIDENCE)).any(axis=1)
    mistakes_px = np.vstack([found.boxes_px[false][:MOST_FALSE_ALARMS], truth_px[missed]])
    return Mistakes(source, place, mistakes_px.tolist())
