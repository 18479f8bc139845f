"""One frame through the tracker and the path correction."""

from typing import NamedTuple

from control.arrays import Floats, Image
from perception.camera_motion.estimator import Motion
from perception.detections import Detections
from perception.tracking.appearance import Appearance
from perception.tracking.parameters import TrackerParameters
from perception.tracking.paths import PathPoint, Paths
from perception.tracking.track import Track
from perception.tracking.tracker import Tracker

LEAST_CONFIDENCE = 0.1
"""What to ask of a detector, since the cascade's second stage lives on weak detections."""
# Weaker boxes are mostly clutter, and masking them all would leave no background.
MASKED_CONFIDENCE = 0.3


class Tracked(NamedTuple):
    """A frame's results. The tracks change with the next frame."""

    tracks: list[Track]
    points: list[PathPoint]


class Pipeline:
    """Tracks and corrected paths, for frames of one size at an even rate."""

    def __init__(
        self,
        size_px: tuple[float, float],
        fps: float,
        appearance: Appearance | None = None,
        parameters: TrackerParameters | None = None,
    ) -> None:
        self.tracker, self._step_s = Tracker(size_px, appearance, parameters), 1 / fps
        self.paths = Paths(size_px)
        self.frames, self._linked = 0, True

    def step(self, found: Detections, motion: Motion, image: Image | None = None) -> Tracked:
        """The next frame."""
        self.frames += 1
        if motion.cut:
            self.tracker.restart()
        # After a gap the homography spans frames for which the tracker has made its own guesses.
        homography = motion.homography if self._linked else None
        self._linked = motion.homography is not None or motion.adrift or self.frames == 1
        tracks = self.tracker.step(found, self._step_s, homography, image)
        return Tracked(tracks, self.paths.step(self.frames, motion, self.tracker.tracks))


def moving_boxes_px(found: Detections) -> Floats:
    """The boxes that the camera's motion should not be read from."""
    return found.boxes_px[found.confidences >= MASKED_CONFIDENCE]
