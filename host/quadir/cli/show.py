"""`quadir show`."""

import argparse
import math
import re

import numpy as np

from quadir.cli import options
from quadir.cli.coding import add_codec_arguments, describe_codec, fit_or_load
from quadir.cli.data import DATA_HELP, add_data_arguments, read_data
from quadir.cli.outcome import Outcome
from quadir.devices import open_device
from quadir.outputs import atomic_path
from quadir.readers.lazy import spread
from quadir.reports.reconstructions import draw_reconstructions, guess_image_shape

MAX_ROWS = 32


def _shape(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)[xX×,](\d+)", text)):
        raise argparse.ArgumentTypeError(f"expected HEIGHTxWIDTH, got {text!r}")
    return int(match[1]), int(match[2])


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Rows that look like square images are drawn as such, and others as traces."
    parser.add_argument("inputs", nargs="*", metavar="DATA", help=DATA_HELP)
    options.add_out(parser, "the picture, as .png, .svg or .pdf", "reconstructions.png")
    parser.add_argument(
        "--rows", type=options.positive, default=8, metavar="N", help="from across the data (8)"
    )
    style = parser.add_mutually_exclusive_group()
    style.add_argument("--image", type=_shape, metavar="HxW", help="draw images of this shape")
    style.add_argument("--traces", action="store_true", help="draw traces")
    options.add_device(parser, "none: the codec itself, in floating point")
    add_codec_arguments(parser)
    add_data_arguments(parser)


def run(args: argparse.Namespace) -> Outcome:
    if args.rows > MAX_ROWS:
        raise ValueError(f"--rows can be at most {MAX_ROWS}, got {args.rows}")
    if args.out.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ValueError(f"{args.out}: the picture's name must end in .png, .svg or .pdf")
    rows, outcome = read_data(args)
    if args.image and math.prod(args.image) != rows.shape[1]:
        raise ValueError(f"--image {args.image} does not hold the rows' {rows.shape[1]} columns")
    codec = fit_or_load(args, rows)
    numbers = spread(len(rows), args.rows)
    originals = np.asarray(rows[numbers])
    codes = codec.encode(originals)
    if args.device:
        with open_device(args.device) as device:
            decoded = device.reconstruct(codec, codes)
    else:
        decoded = codec.decode(codes)
    shape = None if args.traces else args.image or guess_image_shape(rows)
    figure = draw_reconstructions(originals, decoded, numbers.tolist(), shape)
    figure.suptitle(f"{codec.algorithm}, {codec.bits_} bits a row", fontsize="medium")
    with atomic_path(args.out) as scratch:
        figure.savefig(scratch, dpi=130)
    return outcome.include(describe_codec(codec)).wrote(args.out)
