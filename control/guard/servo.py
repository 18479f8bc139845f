"""What the guard knows of one servo, and how far that lets it be sent."""

import math
from dataclasses import dataclass
from enum import Enum

from control.guard.edge import Edge
from control.guard.record import Commanded
from control.messages import Pair
from control.rig import Axis

FIRST_NUDGE_DEG, LARGEST_NUDGE_DEG = 2.0, 8.0
NEAR_HOME_DEG = 5.0


class State(Enum):
    """What the guard takes a servo to be."""

    UNTRIED = "has never been seen to move"
    OBEYS = "obeys"
    DOUBTED = "has obeyed, but failed to answer"
    DEAD = "does not answer"


@dataclass
class Nudge:
    """A pulse on top of the servo's course."""

    size_deg: float
    width_s: float
    made_s: float
    wait_s: float = 0.0
    outwards: bool = True
    fastest_deg_s: float = 0.0
    """How fast the course may go on meanwhile."""
    start_s: float = math.inf
    base_deg: float = math.nan
    """The course when it began."""

    @property
    def end_s(self) -> float:
        """It is inf until the pulse has begun."""
        return self.start_s + self.width_s


class Servo:
    """The servo that the rig file calls pan (0) or tilt (1). Its angles are the file's."""

    def __init__(self, index: int, settings: Axis) -> None:
        self.index, self.settings = index, settings
        self.axis, self.sign = index, 1
        """The axis of the view that it really turns, and which way."""
        self.gain = 1.0
        """How much of a nudge shows in the view."""
        self.state = State.UNTRIED
        self.home_deg = self.sent_deg = self.course_deg = self.to_degrees(settings.home_us)
        """The course is what was sent, less any nudge."""
        self.commanded = Commanded(self.home_deg)
        self.edges = {
            side: Edge(side, side * self.home_deg, side * self.to_degrees(limit_us), stated)
            for side, limit_us, stated in zip(
                (-1, 1), settings.limits_us, settings.stated_limits, strict=True
            )
        }
        self.nudge: Nudge | None = None
        self.nudge_deg = self.least_nudge_deg = FIRST_NUDGE_DEG
        self.held_deg: float | None = self.home_deg
        """Where it is kept while it is not the controller's to move."""
        self.pressed_s = 0.0
        """The time that it has spent hard against its stops."""

    @property
    def movable(self) -> bool:
        """Whether its limits leave room for a nudge."""
        return self.edges[1].limit_deg + self.edges[-1].limit_deg >= FIRST_NUDGE_DEG

    def to_degrees(self, pulse_us: float) -> float:
        """The angle that a pulse asks for."""
        return (pulse_us - self.settings.centre_us) / self.settings.us_per_deg

    def limited(self, angle_deg: float) -> float:
        """The nearest angle within its limits."""
        return min(max(angle_deg, -self.edges[-1].limit_deg), self.edges[1].limit_deg)

    def resting_deg(self) -> float:
        """The nearest angle to the last command at which it is known not to push."""
        low_deg, high_deg = -self.edges[-1].safe_deg, self.edges[1].safe_deg
        return self.limited(min(max(self.course_deg, low_deg), high_deg))

    def note(self, time_s: float, course_deg: float, sent_deg: float) -> None:
        """Take a command that was sent."""
        self.course_deg, self.sent_deg = course_deg, sent_deg
        self.commanded.add(time_s, sent_deg, sent_deg - course_deg)
        for side, edge in self.edges.items():
            edge.note(time_s, side * course_deg)

    def drop_nudge(self) -> None:
        """End any nudge, with no verdict."""
        self.nudge = None
        for edge in self.edges.values():
            edge.doubted_deg = math.inf

    def room_deg(self, time_s: float, step_s: float, stride_deg: float, bold: bool) -> Pair:
        """The lowest and highest course for now.

        Args:
            step_s: The time since the last.
            stride_deg: How much farther than the last it may go into new ground.
            bold: Whether it may run far ahead of where it has been seen.
        """
        low_deg, high_deg = (
            side * edge.allowed_deg(time_s, side * self.course_deg + stride_deg, bold)
            for side, edge in self.edges.items()
        )
        if self.held_deg is not None:
            low_deg = high_deg = self.held_deg
        elif low_deg > high_deg:
            low_deg = high_deg = (low_deg + high_deg) / 2
        elif (nudge := self.nudge) is not None and time_s < nudge.end_s:
            # A spurt of the course would hide the nudge, and so would backlash after a turn.
            onward_deg = self.course_deg + math.copysign(
                nudge.fastest_deg_s * step_s, nudge.size_deg
            )
            low_deg, high_deg = sorted(
                min(max(end_deg, low_deg), high_deg) for end_deg in (self.course_deg, onward_deg)
            )
        return self.limited(low_deg), self.limited(high_deg)

    def near_home_deg(self, room_deg: Pair) -> Pair:
        """The same room, less what is far from home, for while the wiring is not all known."""
        lowest_deg, highest_deg = self.home_deg - NEAR_HOME_DEG, self.home_deg + NEAR_HOME_DEG
        low_deg, high_deg = (min(max(end_deg, lowest_deg), highest_deg) for end_deg in room_deg)
        return self.limited(low_deg), self.limited(high_deg)

    def nudged_deg(self, time_s: float, course_deg: float) -> float:
        """The angle to send for a course."""
        nudge = self.nudge
        if nudge is None or not nudge.made_s + nudge.wait_s <= time_s < nudge.end_s:
            return course_deg
        if math.isinf(nudge.start_s):
            nudge.start_s, nudge.base_deg = time_s, course_deg
        return self.limited(course_deg + nudge.size_deg)

    def range_deg(self, time_s: float, seeing: bool) -> Pair:
        """The range that is worth searching."""
        if self.state is State.DEAD or not self.movable:
            return self.course_deg, self.course_deg
        low_deg, high_deg = (
            self.limited(side * edge.searched_deg(time_s, seeing))
            for side, edge in self.edges.items()
        )
        return low_deg, max(low_deg, high_deg)
