"""Studies of the detectors, and the work behind their commands."""
