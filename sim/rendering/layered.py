"""The default renderer: a warp of the cube map, with the moving bodies drawn over it.

A pan-tilt camera turns about an almost fixed point, so PyBullet needs to draw the still world only
once. Each moving body is then drawn alone, in a window just large enough to hold it.
"""

import functools
import math
from collections.abc import Sequence

import cv2
import numpy as np

from control.arrays import Floats, Image
from control.geometry import pixel_to_ray
from control.rig import Camera
from control.rig_batch import CAMERA, as_records
from control.threads import over_rows
from sim.rendering.cast import Cast
from sim.rendering.cube_map import CubeMap, warp_rows
from sim.rendering.pixels import packed
from sim.rendering.sensor import SensorNoise, smear_rows, smear_taps
from sim.rendering.sprites import draw_sprite, paste, sprite_box_px
from sim.rendering.still_world import still_world
from sim.rendering.views import NEAR_M, Pose, View, Window
from sim.world.meshes import Part
from sim.world.scenes import Scene

# Fewer pixels than this are not worth waking a thread for.
LEAST_PIXELS_PER_THREAD = 100_000
# The rolling shutter can bring in what an ideal camera would have just outside its frame.
WINDOW_REACH = 1.1


class LayeredRenderer:
    """Renders a scene and moving bodies through a camera's lens and sensor.

    A camera at a new position has the still world drawn again, which takes seconds. Pass
    `one_off` for a scene that no later run will want, to keep it out of the cache on disk.
    """

    def __init__(
        self,
        scene: Scene,
        bodies: Sequence[Sequence[Part]],
        camera: Camera,
        seed: int = 0,
        one_off: bool = False,
    ) -> None:
        self._scene, self._camera, self._one_off = scene, camera, one_off
        self._lens, self._cast = as_records([camera], CAMERA)[0], Cast(bodies, scene.light)
        self._noise = SensorNoise(camera, seed)
        self._left, self._up = _rays(camera)
        self._reach = [WINDOW_REACH * float(edge.max()) for edge in (self._left[:, 0], self._up[0])]
        self._smear_px_s = camera.focal_px * camera.exposure_ms / 1000
        self._row_delays_s = np.linspace(-0.5, 0.5, camera.height_px) * camera.readout_ms / 1000
        # Fresh memory costs more than the warp that fills it, so these serve every frame.
        self._warped, self._sharp = (np.empty((*self._left.shape, n), np.uint8) for n in (4, 3))

    def still_world(self, position_m: Floats) -> CubeMap:
        """The cube map from a position. Call it ahead of time to keep it out of a timed loop."""
        return still_world(self._scene, position_m, self._camera.focal_px, keep=not self._one_off)

    def render(self, camera: Pose, bodies: Sequence[Pose | None]) -> View:
        """One frame. A body whose pose is None is absent."""
        still = self.still_world(camera.position_m)
        image, figures = self._background(still, camera), self._cast.seen_from(camera, bodies)
        rotation = np.ascontiguousarray(camera.rotation, float)
        boxes_px = np.full((len(bodies), 4), np.nan)
        shown, smears_px = np.zeros((2, len(bodies)))
        for body, pose in enumerate(bodies):
            if pose is None or (window := self._window_round(figures.extents[body])) is None:
                continue
            sprite = draw_sprite(figures, body, window, still.ranges_cm, rotation)
            offset_m = (pose.position_m - camera.position_m) @ rotation
            flow = _image_flow(offset_m.tolist(), (pose.velocity_m_s @ rotation).tolist(), camera)
            boxes_px[body] = box_px = sprite_box_px(sprite, flow, self._lens)
            if not math.isnan(box_px[0]):
                travel_px, rays = flow * self._smear_px_s, (self._left, self._up)
                paste(image, sprite, box_px, flow, travel_px, *rays, self._row_delays_s)
                shown[body], smears_px[body] = sprite.shown_fraction, math.hypot(*travel_px)
        return View(self._noise.add(image), boxes_px, shown, smears_px)

    def _background(self, still: CubeMap, camera: Pose) -> Image:
        roll, pitch, yaw = camera.turn_rad_s.tolist()
        spin = np.array([[0, -yaw, pitch], [yaw, 0, -roll], [-pitch, roll, 0]])
        rotations = camera.rotation + self._row_delays_s[:, None, None] * (camera.rotation @ spin)
        rays = self._left, self._up, np.ascontiguousarray(rotations, np.float32)
        rows, least_rows = len(self._left), LEAST_PIXELS_PER_THREAD // self._camera.width_px
        over_rows(warp_rows, rows, still.colours, *rays, packed(self._warped), least=least_rows)

        image = np.empty_like(self._sharp)
        taps = smear_taps(_image_flow((1, 0, 0), (0, 0, 0), camera) * self._smear_px_s)
        cv2.cvtColor(self._warped, cv2.COLOR_RGBA2RGB, self._sharp if len(taps) > 1 else image)
        if len(taps) > 1:
            over_rows(smear_rows, rows, self._sharp, taps, image, least=least_rows)
        return image

    def _window_round(self, extent: Floats) -> Window | None:
        """The part of the ideal image that can hold a body, on the frame's own pixel grid."""
        camera, (across, down) = self._camera, self._reach
        x1, y1, x2, y2, _, farthest_m = extent.tolist()
        x1, y1, x2, y2 = max(x1, -across), max(y1, -down), min(x2, across), min(y2, down)
        if not (x1 < x2 and y1 < y2 and farthest_m > NEAR_M):
            return None
        focal_px, centre_x, centre_y = camera.focal_px, camera.width_px / 2, camera.height_px / 2
        left, top = math.floor(x1 * focal_px + centre_x), math.floor(y1 * focal_px + centre_y)
        right, bottom = math.floor(x2 * focal_px + centre_x), math.floor(y2 * focal_px + centre_y)
        corner = (left - centre_x) / focal_px, (top - centre_y) / focal_px
        return Window(*corner, 1 / focal_px, right + 1 - left, bottom + 1 - top)


@functools.lru_cache(maxsize=1)
def _rays(camera: Camera) -> tuple[Floats, Floats]:
    """The leftward and upward parts of the ray through each pixel's centre."""
    sides_px = camera.width_px, camera.height_px
    centres_px = np.meshgrid(*(np.arange(side, dtype=np.float32) + 0.5 for side in sides_px))
    _, left, up = pixel_to_ray(camera, *centres_px)
    return left, up


def _image_flow(offset_m: Sequence[float], velocity_m_s: Sequence[float], camera: Pose) -> Floats:
    """How fast a point, given in the camera's frame, moves right and down the unit plane."""
    (x, y, z), (roll, pitch, yaw) = offset_m, camera.turn_rad_s.tolist()
    away = velocity_m_s[0] - pitch * z + yaw * y
    leftward, upward = velocity_m_s[1] - yaw * x + roll * z, velocity_m_s[2] - roll * y + pitch * x
    ahead_m = max(x, NEAR_M)
    return np.array([y * away / ahead_m - leftward, z * away / ahead_m - upward]) / ahead_m
