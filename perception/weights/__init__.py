"""The shipped weights. Their model cards are in docs/detector.md and docs/tracking.md."""

from collections.abc import Collection
from pathlib import Path


def shipped_or_path(name: str, shipped: Collection[str]) -> Path:
    """The file of a shipped name. Anything else is a path already."""
    return Path(__file__).with_name(f"{name}.onnx") if name in shipped else Path(name)
