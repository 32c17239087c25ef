"""`quadir select MATRIX`. Its other commands are the modules beside this one."""

import argparse

from quadir.cli.outcome import Outcome


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "See also `quadir select adapt`, `collect`, `train` and `evaluate`; options follow those."
    )
    parser.add_argument("matrix", help="a sparse matrix file, as for `quadir spmv`")
    add_device(parser, default=None)
    parser.add_argument(
        "--model",
        help="features, cnn or tree for a shipped selector, or a .selector file "
        "(the one adapted to the device, or else features)",
    )


def add_device(parser: argparse.ArgumentParser, default: str | None = "opencl") -> None:
    parser.add_argument("--device", default=default, help="opencl or opencl:P.D (opencl)")


def run(args: argparse.Namespace) -> Outcome:
    from quadir.cli.matrices import read_matrix
    from quadir.selection import select_format

    matrix, outcome = read_matrix(args.matrix, with_x=False)
    selection = select_format(matrix, args.device, args.model)
    ranked = sorted(selection.probabilities.items(), key=lambda pair: -pair[1])
    lines = [
        ("Format", selection.format),
        ("Chances", ", ".join(f"{format} {chance:.0%}" for format, chance in ranked)),
        ("Basis", selection.basis),
    ]
    return outcome.include(Outcome(selection._asdict(), lines))
