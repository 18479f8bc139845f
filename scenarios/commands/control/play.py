"""`pantilt play`."""

from pathlib import Path

import tyro
from pydantic import Field

from scenarios.flags import Seed, TwinCommand


class Play(TwinCommand):
    """Run controllers on your own scenario in the twin, for their clips, plots and logs."""

    scenario: tyro.conf.Positional[Path]
    """A scenario file."""
    rig: Path | None = None
    """A rig file, in place of the scenario's rig."""
    controller: tuple[str, ...] = Field(default=("adaptive-k", "predictive"), min_length=1)
    """Built-in names, package.module:Class, NAME,key=value or a file saved by pantilt tune."""
    detector: str | None = None
    """The default is ca-yolo for a cart or a drone, and oracle for anything else."""
    seed: Seed = 0

    def run(self) -> None:
        from scenarios.runs.scenario_run import play_scenario

        play_scenario(self.scenario, **self.model_dump(exclude={"scenario"}))
