"""Two servos on a board at the end of a serial link, as the loop's mount."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal, Self

from control.errors import InputError, look_up
from control.messages import Command
from control.mounts.wiring import to_channels
from control.rig import Rig
from hardware.errors import DeviceError
from hardware.mounts.boards import BOARDS
from hardware.mounts.boards.board import GLIDE_S, Board
from hardware.mounts.link import open_link
from hardware.safe_rig import load_safe_rig

LISTEN_EVERY_S = 0.05
SETTLE_S = 0.2
LONGEST_BACKLOG_S = 0.01


class SerialMount:
    """Applies the rig's wiring and limits. Entering starts it softly, and leaving stops it."""

    takes: Literal["positions"] = "positions"

    def __init__(self, board: Board, rig: Rig) -> None:
        self.board, self.rig = board, rig
        self.identity: str | None = None
        """What the board said of itself. None if it is of a kind that need not answer."""
        for name, axis in (("pan", rig.pan), ("tilt", rig.tilt)):
            if axis.channel >= board.channels:
                raise InputError(
                    f"{name}.channel = {axis.channel}, but the channels of this kind of board"
                    f" are 0 to {board.channels - 1}"
                )

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def start(self) -> None:
        """Connect, tell the board the limits, and centre the servos."""
        lowest, highest = (
            to_channels(self.rig, ends_us)
            for ends_us in zip(self.rig.pan.limits_us, self.rig.tilt.limits_us, strict=True)
        )
        self.identity = self.board.connect(
            {channel: sorted((lowest[channel], highest[channel])) for channel in lowest}
        )
        try:
            self.park()
        except BaseException:
            self.stop()
            raise

    def send(self, command: Command, time_s: float = 0.0) -> None:
        """Move at full speed. On a slow wire a command is skipped rather than left to queue."""
        self.board.listen()
        if self.board.link.backlog_s <= LONGEST_BACKLOG_S:
            self.board.move(to_channels(self.rig, (command.pan_us, command.tilt_us)))

    def park(self) -> None:
        """Glide to the centre, and wait until the servos are there."""
        self.board.glide(to_channels(self.rig, (self.rig.pan.centre_us, self.rig.tilt.centre_us)))
        for _ in range(round((GLIDE_S + SETTLE_S) / LISTEN_EVERY_S)):
            self.board.link.clock.sleep(LISTEN_EVERY_S)
            self.board.listen()
            self.board.keep_alive()

    def stop(self) -> None:
        """End any move under way, if the board can still be reached. The servos keep holding."""
        with suppress(DeviceError):
            self.board.hold()


@contextmanager
def open_mount(
    protocol: str, port: str, rig: Rig | None = None, baud: int | None = None
) -> Iterator[SerialMount]:
    """Connect to a board and centre its servos. With no rig they stay within 1000 to 2000 µs."""
    kind = look_up("protocol", protocol, BOARDS)
    with (
        open_link(port, baud or kind.baud) as link,
        SerialMount(kind(link), rig or load_safe_rig()) as mount,
    ):
        yield mount
