"""The YOLO layout: a YAML file or `classes.txt`, and a text file of boxes for each image."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from control.arrays import Floats, Image
from control.errors import InputError
from control.files.text_file import read_text
from control.files.writing import replacing, write_whole
from control.limits import LARGEST_INDEX_MB
from perception.datasets.rows import read_boxes
from perception.datasets.samples import FRACTIONS, Box, Dataset, Sample, checked_box, checked_label
from perception.datasets.splits import MissingSplitError, names_split, split_folder
from perception.images import images_in, write_jpeg

FORMAT_VERSION = 1
# Exporters round, so a box on the image's edge may pass it slightly.
LARGEST_FRACTION = 1.01
TWIN = "twin"


def read_yolo(index: Path, split: str) -> Dataset:
    """`index` is the YAML file or `classes.txt`. An image with no label file holds no objects."""
    description, labels = _read_index(index)
    expected = (
        f"a class from 0 to {len(labels) - 1}, then centre x, centre y, width and height as"
        " fractions of the image"
    )
    parse = functools.partial(_parse_row, labels)
    samples = []
    for path in _image_paths(index, description, split):
        label_file = _label_file(path)
        boxes = read_boxes(label_file, parse, expected) if label_file.exists() else []
        samples.append(Sample(path, boxes, FRACTIONS))
    return Dataset(labels, samples, description.get("labelled_by") == TWIN)


def describe_dataset(folder: Path, labels: Sequence[str], labelled_by: str) -> None:
    """Make the folders and write `data.yaml`. `labelled_by` is `twin`, or names a detector."""
    splits = {split: f"images/{split}" for split in ("train", "val")}
    for split in splits:
        for kind in ("images", "labels"):
            (folder / kind / split).mkdir(parents=True, exist_ok=True)
    about = {"format_version": FORMAT_VERSION, "labelled_by": labelled_by}
    description = about | splits | {"names": dict(enumerate(labels))}
    write_whole(folder / "data.yaml", yaml.safe_dump(description, sort_keys=False))


def write_sample(
    folder: Path, split: str, stem: str, image: Image, boxes_px: Floats, classes: Sequence[int]
) -> None:
    """Add an image and its corner boxes."""
    boxes = boxes_px / np.tile(image.shape[1::-1], 2)
    centres, sizes = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    # The labels come first, since an image without them would pass for one of nothing.
    rows = np.column_stack([classes, centres, sizes])
    with replacing(folder / "labels" / split / f"{stem}.txt") as partial:
        np.savetxt(partial, rows, fmt="%d %.6f %.6f %.6f %.6f")
    write_jpeg(folder / "images" / split / f"{stem}.jpg", image)


def written_boxes(folder: Path, split: str, stem: str) -> int | None:
    """How many boxes `write_sample` gave a sample, or None if it has not written it."""
    if not (folder / "images" / split / f"{stem}.jpg").exists():
        return None
    return (folder / "labels" / split / f"{stem}.txt").read_bytes().count(b"\n")


def _read_index(index: Path) -> tuple[dict[str, Any], list[str]]:
    text = read_text(index, LARGEST_INDEX_MB)
    try:
        if index.suffix.lower() == ".txt":
            description: dict[str, Any] = {"names": text.strip().splitlines()}
        else:
            # Every value stays text, or the classes `no` and `007` would become False and 7.
            description = {key.lower(): it for key, it in yaml.load(text, yaml.BaseLoader).items()}
        names = description["names"]
        if isinstance(names, dict):
            names = [names[str(number)] for number in range(len(names))]
        if isinstance(names, list) and names:
            return description, list(map(checked_label, names))
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{index}: {' '.join(str(error).split())}") from None
    except (LookupError, AttributeError):
        pass
    raise InputError(f"{index} should list the classes, from 0 up, under `names`")


def _image_paths(index: Path, description: dict[str, Any], split: str) -> list[Path]:
    entries = next((value for key, value in description.items() if names_split(key, split)), None)
    if not entries:
        folder = index.parent.parent if index.parent.name == "labels" else index.parent
        folder = split_folder(folder, split)
        folder = split_folder(folder / "images", split) if (folder / "images").is_dir() else folder
        return images_in(folder)
    paths = []
    for entry in entries if isinstance(entries, list) else [entries]:
        place = _locate(str(entry), index, str(description.get("path", "")))
        if place.is_file():
            lines = map(str.strip, read_text(place, LARGEST_INDEX_MB).splitlines())
            paths += [place.parent / line for line in lines if line]
        elif any(place.iterdir()):
            paths += images_in(place, deep=True)
    if not paths:
        raise MissingSplitError(index.parent, split)
    return paths


def _locate(entry: str, index: Path, root: str) -> Path:
    """Paths are often another machine's, and Roboflow's start with `../`, so tails are tried."""
    whole = Path(root.replace("\\", "/"), entry.replace("\\", "/"))
    for place in (Path(*whole.parts[first:]) for first in range(len(whole.parts) or 1)):
        if (index.parent / place).exists():
            return index.parent / place
    raise InputError(f"{index} names {entry}, which does not exist")


def _label_file(image: Path) -> Path:
    """In `labels` where the image is in `images`, or else beside it."""
    for parent in image.parents:
        if parent.name == "images" and (labels := parent.with_name("labels")).is_dir():
            return (labels / image.relative_to(parent)).with_suffix(".txt")
    return image.with_suffix(".txt")


def _parse_row(labels: Sequence[str], row: list[float]) -> Box:
    number, *values = row
    if number not in range(len(labels)) or not all(-0.01 <= x <= LARGEST_FRACTION for x in values):
        raise ValueError
    if len(values) >= 6 and len(values) % 2 == 0:  # An outline, as segmentation sets have.
        xs, ys = values[::2], values[1::2]
        return checked_box(labels[int(number)], (min(xs), min(ys), max(xs), max(ys)))
    x, y, width, height = values
    corners = x - width / 2, y - height / 2, x + width / 2, y + height / 2
    return checked_box(labels[int(number)], corners)
