"""What goes into a renderer and what comes out."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from control.arrays import Floats, Image

NEAR_M, FAR_M = 0.1, 400.0


class Window(NamedTuple):
    """A grid of pixels on the plane one unit ahead of a camera, measured right and down."""

    left: float
    top: float
    pitch: float
    columns: int
    rows: int

    def ray_parts(self) -> tuple[Floats, Floats]:
        """The leftward and upward parts of the ray through each pixel's centre."""
        left = -self.left - (np.arange(self.columns) + 0.5) * self.pitch
        up = -self.top - (np.arange(self.rows) + 0.5) * self.pitch
        grid = np.empty((2, self.rows, self.columns), np.float32)
        grid[0], grid[1] = left, up[:, None]
        return grid[0], grid[1]


@dataclass(frozen=True)
class Pose:
    """Where a camera or a body is at mid-exposure, and how it is moving. x is its forward axis."""

    position_m: Floats
    rotation: Floats
    """3 x 3, from its own frame to the world."""
    velocity_m_s: Floats = field(default_factory=lambda: np.zeros(3))
    """In the world."""
    turn_rad_s: Floats = field(default_factory=lambda: np.zeros(3))
    """About its own axes."""


@dataclass(frozen=True)
class View:
    """A camera frame and the truth about it."""

    image: Image
    boxes_px: Floats
    """(bodies, 4) corners round what shows of each body; NaN if nothing does."""
    shown_fractions: Floats
    """How much of each body's outline is not hidden behind something."""
    smears_px: Floats
    """How far each body moved in the image during the exposure."""
