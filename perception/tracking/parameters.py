"""The tracker's settings. Lengths are in box sizes, and confidences relative to the usual best."""

from pydantic import Field, NonNegativeFloat, PositiveFloat

from control.settings import Settings


class TrackerParameters(Settings):
    """The defaults suit pedestrians, and each track adapts to a more agile target."""

    high: float = Field(default=0.6, ge=0, le=1)
    """From this confidence up, a detection is matched in the first stage."""
    low: float = Field(default=0.15, ge=0, le=1)
    """Below this it is ignored."""
    new: float = Field(default=0.7, ge=0, le=1)
    """From this up it may start a track."""
    new_overlap: float = Field(default=0.6, ge=0, le=1)
    """But not if its IoU with a surer or a tracked box is above this."""
    evidence: NonNegativeFloat = 0.9
    """The sum of squared confidences that confirms a new track."""
    first_cost: PositiveFloat = 1.0
    second_cost: PositiveFloat = 0.6
    """The highest cost of a match in each stage."""
    distance_weight: NonNegativeFloat = 0.02
    height_weight: NonNegativeFloat = 0.5
    confidence_weight: NonNegativeFloat = 0.15
    lost_weight: NonNegativeFloat = 0.05
    appearance_weight: NonNegativeFloat = 0.3
    """What is added to 1 - IoU for the Mahalanobis distance, a change of height or confidence,
    having been lost, and looking different."""
    lost_s: NonNegativeFloat = 2.0
    """How long an unseen track is kept."""
    coast_s: NonNegativeFloat = 0.2
    """How long it is reported where it should be, while another box covers that place."""
    box_noise: PositiveFloat = 0.04
    """The standard deviation of a sure detection."""
    doubt_noise: NonNegativeFloat = 3.0
    """How many times that is added for a detection of no confidence."""
    wander: PositiveFloat = 0.1
    """The random walk of a box in one second."""
    acceleration: PositiveFloat = 0.3
    """The random walk of its velocity, in sizes a second, in one second."""
    growth: PositiveFloat = 0.05
    """The same for the rate at which its size changes."""
    first_speed: PositiveFloat = 1.0
    """The standard deviation of a new track's velocity, in sizes a second."""
    merged_s: float = -1
    resize_noise: float = 0.0
    adapt: float = 0.1
    aspect: float = 0.5
    shake_keep: float = 0.9
    shake_gain: float = 1.0
    coast_cover: float = 0.3
    rescue: float = 1.0
