"""Aims where the subject will be when the command takes effect."""

from typing import Any

import numba

from control.controllers.predictive import motion_filter, mount_model
from control.controllers.predictive.mind import Mind
from control.geometry import base_to_camera, camera_to_base, in_view, ray_to_pixel

COAST_BLEND_S, LONGEST_COAST_S = 0.2, 2.0
LARGEST_CATCH_UP_DEG = 1.0
# A very soft servo trails by hours, and a prediction takes time in proportion to its reach.
LONGEST_LAG_S = 2.0


@numba.njit(cache=True, error_model="numpy")
def _wanted(mind: Mind, axis: int, ahead_s: float) -> tuple[float, float]:
    """The mount's angle and speed that centre the subject, some time after the last exposure."""
    tuning, subject = mind.tuning, mind.subject[axis]
    unseen_s = min(mind.clock.time_s - subject.time_s, LONGEST_COAST_S)
    filtered_s = min(unseen_s, COAST_BLEND_S) + ahead_s
    angle_deg, speed_deg_s = motion_filter.predict(subject, tuning, filtered_s)
    if unseen_s > 0:
        coasting, coast_deg_s = min(unseen_s / COAST_BLEND_S, 1.0) ** 2, mind.gaze.coast_deg_s[axis]
        last_deg = motion_filter.predict(subject, tuning, 0.0)[0]
        angle_deg += coasting * (last_deg + coast_deg_s * (unseen_s + ahead_s) - angle_deg)
        speed_deg_s += coasting * (coast_deg_s - speed_deg_s)
    base_deg, base_deg_s = motion_filter.predict(mind.base[axis], tuning, ahead_s)
    return angle_deg - base_deg, speed_deg_s - base_deg_s


@numba.njit(cache=True, error_model="numpy")
def pulse_us(mind: Mind, axes: Any, axis: int, time_s: float) -> float:
    """Ahead by the whole delay, and past the servo's dead band and backlash."""
    tuning, model, clock, servo = mind.tuning, mind.model, mind.clock, axes[0, axis]
    aim_deg = mind.fixation.held_deg[axis]
    if not mind.fixation.holding:
        age_s = min(max(time_s - clock.time_s, -clock.gap_s), LONGEST_COAST_S) + model.latency_s
        until_latch_s = max(age_s + mount_model.LATCH_DELAY_S, 0.0)
        lag_s, slack_deg = mount_model.trailing(model, axes, axis)
        delay_s = until_latch_s + clock.gap_s / 2 + min(lag_s, LONGEST_LAG_S)
        aim_deg, speed_deg_s = _wanted(mind, axis, tuning.lead * delay_s)
        aim_deg += slack_deg * min(max(speed_deg_s / tuning.slack_speed_deg_s, -1.0), 1.0)

        behind_deg = _wanted(mind, axis, tuning.lead * until_latch_s)[0]
        behind_deg -= mount_model.angle_at(model, axis, time_s + mount_model.LATCH_DELAY_S)
        # Far behind is a saccade: the servo is flat out already, and a push would overshoot.
        aim_deg += tuning.catch_up * behind_deg / (1 + (behind_deg / LARGEST_CATCH_UP_DEG) ** 2)
    return servo.centre_us + aim_deg / mount_model.gain(model, axis) * servo.us_per_deg


@numba.njit(cache=True, error_model="numpy")
def expect(mind: Mind, camera: Any, expected_px: Any) -> None:
    """Fill in where the subject should be in the next frame, if that is in view."""
    model, gap_s = mind.model, mind.clock.gap_s
    exposure_s = mind.clock.time_s + gap_s - model.latency_s
    ray = base_to_camera(
        mount_model.angle_at(model, 0, exposure_s),
        mount_model.angle_at(model, 1, exposure_s),
        camera_to_base(_wanted(mind, 0, gap_s)[0], _wanted(mind, 1, gap_s)[0], (1.0, 0.0, 0.0)),
    )
    if in_view(camera, ray):
        expected_px[0], expected_px[1] = ray_to_pixel(camera, ray)
