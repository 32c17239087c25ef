"""`quadir run`: from rows to verified gateware and a measured rate."""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from quadir import progress
from quadir.cli import coding, options
from quadir.cli.data import DATA_HELP, add_data_arguments, read_data
from quadir.cli.footprint import describe_footprint
from quadir.cli.generate import write_design
from quadir.cli.kernels import add_kernel_arguments, chosen_kernel, describe_kernel
from quadir.cli.kernels.dense import CodedRows, DenseWorkload
from quadir.cli.kernels.weighted_sum import WeightedSumWorkload
from quadir.cli.outcome import Outcome
from quadir.cli.plan_file import add_plan_argument, apply_plan
from quadir.cli.rates import describe_links
from quadir.cli.streaming import default_device, stream_to_file
from quadir.cli.verification import default_simulator, verify
from quadir.codecs.decoder import Decoder
from quadir.codes_file import StoredCodes, keep_replaced_codec, open_codes
from quadir.devices import open_device
from quadir.devices.base import Device
from quadir.encoding import encode_to_file
from quadir.outputs import atomic_folder
from quadir_sim.links import SIMULATORS
from quadir_sim.tools import missing_tools, require_tools

CODEC, CODES, RANDOM_WEIGHTS = "codec.quadir", "rows.codes", "random_weights.npy"
RESULTS = {"weighted_sum": "scores.npy", "reconstruct": "reconstructed.npy"}


def add_job_options(parser: argparse.ArgumentParser) -> None:
    options.add_out(parser, "where to write", "quadir-out")
    options.add_weights(parser, "to score with and to spend the bits on (else one at random)")
    parser.add_argument(
        "--fit-for",
        choices=("scores", "rows"),
        default="scores",
        help="with --weights: rows keeps the codes good for any other weights too (scores)",
    )
    options.add_device(parser)
    options.add_simulator(parser)
    options.add_scheduler(parser)
    options.add_name(parser)
    add_kernel_arguments(parser, tuple(RESULTS))
    coding.add_codec_arguments(parser)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="DATA", help=DATA_HELP)
    add_plan_argument(parser)
    add_job_options(parser)
    add_data_arguments(parser)


def _stream(workload: DenseWorkload, device: Device, codes: StoredCodes, path: Path) -> Outcome:
    """Put every row through the device, check it against the golden model, then time it."""
    progress.step(f"Streaming through {device.name}")
    mismatches = 0

    def checked(block: NDArray[np.uint8]) -> NDArray[np.float64]:
        nonlocal mismatches
        results = device.apply(workload.tables, block)
        if device.name != golden.name:
            mismatches += int(np.count_nonzero(results != golden.apply(workload.tables, block)))
        return results

    with open_device("numpy") as golden:
        stream_to_file(checked, codes, workload.row_shape, path)
    outcome = workload.profile(device, compare=False)
    outcome.report["mismatches"] += mismatches
    if mismatches:
        outcome.failure = f"{mismatches:,} results of {device.name} differ from the golden model"
    return outcome


def _quality(args: argparse.Namespace, workload: DenseWorkload, codec: Decoder) -> Outcome:
    if not isinstance(workload, WeightedSumWorkload):
        return Outcome()
    outcome = coding.describe_scores(codec, workload.weights)
    reached = outcome.report["score_snr_db"]
    if args.weights is None:
        outcome.lines.append(("", "for random weights; yours may differ widely, so pass --weights"))
    elif args.snr is not None and reached < args.snr - 0.01:
        outcome.failure = f"the scores reach {reached:.1f} dB, short of --snr {args.snr:g}"
    return outcome


def _projection(workload: DenseWorkload, raw_bytes: int) -> Outcome:
    to_chip, from_chip = workload.link_bytes_per_row
    if isinstance(workload, WeightedSumWorkload):
        return describe_links((to_chip, from_chip), (raw_bytes, 4 * workload.tables.width))
    # Rows are reconstructed for other logic on the chip, so only their codes cross the link.
    outcome = describe_links((to_chip, 0), (raw_bytes, 0))
    outcome.lines.append(("", "if the rows stay on the chip, and the kernel keeps up"))
    return outcome


def _what_setup_adds() -> Outcome:
    missing = missing_tools()
    lines = [("", f"{tool.name}, for {tool.adds}") for tool in missing]
    heading = [("Not installed", "`quadir setup` would add:")] if missing else []
    return Outcome({"missing_tools": [tool.name for tool in missing]}, heading + lines)


def run(args: argparse.Namespace) -> Outcome:
    from quadir.cli.gains import describe_examples, describe_rank_cap, describe_size

    apply_plan(args)
    kernel = chosen_kernel(args)
    simulator = args.simulator or default_simulator()
    require_tools(simulator)
    options.protect_inputs(args.out / RESULTS[args.kernel], *args.inputs, args.weights)
    rows, outcome = read_data(args)
    weights = coding.read_weights(args, rows.shape[1])
    name = args.device or default_device()
    port = {"port_bits": args.port_bits} if name in SIMULATORS else {}
    inputs = options.input_files(*args.inputs, args.weights, args.column_weights)
    with open_device(name, **port) as device, atomic_folder(args.out, "run", inputs) as folder:
        codec = coding.fit_or_load(args, rows, weights if args.fit_for == "scores" else None)
        codec.save(folder / CODEC)
        progress.step("Encoding")
        encoded = encode_to_file(
            codec, rows, folder / CODES, codec_path=folder / CODEC, scheduler=args.scheduler
        )
        stored = open_codes(folder / CODES, codec)
        codes = stored.codes
        source = CodedRows(codec, len(codes), lambda count: codes[:count], Outcome())
        workload: DenseWorkload = kernel.workload(args, source)
        # A new codec's held-back rows are a sample of these; an old one's may be unlike them.
        measured = stored.as_measured if coding.codec_file(args) else codec
        outcome.include(coding.describe_codec(measured)).include(_quality(args, workload, measured))
        outcome.report["all_rows_snr_db"] = encoded.energies.row_snr_db
        if isinstance(workload, WeightedSumWorkload):
            if weights is None:
                np.save(folder / RANDOM_WEIGHTS, workload.weights)
        elif not coding.codec_file(args):
            outcome.include(describe_rank_cap(codec, rows))
        outcome.include(describe_size(measured, rows, codec.random_state)).include(
            describe_examples(codec, rows)
        )

        progress.step("Generating the kernel")
        write_design(folder / "rtl", workload.params, args.name)
        outcome.include(describe_kernel(workload.params))
        outcome.include(verify(workload, simulator, whole=False, seed=args.seed or 0), "simulation")
        outcome.include(_stream(workload, device, stored, folder / RESULTS[args.kernel]), "stream")
        outcome.include(_projection(workload, outcome.report["raw_bytes_per_row"]))
        outcome.include(describe_footprint(workload.params)).include(_what_setup_adds())
        outcome.save(folder, "Quadir run")
        keep_replaced_codec(args.out / CODEC, codec, replaced_codes=args.out / CODES)
        written = ", ".join(sorted(path.name for path in folder.iterdir()))
    outcome.lines.append(("Wrote", f"{args.out}: {written}"))
    return outcome
