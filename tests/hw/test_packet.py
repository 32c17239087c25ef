import struct
import subprocess
import sys

import numpy as np
import pytest

from quadir_hw.catalogue import KERNELS, identify
from quadir_hw.link import Link, LinkError, Reply
from quadir_hw.packet import (
    Command,
    ErrorCode,
    KernelError,
    make_reply,
    make_request,
    read_results,
)
from quadir_hw.weighted_sum.params import WeightedSumParams

PARAMS = WeightedSumParams(row_bytes=32, port_bits=256)


class Canned(Link):
    def __init__(self, data):
        self.data = data

    def exchange(self, requests):
        return (Reply(self.data) for _ in requests)

    def close(self):
        pass


def patched(offset, replacement):
    data = make_reply(PARAMS).copy()
    data[offset : offset + len(replacement)] = list(replacement)
    return data


def test_a_request_is_laid_out_as_documented():
    every_other = np.arange(1, 11, dtype=np.uint8)[::2]
    request = make_request(Command.RUN, every_other, arguments=[7, 8], result_bytes=65)
    header = struct.pack("<4I", 2, 5, 7, 8).ljust(64, b"\0")
    assert request.data.tobytes() == header + bytes([1, 3, 5, 7, 9]).ljust(64, b"\0")
    assert request.reply_limit == 192


def test_a_reply_is_laid_out_as_documented():
    reply = make_reply(PARAMS, np.array([-2], "<i4"), ErrorCode.LATE_LAST)
    status = b"QDR\1" + b"\3\0\0\0" + b"weighted_sum" + struct.pack("<5I", 256, 32, 8, 1, 18)
    assert reply.tobytes() == b"\xfe\xff\xff\xff".ljust(64, b"\0") + status.ljust(64, b"\0")


def test_a_payload_too_long_for_its_header_is_refused():
    with pytest.raises(ValueError, match="at most 4294967295 bytes, got 4294967296"):
        make_request(Command.RUN, np.broadcast_to(np.uint8(0), 2**32))


@pytest.mark.parametrize("code", list(ErrorCode)[1:])
def test_an_error_reply_raises_with_its_code(code):
    with pytest.raises(KernelError, match=code.name) as raised:
        read_results(PARAMS, Reply(make_reply(PARAMS, error=code)))
    assert raised.value.code == code


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.zeros(0, np.uint8), "whole 64-byte blocks, got 0"),
        (make_reply(PARAMS)[:60], "whole 64-byte blocks, got 60"),
        (np.zeros(64, np.uint8), "does not end with a Quadir status block"),
        (patched(4, b"\x40"), "does not end with a Quadir status block"),
        (patched(3, b"\2"), "packet format 2 and this host uses 1"),
        (make_reply(WeightedSumParams(row_bytes=16)), "came from a weighted_sum design"),
        (make_reply(PARAMS, np.zeros(65, np.uint8)), "expected 64 bytes of results, got 128"),
    ],
)
def test_a_reply_that_cannot_be_trusted_is_refused(data, message):
    with pytest.raises(LinkError, match=message):
        read_results(PARAMS, Reply(data), 4)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (patched(8, b"blinky\0\0\0\0\0\0"), "kernel is 'blinky'"),
        (patched(20, b"\1"), "impossible parameters: port_bits"),
        (patched(4, b"\2"), "EARLY_LAST"),
    ],
)
def test_identify_refuses_a_design_that_it_cannot_drive(data, message):
    with pytest.raises(LinkError, match=message):
        identify(Canned(data))


def test_packets_and_cycle_models_do_not_import_amaranth():
    modules = [f"quadir_hw.{name}.{part}" for name in KERNELS for part in ("packets", "cycles")]
    script = f"import sys, quadir_hw.catalogue, {', '.join(modules)}; print(list(sys.modules))"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "'quadir_hw.packet'" in loaded
    assert "amaranth" not in loaded
