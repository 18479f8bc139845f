"""COCO's format: one JSON file for a split."""

import json
from pathlib import Path

from control.errors import InputError
from control.files.text_file import read_text
from control.limits import LARGEST_COCO_MB
from perception.datasets.samples import Box, Dataset, Sample, checked_box, checked_label, frame_of


def read_coco(path: Path) -> Dataset:
    """Crowds are ignored regions."""
    text, entry = read_text(path, LARGEST_COCO_MB), None
    try:
        document = json.loads(text)
        labels = {entry["id"]: checked_label(entry["name"]) for entry in document["categories"]}
        boxes: dict[object, list[Box]] = {entry["id"]: [] for entry in document["images"]}
        for entry in document["annotations"]:
            x, y, width, height = map(float, entry["bbox"])
            label, corners = labels[entry["category_id"]], (x, y, x + width, y + height)
            boxes[entry["image_id"]].append(checked_box(label, corners, bool(entry.get("iscrowd"))))
        files = []
        for entry in document["images"]:
            frame = frame_of(entry.get("width"), entry.get("height"))
            files.append((entry["file_name"].replace("\\", "/"), boxes[entry["id"]], frame))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        where = f", in {str(entry)[:120]}" if entry else ""
        raise InputError(f"{path} is not in COCO's format: {cause}{where}") from None
    if not files:
        raise InputError(f"{path} lists no images")
    folder = _image_folder(path, files[0][0])
    samples = [Sample(folder / name, *labelled) for name, *labelled in files]  # type: ignore[arg-type]
    return Dataset(list(labels.values()), samples)


def _image_folder(path: Path, file_name: str) -> Path:
    split = path.stem.removeprefix("instances_")
    for root in (path.parent, path.parent.parent):
        for folder in (root / split, root / "images" / split, root / "images", root / "data", root):
            if (folder / file_name).is_file():
                return folder
    raise InputError(f"{path} names {file_name}, which is not in {split}/, images/ or beside it")
