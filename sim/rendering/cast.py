"""The moving bodies as a camera has them: where each triangle is, and how it is lit."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numba
import numpy as np

from control.arrays import Floats, Ints
from sim.rendering.raster import cross
from sim.rendering.views import Pose
from sim.world.light import Light
from sim.world.meshes import Part


class Figures(NamedTuple):
    """The triangles of all bodies, one body after another."""

    triangles_m: Floats
    """(triangles, 3 corners, xyz) in the camera's frame."""
    colours: Floats
    """(triangles, 3) from 0 to 255."""
    starts: Ints
    """Each body's first triangle, and after those the number of all."""
    extents: Floats
    """(bodies, 6): two corners on the plane one unit ahead, then the least and the most depth."""


class Cast:
    """The bodies in one light. They are drawn in their materials' colours, without textures."""

    def __init__(self, bodies: Sequence[Sequence[Part]], light: Light) -> None:
        parts = [part for body in bodies for part in body]
        self._triangles_m = np.concatenate([np.zeros((0, 3, 3)), *(p.triangles_m for p in parts)])
        paints = np.reshape([part.material.colour for part in parts], (-1, 3)) * light.tint
        self._paints = np.repeat(255 * paints, [len(part.triangles_m) for part in parts], axis=0)
        self._light, self._source = light, light.towards_source
        counts = [sum(len(part.triangles_m) for part in body) for body in bodies]
        self._figures = Figures(
            np.empty_like(self._triangles_m),
            np.empty_like(self._paints),
            np.cumsum([0, *counts]),
            np.empty((len(bodies), 6)),
        )

    def seen_from(self, camera: Pose, poses: Sequence[Pose | None]) -> Figures:
        """A body whose pose is None is absent. The next call writes over the result."""
        figures, light, source = self._figures, self._light, self._source @ camera.rotation
        figures.extents[:] = np.inf, np.inf, -np.inf, -np.inf, np.inf, -np.inf
        for body, pose in enumerate(poses):
            if pose is None:
                continue
            offset_m = pose.position_m - camera.position_m
            veil = float(light.veil(offset_m / math.hypot(*offset_m, 1e-9))) if light.glare else 0.0
            own = slice(figures.starts[body], figures.starts[body + 1])
            triangles_m, turn = figures.triangles_m[own], camera.rotation.T @ pose.rotation
            shift_m, extent = offset_m @ camera.rotation, figures.extents[body]
            _place(self._triangles_m[own], turn, shift_m, triangles_m, extent)
            strengths = float(light.ambient), float(light.diffuse), veil
            _shade(triangles_m, self._paints[own], source, *strengths, figures.colours[own])
        return figures


@numba.njit(cache=True, error_model="numpy")
def _place(own_m: Floats, turn: Floats, shift_m: Floats, placed_m: Floats, extent: Floats) -> None:
    corners_m, moved_m = own_m.reshape(-1, 3), placed_m.reshape(-1, 3)
    for corner in range(len(corners_m)):
        x, y, z = corners_m[corner, 0], corners_m[corner, 1], corners_m[corner, 2]
        for axis in range(3):
            turned_m = turn[axis, 0] * x + turn[axis, 1] * y + turn[axis, 2] * z
            moved_m[corner, axis] = turned_m + shift_m[axis]
        depth_m = moved_m[corner, 0]
        extent[4], extent[5] = min(extent[4], depth_m), max(extent[5], depth_m)
        for axis in range(2):
            along = -moved_m[corner, axis + 1] / max(depth_m, 1e-3)
            extent[axis], extent[axis + 2] = min(extent[axis], along), max(extent[axis + 2], along)


@numba.njit(cache=True, error_model="numpy")
def _shade(
    triangles_m: Floats, paints: Floats, source: Floats,
    ambient: float, diffuse: float, veil: float, colours: Floats,
) -> None:  # fmt: skip
    """Lambert's law on the side that faces the camera, as PyBullet lights the scenery."""
    for facet in range(len(triangles_m)):
        a, b, c = triangles_m[facet, 0], triangles_m[facet, 1], triangles_m[facet, 2]
        x, y, z = cross(
            (b[0] - a[0], b[1] - a[1], b[2] - a[2]), (c[0] - a[0], c[1] - a[1], c[2] - a[2])
        )
        length = math.copysign(math.sqrt(x * x + y * y + z * z), -(x * a[0] + y * a[1] + z * a[2]))
        lit = (x * source[0] + y * source[1] + z * source[2]) / length
        strength = ambient + (diffuse * lit if lit > 0 else 0.0)
        for channel in range(3):
            level = min(paints[facet, channel] * strength, 255.0)
            colours[facet, channel] = level + veil * (255 - level)
