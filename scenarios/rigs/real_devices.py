"""Opens a real camera and mount, for `follow` and `view`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from control.guard import Guard
from control.rig import Rig
from hardware.cameras import LiveCamera, open_camera
from hardware.errors import DeviceError
from hardware.mounts import SerialMount, open_mount
from hardware.safe_rig import fit_camera
from perception.eye.selection import box_in_frame
from scenarios.commands.hardware.flags import DeviceFlags


class Devices(NamedTuple):
    """The rig has the camera's own size and rate."""

    rig: Rig
    camera: LiveCamera
    mount: SerialMount

    def guard(self) -> Guard:
        """One whose errors name the devices."""
        port = self.mount.board.link.name
        return Guard(self.rig, f"the mount on {port}", f"camera {self.camera.name}")

    def park(self) -> None:
        """Glide to the centre, if the board can still be reached."""
        with suppress(DeviceError):
            self.mount.park()


@contextmanager
def open_devices(
    flags: DeviceFlags, rig: Rig, rig_path: Path | None, box_px: Sequence[float] | None = None
) -> Iterator[Devices]:
    """Nothing moves unless the camera's frames suit the rig file, and hold the box."""
    assert flags.port is not None
    with open_camera(flags.camera or "0", rig.camera) as camera:
        fit_camera(rig, rig_path, camera.name, camera.size_px, rig.camera.fps)
        if box_px:
            box_in_frame(box_px, camera.size_px)
        with open_mount(flags.protocol, flags.port, rig, flags.baud) as mount:
            # The camera's rate is known by now, since the soft start took a second.
            fps = camera.fps or rig.camera.fps
            rig = fit_camera(rig, rig_path, camera.name, camera.size_px, fps)
            yield Devices(rig, camera, mount)
