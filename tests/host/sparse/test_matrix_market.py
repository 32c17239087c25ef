import bz2
import gzip
import io

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from quadir import read_sparse
from quadir.sparse.readers import matrix_market
from quadir.sparse.readers.scanner import scan
from tests.host.sparse.cases import scattered

REAL, SYMMETRIC = "coordinate real general|", "coordinate real symmetric|"
PATTERN = "coordinate pattern symmetric|"
CLEAN = "%%MatrixMarket matrix coordinate real general\n% note\n2 3 2\n1 3 1.5\n2 1 -2\n"


@pytest.fixture
def read(tmp_path):
    """Reads the words after `matrix` in the banner and the lines after it, with `|` between."""

    def read(text):
        path = tmp_path / "a.mtx"
        path.write_text("%%MatrixMarket matrix " + text.replace("|", "\n"))
        return read_sparse(path).toarray().tolist()

    return read


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (REAL + "1 4 4|1 1 1.5D+03|1 2 +.5|1 3 -2.d-1|1 4 1E2", [[1500, 0.5, -0.2, 100]]),
        (REAL + "1 1 3|1 1 1|1 1 2|1 1 4", [[7]]),
        (REAL + "1 2 0", [[0, 0]]),
        (REAL + "1 1 1 % size||% between|1 1 2 % after|", [[2]]),
        ("coordinate integer general|1 2 2|1 1 2.0|1 2 -8589934592", [[2, -(2**33)]]),
        (PATTERN + "2 2 2|1 1|2 1", [[1, 1], [1, 0]]),
        (PATTERN + "2 2 2|1 2|2 1", [[0, 1], [1, 0]]),
        (SYMMETRIC + "2 2 2|1 2 3|2 2 4", [[0, 3], [3, 4]]),
        (SYMMETRIC + "2 2 3|2 1 3|1 2 3|2 2 4", [[0, 3], [3, 4]]),
        (SYMMETRIC + "2 2 2|2 1 3|2 1 3", [[0, 6], [6, 0]]),
        (SYMMETRIC + "3 3 2|2 1 3|2 3 5", [[0, 3, 0], [3, 0, 5], [0, 5, 0]]),
        ("coordinate real skew-symmetric|2 2 1|2 1 3", [[0, -3], [3, 0]]),
        ("coordinate real skew-symmetric|2 2 2|2 1 3|1 2 -3", [[0, -3], [3, 0]]),
        ("array real general|2 3|1|2|3|4|0|6", [[1, 3, 0], [2, 4, 6]]),
        ("array real symmetric|3 3|1|2|3|4|5|6", [[1, 2, 3], [2, 4, 5], [3, 5, 6]]),
        ("array real symmetric|2 2|1|2|2|3", [[1, 2], [2, 3]]),
        ("array integer skew-symmetric|3 3|1|2|3", [[0, -1, -2], [1, 0, -3], [2, 3, 0]]),
    ],
)
def test_reads_the_right_values(read, text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (PATTERN + "% 2 2 1|2 1", "size was read from the comment"),
        (SYMMETRIC + "2 2 1|1 0 1", "counting from 0"),
        (REAL + "2 2 2|1 0 1|0 1 1", "counting from 0"),
        (PATTERN + "2 2 1|2 1|core degree|3.5 3.25", "text from line 4"),
        (PATTERN + "2 2 1|2 1 7", "values were read as 1"),
    ],
)
def test_a_broken_file_with_one_reading_loads_with_a_note(read, text, note):
    with pytest.warns(UserWarning, match=note):
        assert read(text) == [[0, 1], [1, 0]]


@pytest.mark.filterwarnings("ignore:the size was read")
@pytest.mark.parametrize(
    ("text", "message"),
    [
        (REAL + "1 1 1|1 1 1,5", "line 3, '1 1 1,5': the value has a comma"),
        (REAL + "1 1 1|1 1 1.5x", "line 3.*not a number"),
        (REAL + "1 1 1|1 1 1.5e", "truncated"),
        (REAL + "1 1 1|1 1 1 2", "3 fields here, not 4"),
        (REAL + "1 1 1|1.5 1 1", "index 1.5 is not a whole number"),
        (REAL + "1 1 1|1 1 nan", "not finite"),
        (REAL + "1 1 1|1 1 -1e310", "not finite"),
        ("coordinate integer general|1 1 1|1 1 2.7", "'1 1 2.7': the value is not whole"),
        ("coordinate complex general|1 1 1|1 1 1 0", "complex"),
        (REAL + "2 2 1||3 1 1", r"line 4.*row index is out of range 1\.\.2"),
        (REAL + "2 2 1|1 99999999999999999999999 1", "column index is out of range"),
        (REAL + "2 2 1|-1 1 1", "index -1 is out of range"),
        (REAL + "3 3 2|1 1 1|0 2 1", "line 4: index 0 is out of range"),
        (REAL + "2 2 2|0 0 1|2 2 1", "index 0 is out of range"),
        (REAL + "2 2 2|1 1 1", "truncated.*declares 2 entries, but has 1"),
        (REAL + "2 2 2|1 1 1|2 2", "line 4.*truncated"),
        (REAL + "% nothing more", "truncated"),
        (REAL + "2 2 1|1 1 1|2 2 1", "line 4.*more entries than the 1 declared"),
        (REAL + "2 2 1|1 1 1|and more|2 2 1", "line 4"),
        (PATTERN + "% 2 2 2|2 1", "declares 2 entries"),
        (PATTERN + "2 1", "line 2 should give rows, columns, entries"),
        (SYMMETRIC + "2 2 2|2 1 3|1 2 4", r"\(2, 1\) is 3.0 and \(1, 2\) is 4.0"),
        (SYMMETRIC + "2 3 0", "2 rows and 3 columns"),
        ("array real general|2 2|1|2|3", "truncated"),
        ("coordinate real|1 1 0", "banner must give"),
        ("coordinate quaternion general|1 1 0", "field is 'quaternion'"),
        (REAL + "-1 1 0", "got -1 x 1"),
        (REAL + "1000000000000 1 1|1 1 1", "a matrix may have"),
        (REAL + "1 1 1000000000000|1 1 1", "entries, got 1000000000000"),
        (REAL + "200000000 1 1|1 1 1", "an entry for every hundred"),
        (REAL + "200000000 1 1000000000|1 1 1", "truncated"),
        ("array real general|1000000 1000000|1", "entries"),
    ],
)
def test_refusals_name_the_file_and_the_cause(read, text, message):
    with pytest.raises(ValueError, match=f"a.mtx: .*{message}"):
        read(text)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.mtx", CLEAN.replace("\n", "\r\n").encode("utf-8-sig")),
        ("a.mtx", CLEAN.replace("\n", "\r").replace(" ", " \t").encode()),
        ("a.mtx", CLEAN.replace("note", "café").encode("latin-1")),
        ("A.MTX", ("\n  " + CLEAN.upper()[1:].rstrip()).encode()),
        ("a.mtx.gz", gzip.compress(CLEAN.encode())),
        ("a.mtx.bz2", bz2.compress(CLEAN.encode())),
    ],
    ids=["windows", "tabs", "latin-1", "upper case", "gzip", "bzip2"],
)
def test_files_as_people_save_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert read_sparse(tmp_path / name).toarray().tolist() == [[0, 0, 1.5], [-2, 0, 0]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.mtx", b"", "no Matrix Market banner"),
        ("a.mtx", b"2\n1 1 1.0\n", "no Matrix Market banner"),
        ("a.mtx.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-12], "truncated"),
        ("a.mtx.gz", CLEAN.encode(), "not a .gz file"),
        ("a.tar.gz", b"", "unpack it"),
    ],
)
def test_other_files_are_refused(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read_sparse(tmp_path / name)


def test_a_file_of_many_blocks_agrees_with_scipy_and_counts_its_lines(monkeypatch):
    monkeypatch.setattr(matrix_market, "_BLOCK_CHARACTERS", 1000)
    matrix, stream = scattered(200, 150, decades=200), io.BytesIO()
    scipy.io.mmwrite(stream, matrix)
    lines = stream.getvalue().decode().splitlines()
    read = matrix_market.read_matrix_market(io.StringIO("\n".join(lines)))
    assert not (read != sp.csr_array(matrix)).nnz
    for fault in ("1 1 ?", "201 1 1", "0 1 1"):
        with pytest.raises(ValueError, match="line 901"):
            matrix_market.read_matrix_market(
                io.StringIO("\n".join([*lines[:900], fault, *lines[901:]]))
            )


@settings(max_examples=400)
@given(st.text("0123456789+-.eEdD,x", min_size=1, max_size=7) | st.floats().map(repr))
def test_a_value_is_read_as_python_reads_it_or_not_at_all(text):
    scanned = scan(f"1 2 {text}", 2, True)
    try:
        expected = [float(text.lower().replace("d", "e"))] if "n" not in text else []
    except ValueError:
        expected = []
    assert scanned.complete == bool(expected)
    np.testing.assert_array_equal(scanned.values, expected)
