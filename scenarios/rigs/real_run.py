"""Runs the loop on real devices. However it ends, the mount stops and the results are kept."""

import gc
import math
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from control.controllers.registry import ControllerKind, make_controller
from control.errors import InputError, look_up
from control.guard import MountError
from control.loop import Step, follow
from control.messages import Observation
from control.rig import Rig
from hardware.mounts import BOARDS
from hardware.safe_rig import load_safe_rig
from perception.detectors import real_camera_detector
from perception.eye import Eye
from perception.tracking.appearance import load_appearance
from scenarios.rigs.real_devices import Devices, open_devices
from scenarios.rigs.real_record import RealRecord
from scenarios.rigs.stop_signals import StopSignals
from scenarios.runs.folder import check_unclaimed, claim_folder
from scenarios.runs.progress import with_progress

if TYPE_CHECKING:
    from scenarios.commands.hardware.follow import Follow


def follow_for_real(flags: "Follow") -> None:
    """Check all that can be checked before anything moves, then follow."""
    rig = load_safe_rig(flags.rig)
    look_up("protocol", flags.protocol, BOARDS)
    ControllerKind(flags.controller)
    detector = real_camera_detector(flags.detector, flags.labels)
    appearance = load_appearance(flags.appearance)
    check_unclaimed(flags.out)
    print(_describe_rig(flags.rig, rig), flush=True)

    with StopSignals() as stop:
        with open_devices(flags, rig, flags.rig, flags.box) as devices:
            rig, camera, mount = devices
            print(f"Camera: {camera.name}, {_describe_camera(rig)}")
            identity = mount.identity or "no answer, which this kind of board need not give"
            print(f"Board: {flags.port}, {identity}", flush=True)
            steps = _steps(flags, devices, Eye(detector, rig, appearance=appearance))
            gc.freeze()  # Or a collection would now and then go through every library, mid-run.
            stop.defer()
            camera.dropped_frames = 0  # Nobody was reading until now.
            folder = claim_folder(flags.out, "follow", flags, rig)
            # A fault is kept by `stop`, and raised once the results are written.
            with suppress(InputError), closing(RealRecord(folder, flags, rig)) as record:
                for step in with_progress(stop.watch(steps), "following; Ctrl-C stops", None):
                    record.add(step)
                    if record.seconds >= (flags.seconds or math.inf):
                        break
            if isinstance(stop.fault, MountError):
                devices.park()  # It may be pressing on its bracket.
        counters = {"dropped_frames": camera.dropped_frames, **mount.board.counters()}
        record.write_results(stop.cause or "the end of the run", counters)
    if stop.fault:
        raise stop.fault


def _steps(flags: "Follow", devices: Devices, eye: Eye) -> Iterator[Step]:
    rig, camera, mount = devices
    if ControllerKind(flags.controller).user_class is None:
        # A first step loads or compiles code, which must not hold up a real one.
        print("Loading the controller, which takes longer the first time", flush=True)
        make_controller(flags.controller, rig).step(Observation(0.0, (1.0, 1.0)))
    if flags.box:
        eye.select_box(flags.box)
    if flags.identity:
        eye.select_identity(flags.identity)
    guard = devices.guard() if flags.guard else None
    return follow(camera, eye, make_controller(flags.controller, rig), mount, guard)


def _describe_rig(path: Path | None, rig: Rig) -> str:
    limits = "pan {} to {} µs, tilt {} to {} µs".format(*rig.pan.limits_us, *rig.tilt.limits_us)
    return f"Rig file: {path or 'none, so safe defaults'} ({limits})"


def _describe_camera(rig: Rig) -> str:
    camera = rig.camera
    return f"{camera.width_px} x {camera.height_px} at {camera.fps:.0f} frames/s"
