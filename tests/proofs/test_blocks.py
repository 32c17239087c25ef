"""Each stream block alone, among any neighbours that keep to what it needs."""

import pytest

from quadir_hw.gearbox import Joiner, Repacker, Splitter
from quadir_hw.stream import Buffer, CreditQueue
from tests.proofs.contracts import CONTRACTS
from tests.proofs.formal import Properties, check, with_bug

BLOCKS = {
    "buffer": lambda: Buffer(3),
    "splitter": lambda: Splitter(6, 2),
    "joiner": lambda: Joiner(2, 6),
    "narrowing_repacker": lambda: Repacker(6, 4, unit_bits=2),
    "widening_repacker": lambda: Repacker(4, 6, unit_bits=2),
    "uneven_repacker": lambda: Repacker(6, 4, unit_bits=2, uneven=True),
    "credit_queue": lambda: CreditQueue(2, latency=2, interval=3),
}
BUGS = {
    "buffer": lambda block: block.o.payload.eq(block.i.payload),
    "splitter": lambda block: block.i.ready.eq(block.o.ready),
    "joiner": lambda block: block.i.ready.eq(1),
    "narrowing_repacker": lambda block: block.i.ready.eq(1),
    "credit_queue": lambda block: block.room.eq(1),
}


def alone(scope):
    p = Properties(alone=True)
    CONTRACTS[type(scope.block)](p, scope)
    return p


@pytest.mark.parametrize("name", BLOCKS)
@pytest.mark.parametrize(("mode", "depth"), [("prove", 3), ("cover", 16)])
def test_block_keeps_its_contract(name, mode, depth, tmp_path):
    verdict = check(BLOCKS[name](), alone, tmp_path, mode=mode, depth=depth)
    assert verdict.status == "PASS", verdict.log


@pytest.mark.parametrize("name", BUGS)
def test_a_planted_bug_gives_a_counterexample(name, tmp_path):
    verdict = check(with_bug(BLOCKS[name](), BUGS[name]), alone, tmp_path, mode="bmc", depth=10)
    assert verdict.status == "FAIL", verdict.log
