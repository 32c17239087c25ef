import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

# Hypothesis also draws the literals of whichever of our modules are loaded. Its examples would then
# depend on the tests that ran before, whatever the seed.
providers.is_local_module_file = lambda path: False

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def no_adapted_selectors(tmp_path_factory):
    """What the developer has adapted must neither steer the tests nor be replaced by them."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        yield


@pytest.fixture(scope="session")
def spectra():
    """600 smooth rows of 24 columns, of which a few directions hold most of the energy."""
    rng = np.random.default_rng(0)
    shapes = np.cos(np.outer(np.arange(24), np.linspace(0, np.pi, 24)))
    rows = 50 + 10 * (rng.standard_normal((600, 24)) * 0.7 ** np.arange(24)) @ shapes
    return rows.astype(np.float32)
