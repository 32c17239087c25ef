"""Jobs and codecs made from random numbers, so that device tests need fit nothing."""

import numpy as np

from quadir.codecs.decoder import Decoder
from quadir.codecs.form import AdditiveForm
from quadir_hw.reconstruct.job import ReconstructJob
from quadir_hw.weighted_sum.job import WeightedSumJob


def random_codes(rows, row_bytes, seed=0):
    """Random rows, after one of all zeros and one of all ones."""
    codes = np.random.default_rng(seed).integers(0, 256, (rows, row_bytes), np.uint8)
    codes[:1], codes[1:2] = 0, 255
    return codes


def random_tables(vectors, row_bytes, window_bits, low, high, seed):
    """Tables whose first and last levels are the extremes."""
    shape = (vectors, row_bytes * 8 // window_bits, 1 << window_bits)
    tables = np.random.default_rng(seed).integers(low, high, shape, np.int32, endpoint=True)
    tables[:, :, 0], tables[:, :, -1] = low, high
    return tables


def sum_job(rows=50, row_bytes=4, window_bits=8, vectors=1, bits=18, seed=0):
    half = 1 << (bits - 1)
    tables = random_tables(vectors, row_bytes, window_bits, -half, half - 1, seed)
    return WeightedSumJob(tables, random_codes(rows, row_bytes, seed))


def row_job(rows=20, row_bytes=2, window_bits=8, rank=3, columns=5, bits=18, seed=0):
    limit = (1 << (bits - 1)) - 1
    entry = limit // (row_bytes * 8 // window_bits)
    tables = random_tables(rank, row_bytes, window_bits, -entry, entry, seed)
    basis = np.random.default_rng(seed).integers(-limit, limit, (rank, columns), np.int32)
    basis[:, 0] = limit
    return ReconstructJob(tables, random_codes(rows, row_bytes, seed), basis)


def random_codec(row_bytes=4, window_bits=8, rank=6, columns=11, error=0.1, scales=1.0, seed=0):
    """A codec whose columns have sizes `scales`, and independent errors of `error * scales`."""
    rng = np.random.default_rng(seed)
    scales = np.broadcast_to(scales, columns)
    windows = row_bytes * 8 // window_bits
    books = rng.normal(3, 1, (windows, 1 << window_bits, rank)) * np.geomspace(1, 1e-3, rank)
    basis = rng.normal(size=(rank, columns)) * scales
    codec = Decoder()
    codec.form_ = AdditiveForm.from_codebooks(rng.normal(size=columns) * scales, basis, list(books))
    codec.algorithm, codec.emphasis_ = "random", None
    codec.error_sketch_ = np.diag(error * scales)
    return codec


def rms(values, axis=None):
    return np.sqrt(np.mean(np.square(values), axis=axis))
