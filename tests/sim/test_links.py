import dataclasses
import os
import signal
import tracemalloc

import numpy as np
import pytest

from quadir_hw.link import LinkError, Request
from quadir_sim.design import Design, design_of
from quadir_sim.links import SIMULATORS, open_link
from quadir_sim.links.base import MismatchError
from quadir_sim.links.rules import GAP, STALL, pause_pattern
from tests.sim import loopback
from tests.sim.loopback import LoopbackParams, expected_replies, random_requests, spell

WIDE, NARROW = LoopbackParams(port_bits=512), LoopbackParams(port_bits=32)
every_simulator = pytest.mark.parametrize("simulator", SIMULATORS)


def stamps(replies):
    return [(reply.first_cycle, reply.last_cycle) for reply in replies]


@pytest.mark.parametrize("params", [WIDE, NARROW], ids=["512", "32"])
@pytest.mark.parametrize(("gap", "stall"), [(0, 0), (0.5, 0), (0, 0.5), (0.3, 0.7)])
def test_all_links_give_the_same_bytes_on_the_same_clocks(params, gap, stall):
    requests = random_requests(0, [1, 1, 7, 1, 20, 2, 1, 3])
    expected = expected_replies(requests, params.port_bits)
    clocks = {}
    for simulator in SIMULATORS:
        with open_link(simulator, params, gap=gap, stall=stall, seed=5) as link:
            replies = link.check(requests[:5], expected[:5])
            replies += link.check([], [])
            replies += link.check(requests[5:], expected[5:])  # carries on from the kept state
            link.reset_during(requests[4], 9)
            replies += link.check(requests[:2], expected[:2])
            link.reset()
            link.reset()
            replies += link.check(requests[:3], expected[:3])
        clocks[simulator] = stamps(replies)
    assert clocks["cocotb"] == clocks["verilator"] == clocks["amaranth"]


def test_requests_go_back_to_back_unless_paused():
    def span(**options):
        with open_link("verilator", WIDE, **options) as link:
            replies = list(link.exchange(random_requests(0, [1, 998, 1] * 20)))
        return replies[-1].last_cycle - replies[0].first_cycle

    assert span() == 20_000
    assert span(gap=0.5) == pytest.approx(40_000, rel=0.1)
    assert span(stall=0.75) == pytest.approx(80_000, rel=0.1)
    assert span(stall=0.5, seed=1) == span(stall=0.5, seed=1) != span(stall=0.5, seed=2)


def test_pauses_include_long_bursts():
    pattern = pause_pattern(0.1, 0.1, seed=0)
    for flag in (GAP, STALL):
        assert b"\1" * 50 in (pattern & flag != 0).tobytes()


@every_simulator
def test_a_wrong_expected_value_fails_the_run(simulator):
    requests = random_requests(1, [2, 3])
    expected = expected_replies(requests, 512)
    expected[1][70] ^= 1
    with open_link(simulator, WIDE) as link:
        with pytest.raises(MismatchError, match="reply 1 differs in 1 bytes: byte 70"):
            link.check(requests, expected)
        with pytest.raises(MismatchError, match="has 128 bytes, expected 192"):
            link.check(requests, expected[::-1])
        with pytest.raises(MismatchError, match="count"):
            link.check([], expected)


@every_simulator
@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        (spell(loopback.JAM, 3), "is stuck"),
        (spell(loopback.BABBLE), "no request asked for"),
        (spell(loopback.WOBBLE, 30), "changed a stalled output"),
        (spell(loopback.WITHDRAW, 30), "withdrew"),
        (spell(0, 3)._replace(reply_limit=128), "longer than its request allows"),
    ],
    ids=["stuck", "surplus", "changed", "withdrawn", "overlong"],
)
def test_a_faulty_design_is_an_error_and_closes_the_link(simulator, request_, cause):
    link = open_link(simulator, WIDE, stall=0.5, seed=1, patience=200)
    with pytest.raises(LinkError, match=cause) as caught:
        list(link.exchange([request_]))
    assert ("the cocotb bench failed" in str(caught.value)) == (simulator == "cocotb")
    with pytest.raises(LinkError, match="closed"):
        list(link.exchange([spell(0)]))
    link.close()


@every_simulator
def test_an_abandoned_exchange_does_not_disturb_the_next(simulator):
    requests = random_requests(2, [3] * 6)
    expected = expected_replies(requests, 512)
    unsent = iter(requests)
    with open_link(simulator, WIDE) as link:
        abandoned = link.exchange(unsent)
        next(abandoned)
        rest = list(unsent)
        assert rest
        link.check(rest, expected[-len(rest) :])
        with pytest.raises(LinkError, match="later exchange"):
            next(abandoned)


@every_simulator
def test_waves_are_written_even_when_the_run_fails(simulator, tmp_path):
    waves = tmp_path / "à b" / "run é.vcd"
    link = open_link(simulator, WIDE, waves=waves, patience=20)
    with pytest.raises(LinkError, match="stuck"):
        list(link.exchange([spell(loopback.JAM, 3)]))
    assert list(waves.parent.iterdir()) == [waves]
    assert f"{loopback.JAM:b}" in waves.read_text()


def test_memory_stays_bounded_on_a_long_stream():
    request = random_requests(3, [4096])[0]
    with open_link("verilator", WIDE) as link:
        tracemalloc.start()
        total = sum(reply.data.size for reply in link.exchange(request for _ in range(400)))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert total == 400 * request.data.size
    assert peak < 8 * request.data.size


def edited(statement):
    design = design_of(NARROW)
    top = f"module {design.top}("
    head, body = design.verilog.split(top)
    body = body.replace("endmodule", f"{statement}\nendmodule", 1)
    return dataclasses.replace(design, verilog=head + top + body)


@pytest.mark.parametrize("simulator", ["cocotb", "verilator"])
def test_given_verilog_runs_with_plusargs_and_cannot_end_the_host(simulator, tmp_path):
    design = edited('always @(posedge aclk) if (s_axis_tvalid && $test$plusargs("quit")) $finish;')
    (tmp_path / "mine.v").write_text(design.verilog)
    design = Design.from_files([tmp_path / "mine.v"], design.top, 32)
    requests = random_requests(4, [2])
    with open_link(simulator, design) as link:
        link.check(requests, expected_replies(requests, 32))
    with pytest.raises(LinkError), open_link(simulator, design, plusargs=("+quit",)) as link:
        list(link.exchange(requests))
    with pytest.raises(LinkError, match="ports have 32 bits, not 64"):
        open_link(simulator, dataclasses.replace(design, port_bits=64))
    with pytest.raises(RuntimeError, match=r"design\.v:1"):
        open_link(simulator, Design("module broken(;", "broken", 32))


def test_an_undefined_output_fails_the_bench():
    design = edited("initial force m_axis_tdata = 'bx;")
    with pytest.raises(LinkError, match="X or Z"), open_link("cocotb", design) as link:
        list(link.exchange([spell(0)]))


def test_a_simulator_that_spins_is_stopped(monkeypatch):
    design = edited("always @(posedge aclk) while (s_axis_tvalid) ;")
    link = open_link("cocotb", design)
    monkeypatch.setattr("quadir_sim.links.cocotb.SILENCE_SECONDS", 0.5)
    with pytest.raises(LinkError, match="has not ticked"):
        list(link.exchange([spell(0)]))
    assert link._process.returncode is not None


def test_a_killed_simulator_is_an_error():
    link = open_link("cocotb", WIDE)
    os.kill(link._process.pid, signal.SIGKILL)
    with pytest.raises(LinkError, match="killed by signal 9"):
        list(link.exchange([spell(0)]))
    assert not link._folder.exists()


@pytest.mark.parametrize(
    ("simulator", "options", "message"),
    [
        ("modelsim", {}, "simulator must be one of"),
        ("amaranth", {"stall": 1.0}, "stall must be"),
        ("amaranth", {"gap": float("nan")}, "gap must be"),
        ("amaranth", {"seed": -1}, "seed must"),
        ("amaranth", {"waves": "run.txt"}, "vcd"),
    ],
)
def test_bad_options_are_refused(simulator, options, message):
    with pytest.raises(ValueError, match=message):
        open_link(simulator, WIDE, **options)


@pytest.mark.parametrize(
    "request_",
    [
        Request(np.zeros(0, np.uint8), 64),
        Request(np.zeros(65, np.uint8), 64),
        Request(np.zeros(64, np.int32), 64),
        Request(np.zeros(64, np.uint8), 0),
    ],
)
def test_a_bad_request_is_refused_and_the_link_lives_on(request_):
    with open_link("amaranth", WIDE) as link:
        with pytest.raises(ValueError, match="beat"):
            list(link.exchange([request_]))
        link.check([spell(7)], [spell(7).data])
