import numpy as np
import pytest

from perception.detections import Detections
from perception.tracking.appearance import Appearance
from perception.tracking.kalman import GROWTH, WANDER, BoxFilters
from perception.tracking.parameters import TrackerParameters
from perception.tracking.tracker import Tracker

STEP_S = 1 / 30
RED, BLUE = (200, 40, 30), (30, 60, 200)


def boxes(*rows, size=(20, 40)):
    """Each row is a centre and a confidence."""
    rows, half = np.reshape(rows, (-1, 3)).astype(float), np.divide(size, 2)
    corners = np.hstack([rows[:, :2] - half, rows[:, :2] + half])
    return Detections(corners, rows[:, 2], ["person"] * len(rows))


def identities(tracks):
    """In the order of the detections."""
    seen = sorted((each for each in tracks if not each.unseen_s), key=lambda each: each.detection)
    return [track.identity for track in seen]


def picture(found, colours):
    image = np.full((480, 640, 3), 130, np.uint8)
    for (x1, y1, x2, y2), colour in zip(found.boxes_px.astype(int), colours, strict=True):
        image[y1:y2, x1:x2] = colour
    return image


def test_the_filter_agrees_with_the_matrix_equations():
    tuning, start = TrackerParameters(), np.array([100.0, 50, 20, 40])
    filters = BoxFilters(tuning)
    filters.add(start[None])
    scales = start[[2, 3, 2, 3]]
    speeds = tuning.first_speed * scales * (1, 1, 0.2, 0.2)
    covariance = np.diag(np.r_[2 * tuning.box_noise * scales, speeds] ** 2)
    state, see = np.r_[start, np.zeros(4)], np.eye(4, 8)
    move = np.kron([[1, STEP_S], [0, 1]], np.eye(4))
    push = np.diag((scales * np.repeat([tuning.acceleration, GROWTH], 2)) ** 2)
    noise = np.kron([[STEP_S**3 / 3, STEP_S**2 / 2], [STEP_S**2 / 2, STEP_S]], push)
    noise[:4, :4] += np.diag((WANDER * scales) ** 2 * STEP_S)
    for frame in range(1, 20):
        seen = start + np.array([0.3 * frame, -0.2 * frame, 0, 0])
        filters.predict(STEP_S, np.array([False]))
        filters.correct(np.array([0]), seen[None], np.zeros(1))
        state, covariance = move @ state, move @ covariance @ move.T + noise
        total = see @ covariance @ see.T + np.diag((tuning.box_noise * scales) ** 2)
        gain = covariance @ see.T @ np.linalg.inv(total)
        state, covariance = (
            state + gain @ (seen - see @ state),
            covariance - gain @ see @ covariance,
        )
        assert filters.places_px[0] == pytest.approx(state[:4])


def test_weak_detections_keep_a_track_but_start_none():
    tracker = Tracker((640, 480))
    tracker.step(boxes((100, 100, 0.9)), STEP_S)
    for frame in range(30):
        tracks = tracker.step(boxes((100 + frame, 100, 0.3), (400, 300, 0.3)), STEP_S)
        assert [(track.identity, track.detection) for track in tracks] == [(1, 0)]


def test_a_modest_detector_gets_tracks_too():
    tracker = Tracker((640, 480))
    tracker.step(Detections.none(), STEP_S)
    for _ in range(3):
        tracks = tracker.step(boxes((100, 100, 0.45)), STEP_S)
    assert identities(tracks) == [1]


def test_two_that_cross_keep_their_identities_though_one_is_hidden():
    tracker = Tracker((640, 480))
    for frame in range(80):
        rows = [(200 + 2 * frame, 100, 0.9), (360 - 2 * frame, 102, 0.85)]
        tracks = tracker.step(boxes(*rows[: 1 if 35 < frame < 45 else 2]), STEP_S, np.eye(3))
    assert identities(tracks) == [1, 2]


@pytest.mark.parametrize("told", [False, True])
def test_a_sudden_fast_pan_breaks_no_track(told):
    tracker, shift = Tracker((640, 480)), np.eye(3)
    centres = np.array([[600.0, 100], [520, 200], [560, 330]])
    for frame in range(20):
        shift[0, 2] = -39 * (frame > 9)
        centres += shift[:2, 2]
        found = boxes(*np.c_[centres, [0.9, 0.8, 0.7]], size=(14, 10))
        assert identities(tracker.step(found, STEP_S, shift if told else None)) == [1, 2, 3]


def test_a_small_darting_target_is_one_track():
    tracker = Tracker((640, 480))
    for frame in range(150):
        found = boxes(
            (320 + 110 * np.sin(frame / 9), 240 + 60 * np.cos(frame / 7), 0.8), size=(14, 8)
        )
        assert identities(tracker.step(found, STEP_S, np.eye(3))) == [1]


@pytest.mark.parametrize(("network", "kept"), [(None, False), ("plainnet", True)])
def test_appearance_settles_a_swap_that_geometry_cannot(network, kept):
    appearance = network and Appearance(network)
    tracker = Tracker((640, 480), appearance)
    found = boxes((300, 200, 0.9), (342, 200, 0.9), size=(40, 80))
    for _ in range(20):
        tracker.step(found, STEP_S, np.eye(3), picture(found, [RED, BLUE]))
    assert not (appearance and appearance.crops_read), "nothing was in doubt"
    for _ in range(25):
        tracker.step(Detections.none(), STEP_S, np.eye(3), picture(found, [RED, BLUE]))
    found = boxes((318, 200, 0.9), size=(40, 80))
    tracks = tracker.step(found, STEP_S, np.eye(3), picture(found, [BLUE]))
    assert identities(tracks) == [2 if kept else 1]


@pytest.mark.parametrize("seed", range(4))
def test_any_boxes_give_finite_tracks_with_one_identity_and_detection_each(seed):
    rng = np.random.default_rng(seed)
    tracker = Tracker((640, 480), parameters=TrackerParameters(merged_s=seed % 2))
    for _ in range(80):
        count = rng.integers(12)
        corner, size = rng.uniform(-20, 200, (count, 2)), rng.choice([0, 1e-3, 30, 40], (count, 2))
        found = Detections(np.hstack([corner, corner + size]), rng.random(count), ["a"] * count)
        warp = np.eye(3) + rng.normal(0, 0.003, (3, 3)) if rng.random() < 0.5 else None
        tracks = tracker.step(found, STEP_S, warp)
        taken = [track.detection for track in tracks if track.detection is not None]
        assert len({track.identity for track in tracks}) == len(tracks)
        assert len(set(taken)) == len(taken)
        assert all((track.box_px[2:] > track.box_px[:2]).all() for track in tracks)
