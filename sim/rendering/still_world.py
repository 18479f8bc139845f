"""Has PyBullet draw a scene onto a cube map, and keeps the map in memory and on disk."""

import contextlib
import functools
import hashlib
import os
import zipfile
from pathlib import Path

import cv2
import numpy as np
import platformdirs

from control.arrays import Floats
from sim.rendering.cube_map import FACE_AXES, MARGIN_PX, CubeMap
from sim.rendering.finish import Finisher
from sim.rendering.pixels import packed
from sim.rendering.stage import Stage
from sim.rendering.views import Pose, Window
from sim.world.scenes import Scene

LARGEST_FACE_PX = 2048
MOST_KEPT_MB = 500
# A stored map is good only for the code that drew it.
DRAWING_CODE = ("rendering/*.py", "world/light.py", "world/sky.py", "world/textures.py")


def still_world(scene: Scene, position_m: Floats, focal_px: float, keep: bool) -> CubeMap:
    """Drawing takes seconds. With `keep`, a later run reads the map from the user's cache."""
    focal_px = min(round(focal_px), LARGEST_FACE_PX // 2)
    return _still_world(scene, tuple(position_m.round(3).tolist()), focal_px, keep)


@functools.lru_cache(maxsize=2)
def _still_world(scene: Scene, position_m: tuple[float, ...], focal_px: int, keep: bool) -> CubeMap:
    if not keep:
        return _drawn(scene, position_m, focal_px)
    folder = platformdirs.user_cache_path("pantilt") / "still-worlds"
    path = folder / f"{_fingerprint(scene, position_m, focal_px)}.npz"
    # A file that is missing or damaged is drawn again, and a full disk only costs time.
    with contextlib.suppress(OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
        with path.open("rb") as file, np.load(file) as stored:
            cube_map = CubeMap(stored["colours"], stored["ranges_cm"])
        path.touch()
        return cube_map
    cube_map = _drawn(scene, position_m, focal_px)
    with contextlib.suppress(OSError):
        folder.mkdir(0o700, parents=True, exist_ok=True)  # A panorama may be private.
        with (partial := path.with_suffix(f".{os.getpid()}")).open("wb") as output:
            np.savez(output, colours=cube_map.colours, ranges_cm=cube_map.ranges_cm)
        partial.replace(path)
        _forget_the_oldest(folder)
    return cube_map


def _drawn(scene: Scene, position_m: tuple[float, ...], focal_px: int) -> CubeMap:
    side_px = 2 * (focal_px + MARGIN_PX)
    edge = -side_px / 2 / focal_px
    window = Window(edge, edge, 1 / focal_px, side_px, side_px)
    stage, finisher = Stage(scene.light, scene.texture_seed), Finisher(scene)
    stage.add_still([*scene.ground, *scene.props])
    colours = np.empty((len(FACE_AXES), side_px, side_px), np.uint32)
    ranges_cm = np.empty(colours.shape, np.uint16)
    for face, (forward, left) in enumerate(FACE_AXES):
        axes = np.array([forward, left, np.cross(forward, left)], float).T
        camera = Pose(np.array(position_m), axes)
        image, range_m = finisher.finish(stage.draw(camera, window), camera, window)
        # A lens is never perfectly sharp, and this hides the renderer's jagged edges.
        softened = cv2.GaussianBlur(image, (3, 3), 0.6)
        colours[face] = packed(np.asarray(cv2.cvtColor(softened, cv2.COLOR_RGB2RGBA), np.uint8))
        ranges_cm[face] = np.ceil(100 * range_m).clip(0, np.iinfo(np.uint16).max)
    stage.close()
    return CubeMap(colours.reshape(-1, side_px), ranges_cm.reshape(-1, side_px))


def _fingerprint(scene: Scene, position_m: tuple[float, ...], focal_px: int) -> str:
    parts = [*scene.ground, *scene.props]
    settings = position_m, focal_px, scene.light, scene.texture_seed, scene.backdrop.shape
    shapes = len(scene.ground), [(len(part.triangles_m), part.material) for part in parts]
    digest = hashlib.sha256(repr((settings, shapes)).encode())
    for array in (scene.backdrop, *(part.triangles_m for part in parts)):
        digest.update(np.ascontiguousarray(array))
    for pattern in DRAWING_CODE:
        for source in sorted(Path(__file__).parents[1].glob(pattern)):
            digest.update(source.read_bytes())
    return digest.hexdigest()[:32]


def _forget_the_oldest(folder: Path) -> None:
    kept_mb = 0.0
    for path in sorted(folder.iterdir(), key=lambda path: -path.stat().st_mtime):
        kept_mb += path.stat().st_size / 1e6
        if kept_mb > MOST_KEPT_MB:
            path.unlink(missing_ok=True)
