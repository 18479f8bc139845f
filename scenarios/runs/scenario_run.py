"""Runs controllers on a user's scenario in the twin."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from control.controllers.registry import make_controller
from control.rig import Rig, load_rig
from scenarios.commands.control.play import Play
from scenarios.reports.report import Report
from scenarios.reports.table import Table, figure
from scenarios.runs.experiment import show_runs
from scenarios.runs.folder import claim_folder, unused_path, write_summary
from scenarios.runs.twin_run import TwinRun, follow_in_twin, record_twin
from sim.oracle import ORACLE, TwinDetector
from sim.scenario import Scenario, load_scenario
from sim.twin import Twin, scene_of

CA_YOLO_LABELS = ("agv", "uav")
SCORES = {
    "rms_error_deg": ("RMS error (°)", 1, 2),
    "p95_error_deg": ("95th pct. (°)", 1, 2),
    "detected_fraction": ("Detected (%)", 100, 1),
    "travel_deg_s": ("Travel (°/s)", 1, 1),
    "pulse_jerk_us_s3": ("Jerk (ms/s³)", 1e-3, 0),
}
"""The title, scale and decimals of each score that a run's row shows."""


def play_scenario(
    scenario: Scenario | Path | str, controller: str | Sequence[str] = "predictive", **flags: Any
) -> dict[str, dict[str, Any]]:
    """Run each controller, write a run's folder, and return the scores by controller.

    The keywords are the flags of `pantilt play`: `detector`, `classes`, `seed`, `rig` and `out`.
    """
    loaded = load_scenario(scenario)
    names = tuple(dict.fromkeys([controller] if isinstance(controller, str) else controller))
    flags["detector"] = flags.get("detector") or usual_detector(loaded)
    source = loaded.name if loaded is scenario else scenario
    settings = Play.parse({"scenario": source, "controller": names, **flags}, "play")
    loaded = replace(loaded, rig=load_rig(settings.rig or loaded.rig))
    detector = TwinDetector(flags["detector"], classes=settings.classes)
    label = loaded.episode().target.label
    detector.check_knows(label)
    for name in names:
        make_controller(name, loaded.rig)
    folder = claim_folder(settings.out, "play", settings, loaded.rig, scenario=loaded.table)

    runs, entries = {}, {}
    for name in names:
        runs[name] = run_scenario(loaded, name, detector, settings.seed, folder)
        entries[name] = {"controller": name, "target": label, "detector": detector.name}
        entries[name] |= runs[name].summary()
        write_summary(folder, {"seed": settings.seed, "runs": list(entries.values())})
    report = Report(f"Following the {label} of {loaded.name}")
    report.text(
        f"In simulation, with the {detector.name} detector and seed {settings.seed}. Error is the"
        " true angle between the subject and the optical axis, over all frames."
    )
    report.table(scores_table(["Controller"], [([name], entries[name]) for name in names]))
    show_runs(report, runs, folder / "clip.webp")
    report.save(folder)
    return entries


def usual_detector(scenario: Scenario) -> str:
    """CA-YOLO if it knows the subject."""
    return "ca-yolo" if scenario.episode().target.label in CA_YOLO_LABELS else ORACLE


def run_scenario(
    scenario: Scenario,
    controller: str,
    detector: TwinDetector,
    seed: int,
    folder: Path,
    told: Rig | None = None,
) -> TwinRun:
    """One run, with its log in the folder. The controller may be `told` of another rig."""
    episode = scenario.episode(seed)
    with Twin(episode, scene_of(episode), scenario.seconds) as twin:
        steps = follow_in_twin(twin, detector, make_controller(controller, told or episode.rig))
        log_path = unused_path(folder, controller, Path(scenario.name).stem, suffix=".csv")
        return record_twin(twin, steps, log_path, controller)


def scores_table(
    titles: Sequence[str], rows: Sequence[tuple[Sequence[str], dict[str, Any]]]
) -> Table:
    """Each row is its words, under the titles, and then its scores."""
    cells = [
        [
            *words,
            *(figure(scale * scores[key], places) for key, (_, scale, places) in SCORES.items()),
        ]
        for words, scores in rows
    ]
    return Table([*titles, *(title for title, _, _ in SCORES.values())], cells)
