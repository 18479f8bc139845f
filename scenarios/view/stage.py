"""What the live view asks of a rig, whether it is the twin or a real one."""

from collections.abc import Mapping
from typing import Any, Protocol

from control.geometry import off_axis_deg, pixel_to_ray
from control.guard import Guard
from control.loop import FrameSource, Mount, Step
from control.rig import Camera, Rig
from perception.detections import Detector
from perception.eye import Eye


class Stage(Protocol):
    """An open rig."""

    title: str
    rig: Rig
    camera: FrameSource
    mount: Mount
    guard: Guard | None
    detectors: Mapping[str, Detector]
    """Those on offer. The first one starts."""

    def eye(self, detector: str) -> Eye:
        """Fresh perception with one of the detectors."""

    def columns(self, step: Step) -> dict[str, float]:
        """The log's row for the step just taken."""

    def scenery(self) -> dict[str, Any]:
        """What the 3D view draws that never changes."""

    def poses(self, step: Step) -> dict[str, Any]:
        """Where the camera and the targets are in the 3D view."""

    def set_latency(self, latency_ms: float) -> None:
        """Change it if that is possible, as it is in the twin."""

    def subject_chosen(self) -> None:
        """The user has pointed at something else."""

    def hold(self, newly: bool) -> None:
        """Keep the mount where it is. Called in place of each command."""

    def pace(self) -> None:
        """Wait until the next frame is due, unless reading the camera does."""


def box_error_deg(camera: Camera, step: Step) -> float:
    """The angle of the subject's aim point off the optical axis, or NaN."""
    subject = step.sighting.subject
    return float(off_axis_deg(pixel_to_ray(camera, *subject.aim_px)) if subject else "nan")
