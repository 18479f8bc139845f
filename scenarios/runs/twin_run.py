"""Runs the loop on the PyBullet twin, and sets each step beside the truth."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from control.geometry import bearing_deg, in_view, off_axis_deg
from control.loop import Controller, Step, follow
from control.metrics import Trace, following_scores
from perception.detections import box_overlaps
from scenarios.runs.clip import Clip
from scenarios.runs.log import Log, LogWriter, log_of, read_log, step_columns
from scenarios.runs.progress import with_progress
from sim.oracle import TwinDetector
from sim.twin import Twin

DETECTED_IOU = 0.5


@dataclass(frozen=True)
class TwinRun:
    """A finished run."""

    log: Log
    log_path: Path
    clip: Clip
    loop_wall_s: float
    """Spent in physics, rendering, perception and control."""

    def summary(self) -> dict[str, Any]:
        """The run's entry in `summary.json`, less the names of what ran."""
        scores = following_scores(trace_of(self.log))
        return {
            "frames": len(self.log["time_s"]),
            "loop_wall_s": self.loop_wall_s,
            **{name: float(score[0]) for name, score in scores.items()},
            "detected_fraction": float(np.mean(self.log["iou"] >= DETECTED_IOU)),
            "log": self.log_path.name,
        }


def follow_in_twin(twin: Twin, detector: TwinDetector, controller: Controller) -> Iterator[Step]:
    """The one loop, on the twin's camera and mount."""
    return follow(twin, detector.eye(twin), controller, twin.mount)


def record_twin(
    twin: Twin, steps: Iterable[Step], log_path: Path, caption: str, clip_from_s: float = 0.0
) -> TwinRun:
    """Take the loop's steps to the end, with a progress bar, a log and a clip."""
    clip, loop_wall_s = Clip(caption, clip_from_s), 0.0
    with closing(LogWriter(log_path)) as log:
        started_s = time.perf_counter()
        for step in with_progress(steps, f"{caption:<24}", twin.frames):
            loop_wall_s += time.perf_counter() - started_s
            log.write(twin_columns(twin, step))
            clip.add(step)
            started_s = time.perf_counter()
    return TwinRun(read_log(log_path), log_path, clip, loop_wall_s)


def log_in_memory(twin: Twin, steps: Iterable[Step]) -> Log:
    """Take the loop's steps to the end, writing nothing."""
    return log_of(twin_columns(twin, step) for step in steps)


def twin_columns(twin: Twin, step: Step) -> dict[str, float]:
    """A log row: the step just taken, and the truth about its frame."""
    truth, subject = twin.truth, step.sighting.subject
    offset_pan_deg, offset_tilt_deg = bearing_deg(truth.offset_m)
    return {
        "frame": truth.frame,
        "exposure_s": truth.exposure_s,
        **step_columns(step),
        "true_pan_deg": truth.angles_deg[0],
        "true_tilt_deg": truth.angles_deg[1],
        "offset_pan_deg": offset_pan_deg,
        "offset_tilt_deg": offset_tilt_deg,
        "error_deg": off_axis_deg(truth.offset_m),
        "in_view": in_view(twin.episode.rig.camera, truth.offset_m),
        "iou": float(box_overlaps(np.array(subject.box_px), truth.box_px)) if subject else math.nan,
    }


def trace_of(log: Log, scored_from_s: float = 0.0) -> Trace:
    """A twin's log as a batch of one episode. Only the true target counts as seen."""

    def pair(first: str, second: str) -> Any:
        return np.column_stack([log[first], log[second]])[None]

    return Trace(
        log["exposure_s"][None],
        pair("offset_pan_deg", "offset_tilt_deg"),
        pair("true_pan_deg", "true_tilt_deg"),
        pair("pan_us", "tilt_us"),
        log["in_view"][None] > 0,
        log["iou"][None] > 0,
        log["exposure_s"][None] >= scored_from_s,
    )
