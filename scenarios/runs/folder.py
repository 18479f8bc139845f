"""The folder that holds one command's results. No run ever overwrites another."""

import itertools
import json
import math
import re
import time
from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from control.errors import InputError
from control.rig import Rig
from control.settings import Settings

RUN_FORMAT_VERSION = 1
RUNS_FOLDER = Path("results/runs")
SETTINGS_FILE = "settings.json"
SIGNS_OF_A_RUN = (SETTINGS_FILE, "summary.json", "report.html", "results.csv")


def claim_folder(
    out: Path | None, name: str, settings: Settings, rig: Rig | None = None, **more: Any
) -> Path:
    """Make the folder and record the run's settings in it. Check all input before calling this."""
    check_unclaimed(out)
    folder = out or new_folder(name)
    folder.mkdir(parents=True, exist_ok=True)
    record = {
        "command": name,
        "flags": settings.model_dump(mode="json"),
        "rig": rig and rig.model_dump(),
        "controllers": _resolved(getattr(settings, "controller", ())),
    }
    try:
        # Exclusive creation settles which of two runs started together gets the folder.
        with (folder / SETTINGS_FILE).open("x", encoding="utf-8") as file:
            file.write(_versioned_json(record | more))
    except FileExistsError:
        raise _taken(folder) from None
    return folder


def _resolved(names: str | Sequence[str]) -> dict[str, Any]:
    """Every parameter of each controller, since defaults and saved files may change."""
    if not names:
        return {}
    from control.controllers.registry import ControllerKind  # Slow to load.

    kinds = map(ControllerKind, [names] if isinstance(names, str) else names)
    return {
        kind.label: {"law": kind.name, **kind.values, **kind.check({}).model_dump()}
        for kind in kinds
    }


def check_unclaimed(out: Path | None) -> None:
    """Refuse a folder that `claim_folder` would refuse, without making anything."""
    if out is not None and out.is_file():
        raise InputError(f"{out} is a file; --out needs a folder")
    if out is not None and any((out / sign).exists() for sign in SIGNS_OF_A_RUN):
        raise _taken(out)


def _taken(folder: Path) -> InputError:
    return InputError(f"{folder} already holds a run; choose another --out")


def new_folder(name: str) -> Path:
    """A folder that did not exist, named for the command and the time."""
    stem = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"
    for attempt in itertools.count(1):
        folder = RUNS_FOLDER / (stem if attempt == 1 else f"{stem}-{attempt}")
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        break
    return folder


def unused_path(folder: Path, *words: object, suffix: str) -> Path:
    """A file name made of the words, safe on every system and not yet taken."""
    stem = re.sub(r"[^\w.-]+", "-", "_".join(map(str, words)))[:150]
    names = itertools.chain([stem], (f"{stem}-{count}" for count in itertools.count(2)))
    return next(path for name in names if not (path := folder / f"{name}{suffix}").exists())


def write_summary(folder: Path, summary: Mapping[str, Any]) -> None:
    """Write `summary.json`, whole or not at all."""
    write_whole(folder / "summary.json", _versioned_json(summary))


def write_whole(path: Path, text: str) -> None:
    """Replace a file in one step, so that a kill or a full disk leaves no half of it."""
    partial = path.with_name(f".{path.name}.partial")
    partial.write_text(text, encoding="utf-8", newline="")
    partial.replace(path)


def _versioned_json(record: Mapping[str, Any]) -> str:
    versions = {
        "format_version": RUN_FORMAT_VERSION,
        "pantilt_version": metadata.version("pantilt"),
    }
    return json.dumps(_without_nan({**versions, **record}), indent=2) + "\n"


def _without_nan(value: Any) -> Any:
    """JSON has no NaN, so a score that does not apply is null."""
    if isinstance(value, Mapping):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
