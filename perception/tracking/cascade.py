"""SMILEtrack's cascade: sure detections first, weak ones second, and a gate before any new track.

Appearance is read only where geometry leaves doubt.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from control.arrays import Flags, Floats, Ints
from perception.detections import Detections, box_overlaps, centres_and_sizes, corners
from perception.tracking.kalman import BoxFilters
from perception.tracking.parameters import TrackerParameters
from perception.tracking.track import Track

UNMATCHED = -1
# What is added to 1 - IoU for each unit of a difference.
DISTANCE_COST, HEIGHT_COST, CONFIDENCE_COST = 0.02, 0.5, 0.15
LOST_COST, OTHER_LABEL_COST, UNLIKENESS_COST = 0.05, 0.2, 0.3
DOUBT_MARGIN, DOUBT_AFTER_S = 0.15, 0.3
WEAK_MATCH_WITHIN_S = 0.2
MOST_RESIZE = 0.35
GATE_DISTANCE = 9.4877
"""Squared Mahalanobis: 95% of a chi-squared with four degrees of freedom."""
GATE_LIKENESS = 0.3

Likeness = Callable[[Track, int], float]
"""Of a track and a numbered detection: 1 if they look the same, and below 0 if they differ."""


class Cascade:
    """The matching of one frame. `found` has confidences relative to the usual best."""

    def __init__(self, tracks: Sequence[Track], filters: BoxFilters, found: Detections) -> None:
        self._tracks, self._sureness = tracks, found.confidences
        self._matches = np.full(len(tracks), UNMATCHED)
        self._free = np.ones(len(found), bool)
        self._unseen_s, last_sureness, identities = np.reshape(
            [(track.unseen_s, track.sureness, track.identity) for track in tracks], (-1, 3)
        ).T
        self._confirmed = identities > 0

        expected_px, seen_px = filters.places_px[:, None], centres_and_sizes(found.boxes_px)
        apart_px = seen_px - expected_px
        resizes = np.abs(apart_px[..., 2:]) / np.maximum(seen_px, expected_px)[..., 2:]
        labels = np.array([track.label for track in tracks], str)
        other_label = labels[:, None] != np.array(found.labels, str)
        self._distances = filters.distances(seen_px)
        self._leaps_px = np.linalg.norm(apart_px[..., :2], axis=2)
        self._same_shape = (resizes.max(axis=2) < MOST_RESIZE) & ~other_label
        self._costs = (
            1
            - box_overlaps(corners(expected_px), found.boxes_px)
            + DISTANCE_COST * np.sqrt(self._distances)
            + HEIGHT_COST * resizes[..., 1]
            + CONFIDENCE_COST * np.abs(last_sureness[:, None] - self._sureness)
            + LOST_COST * (self._unseen_s > 0)[:, None]
            + OTHER_LABEL_COST * other_label
        )

    def match(self, tuning: TrackerParameters, likeness: Likeness | None, leap_px: float) -> Ints:
        """Each track's detection, or `UNMATCHED`. No box moves more than `leap_px` unforeseen."""
        costs, confirmed, unseen_s = self._costs, self._confirmed, self._unseen_s
        sure, could_start = self._sureness >= tuning.high, self._sureness >= tuning.new
        if likeness is not None:
            possible = (costs < tuning.first_cost) & np.outer(confirmed, sure)
            doubtful = _contested(costs, possible) | possible & (unseen_s > DOUBT_AFTER_S)[:, None]
            costs = costs - UNLIKENESS_COST * self._likenesses(doubtful, likeness)
        self._assign(tuning.first_cost - costs, confirmed, sure)
        weak = ~sure & (self._sureness >= tuning.low)
        self._assign(
            tuning.second_cost - costs, confirmed & (unseen_s <= WEAK_MATCH_WITHIN_S), weak
        )
        self._assign(tuning.first_cost - costs, ~confirmed, sure)

        # What is left would start new tracks, unless it is a small one that has outrun its own
        # box, or passes the gate as a lost one.
        self._assign((leap_px - self._leaps_px) * self._same_shape, unseen_s == 0, could_start)
        if likeness is not None:
            waiting = np.outer(confirmed & (self._matches == UNMATCHED), self._free & could_start)
            near = waiting & self._same_shape & (self._distances < GATE_DISTANCE)
            self._assign(self._likenesses(near, likeness) - GATE_LIKENESS, confirmed, could_start)
        return self._matches

    def _assign(self, gains: Floats, tracks: Flags, detections: Flags) -> None:
        """Pair those of them that are still free, for the most gain in all."""
        tracks, detections = tracks & (self._matches == UNMATCHED), detections & self._free
        if tracks.any() and detections.any():
            gains = np.maximum(gains, 0) * np.outer(tracks, detections)
            rows, columns = linear_sum_assignment(gains, maximize=True)
            gained = gains[rows, columns] > 0
            self._matches[rows[gained]], self._free[columns[gained]] = columns[gained], False

    def _likenesses(self, pairs: Flags, likeness: Likeness) -> Floats:
        likenesses = np.zeros(pairs.shape)
        for row, index in np.argwhere(pairs).tolist():
            likenesses[row, index] = max(likeness(self._tracks[row], index), -1)
        return likenesses


def _contested(costs: Floats, possible: Flags) -> Flags:
    """The pairs that are nearly as good as another for the same track or the same detection."""
    costs, contested = np.where(possible, costs, np.inf), np.zeros_like(possible)
    for axis in (0, 1):
        close = costs < costs.min(axis=axis, keepdims=True, initial=np.inf) + DOUBT_MARGIN
        contested |= close & (close.sum(axis=axis, keepdims=True) > 1)
    return contested
