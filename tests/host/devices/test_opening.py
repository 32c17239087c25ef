import subprocess
import sys

import pytest

from quadir import open_device
from quadir.devices.listing import list_devices
from quadir_sim import tools


def test_every_listed_device_opens():
    listed = list_devices()
    names = {info.name for info in listed if info.available}
    assert names >= {"numpy", "opencl", "opencl:0.0", "cocotb", "verilator", "amaranth"}
    for name in names:
        with open_device(name) as device:
            assert device.name == name


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("cuda", {}, "unknown device 'cuda': choose from numpy, opencl"),
        ("opencl:gpu", {}, "as opencl:0.0, got 'opencl:gpu'"),
        ("opencl:9.9", {}, "no device opencl:9.9: choose from opencl:0.0"),
        ("opencl", {"chunk_bytes": 0}, "chunk_bytes must be"),
        ("amaranth", {"port_bits": 48}, "port_bits must be"),
        ("amaranth", {"stall": 1}, "stall must be"),
    ],
)
def test_bad_names_and_options_are_refused(name, options, message):
    with pytest.raises(ValueError, match=message):
        open_device(name, **options)


def test_missing_tools_name_the_remedy(monkeypatch):
    monkeypatch.setattr("pyopencl.get_platforms", list)
    monkeypatch.setattr(tools, "find", lambda program: None)
    missing = {info.name: info.description for info in list_devices() if not info.available}
    assert set(missing) == {"opencl", "cocotb", "verilator"}
    for name, description in missing.items():
        assert "quadir setup" in description
        with pytest.raises(RuntimeError, match="quadir setup"):
            open_device(name)


def test_the_numpy_device_loads_nothing_heavy():
    code = "import sys, quadir; quadir.open_device('numpy'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pyopencl", "amaranth", "sklearn", "numba", "scipy"} & set(loaded)
