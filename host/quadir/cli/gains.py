"""What a codec gained: its size against the raw rows and against PCA at equal error."""

from sklearn.base import clone

from quadir import progress
from quadir.cli.outcome import Outcome
from quadir.codecs.base import Codec
from quadir.codecs.baseline import RangeScaledPCA
from quadir.readers.lazy import Rows


def describe_size(codec: Codec, rows: Rows) -> Outcome:
    coded, raw = codec.form_.row_bytes, rows.shape[1] * rows.dtype.itemsize
    baseline = RangeScaledPCA.from_rows(rows, codec.emphasis_, codec.random_state)
    pca_bits = baseline.bits_for(codec.snr_db_)
    if pca_bits is None:
        against = "range-scaled PCA at 6, 8 or 10 bits never reaches this SNR"
    else:
        against = f"range-scaled PCA needs {pca_bits / 8:,.4g} for the same SNR "
        against += f"({pca_bits / codec.bits_:.2f}x)"
    report = {"bytes_per_row": coded, "raw_bytes_per_row": raw, "pca_bits_per_row": pca_bits}
    size = f"{coded:,} bytes a row, against {raw:,} raw ({raw / coded:.1f}x)"
    return Outcome(report, [("Size", size), ("", against)])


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
