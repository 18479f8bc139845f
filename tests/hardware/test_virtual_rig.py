"""The twin that `python -m scenarios.real_time` serves."""

import itertools

import numpy as np
import pytest

from control.messages import Command
from control.rig import Rig
from hardware.mounts import open_mount
from perception.detectors import make_detector
from scenarios.rigs.swing import SwingStage
from scenarios.rigs.virtual_rig import VirtualRig

RIG = Rig.parse({"camera": {"width_px": 320, "height_px": 240}, "tilt": {"reversed": True}}, "test")


def test_the_marker_is_drawn_where_the_truth_says():
    stage = SwingStage("marker", RIG.camera, seed=0)
    # A quarter of a swing puts it 20° to the left, which is 10° right of this view.
    image, error_deg = stage.expose(1.25, np.array([30.0, 0.0]), np.zeros(2))
    (box_px,) = make_detector("marker").detect(image).boxes_px
    assert error_deg == pytest.approx(10)
    assert (box_px[:2] + box_px[2:]) / 2 == pytest.approx((160 + 97.7 / 2, 120), abs=0.5)


def test_bytes_on_its_port_turn_its_servos_as_they_are_wired():
    with VirtualRig(RIG, "marker", seed=0) as virtual, open_mount("stm32", virtual.port) as mount:
        virtual.begin()
        mount.send(Command(1700, 1600))
        moved = (row for row in itertools.islice(virtual.play(), 900) if row["pan_us"] == 1700)
        start_s = next(moved)["time_s"]
        row = next(row for row in moved if row["time_s"] > start_s + 0.5)
    assert (row["true_pan_deg"], row["true_tilt_deg"]) == pytest.approx((27, -13.5), abs=0.6)
