"""The codec from the command line: its options, and fitting or loading it."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from quadir import progress
from quadir.cli.options import given, whole
from quadir.cli.outcome import Outcome
from quadir.codecs import storage
from quadir.codecs.checks import check_column_order
from quadir.codecs.decoder import Decoder
from quadir.codecs.quality import snr_db
from quadir.codes_file import StoredCodes, open_codes
from quadir.readers import read_vectors
from quadir.readers.lazy import Rows

if TYPE_CHECKING:
    from quadir.codecs.base import Codec

DEFAULT_BITS = 256
# The reconstruction kernel's memory grows with the rank, so codecs fitted for it get a cap.
RECONSTRUCTION_RANK = 64
# The options of each algorithm, with the codec parameter that each sets.
_SHARED = {"window_bits": "window_bits", "seed": "random_state"}
_OPTIONS = {
    "quadir": _SHARED
    | {"bits": "bits", "snr": "snr_db", "max_rank": "max_rank", "effort": "effort"}
    | {"standardize": "column_weights", "column_weights": "column_weights"},
    "paper": _SHARED | {"components": "n_components", "word_bits": "word_bits"},
}
_ALL_OPTIONS = _OPTIONS["quadir"] | _OPTIONS["paper"]


def add_codec_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("codec")
    add = group.add_argument
    add("--codec", metavar="quadir|paper|FILE", help="an algorithm, or a fitted codec (quadir)")
    size = group.add_mutually_exclusive_group()
    size.add_argument("--bits", type=int, metavar="N", help=f"bits per row ({DEFAULT_BITS})")
    size.add_argument("--snr", type=float, metavar="DB", help="use the fewest bits that reach this")
    add("--components", type=int, metavar="R", help="with --codec paper: words per row")
    add("--word-bits", type=int, metavar="B", help="with --codec paper: bits per word, 2 to 16")
    add_fitting_arguments(group)


def add_fitting_arguments(group: argparse._ArgumentGroup) -> None:
    """The default codec's options, but for its size."""
    add = group.add_argument
    add("--window-bits", type=int, choices=(4, 8), help="8 for block RAM, 4 for LUT RAM (8)")
    add("--max-rank", type=int, metavar="R", help="most latent coordinates, for reconstruction")
    add("--effort", choices=("low", "normal", "high"), help="low encodes fastest (normal)")
    units = group.add_mutually_exclusive_group()
    units.add_argument(
        "--standardize",
        "--standardise",
        action="store_const",
        const="standardize",
        help="weigh columns in different units equally",
    )
    units.add_argument("--column-weights", metavar="FILE", help="how much each column matters")
    add("--seed", type=whole, metavar="N", help="the same seed gives the same result (0)")


def add_stored_codes_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("codes", type=Path, help="a file from `quadir encode` or `quadir run`")
    parser.add_argument("--codec", metavar="FILE", help="the codec, if not where the codes say")
    for option in ("--components", "--word-bits"):
        parser.add_argument(option, type=int, help=argparse.SUPPRESS)


def codec_file(args: argparse.Namespace) -> Path | None:
    if args.codec is None or args.codec.lower() in _OPTIONS:
        return None
    if not Path(args.codec).exists():
        raise ValueError(f"--codec takes quadir, paper or a codec file; {args.codec} is none")
    return Path(args.codec)


def _accepted(args: argparse.Namespace, allowed: dict[str, str], subject: str) -> dict[str, Any]:
    """The codec parameters that were set. An option that would have no effect is refused."""
    chosen = given(args, *_ALL_OPTIONS)
    if unused := sorted(chosen.keys() - allowed.keys() - {"seed"}):
        hint = "; add --codec paper" if unused[0] in _OPTIONS["paper"] and allowed else ""
        raise ValueError(f"--{unused[0].replace('_', '-')} does not apply to {subject}{hint}")
    return {allowed[name]: value for name, value in chosen.items() if name in allowed}


def _chosen_parameters(args: argparse.Namespace) -> tuple[str, dict[str, Any]]:
    """The algorithm to fit, and the parameters given for it."""
    algorithm = (args.codec or "quadir").lower()
    parameters = _accepted(args, _OPTIONS[algorithm], f"--codec {algorithm}")
    if algorithm == "paper" and not {"n_components", "word_bits"} <= parameters.keys():
        raise ValueError("--codec paper needs --components and --word-bits")
    return algorithm, parameters


def row_bytes_without_data(args: argparse.Namespace) -> int:
    """The size of a row of codes, from the options alone."""
    if args.snr is not None or args.weights is not None:
        raise ValueError("--snr and --weights need rows, codes or a fitted --codec to work from")
    algorithm, parameters = _chosen_parameters(args)
    if algorithm == "paper":
        return -(-parameters["n_components"] * parameters["word_bits"] // 8)
    bits = parameters.get("bits", DEFAULT_BITS)
    if bits < 8 or bits % 8:
        raise ValueError(f"--bits must be a positive multiple of 8, got {bits}")
    return bits // 8


def fit_or_load(args: argparse.Namespace, rows: Rows, family: NDArray | None = None) -> Codec:
    """The codec that the options describe. A new default codec spends its bits on `family`."""
    if path := codec_file(args):
        _accepted(args, {}, "a fitted codec")
        codec = storage.load(path)
        check_column_order(codec.headings_, args.headings, "the data has column")
        return codec
    codec = _fit(args, rows, family)
    codec.headings_ = args.headings
    return codec


def _fit(args: argparse.Namespace, rows: Rows, family: NDArray | None) -> Codec:
    from quadir.codecs import FixedPointQuadir, Quadir

    algorithm, parameters = _chosen_parameters(args)
    progress.step("Fitting the codec")
    if algorithm == "paper":
        return FixedPointQuadir(**parameters).fit(rows)
    if args.column_weights:
        parameters["column_weights"] = read_column_weights(args, rows.shape[1])
    if vars(args).get("kernel") == "reconstruct":
        parameters.setdefault("max_rank", RECONSTRUCTION_RANK)
    return Quadir(**parameters).fit(rows, weights=family)


def load_decoder(args: argparse.Namespace) -> Decoder | None:
    """The fitted codec that `--codec` names, if it does."""
    if path := codec_file(args):
        _accepted(args, {}, "a fitted codec")
        return storage.load_decoder(path)
    return None


def stored_codes(args: argparse.Namespace, path: Path) -> tuple[StoredCodes, Outcome]:
    """A codes file and its codec. Options that describe some other codec are refused."""
    stored = open_codes(path, load_decoder(args))
    codec, codes = stored.codec, stored.codes
    if args.codec and not codec_file(args):
        from quadir.codecs import FixedPointQuadir

        is_paper = codec.algorithm == FixedPointQuadir.algorithm
        _accepted(args, {name: name for name in ("components", "word_bits")}, "stored codes")
        rank = args.components or codec.form_.rank
        sized = not args.word_bits or -(-rank * args.word_bits // 8) == codec.form_.row_bytes
        if is_paper != (args.codec.lower() == "paper") or rank != codec.form_.rank or not sized:
            raise ValueError(f"{path} was made by another codec: {_summary(codec)}")
    else:
        _accepted(args, {}, "stored codes")
    line = f"{len(codes):,} rows of {codec.form_.columns:,} columns, coded in {path}"
    report = {"source": str(path), "rows": len(codes), "columns": codec.form_.columns}
    return stored, Outcome({"data": report}, [("Codes", line)]).include(
        describe_codec(stored.as_measured)
    )


def read_weights(
    args: argparse.Namespace, columns: int, headings: Sequence[str] | None = None
) -> NDArray[np.float64] | None:
    """`headings` are a codec's. Without them, those of the data that was read count."""
    if args.weights is None:
        return None
    names = args.headings if headings is None else headings
    return read_vectors(args.weights, columns, headings=names)


def read_column_weights(args: argparse.Namespace, columns: int) -> NDArray[np.float64]:
    return read_vectors(args.column_weights, columns, headings=args.headings)


def _summary(codec: Decoder) -> str:
    form = codec.form_
    return (
        f"{codec.algorithm}, {codec.bits_} bits a row in {form.window_bits}-bit windows, "
        f"rank {form.rank}"
    )


def describe_codec(codec: Decoder) -> Outcome:
    report = {
        "algorithm": codec.algorithm,
        "codec_fingerprint": codec.fingerprint,
        "bits_per_row": codec.bits_,
        "window_bits": codec.form_.window_bits,
        "rank": codec.form_.rank,
        "snr_db": codec.row_snr_db_,
        "fitted_for": {
            "measure": codec.snr_of,
            "snr_db": codec.snr_db_,
            "target_snr_db": codec.target_snr_db_,
        },
    }
    quality = f"{codec.row_snr_db_:.1f} dB on {codec.measured_on}"
    if codec.snr_of != "rows":
        quality += f"; {codec.snr_db_:.1f} dB on the {codec.snr_of} it was fitted for"
    return Outcome(report, [("Codec", _summary(codec)), ("Row SNR", f"{quality} (measured)")])


def describe_scores(codec: Decoder, weights: NDArray[np.float64]) -> Outcome:
    """Each score's expected error."""
    errors, spreads = codec.score_error(weights), codec.score_spread(weights)
    each = [snr_db(spread**2, error**2) for spread, error in zip(spreads, errors, strict=True)]
    pooled = snr_db(spreads @ spreads, errors @ errors)
    if len(each) == 1:
        text = f"{pooled:.1f} dB, RMS error {errors[0]:.3g}, on {codec.measured_on}"
    else:
        text = f"{pooled:.1f} dB on {codec.measured_on}; the {len(each)} scores run from "
        text += f"{min(each):.1f} to {max(each):.1f} dB"
    scores = [{"rms_error": error, "snr_db": db} for error, db in zip(errors, each, strict=True)]
    return Outcome(
        {"score_snr_db": pooled, "scores": scores}, [("Score SNR", f"{text} (measured)")]
    )
