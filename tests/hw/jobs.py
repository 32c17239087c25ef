"""Random integer jobs that use the whole range of a bitstream."""

import numpy as np

from quadir_hw.reconstruct.job import ReconstructJob
from quadir_hw.weighted_sum.job import WeightedSumJob


def random_codes(params, rows, rng):
    return rng.integers(0, 256, (rows, params.row_bytes), dtype=np.uint8)


def random_signed(bits, shape, rng):
    return rng.integers(-(1 << bits - 1), 1 << bits - 1, shape).astype(np.int32)


def weighted_sum_job(params, rows, seed=0, vectors=None):
    rng = np.random.default_rng(seed)
    shape = (vectors or params.vectors, params.windows, 1 << params.window_bits)
    tables = random_signed(params.table_bits, shape, rng)
    return WeightedSumJob(tables, random_codes(params, rows, rng))


def reconstruct_job(params, rows, seed=0, rank=None, columns=None):
    rng = np.random.default_rng(seed)
    rank, columns = rank or params.max_rank, columns or params.max_columns
    # Each window gets a share of the largest latent coordinate, so that no sum can exceed it.
    shares = rng.multinomial(
        (1 << params.latent_bits - 1) - 1, [1 / params.windows] * params.windows
    )
    shape = (rank, params.windows, 1 << params.window_bits)
    tables = rng.integers(-shares[:, None], shares[:, None] + 1, shape).astype(np.int32)
    basis = random_signed(params.basis_bits, (rank, columns), rng)
    return ReconstructJob(tables, random_codes(params, rows, rng), basis)
