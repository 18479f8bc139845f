"""Between the controller's pan and tilt, and the servos that really turn them."""

from collections.abc import Sequence

from control.guard.notes import AXES, MountError, Notes
from control.guard.servo import Servo
from control.messages import Pair
from control.rig import Rig


class Wiring:
    """A servo's pulse is as far from its centre as the axis's is, on one side or the other."""

    def __init__(self, rig: Rig, servos: Sequence[Servo], notes: Notes) -> None:
        self._axes, self._servos, self._notes = (rig.pan, rig.tilt), servos, notes
        self._said = self._found
        self.changed = False
        """Whether the controller has yet to hear of a correction."""

    def to_axes_us(self, angles_deg: Sequence[float]) -> Pair:
        """The pan and tilt pulses that stand for the servos' angles."""
        pulses_us = [0.0, 0.0]
        for servo, angle_deg in zip(self._servos, angles_deg, strict=True):
            off_centre_us = servo.sign * angle_deg * servo.settings.us_per_deg
            pulses_us[servo.axis] = round(self._axes[servo.axis].centre_us + off_centre_us)
        return pulses_us[0], pulses_us[1]

    def to_ranges_us(self, ranges_deg: Sequence[Pair]) -> tuple[Pair, Pair]:
        """The lowest and the highest pan and tilt pulses, from each servo's range."""
        ends_deg = [
            ends[:: servo.sign] for servo, ends in zip(self._servos, ranges_deg, strict=True)
        ]
        lowest_us, highest_us = map(self.to_axes_us, zip(*ends_deg, strict=True))
        return lowest_us, highest_us

    def to_servos_deg(self, pulses_us: Sequence[float]) -> list[float]:
        """The servos' angles for a pan and a tilt pulse."""
        return [self._angle_deg(servo, pulses_us[servo.axis]) for servo in self._servos]

    def connect(self, servo: Servo, axis: int, sign: int) -> None:
        """Take a servo to turn that axis. It keeps within its own limits, and the axis's."""
        if (axis, sign) == (servo.axis, servo.sign):
            return
        servo.axis, servo.sign, self.changed = axis, sign, True
        self._servos[1 - servo.index].axis = 1 - axis
        for each in self._servos:
            wired = self._axes[each.axis]
            own_deg = [each.to_degrees(pulse_us) for pulse_us in each.settings.limits_us]
            axis_deg = [self._angle_deg(each, pulse_us) for pulse_us in wired.limits_us]
            stated = zip(
                each.settings.stated_limits, wired.stated_limits[:: each.sign], strict=True
            )
            for edge, own, other, both in zip(
                each.edges.values(), own_deg, sorted(axis_deg), stated, strict=True
            ):
                edge.limit_deg, edge.stated = min(edge.side * own, edge.side * other), all(both)
        if not servo.movable:
            raise MountError(
                f"{self._finding}, and its limits leave no room to correct that; {self._advice}"
            )

    def announce(self, time_s: float) -> None:
        """Say what has been corrected, if that is news."""
        if self._found != self._said:
            self._said = self._found
            text = f"{self._finding}. That is corrected for this run; to keep it, {self._advice}"
            self._notes.say(time_s, "wiring", text)

    @property
    def _found(self) -> list[tuple[int, int]]:
        return [(servo.axis, servo.sign) for servo in self._servos]

    @property
    def _by_axis(self) -> list[Servo]:
        return sorted(self._servos, key=lambda servo: servo.axis)

    @property
    def _finding(self) -> str:
        faults = ["pan and tilt swapped"] * self._servos[0].axis
        faults += [f"{AXES[servo.axis]} reversed" for servo in self._by_axis if servo.sign < 0]
        if not faults:
            return f"{self._notes.mount} is wired as its rig file says after all"
        return f"{self._notes.mount} turns the wrong way ({', '.join(faults)})"

    @property
    def _advice(self) -> str:
        keys = (
            f"channel = {servo.settings.channel} and reversed ="
            f" {str(servo.settings.reversed != (servo.sign < 0)).lower()} under [{name}]"
            for name, servo in zip(AXES, self._by_axis, strict=True)
        )
        return f"run `pantilt calibrate`, or put {', and '.join(keys)} in the rig file"

    def _angle_deg(self, servo: Servo, pulse_us: float) -> float:
        off_centre_us = pulse_us - self._axes[servo.axis].centre_us
        return servo.sign * off_centre_us / servo.settings.us_per_deg
