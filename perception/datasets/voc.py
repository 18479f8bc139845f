"""PASCAL VOC's format: an XML file for each image."""

from pathlib import Path
from xml.etree import ElementTree

from control.errors import InputError
from control.files.text_file import check_size, read_text
from control.limits import LARGEST_INDEX_MB, LARGEST_LABELS_MB
from perception.datasets.samples import Box, Dataset, Sample, checked_box, frame_of
from perception.datasets.splits import MissingSplitError
from perception.images import images_in


def read_voc(root: Path, label_folder: Path, split: str) -> Dataset:
    """Difficult objects are ignored regions. Without `ImageSets/Main`, every file is read."""
    folder = next(
        (root / name for name in ("JPEGImages", "images") if (root / name).is_dir()), root
    )
    images = {path.stem: path for path in images_in(folder)}
    files = sorted(label_folder.glob("[!.]*.xml"))
    if (lists := root / "ImageSets" / "Main").is_dir():
        if not (lists / f"{split}.txt").exists():
            raise MissingSplitError(root, split)
        stems = read_text(lists / f"{split}.txt", LARGEST_INDEX_MB).splitlines()
        files = [label_folder / f"{stem.strip()}.xml" for stem in stems if stem.strip()]
    samples = [_read_sample(file, images, folder) for file in files]
    return Dataset(sorted({box.label for sample in samples for box in sample.boxes}), samples)


def _read_sample(file: Path, images: dict[str, Path], folder: Path) -> Sample:
    if file.stem not in images:
        raise InputError(f"{file} has no image of the same name in {folder}")
    check_size(file, LARGEST_LABELS_MB)
    try:
        annotation = ElementTree.parse(file).getroot()
        frame = frame_of(annotation.findtext("size/width"), annotation.findtext("size/height"))
        return Sample(images[file.stem], list(map(_box, annotation.findall("object"))), frame)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{file} is not a VOC annotation: {error}") from None


def _box(entry: ElementTree.Element) -> Box:
    def text(tag: str) -> str:
        if not (value := entry.findtext(tag, "").strip()):
            raise ValueError(f"an object has no {tag}")
        return value

    x1, y1, x2, y2 = (float(text(f"bndbox/{tag}")) for tag in ("xmin", "ymin", "xmax", "ymax"))
    # VOC numbers pixels from 1, and a box includes its last.
    difficult = entry.findtext("difficult", "").strip() == "1"
    return checked_box(text("name"), (x1 - 1, y1 - 1, x2, y2), difficult)
