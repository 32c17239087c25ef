"""Requests written by hand from docs/spmv-unit.md, well formed and not."""

import numpy as np
import pytest

from quadir_hw.packet import Command, ErrorCode, make_request, read_results, read_status
from quadir_hw.spmv.params import SpmvParams
from quadir_sim.links import open_link
from tests.hw.spmv.cases import check_product, scattered, with_values

PARAMS = SpmvParams(port_bits=64, tile_columns=8, table_entries=4, formats=("csr", "coo", "dia"))
SKIP, VECTOR, TABLE, DIAGONALS, CSR, COO, DIA, ELL = range(8)


@pytest.fixture(scope="module")
def bench():
    with open_link("cocotb", PARAMS, gap=0.3, stall=0.3) as link:
        yield link


def word(*fields):
    """Fields are (value, bits), from bit 0."""
    total = 0
    for value, bits in reversed(fields):
        total = total << bits | value % (1 << bits)
    return total


def segment(operation, *words, tabled=0, width=1, column=0):
    control = word((operation, 3), (tabled, 1), (len(words), 28), (width - 1, 16), (column, 16))
    return [control, *words]


def entries(operation, *values):
    return segment(operation, *np.array(values, np.int32).view(np.uint64).tolist())


def send(link, words, command=Command.RUN):
    (reply,) = link.exchange([make_request(command, np.array(words, np.uint64), result_bytes=4096)])
    return reply


X = entries(VECTOR, 1, 10, 100, 1000)

# Each is the matrix [[2, -3, 0, 0], [0, 0, 5, 0]]. Three slots have 19 bits each, and four 14.
ENCODINGS = {
    "csr": segment(
        CSR,
        word(
            *[(2, 2), (2, 5)],
            *[(0, 1), (-1, 2), (2, 16)],
            *[(1, 1), (1, 2), (-3, 16)],
            *[(1, 1), (1, 2), (5, 16)],
        ),
        column=1,
    ),
    "coo with a table": entries(TABLE, 5, -3, 2, 0)
    + segment(
        COO,
        word(
            *[(2, 2), (2, 5)],
            *[(0, 8), (0, 2), (2, 9)],
            *[(0, 8), (1, 2), (1, 9)],
            *[(1, 8), (1, 2), (0, 9)],
        ),
        tabled=1,
    ),
    "dia": segment(DIAGONALS, word((0, 16), (1, 16)))
    + segment(DIA, word((3, 2), (0, 5), (2, 14), (-3, 14), (0, 14), (5, 14)), width=2),
}


@pytest.mark.parametrize("name", ENCODINGS)
def test_the_documented_encoding(bench, name):
    reply = send(bench, [*X, *segment(SKIP, 2**64 - 1), *ENCODINGS[name]])
    assert read_results(PARAMS, reply).view(np.int64).tolist() == [-28, 500, 0, 0, 0, 0, 0, 0]


MALFORMED = {
    "x overruns its buffer": entries(VECTOR, *range(10)),
    "the table overruns its buffer": entries(TABLE, *range(6)),
    "two words of diagonals": segment(DIAGONALS, 0, 0),
    "a format that was not built": X + segment(ELL, 0),
    "a segment cut short": X + segment(CSR, *[0] * 20)[:5],
}


@pytest.mark.parametrize("name", MALFORMED)
def test_a_malformed_body_is_reported_and_the_next_product_is_right(bench, name):
    assert read_status(send(bench, MALFORMED[name])).error == ErrorCode.BAD_PAYLOAD
    check_product(bench, PARAMS, with_values(scattered(5, 12, 20)), "csr")


def test_a_row_left_open_does_not_leak_into_the_next_product(bench):
    send(bench, X + segment(CSR, word((0, 2), (0, 5), (0, 1), (77, 55))))
    check_product(bench, PARAMS, with_values(scattered(5, 12, 20)), "coo")


@pytest.mark.parametrize(
    ("blocks", "error"), [(-1, ErrorCode.EARLY_LAST), (1, ErrorCode.LATE_LAST)]
)
def test_a_packet_of_the_wrong_length_is_reported(bench, blocks, error):
    request = make_request(Command.RUN, np.array(5 * X, np.uint64), result_bytes=64)
    data = np.resize(request.data, len(request.data) + 64 * blocks)
    (reply,) = bench.exchange([request._replace(data=data)])
    assert read_status(reply).error == error
    check_product(bench, PARAMS, with_values(scattered(5, 12, 20)), "dia")


def test_there_is_no_load_command(bench):
    assert read_status(send(bench, X, Command.LOAD)).error == ErrorCode.UNKNOWN_COMMAND
