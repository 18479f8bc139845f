"""The PyBullet twin as the loop sees it: a camera, with a mount under it."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol, Self

import numpy as np

from control.arrays import Floats, Image
from control.geometry import rotation_matrix, wrap_deg
from control.loop import Frame, Mount
from control.rig import PHYSICS_STEP_S
from control.rig_batch import RigBatch
from control.threads import begin
from sim.mounts.bullet_gimbal import GRAVITY_M_S2, BulletGimbal
from sim.rendering.layered import LayeredRenderer
from sim.rendering.views import Pose, View
from sim.script import Actor, Episode, Script, arrival_s, opening_aim_deg, write_script
from sim.world.scenes import BLANK, Scene, furnished, shared_scene, usual_place

STEEPEST_LEAN_DEG = 25.0
TURN_RATE_DEG_S = 240.0
SLOWEST_HEADING_M_S = 0.05
# The path is sampled round each exposure for its velocity, acceleration and coming heading.
SAMPLE_OFFSETS_S = np.array([-0.002, 0.0, 0.002, 0.4])
SCRIPT_FRAMES = 64
FASTEST_TARGET_M_S = 100.0


class SimulatedMount(Mount, Protocol):
    """A mount that the twin can step and read."""

    def advance(self, until_s: float) -> tuple[Floats, Floats]:
        """Run up to a time, and return the camera's angles and rates there, in degrees."""

    def close(self) -> None:
        """Free what it holds."""


@dataclass(frozen=True)
class Truth:
    """What was really so at the last exposure. It is for metrics, never for a controller."""

    frame: int
    exposure_s: float
    angles_deg: Floats
    camera: Pose
    poses: list[Pose]
    """Of each of the episode's actors, as are the rows below."""
    boxes_px: Floats
    """Round what shows of each; NaN if nothing does."""
    shown_fractions: Floats
    smears_px: Floats
    """How far each moved in the image during the exposure."""
    subject: int = 0

    @property
    def offset_m(self) -> Floats:
        """The subject's centre, in the camera's frame."""
        return (self.poses[self.subject].position_m - self.camera.position_m) @ self.camera.rotation

    @property
    def box_px(self) -> Floats:
        """The subject's."""
        return self.boxes_px[self.subject]

    @property
    def shown_fraction(self) -> float:
        """The subject's."""
        return float(self.shown_fractions[self.subject])

    @property
    def smear_px(self) -> float:
        """The subject's."""
        return float(self.smears_px[self.subject])


def scene_of(episode: Episode, place: str | Path | None = None) -> Scene:
    """The scene that an episode asks for, unless `place` names another. Episodes share it."""
    place = place or episode.staging.place or usual_place(episode.target)
    return shared_scene(place if episode.background else BLANK, episode.staging.light)


class _Shot(NamedTuple):
    """The start of a `Truth`, and the way to the rest."""

    frame: int
    exposure_s: float
    angles_deg: Floats
    camera: Pose
    poses: list[Pose]
    view: Callable[[], View]


class Twin:
    """Plays one episode. Simulated time is its only clock."""

    truth: Truth

    def __init__(
        self, episode: Episode, scene: Scene, seconds: float, mount: SimulatedMount | None = None
    ) -> None:
        self.episode = episode
        self.mount: SimulatedMount = mount or BulletGimbal(episode.rig)
        camera = episode.rig.camera
        self.frames = math.ceil(seconds * camera.fps - 1e-9)
        self._camera = RigBatch([episode.rig]).cameras[0]
        self._position_m = np.array([0.0, 0.0, camera.height_m])
        self.subject = 0
        """Which of the episode's actors the truth is about."""
        self._bodies = [_Body(actor, episode.seed_of(n)) for n, actor in enumerate(episode.actors)]
        scene = furnished(scene, episode.staging.occluders, episode.staging.props)
        parts = [actor.target.parts() for actor in episode.actors]
        self._renderer = LayeredRenderer(scene, parts, camera, episode.seed)
        self._renderer.still_world(self._position_m)
        first_m = episode.opening.position_m[0, 0] - self._position_m
        self._aim_deg = opening_aim_deg(camera, first_m, episode.motion.aim_slack)
        self._next_frame, self._now_s = 0, 0.0
        self._ahead: _Shot | None = None

    def read(self) -> Frame | None:
        """Run on to the next frame that the host gets, and render it."""
        while self._next_frame < self.frames:
            frame = self._next_frame
            self._next_frame += 1
            arrived_s, next_arrival_s = (
                arrival_s(self._camera, self.episode.seed, index) for index in (frame, frame + 1)
            )
            # A host that was busy for longer than a frame takes the newest one.
            if not math.isnan(arrived_s) and not next_arrival_s <= self._now_s:
                self._now_s = max(self._now_s, arrived_s)
                image, next_s = self.expose(frame), (frame + 1) / self.episode.rig.camera.fps
                # No command can reach an exposure that is already past, so it is rendered while
                # this frame is being looked at.
                comes = self._next_frame < self.frames and not math.isnan(next_arrival_s)
                if comes and next_s + PHYSICS_STEP_S <= self._now_s:
                    self._ahead = self._shoot(frame + 1, begin)
                return Frame(image, arrived_s)
        return None

    def now_s(self, whole_frame: bool) -> float:
        """The host's clock once the detection is done."""
        self._now_s += whole_frame * self.episode.rig.camera.whole_frame_ms / 1000
        return self._now_s

    def set_latency(self, latency_ms: float) -> None:
        """Change the camera's latency from the next frame on."""
        self._camera["latency_ms"] = latency_ms

    def close(self) -> None:
        """Free the PyBullet client."""
        self.mount.close()
        self._ahead = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def expose(self, frame: int) -> Image:
        """Run the mount up to a frame, render it, and note the truth about it."""
        shot, self._ahead = self._ahead, None
        if shot is not None and shot.frame != frame:
            shot.view()  # The renderer does one frame at a time.
        if shot is None or shot.frame != frame:
            shot = self._shoot(frame, functools.partial)
        view = shot.view()
        seen = view.boxes_px, view.shown_fractions, view.smears_px
        self.truth = Truth(*shot[:-1], *seen, self.subject)
        return view.image

    def _shoot(self, frame: int, render_by: Callable[..., Callable[[], View]]) -> _Shot:
        fps, row = self.episode.rig.camera.fps, frame % SCRIPT_FRAMES
        time_s, scripts = frame / fps, [body.script_for(frame, fps) for body in self._bodies]
        angles_deg, rates_deg_s = self.mount.advance(time_s)
        base_deg = scripts[0].base_deg[row] + self._aim_deg
        camera = self._camera_pose(base_deg, angles_deg, rates_deg_s)
        poses = [
            body.pose(script.position_m[row], time_s)
            for body, script in zip(self._bodies, scripts, strict=True)
        ]
        shown = [
            None if script.hidden[row, 1] else pose
            for pose, script in zip(poses, scripts, strict=True)
        ]
        view = render_by(self._renderer.render, camera, shown)
        return _Shot(frame, time_s, angles_deg, camera, poses, view)

    def _camera_pose(self, base_deg: Floats, angles_deg: Floats, rates_deg_s: Floats) -> Pose:
        now, soon = (
            rotation_matrix(*base_deg[sample])
            @ rotation_matrix(*(angles_deg + rates_deg_s * SAMPLE_OFFSETS_S[sample]))
            for sample in (1, 2)
        )
        spin = now.T @ soon / SAMPLE_OFFSETS_S[2]
        return Pose(self._position_m, now, turn_rad_s=(spin - spin.T)[(2, 0, 1), (1, 2, 0)] / 2)


class _Body:
    """An actor on its way along its path."""

    def __init__(self, actor: Actor, seed: int) -> None:
        self._actor, self._seeds = actor, np.full(SCRIPT_FRAMES, seed)
        self._scripts: dict[int, Script] = {}
        self._heading_deg, self._heading_s = 90.0, 0.0

    def script_for(self, frame: int, fps: float) -> Script:
        """A row for each frame of a stretch, which costs little more than one row."""
        (target, motion), first = self._actor, frame - frame % SCRIPT_FRAMES
        if first not in self._scripts:
            time_s = (first + np.arange(SCRIPT_FRAMES))[:, None] / fps + SAMPLE_OFFSETS_S
            self._scripts = {first: write_script(motion, target, self._seeds, time_s)}
        return self._scripts[first]

    def pose(self, places_m: Floats, time_s: float) -> Pose:
        """It turns to face where it is going, and a drone leans into its acceleration."""
        before, here, after, coming = places_m
        step_s = SAMPLE_OFFSETS_S[2]
        velocity_m_s = (after - before) / (2 * step_s)
        acceleration_m_s2 = (after - 2 * here + before) / step_s**2
        if np.linalg.norm(velocity_m_s) > FASTEST_TARGET_M_S:  # A jump is not a speed.
            velocity_m_s = acceleration_m_s2 = np.zeros(3)

        course_m = (coming - here)[:2]
        if np.hypot(*course_m) > SLOWEST_HEADING_M_S * SAMPLE_OFFSETS_S[3]:
            off_course_deg = wrap_deg(math.degrees(math.atan2(*course_m[::-1])) - self._heading_deg)
            most_deg = TURN_RATE_DEG_S * (time_s - self._heading_s)
            self._heading_deg += min(max(off_course_deg, -most_deg), most_deg)
        self._heading_s = time_s

        rotation = rotation_matrix(self._heading_deg, 0.0)
        if self._actor.target.flies:
            towards_deg = math.degrees(math.atan2(acceleration_m_s2[1], acceleration_m_s2[0]))
            lean_deg = math.degrees(math.atan(np.hypot(*acceleration_m_s2[:2]) / GRAVITY_M_S2))
            leaning = rotation_matrix(towards_deg, min(lean_deg, STEEPEST_LEAN_DEG))
            rotation = leaning @ rotation_matrix(self._heading_deg - towards_deg, 0.0)
        return Pose(here, rotation, velocity_m_s)
