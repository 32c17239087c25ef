import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays, floating_dtypes

from quadir.outputs import write_rows


@pytest.mark.parametrize(("name", "separator"), [("a.csv", ","), ("a.TSV", "\t")])
@given(rows=arrays(floating_dtypes(sizes=(32, 64), endianness="="), array_shapes(max_dims=2)))
def test_text_reads_back_to_the_same_numbers(tmp_path_factory, name, separator, rows):
    path = tmp_path_factory.mktemp("text") / name
    write_rows(path, (2 * len(rows), *rows.shape[1:]), [rows, rows])
    read = np.loadtxt(path, rows.dtype, delimiter=separator)
    np.testing.assert_array_equal(read.ravel(), np.tile(rows.ravel(), 2))
