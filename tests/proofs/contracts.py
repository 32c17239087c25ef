"""What each stream block promises, what it needs, and the invariants that make both inductive.

Each contract returns a ledger of what has gone into its block and not yet come out.
"""

from amaranth import Array, Cat, Const, Mux, Signal, Value

from quadir_hw.gearbox import Joiner, Repacker, Splitter
from quadir_hw.pipeline import split
from quadir_hw.spmv.gateware.collector import LineQueue
from quadir_hw.stream import Buffer, CreditQueue


def moves(port):
    return port.valid & port.ready


class Ledger:
    """An ideal queue of units. What is on offer must be its oldest, and it must never overflow.

    Inside a kernel it only counts them, unless `always_compare`.
    """

    def __init__(
        self, p, *, capacity, incoming, count, offered, outgoing, taken, always_compare=False
    ):
        self._p, self._bits = p, slice(None if p.alone or always_compare else 0)
        incoming, outgoing = ([unit[self._bits] for unit in us] for us in (incoming, outgoing))
        self.level = level = Signal(range(capacity + 1))
        self.units = [Signal(len(incoming[0])) for _ in range(capacity)]
        arrivals = Array(incoming)
        joined = [
            Mux(k < level, self.units[min(k, capacity - 1)], arrivals[(k - level).as_unsigned()])
            for k in range(capacity + len(outgoing))
        ]
        following = level + count - Mux(taken, len(outgoing), 0)
        p.m.d.sync += level.eq(following)
        for k, unit in enumerate(self.units):
            p.m.d.sync += unit.eq(Mux(taken, joined[k + len(outgoing)], joined[k]))
        p.claim(level + count >= len(outgoing), when=offered)
        p.claim(Cat(outgoing) == Cat(joined[: len(outgoing)]), when=offered)
        p.claim((level <= capacity) & (following <= capacity))
        p.cover(taken)

    @classmethod
    def between(cls, p, block, unit_bits, *, capacity, count, incoming=None, **options):
        """A ledger from `block.i` to `block.o`, whose handshake it also checks."""
        p.claim(p.keeps_handshake(block.o))
        p.cover_alone(p.past(block.o.valid & ~block.o.ready) & moves(block.o))
        incoming = block.i.payload if incoming is None else incoming
        return cls(
            p,
            capacity=capacity,
            incoming=split(Value.cast(incoming), unit_bits),
            count=count,
            offered=block.o.valid,
            outgoing=split(Value.cast(block.o.payload), unit_bits),
            taken=moves(block.o),
            **options,
        )

    def matches(self, level, units):
        """The block's own state holds just what the ledger does."""
        self._p.claim(self.level == level)
        for k, unit in enumerate(units):
            self._p.claim(self.units[k] == unit[self._bits], when=k < self.level)


def round_counter(p, scope, count):
    """The value of a module's `count_round`, whose flag must agree with it."""
    if count == 1:
        return Const(0)
    position = scope["position"]
    p.claim((position < count) & (scope["position_is_final"] == (position == count - 1)))
    return position


def buffer(p, scope):
    block, reading, free = scope.block, scope["reading"], scope["free"]
    slots = [scope["slot_0"], scope["slot_1"]]
    ledger = Ledger.between(
        p, block, len(slots[0]), capacity=2, count=moves(block.i), always_compare=True
    )
    ledger.matches(~free[0] + ~free[1], [Mux(reading ^ k, slots[1], slots[0]) for k in range(2)])
    p.claim(scope["writing"] == reading ^ ledger.level[0])
    p.claim(~free.bit_select(reading, 1), when=ledger.level)
    p.claim((block.o.valid == (ledger.level > 0)) & (block.i.ready == (ledger.level < 2)))
    p.cover_alone(ledger.level == 2)
    return ledger


def splitter(p, scope):
    block = scope.block
    pieces = split(block.i.payload, block.out_bits)
    position = round_counter(p, scope, len(pieces))
    p.need(p.keeps_handshake(block.i))
    # An input enters the ledger as its first piece leaves, and is taken as its last one does.
    arrives = block.i.valid & (position == 0)
    ledger = Ledger(
        p,
        capacity=len(pieces),
        incoming=pieces,
        count=Mux(arrives & block.o.ready, len(pieces), 0),
        offered=moves(block.o),
        outgoing=[block.o.payload],
        taken=moves(block.o),
    )
    rest = [Array(pieces)[position + k] for k in range(len(pieces))]
    ledger.matches(Mux(position, len(pieces) - position, 0), rest)
    p.claim(p.keeps_handshake(block.o) & (block.o.valid == block.i.valid))
    p.claim(block.i.valid, when=position)
    p.claim(moves(block.i) == (moves(block.o) & (position == len(pieces) - 1)))
    p.cover_alone(p.past(moves(block.i)) & moves(block.o))
    return ledger


def flushes_at_the_end(p, block):
    p.need(~block.i.valid, when=block.flush)
    p.need(block.flush, when=p.past(block.flush))
    p.cover_alone(block.flush & moves(block.o) & p.past(block.flush & ~block.o.valid))


def joiner(p, scope):
    block = scope.block
    count = block.out_bits // block.in_bits
    position = round_counter(p, scope, count)
    p.need(p.keeps_handshake(block.i))
    flushes_at_the_end(p, block)
    offered = block.i.valid | block.flush & (position != 0)
    ledger = Ledger(
        p,
        capacity=count - 1,
        incoming=[Mux(block.flush, 0, block.i.payload)],
        count=offered & block.i.ready,
        offered=moves(block.o),
        outgoing=split(block.o.payload, block.in_bits),
        taken=moves(block.o),
    )
    ledger.matches(position, [scope[f"held_{k}"] for k in range(count - 1)])
    p.claim(p.keeps_handshake(block.o) & (block.o.valid == offered & (position == count - 1)))
    p.claim(block.empty == (ledger.level == 0))
    return ledger


def repacker(p, scope):
    block, level = scope.block, scope["level"]
    unit_bits = block._unit_bits
    stored, given = split(scope["stored"], unit_bits), block.out_bits // unit_bits
    p.need(block.count <= block.in_bits // unit_bits, when=block.i.valid)
    flushes_at_the_end(p, block)
    padding = Mux(block.flush & (level > 0) & (level < given), given - level, 0)
    ledger = Ledger.between(
        p,
        block,
        unit_bits,
        capacity=len(stored),
        count=Mux(moves(block.i), block.count, padding),
        incoming=Mux(block.flush, Const(0, max(block.in_bits, block.out_bits)), block.i.payload),
    )
    ledger.matches(level, stored)
    p.claim((block.o.valid == (level >= given)) & (block.empty == (level == 0)))
    p.cover_alone(level == len(stored))
    return ledger


def queued_words(p, ledger, memory, head, valid, stored):
    """A queue holds its output register and then `stored` words of `memory`."""
    read_address, write_address = memory.pointers
    p.claim(write_address == (read_address + stored)[: len(write_address)])
    words = [memory.peek(read_address + k - valid) for k in range(len(ledger.units))]
    ledger.matches(stored + valid, [Mux(valid, head, words[0]), *words[1:]])
    p.claim(valid, when=p.past(ledger.level > 0) & ~p.past(valid))


def credit_queue(p, scope):
    block, memory = scope.block, scope.children["storage"]
    head = Value.cast(block.o.payload)
    ledger = Ledger.between(p, block, len(head), capacity=block.depth, count=block.i.valid)
    read_address, write_address = memory.pointers
    stored = (write_address - read_address)[: len(write_address)]
    queued_words(p, ledger, memory, head, block.o.valid, stored)
    p.claim(stored <= 1, when=~block.o.valid)

    ledger.booked = booked = Signal(range(block.depth + 1))
    p.m.d.sync += booked.eq(booked + block.reserve - block.i.valid)
    p.need(block.room, when=block.reserve)
    p.need(booked, when=block.i.valid)
    used = booked + ledger.level + scope["freed_0"]
    p.claim((scope["spare"] == block.depth - 1 - used) & (used <= block.depth))
    p.claim((block.idle == (used == 0)) & (block.room == (used < block.depth)))
    p.cover_alone(ledger.level == block.depth)
    return ledger


def line_queue(p, scope):
    """Follows whole lines, by the lane that completes them."""
    block, stored = scope.block, scope["stored"]
    lanes, lines = len(block.valid), 1 << len(stored)
    head = block.o.payload[-len(block.sums[-1]) :]
    p.claim(p.keeps_handshake(block.o))
    ledger = Ledger(
        p,
        capacity=lines,
        incoming=[block.sums[-1]],
        count=block.valid[-1],
        offered=block.o.valid,
        outgoing=[head],
        taken=moves(block.o),
    )
    queued_words(p, ledger, scope.children[f"lane{lanes - 1}"], head, block.o.valid, stored)
    p.need(stored < lines - 1, when=block.valid[-1])
    p.claim(block.empty == (ledger.level == 0))
    return ledger


CONTRACTS = {
    Buffer: buffer,
    Splitter: splitter,
    Joiner: joiner,
    Repacker: repacker,
    CreditQueue: credit_queue,
    LineQueue: line_queue,
}
