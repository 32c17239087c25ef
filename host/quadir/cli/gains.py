"""What a codec gained: its size against the raw rows and against PCA at equal error."""

from functools import partial

from sklearn.base import clone

from quadir import progress
from quadir.cli.outcome import Outcome
from quadir.codecs.base import Codec
from quadir.codecs.baseline import WORD_BITS, RangeScaledPCA
from quadir.codecs.decoder import Decoder
from quadir.readers.lazy import Rows, spread
from quadir.reports.charts import draw_error_against_bits
from quadir.reports.page import Chart, Headline
from quadir.reports.reconstructions import draw_reconstructions, guess_image_shape


def describe_size(codec: Decoder, rows: Rows, seed: int) -> Outcome:
    coded, raw = codec.form_.row_bytes, rows.shape[1] * rows.dtype.itemsize
    baseline = RangeScaledPCA.from_rows(rows, codec.emphasis_, seed)
    pca_bits = baseline.bits_for(codec.snr_db_)
    if pca_bits is None:
        against = "range-scaled PCA at 6, 8 or 10 bits never reaches this SNR"
    else:
        against = f"range-scaled PCA needs {pca_bits / 8:,.4g} for the same SNR "
        against += f"({pca_bits / codec.bits_:.2f}x)"
    report = {"bytes_per_row": coded, "raw_bytes_per_row": raw, "pca_bits_per_row": pca_bits}
    size = f"{coded:,} bytes a row, against {raw:,} raw ({raw / coded:.1f}x)"
    headlines = [
        Headline(f"{codec.snr_db_:.1f} dB", f"SNR on {codec.measured_on}", "measured"),
        Headline(f"{raw / coded:.1f}x", f"smaller than raw, at {coded:,} bytes a row", "measured"),
    ]
    if pca_bits is not None:
        gain = f"{pca_bits / codec.bits_:.2f}x"
        headlines.append(Headline(gain, "smaller than PCA at the same error", "measured"))
    curves = {word: baseline.curve(word) for word in WORD_BITS}
    draw = partial(draw_error_against_bits, codec.bits_, codec.snr_db_, curves, pca_bits)
    caption = f"SNR of the {codec.snr_of}. PCA's components are each scaled to their range."
    chart = Chart("Error against bits", "measured", caption, draw)
    return Outcome(report, [("Size", size), ("", against)], None, headlines, [chart])


def describe_examples(codec: Codec, rows: Rows) -> Outcome:
    shape = guess_image_shape(rows)
    numbers = spread(len(rows), 6 if shape else 4)
    originals = rows[numbers]
    decoded = codec.decode(codec.encode(originals))
    draw = partial(draw_reconstructions, originals, decoded, numbers.tolist(), shape)
    caption = "Rows from evenly spaced places in the data."
    return Outcome(charts=[Chart("Originals and reconstructions", "measured", caption, draw)])


def describe_rank_cap(codec: Codec, rows: Rows) -> Outcome:
    """The SNR that `max_rank` costs, found by fitting again without it."""
    cap = codec.get_params().get("max_rank")
    if cap is None or cap >= rows.shape[1]:
        return Outcome()
    progress.step("Fitting without the cap on rank, to compare")
    free = clone(codec).set_params(max_rank=None, snr_db=None, bits=codec.bits_).fit(rows)
    cost = free.snr_db_ - codec.snr_db_
    report = {"max_rank": cap, "uncapped_rank": free.form_.rank, "snr_cost_db": cost}
    text = f"max_rank={cap} costs {cost:.2f} dB against rank {free.form_.rank} (measured)"
    return Outcome({"rank_cap": report}, [("Rank cap", text)])
