"""`quadir profile` and the other kernels on a simulated board."""

from functools import partialmethod

import pytest

from quadir.devices.serial_link import SerialLink
from quadir_hw.reconstruct.params import ReconstructParams
from quadir_hw.spmv.params import SpmvParams
from tests.uart.board import CLOCK_HZ, SMALL_SUM, SimulatedBoard, on_verilator


@pytest.fixture
def profile(cli, monkeypatch):
    monkeypatch.setattr(SerialLink, "__init__", partialmethod(SerialLink.__init__, timeout=60))

    def profile(params, options):
        with SimulatedBoard(on_verilator(params)) as board:
            report = cli.report(f"profile --device serial:{board.port} {options}")
        assert report["stream"]["mismatches"] == report["replay"]["mismatches"] == 0
        return report

    return profile


def test_the_kernels_own_rate_is_a_beat_a_clock(profile):
    report = profile(SMALL_SUM, "data.npy --rows 300 --effort low")
    assert (report["bits_per_row"], report["window_bits"]) == (32, 4)
    assert 0.8 * CLOCK_HZ < report["replay"]["rows_per_second"] < CLOCK_HZ


def test_reconstruction(profile):
    params = ReconstructParams(
        row_bytes=1, window_bits=4, max_rank=2, max_columns=24, multipliers=1, port_bits=32
    )
    report = profile(params, "data.npy --rows 10 --effort low")
    assert 480 < report["replay"]["cycles"] < 600


def test_a_sparse_product(profile):
    assert profile(SpmvParams(port_bits=32), "")["replay"]["nonzeros"] > 20
