"""The parameters that both dense kernels share, and the shape of their lookup hardware."""

from abc import abstractmethod
from dataclasses import dataclass

from quadir_hw.kernel import KernelParams
from quadir_hw.lookup.job import WINDOW_WIDTHS, LookupJob
from quadir_hw.packet import WORD_BYTES, ceil_div
from quadir_hw.timing import PORT_LATENCY, QUEUE_LATENCY, GearboxTiming

MAX_ROW_BYTES = 4096
MAX_MEMORY_BITS = 2**28


def tree_levels(terms: int) -> int:
    """Levels of two-input adders that sum `terms` values, and the bits that the sum gains."""
    return (terms - 1).bit_length()


def least_divisor(number: int, at_least: int) -> int:
    """The least divisor of `number` from `at_least` up, or `number` itself."""
    return next((size for size in range(at_least, number) if number % size == 0), number)


@dataclass(frozen=True, kw_only=True)
class LookupShape:
    """Each clock takes `slice_bytes` of each of `rows` rows. Only whole rows go side by side."""

    row_bytes: int
    window_bits: int
    vectors: int
    table_bits: int
    sum_bits: int
    rows: int
    slice_bytes: int

    @property
    def steps(self) -> int:
        """Clocks that one row takes."""
        return self.row_bytes // self.slice_bytes

    @property
    def step_bytes(self) -> int:
        return self.rows * self.slice_bytes

    @property
    def slice_windows(self) -> int:
        return self.slice_bytes * 8 // self.window_bits

    @property
    def depth(self) -> int:
        """Entries in each memory: the tables of one window from each slice."""
        return self.steps << self.window_bits

    @property
    def words(self) -> int:
        """Table entries that one row reads on each clock."""
        return self.slice_windows * self.vectors

    @property
    def memory_bits(self) -> int:
        return self.rows * self.depth * self.words * self.table_bits

    @property
    def latency(self) -> int:
        """Clocks from a row's last slice to its sums: address, read, register, tree, total."""
        return 3 + tree_levels(self.slice_windows) + 1


@dataclass(frozen=True, kw_only=True)
class LookupParams(KernelParams):
    """A kernel whose input is rows of `row_bytes`, cut into windows of `window_bits`."""

    row_bytes: int
    window_bits: int = 8

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_range("row_bytes", 1, MAX_ROW_BYTES)
        self._require_choice("window_bits", WINDOW_WIDTHS)

    @property
    def windows(self) -> int:
        return self.row_bytes * 8 // self.window_bits

    @property
    @abstractmethod
    def lookup(self) -> LookupShape: ...

    @property
    def load_bytes(self) -> int:
        """The size of a `LOAD` request's payload."""
        return self._image_bytes(self.lookup.depth, self.lookup.words)

    def _image_bytes(self, depth: int, words: int) -> int:
        return depth * ceil_div(words * WORD_BYTES, self.port_bytes) * self.port_bytes

    def _latency_around(self, middle: int, output: GearboxTiming) -> int:
        """The kernel's latency, given the clocks between the lookup and the output gearbox."""
        shape = self.lookup
        later_slices = ceil_div(min(self.port_bytes, self.row_bytes), shape.slice_bytes) - 1
        slicing = GearboxTiming(self.port_bytes, shape.step_bytes).latency + later_slices
        return 2 * PORT_LATENCY + slicing + shape.latency + QUEUE_LATENCY + middle + output.latency

    def _require_memory(self, bits: int, remedy: str) -> None:
        if bits > MAX_MEMORY_BITS:
            raise ValueError(
                f"the design needs {bits / 2**20:.0f} Mbit of on-chip memory and the limit is "
                f"{MAX_MEMORY_BITS >> 20}; {remedy}"
            )

    def _require_at_least(self, **needs: int) -> None:
        for name, need in needs.items():
            if need > getattr(self, name):
                raise ValueError(
                    f"the job needs {name}={need}, but the bitstream has {getattr(self, name)}"
                )

    def _require_rows(self, job: LookupJob) -> None:
        if (job.row_bytes, job.window_bits) != (self.row_bytes, self.window_bits):
            raise ValueError(
                f"the bitstream takes {self.row_bytes * 8}-bit rows in {self.window_bits}-bit "
                f"windows, but the codes have {job.row_bytes * 8}-bit rows in "
                f"{job.window_bits}-bit windows"
            )
