"""What a live view keeps: its log, what the user changed and when, and at the end a report."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from scenarios.replay.redraw import Recorded, show_recorded
from scenarios.replay.stored import read_run
from scenarios.reports.report import Report
from scenarios.reports.spreadsheet import csv_text
from scenarios.reports.table import Table, figure
from scenarios.runs.folder import RUN_FORMAT_VERSION, write_summary
from scenarios.runs.log import LogWriter

LOG_NAME, EVENTS_NAME = "view.csv", "events.csv"
MOST_LISTED_EVENTS = 200
# Which of the run's names each kind of event makes untrue of the whole run.
CHANGES = {"controller": "controller", "slide": "controller", "detector": "detector"}


class ViewRecord:
    """Both files reach the disk row by row."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._log = folder, LogWriter(folder / LOG_NAME)
        self._events = (folder / EVENTS_NAME).open("x", encoding="utf-8", newline="", buffering=1)
        self._events.write(csv_text([["time_s", "event", "value", "format_version"]]))
        self._listed: list[list[str]] = []
        self._changed: dict[str, str] = {}
        self._first_s = self._now_s = 0.0

    @property
    def seconds(self) -> float:
        """From the first step to the last."""
        return self._now_s - self._first_s

    def add(self, row: Mapping[str, float]) -> None:
        """Keep a step."""
        self._now_s = row["time_s"]
        self._first_s = self._first_s if self._log.rows else self._now_s
        self._log.write(row)

    def note(self, event: str, value: str) -> None:
        """Keep a change, at the time of the last step."""
        self._events.write(csv_text([[round(self._now_s, 3), event, value, RUN_FORMAT_VERSION]]))
        if event in CHANGES:
            self._changed[CHANGES[event]] = "several"
        if len(self._listed) < MOST_LISTED_EVENTS:
            self._listed.append([figure(self.seconds, 1), event, value])

    def close(self) -> None:
        """Close both files."""
        self._log.close()
        self._events.close()

    def write_results(self, title: str, entry: Mapping[str, Any]) -> None:
        """Write `summary.json` and the report. The entry has the names that the run began with."""
        counts = {"frames": self._log.rows, "seconds": self.seconds, "log": LOG_NAME}
        entry = {**entry, **self._changed, **counts}
        write_summary(self._folder, {"runs": [entry]})
        run, report = read_run(self._folder), Report(title)
        report.text(f"Ended by: {entry['ended_by']}.")
        show_recorded(report, [run], [Recorded("view", log, None) for log in run.logs])
        if self._listed:
            report.heading("Changes")
            report.table(Table(["Time (s)", "Event", "Value"], self._listed))
        report.save(self._folder)
