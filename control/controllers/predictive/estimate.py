"""Takes in a frame.

Two angles are followed on each axis: the subject's bearing in the world, and the base's, which is
the view's angle less the mount's. The view's angle is the sum of its turns, as read from the
background or, failing that, as modelled.
"""

import math
from typing import Any

import numba

from control.controllers.predictive import (
    caution,
    fixation,
    frame_clock,
    motion_filter,
    mount_model,
)
from control.controllers.predictive.mind import Mind
from control.geometry import bearing_deg, camera_to_base, pixel_to_ray

TURN_NOISE_DEG = 0.015
# Something about to be hidden seems to slow down, so coasting uses its speed of a moment before.
COAST_SMOOTHING_S = 0.3
RESTART_AFTER_S, RESTART_AFTER_FRAMES, SAME_PATH_DEG = 0.3, 3.5, 6.0


@numba.njit(cache=True, error_model="numpy")
def take_in(mind: Mind, camera: Any, arrival_s: float, target_px: Any, turn_deg: Any) -> None:
    """Update every estimate with one frame. A missing pixel or turn is NaN."""
    tuning, clock, gaze, seen = mind.tuning, mind.clock, mind.gaze, not math.isnan(target_px[0])
    on_beat = False
    if gaze.started:
        on_beat = frame_clock.tick(clock, arrival_s)
    else:
        clock.time_s = clock.arrival_s = arrival_s
    if seen:
        ray = pixel_to_ray(camera, target_px[0], target_px[1])
        pan_deg, tilt_deg = bearing_deg(camera_to_base(0.0, gaze.mount_deg[1], ray))
        gaze.offset_deg[0], gaze.offset_deg[1] = pan_deg, tilt_deg - gaze.mount_deg[1]
    noise_deg = max(mind.subject[0].noise_deg, mind.subject[1].noise_deg, tuning.noise_floor_deg)

    _weigh_mount(mind, turn_deg, seen, on_beat, noise_deg)
    for axis in range(2):
        _follow_view(mind, axis, turn_deg[axis], on_beat)
        if seen:
            _follow_subject(mind, axis, on_beat and gaze.last_frame_seen != 0)
    if seen:
        place_deg = gaze.mount_deg[0] + gaze.offset_deg[0], gaze.mount_deg[1] + gaze.offset_deg[1]
        latency_s = mind.model.latency_s
        fixation.watch(mind.fixation, tuning, clock.time_s, place_deg, noise_deg, latency_s)
    gaze.started, gaze.last_frame_seen, gaze.ever_seen = True, seen, gaze.ever_seen | seen


@numba.njit(cache=True, error_model="numpy")
def _weigh_mount(mind: Mind, turn_deg: Any, seen: bool, on_beat: bool, noise_deg: float) -> None:
    model, gaze, background = mind.model, mind.gaze, not math.isnan(turn_deg[0])
    mount_model.guess(model, mind.clock.time_s)
    if not on_beat or not (background or seen):
        model.evidence_frames = 0
    if background:
        evidence_deg = gaze.view_deg[0] + turn_deg[0], gaze.view_deg[1] + turn_deg[1]
        mount_model.weigh(model, mind.tuning, evidence_deg, background, TURN_NOISE_DEG)
    elif seen:
        evidence_deg = -gaze.offset_deg[0], -gaze.offset_deg[1]
        mount_model.weigh(model, mind.tuning, evidence_deg, background, noise_deg)


@numba.njit(cache=True, error_model="numpy")
def _follow_view(mind: Mind, axis: int, turn_deg: float, on_beat: bool) -> None:
    """Update the view's angle, the mount's, and the base's, which is their difference."""
    tuning, model, clock, gaze = mind.tuning, mind.model, mind.clock, mind.gaze
    base, wary, background = mind.base[axis], mind.cautions[axis], not math.isnan(turn_deg)
    asked_deg, asked_turn_deg, asked_spread_deg = mount_model.belief(model, axis)
    modelled_deg = mount_model.gain(model, axis) * asked_turn_deg
    caution.watch(wary, tuning, modelled_deg, gaze.offset_deg[axis], clock.gap_s, model.latency_s)
    # The gain shows in steady pursuit. A turn that cancels the base's would say it is zero.
    pursuing = gaze.coast_deg_s[axis] * clock.gap_s * modelled_deg > 0.5 * modelled_deg**2
    if background and pursuing and abs(modelled_deg) > wary.agitation_deg:
        mount_model.learn_gain(model, axis, turn_deg, asked_turn_deg)

    gain = mount_model.gain(model, axis)
    mount_deg, modelled_deg = gain * asked_deg, gain * asked_turn_deg
    # A change of mind about the mount is not a motion of the base.
    motion_filter.shift(base, gaze.mount_deg[axis] - (mount_deg - modelled_deg))
    gaze.mount_deg[axis] = mount_deg
    gaze.view_deg[axis] += turn_deg if background else modelled_deg

    doubt_deg = caution.doubt_deg(wary, tuning, gain * asked_spread_deg, model.latency_s)
    gaze.doubt_deg[axis] = doubt_deg * (tuning.seen_doubt if background else tuning.blind_doubt)
    base_deg = gaze.view_deg[axis] - mount_deg
    if gaze.started:
        base_doubt_deg = tuning.base_floor_deg + tuning.base_doubt * doubt_deg
        motion_filter.update(base, tuning, clock.time_s, base_deg, base_doubt_deg, on_beat)
    else:
        motion_filter.restart(base, clock.time_s, base_deg, 0.0)


@numba.njit(cache=True, error_model="numpy")
def _follow_subject(mind: Mind, axis: int, on_beat: bool) -> None:
    tuning, clock, gaze, motion = mind.tuning, mind.clock, mind.gaze, mind.subject[axis]
    seen_deg, unseen_s = gaze.view_deg[axis] + gaze.offset_deg[axis], clock.time_s - motion.time_s
    if gaze.ever_seen and unseen_s < max(RESTART_AFTER_S, RESTART_AFTER_FRAMES * clock.gap_s):
        doubt_deg = tuning.noise_floor_deg + gaze.doubt_deg[axis]
        motion_filter.update(motion, tuning, clock.time_s, seen_deg, doubt_deg, on_beat)
        faster_deg_s = motion_filter.predict(motion, tuning, 0.0)[1] - gaze.coast_deg_s[axis]
        gaze.coast_deg_s[axis] += min(unseen_s / COAST_SMOOTHING_S, 1) * faster_deg_s
    else:
        moved_deg = seen_deg - motion_filter.predict(motion, tuning, 0.0)[0]
        if not gaze.ever_seen or abs(moved_deg - gaze.coast_deg_s[axis] * unseen_s) > SAME_PATH_DEG:
            gaze.coast_deg_s[axis] = 0.0
        motion_filter.restart(motion, clock.time_s, seen_deg, gaze.coast_deg_s[axis])
