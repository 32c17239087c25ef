"""The calling kernel and the host's link, on Intel's FPGA emulator. `test_runtimes` runs this."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyopencl as cl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from quadir import open_device
from quadir.devices.fpga.link import CardLink
from quadir_hw.link import LinkError, Request
from quadir_hw.packet import ALIGNMENT
from quadir_hw.shells.avalon_calls import ALMOST_FULL_BEATS, QUEUE_BEATS
from tests.host.devices.fpga.binaries import write_aocx
from tests.host.devices.fpga.hanging import check_overlap_and_timeout
from tests.sim.loopback import random_requests

JAM = 0xBAD
# As the shell does, it queues beats and warns in time. It returns each beat (word % 4) times, one
# every other call, and ends a reply with the count of replies so far. An overflow loses beats.
SLOW_MODEL = f"""
global beat_t queue[{QUEUE_BEATS}];
global uchar offers[{QUEUE_BEATS}];
global uint head, tail, copies, calls, replies;
result_t quadir_step(beat_t beat, uchar offer) {{
    if (offer & OFFER_CLEAR) {{
        head = tail = copies = 0;
        return RESULT_OF(beat, RESULT_LAST);
    }}
    uchar flags = tail - head >= {ALMOST_FULL_BEATS} ? RESULT_ALMOST_FULL : 0;
    if (offer & OFFER_BEAT && tail - head < {QUEUE_BEATS}) {{
        queue[tail % {QUEUE_BEATS}] = beat;
        offers[tail++ % {QUEUE_BEATS}] = offer;
    }}
    beat = queue[head % {QUEUE_BEATS}];
    if (head == tail || calls++ % 2 || FIRST_LANE(beat) == {JAM})
        return RESULT_OF(beat, flags);
    if (copies++ < FIRST_LANE(beat) % 4)
        return RESULT_OF(beat, flags | RESULT_BEAT);
    copies = 0;
    if (offers[head++ % {QUEUE_BEATS}] & OFFER_LAST)
        return RESULT_OF((beat_t)++replies, flags | RESULT_BEAT | RESULT_LAST);
    return RESULT_OF(beat, flags);
}}
"""


@pytest.fixture(scope="module")
def binaries(tmp_path_factory):
    folder = tmp_path_factory.mktemp("aocx")
    built = {bits: write_aocx(folder / f"{bits}.aocx", bits) for bits in (32, 128, 512)}
    return built | {"slow": write_aocx(folder / "slow.aocx", 512, SLOW_MODEL)}


@pytest.fixture(scope="module")
def link(binaries):
    with CardLink(binaries[512]) as link:
        yield link


def looped_back(data, port_bits=512):
    beats = data.view("<u4").reshape(-1, port_bits // 32)
    returned = beats[:, 0] % 2 == 0
    returned[-1] = True
    return beats[returned].ravel().view(np.uint8)


def check(link, requests, port_bits=512):
    for request, reply in zip(requests, list(link.exchange(requests)), strict=True):
        assert_array_equal(reply.data, looped_back(request.data, port_bits))


@pytest.mark.parametrize("port_bits", [32, 128, 512])
def test_replies_of_any_length_come_back_in_order(binaries, port_bits):
    with CardLink(binaries[port_bits]) as link:
        check(link, random_requests(port_bits, [1, 3000, 2, 1, 700, 64, 65, 4000]), port_bits)


@given(blocks=st.lists(st.integers(1, 1200), max_size=8), seed=st.integers(0, 99))
def test_any_sequence_of_packets(link, blocks, seed):
    check(link, random_requests(seed, blocks))


def test_the_caller_heeds_the_late_flag_and_launches_keep_their_order(binaries):
    requests = [
        Request(data, 3 * limit + 64) for data, limit in random_requests(0, [5000, 1, 9] * 2)
    ]
    with CardLink(binaries["slow"]) as link:
        for count, (request, reply) in enumerate(
            zip(requests, link.exchange(requests), strict=True), 1
        ):
            beats = request.data.view("<u4").reshape(-1, 16)
            expected = [*np.repeat(beats, beats[:, 0] % 4, axis=0), [count] * 16]
            assert_array_equal(reply.data.view("<u4").reshape(-1, 16), expected)


def test_a_jammed_kernel_is_reported_and_reset(binaries):
    with CardLink(binaries["slow"]) as link:
        with pytest.raises(LinkError, match="stopped answering"):
            list(link.exchange([Request(np.full(16 * 2000, JAM, "<u4").view(np.uint8), 64)]))
        (reply,) = link.exchange([Request(np.zeros(64, np.uint8), 64)])
        assert reply.data.size == 64


def test_a_reply_over_its_limit_is_an_error_and_the_link_goes_on(link):
    with pytest.raises(LinkError, match="longer than its limit"):
        list(link.exchange([Request(np.zeros(640, np.uint8), 576)] * 5))
    check(link, random_requests(1, [3]))


@pytest.mark.parametrize(("size", "limit"), [(0, 64), (65, 64), (64, 0), (64, 100), (64, 2**32)])
def test_refuses_sizes_that_a_launch_cannot_carry(link, size, limit):
    with pytest.raises(ValueError, match="multiple of 64 bytes"):
        list(link.exchange([Request(np.zeros(size, np.uint8), limit)]))


def test_transfers_are_aligned_and_three_packets_are_in_flight(link, monkeypatch):
    copy, addresses, drawn = cl.enqueue_copy, [], []

    def watched(queue, *ends, **options):
        addresses.extend(end.ctypes.data for end in ends if isinstance(end, np.ndarray))
        return copy(queue, *ends, **options)

    monkeypatch.setattr(cl, "enqueue_copy", watched)
    replies = link.exchange(drawn.append(r) or r for r in random_requests(0, [5] * 50))
    next(replies)
    assert len(addresses) == 2 * 3
    assert len(drawn) == 4
    assert not any(address % ALIGNMENT for address in addresses)
    check(link, random_requests(2, [4, 4]))  # which abandons the other exchange


def test_a_kept_request_runs_again_with_only_its_changes_sent(link):
    (request,) = random_requests(3, [40])
    first = link.memory.keep("key", request, call=1)
    assert link.memory.find("key", call=1) is None
    list(link.exchange([first]))
    home, versions, again = link.memory.find("key", call=2), [], []
    for value in range(6):
        changes = [(128, np.full(5, value, np.int32)), (1000 + value * 4, np.int32([7]))]
        for offset, words in changes:
            request.data[offset:][: words.nbytes] = words.view(np.uint8)
        versions.append(request.data.copy())
        again.append(home.again(changes))
    assert [each.data.nbytes for each in again] == [24] * 6
    for version, reply in zip(versions, link.exchange(again), strict=True):
        assert_array_equal(reply.data, looped_back(version))


def test_links_to_one_card_take_turns(binaries, link):
    requests = random_requests(0, [2] * 6)
    with CardLink(binaries[512], timeout=0.2) as impatient, CardLink(binaries[512]) as patient:
        replies = link.exchange(requests)
        next(replies)
        with pytest.raises(LinkError, match="in use"):
            check(impatient, requests)
        with ThreadPoolExecutor() as pool:
            waiting = pool.submit(check, patient, requests)
            time.sleep(0.1)
            assert not waiting.done()
            list(replies)
            waiting.result()


def test_a_card_that_never_answers_times_out(binaries, monkeypatch):
    check_overlap_and_timeout(binaries[512], monkeypatch)


def test_a_closed_link_says_so(binaries):
    link = CardLink(binaries[32])
    link.close()
    link.close()
    with pytest.raises(LinkError, match="closed"):
        check(link, random_requests(0, [1]))


def test_the_loopback_is_not_taken_for_a_kernel(binaries):
    with pytest.raises(LinkError, match="does not end with a Quadir status block"):
        open_device(f"fpga:{binaries[512]}")


def test_a_damaged_binary_or_a_missing_card_is_named(binaries, tmp_path):
    (tmp_path / "cut.aocx").write_bytes(binaries[512].read_bytes()[:2000])
    with pytest.raises(LinkError, match=r"no card took .*cut\.aocx.*INVALID_BINARY"):
        CardLink(tmp_path / "cut.aocx")
    with pytest.raises(ValueError, match="card must be from 0 to 0, got 3"):
        CardLink(binaries[512], card=3)
