"""A pan-only cradle that turns without end, with the calls of the paper's Pivo device."""

from collections.abc import Sequence
from typing import Literal, Protocol

from control.messages import Command


class Cradle(Protocol):
    """Speeds are in seconds per full turn, so smaller is faster. It reports no angle."""

    def supported_speeds(self) -> Sequence[int]:
        """The speeds that the turning calls accept."""

    def turn_left_continuously(self, seconds_per_turn: int) -> None:
        """Keep turning left until told otherwise."""

    def turn_right_continuously(self, seconds_per_turn: int) -> None:
        """Keep turning right until told otherwise."""

    def stop(self) -> None:
        """Stop turning."""


class CradleMount:
    """A cradle as the loop's mount."""

    takes: Literal["rates"] = "rates"

    def __init__(self, cradle: Cradle) -> None:
        self._cradle = cradle

    def send(self, command: Command, time_s: float) -> None:
        """Make the call whose rate is nearest to the command's pan rate, which may be to stop."""
        cradle, pan_deg_s = self._cradle, command.rates_deg_s[0] if command.rates_deg_s else 0.0
        speed = min(
            cradle.supported_speeds(), key=lambda seconds: abs(360 / seconds - abs(pan_deg_s))
        )
        if abs(pan_deg_s) < 180 / speed:
            cradle.stop()
        elif pan_deg_s > 0:
            cradle.turn_left_continuously(speed)
        else:
            cradle.turn_right_continuously(speed)
