"""Stream blocks that keep handshakes away from wide data paths."""

from amaranth import Module, Mux, Shape, Signal, signed
from amaranth.hdl import ShapeLike
from amaranth.lib import data, memory, stream, wiring
from amaranth.lib.wiring import In, Out

from quadir_hw.pipeline import delayed
from quadir_hw.timing import queue_depth


def beat(bits: int) -> data.StructLayout:
    """The payload of a kernel's streams. `last` marks a packet's final beat."""
    return data.StructLayout({"data": bits, "last": 1})


def ram(shape: ShapeLike, depth: int) -> memory.Memory:
    """A memory whose user never needs a word on the clock that writes it.

    Saying so spares the bypass logic that synthesis would put around a block RAM. It has at
    least two words, since Verilog has no address of zero bits.
    """
    return memory.Memory(shape=shape, depth=max(depth, 2), init=[], attrs={"no_rw_check": 1})


class Buffer(wiring.Component):
    """Two slots, used in turn, that cut every combinational path between two streams.

    A free slot copies the input on every clock, so the handshake reaches four flip-flops and no
    data. Latency: 1 clock. Throughput: 1 item per clock.
    """

    def __init__(self, shape: ShapeLike) -> None:
        self._shape = shape
        super().__init__({"i": In(stream.Signature(shape)), "o": Out(stream.Signature(shape))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        slots = [Signal(self._shape, name=f"slot_{k}", reset_less=True) for k in range(2)]
        free = Signal(2, init=0b11)
        writing = Signal()
        reading = Signal()
        m.d.comb += [
            self.i.ready.eq(free.any()),
            self.o.valid.eq(~free.all()),
            self.o.payload.eq(Mux(reading, slots[1], slots[0])),
        ]
        push, pop = self.i.valid & self.i.ready, self.o.valid & self.o.ready
        m.d.sync += [writing.eq(writing ^ push), reading.eq(reading ^ pop)]
        for k, slot in enumerate(slots):
            with m.If(free[k]):
                m.d.sync += [slot.eq(self.i.payload), free[k].eq(~(self.i.valid & (writing == k)))]
            with m.Else():
                m.d.sync += free[k].eq(self.o.ready & (reading == k))
        return m


class CreditQueue(wiring.Component):
    """The end of a pipeline that never stalls: a FIFO whose places are booked at the start.

    Raise `reserve`, only while `room` is high, as an item enters the pipeline, and offer the item
    on `i` when it leaves. The queue is deep enough never to slow a pipeline of `latency` clocks
    that starts an item every `interval` clocks. `idle` is high once every booked item has left,
    two clocks after the last one. Latency from `i` to `o`: 2 clocks.
    """

    def __init__(self, shape: ShapeLike, *, latency: int, interval: int = 1) -> None:
        self.depth = queue_depth(latency, interval)
        self._shape = shape
        super().__init__(
            {
                "room": Out(1),
                "reserve": In(1),
                "idle": Out(1),
                "i": In(stream.Signature(shape, always_ready=True)),
                "o": Out(stream.Signature(shape)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.storage = storage = ram(Shape.cast(self._shape), self.depth)
        write, read = storage.write_port(), storage.read_port()
        m.d.comb += [
            write.en.eq(self.i.valid),
            write.data.eq(self.i.payload),
            self.o.payload.eq(read.data),
        ]
        # Equal addresses always mean empty: the read register takes an item before they can wrap.
        stored = write.addr != read.addr
        m.d.comb += read.en.eq(~self.o.valid | self.o.ready)
        with m.If(write.en):
            m.d.sync += write.addr.eq(write.addr + 1)
        with m.If(read.en):
            m.d.sync += [self.o.valid.eq(stored), read.addr.eq(read.addr + stored)]

        # One less than the free places, so that `room` is a sign bit.
        spare = Signal(signed(self.depth.bit_length()), init=self.depth - 1)
        freed = delayed(m, self.o.valid & self.o.ready, name="freed", reset=True)
        with m.If(self.reserve != freed):
            m.d.sync += spare.eq(spare + Mux(freed, 1, -1))
        m.d.comb += [self.room.eq(~spare[-1]), self.idle.eq(spare == self.depth - 1)]
        return m
