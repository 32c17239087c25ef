import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quadir_hw.kernel import PORT_WIDTHS
from quadir_hw.packet import Command, ErrorCode, make_reply, make_request
from quadir_hw.reconstruct.cycles import run_cycles
from quadir_hw.reconstruct.job import ReconstructJob
from quadir_hw.reconstruct.params import ReconstructParams
from quadir_sim.links import open_link
from tests.hw.dense import PAUSES, check_job, check_timed_job, clocks, measure_latency
from tests.hw.jobs import reconstruct_job


def design(rank, columns, *, row_bytes=3, window_bits=4, port_bits=128, **others):
    sizes = {"row_bytes": row_bytes, "window_bits": window_bits, "port_bits": port_bits}
    return ReconstructParams(max_rank=rank, max_columns=columns, **sizes, **others)


UNFOLDED = {
    "whole beats": design(4, 16, window_bits=8),
    "rows across beats": design(3, 11),
    "rows in a beat": design(2, 3, port_bits=256),
    "widest port": design(2, 35, port_bits=512),
}
FOLDED = {
    "one multiplier": design(3, 5, multipliers=1),
    "part of the rank": design(6, 4, multipliers=3),
    "part of each": design(4, 9, multipliers=6),
}


def cycles_for_32_rows(params):
    with open_link("cocotb", params) as link:
        few, many = (
            check_timed_job(link, params, reconstruct_job(params, rows, seed=rows))
            for rows in (16 * params.fold.rows, 16 * params.fold.rows + 32 * params.fold.rows)
        )
    return (many - few) / params.fold.rows


@pytest.mark.parametrize("params", UNFOLDED.values(), ids=UNFOLDED)
def test_enough_multipliers_give_a_full_output_beat_on_every_clock(params):
    assert cycles_for_32_rows(params) == 32 * params.max_columns * 4 / params.port_bytes


@pytest.mark.parametrize("params", FOLDED.values(), ids=FOLDED)
def test_a_folded_array_keeps_its_multipliers_busy(params):
    cycles = cycles_for_32_rows(params)
    assert cycles == 32 * params.cycles_per_row()
    assert 32 * params.max_rank * params.max_columns >= 0.95 * params.multipliers * cycles


@pytest.mark.parametrize(("gap", "stall"), PAUSES)
@pytest.mark.parametrize("name", ["rows across beats", "rows in a beat", "part of each"])
def test_jobs_of_different_sizes_follow_one_another_under_gaps_and_stalls(name, gap, stall):
    params = (UNFOLDED | FOLDED)[name]
    sizes = [(1, None, None), (53, None, None), (0, None, None), (7, 1, 1), (20, 2, 2)]
    with open_link("cocotb", params, gap=gap, stall=stall) as link:
        for rows, rank, columns in sizes:
            check_job(link, params, reconstruct_job(params, rows, rows, rank, columns))


@pytest.mark.parametrize(
    ("rank", "latent_bits", "basis_bits"), [(1, 3, 2), (4, 18, 18), (3, 32, 18), (2, 31, 32)]
)
def test_the_largest_products_do_not_wrap(rank, latent_bits, basis_bits):
    params = design(
        rank, 2, row_bytes=1, port_bits=32, latent_bits=latent_bits, basis_bits=basis_bits
    )
    latent, limit = (1 << latent_bits - 1) - 1, 1 << basis_bits - 1
    tables = np.zeros((rank, 2, 16), np.int32)
    tables[:, :, 0] = latent // 2, latent - latent // 2
    tables[:, :, 15] = -tables[:, :, 0]
    basis = np.array([[-limit, limit - 1]] * rank, np.int32)
    job = ReconstructJob(tables, np.array([[0], [255]], np.uint8), basis)
    with open_link("cocotb", params) as link:
        _, reply = check_job(link, params, job)
    exact = [rank * sign * latent * b for sign in (1, -1) for b in (-limit, limit - 1)]
    assert reply.data.view("<i4")[:4].tolist() == [value >> job.shift for value in exact]


def test_arguments_out_of_range_get_an_error_and_the_next_job_is_right():
    params = FOLDED["part of each"]
    job = reconstruct_job(params, 4)
    too_far = params.max_shift + 1
    with open_link("cocotb", params) as link:
        check_job(link, params, job)
        for arguments in (0, 9, 0), (5, 9, 0), (4, 0, 0), (4, 10, 0), (4, 9, too_far), (4, 265, 0):
            request = make_request(Command.RUN, job.codes, arguments=arguments)
            link.check([request], [make_reply(params, error=ErrorCode.BAD_ARGUMENT)])
        nothing = link.check([make_request(Command.RUN, arguments=(4, 9))], [make_reply(params)])
        check_timed_job(link, params, job)
    assert clocks(nothing) == run_cycles(params, 0, 4, 9)


@pytest.mark.parametrize("multipliers", [None, 2])
def test_the_stated_latency_is_the_measured_one(multipliers):
    params = design(4, 2, row_bytes=4, port_bits=32, multipliers=multipliers)
    assert measure_latency(params) == params.latency


@settings(max_examples=10)
@given(
    st.builds(
        design,
        st.integers(1, 5),
        st.integers(1, 24),
        row_bytes=st.integers(1, 12),
        port_bits=st.sampled_from(PORT_WIDTHS),
        latent_bits=st.integers(6, 30),
        basis_bits=st.integers(2, 30),
        multipliers=st.none() | st.integers(1, 30),
    ),
    st.data(),
)
def test_any_design_matches_the_golden_and_cycle_models(params, data):
    smaller = [data.draw(st.integers(1, most)) for most in (params.max_rank, params.max_columns)]
    with open_link("cocotb", params) as link:
        for size in [], smaller:
            rows = data.draw(st.integers(1, 40))
            check_timed_job(link, params, reconstruct_job(params, rows, rows, *size))
