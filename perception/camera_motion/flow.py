"""The camera's motion from each frame to the next, by optical flow on the background."""

import cv2
import numpy as np

from control.arrays import Flags, Floats, Image
from perception.camera_motion.matches import (
    FEWEST_POINTS,
    Matches,
    Reduced,
    find_corners,
    fit_homography,
)

WORKING_WIDTH_PX = 320
MOST_POINTS, REFILL_BELOW_POINTS = 60, 35
POINTS_APART_PX = 12
INLIER_PX = 1.0
LEAST_INLIER_SHARE = 0.5


class BackgroundTracker:
    """Follows corners from frame to frame, on a reduced grey image."""

    def __init__(self) -> None:
        self._previous: Reduced | None = None
        self._points: Floats = np.zeros((0, 2), np.float32)
        self._homography = np.eye(3)

    def track(self, image: Image) -> Matches | None:
        """The motion since the last frame, or None if the background shows too little."""
        small = Reduced.of(image, WORKING_WIDTH_PX)
        previous, self._previous = self._previous, small
        before, self._points = self._points, self._points[:0]
        last_motion, self._homography = self._homography, np.eye(3)
        if previous is None or len(before) < FEWEST_POINTS:
            return None

        guess = cv2.perspectiveTransform(before[None], last_motion)[0]
        after, kept = follow_points(previous.grey, small.grey, before, guess)
        matches = fit_homography(before[kept], after[kept], INLIER_PX, LEAST_INLIER_SHARE)
        if matches is None:
            return None
        self._points, self._homography = matches.after_px, matches.homography
        return small.in_frame(matches)

    def ignore(self, boxes_px: Floats) -> None:
        """Keep the next `track` off the objects of the last frame, and top up its corners."""
        assert self._previous is not None
        mask = self._previous.background(boxes_px)
        columns, rows = self._points.astype(int).T
        self._points = self._points[mask[rows, columns] > 0]
        if len(self._points) < REFILL_BELOW_POINTS:
            self._points = find_corners(self._previous.grey, mask, MOST_POINTS, POINTS_APART_PX)


def follow_points(
    first: Image, second: Image, points: Floats, guess: Floats
) -> tuple[Floats, Flags]:
    """Where points of one grey image are in the next, and which were found inside it."""
    after, followed, _ = cv2.calcOpticalFlowPyrLK(
        first, second, points, guess, winSize=(13, 13), flags=cv2.OPTFLOW_USE_INITIAL_FLOW
    )
    inside = (after > 2) & (after < np.array(second.shape[::-1]) - 3)
    return after, followed[:, 0].astype(bool) & inside.all(axis=1)
