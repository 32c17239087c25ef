import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quadir_hw.kernel import PORT_WIDTHS
from quadir_hw.lookup import packets as lookup_packets
from quadir_hw.packet import Command, make_reply, make_request
from quadir_hw.weighted_sum.cycles import run_cycles
from quadir_hw.weighted_sum.job import WeightedSumJob
from quadir_hw.weighted_sum.params import WeightedSumParams
from quadir_sim.links import open_link
from tests.hw.dense import PAUSES, check_job, check_timed_job, clocks, measure_latency
from tests.hw.jobs import weighted_sum_job


def nibbles(**sizes):
    return WeightedSumParams(window_bits=4, **sizes)


SHAPES = {
    "a row in each beat": WeightedSumParams(row_bytes=32, port_bits=256),
    "rows in a beat": nibbles(row_bytes=8, port_bits=256),
    "rows across beats": nibbles(row_bytes=5, port_bits=128),
    "beats in a row": WeightedSumParams(row_bytes=12, port_bits=32, vectors=2),
    "prime row": nibbles(row_bytes=11, port_bits=32),
    "sums wider than rows": WeightedSumParams(row_bytes=1, port_bits=128),
    "three wide sums": nibbles(row_bytes=6, port_bits=128, vectors=3, table_bits=32),
}


@pytest.mark.parametrize("params", SHAPES.values(), ids=SHAPES)
def test_the_busier_port_moves_a_full_beat_on_every_clock(params):
    with open_link("cocotb", params) as link:
        few, many = (
            check_timed_job(link, params, weighted_sum_job(params, rows, seed=rows))
            for rows in (64, 256)
        )
    busier_bytes = max(params.row_bytes, params.result_bytes)
    assert (many - few) * params.port_bytes == 192 * busier_bytes
    assert many - few == 192 * params.cycles_per_row


@pytest.mark.parametrize(("gap", "stall"), PAUSES)
@pytest.mark.parametrize("name", ["rows in a beat", "rows across beats", "three wide sums"])
def test_jobs_follow_one_another_under_gaps_and_stalls(name, gap, stall):
    params = SHAPES[name]
    with open_link("cocotb", params, gap=gap, stall=stall) as link:
        for rows in 1, 131, 0, 2:
            check_job(link, params, weighted_sum_job(params, rows, seed=rows))


@pytest.mark.parametrize(
    ("row_bytes", "table_bits"), [(1, 2), (4, 18), (4, 29), (4, 30), (3, 32), (4, 32)]
)
def test_the_largest_sums_do_not_wrap(row_bytes, table_bits):
    params = nibbles(row_bytes=row_bytes, table_bits=table_bits, vectors=2, port_bits=32)
    limit = 1 << table_bits - 1
    tables = np.empty((2, params.windows, 16), np.int32)
    tables[0], tables[1] = -limit, limit - 1
    codes = np.array([[0] * row_bytes, [255] * row_bytes], np.uint8)
    with open_link("cocotb", params) as link:
        _, reply = check_job(link, params, WeightedSumJob(tables, codes))
    sums = reply.data.view(f"<i{params.sum_bytes}")[:2]
    assert sums.tolist() == [-limit * params.windows, (limit - 1) * params.windows]


def test_a_long_job_spans_packets_and_a_small_one_leaves_vectors_unused(monkeypatch):
    monkeypatch.setattr(lookup_packets, "PACKET_BYTES", 256)
    params = nibbles(row_bytes=3, port_bits=256, vectors=3)
    with open_link("cocotb", params) as link:
        job = weighted_sum_job(params, 400, vectors=2)
        assert len(check_job(link, params, job)) == 4
        check_timed_job(link, params, job)
        nothing = link.check([make_request(Command.RUN)], [make_reply(params)])
    assert clocks(nothing) == run_cycles(params, 0)


@pytest.mark.parametrize(
    "params",
    [nibbles(row_bytes=4, port_bits=32), nibbles(row_bytes=7, vectors=3, port_bits=64)],
    ids=["plain", "gearboxes"],
)
def test_the_stated_latency_is_the_measured_one(params):
    assert measure_latency(params) == params.latency


@settings(max_examples=10)
@given(
    st.builds(
        nibbles,
        port_bits=st.sampled_from(PORT_WIDTHS),
        row_bytes=st.integers(1, 24),
        vectors=st.integers(1, 3),
        table_bits=st.integers(2, 32),
    ),
    st.lists(st.integers(1, 150), min_size=1, max_size=3),
)
def test_any_design_matches_the_golden_and_cycle_models(params, lengths):
    with open_link("cocotb", params) as link:
        for rows in lengths:
            check_timed_job(link, params, weighted_sum_job(params, rows, seed=rows))
