"""Each kernel whole, at a small size."""

import numpy as np
import pytest
from amaranth import Array, Cat, Const, Signal

from tests.proofs.battery import TINY
from tests.proofs.contracts import moves
from tests.proofs.formal import check, with_bug
from tests.proofs.kernels import whole_kernel
from tests.proofs.workload import random_job

INDUCTION_DEPTH = 6


@pytest.mark.parametrize("kernel", TINY)
def test_kernel_keeps_its_promises_for_ever(kernel, tmp_path):
    gateware = TINY[kernel].gateware()
    verdict = check(gateware, whole_kernel, tmp_path, mode="prove", depth=INDUCTION_DEPTH)
    assert verdict.status == "PASS", verdict.log


@pytest.mark.parametrize(
    "bug",
    [lambda frame: frame.i.ready.eq(1), lambda frame: frame.o.valid.eq(frame.i.valid)],
    ids=["loses_a_beat", "invents_a_beat"],
)
def test_a_planted_bug_gives_a_counterexample(bug, tmp_path):
    gateware = with_bug(TINY["spmv"].gateware(), bug)
    verdict = check(gateware, whole_kernel, tmp_path, mode="bmc", depth=4)
    assert verdict.status == "FAIL", verdict.log


def guided(params, requests):
    """Properties whose inputs play `requests`, which spares the solver a search for packets."""
    words = [
        int.from_bytes(beat, "little") | (number == len(beats)) << params.port_bits
        for beats in (request.data.reshape(-1, params.port_bytes) for request in requests)
        for number, beat in enumerate(beats, 1)
    ]

    def attach(frame):
        p, i, o = whole_kernel(frame), frame.block.i, frame.block.o
        sent, clock = Signal(range(len(words) + 1)), Signal(3)
        p.m.d.sync += sent.eq(sent + moves(i)), clock.eq(clock + 1)
        p.m.d.comb += [
            Cat(i.payload).eq(Array(Const(word, params.port_bits + 1) for word in words)[sent]),
            i.valid.eq(sent < len(words)),
            o.ready.eq(clock != 0),
        ]
        return p

    return attach


@pytest.mark.parametrize("kernel", TINY)
def test_a_real_job_reaches_every_cover(kernel, tmp_path):
    params = TINY[kernel]
    job = random_job(params, np.random.default_rng(0), 3)
    attach = guided(params, 2 * job.requests)
    verdict = check(params.gateware(), attach, tmp_path, mode="cover", depth=job.cycles + 20)
    assert verdict.status == "PASS", verdict.log
