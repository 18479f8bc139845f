"""Draws flat-shaded triangles, which is all that a moving body is made of.

PyBullet's renderer would draw the same pixels, but it pays for every body in its client each time,
so its cost grows with the square of their number.
"""

import math
from typing import Any

import numba

from control.arrays import Floats, Ints
from sim.rendering.views import NEAR_M, Window

# A pixel's centre that lies exactly on a shared edge must fall in one of the two triangles.
SLACK_PX = 1e-6


@numba.njit(cache=True, error_model="numpy")
def rasterise(triangles_m: Floats, window: Window, nearness: Floats, facets: Ints) -> None:
    """Wherever a triangle, given in the camera's frame, is nearer than `nearness` (the inverse of
    depth), write its own there and its index in `facets`.

    Rays are tested against the planes through the eye and each edge, so nothing needs clipping.
    """
    for facet in range(len(triangles_m)):
        a, b, c = triangles_m[facet, 0], triangles_m[facet, 1], triangles_m[facet, 2]
        normal = cross(b, c)
        volume = a[0] * normal[0] + a[1] * normal[1] + a[2] * normal[2]
        if volume == 0 or max(a[0], b[0], c[0]) < NEAR_M:
            continue
        edges = (
            _weight(normal, volume, window),
            _weight(cross(c, a), volume, window),
            _weight(cross(a, b), volume, window),
        )
        first, end = 0, window.rows
        if min(a[0], b[0], c[0]) > NEAR_M:
            downs = -a[2] / a[0], -b[2] / b[0], -c[2] / c[0]
            first = max(math.floor((min(downs) - window.top) / window.pitch), first)
            end = min(math.ceil((max(downs) - window.top) / window.pitch), end)
        for row in range(first, end):
            low, high, level, slope = 0.0, window.columns - 1.0, 0.0, 0.0
            for at_corner, per_column, per_row in edges:
                start = at_corner + per_row * row
                level, slope = level + start, slope + per_column
                if per_column > 0:
                    low = max(low, -start / per_column - SLACK_PX)
                elif per_column < 0:
                    high = min(high, -start / per_column + SLACK_PX)
                elif start < -SLACK_PX * abs(per_row):
                    high = -1.0
            if low > high:
                continue
            for column in range(math.ceil(low), math.floor(high) + 1):
                if nearness[row, column] < level + slope * column < 1 / NEAR_M:
                    nearness[row, column], facets[row, column] = level + slope * column, facet


@numba.njit(forceinline=True, error_model="numpy")
def cross(first: Any, second: Any) -> tuple[float, float, float]:
    """The cross product, with no array to allocate."""
    return (
        first[1] * second[2] - first[2] * second[1],
        first[2] * second[0] - first[0] * second[2],
        first[0] * second[1] - first[1] * second[0],
    )


@numba.njit(forceinline=True, error_model="numpy")
def _weight(normal: Any, volume: float, window: Window) -> tuple[float, float, float]:
    """A corner's share in the window's first ray, and its change per column and per row."""
    right, down = window.left + window.pitch / 2, window.top + window.pitch / 2
    step = -window.pitch / volume
    at_corner = (normal[0] - right * normal[1] - down * normal[2]) / volume
    return at_corner, step * normal[1], step * normal[2]
