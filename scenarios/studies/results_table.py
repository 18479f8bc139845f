"""The columns and cells of `results.csv`."""

import math

from scenarios.studies.trials import Outcome

RESULTS_FORMAT_VERSION = 1
SCORES = (
    *("rms_error_deg", "p95_error_deg", "in_view_fraction", "travel_deg_s", "pulse_jerk_us_s3"),
    *(
        "reversals_per_s",
        "unstable",
        "settling_s",
        "overshoot_percent",
        "ringing_deg",
        "recapture_s",
    ),
)


def outcome_columns() -> list[str]:
    """The columns that follow those that say which episode a row is."""
    return [*SCORES, "error", "format_version"]


def outcome_cells(outcome: Outcome) -> list[object]:
    """A failed episode has no scores, and says why."""
    if isinstance(outcome, str):
        return [*(math.nan for _ in SCORES), " ".join(outcome.split()), RESULTS_FORMAT_VERSION]
    return [*(float(f"{outcome[name]:.6g}") for name in SCORES), "", RESULTS_FORMAT_VERSION]
