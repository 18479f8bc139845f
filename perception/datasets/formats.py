"""Tells a data set's format from its files."""

from pathlib import Path

from control.errors import InputError
from perception.datasets.coco import read_coco
from perception.datasets.samples import Dataset
from perception.datasets.splits import pick_split, split_folder
from perception.datasets.visdrone import read_visdrone
from perception.datasets.voc import read_voc
from perception.datasets.yolo import read_yolo

YOLO_INDEXES = ("data.yaml", "*.yaml", "*.yml", "classes.txt", "labels/classes.txt")


def open_dataset(path: Path, split: str) -> Dataset:
    """The split of a folder, a YAML file or a COCO JSON file. All of it, if it has no splits."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if path.is_file():
        return read_coco(path) if path.suffix.lower() == ".json" else read_yolo(path, split)
    for pattern in YOLO_INDEXES:
        if indexes := sorted(path.glob(pattern)):
            return read_yolo(_only(indexes), split)
    for pattern in ("annotations/instances_*.json", "annotations/*.json", "*.json"):
        if files := sorted(path.glob(pattern)):
            return read_coco(pick_split(files, split, path) or _only(files))
    if (folder := split_folder(path, split)) != path:
        return open_dataset(folder, split)
    for label_folder in (path / "Annotations", path / "annotations", path):
        if any(label_folder.glob("*.xml")):
            return read_voc(path, label_folder, split)
    if any(path.glob("annotations/*.txt")):
        return read_visdrone(path)
    raise InputError(
        f"{path} is not a data set: it has no data.yaml or classes.txt (YOLO), JSON file (COCO),"
        " XML files (VOC) or annotations/*.txt (VisDrone)"
    )


def _only(files: list[Path]) -> Path:
    if len(files) > 1:
        raise InputError(f"both {files[0]} and {files[1]} could describe the data; name one")
    return files[0]
