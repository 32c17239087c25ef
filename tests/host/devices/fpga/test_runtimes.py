"""Each vendor's runtime is loaded only in a process of its own, which runs one file of tests."""

import sys
from pathlib import Path

import pytest

from quadir_sim import tools
from tests.vendor_runtimes import intel_environment, xrt_environment


@pytest.mark.parametrize(
    ("file", "environment"), [("on_xrt.py", xrt_environment), ("on_intel.py", intel_environment)]
)
def test_on_the_vendors_runtime(file, environment, tmp_path):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    command += [f"--basetemp={tmp_path / 'tests'}", Path(__file__).with_name(file)]
    variables = environment(tmp_path) | {"PYTEST_ADDOPTS": ""}
    with tools.started(command, env=variables, stdout=sys.stdout) as process:
        assert process.wait() == 0
