"""A user's own scenario: a rig, a scene, targets and occluders, from a TOML file or from Python."""

from sim.scenario.scenario import Scenario, load_scenario, make_scenario

__all__ = ["Scenario", "load_scenario", "make_scenario"]
