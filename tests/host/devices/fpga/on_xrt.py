"""The `fpga:FILE` device on XRT's no-op device. `test_runtimes` runs this.

That device checks every call and holds buffers, but computes nothing. So after each real launch,
simulated gateware reads the request from XRT's buffer and writes the reply into XRT's buffer.
"""

from contextlib import ExitStack
from dataclasses import replace
from threading import Timer

import numpy as np
import pyopencl as cl
import pytest
from numpy.testing import assert_array_equal

from quadir import open_device
from quadir.devices.fpga import memory
from quadir.devices.fpga.link import CardLink
from quadir.devices.fpga.ring import CardRing
from quadir_hw.link import LinkError, Request
from quadir_hw.lookup import packets
from quadir_hw.shells.card import Fault, Summary
from quadir_sim.golden.reconstruct import reconstruct
from quadir_sim.golden.spmv import spmv
from quadir_sim.golden.weighted_sum import weighted_sum
from quadir_sim.links import open_link
from tests.host.devices.fpga.binaries import write_xclbin
from tests.host.devices.fpga.hanging import check_overlap_and_timeout
from tests.hw.jobs import reconstruct_job, weighted_sum_job
from tests.hw.shells.kernels import KERNELS
from tests.hw.spmv.cases import random_vector, scattered, with_values
from tests.sim.loopback import random_requests

PARAMS = KERNELS["weighted_sum"]
PACKET_ROWS = 64
PACKET = 64 + PACKET_ROWS * PARAMS.row_bytes
TABLES = 64 + 4 * 16 * PARAMS.windows


@pytest.fixture(scope="module")
def gateware():
    with ExitStack() as stack:
        yield {p: stack.enter_context(open_link("cocotb", p)) for p in KERNELS.values()}


@pytest.fixture
def card(gateware, tmp_path, monkeypatch):
    """Opens a card that holds `params`. Each of `card.faults` spoils one launch."""
    real_launch = CardRing._launch
    monkeypatch.setattr(packets, "PACKET_BYTES", 1)
    monkeypatch.setattr(memory, "LEAST_CHARGE_BYTES", 1)

    def open_card(params=PARAMS, **options):
        def launch(ring, queue, source, target, packet):
            event = real_launch(ring, queue, source, target, packet)
            event.wait()
            request = Request(np.empty(packet.size, np.uint8), packet.request.reply_limit)
            cl.enqueue_copy(queue, request.data, source)
            (reply,) = gateware[params].exchange([request])
            faults = open_card.faults.pop() if open_card.faults else 0
            summary = Summary(packet.ticket, reply.data.size, faults, *reply[1:])
            written = reply.data.tobytes().ljust(request.reply_limit) + summary.to_bytes()
            cl.enqueue_copy(queue, target, written)
            return event

        monkeypatch.setattr(CardRing, "_launch", launch)
        return open_device(f"fpga:{write_xclbin(tmp_path / 'a b.xclbin', params)}", **options)

    open_card.faults = []
    return open_card


def sent(device, job):
    """The bytes that a job sent, once its sums have been checked."""
    assert_array_equal(device.run_weighted_sum(job), weighted_sum(job))
    return device.last_run.bytes_in


def test_a_launch_that_computes_nothing_is_not_believed(tmp_path):
    with pytest.raises(LinkError, match="without writing its summary"):
        open_device(f"fpga:{write_xclbin(tmp_path / 'k.xclbin', PARAMS)}")


def test_another_projects_binary_is_refused(tmp_path):
    with pytest.raises(ValueError, match="has no quadir kernel"):
        open_device(f"fpga:{write_xclbin(tmp_path / 'k.xclbin', PARAMS, name='vadd')}")


def test_a_kept_error_leaves_the_card_free_for_another_binary(tmp_path):
    binaries = [
        (write_xclbin(tmp_path / f"{name}.xclbin", params), "without writing its summary")
        for name, params in KERNELS.items()
    ]
    binaries.append((write_xclbin(tmp_path / "k.xclbin", PARAMS, name="vadd"), "no quadir kernel"))
    kept = []
    for binary, message in 100 * binaries:
        with pytest.raises((LinkError, ValueError), match=message) as error:
            open_device(f"fpga:{binary}")
        kept.append(error)


def test_closing_waits_until_the_runtime_lets_go_of_a_launch(tmp_path):
    with CardLink(write_xclbin(tmp_path / "a.xclbin", PARAMS)) as link:
        with pytest.raises(LinkError, match="without writing its summary"):
            list(link.exchange(random_requests(0, [1])))
        Timer(0.2, list(link._ring._previous).clear).start()
    CardLink(write_xclbin(tmp_path / "b.xclbin", KERNELS["spmv"])).close()


def test_a_card_that_holds_another_binary_says_so(card):
    with card(), pytest.raises(LinkError, match="no open device may hold another binary"):
        card(KERNELS["spmv"])


def test_later_calls_send_only_tables(card):
    job = weighted_sum_job(PARAMS, 5 * PACKET_ROWS)
    with card() as device:
        assert device.params == PARAMS
        assert sent(device, job) == TABLES + 5 * PACKET
        assert device.last_run.cycles > 5 * PACKET_ROWS
        assert device.last_run.stages.keys() == {"upload", "kernel", "download"}
        other_weights = replace(job, tables=~job.tables, codes=np.asfortranarray(job.codes))
        assert sent(device, other_weights) == TABLES


def test_a_second_pass_sends_only_tables(card):
    with card() as device:
        job = weighted_sum_job(PARAMS, 2 * PACKET_ROWS, vectors=2)
        assert sent(device, job) == 2 * TABLES + 2 * PACKET


def test_changed_codes_are_sent_again(card, tmp_path):
    job = weighted_sum_job(PARAMS, 3 * PACKET_ROWS)
    np.save(tmp_path / "codes.npy", job.codes)
    mapped = replace(job, codes=np.load(tmp_path / "codes.npy", mmap_mode="r"))
    with card() as device:
        sent(device, job)
        job.codes[PACKET_ROWS + 7, 3] ^= 1
        assert sent(device, job) == TABLES + PACKET
        assert sent(device, mapped) == TABLES
        np.load(tmp_path / "codes.npy", mmap_mode="r+")[-1, -1] ^= 128
        assert sent(device, mapped) == TABLES + PACKET


def test_codes_too_large_to_keep_hold_on_to_their_first_part(card):
    job, other = (weighted_sum_job(PARAMS, 5 * PACKET_ROWS, seed) for seed in (0, 1))
    with card(keep_bytes=2 * PACKET) as device:
        packets_sent = [(sent(device, j) - TABLES) / PACKET for j in (job, job, other, other, job)]
        assert packets_sent == [5, 3, 5, 3, 5]
        assert device.memory.used == 2 * PACKET


def test_keeping_can_be_turned_off(card):
    job = weighted_sum_job(PARAMS, PACKET_ROWS)
    with card(keep_bytes=0) as device:
        assert sent(device, job) == sent(device, job) == TABLES + PACKET


def test_after_a_fault_nothing_on_the_card_is_trusted(card):
    job = weighted_sum_job(PARAMS, 4 * PACKET_ROWS)
    with card() as device:
        sent(device, job)
        card.faults += [Fault.READ_ERROR, 0]
        with pytest.raises(LinkError, match="refused a read"):
            device.run_weighted_sum(job)
        assert sent(device, job) == TABLES + 4 * PACKET
        card.faults += [Fault.READ_ERROR, 0]
        with pytest.raises(LinkError) as kept:
            device.run_weighted_sum(job)
    card(KERNELS["spmv"]).close()
    assert "refused a read" in str(kept.value)


def test_kept_codes_are_not_confused_between_reconstructions(card):
    params = KERNELS["reconstruct"]
    job = reconstruct_job(params, 64)
    with card(params) as device:
        bytes_in = []
        for each in (job, replace(job, basis=~job.basis), replace(job, basis=job.basis[:, :2])):
            assert_array_equal(device.run_reconstruct(each), reconstruct(each))
            bytes_in.append(device.last_run.bytes_in)
        assert bytes_in[0] == bytes_in[1] + 64 + job.codes.nbytes == bytes_in[2]
        with pytest.raises(ValueError, match="holds the reconstruct kernel"):
            device.run_weighted_sum(weighted_sum_job(PARAMS, 1))


@pytest.mark.parametrize("keep_bytes", [None, 0])
def test_later_products_send_only_x(card, keep_bytes):
    matrices = [with_values(scattered(30, 70, 400, seed), seed=seed) for seed in (0, 1)]
    with card(KERNELS["spmv"], keep_bytes=keep_bytes) as device:
        pairs = [(matrix, device.load_matrix(matrix)) for matrix in matrices]
        for seed, (matrix, loaded) in enumerate(2 * pairs):
            x = random_vector(matrix, seed)
            assert_array_equal(loaded.multiply(x), spmv(matrix, x))
            if seed >= 2 and keep_bytes is None:
                assert device.last_run.bytes_in <= x.nbytes
            else:
                assert device.last_run.bytes_in > loaded.stream_bytes


# Last, since a hung card keeps its binary until the process ends.
def test_a_card_that_never_answers_times_out(tmp_path, monkeypatch):
    check_overlap_and_timeout(write_xclbin(tmp_path / "k.xclbin", PARAMS), monkeypatch)
