"""A video's rough boxes, which say where a target is but not how large."""

from pathlib import Path

import numpy as np

from control.arrays import Flags, Floats
from control.number_table import read_table

LARGEST_MB = 200
COLUMNS = {0: "frame", 2: "left", 3: "top", 4: "width", 5: "height"}


def read_rough_boxes(video: Path) -> dict[int, Floats]:
    """Corner boxes by frame, from the MOTChallenge file of the video's name."""
    table = read_table(video.with_suffix(".txt"), (), LARGEST_MB)
    frames, left, top, width, height = (table.column(*each) for each in COLUMNS.items())
    boxes_px = np.column_stack([left, top, left + width, top + height])
    return {int(frame): boxes_px[frames == frame] for frame in np.unique(frames)}


def centred_within(boxes_px: Floats, rough_px: Floats) -> Flags:
    """(rough boxes, boxes): whether the box's centre lies in the rough one."""
    centres_px = (boxes_px[:, :2] + boxes_px[:, 2:]) / 2
    return ((centres_px >= rough_px[:, None, :2]) & (centres_px <= rough_px[:, None, 2:])).all(-1)
