"""Tells a frozen picture from a still one: no nudge changes it."""

import math
from collections.abc import Callable, Sequence

from control.guard.judge import Judge
from control.guard.notes import FrozenViewError, Notes
from control.guard.picture import Picture
from control.guard.record import Seen

FIRST_REPEAT_S, LONGEST_REPEAT_S = 1.5, 600.0
SILENT_ROUNDS, TELL_EVERY_S = 2, 5.0


class FreezeWatch:
    """Without a listener, a frozen picture is an error."""

    def __init__(
        self, picture: Picture, seen: Seen, notes: Notes, listener: Callable[[float], None] | None
    ) -> None:
        self._picture, self._seen, self._notes, self._listener = picture, seen, notes, listener
        self._patience_s, self._since_s, self._told_s = FIRST_REPEAT_S, math.inf, -math.inf

    def is_frozen(self, time_s: float, judges: Sequence[Judge]) -> bool:
        """Look into a picture that repeats, with the judges of the servos that can move."""
        if self._picture.repeats and math.isinf(self._since_s):
            self._look_into(time_s, judges)
        elif not self._picture.repeats and math.isfinite(self._since_s):
            self._since_s = math.inf
            self._notes.say(time_s, "recovered", f"the picture of {self._notes.camera} moves again")
            self._seen.forget()
            for judge in judges:
                judge.resume(time_s)
        frozen = math.isfinite(self._since_s)
        if frozen and self._listener is not None and time_s - self._told_s >= TELL_EVERY_S:
            self._told_s = time_s
            self._listener(time_s - self._since_s)
        return frozen

    def _look_into(self, time_s: float, judges: Sequence[Judge]) -> None:
        long = self._picture.same_s > self._patience_s and self._seen.witness is not None
        if long:  # If the scene is only still, it is likely to stay so.
            self._patience_s = min(4 * self._patience_s, LONGEST_REPEAT_S)
        if long or any(judge.trial and judge.silent_rounds for judge in judges):
            for judge in judges:
                judge.doubt(time_s)
        if any(judge.silent_rounds < SILENT_ROUNDS for judge in judges):
            return
        self._since_s, self._patience_s = time_s - self._picture.same_s, FIRST_REPEAT_S
        text = (
            f"{self._notes.camera} repeats one picture although {self._notes.mount} was told to"
            " turn; it is frozen, or the servos do not move"
        )
        if self._listener is None:
            raise FrozenViewError(text)
        self._notes.say(time_s, "frozen", text)
        for judge in judges:
            judge.suspend(time_s)
