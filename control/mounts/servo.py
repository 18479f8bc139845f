"""The law of a hobby servo and its load (equations 15 and 16), stepped at 1 kHz.

The PyBullet gimbal, the batch engine and the predictive controller's inner model all use these
functions. `axis` is one record of `RigBatch.axes`, and `servo` one record of `SERVO`.
"""

import math
from typing import Any

import numba
import numpy as np

from control.arrays import Floats, Records
from control.rig import PHYSICS_STEP_S
from control.rig_batch import RigBatch

SERVO = np.dtype([
    ("goal_rad", float),
    ("shaft_rad", float),
    ("speed_rad_s", float),
    ("integral_rad_s", float),
    ("gravity_nm", float),
    ("camera_rad", float),  # Trails the shaft by the backlash.
])  # fmt: skip


def servos_at(rigs: RigBatch, pulses_us: Floats) -> Records:
    """Servos that stand still where the pulses ask."""
    servos = np.zeros(pulses_us.shape, SERVO)
    for name in ("goal_rad", "shaft_rad", "camera_rad"):
        servos[name] = np.radians(rigs.to_degrees(pulses_us))
    return servos


@numba.njit(cache=True)
def set_pulse(axis: Any, servo: Any, pulse_us: float) -> None:
    """Give the servo a new goal. Pulses come in whole microseconds."""
    servo.goal_rad = math.radians((np.rint(pulse_us) - axis.centre_us) / axis.us_per_deg)


@numba.njit(cache=True)
def gravity_torque_nm(axis: Any, servo: Any) -> float:
    """The external torque of equation 15."""
    return float(axis.gravity_nm * math.cos(servo.shaft_rad)) if axis.gravity_nm else 0.0


@numba.njit(cache=True, error_model="numpy", forceinline=True)
def joint_torque_nm(axis: Any, servo: Any, gravity_nm: float) -> float:
    """Every torque on the shaft but gravity, for one step. It advances the PID's integral."""
    error_rad = servo.goal_rad - servo.shaft_rad
    error_rad -= min(max(error_rad, -axis.half_dead_band_rad), axis.half_dead_band_rad)
    # The derivative acts on the shaft alone, so that a new pulse gives no kick.
    drive_nm = (
        axis.kp_nm_rad * error_rad
        + axis.ki_nm_rad_s * servo.integral_rad_s
        - axis.kd_nm_s_rad * servo.speed_rad_s
    )
    stall_nm = axis.stall_torque_nm
    if abs(drive_nm) < stall_nm:
        servo.integral_rad_s += error_rad * PHYSICS_STEP_S
    # The motor's back EMF cancels a full drive at the top speed.
    motor_nm = min(max(drive_nm, -stall_nm), stall_nm) - axis.back_emf_nm_s_rad * servo.speed_rad_s
    torque_nm = (
        min(max(motor_nm, -stall_nm), stall_nm)
        - axis.damping_nm_s_rad * servo.speed_rad_s
        - axis.stiffness_nm_rad * servo.shaft_rad
    )
    # Dry friction stops the shaft within the step if it is strong enough.
    to_stop_nm = axis.inertia_kg_m2 / PHYSICS_STEP_S * servo.speed_rad_s + torque_nm + gravity_nm
    friction_nm = min(max(to_stop_nm, -axis.friction_nm), axis.friction_nm)
    # A hard stop pushes back with whatever it takes to end the step against it.
    rad_per_nm = PHYSICS_STEP_S**2 / axis.inertia_kg_m2
    next_rad = servo.shaft_rad + (to_stop_nm - friction_nm) * rad_per_nm
    if not axis.stop_min_rad <= next_rad <= axis.stop_max_rad:
        stop_rad = min(max(next_rad, axis.stop_min_rad), axis.stop_max_rad)
        torque_nm -= (next_rad - stop_rad) / rad_per_nm
    return float(torque_nm - friction_nm)


@numba.njit(cache=True, forceinline=True)
def drag_camera(axis: Any, servo: Any) -> None:
    """Backlash: the camera moves only once the shaft has crossed the slack."""
    behind_rad = max(servo.camera_rad, servo.shaft_rad - axis.half_backlash_rad)
    servo.camera_rad = min(behind_rad, servo.shaft_rad + axis.half_backlash_rad)


@numba.njit(cache=True, error_model="numpy")
def integrate(axes: Any, servos: Any, steps: int) -> None:
    """Advance a row of servos by up to a pulse period, as PyBullet would.

    Each step waits for the last, so a few servos together cost little more than one.
    """
    for index in range(len(servos)):
        servos[index].gravity_nm = gravity_torque_nm(axes[index], servos[index])
    for _ in range(steps):
        for index in range(len(servos)):
            axis, servo = axes[index], servos[index]
            torque_nm = joint_torque_nm(axis, servo, servo.gravity_nm) + servo.gravity_nm
            servo.speed_rad_s += torque_nm * (PHYSICS_STEP_S / axis.inertia_kg_m2)
            servo.shaft_rad += servo.speed_rad_s * PHYSICS_STEP_S
            drag_camera(axis, servo)
