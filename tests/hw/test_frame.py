"""Malformed packets and resets, on both dense kernels."""

import numpy as np
import pytest

from quadir_hw.catalogue import identify
from quadir_hw.link import Request
from quadir_hw.packet import Command, ErrorCode, make_reply, make_request, read_status
from quadir_hw.reconstruct.params import ReconstructParams
from quadir_hw.weighted_sum.params import WeightedSumParams
from quadir_sim.links import open_link
from tests.hw.dense import check_job, random_job, traffic

DESIGNS = {
    "row over beats": WeightedSumParams(row_bytes=8, window_bits=4, port_bits=32),
    "rows in a beat": WeightedSumParams(row_bytes=6, window_bits=4, port_bits=128),
    "widest port": WeightedSumParams(row_bytes=8, window_bits=4),
    "reconstruct": ReconstructParams(
        row_bytes=3, window_bits=4, max_rank=2, max_columns=3, port_bits=64, multipliers=3
    ),
}


@pytest.fixture(scope="module", params=DESIGNS.values(), ids=DESIGNS)
def params(request):
    return request.param


@pytest.fixture(scope="module", params=[0.0, 0.4], ids=["steady", "paused"])
def link(request, params):
    with open_link("cocotb", params, gap=request.param, stall=request.param) as link:
        yield link


def with_word(request, index, value):
    data = request.data.copy()
    data.view("<u4")[index] = value
    return Request(data, request.reply_limit)


def resized(request, size):
    return Request(np.resize(request.data, size), request.reply_limit)


def errors(link, *requests):
    return [read_status(reply).error for reply in link.exchange(requests)]


def test_identify_names_the_design_and_keeps_the_tables(link, params):
    (load, run), expected = traffic(params, random_job(params, 5))
    assert identify(link) == params
    link.check([load, make_request(Command.IDENTIFY), run], [expected[0], *expected])


def test_a_malformed_run_gets_its_error_and_the_next_run_is_right(link, params):
    (load, run), expected = traffic(params, random_job(params, 40))
    size, beat = 40 * params.row_bytes, params.port_bytes
    cases = [
        (with_word(run, 0, 3), ErrorCode.UNKNOWN_COMMAND),
        (with_word(run, 0, 1 << 31 | Command.RUN), ErrorCode.UNKNOWN_COMMAND),
        (make_request(255), ErrorCode.UNKNOWN_COMMAND),
        (Request(np.full(192, 255, np.uint8), 64), ErrorCode.UNKNOWN_COMMAND),
        (with_word(run, 0, Command.IDENTIFY), ErrorCode.WRONG_LENGTH),
        (with_word(run, 1, size - 1), ErrorCode.WRONG_LENGTH),
        (with_word(run, 1, size - params.row_bytes // 2), ErrorCode.WRONG_LENGTH),
        (with_word(run, 1, 2**32 - 1), ErrorCode.EARLY_LAST),
        (resized(run, beat), ErrorCode.EARLY_LAST),
        (resized(run, 64), ErrorCode.EARLY_LAST),
        (resized(run, 64 + beat), ErrorCode.EARLY_LAST),
        (resized(run, run.data.size - beat), ErrorCode.EARLY_LAST),
        (resized(run, run.data.size + beat), ErrorCode.LATE_LAST),
        (resized(run, run.data.size + 192), ErrorCode.LATE_LAST),
        (with_word(run, 1, 0), ErrorCode.LATE_LAST),
        (resized(make_request(Command.IDENTIFY), 128), ErrorCode.LATE_LAST),
    ]
    assert errors(link, load) == [ErrorCode.OK]
    for number, (request, error) in enumerate(cases):
        refusal, reply = link.exchange([request, run])
        assert refusal.data[-64:].tobytes() == make_reply(params, error=error).tobytes(), number
        np.testing.assert_array_equal(reply.data, expected[1], f"after case {number}")


def test_a_failed_load_leaves_no_tables_to_run_with(link, params):
    job = random_job(params, 3, seed=1)
    (load, run), _ = traffic(params, job)
    for request, error in [
        (make_request(Command.LOAD), ErrorCode.WRONG_LENGTH),
        (make_request(Command.LOAD, load.data[128:]), ErrorCode.WRONG_LENGTH),
        (resized(load, 128), ErrorCode.EARLY_LAST),
        (resized(load, load.data.size + 64), ErrorCode.LATE_LAST),
    ]:
        assert errors(link, request, run) == [error, ErrorCode.NOT_LOADED]
        check_job(link, params, job)


@pytest.mark.parametrize("clocks", [1, 7, 24, 45])
def test_reset_in_mid_stream_forgets_the_job_and_the_tables(link, params, clocks):
    (load, run), _ = traffic(params, random_job(params, 600))
    assert errors(link, load) == [ErrorCode.OK]
    link.reset_during(run, clocks)
    assert errors(link, traffic(params, random_job(params, 1))[0][1]) == [ErrorCode.NOT_LOADED]
    link.reset_during(load, min(clocks, 15))
    check_job(link, params, random_job(params, 9, seed=clocks))
