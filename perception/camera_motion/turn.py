"""The camera's turn in degrees, which a controller uses in place of an encoder."""

import numpy as np

from control.arrays import Floats
from control.geometry import pixel_to_ray
from control.messages import Pair
from control.rig import Camera
from perception.camera_motion.matches import Matches


def turn_deg(matches: Matches, camera: Camera, tilt_deg: float) -> Pair:
    """The change of pan and tilt that explains the matches, for a camera at about that tilt."""
    before, after = (unit_rays(camera, points) for points in (matches.before_px, matches.after_px))
    roll, pitch, yaw = np.degrees(2 * np.arctan(rotation_gibbs(before, after)))
    # The pan axis leans back in a camera that looks down, so part of a pan shows as roll.
    tilt_rad = np.radians(tilt_deg)
    return float(yaw * np.cos(tilt_rad) - roll * np.sin(tilt_rad)), float(pitch)


def rotation_gibbs(before: Floats, after: Floats) -> Floats:
    """The camera's turn between two sets of unit rays: its axis, of length tan(angle / 2)."""
    # Cayley's form: a rotation by that vector g has b - a = g x (a + b).
    middle = before + after
    normal = (middle * middle).sum() * np.eye(3) - middle.T @ middle
    return np.linalg.solve(normal, np.cross(middle, before - after).sum(axis=0))


def unit_rays(camera: Camera, points_px: Floats) -> Floats:
    """The direction of each pixel, in the camera's frame."""
    rays = np.ones((len(points_px), 3))
    _, rays[:, 1], rays[:, 2] = pixel_to_ray(camera, *points_px.T.astype(float))
    return np.asarray(rays / np.linalg.norm(rays, axis=1, keepdims=True))
