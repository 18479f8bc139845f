"""The flags of the commands that run a detector on files."""

from pathlib import Path

from control.errors import InputError
from perception.detections import Detector
from scenarios.flags import Command


class DetectorFlags(Command):
    """Which detector, and for what."""

    detector: str = "ca-yolo"
    """ca-yolo, ava-prb, cradle-accuracy, cradle-speed, marker, FILE.onnx (ours, YOLOX, YuNet or
    Ultralytics'), hf (DETR, which needs .[hf]), hf:OWNER/MODEL or package.module:Class."""
    classes: tuple[str, ...] = ()
    """The labels to keep. The default is all."""

    def open_detector(self, confidence: float) -> Detector:
        """The detector, with a note if it knows a wanted class only from the twin."""
        from perception.detectors import real_camera_detector

        return real_camera_detector(self.detector, self.classes, confidence)


def check_new_file(path: Path) -> None:
    """Refuse to overwrite anything, and make the file's folder."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; --out needs a file's name")
    if path.exists() and path.stat().st_size:
        raise InputError(f"{path} exists; delete it or choose another --out")
    path.parent.mkdir(parents=True, exist_ok=True)
