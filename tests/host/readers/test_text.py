import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from quadir import read_rows, read_vectors
from quadir.readers import text

TABLE = np.random.default_rng(0).normal(scale=900, size=(30, 9)).round(4)


def lines_of(table, separator=",", decimal=".", style="{!r}"):
    return [
        separator.join(style.format(value).replace(".", decimal) for value in row)
        for row in np.asarray(table).tolist()
    ]


@pytest.fixture
def save(tmp_path):
    def save(lines, name="table.csv"):
        (tmp_path / name).write_text("\n".join(lines) + "\n")
        return tmp_path / name

    return save


@given(
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,", "|."]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from([[], ["Run 7, March"], ["# made by hand", ""], ["Survey", "Year: 2026"]]),
    header=st.booleans(),
    quoted=st.booleans(),
    trailing=st.booleans(),
    gaps=st.lists(st.integers(0, 30), max_size=3),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "cp1252"]),
    name=st.sampled_from(["a.csv", "A.CSV", "a.tsv", "a.txt", "a.csv.gz"]),
)
def test_every_way_of_saving_gives_the_same_matrix(
    tmp_path_factory, marks, newline, title, header, quoted, trailing, gaps, encoding, name
):
    separator, decimal = marks
    lines = lines_of(TABLE, separator, decimal, '"{!r}"' if quoted else "{!r}")
    for gap in gaps:
        lines.insert(gap, separator * 8 * (gap % 2))
    lines = title + [separator.join(f"µ{n}" for n in range(9))] * header + lines
    data = newline.join(line + separator * trailing for line in lines).encode(encoding)
    path = tmp_path_factory.mktemp("table") / name
    path.write_bytes(gzip.compress(data) if name.endswith("gz") else data)
    np.testing.assert_array_equal(read_rows(path), TABLE)


def test_digit_grouping_is_read_in_both_conventions(save):
    english = lines_of(TABLE, ",", style='"{:,.4f}"')
    german = [line.replace('","', '";"').translate(str.maketrans(",.", ".,")) for line in english]
    np.testing.assert_array_equal(read_rows(save(english)), TABLE)
    np.testing.assert_array_equal(read_rows(save(german)), TABLE)


def test_a_comma_that_may_group_digits_needs_the_decimal_option(save):
    path = save(["1,234\t5", "7\t2,500"])
    with pytest.raises(ValueError, match="--decimal"):
        read_rows(path)
    assert read_rows(path, decimal=".").tolist() == [[1234, 5], [7, 2500]]
    assert read_rows(path, decimal=",").tolist() == [[1.234, 5], [7, 2.5]]


@pytest.mark.parametrize("separator", ";\t")
def test_a_point_that_may_group_digits_needs_the_decimal_option(save, separator):
    path = save([f"875{separator}1.250", f"12.000{separator}3"])
    with pytest.raises(ValueError, match="--decimal"):
        read_rows(path)
    assert read_rows(path, decimal=",").tolist() == [[875, 1250], [12000, 3]]


@pytest.mark.parametrize("late", ["1.6", "1,6"])
def test_a_fraction_after_a_long_run_of_integers_is_kept(save, monkeypatch, late):
    monkeypatch.setattr(text, "BLOCK_BYTES", 1000)
    rows = read_rows(save(["3;9;4"] * 5000 + [f"2;{late};7"]))
    assert rows.shape == (5001, 3)
    assert rows[-1].tolist() == [2, 1.6, 7]


@pytest.mark.parametrize(("line", "column"), [(0, 0), (0, 4), (1, 8), (29, 0)])
@pytest.mark.parametrize("cell", ["", "NA", "oops", "#DIV/0!", "(1.5)"])
def test_a_faulty_cell_is_located_even_in_the_first_row(save, line, column, cell):
    rows = [row.split(",") for row in lines_of(TABLE)]
    rows[line][column] = cell
    with pytest.raises(ValueError, match=f"table.csv: line {line + 1}, column {column + 1}"):
        read_rows(save(map(",".join, rows)))


@pytest.mark.parametrize("line", [0, 12, 29])
@pytest.mark.parametrize("cells", [8, 10])
def test_a_row_of_another_length_is_located(save, line, cells):
    lines = lines_of(TABLE)
    lines[line] = ",".join(["1.5"] * cells)
    with pytest.raises(ValueError, match=f"line {line + 1} has {cells} cells"):
        read_rows(save(lines))


@pytest.mark.parametrize(
    ("heading", "label", "cause"),
    [("name", "s{}", "holds text"), ("", "{}", "row numbers"), ("Sample ID", "7{}7", "IDs")],
)
def test_label_columns_are_refused_until_dropped(save, heading, label, cause):
    lines = [f"{label.format(n)},{line}" for n, line in enumerate(lines_of(TABLE))]
    path = save([f"{heading},a,b,c,d,e,f,g,h,i", *lines])
    with pytest.raises(ValueError, match=f"column 1.*{cause}.*--drop-columns 1"):
        read_rows(path)
    np.testing.assert_array_equal(read_rows(path, drop_columns=[1]), TABLE)
    np.testing.assert_array_equal(read_rows(path, columns=["C", "7-8"]), TABLE[:, [2, 5, 6]])


@pytest.mark.parametrize("labels", [np.arange(9), np.linspace(400, 700, 9), -(np.arange(9.0) ** 2)])
def test_a_header_of_numbers_does_not_pass_as_a_sample(save, labels):
    path = save(lines_of([labels]) + lines_of(TABLE))
    with pytest.raises(ValueError, match="--header"):
        read_rows(path)
    np.testing.assert_array_equal(read_rows(path, header=True), TABLE)
    assert len(read_rows(path, header=False)) == 31


def test_rows_that_all_rise_are_data(save):
    rising = np.sort(TABLE, axis=1)
    np.testing.assert_array_equal(read_rows(save(lines_of(rising))), rising)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"a,b\n", "no numbers"), ("1,2".encode("utf-16"), "UTF-8")],
)
def test_files_without_a_table_are_refused(tmp_path, content, cause):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        read_rows(tmp_path / "a.csv")


def test_files_with_different_headings_are_not_joined(save):
    first, second = save(["a,b", "1.5,2"], "1.csv"), save(["b,a", "2,1.5"], "2.csv")
    with pytest.raises(ValueError, match="headings differ"):
        read_rows([first, second])


VECTOR = TABLE[0]


@pytest.mark.parametrize(
    "lines",
    [
        lines_of([VECTOR]),
        lines_of([VECTOR], ";", ","),
        lines_of(VECTOR[:, None]),
        ["weight", *lines_of(VECTOR[:, None])],
        ["0", *lines_of(VECTOR[:, None])],
        lines_of([range(9), VECTOR]),
        [f"band {n},{value}" for n, value in enumerate(VECTOR)],
        ["Filter bank,", "name,weight", *(f"band {n},{value}" for n, value in enumerate(VECTOR))],
        ["weight,note", *(f"{value},checked" for value in VECTOR)],
        [",weight", *(f"{n},{value}" for n, value in enumerate(VECTOR))],
        [",0", *(f"{n},{value}" for n, value in enumerate(VECTOR))],
    ],
)
def test_one_vector_however_it_is_saved(save, lines):
    np.testing.assert_array_equal(read_vectors(save(lines), 9), VECTOR)


def test_several_vectors_as_rows_or_columns(save):
    for table in (TABLE[:3], TABLE[:3].T):
        np.testing.assert_array_equal(read_vectors(save(lines_of(table)), 9), TABLE[:3].T)


def test_one_column_of_decimal_commas_is_not_taken_for_two_vectors(save):
    with pytest.raises(ValueError, match="decimal comma"):
        read_vectors(save(lines_of(VECTOR[:, None], decimal=",")), 9)


def test_vectors_of_the_wrong_length_or_with_nan_are_refused(save):
    with pytest.raises(ValueError, match="needs 8 values"):
        read_vectors(save(lines_of([VECTOR])), 8)
    with pytest.raises(ValueError, match=r"value 2 .* NaN"):
        read_vectors(save(["1.5", "nan", "2"]), 3)


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
def test_numpys_commented_header_names_the_right_columns(tmp_path, delimiter):
    path, table = tmp_path / "a.txt", np.c_[np.arange(30) % 7, TABLE[:, :2]]
    np.savetxt(path, table, "%.17g", delimiter, header=delimiter.join("abc"))
    np.testing.assert_array_equal(read_rows(path, columns=["a", "c"]), table[:, ::2])


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("width", [1, 3])
def test_a_row_of_empty_cells_keeps_its_place_among_missing_rows(tmp_path, separator, width):
    frame = pd.DataFrame(TABLE[:, :width], columns=list("abc")[:width])
    frame.iloc[[0, 7, 29]] = np.nan
    frame.to_csv(tmp_path / "a.csv", sep=separator, index=False)
    assert np.flatnonzero(read_rows(tmp_path / "a.csv", missing=np.nan).missing).tolist() == [
        0,
        7,
        29,
    ]
    np.testing.assert_array_equal(read_rows(tmp_path / "a.csv"), frame.dropna())


@pytest.mark.parametrize("line", [",0,1,2", "# run 7"])
def test_a_header_alone_is_refused(save, line):
    with pytest.raises(ValueError, match=r"no rows|no numbers"):
        read_rows(save([line]))


@pytest.mark.parametrize("lines", [["c,3.5", "a,1.5", "b,2.5"], ["c,a,b", "3.5,1.5,2.5"]])
def test_named_weights_in_another_order_are_refused(save, lines):
    with pytest.raises(ValueError, match="'c' in place 1"):
        read_vectors(save(lines), 3, headings=["a", "b", "c"])
    assert read_vectors(save(lines), 3, headings=["C", "A", "B"]).tolist() == [3.5, 1.5, 2.5]


@pytest.mark.parametrize("style", ["{}%", "({})", "${}"])
def test_a_vector_that_is_not_written_as_numbers_is_refused_and_not_dropped(save, style):
    lines = ["first,second", *(f"{value},{style.format(abs(value))}" for value in VECTOR)]
    with pytest.raises(ValueError, match=r"line 2, column 2 .* is not a number"):
        read_vectors(save(lines), 9)
