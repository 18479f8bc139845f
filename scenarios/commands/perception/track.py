"""`pantilt track`."""

from collections.abc import Callable
from pathlib import Path

import tyro
from pydantic import Field

from control.arrays import Image
from control.errors import InputError
from perception.camera_motion.estimator import CameraMotion, Motion, given_motion
from perception.detections import Detections
from perception.tracking.appearance import load_appearance
from perception.tracking.parameters import TrackerParameters
from perception.tracking.pipeline import LEAST_CONFIDENCE, Pipeline, moving_boxes_px
from scenarios.flags import RunCommand
from scenarios.runs.folder import check_unclaimed, claim_folder, write_summary
from scenarios.runs.progress import with_progress
from scenarios.tracking.files import MotionFile
from scenarios.tracking.results import Results
from scenarios.tracking.source import Source
from scenarios.tracking.video import WebmWriter

OUTPUTS = ("tracks.txt", "paths.csv", "tracks.webm")


class Track(RunCommand):
    """Give objects identities, and draw their paths with the camera's motion taken out."""

    source: tyro.conf.Positional[Path]
    """A video, a folder of images, or a MOTChallenge sequence."""
    detections: Path | None = None
    """A MOTChallenge file, or one from pantilt detect. The source then needs no images."""
    detector: str | None = None
    """As for pantilt detect. The default is a sequence's det/det.txt, or else ca-yolo."""
    classes: tuple[str, ...] = ()
    """The labels to track. The default is all."""
    camera_motion: Path | None = None
    """A row for each frame: its number from 0, and a 2 x 3 or 3 x 3 matrix from the one before."""
    features: str = "flow"
    """flow, orb, superpoint, or a file of SuperPoint weights (.pth or .onnx)."""
    interval: int = Field(default=10, ge=1, le=1000)
    """Frames from one key frame to the next."""
    appearance: str = "plainnet"
    """plainnet, similarity (SMILEtrack's network), FILE.onnx or none."""
    fps: float | None = Field(default=None, ge=0.01, le=10_000)
    """The default is the video's or the sequence's own rate, or else 30."""
    video: bool = True
    """Write tracks.webm."""
    tracker: TrackerParameters = TrackerParameters()

    def run(self) -> None:
        if self.detections and self.detector:
            raise InputError("give --detections or --detector, not both")
        self._check_out()
        source = Source(self.source, self.detections, own_detector=self.detector is not None)
        detect, read_motion = self._detection(source), self._motion(source)
        fps = self.fps or source.fps
        pipeline = Pipeline(source.size_px, fps, load_appearance(self.appearance), self.tracker)
        folder = claim_folder(self.out, "track", self)
        video = WebmWriter(folder / "tracks.webm", fps) if self.video else None
        finished = False
        with Results(folder, pipeline, video) as results:
            try:
                for image in with_progress(source.images(), "frames", source.count):
                    found = detect(image)
                    motion = read_motion(image, found)
                    results.add(pipeline.step(found, motion, image), motion, image)
                finished = True
            except InputError as error:
                raise InputError(f"{error}; the results up to there are in {folder}") from None
            finally:
                write_summary(folder, {**results.counts, "fps": fps, "finished": finished})
        print(
            "{identities:,} identities in {frames:,} frames. The camera's motion is known in"
            " {frames_with_motion:,}; scene cuts: {cuts:,}.".format(**results.counts)
        )
        print(f"Results: {folder}")

    def _check_out(self) -> None:
        check_unclaimed(self.out)
        for path in [self.out / name for name in OUTPUTS] if self.out else []:
            if path.exists():
                raise InputError(f"{path} exists; choose another --out")

    def _detection(self, source: Source) -> Callable[[Image | None], Detections]:
        if source.detections is not None:
            frames = source.detections.frames(self.classes)
            return lambda image: next(frames)
        from perception.detectors import real_camera_detector

        detector = real_camera_detector(self.detector or "ca-yolo", self.classes, LEAST_CONFIDENCE)
        return lambda image: Detections.none() if image is None else detector.detect(image)

    def _motion(self, source: Source) -> Callable[[Image | None, Detections], Motion]:
        estimator = CameraMotion(self.features, self.interval)
        if self.camera_motion is None:
            return lambda image, found: (
                Motion() if image is None else estimator.step(image, moving_boxes_px(found))
            )
        file = MotionFile(self.camera_motion)
        source.note_if_longer(self.camera_motion, file.last_frame)
        given = iter(file)
        return lambda image, found: given_motion(next(given), source.size_px)
