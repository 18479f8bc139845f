"""The log, summary and report of a run on real devices, where there is no truth to compare with."""

import math
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from control.geometry import off_axis_deg, pixel_to_ray
from control.loop import Step
from control.rig import Rig
from perception.detectors.registry import DEFAULT
from scenarios.reports.plots import plot_logs
from scenarios.reports.report import Report
from scenarios.reports.table import Table, figure
from scenarios.runs.clip import Clip, animate
from scenarios.runs.folder import write_summary
from scenarios.runs.log import Log, LogWriter, read_log, step_columns

if TYPE_CHECKING:
    from scenarios.commands.hardware.follow import Follow

LOG_NAME = "follow.csv"


class RealRecord:
    """The log reaches the disk row by row, and the rest is made from it at the end."""

    def __init__(self, folder: Path, flags: "Follow", rig: Rig) -> None:
        self._folder, self._flags, self._camera = folder, flags, rig.camera
        self._log, self._clip = LogWriter(folder / LOG_NAME), Clip(flags.controller)
        self._labels: Counter[str] = Counter()
        self._first_s: float | None = None
        self.seconds = 0.0

    def add(self, step: Step) -> None:
        """Keep a step."""
        self._first_s = step.time_s if self._first_s is None else self._first_s
        self.seconds, error_deg = step.time_s - self._first_s, math.nan
        if subject := step.sighting.subject:
            error_deg = off_axis_deg(pixel_to_ray(self._camera, *subject.centre_px))
            self._labels[subject.label] += 1
        self._log.write({"frame": self._log.rows, **step_columns(step), "error_deg": error_deg})
        self._clip.add(step)

    def close(self) -> None:
        """Close the log."""
        self._log.close()

    def write_results(self, ended_by: str, counters: Mapping[str, int]) -> None:
        """Write `summary.json` and the report, even for a run of no frames."""
        flags = self._flags
        log = read_log(self._folder / LOG_NAME) if self._log.rows else None
        entry = {
            "controller": flags.controller,
            "target": max(self._labels, key=self._labels.__getitem__, default=None),
            "detector": flags.detector or DEFAULT,
            "protocol": flags.protocol,
            "frames": self._log.rows,
            "loop_wall_s": self.seconds,
            **_scores(log),
            **counters,
            "ended_by": ended_by,
            "log": LOG_NAME,
        }
        write_summary(self._folder, {"runs": [entry]})

        shown = flags.model_dump(mode="json")
        report = Report("Following with a real rig")
        report.text(
            f"Camera {shown['camera']}, {flags.protocol} on {flags.port}, rig file"
            f" {flags.rig or 'none'}, the {entry['detector']} detector and the {flags.controller}"
            " controller. Error is the angle of the detected box from the optical axis, by the"
            " rig's field of view, over the frames that have one."
        )
        report.text(f"Ended by: {ended_by}.")
        report.table(_table(entry, counters))
        if log is not None:
            report.figure(plot_logs({flags.controller: log}), "Error and pulses.")
        if self._clip.panes:
            report.picture(animate([self._clip]), "image/webp", "The start of the run.")
        report.save(self._folder)


def _scores(log: Log | None) -> dict[str, float]:
    if log is None:
        return {"rms_error_deg": math.nan, "detected_fraction": 0.0, "detection_ms": math.nan}
    seen_deg = log["error_deg"][np.isfinite(log["error_deg"])]
    return {
        "rms_error_deg": math.sqrt(np.mean(seen_deg**2)) if len(seen_deg) else math.nan,
        "detected_fraction": len(seen_deg) / len(log["error_deg"]),
        "detection_ms": 1000 * float(np.median(log["time_s"] - log["arrival_s"])),
    }


def _table(entry: Mapping[str, Any], counters: Mapping[str, int]) -> Table:
    rows = [
        ("Frames", figure(entry["frames"], 0)),
        ("Seconds", figure(entry["loop_wall_s"], 1)),
        ("RMS error (°)", figure(entry["rms_error_deg"])),
        ("Detected (%)", figure(100 * entry["detected_fraction"], 1)),
        ("Frame's arrival to detection, median (ms)", figure(entry["detection_ms"], 1)),
    ]
    counts = [
        (name.replace("_", " ").capitalize(), f"{count:,}") for name, count in counters.items()
    ]
    return Table(("Measure", "Value"), rows + counts)
