"""Kalman filters on many boxes at once: centre, width and height, each with its velocity.

The four coordinates are independent, so each has a 2 x 2 covariance, kept as three numbers.
"""

import numpy as np

from control.arrays import Flags, Floats, Ints
from perception.camera_motion.matches import carry, magnification
from perception.tracking.parameters import TrackerParameters

# Random walks in one second: of a box, in sizes, and of the rate at which its size changes.
WANDER, GROWTH = 0.1, 0.05
# A filter that keeps being surprised multiplies its acceleration's variance, up to this much.
MOST_AGILITY, ADAPTING = 3000.0, 0.1
SMALLEST_PX = 1.0


class BoxFilters:
    """One row for each track."""

    def __init__(self, parameters: TrackerParameters) -> None:
        self._parameters = parameters
        # Place, velocity, the two variances with their covariance between, and agility.
        self._state = np.zeros((6, 0, 4))

    @property
    def places_px(self) -> Floats:
        """Centres and sizes. It may be changed in place."""
        return self._state[0]

    def add(self, places_px: Floats) -> None:
        """Start a filter, at rest, on each box."""
        scales_px, tuning = _scales_px(places_px), self._parameters
        new = np.zeros((6, *places_px.shape))
        new[0], new[2], new[5] = places_px, (2 * tuning.box_noise * scales_px) ** 2, 1
        new[4] = (tuning.first_speed * scales_px * (1, 1, 0.2, 0.2)) ** 2
        new[0, :, 2:] = np.maximum(new[0, :, 2:], SMALLEST_PX)
        self._state = np.concatenate([self._state, new], axis=1)

    def keep(self, wanted: Flags) -> None:
        """Drop the other rows."""
        self._state = self._state[:, wanted]

    def predict(self, step_s: float, lost: Flags) -> None:
        """Move on in time. A lost box keeps its size."""
        place, velocity, spread, shared, speed_spread, agility = self._state
        tuning, squares = self._parameters, _scales_px(place) ** 2
        velocity[lost, 2:] = 0
        place += step_s * velocity
        place[:, 2:] = np.maximum(place[:, 2:], SMALLEST_PX)
        push = squares * agility * np.repeat([tuning.acceleration, GROWTH], 2) ** 2 * step_s
        spread += step_s * (2 * shared + step_s * (speed_spread + push / 3))
        spread += step_s * squares * WANDER**2
        shared += step_s * (speed_spread + push / 2)
        speed_spread += push

    def warp(self, homography: Floats) -> None:
        """Follow the camera's motion. A box that it takes past the horizon becomes NaN."""
        place, velocity = self._state[:2]
        zoom = np.sqrt(np.abs(magnification(place[:, :2], homography)))[:, None]
        nudge_s = 1e-3
        now, soon = carry(
            place[:, :2] + np.multiply.outer((0, nudge_s), velocity[:, :2]), homography
        )
        place[:, :2], velocity[:, :2] = now, (soon - now) / nudge_s
        self._state[:2, :, 2:] *= zoom
        self._state[2:5] *= zoom**2

    def variances(self) -> Floats:
        """Of a sure detection about each filter's place."""
        place, _, spread = self._state[:3]
        return spread + (self._parameters.box_noise * _scales_px(place)) ** 2

    def distances(self, seen_px: Floats) -> Floats:
        """(filters, detections) squared Mahalanobis distances."""
        surprises = seen_px - self.places_px[:, None]
        return (surprises**2 / (self.variances()[:, None] + self._misshapen(surprises))).sum(axis=2)

    def correct(self, rows: Ints, seen_px: Floats, doubts: Floats) -> None:
        """Take in a detection for each row. Its doubt runs from 0 to 1."""
        state, tuning = self._state[:, rows], self._parameters
        place, velocity, spread, shared, speed_spread, agility = state
        noise = tuning.box_noise * (1 + tuning.doubt_noise * doubts[:, None])
        surprise = seen_px - place
        total = spread + (noise * _scales_px(place)) ** 2
        total += self._misshapen(surprise)
        excess = np.minimum((surprise**2 / total)[:, :2].mean(axis=1, keepdims=True), 10) - 1
        agility[:, :2] = (agility[:, :2] * np.exp(ADAPTING * excess)).clip(1, MOST_AGILITY)
        place += spread / total * surprise
        velocity += shared / total * surprise
        speed_spread -= shared**2 / total
        state[2:4] *= 1 - spread / total
        self._state[:, rows] = state

    def _misshapen(self, surprises: Floats) -> Floats:
        """A box that is cut short or has swallowed a neighbour has a false centre too."""
        return (self._parameters.resize_noise * surprises[..., [2, 3, 2, 3]]) ** 2


def _scales_px(places_px: Floats) -> Floats:
    """Noise grows with the width for x and the width, and with the height for the other two."""
    return places_px[:, [2, 3, 2, 3]]
