import json

import pytest

from quadir_hw.shells.vitis.shell import VitisShell
from tests.hw.shells.harness import Bench
from tests.hw.shells.kernels import KERNELS, exchanges
from tests.sim.loopback import LoopbackParams, expected_replies, random_requests

BENCH = "tests.hw.shells.vitis_bench"
TRAFFIC = ("crosses_boundaries", "reports_short_and_long_replies", "reports_bus_errors")


@pytest.fixture(scope="module")
def narrow(tmp_path_factory):
    return Bench(VitisShell(LoopbackParams(port_bits=32)), BENCH, tmp_path_factory.mktemp("vitis"))


def test_memory_traffic_on_the_widest_bus(tmp_path):
    Bench(VitisShell(LoopbackParams(port_bits=512)), BENCH, tmp_path).run(*TRAFFIC)


def test_memory_traffic_on_the_narrowest_bus(narrow):
    narrow.run(*TRAFFIC, "outlasts_a_blocked_write_channel")


def test_control_registers(narrow):
    narrow.run("interrupts_as_xrt_expects", "refuses_bad_arguments")


def test_moves_95_percent_of_a_beat_per_clock_each_way_at_100_clocks_of_latency(narrow):
    requests = random_requests(0, [600])
    pairs = zip(requests, expected_replies(requests, 32), strict=True)
    narrow.run("counts_clocks_at_high_latency", exchanges=pairs)
    rate = json.loads((narrow.folder / "rate.json").read_text())
    assert rate["clocks"] - rate["beats"] > 300  # a read, a write and the summary each waited
    assert rate["beats"] / rate["clocks"] >= 0.95


@pytest.mark.parametrize("params", KERNELS.values(), ids=KERNELS)
def test_every_kernel_matches_its_golden_model(params, tmp_path):
    bench = Bench(VitisShell(params), BENCH, tmp_path)
    bench.run("plays_packets_with_stalls", exchanges=exchanges(params))
