import pytest

from quadir import open_device
from quadir.devices.fpga import loading
from tests.host.devices.fpga.binaries import write_xclbin
from tests.sim.loopback import LoopbackParams


@pytest.fixture
def xclbin(tmp_path):
    return write_xclbin(tmp_path / "k.xclbin", LoopbackParams())


@pytest.mark.parametrize(
    ("name", "length", "message"),
    [
        ("k.bit", None, r"ends in \.xclbin, \.awsxclbin, \.aocx"),
        ("k.xclbin", 600, "cut short, at 600 bytes"),
        ("k.xclbin", 8, "cut short"),
        ("k.awsxclbin", 0, "not an xclbin"),
        ("k.aocx", 0, "is empty"),
    ],
)
def test_a_bad_file_is_refused_before_a_runtime_sees_it(xclbin, name, length, message):
    xclbin.with_name(name).write_bytes(xclbin.read_bytes()[:length])
    with pytest.raises(ValueError, match=message):
        open_device(f"fpga:{xclbin.with_name(name)}")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.xclbin"):
        open_device(f"fpga:{tmp_path}/absent.xclbin")


def test_a_missing_runtime_is_named(xclbin, monkeypatch):
    monkeypatch.setattr(loading.cl, "get_platforms", list)
    with pytest.raises(RuntimeError, match="it needs a card and XRT"):
        open_device(f"fpga:{xclbin}")


@pytest.mark.parametrize("options", [{"keep_bytes": -1}, {"timeout": 0}], ids=str)
def test_bad_options_are_refused(xclbin, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        open_device(f"fpga:{xclbin}", **options)
