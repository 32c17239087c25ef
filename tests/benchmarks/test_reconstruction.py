import numpy as np
import pytest

from benchmarks.reconstruction import run


def test_a_look_alike_goes_through_the_gateware_and_the_cap_has_a_cost():
    images = np.random.default_rng(0).normal(128, 30, (400, 9)).clip(0, 255).astype(np.uint8)
    report = run(images, bits=16, max_rank=2, simulator="amaranth")
    assert (report["mismatches"], report["rank"]["capped"]) == (0, 2)
    assert report["cap_cost_db"] > 1
    assert report["snr_db"]["gateware"] == pytest.approx(report["snr_db"]["capped"], abs=0.01)
