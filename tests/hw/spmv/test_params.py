import numpy as np
import pytest

from quadir_hw.spmv.job import IntegerMatrix
from quadir_hw.spmv.params import SpmvParams


def test_sizes_follow_the_port():
    assert SpmvParams() == SpmvParams(lanes=32, tile_columns=65536, table_entries=4096)
    assert SpmvParams(port_bits=64).lanes == 4


def test_the_order_of_formats_does_not_make_another_unit():
    assert SpmvParams(formats=["ell", "csr", "ell"]) == SpmvParams(formats=("csr", "ell"))


def test_identity_gives_the_parameters_back():
    params = SpmvParams(port_bits=128, lanes=2, tile_columns=64, formats=("coo", "ell"))
    assert SpmvParams.from_identity([*params.identity(), 0, 0]) == params


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lanes": 24}, "lanes must be a power of two from 8 to 32 on a 512-bit port, got 24"),
        ({"lanes": 4}, "from 8 to 32"),
        ({"lanes": 8, "port_bits": 32}, "from 1 to 4"),
        ({"lanes": 16.0}, "lanes must be an integer"),
        ({"tile_columns": 1 << 17}, "tile_columns .* to 65536"),
        ({"table_entries": 16}, "table_entries .* from 32"),
        ({"formats": ()}, "one or more of"),
        ({"formats": ("csr", "bsr")}, "bsr"),
        ({"formats": "csr"}, "one or more of"),
    ],
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        SpmvParams(**options)


@pytest.mark.parametrize(
    ("indptr", "indices", "dtype", "message"),
    [
        ([0, 1, 2], [0, 1], np.int64, "must be int32"),
        ([0, 2], [0, 1], np.int32, "must have 3 entries"),
        ([0, 3, 2], [0, 1], np.int32, "never fall"),
        ([0, 1, 3], [0, 1], np.int32, "counts 3 entries"),
        ([0, 1, 2], [0, 3], np.int32, r"0\.\.2, got 0\.\.3"),
        ([0, 1, 2], [-1, 0], np.int32, r"got -1\.\.0"),
        ([0, 2, 2], [1, 0], np.int32, "sorted and distinct"),
        ([0, 0, 2], [1, 1], np.int32, "sorted and distinct"),
    ],
)
def test_a_malformed_matrix_is_refused(indptr, indices, dtype, message):
    with pytest.raises(ValueError, match=message):
        IntegerMatrix((2, 3), np.array(indptr), np.array(indices), np.ones(2, dtype))
