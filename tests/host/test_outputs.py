import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays, floating_dtypes

from quadir.outputs import atomic_folder, write_rows, write_texts


@pytest.mark.parametrize(("name", "separator"), [("a.csv", ","), ("a.TSV", "\t")])
@given(rows=arrays(floating_dtypes(sizes=(32, 64), endianness="="), array_shapes(max_dims=2)))
def test_text_reads_back_to_the_same_numbers(tmp_path_factory, name, separator, rows):
    path = tmp_path_factory.mktemp("text") / name
    write_rows(path, (2 * len(rows), *rows.shape[1:]), [rows, rows])
    read = np.loadtxt(path, rows.dtype, delimiter=separator)
    np.testing.assert_array_equal(read.ravel(), np.tile(rows.ravel(), 2))


def write_as(command, folder, names, inputs=()):
    with atomic_folder(folder, command, inputs) as scratch:
        write_texts(scratch, dict.fromkeys(names, "ours"))
    return {path.name for path in folder.rglob("[!.]*") if path.is_file()}


def test_a_command_removes_only_its_own_unchanged_leftovers(tmp_path):
    write_as("build", tmp_path, ["script"])
    write_as("run", tmp_path, ["rtl/old", "edited", "input", "again", "deleted"])
    write_texts(tmp_path, {"edited": "user's", "notes": "ours"})
    (tmp_path / "deleted").unlink()
    lasting = {"script", "edited", "notes", "again"}
    assert write_as("run", tmp_path, ["again"], [tmp_path / "input"]) == {*lasting, "input"}
    assert write_as("run", tmp_path, ["again"]) == lasting


def test_a_failed_command_removes_nothing(tmp_path):
    write_as("run", tmp_path, ["old"])
    with pytest.raises(KeyboardInterrupt), atomic_folder(tmp_path, "run"):
        raise KeyboardInterrupt
    assert (tmp_path / "old").exists()


@pytest.mark.parametrize(
    ("old", "new"), [('"old"', '"../old"'), ('"version": 1', '"version": 2'), ("{", "")]
)
def test_a_record_that_is_damaged_or_points_outside_removes_nothing(tmp_path, old, new):
    write_texts(tmp_path, {"old": "ours"})
    write_as("run", tmp_path / "out", ["old"])
    record = tmp_path / "out/.quadir-run.json"
    record.write_text(record.read_text().replace(old, new))
    assert write_as("run", tmp_path / "out", ["new"]) == {"old", "new"}
    assert (tmp_path / "old").exists()
