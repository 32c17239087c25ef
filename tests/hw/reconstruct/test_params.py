"""Folding, parameters and jobs: everything on the host's side of the link."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quadir_hw.kernel import PORT_WIDTHS
from quadir_hw.reconstruct.cycles import run_cycles
from quadir_hw.reconstruct.job import ReconstructJob
from quadir_hw.reconstruct.packets import pack
from quadir_hw.reconstruct.params import ReconstructParams
from tests.hw.jobs import reconstruct_job

MNIST = {"row_bytes": 32, "max_rank": 64, "max_columns": 784}
SMALL = {"row_bytes": 2, "max_rank": 3, "max_columns": 5}
sizes = st.fixed_dictionaries(
    {
        "row_bytes": st.integers(1, 64),
        "max_rank": st.integers(1, 128),
        "max_columns": st.integers(1, 1000),
        "port_bits": st.sampled_from(PORT_WIDTHS),
    }
)


def port_cycles(params):
    return Fraction(max(4 * params.max_columns, params.row_bytes), params.port_bytes)


@settings(max_examples=100)
@given(sizes)
def test_with_no_budget_only_the_ports_limit_the_rate(sizes):
    params = ReconstructParams(**sizes)
    assert params.cycles_per_row() == port_cycles(params)
    assert params.multipliers == params.fold.multipliers
    assert ReconstructParams.from_identity(params.identity()) == params


@settings(max_examples=100)
@given(sizes, st.integers(1, 2000))
def test_a_budget_is_kept_and_a_folded_array_is_95_percent_busy(sizes, budget):
    params = ReconstructParams(**sizes, multipliers=budget)
    assert params.fold.multipliers <= budget
    assert params.cycles_per_row() == port_cycles(params) or params.busy >= 0.95


@given(sizes, st.none() | st.integers(1, 2000), st.data())
def test_the_stated_cycles_per_row_are_those_of_a_long_run(sizes, budget, data):
    params = ReconstructParams(**sizes, multipliers=budget)
    job = [data.draw(st.integers(1, most)) for most in (params.max_rank, params.max_columns)]
    rows = 64 * params.fold.rows
    extra = run_cycles(params, 3 * rows, *job) - run_cycles(params, 2 * rows, *job)
    assert extra == rows * params.cycles_per_row(*job)


@pytest.mark.parametrize(
    ("budget", "built", "cycles"), [(None, 1024, 49), (156, 154, 336), (64, 64, 784), (1, 1, 50176)]
)
def test_folds_of_a_real_size(budget, built, cycles):
    params = ReconstructParams(**MNIST, multipliers=budget)
    assert (params.fold.multipliers, params.cycles_per_row()) == (built, cycles)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"max_rank": 0}, "max_rank must be from 1 to 1024, got 0"),
        ({"max_columns": 10**9}, "max_columns must be from 1 to 65536"),
        ({"multipliers": 0}, "multipliers must be from 1"),
        ({"latent_bits": 33}, "latent_bits must be from 2 to 32, got 33"),
        ({"row_bytes": 256, "max_rank": 500}, "Mbit of on-chip memory .* smaller max_rank"),
    ],
)
def test_bad_parameters_are_named(changes, message):
    with pytest.raises(ValueError, match=message):
        ReconstructParams(**SMALL | changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"max_rank": 4}, "rank 4 and the bitstream holds 3; fit the codec with max_rank=3"),
        ({"max_columns": 6}, "needs max_columns=6, but the bitstream has 5"),
        ({"latent_bits": 20}, "needs latent_bits=20"),
        ({"basis_bits": 24}, "needs basis_bits=24"),
        ({"row_bytes": 3}, "takes 16-bit rows"),
    ],
)
def test_a_larger_job_is_refused_and_has_a_bitstream_of_its_own(changes, message):
    larger = ReconstructParams(**SMALL | changes)
    job = reconstruct_job(larger, 1)
    with pytest.raises(ValueError, match=message):
        next(pack(ReconstructParams(**SMALL), job))
    assert ReconstructParams.for_job(job) == larger


def job_of(entry, coefficient, rank=1, windows=1):
    tables = np.full((rank, windows, 256), entry, np.int32)
    basis = np.full((rank, 1), coefficient, np.int32)
    return ReconstructJob(tables, np.zeros((1, windows), np.uint8), basis)


@pytest.mark.parametrize(
    ("entry", "coefficient", "shift"),
    [(0, 0, 0), (1, 2**31 - 1, 0), (2, 2**30, 1), (-1, -(2**31), 1), (2**31 - 1, -(2**31), 31)],
)
def test_the_shift_is_the_least_that_keeps_rows_in_32_bits(entry, coefficient, shift):
    assert job_of(entry, coefficient).shift == shift


def test_a_job_that_could_overflow_is_refused():
    with pytest.raises(ValueError, match="latent coordinates must fit 32 bits, these need 33"):
        job_of(2**30, 1, windows=2)
    with pytest.raises(ValueError, match="must fit 63 bits, this one could need 69"):
        job_of(2**31 - 1, 2**31 - 1, rank=64)
    job = job_of(1, 1)
    with pytest.raises(ValueError, match=r"basis needs 1 rows.*got shape \(2, 1\)"):
        ReconstructJob(job.tables, job.codes, np.ones((2, 1), np.int32))
