"""Moves a servo between the states in which it is escorted, tried, and given up for a while."""

import math

from control.guard.escort import WHOLE_SHARE, Escort, Stall
from control.guard.notes import AXES, CHECK_SERVO, WAYS, Notes
from control.guard.picture import Picture
from control.guard.record import Seen, Witness
from control.guard.servo import FIRST_NUDGE_DEG, Servo, State
from control.guard.timing import Timing
from control.guard.trial import Finding, Trial
from control.guard.wiring import Wiring

DEAD_ROUNDS, BLIND_ROUNDS, MOST_ROUNDS = 3, 2, 6
FIRST_RETRY_S, LONGEST_RETRY_S = 5.0, 60.0
GAINS = (0.3, 1.2)


class Judge:
    """There is one for each servo, and `other` is the other's."""

    other: "Judge"

    def __init__(
        self,
        servo: Servo,
        seen: Seen,
        picture: Picture,
        timing: Timing,
        wiring: Wiring,
        notes: Notes,
    ) -> None:
        self.servo, self._seen, self._picture = servo, seen, picture
        self._timing, self._wiring, self._notes = timing, wiring, notes
        self._escort = Escort(servo, seen, timing, notes)
        self.trial: Trial | None = None
        self.has_waited = not servo.movable
        """Whether its first trial is over, with any outcome."""
        self._retry_s, self._retry_after_s = -math.inf, FIRST_RETRY_S
        self._said_dead, self._acquitted_s = False, -math.inf

    @property
    def silent_rounds(self) -> int:
        """How many nudges in a row it has clearly failed to answer."""
        if self.servo.state is State.DEAD:
            return DEAD_ROUNDS
        return self.trial.silent_rounds if self.trial else 0

    @property
    def is_unclear(self) -> bool:
        """Whether it is on its first trial, and may be moving the view."""
        return not self.has_waited and not self.silent_rounds

    def judge(self, time_s: float) -> None:
        """Weigh the newest sample."""
        servo = self.servo
        if not servo.movable:
            return
        if self.trial is not None:
            self._try(time_s, self.trial)
        elif servo.state is State.OBEYS:
            if stall := self._escort.judge(time_s):
                # A picture that freezes for a moment stands still too.
                self.doubt(time_s, stall._replace(plain=stall.plain and not self._picture.repeats))
        elif time_s >= self._retry_s or (
            servo.state is not State.DEAD and self._seen.witness is not None
        ):
            self.doubt(time_s)

    def doubt(self, time_s: float, stall: Stall | None = None) -> None:
        """Put it on trial, unless it is already."""
        servo = self.servo
        if self.trial is None and servo.movable:
            servo.state = State.DOUBTED if servo.state is State.OBEYS else servo.state
            self.trial = Trial(servo, self._seen, self._timing, stall)
            if not self._gives_way():
                self.trial.nudge(time_s, False)

    def interrupt(self) -> None:
        """Drop what was being found out, since the devices were not there to show it."""
        servo, self.trial = self.servo, None
        servo.drop_nudge()
        if servo.state is State.DOUBTED:
            servo.state, servo.held_deg = State.OBEYS, None
        elif servo.held_deg is not None:
            servo.held_deg = servo.resting_deg()

    def suspend(self, time_s: float) -> None:
        """Hold it where it is, and blame nothing on it, since the picture is frozen."""
        self._adjourn(time_s, State.DEAD)

    def resume(self, time_s: float) -> None:
        """Try it afresh, now that the picture moves."""
        self.interrupt()
        self.servo.state = State.DOUBTED if math.isfinite(self._acquitted_s) else State.UNTRIED
        self.doubt(time_s)

    def say_if_dead(self, time_s: float) -> None:
        """Tell the user, once, that it has been given up."""
        if self.servo.state is State.DEAD and not self._said_dead:
            self._said_dead, name = True, AXES[self.servo.axis]
            self._notes.say(
                time_s,
                "dead",
                f"{self._notes.mount} was told to {name}, but the view did not follow, so that"
                f" servo is left still and tried now and then; check {CHECK_SERVO}",
            )

    def _try(self, time_s: float, trial: Trial) -> None:
        servo, other = self.servo, self.other
        known = other.servo.state in (State.OBEYS, State.DOUBTED)
        axes = [servo.axis] if known else [0, 1]
        silent_rounds = trial.silent_rounds
        if servo.nudge is None and servo.state is State.UNTRIED:
            if not self._gives_way():
                trial.nudge(time_s, may_retreat=False)
        elif finding := trial.finding(None if known else other.trial, axes):
            self._acquit(time_s, trial, finding)
        elif not trial.end_round(axes, patient=not self._picture.repeats):
            return
        elif trial.silent_rounds >= (1 if servo.state is State.DEAD else DEAD_ROUNDS):
            if servo.state is not State.DEAD and other._acquitted_s < trial.began_s:
                other.doubt(time_s)  # It may be the power of both.
            self._adjourn(time_s, State.DEAD)
        elif trial.blind_rounds < BLIND_ROUNDS - self.has_waited and trial.rounds < MOST_ROUNDS:
            if self._shares_turns and trial.silent_rounds > silent_rounds:
                servo.drop_nudge()  # It is the other's turn.
            else:
                trial.nudge(time_s, may_retreat=not self._picture.repeats)
        elif servo.state is State.DOUBTED:
            self._release(time_s, trial, math.inf)
        else:
            self._adjourn(time_s, servo.state)

    def _gives_way(self) -> bool:
        """Until the wiring is known, the servos take turns, or one could pass for the other."""
        return self._shares_turns and self.other.servo.nudge is not None

    @property
    def _shares_turns(self) -> bool:
        untried = self.servo.state is self.other.servo.state is State.UNTRIED
        return untried and self.other.trial is not None

    def _adjourn(self, time_s: float, state: State) -> None:
        """A servo that nothing has spoken against may still go where the rig file lets it."""
        servo = self.servo
        servo.drop_nudge()
        servo.state, self.trial, self.has_waited = state, None, True
        servo.held_deg = servo.held_deg if state is State.DEAD else None
        self._retry_s = time_s + self._retry_after_s
        self._retry_after_s = min(2 * self._retry_after_s, LONGEST_RETRY_S)

    def _acquit(self, time_s: float, trial: Trial, finding: Finding) -> None:
        servo, nudge, base_deg = self.servo, self.servo.nudge, self.servo.held_deg
        assert nudge is not None
        assert base_deg is not None
        if finding.witness is Witness.SUBJECT and trial.is_silent(
            Witness.BACKGROUND, [finding.axis]
        ):
            self._seen.trusts_background = False  # It is fixed in the image.
        self._timing.measure(finding.lag_s)
        self._wiring.connect(servo, finding.axis, 1 if finding.gain > 0 else -1)
        if servo.state is State.UNTRIED or servo.state is State.DEAD:
            servo.gain = min(max(abs(finding.gain), GAINS[0]), GAINS[1])
            servo.nudge_deg = abs(nudge.size_deg)
            # Slack that hid a smaller nudge from a good witness will do so again.
            servo.least_nudge_deg = servo.nudge_deg if trial.silent_rounds else FIRST_NUDGE_DEG
        if trial.stall is None:
            for side, edge in servo.edges.items():
                edge.prove(side * base_deg)
        if self._said_dead:
            text = f"{self._notes.mount} {AXES[servo.axis]}s again"
            self._notes.say(time_s, "recovered", text)
        share = min(abs(finding.gain) / servo.gain / WHOLE_SHARE, 1.0)
        top_deg = math.copysign(1, nudge.size_deg) * base_deg + share * abs(nudge.size_deg)
        self._said_dead, self._retry_after_s, self._acquitted_s = False, FIRST_RETRY_S, time_s
        self._release(time_s, trial, top_deg)

    def _release(self, time_s: float, trial: Trial, free_deg: float) -> None:
        """Give it back to the controller, with any limit that its stall has shown."""
        servo, stall = self.servo, trial.stall
        servo.drop_nudge()
        servo.state, servo.held_deg, self.trial, self.has_waited = State.OBEYS, None, None, True
        self._escort.begin()
        if stall is None:
            return
        edge = stall.edge
        edge.proven_deg = min(stall.free_deg, free_deg)
        # After a silent round it stood still where it should have been free, as without power.
        if edge.block(time_s, stall.blocked_deg, stall.plain and not trial.silent_rounds):
            side = servo.sign * edge.side
            self._notes.say(
                time_s,
                "limit",
                f"{self._notes.mount} stalls as it {AXES[servo.axis]}s {WAYS[servo.axis][side]}, at"
                f" about {round(side * stall.likely_deg)}°, so it has backed off and learned that"
                " limit",
            )
