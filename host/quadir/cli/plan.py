"""`quadir plan`."""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

from quadir.cli import coding, options, plan_file
from quadir.cli.boards import BOARD_HELP, describe_board, describe_resources
from quadir.cli.data import DATA_HELP, add_data_arguments, read_data
from quadir.cli.footprint import draw_use
from quadir.cli.kernels import describe_kernel
from quadir.cli.outcome import Outcome, si
from quadir.outputs import atomic_folder
from quadir.planning import MAX_BITS, Plan, Planner, Point
from quadir.reports.page import Chart, Headline
from quadir_platforms import fitting, sizing
from quadir_platforms.cards import CARDS
from quadir_platforms.catalogue import find_board
from quadir_platforms.estimates.families import FABRICS
from quadir_platforms.flows import Board
from quadir_platforms.links import PAPER_LINKS

PLAN, CHART = "plan.json", "plan.png"

_PREFIXES = {"k": "e3", "K": "e3", "M": "e6", "G": "e9"}
_LIMITS = {
    sizing.LINK: "the link: only fewer bits or a faster link would help",
    sizing.RETURN_TRAFFIC: "return traffic: results take more of the link than codes do",
    sizing.CLOCK: "the clock: the widest port is busy on every cycle",
}


def _rate(text: str) -> float:
    try:
        return float(text.translate(str.maketrans(_PREFIXES)))
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"expected a rate like 2e8 or 200M, got {text!r}"
        ) from None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", metavar="DATA", help=DATA_HELP)
    add("--board", required=True, metavar="NAME", help=BOARD_HELP)
    aim = parser.add_mutually_exclusive_group(required=True)
    aim.add_argument("--snr", type=float, metavar="DB", help="go fastest at this accuracy")
    aim.add_argument("--rows-per-second", type=_rate, metavar="R", help="err least at this rate")
    add("--kernel", choices=("weighted_sum", "reconstruct"), default="weighted_sum")
    options.add_weights(parser, "to spend the bits on; SNR is then that of their scores")
    add("--vectors", type=options.positive, metavar="K", help="scores for each row (1)")
    add("--on-chip", action="store_true", help="results feed other logic, and do not come back")
    add("--compare", action="append", default=[], metavar="NAME", help="another board to draw")
    options.add_out(parser, f"where to write {PLAN} and {CHART}", "quadir-out/plan")
    group = parser.add_argument_group("codec")
    group.add_argument(
        "--max-bits", type=int, default=MAX_BITS, metavar="N", help=f"longest code ({MAX_BITS})"
    )
    coding.add_fitting_arguments(group)
    add_data_arguments(parser)


def _chosen_options(args: argparse.Namespace, plan: Plan) -> dict[str, Any]:
    params = plan.design.params
    chosen = options.given(args, "kernel", "effort", "seed", "standardize")
    for name, path in options.given(args, "weights", "column_weights").items():
        chosen[name] = str(Path(path).absolute())
    shape = ("window_bits", "port_bits", "vectors", "table_bits", "multipliers")
    chosen |= {name: getattr(params, name) for name in shape if hasattr(params, name)}
    rank = {"max_rank": plan.max_rank} if plan.max_rank else {}
    return chosen | rank | {"bits": 8 * params.row_bytes}


def _describe(plan: Plan, snr_of: str) -> Outcome:
    board, design, params = plan.board, plan.design, plan.design.params
    used, room = fitting.needs(board, params), fitting.available(board)
    calibrated = FABRICS[board.family].calibrated
    report = {
        "board": board.name,
        "bits_per_row": 8 * params.row_bytes,
        "window_bits": params.window_bits,
        "port_bits": params.port_bits,
        "snr_db": plan.snr_db,
        "snr_of": snr_of,
        "rows_per_second": design.rate,
        "limit": design.limit,
        "link": {
            "bytes_per_second": board.link_rate,
            "bytes_in_per_row": design.bytes_in,
            "bytes_out_per_row": design.bytes_out,
            "rows_per_second": design.link_rate,
        },
        "kernel_rows_per_second": design.kernel_rate,
        "resources": used,
        "available": room,
        "estimate_calibrated": calibrated,
    }
    share = max(used[name] / total for name, total in room.items() if total)
    basis = "estimated" if calibrated else "estimated from a similar family"
    traffic = f"{design.bytes_in:,} bytes in and {design.bytes_out:,} back for each row"
    lines = [
        ("Board", f"{describe_board(board)} ({board.link_source})"),
        ("Codec", f"{8 * params.row_bytes} bits a row in {params.window_bits}-bit windows"),
        ("SNR", f"{plan.snr_db:.1f} dB on held-back {snr_of} (measured)"),
        *describe_kernel(params).lines,
        ("Resources", f"{describe_resources(used)}: {share:.0%} of the scarcest ({basis})"),
        ("Rate", f"{si(design.rate, 'rows/s')} (projected)"),
        ("", f"the link allows {si(design.link_rate, 'rows/s')}, with {traffic}"),
        ("", f"the kernel allows {si(design.kernel_rate, 'rows/s')}"),
        ("Limit", _LIMITS.get(design.limit, f"{design.limit}: a faster design would not fit")),
    ]
    headlines = [
        Headline(
            si(design.rate, "rows/s"), f"on {board.title}; limit: {design.limit}", "projected"
        ),
        Headline(f"{plan.snr_db:.1f} dB", f"at {8 * params.row_bytes} bits a row", "measured"),
    ]
    caption = f"The kernel and its shell, {basis}."
    chart = Chart("Resources", "projected", caption, partial(draw_use, used, board))
    return Outcome(report | describe_kernel(params).report, lines, None, headlines, [chart])


def _compare(planner: Planner, plan: Plan, boards: list[Board]) -> Outcome:
    def entry(board: Board, point: Point) -> dict[str, Any]:
        design = planner.design(board, point.job)
        return {
            "bits_per_row": point.bits,
            "snr_db": point.snr_db,
            "rows_per_second": design and design.rate,
            "limit": design and design.limit,
        }

    points = planner.curve(plan)
    curves = {board.name: [entry(board, point) for point in points] for board in boards}
    chosen = [point.job for point in points].index(plan.design.params)
    lines = [("Other boards", "with the same codec (projected)")]
    for name, curve in list(curves.items())[1:]:
        rate, limit = curve[chosen]["rows_per_second"], curve[chosen]["limit"]
        lines.append(
            (f"  {name}", f"{si(rate, 'rows/s')}; limit: {limit}" if rate else "too small")
        )
    return Outcome({"curves": curves}, lines)


def run(args: argparse.Namespace) -> Outcome:
    from quadir.reports.plans import draw_plan

    board = find_board(args.board)
    from_paper = [card for card in CARDS.values() if card.title in PAPER_LINKS]
    boards = [board, *map(find_board, args.compare), *from_paper]
    for each in boards:
        fitting.require_known_chip(each)
    rows, outcome = read_data(args)
    weights = coding.read_weights(args, rows.shape[1])
    fit = options.given(args, "window_bits", "max_rank", "effort", "vectors", "max_bits")
    if args.standardize or args.column_weights:
        fit["column_weights"] = args.standardize or coding.read_column_weights(args, rows.shape[1])
    planner = Planner(
        rows, args.kernel, weights=weights, on_chip=args.on_chip, random_state=args.seed or 0, **fit
    )
    with atomic_folder(args.out) as folder:
        if args.snr is None:
            plan = planner.for_rate(board, args.rows_per_second)
        else:
            plan = planner.for_snr(board, args.snr)
        outcome.include(_describe(plan, "rows" if weights is None else "scores"))
        outcome.include(_compare(planner, plan, boards))
        is_file = args.board.lower().endswith(".toml")
        outcome.report |= {
            "format": plan_file.FORMAT_VERSION,
            "board_argument": str(Path(args.board).absolute()) if is_file else args.board,
            "options": _chosen_options(args, plan),
        }
        draw = partial(draw_plan, outcome.report)
        caption = "Each point is a codec fitted to the data, at the best design for that board."
        outcome.charts.insert(0, Chart("Error against rate", "projected", caption, draw))
        outcome.save(folder, "Quadir plan", PLAN)
        draw().savefig(folder / CHART, dpi=150)
    outcome.wrote(args.out / PLAN, args.out / CHART, args.out / "report.html")
    outcome.lines.append(
        ("Next", f"quadir run DATA, or quadir build, with --plan {args.out / PLAN}")
    )
    return outcome
