"""The shipped images, run on the emulated board."""

import random
import subprocess
import sys

import numpy as np
import pytest

from hardware.emulator.board import EmulatedBoard
from hardware.firmware.build import build_image
from hardware.firmware.targets import TARGETS
from hardware.mounts.packets import Flag, Request, Result, encode, encode_request
from scenarios.cli import main
from tests.hardware.wires import Host

HARD_FAULT_VECTOR = 3


@pytest.fixture
def host():
    host = Host()
    host.greet()
    host.ask(Request.MOVE, 1500, 1500, 0)
    return host


@pytest.mark.parametrize("name", TARGETS)
def test_the_shipped_image_is_what_the_source_builds(name):
    target = TARGETS[name]
    assert build_image(target) == target.image_path.read_bytes(), "run pantilt firmware --build"


def test_the_firmware_command_hands_out_an_image(tmp_path, capsys):
    main(["firmware", "--board", "blue-pill", "--out", str(tmp_path)])
    assert (tmp_path / "blue-pill.bin").read_bytes() == TARGETS["blue-pill"].image_path.read_bytes()
    assert "stm32flash" in capsys.readouterr().out


@pytest.mark.parametrize("crystal_works", [True, False])
@pytest.mark.parametrize("name", TARGETS)
def test_every_image_gives_exact_pulses_at_50_hz_on_either_clock(name, crystal_works):
    host = Host(EmulatedBoard(TARGETS[name], crystal_works))
    assert bool(host.greet().flags & Flag.CRYSTAL) == crystal_works
    assert host.widths_us == (0, 0)
    host.ask(Request.MOVE, 1234, 2345, 0)
    assert host.widths_us == (1234, 2345)
    assert np.diff([pulse.start_s for pulse in host.board.pulses]) == pytest.approx(0.02)


def test_nothing_moves_before_a_hello_of_the_right_version():
    host = Host()
    assert host.ask(Request.MOVE, 1600, 1600, 0).result == Result.NOT_GREETED
    assert host.ask(Request.HELLO, 2, 500, 2500, 500, 2500).result == Result.WRONG_VERSION
    assert host.greet((1600, 1400, 500, 2500)).result == Result.BAD_LIMITS
    assert host.greet((500, 2500, 500, 2601)).result == Result.BAD_LIMITS
    assert host.ask(Request.MOVE, 1600, 1600, 0).result == Result.NOT_GREETED
    assert host.widths_us == (0, 0)


def test_pulses_stay_within_the_limits_of_the_hello(host):
    host.greet((1000, 2000, 1200, 1700))
    status = host.ask(Request.MOVE, 0, 65535, 0)
    assert host.widths_us == (status.first_us, status.second_us) == (1000, 1700)


def test_a_timed_move_is_a_straight_line(host):
    host.ask(Request.MOVE, 1700, 1100, 200)
    host.port.sleep(0.2)
    widths_us = np.array([list(pulse.widths_us.values()) for pulse in host.board.pulses])
    assert (np.diff(widths_us[-8:-2], axis=0) == (20, -40)).all()
    assert host.widths_us == (1700, 1100)


def test_a_silent_host_is_held_within_300_ms(host):
    silent_from_s = host.board.now_s
    host.ask(Request.MOVE, 2500, 500, 2000)
    host.port.sleep(3.0)
    last_change = next(
        p for p in host.board.pulses if tuple(p.widths_us.values()) == host.widths_us
    )
    assert 0.2 < last_change.start_s - silent_from_s <= 0.3
    assert 1600 < host.widths_us[0] < 1650
    assert host.ask(Request.STATUS).flags & Flag.LINK_WAS_SILENT


def test_hold_ends_a_timed_move(host):
    host.ask(Request.MOVE, 2500, 500, 200)
    held = host.ask(Request.HOLD)
    host.port.sleep(0.2)
    assert host.widths_us == (held.first_us, held.second_us)
    assert 1600 < held.first_us < 1700


def test_the_watchdog_restarts_a_crashed_firmware(host):
    host.board.core.jump(HARD_FAULT_VECTOR)
    host.port.sleep(0.3)
    status = host.ask(Request.MOVE, 1600, 1600, 0)
    assert status.flags & Flag.WATCHDOG_RESET
    assert (status.result, host.widths_us) == (Result.NOT_GREETED, (0, 0))


def test_no_damaged_packet_moves_a_servo_and_all_are_counted(host):
    chance, spoiled = random.Random(0), 0
    expected_us = host.widths_us
    for number in range(1000):
        pulses_us = chance.randint(500, 2500), chance.randint(500, 2500)
        frame = bytearray(encode_request(Request.MOVE, host.sequence + 1 + number, *pulses_us, 0))
        at, harm = chance.randrange(1, len(frame) - 1), chance.choice(["lose", "flip", "none"])
        if harm == "lose":
            del frame[at]
        elif harm == "flip":
            frame[at] ^= 1 << chance.randrange(8)
        else:
            expected_us = pulses_us
        spoiled += harm != "none"
        host.exchange(bytes(frame))
        assert host.widths_us == expected_us
    host.sequence += 1000
    status = host.ask(Request.STATUS)
    assert status.missed_packets == spoiled
    # A byte that is flipped into a delimiter makes two damaged packets of one.
    assert spoiled <= status.damaged_packets < 1.05 * spoiled


def test_noise_moves_nothing_and_the_next_packet_gets_through(host):
    chance = random.Random(1)
    alphabets = [range(256), b"\xc0\xdb\xdc\xdd\x02\x00", b"\xdb\xdd", b"\x02"]
    for _ in range(150):
        noise = bytes(chance.choices(chance.choice(alphabets), k=chance.randrange(300)))
        assert host.exchange(noise, 0.03) == []
        assert host.ask(Request.STATUS).result == Result.DONE
    assert {tuple(pulse.widths_us.values()) for pulse in list(host.board.pulses)[3:]} == {
        (1500, 1500)
    }


def test_sound_packets_of_any_content_cannot_break_the_limits(host):
    host.greet((1400, 1600, 1400, 1600))
    chance = random.Random(2)
    for _ in range(1000):
        request = chance.choice([2, 2, 3, 4, chance.randrange(2, 256)])
        body = bytes([request]) + chance.randbytes(chance.choice([7, 1, chance.randrange(40)]))
        if chance.random() < 0.5:
            body = body[:6] + bytes(len(body[6:]))  # Moves at once, which reach the limits.
        replies = host.exchange(encode(body), 0.008)
        assert len(replies) == (request < 128 and 2 <= len(body) <= 28)
    widths_us = [us for pulse in list(host.board.pulses)[3:] for us in pulse.widths_us.values()]
    assert (min(widths_us), max(widths_us)) == (1400, 1600)
    assert not host.ask(Request.STATUS).flags & Flag.WATCHDOG_RESET


def test_a_flood_overflows_the_buffer_without_harm(host):
    moves = [encode_request(Request.MOVE, number, 1600, 1400, 0) for number in range(300)]
    replies = host.exchange(b"".join(moves), 1.0)
    assert 100 < len(replies) < 300
    assert {(reply.first_us, reply.second_us) for reply in replies} == {(1600, 1400)}
    assert host.ask(Request.MOVE, 1450, 1550, 0).first_us == 1450


@pytest.mark.parametrize(
    ("library", "extra", "arguments"),
    [
        ("ziglang", "firmware", ["scenarios.cli", "firmware", "--build", "--out", "images"]),
        ("unicorn", "hil", ["scenarios.real_time", "--serve"]),
    ],
)
def test_a_missing_library_names_its_extra(library, extra, arguments, tmp_path):
    program = f"import runpy, sys; sys.modules[{library!r}] = None; del sys.argv[0]"
    program += "; runpy.run_module(sys.argv[0], run_name='__main__')"
    line = [sys.executable, "-c", program, *arguments]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.stderr.strip() == f'error: this needs {library}; run: pip install ".[{extra}]"'
