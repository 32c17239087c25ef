"""The parts of each kernel. These follow its gateware, and a test holds them to Yosys."""

from functools import singledispatch

from quadir_hw.kernel import KernelParams
from quadir_hw.lookup.params import LookupParams
from quadir_hw.packet import WORD_BITS, ceil_div
from quadir_hw.reconstruct.job import OUTPUT_BITS
from quadir_hw.reconstruct.params import ReconstructParams
from quadir_hw.spmv.params import SpmvParams
from quadir_hw.spmv.words import ENTRY_BITS, SUM_BITS
from quadir_hw.timing import queue_depth
from quadir_hw.weighted_sum.params import WeightedSumParams
from quadir_platforms.estimates.parts import Parts, Ram

_CONTROL_FLIP_FLOPS = 160
_PRODUCT_ADDER_BITS = 34 + 48  # of the two adders that join four partial products


@singledispatch
def kernel_parts(params: KernelParams) -> Parts:
    raise ValueError(f"there is no estimate for the {params.kernel} kernel")


def _frame(params: KernelParams) -> Parts:
    parts = Parts()
    parts.add(4 * params.port_bits + _CONTROL_FLIP_FLOPS, frame=1, port=params.port_bits)
    return parts


def _lookup(params: LookupParams) -> Parts:
    parts, shape = _frame(params), params.lookup
    sums = shape.rows * shape.vectors
    parts.gearbox(params.port_bits, 8 * shape.step_bytes)
    parts.add(8 * shape.step_bytes, gate=(sums - shape.vectors) * shape.sum_bits)
    table = Ram(shape.table_bits, shape.depth)
    parts.loaded_memory(
        params.port_bits // WORD_BITS, table, shape.words, shape.vectors, shape.rows
    )
    parts.adder_trees(sums, shape.slice_windows, shape.table_bits, shape.sum_bits)
    parts.accumulators(sums, shape.sum_bits, adding=shape.steps > 1)
    parts.queue(sums * shape.sum_bits, queue_depth(shape.latency, shape.steps))
    return parts


@kernel_parts.register
def _weighted_sum(params: WeightedSumParams) -> Parts:
    parts = _lookup(params)
    live = params.sum_bits / (8 * params.sum_bytes)
    parts.gearbox(8 * params.lookup.rows * params.result_bytes, params.port_bits, live=live)
    return parts


@kernel_parts.register
def _reconstruct(params: ReconstructParams) -> Parts:
    parts, (lanes, depth, rows) = _lookup(params), params.fold
    columns, steps = rows * lanes, ceil_div(params.max_rank, depth)
    basis = Ram(params.basis_bits, params.basis_depth)
    words = params.basis_words
    parts.loaded_memory(params.port_bits // WORD_BITS, basis, words, words)
    parts.selector(steps, rows * depth * params.latent_bits)
    parts.multipliers[params.latent_bits, params.basis_bits] += columns * depth
    product_bits = params.latent_bits + params.basis_bits
    parts.adder_trees(columns, depth, product_bits, params.sum_bits)
    parts.accumulators(columns, params.sum_bits, adding=steps > 1)
    shifts = max(params.max_shift.bit_length(), 1)
    parts.add(columns * OUTPUT_BITS, shifter=columns * OUTPUT_BITS * shifts)
    factors = 2 * rows * depth * params.latent_bits
    parts.add(3 * WORD_BITS + factors, array=1)
    parts.operand_flip_flops = factors + words * params.basis_bits
    first_sums = columns * (product_bits + 1) * (depth > 1)
    parts.first_sum_flip_flops = first_sums * ceil_div(depth, 2)
    parts.first_sum_adder_bits = first_sums * (depth // 2)
    parts.queue(columns * OUTPUT_BITS, queue_depth(params.array_latency))
    unit = OUTPUT_BITS if params.output_gearbox.uneven else 0
    parts.gearbox(columns * OUTPUT_BITS, params.port_bits, uneven_unit=unit)
    return parts


@kernel_parts.register
def _spmv(params: SpmvParams) -> Parts:
    parts, lanes, levels = _frame(params), params.lanes, params.lane_bits
    parts.gearbox(params.port_bits, params.word_bits)
    for lane in range(lanes):
        widths = {params.slot_bits(count) for count in range(lane + 1, lanes + 1)}
        slot = max(widths)
        parts.add(2 * slot, selector=max(widths) * (len(widths) - 1), decoder=slot)
        parts.chains[levels + 4] += min(slot, ENTRY_BITS)
    parts.chains[levels + 5] += params.word_bits
    for entries in (params.tile_columns, params.table_entries):
        depth = entries // params.entries_per_word
        parts.rams[Ram(params.word_bits, depth, dual_port=lanes > 1)] += ceil_div(lanes, 2)
        parts.selector(params.entries_per_word, lanes * ENTRY_BITS)
    parts.multipliers[ENTRY_BITS // 2 + 1, ENTRY_BITS // 2 + 1] += 4 * lanes
    scanned = SUM_BITS + params.column_bits + levels
    sums = lanes * levels // 2 + lanes
    parts.add(lanes * (levels + 1) * scanned, adder=sums * scanned, gate=sums * SUM_BITS)
    parts.add(lanes * levels * SUM_BITS, router=lanes * levels * SUM_BITS)
    parts.operand_flip_flops = lanes * 3 * ENTRY_BITS
    registers = 6 * ENTRY_BITS + 3 * SUM_BITS + 3 * params.column_bits
    parts.add(lanes * registers, adder=lanes * _PRODUCT_ADDER_BITS, lane=lanes)
    parts.add(2 * params.word_bits + _CONTROL_FLIP_FLOPS, sequencer=1)
    parts.rams[Ram(SUM_BITS, params.queue_lines)] += lanes
    parts.gearbox(lanes * SUM_BITS, params.port_bits)
    return parts
