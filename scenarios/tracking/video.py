"""Frames with their tracks and corrected paths drawn on, as a WebM video."""

import colorsys
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast

import cv2
import numpy as np
import PIL.Image

from control.arrays import Floats, Image
from control.errors import InputError
from perception.quiet import silent_standard_error
from perception.tracking.track import Track

LONGEST_SIDE_PX = 1280
WEBP_HEADER_BYTES = 20
GOLDEN_TURN = 0.618034


def draw_tracks(image: Image, tracks: Sequence[Track], trails: Mapping[int, Floats]) -> Image:
    """A copy of the frame, no larger than 1,280 px, with each track's box, number and path."""
    scale = min(LONGEST_SIDE_PX / max(image.shape), 1)
    size_px = [max(2 * round(side * scale / 2), 2) for side in image.shape[1::-1]]
    canvas = cv2.resize(image, size_px, interpolation=cv2.INTER_AREA)
    for track in tracks:
        colour = [
            255 * part for part in colorsys.hsv_to_rgb(track.identity * GOLDEN_TURN % 1, 0.75, 1)
        ]
        trail_px = scale * trails.get(track.identity, np.zeros((0, 2)))
        near = (np.abs(trail_px) < 3 * LONGEST_SIDE_PX).all(axis=1)
        cv2.polylines(
            canvas, [np.rint(trail_px[near]).astype(np.int32)], False, colour, 2, cv2.LINE_AA
        )
        x1, y1, x2, y2 = np.rint(scale * track.box_px).astype(int).tolist()
        cv2.rectangle(canvas, (x1, y1), (x2, y2), colour, 1 if track.unseen_s else 2)
        place = (max(x1, 0), max(y1 - 4, 12))
        caption = f"{track.identity} {track.label}"
        cv2.putText(canvas, caption, place, cv2.FONT_HERSHEY_SIMPLEX, 0.45, colour, 1, cv2.LINE_AA)
    return cast(Image, canvas)


class WebmWriter:
    """Writes VP8, which every browser plays.

    A lossy WebP picture is a VP8 key frame, and Pillow encodes one five times as fast as OpenCV's
    video encoder takes for a frame. OpenCV then only puts them in the container.
    """

    def __init__(self, path: Path, fps: float) -> None:
        self._path, self._fps = path, fps
        self._writer: cv2.VideoWriter | None = None

    def write(self, image: Image) -> None:
        """Add an RGB frame of the first one's size."""
        self._writer = self._writer or self._open(image.shape[1::-1])
        picture = io.BytesIO()
        PIL.Image.fromarray(image).save(picture, "WEBP", quality=65, method=0)
        self._writer.set(cv2.VIDEOWRITER_PROP_KEY_FLAG, 1)
        self._writer.write(np.frombuffer(picture.getvalue(), np.uint8)[None, WEBP_HEADER_BYTES:])

    def close(self) -> None:
        """Finish the file."""
        if self._writer is not None:
            self._writer.release()

    def _open(self, size_px: Sequence[int]) -> cv2.VideoWriter:
        options = [cv2.VIDEOWRITER_PROP_RAW_VIDEO, 1, cv2.VIDEOWRITER_PROP_KEY_INTERVAL, 1]
        name, codec = str(self._path.absolute()), cv2.VideoWriter.fourcc(*"VP80")
        # OpenCV's C code complains that WebM has no use for the codec's tag, and then goes on.
        with silent_standard_error():
            writer = cv2.VideoWriter(name, cv2.CAP_FFMPEG, codec, self._fps, size_px, options)
        if not writer.isOpened():
            raise InputError(f"cannot write {self._path}; pass --no-video to do without it")
        return writer
