"""The real host code, through a pseudo-terminal, against the simulated design."""

import os
import signal
import subprocess
import sys
import time
from itertools import count

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from quadir import open_device
from quadir.devices.serial_link import SerialLink
from quadir_hw.link import LinkError, Request
from quadir_hw.packet import Command, make_request
from quadir_hw.shells.uart import protocol
from quadir_hw.weighted_sum.cycles import run_cycles
from quadir_hw.weighted_sum.job import WeightedSumJob
from quadir_sim.golden.weighted_sum import weighted_sum
from tests.uart.board import CLOCK_HZ, SMALL_SUM, SimulatedBoard, on_verilator

PATIENT = 30


@pytest.fixture(scope="module")
def simulator():
    return on_verilator(SMALL_SUM)


@pytest.fixture
def board(simulator):
    with SimulatedBoard(simulator) as board:
        yield board


def random_job(rows, seed=0):
    rng = np.random.default_rng(seed)
    tables = rng.integers(-(2**17), 2**17, (2, 8, 16), dtype=np.int32)
    return WeightedSumJob(tables, rng.integers(256, size=(rows, 4), dtype=np.uint8))


def check(device, job):
    np.testing.assert_array_equal(device.run_weighted_sum(job), weighted_sum(job))


def spoiler(change):
    """A cable that replaces the byte at each position by `change(position, byte)`."""
    positions = count()
    return lambda data: b"".join(change(next(positions), bytes([byte])) for byte in data)


def after(limit, action):
    """A cable that calls `action` as the byte at `limit` passes."""
    return spoiler(lambda position, byte: (position == limit and action(), byte)[1])


@given(st.binary(max_size=40), st.data())
def test_a_frame_survives_escaping_and_no_changed_byte_passes(data, draw):
    data += bytes([protocol.ESCAPE, protocol.ESCAPED_END, protocol.END])
    line = bytearray(protocol.frame(bytes(protocol.ANSWER.size) + data)[1:-1])
    assert protocol.END not in line
    assert protocol.read_answer(bytes(line)).data == data
    line[draw.draw(st.integers(0, len(line) - 1))] ^= draw.draw(st.integers(1, 255))
    assert protocol.read_answer(bytes(line)) is None


def test_jobs_longer_than_the_boards_memories_are_exact(board):
    with open_device(f"serial:{board.port}@921600", timeout=PATIENT) as device:
        assert (device.params, device.link.clock_hz) == (SMALL_SUM, CLOCK_HZ)
        check(device, random_job(1301))
        check(device, random_job(1, seed=1))
        special = np.resize(np.uint8([protocol.END, protocol.ESCAPE, protocol.ESCAPED_END]), (9, 4))
        check(device, WeightedSumJob(random_job(1).tables, special))
        assert device.link.retries == 0
        assert device.last_run.cycles is None


FAULTS = {
    "flipped": lambda byte: bytes([byte[0] ^ 0x10]),
    "dropped": lambda byte: b"",
    "doubled": lambda byte: 2 * byte,
    "made a delimiter": lambda byte: bytes([protocol.END]),
}


@pytest.mark.parametrize("direction", ["to_board", "to_host"])
@pytest.mark.parametrize("fault", FAULTS)
def test_damaged_bytes_are_retried(board, direction, fault):
    damage = FAULTS[fault]
    places = {5, 100, 400, 900}
    setattr(board, direction, spoiler(lambda k, byte: damage(byte) if k in places else byte))
    with open_device(f"serial:{board.port}", timeout=2) as device:
        check(device, random_job(100))
        assert device.link.retries >= 2


@pytest.mark.parametrize("direction", ["to_board", "to_host"])
def test_a_lost_delimiter_is_retried_and_its_order_is_carried_out_once(board, direction):
    ends = count()
    lost = bytes([protocol.END])
    cable = spoiler(lambda _, byte: b"" if byte == lost and next(ends) == 7 else byte)
    setattr(board, direction, cable)
    with open_device(f"serial:{board.port}", timeout=1) as device:
        check(device, random_job(30))
        assert device.link.retries >= 1


def test_a_hopeless_line_is_reported(board):
    board.to_host = spoiler(lambda k, byte: b"\x55\x55" if k % 16 == 8 else byte)
    with pytest.raises(LinkError, match=r"built for 921600 baud"):
        open_device(f"serial:{board.port}", timeout=1)


def test_a_silent_board_times_out_and_a_later_call_reconnects(board):
    with open_device(f"serial:{board.port}", timeout=PATIENT) as device:
        device.link._timeout = 0.5  # only this link's: a busy machine is slow to simulate
        board.to_host = after(200, lambda: setattr(board, "to_host", lambda data: b""))
        with pytest.raises(LinkError, match="no answer from"):
            device.run_weighted_sum(random_job(500))
        board.to_host = bytes
        check(device, random_job(20, seed=2))


def test_an_unplugged_board_is_reported(board):
    with open_device(f"serial:{board.port}", timeout=PATIENT) as device:
        board.to_board = after(1500, board.unplug)
        with pytest.raises(LinkError, match="lost the board"):
            device.run_weighted_sum(random_job(2000))


def test_a_board_that_is_reset_in_mid_job_gives_no_result(board):
    with open_device(f"serial:{board.port}", timeout=2) as device:
        board.to_board = after(3000, board.press_reset)
        with pytest.raises(LinkError, match="was reset"):
            device.run_weighted_sum(random_job(2000))
        check(device, random_job(20))


_DOOMED_HOST = """
import sys, numpy
from quadir.devices.serial_link import SerialLink
from quadir_hw.packet import make_request
list(SerialLink(sys.argv[1], timeout=30).exchange([make_request(2, numpy.ones(10**6))]))
"""


def test_a_host_killed_in_mid_frame_can_reconnect(board):
    with subprocess.Popen([sys.executable, "-c", _DOOMED_HOST, board.port]) as host:
        board.to_board = after(3000, host.kill)
    assert host.returncode == -signal.SIGKILL
    with open_device(f"serial:{board.port}", timeout=2) as device:
        check(device, random_job(100))


def test_a_reply_past_its_limit_is_refused_and_the_link_recovers(board):
    request = make_request(Command.IDENTIFY)
    with SerialLink(board.port, timeout=PATIENT) as link:
        with pytest.raises(LinkError, match="longer than its limit"):
            list(link.exchange([Request(request.data, 0)]))
        with pytest.raises(ValueError, match="whole 64-byte blocks, got 8"):
            list(link.exchange([Request(request.data[:8], 64)]))
        (reply,) = link.exchange([request])
        assert reply.data[:3].tobytes() == b"QDR"


@pytest.mark.parametrize(("rows", "repeats"), [(1, 1), (1008, 7)])
def test_a_replay_counts_the_clocks_of_the_cycle_model(board, rows, repeats):
    with open_device(f"serial:{board.port}", timeout=PATIENT) as device:
        with device.replaying(repeats):
            check(device, random_job(rows))
        assert device.last_run.stream_cycles == run_cycles(SMALL_SUM, rows)


def test_a_replay_with_other_results_is_reported(board, monkeypatch):
    monkeypatch.setattr(protocol, "replay_digest", lambda *unused: 1)
    with open_device(f"serial:{board.port}", timeout=PATIENT) as device:
        with device.replaying(2), pytest.raises(LinkError, match="other results"):
            device.run_weighted_sum(random_job(8))


def test_the_led_lights_once_a_host_connects(board):
    def shows(level):
        deadline = time.monotonic() + PATIENT
        while board.led != level and time.monotonic() < deadline:
            time.sleep(0.01)
        return board.led == level

    assert shows("0")
    with SerialLink(board.port, timeout=PATIENT):
        assert shows("1")
        with pytest.raises(LinkError, match="lock"):
            SerialLink(board.port)


def test_bad_names_say_what_is_wrong(tmp_path):
    for name in ("serial:", f"serial:{tmp_path}/tty@fast"):
        with pytest.raises(ValueError, match="serial:PORT@BAUD"):
            open_device(name)
    with pytest.raises(LinkError, match=r"cannot open the serial port .*absent"):
        open_device(f"serial:{tmp_path}{os.sep}absent")
