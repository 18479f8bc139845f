"""Draws one moving body in a tight window, and lays it on the frame through lens and shutter."""

import math
from typing import Any, NamedTuple

import numba
import numpy as np

from control.arrays import Floats, Image
from control.geometry import ray_to_pixel
from sim.rendering.cast import Figures
from sim.rendering.cube_map import range_m
from sim.rendering.pixels import sample_row
from sim.rendering.raster import rasterise
from sim.rendering.sensor import smear_rows, smear_taps
from sim.rendering.views import Window

# Small bodies are drawn finer than the frame, for smooth edges and sub-pixel boxes.
SUPERSAMPLED_PIXELS = 4000
MOST_SUPERSAMPLING = 6
# Ground under a wheel is as far away as the wheel, and the cube map knows it only to a pixel.
DEPTH_TOLERANCE = 0.03
PASTE_MARGIN_PX = 3


class Sprite(NamedTuple):
    """A body as an ideal camera, with no distortion and no rolling shutter, would see it."""

    rgba: Image
    """Premultiplied, at the frame's scale, with a clear border one pixel wide round the window."""
    window: Window
    outline: Floats
    """(points, 2) round what shows of it, right and down on the plane one unit ahead."""
    shown_fraction: float


@numba.njit(cache=True, nogil=True, error_model="numpy")
def draw_sprite(
    figures: Figures, body: int, window: Window, ranges_cm: Any, rotation: Floats
) -> Sprite:
    """What of the body is hidden neither by the still world nor by another body."""
    fineness = round(math.sqrt(SUPERSAMPLED_PIXELS / (window.columns * window.rows)))
    fineness = min(max(fineness, 1), MOST_SUPERSAMPLING)
    rows, columns, pitch = (
        window.rows * fineness,
        window.columns * fineness,
        window.pitch / fineness,
    )
    fine = Window(window.left, window.top, pitch, columns, rows)
    nearness, facets = np.zeros((rows, columns), np.float32), np.empty((rows, columns), np.int32)
    rasterise(_triangles_of(figures, body), fine, nearness, facets)
    covers, own = _nearness_of_others(figures, body, fine), figures.colours[figures.starts[body] :]

    rgba = np.zeros((window.rows + 2, window.columns + 2, 4), np.uint8)
    lows, highs = np.full(rows, columns), np.zeros(rows, np.int64)
    whole = showing = 0
    for y in range(window.rows):
        for x in range(window.columns):
            red = green = blue = count = 0.0
            still = -1.0
            for row in range(y * fineness, (y + 1) * fineness):
                for column in range(x * fineness, (x + 1) * fineness):
                    near = nearness[row, column]
                    if near == 0:
                        continue
                    if still < 0:
                        still = _nearness_of_still(ranges_cm, rotation, window, x, y)
                    whole += 1
                    if near > still and near >= covers[row, column]:
                        facet, count = facets[row, column], count + 1
                        red, green = red + own[facet, 0], green + own[facet, 1]
                        blue += own[facet, 2]
                        lows[row], highs[row] = min(lows[row], column), column + 1
            if count:
                showing += int(count)
                for channel, total in enumerate((red, green, blue, 255 * count)):
                    rgba[y + 1, x + 1, channel] = total * (1 / (fineness * fineness)) + 0.5

    outline, points = np.empty((2 * rows, 2)), 0
    for row in range(rows):
        if lows[row] < highs[row]:
            for column, edge in ((lows[row], row), (highs[row], row + 1)):
                outline[points, 0] = window.left + column * pitch
                outline[points, 1] = window.top + edge * pitch
                points += 1
    return Sprite(rgba, window, outline[:points], showing / max(whole, 1))


@numba.njit(cache=True, error_model="numpy")
def sprite_box_px(sprite: Sprite, flow: Floats, lens: Any) -> Floats:
    """Its corners in the frame, which are NaN if none of it lands there."""
    x1, y1, x2, y2 = np.inf, np.inf, -np.inf, -np.inf
    for point in range(len(sprite.outline)):
        right, down, delay_s = sprite.outline[point, 0], sprite.outline[point, 1], 0.0
        # Where a point lands sets its row's delay, which shifts where it lands: twice is enough.
        for _ in range(3):
            ray = 1.0, -right - delay_s * flow[0], -down - delay_s * flow[1]
            x_px, y_px = ray_to_pixel(lens, ray)
            delay_s = min(max(y_px / lens.height_px - 0.5, -0.5), 0.5) * lens.readout_ms / 1000
        x1, y1, x2, y2 = min(x1, x_px), min(y1, y_px), max(x2, x_px), max(y2, y_px)
    x1, y1, x2, y2 = max(x1, 0), max(y1, 0), min(x2, lens.width_px), min(y2, lens.height_px)
    return np.array([x1, y1, x2, y2]) if x1 < x2 and y1 < y2 else np.full(4, np.nan)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def paste(
    image: Image, sprite: Sprite, box_px: Floats, flow: Floats, travel_px: Floats,
    left: Floats, up: Floats, row_delays_s: Floats,
) -> None:  # fmt: skip
    """Lay a sprite on the frame, whose pixels look along the rays (1, left, up)."""
    taps, window = smear_taps(travel_px), sprite.window
    across_px, along_px = abs(taps[0, 0]) + PASTE_MARGIN_PX, abs(taps[0, 1]) + PASTE_MARGIN_PX
    x1, x2 = max(int(box_px[0]) - across_px, 0), min(int(box_px[2]) + across_px, image.shape[1])
    y1, y2 = max(int(box_px[1]) - along_px, 0), min(int(box_px[3]) + along_px, image.shape[0])
    source = sprite.rgba.ravel().view(np.uint32).reshape(sprite.rgba.shape[:2])
    sharp = np.empty((y2 - y1, x2 - x1), np.uint32)
    columns_px, rows_px = np.empty(x2 - x1, np.float32), np.empty(x2 - x1, np.float32)
    for y in range(y1, y2):
        right, down = (
            row_delays_s[y] * flow[0] + window.left,
            row_delays_s[y] * flow[1] + window.top,
        )
        for x in range(x1, x2):
            column_px = (-left[y, x] - right) / window.pitch + 0.5
            row_px = (-up[y, x] - down) / window.pitch + 0.5
            columns_px[x - x1] = min(max(column_px, 0), window.columns + 0.99)
            rows_px[x - x1] = min(max(row_px, 0), window.rows + 0.99)
        sample_row(source, columns_px, rows_px, sharp[y - y1])

    layer = np.empty((y2 - y1, x2 - x1, 4), np.uint8)
    smear_rows(0, len(layer), sharp.view(np.uint8).reshape(layer.shape), taps, layer)
    for y in range(y1, y2):
        for x in range(x1, x2):
            clear = 255 - layer[y - y1, x - x1, 3]
            if clear == 255:
                continue
            for channel in range(3):
                behind = int(image[y, x, channel] * clear * (1 / 255) + 0.5)
                image[y, x, channel] = min(behind + layer[y - y1, x - x1, channel], 255)


@numba.njit(forceinline=True, fastmath=True, error_model="numpy")
def _triangles_of(figures: Figures, body: int) -> Floats:
    return figures.triangles_m[figures.starts[body] : figures.starts[body + 1]]


@numba.njit(forceinline=True, fastmath=True, error_model="numpy")
def _nearness_of_still(
    ranges_cm: Any, turn: Floats, window: Window, column: int, row: int
) -> float:
    right = window.left + (column + 0.5) * window.pitch
    down = window.top + (row + 0.5) * window.pitch
    x = turn[0, 0] - turn[0, 1] * right - turn[0, 2] * down
    y = turn[1, 0] - turn[1, 1] * right - turn[1, 2] * down
    z = turn[2, 0] - turn[2, 1] * right - turn[2, 2] * down
    length = math.sqrt(1 + right * right + down * down)
    return length / ((1 + DEPTH_TOLERANCE) * range_m(ranges_cm, x, y, z))


@numba.njit(cache=True)
def _nearness_of_others(figures: Figures, body: int, window: Window) -> Floats:
    shape, own = (window.rows, window.columns), figures.extents[body]
    nearness, facets = np.zeros(shape, np.float32), np.empty(shape, np.int32)
    for other, extent in enumerate(figures.extents):
        apart = extent[0] > own[2] or extent[1] > own[3] or extent[2] < own[0] or extent[3] < own[1]
        if other != body and not apart and extent[4] < own[5]:
            rasterise(_triangles_of(figures, other), window, nearness, facets)
    return nearness
