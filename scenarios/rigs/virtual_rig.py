"""The twin in real time, behind a serial port and an MJPEG address like any real rig."""

import math
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, closing
from typing import Self

import numpy as np

from control.messages import Command
from control.mounts.wiring import from_channels
from control.rig import Rig
from hardware.emulator.board import EmulatedBoard
from hardware.emulator.terminal import BoardTerminal
from scenarios.rigs.mjpeg_server import MjpegServer, encode_jpeg
from scenarios.rigs.swing import SwingStage
from sim.mounts.bullet_gimbal import BulletGimbal

DETECTION_ALLOWANCE_S = 0.02
"""The part of a rig's latency that the host's own detection really takes here."""


class VirtualRig:
    """The firmware runs on an emulated board, whose pulses drive the PyBullet servos."""

    def __init__(self, rig: Rig, label: str, seed: int) -> None:
        self._rig, self._resources = rig, ExitStack()
        keep = self._resources.enter_context
        self._stage = SwingStage(label, rig.camera, seed)
        self._gimbal = keep(closing(BulletGimbal(rig)))
        # Compiled code loads on its first use, which must not cost frames.
        self._gimbal.send(Command(rig.pan.centre_us, rig.tilt.centre_us), 0.0)
        self._stage.expose(0.0, *self._gimbal.advance(0.001))
        self._server = keep(closing(MjpegServer()))
        self._terminal = keep(closing(BoardTerminal(EmulatedBoard())))
        self.port, self.url = self._terminal.port, self._server.url

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    def play(self) -> Iterator[dict[str, float]]:
        """Expose and serve frames without end, and yield the truth about each as a log's row."""
        camera = self._rig.camera
        delay_s = max(camera.latency_ms / 1000 - DETECTION_ALLOWANCE_S, 0)
        on_the_way: deque[tuple[float, bytes]] = deque()
        frame = 0
        while True:
            # A frame that this computer is too slow to draw in time is dropped.
            frame = max(frame + 1, math.floor(self._now_s() * camera.fps))
            exposure_s = frame / camera.fps
            while on_the_way and on_the_way[0][0] <= max(exposure_s, self._now_s()):
                due_s, jpeg = on_the_way.popleft()
                self._sleep_until(due_s)
                self._server.publish(jpeg)
            self._sleep_until(exposure_s)
            pulses_us = self._drive_servos()
            angles_deg, rates_deg_s = self._gimbal.advance(exposure_s)
            image, error_deg = self._stage.expose(exposure_s, angles_deg, rates_deg_s)
            on_the_way.append((exposure_s + delay_s, encode_jpeg(image)))
            yield {
                "frame": frame,
                "time_s": exposure_s,
                "pan_us": pulses_us[0],
                "tilt_us": pulses_us[1],
                "true_pan_deg": angles_deg[0],
                "true_tilt_deg": angles_deg[1],
                "error_deg": error_deg,
            }

    def _drive_servos(self) -> tuple[float, float]:
        self._terminal.catch_up()
        pulses, pulses_us = self._terminal.board.pulses, (np.nan, np.nan)
        while pulses:
            start_s, widths_us = pulses.popleft()
            if all(widths_us.values()):
                pulses_us = from_channels(self._rig, widths_us)
                self._gimbal.send(Command(*pulses_us), start_s - 1e-4)
        return pulses_us

    def _now_s(self) -> float:
        return time.perf_counter() - self._terminal.started_s

    def _sleep_until(self, time_s: float) -> None:
        time.sleep(max(time_s - self._now_s(), 0))
