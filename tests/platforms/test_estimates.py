import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.estimates import TARGET, compare
from quadir_hw.kernel import PORT_WIDTHS
from quadir_hw.reconstruct.params import ReconstructParams
from quadir_hw.spmv.params import SpmvParams
from quadir_hw.weighted_sum.params import WeightedSumParams
from quadir_platforms.estimates import estimate
from quadir_platforms.estimates.families import FABRICS

BLOCK_BITS = 20 << 10  # the largest of any family
ULTRA_BITS = 288 << 10
WIDE = {"latent_bits": 23, "basis_bits": 23}


@pytest.mark.parametrize(
    ("family", "params"),
    [
        ("xcup", WeightedSumParams(row_bytes=12, vectors=2, port_bits=64)),
        ("cyclonev", ReconstructParams(row_bytes=4, max_rank=3, max_columns=8, port_bits=32)),
        ("xc7", ReconstructParams(row_bytes=4, max_rank=7, max_columns=8, port_bits=32)),
        ("xc7", ReconstructParams(row_bytes=2, max_rank=5, max_columns=8, port_bits=32, **WIDE)),
        ("ecp5", SpmvParams(port_bits=32, tile_columns=1024)),
    ],
    ids=lambda value: getattr(value, "kernel", value),
)
def test_estimates_follow_the_gateware(family, params):
    result = compare(params, family)
    assert max(map(abs, result["errors"].values())) <= TARGET, result


@given(
    st.sampled_from(sorted(FABRICS)),
    st.integers(1, 256),
    st.integers(1, 16),
    st.sampled_from(PORT_WIDTHS),
)
def test_tables_always_get_enough_memory_and_no_multiplier(family, row_bytes, vectors, port_bits):
    params = WeightedSumParams(row_bytes=row_bytes, vectors=vectors, port_bits=port_bits)
    used = estimate(params, family)
    held = BLOCK_BITS * used["block_rams"] + ULTRA_BITS * used["ultra_rams"] + 64 * used["luts"]
    assert held >= params.lookup.memory_bits
    assert used["dsps"] == 0


def test_an_unknown_family_is_refused():
    with pytest.raises(ValueError, match=r"family must be one of .*'versal'"):
        estimate(SpmvParams(), "versal")
