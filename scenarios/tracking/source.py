"""What there is to track: frames, detections and camera motion, from whichever is given."""

import itertools
import logging
from collections.abc import Iterator
from pathlib import Path

from control.arrays import Image
from control.errors import InputError
from perception.footage import Footage
from perception.images import IMAGE_SUFFIXES
from scenarios.tracking.files import DetectionsFile, read_sequence_info

USUAL_FPS = 30.0
SMALLEST_SIDE_PX = 16


class Source:
    """A video, a folder of images or a MOTChallenge sequence, which may have no images.

    A sequence's own `det/det.txt` is used unless another file or a detector is named.
    """

    def __init__(self, path: Path, detections: Path | None, own_detector: bool) -> None:
        info = read_sequence_info(path / "seqinfo.ini")
        if detections is None and not own_detector and (path / "det" / "det.txt").is_file():
            detections = path / "det" / "det.txt"
            logging.getLogger(__name__).warning(f"note: using the detections in {detections}")
        self._footage = _footage(path, info.imdir)
        if self._footage is None and detections is None:
            raise InputError(f"{path} holds no images, so it needs --detections")
        self.detections = DetectionsFile(detections) if detections else None
        self.fps = (self._footage and self._footage.fps) or info.framerate or USUAL_FPS
        self.count: int | None
        self.size_px: tuple[float, float]
        if self._footage is not None:
            self.count = self._footage.count
            height_px, width_px = next(iter(self._footage)).image.shape[:2]
            self.size_px = (width_px, height_px)
            if min(self.size_px) < SMALLEST_SIDE_PX:
                raise InputError(f"{path} has frames of only {width_px} x {height_px} px")
        elif self.detections is not None:
            self.count = info.seqlength or self.detections.last_frame
            # With room to spare, or the farthest box would count as cut by the frame's edge.
            width_px, height_px = (1.05 * reach_px + 2 for reach_px in self.detections.extent_px)
            self.size_px = (info.imwidth or width_px, info.imheight or height_px)
        if detections and self.detections:
            self.note_if_longer(detections, self.detections.last_frame)
            if not self.detections.last_frame:
                logging.getLogger(__name__).warning(f"note: {detections} holds no detections")

    def note_if_longer(self, file: Path, last_frame: int) -> None:
        """Say so if a file has rows for frames that do not exist."""
        if self.count and last_frame > self.count:
            logging.getLogger(__name__).warning(
                f"note: {file} runs {last_frame - self.count:,} frames past the source's"
                f" {self.count:,}; those rows are left out"
            )

    def images(self) -> Iterator[Image | None]:
        """Each frame, or None for each if there are no images."""
        if self._footage is None:
            yield from itertools.repeat(None, self.count or 0)
            return
        for shot in self._footage:
            if shot.image.shape[1::-1] != self.size_px:
                sizes = (" x ".join(map(str, px)) for px in (shot.image.shape[1::-1], self.size_px))
                raise InputError(
                    "{}, frame {}, is {} px, but the first frame is {}".format(
                        shot.source, shot.number, *sizes
                    )
                )
            yield shot.image


def _footage(path: Path, image_folder: str) -> Footage | None:
    if not path.is_dir():
        return Footage(path)
    for folder in (path / image_folder, path):
        if any(file.suffix.lower() in IMAGE_SUFFIXES for file in folder.glob("*")):
            return Footage(folder)
    return None
