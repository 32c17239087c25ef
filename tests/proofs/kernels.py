"""What a whole kernel promises, with no assumption about its inputs.

Every stream block inside it keeps its contract, and is given what it needs.
"""

from amaranth import Cat, Mux, Signal

from quadir_hw.gearbox import Gearbox
from quadir_hw.packet import BLOCK_BYTES
from quadir_hw.spmv.gateware.sequencer import Kind
from quadir_hw.spmv.gateware.unit import SpmvCore
from quadir_hw.stream import CreditQueue
from tests.proofs.contracts import CONTRACTS, moves, round_counter
from tests.proofs.formal import Properties


def whole_kernel(frame):
    p = Properties(alone=False)
    framing(p, frame)
    core(p.under_reset(frame["idle"]), frame.children["core"], frame["running"])
    return p


def framing(p, frame):
    """One reply of whole blocks for each request, begun after it begins and ended after it ends."""
    i, o = frame.block.i, frame.block.o
    block_beats = 8 * BLOCK_BYTES // len(o.payload.data)
    begun, ended, beats = Signal(), Signal(), Signal(range(block_beats))
    answered = moves(o) & o.payload.last
    p.m.d.sync += [
        begun.eq((begun | moves(i)) & ~answered),
        ended.eq((ended | moves(i) & i.payload.last) & ~answered),
        beats.eq(beats + moves(o)),
    ]
    p.claim(p.keeps_handshake(o))
    p.claim(begun, when=o.valid)
    p.claim(ended & (beats == block_beats - 1), when=o.valid & o.payload.last)
    p.claim(~i.ready, when=ended)
    p.claim(i.ready, when=~begun)
    p.cover(p.past(o.valid & ~o.ready) & moves(o))
    p.cover(p.past(answered) & moves(i))

    # The rest ties the frame's state to the above, for the induction.
    requests, replies = (
        CONTRACTS[type(scope.block)](p, scope)
        for scope in (frame.children["requests"], frame.children["replies"])
    )
    reader, inner = frame.children["reader"], frame.children["core"].block
    running, reporting = frame["running"], frame["reporting"]
    in_header = reader.block.in_header & ~reporting
    phases = [in_header, reader["measuring"], reader.block.parsed, inner.start, running]
    p.claim(sum([*phases, frame["finishing"], reporting]) == 1)
    p.claim(frame["idle"] == ~(inner.start | running))
    p.claim(frame["accepting"] == ~ended)
    p.claim(~reader.block.ended, when=in_header)

    def holds_last(ledger):
        p.claim(~ledger.units[0][-1], when=ledger.level == 2)
        return Mux(ledger.level == 2, ledger.units[1][-1], ledger.units[0][-1] & ledger.level[0])

    request_ends, reply_ends = holds_last(requests), holds_last(replies)
    read_out = reader.block.ended | reporting
    p.claim(request_ends + read_out + reply_ends == ended)
    p.claim(requests.level == 0, when=read_out | reply_ends)
    p.claim(in_header, when=reply_ends)
    p.claim(in_header & ~ended & (requests.level == 0) & (replies.level == 0), when=~begun)
    position = round_counter(p, frame, block_beats)
    p.claim((beats + replies.level)[: len(beats)] == position)
    p.claim((position == 0) & (reply_ends | (replies.level == 0)), when=Cat(phases[:-1]))


def core(p, scope, running):
    """No queue overflows, and a request that ends well leaves no result behind."""
    block = scope.block
    inside = []
    for parent, child in scope.walk():
        if contract := CONTRACTS.get(type(child.block)):
            ledger = contract(p, child)
            inside.append(ledger.level)
            if isinstance(child.block, CreditQueue):
                p.claim(ledger.booked == sum(parent.signals(r"summed_\d+")))
                inside.append(ledger.booked)
            if len(inside) == 1:
                assert isinstance(child.block, Gearbox)  # the one that takes the payload
    padding, *results = inside
    p.claim(~block.o.valid, when=block.start)
    if isinstance(block, SpmvCore):
        spmv_pipeline(p, scope)
    else:
        p.claim(Cat(padding, *results) == 0, when=block.load)
    p.claim(Cat(results) == 0, when=running & block.done)
    p.cover(running & block.done & ~block.load)


def spmv_pipeline(p, core):
    """The queue has a place for every word in flight, and nothing follows the closing flush."""
    sequencer, datapath, queue = (core.children[n] for n in ("sequencer", "datapath", "queue"))
    decoder, kind = datapath.children["decoder"], sequencer.block.step.kind
    flushes = [kind == Kind.FLUSH, *datapath.signals(r"(late_)?flush_\d+")]
    early = [kind == Kind.MATRIX, *decoder.signals(r"(filled|occupied)_\d+"), decoder.block.ends]
    early += datapath.signals(r"ends_\d+")
    late = datapath.signals(r"late_ends_\d+") + datapath.children["router"].signals(r".*_valid_0")
    words = [stage.any() for stage in early + late]
    assert len(words) == len(flushes)

    # Early in the pipeline the flush travels apart from the words.
    in_flight = [words[k] | flushes[k] if k < len(early) else words[k] for k in range(len(words))]
    to_come = sum(in_flight) + queue.block.room + ~sequencer["flushed"]
    p.claim(queue["stored"] + to_come < 1 << len(queue["stored"]))
    p.claim(core.block.ended, when=sequencer["flushed"])
    for k, flush in enumerate([*flushes, core["flushed"]]):
        behind = words[: k + (k < len(early))] + flushes[:k]
        p.claim(sequencer["flushed"] & (Cat(behind) == 0), when=flush)
