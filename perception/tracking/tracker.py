"""SMILEtrack's cascade: sure detections first, weak ones second, and a gate before any new track.

It never looks ahead. Appearance is read only where geometry leaves doubt.
"""

import functools
import itertools
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

from control.arrays import Flags, Floats, Image, Ints
from perception.detections import Detections, box_overlaps
from perception.tracking.appearance import Appearance, Gallery, Look
from perception.tracking.kalman import BoxFilters, centres_and_sizes, corners
from perception.tracking.parameters import TrackerParameters
from perception.tracking.shake import Shake

# Confidences count relative to the best of late, so that a modest detector's tracks start too.
LEAST_BEST_CONFIDENCE, BEST_FADES_S = 0.55, 60.0
OTHER_LABEL_COST = 0.2
DOUBT_MARGIN, DOUBT_AFTER_S = 0.15, 0.3
LOOK_EVERY_S, CLEAR_VIEW_IOU = 0.3, 0.1
GATE_DISTANCE = 9.4877
"""Squared Mahalanobis: 95% of a chi-squared with four degrees of freedom."""
REVIVING_LIKENESS = 0.3
MOST_RESIZE = 0.35
COVERED_SHARE, MERGE_SLACK, MERGE_PULL = 0.25, 0.1, 0.3
UNMATCHED = -1


@dataclass(eq=False)
class Track:
    """One object."""

    box_px: Floats
    """Filtered, or predicted while it is unseen."""
    identity: int = 0
    """From 1, in order of confirmation. It is 0 until then."""
    detection: int | None = None
    """Its index among this frame's detections."""
    cover: int | None = None
    """The index of a detection that hides it, or that holds both it and another."""
    confidence: float = 0.0
    unseen_s: float = 0.0
    evidence: float = 0.0
    votes: Counter[str] = field(default_factory=Counter)
    gallery: Gallery = field(default_factory=Gallery)
    looked_s: float = -np.inf

    @property
    def label(self) -> str:
        """The label with the most confidence over the track's life."""
        return max(self.votes, key=self.votes.__getitem__)


class Tracker:
    """Gives detections identities. Call `step` once for each frame of the given size."""

    def __init__(
        self,
        size_px: tuple[float, float],
        appearance: Appearance | None = None,
        parameters: TrackerParameters | None = None,
    ) -> None:
        self._size_px, self._appearance = np.array(size_px), appearance
        self._tuning = parameters or TrackerParameters()
        self._filters = BoxFilters(self._tuning)
        self._shake = Shake(self._tuning, size_px[0])
        self._identities = itertools.count(1)
        self._best_confidence, self._time_s, self._opening = 0.0, 0.0, True
        self.tracks: list[Track] = []
        """All that are kept, including the lost and the unconfirmed."""

    def step(
        self,
        found: Detections,
        step_s: float,
        homography: Floats | None = None,
        image: Image | None = None,
    ) -> list[Track]:
        """The tracks to report for the next frame.

        Without a homography from the last frame, the camera's motion is read from the boxes.
        Without the image, appearance plays no part.
        """
        self._time_s += step_s
        sureness, seen_px = self._sureness(found, step_s), centres_and_sizes(found.boxes_px)
        self._predict(step_s, homography, seen_px[sureness >= self._tuning.high])
        look = None
        if image is not None and (appearance := self._appearance):
            look = functools.cache(lambda index: appearance.look(image, found.boxes_px[index]))
        matches = self._match(found, seen_px, sureness, look)

        rows = np.flatnonzero(matches != UNMATCHED)
        measured_px, doubts = seen_px[matches[rows]], 1 - sureness[matches[rows]]
        self._find_covers(found, matches, measured_px)
        self._filters.correct(rows, measured_px, doubts)
        newcomers = self._newcomers(found.boxes_px, sureness, matches[rows])
        self._filters.add(seen_px[newcomers])
        self.tracks += [Track(found.boxes_px[index]) for index in newcomers]
        boxes_px = corners(self._filters.places_px)
        for track, box_px, index in zip(
            self.tracks, boxes_px, [*matches.tolist(), *newcomers], strict=True
        ):
            track.box_px, track.detection = box_px, None if index == UNMATCHED else index
            track.unseen_s += step_s
            if track.detection is not None:
                self._note(track, found, index, float(sureness[index]))
        self._opening = False
        if look is not None:
            self._keep_looks(found, sureness, look)
        self.keep(lambda track: track.unseen_s <= (self._tuning.lost_s if track.identity else 0))
        return self._reported(found.boxes_px[matches[rows]])

    def keep(self, wanted: Callable[[Track], bool]) -> None:
        """Forget the other tracks. Their identities are never given again."""
        kept = np.array([wanted(track) for track in self.tracks], bool)
        kept &= np.isfinite(self._filters.places_px[:, 0])
        self._filters.keep(kept)
        self.tracks = list(itertools.compress(self.tracks, kept))

    def new_identity(self) -> int:
        """One that no track has had."""
        return next(self._identities)

    def restart(self) -> None:
        """Forget every track, as after a scene cut."""
        self.keep(lambda track: False)
        self._shake, self._opening = Shake(self._tuning, self._size_px[0]), True

    def _sureness(self, found: Detections, step_s: float) -> Floats:
        faded = self._best_confidence * np.exp(-step_s / BEST_FADES_S)
        self._best_confidence = found.confidences.max(initial=max(faded, LEAST_BEST_CONFIDENCE))
        has_area = (found.boxes_px[:, 2:] > found.boxes_px[:, :2]).all(axis=1)
        return np.where(has_area, found.confidences / self._best_confidence, -1)

    def _predict(self, step_s: float, homography: Floats | None, sure_px: Floats) -> None:
        lost = np.array([track.detection is None for track in self.tracks], bool)
        filters = self._filters
        filters.predict(step_s, lost)
        if homography is None:
            expected_px, variances = filters.places_px[~lost], filters.variances()[~lost]
            filters.places_px[:, :2] += self._shake.shift_px(expected_px, variances, sure_px)
        else:
            filters.warp(homography)
            self._shake.rest()
            self.keep(lambda track: True)

    def _match(
        self,
        found: Detections,
        seen_px: Floats,
        sureness: Floats,
        look: Callable[[int], Look] | None,
    ) -> Ints:
        """Each track's detection."""
        tuning, tracks, places_px = self._tuning, self.tracks, self._filters.places_px
        matches = np.full(len(tracks), UNMATCHED)
        free = sureness >= tuning.low
        if not tracks or not free.any():
            return matches
        unseen_s, confidences, identities = np.array(
            [(track.unseen_s, track.confidence, track.identity) for track in tracks]
        ).T
        lost, confirmed, sure = unseen_s > 0, identities > 0, sureness >= tuning.high
        apart_px = seen_px - places_px[:, None]
        distances = (apart_px**2 / self._filters.variances()[:, None]).sum(axis=2)
        resizes = np.abs(apart_px[..., 2:]) / np.maximum(seen_px[:, 2:], places_px[:, None, 2:])
        costs = 1 - box_overlaps(corners(places_px)[:, None], found.boxes_px)
        costs += (
            tuning.distance_weight * np.sqrt(distances) + tuning.height_weight * resizes[..., 1]
        )
        costs += (
            tuning.confidence_weight
            * np.abs(confidences[:, None] - found.confidences)
            / self._best_confidence
        )
        costs += tuning.lost_weight * lost[:, None]
        other_label = np.array([track.label for track in tracks])[:, None] != np.array(found.labels)
        costs += OTHER_LABEL_COST * other_label

        def assign(costs: Floats, rows: Flags, columns: Flags, limit: float) -> None:
            rows, columns = rows & (matches == UNMATCHED), columns & free
            if rows.any() and columns.any():
                gains = np.maximum(limit - costs, 0) * np.outer(rows, columns)
                chosen_rows, chosen = linear_sum_assignment(gains, maximize=True)
                gained = gains[chosen_rows, chosen] > 0
                matches[chosen_rows[gained]], free[chosen[gained]] = chosen[gained], False

        if look is not None:
            possible = (costs < tuning.first_cost) & np.outer(confirmed, sure)
            doubtful = _contested(costs, possible) | possible & (unseen_s > DOUBT_AFTER_S)[:, None]
            costs -= tuning.appearance_weight * self._likenesses(doubtful, look)
        assign(costs, confirmed, sure, tuning.first_cost)
        assign(costs, confirmed & (unseen_s <= tuning.coast_s), ~sure, tuning.second_cost)
        assign(costs, ~confirmed, sure, tuning.first_cost)

        # What is left would start new tracks, unless it passes the gate as an old one.
        alike = (resizes.max(axis=2) < MOST_RESIZE) & ~other_label
        leaps = np.hypot(*(apart_px[..., :2] / places_px[:, None, 2:]).transpose(2, 0, 1))
        assign(np.where(alike, leaps, np.inf), ~lost, sureness >= tuning.new, tuning.rescue)
        if look is not None:
            waiting = np.outer(confirmed & (matches == UNMATCHED), free & (sureness >= tuning.new))
            likenesses = self._likenesses(waiting & alike & (distances < GATE_DISTANCE), look)
            assign(-likenesses, confirmed, sure, -REVIVING_LIKENESS)
        return matches

    def _find_covers(self, found: Detections, matches: Ints, measured_px: Floats) -> None:
        """Note which box each unmatched track has gone behind, or into.

        A detector often draws one box round two objects that touch. Such a box says where the pair
        is, but not how either has moved, so its owner's measurement is changed to say only that.
        """
        rows, places_px = np.flatnonzero(matches != UNMATCHED), self._filters.places_px
        expected_px, seen_px = corners(places_px), found.boxes_px[matches[rows]]
        for track in self.tracks:
            track.cover = None
        for row in np.flatnonzero(matches == UNMATCHED) if len(rows) else ():
            track, box_px = self.tracks[row], expected_px[row]
            if not track.identity or track.unseen_s > self._tuning.merged_s:
                continue
            inner_px = np.minimum(box_px[2:], seen_px[:, 2:]) - np.maximum(
                box_px[:2], seen_px[:, :2]
            )
            shares = inner_px.clip(0).prod(axis=1) / places_px[row, 2:].prod()
            if shares[best := shares.argmax()] < COVERED_SHARE:
                continue
            owner, pair_px = rows[best], expected_px[[row, rows[best]]]
            track.cover = int(matches[owner])
            both_px = np.concatenate([pair_px[:, :2].min(axis=0), pair_px[:, 2:].max(axis=0)])
            alone, together = box_overlaps(np.stack([pair_px[1], both_px]), seen_px[best])
            if together > alone - MERGE_SLACK:
                shift_px = measured_px[best, :2] - (both_px[:2] + both_px[2:]) / 2
                places_px[[row, owner], :2] += MERGE_PULL * shift_px
                measured_px[best] = places_px[owner]
                self.tracks[owner].cover = track.cover

    def _likenesses(self, pairs: Flags, look: Callable[[int], Look]) -> Floats:
        assert self._appearance is not None
        likenesses = np.zeros(pairs.shape)
        for row, index in np.argwhere(pairs).tolist():
            gallery = self.tracks[row].gallery
            likenesses[row, index] = self._appearance.likeness(look(index), gallery, newest=1)
        return likenesses.clip(-1)

    def _newcomers(self, boxes_px: Floats, sureness: Floats, matched: Ints) -> list[int]:
        standing = matched.tolist()
        candidates = np.setdiff1d(np.flatnonzero(sureness >= self._tuning.new), matched)
        for index in sorted(candidates.tolist(), key=lambda index: -sureness[index]):
            overlap = box_overlaps(boxes_px[index], boxes_px[standing]).max(initial=0)
            if overlap <= self._tuning.new_overlap:
                standing.append(index)
        return standing[len(matched) :]

    def _note(self, track: Track, found: Detections, index: int, sureness: float) -> None:
        track.confidence, track.unseen_s = float(found.confidences[index]), 0.0
        track.votes[found.labels[index]] += sureness  # type: ignore[assignment]
        track.evidence += sureness**2
        if not track.identity and (self._opening or track.evidence >= self._tuning.evidence):
            track.identity = self.new_identity()

    def _keep_looks(self, found: Detections, sureness: Floats, look: Callable[[int], Look]) -> None:
        """Now and then, and only while nothing else is in the box."""
        boxes_px = found.boxes_px[sureness >= self._tuning.high]
        for track in self.tracks:
            index = track.detection
            if index is not None and self._time_s - track.looked_s >= LOOK_EVERY_S:
                in_box = (box_overlaps(found.boxes_px[index], boxes_px) > CLEAR_VIEW_IOU).sum()
                if not track.gallery or (in_box == 1 and sureness[index] >= self._tuning.high):
                    track.gallery.append(look(index))
                    track.looked_s = self._time_s

    def _reported(self, seen_boxes_px: Floats) -> list[Track]:
        def covered(box_px: Floats) -> bool:
            inside = (box_px[:2] > 0).all() and (box_px[2:] < self._size_px).all()
            return bool(
                inside
                and box_overlaps(box_px, seen_boxes_px).max(initial=0) >= self._tuning.coast_cover
            )

        return [
            track
            for track in self.tracks
            if track.identity
            and (
                not track.unseen_s
                or (track.unseen_s <= self._tuning.coast_s and covered(track.box_px))
            )
        ]


def _contested(costs: Floats, possible: Flags) -> Flags:
    """The pairs that are nearly as good as another for the same track or the same detection."""
    costs, contested = np.where(possible, costs, np.inf), np.zeros_like(possible)
    for axis in (0, 1):
        close = costs < costs.min(axis=axis, keepdims=True) + DOUBT_MARGIN
        contested |= close & (close.sum(axis=axis, keepdims=True) > 1)
    return contested
