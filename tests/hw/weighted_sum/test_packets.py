"""Parameters, jobs and packets: everything on the host's side of the link."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from quadir_hw.kernel import PORT_WIDTHS
from quadir_hw.link import LinkError, Reply
from quadir_hw.weighted_sum.cycles import run_cycles
from quadir_hw.weighted_sum.job import WeightedSumJob
from quadir_hw.weighted_sum.packets import pack, unpack
from quadir_hw.weighted_sum.params import WeightedSumParams
from tests.hw.dense import traffic
from tests.hw.jobs import weighted_sum_job

PARAMS = WeightedSumParams(row_bytes=4, port_bits=64)
TABLES, CODES = np.zeros((1, 4, 256), np.int32), np.zeros((3, 4), np.uint8)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"row_bytes": 0}, "row_bytes must be from 1 to 4096, got 0"),
        ({"row_bytes": 4.0}, "row_bytes must be an integer, got 4.0"),
        ({"port_bits": 48}, "port_bits must be one of .* got 48"),
        ({"window_bits": 6}, r"window_bits must be one of \(4, 8\), got 6"),
        ({"vectors": 257}, "vectors must be from 1 to 256, got 257"),
        ({"table_bits": 33}, "table_bits must be from 2 to 32, got 33"),
        ({"row_bytes": 4096, "vectors": 16}, "needs 288 Mbit .* use fewer vectors"),
    ],
)
def test_bad_parameters_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        WeightedSumParams(**{"row_bytes": 4} | settings)


def test_numpy_integers_make_the_same_design():
    params = WeightedSumParams(row_bytes=np.uint8(200), port_bits=np.int64(64))
    plain = WeightedSumParams(row_bytes=200, port_bits=64)
    assert json.dumps(params.describe()) == json.dumps(plain.describe())


@pytest.mark.parametrize(
    ("tables", "codes", "message"),
    [
        (TABLES.astype(float), CODES, "tables must be int32 .* got float64"),
        (TABLES, CODES[0], r"codes must be uint8 of shape \(rows, row_bytes\)"),
        (TABLES[:, :, :100], CODES, "16 or 256 levels"),
        (TABLES[:0], CODES, "at least one vector"),
        (TABLES[:, :, :16], CODES, "rows of 16 bits, but the codes have 32"),
        (TABLES[:, :3], CODES[:, :3], "takes 32-bit rows .* have 24-bit rows"),
        (np.zeros((1, 8, 16), np.int32), CODES, "in 8-bit windows, .* in 4-bit windows"),
        (np.zeros((2, 4, 256), np.int32), CODES, "needs vectors=2, but the bitstream has 1"),
        (TABLES + 2**17, CODES, "needs table_bits=19, but the bitstream has 18"),
        (TABLES - 2**17 - 1, CODES, "needs table_bits=19"),
    ],
)
def test_a_job_that_is_malformed_or_does_not_fit_is_refused(tables, codes, message):
    with pytest.raises(ValueError, match=message):
        next(pack(PARAMS, WeightedSumJob(tables, codes)))


def test_tables_are_sent_in_the_documented_order():
    params = WeightedSumParams(row_bytes=18, window_bits=4, vectors=3, port_bits=64)
    job = weighted_sum_job(params, 0)
    words = next(pack(params, job)).data[64:].view("<i4")
    slice_windows, lines, per_beat = 18, 2 * 16, 2
    for (vector, window, level), entry in np.ndenumerate(job.tables):
        line = window // slice_windows * 16 + level
        word = window % slice_windows * 3 + vector
        assert words[(word // per_beat * lines + line) * per_beat + word % per_beat] == entry


def test_packets_stay_small_however_many_rows_there_are():
    codes = np.broadcast_to(np.uint8(1), (10**12, 4))
    assert WeightedSumJob(TABLES, codes).rows == 10**12
    requests = pack(PARAMS, WeightedSumJob(TABLES, codes[: 10**7]))
    assert max(max(r.data.size, r.reply_limit) for r in requests) == 2**22 + 64


@pytest.mark.parametrize("count", [0, 1, 3])
def test_missing_or_surplus_replies_are_noticed(count):
    job = weighted_sum_job(PARAMS, 3)
    replies = [Reply(data) for data in traffic(PARAMS, job)[1] * 2]
    with pytest.raises(LinkError, match=f"sent 2 requests and got {count} replies"):
        unpack(PARAMS, job, replies[:count])


@given(st.sampled_from(PORT_WIDTHS), st.integers(1, 300), st.integers(1, 40))
def test_every_size_streams_at_the_rate_of_its_busier_port(port_bits, row_bytes, vectors):
    params = WeightedSumParams(port_bits=port_bits, row_bytes=row_bytes, vectors=vectors)
    rows = 64 * params.lookup.rows
    beats = rows * max(row_bytes, 4 * vectors) // params.port_bytes
    assert run_cycles(params, 3 * rows) - run_cycles(params, 2 * rows) == beats
