"""Writes labelled twin frames as a data set in the YOLO folder layout."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from perception.datasets.yolo import write_sample
from sim.labelled_frames import SCORED_RANGES_M, TRAINING_RANGES_M, labelled_frames

SPLITS = {"train": TRAINING_RANGES_M, "val": SCORED_RANGES_M}


def write_scene(
    place: tuple[str, int],
    *,
    folder: Path,
    labels: Sequence[str],
    seed: int,
    frames: int,
    panoramas: Sequence[Path],
) -> int:
    """Add the frames of a split's numbered scene, and count their targets. No scene is shared."""
    (split, scene), targets = place, 0
    ranges_m = {label: SPLITS[split][label] for label in labels}
    rng = np.random.default_rng([seed, list(SPLITS).index(split), scene])
    for index, frame in enumerate(labelled_frames(rng, frames, ranges_m, panoramas)):
        classes = [labels.index(label) for label in frame.labels]
        stem = f"{scene:04d}_{index:04d}"
        write_sample(folder, split, stem, frame.image, frame.boxes_px, classes)
        targets += len(classes)
    return targets
