"""`quadir pack`."""

import argparse
import shlex

from quadir.cli import options
from quadir.cli.generate import write_design
from quadir.cli.kernels import add_job_arguments, chosen_kernel, describe_kernel
from quadir.cli.outcome import Outcome
from quadir.outputs import atomic_folder, write_json
from quadir_sim import tools
from quadir_sim.vectors import write_vectors

# Without --rows: at a line a beat, this keeps a `$readmemh` file near 100 MB.
DEFAULT_CYCLES = 1_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_out(parser, "where to write", "quadir-out/vectors")
    options.add_name(parser)
    add_job_arguments(parser)


def run(args: argparse.Namespace) -> Outcome:
    if args.name in ("bench", "vectors", "results"):
        raise ValueError(f"--name {args.name} is taken by another file that pack writes")
    workload = chosen_kernel(args).workload(args)
    traffic = (workload if args.rows else workload.shortened(DEFAULT_CYCLES)).traffic()
    with atomic_folder(args.out, "pack") as folder:
        top, _ = write_design(folder, workload.params, args.name)
        index = write_vectors(
            folder,
            workload.params,
            traffic.requests,
            traffic.replies,
            top=top,
            constants=traffic.constants,
        )
        write_json(folder / "results.json", traffic.meaning)
    beats = {name: index[name]["beats"] for name in ("requests", "replies")}
    text = f"{len(traffic.requests):,} each way: {beats['requests']:,} beats in, "
    text += f"{beats['replies']:,} out"
    if "rows" in traffic.meaning:
        text += f", for {traffic.meaning['rows']:,} rows"
    compiler, player = (shlex.quote(tools.find(name) or name) for name in ("iverilog", "vvp"))
    check = f"in that folder: {compiler} -o bench bench.v {top}.v && {player} bench"
    outcome = workload.description.include(describe_kernel(workload.params))
    outcome.include(
        Outcome({"packets": len(traffic.requests), "beats": beats}, [("Packets", text)])
    )
    return outcome.wrote(args.out).include(Outcome(lines=[("Try it", check)]))
