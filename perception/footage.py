"""An image, a folder of images or a video, read one frame at a time."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, cast

import cv2

from control.arrays import Image
from control.errors import InputError
from control.limits import LARGEST_VIDEO_MEGAPIXELS
from perception.images import IMAGE_SUFFIXES, check_pixels, images_in, read_image

# Some containers give only a duration, which a longer sound track or an uneven rate stretches.
COUNT_SLACK_S, COUNT_SLACK_SHARE = 0.5, 0.02


class Shot(NamedTuple):
    """One frame."""

    source: Path
    """The video, or the image's own file."""
    number: int
    """Its place in the video or the folder, from 1."""
    image: Image


class Footage:
    """Iterating over it gives shots. A folder's images come in natural order: 2 before 10."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.fps: float | None = None
        """Only a video has a rate."""
        self._stills: list[Path] = []
        if not path.exists():
            raise InputError(f"{path} does not exist")
        if path.is_dir():
            self._stills = sorted(images_in(path), key=_natural_order)
        elif path.suffix.lower() in IMAGE_SUFFIXES:
            self._stills = [path]
        self.count: int | None = len(self._stills)
        """None if the video does not say."""
        if not self._stills:
            video = _open_video(path)
            self.fps = video.get(cv2.CAP_PROP_FPS) or None
            self.count = max(int(video.get(cv2.CAP_PROP_FRAME_COUNT)), 0) or None

    def __iter__(self) -> Iterator[Shot]:
        return self.every(1)

    def every(self, interval: int) -> Iterator[Shot]:
        """The first shot and every so many after it."""
        if not self._stills:
            return self._video_shots(interval)
        chosen = list(enumerate(self._stills, start=1))[::interval]
        return (Shot(path, number, read_image(path)) for number, path in chosen)

    def _video_shots(self, interval: int) -> Iterator[Shot]:
        video, frames, reached_s = _open_video(self.path), 0, 0.0
        while video.grab():
            reached_s = max(reached_s, video.get(cv2.CAP_PROP_POS_MSEC) / 1000)
            if frames % interval == 0:
                image = cv2.cvtColor(video.retrieve()[1], cv2.COLOR_BGR2RGB)
                yield Shot(self.path, frames + 1, cast(Image, image))
            frames += 1
        if not frames:
            raise InputError(f"{self.path} holds no frame that can be decoded")
        if self.count and self.fps:
            missing_s = self.count / self.fps - max(frames / self.fps, reached_s)
            if missing_s > max(COUNT_SLACK_S, COUNT_SLACK_SHARE * self.count / self.fps):
                raise InputError(
                    f"{self.path} is cut short or damaged: it ends after frame {frames} of"
                    f" {self.count}"
                )


def _open_video(path: Path) -> cv2.VideoCapture:
    # FFmpeg's own complaints would bury ours.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
    # An absolute path cannot be taken for an address.
    video = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
    if not video.isOpened():
        raise InputError(f"{path} is not an image or a video that can be read")
    pixels = video.get(cv2.CAP_PROP_FRAME_WIDTH) * video.get(cv2.CAP_PROP_FRAME_HEIGHT)
    check_pixels(path, pixels, LARGEST_VIDEO_MEGAPIXELS)
    return video


def _natural_order(path: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name.casefold())
