"""How well a codec does: SNR of rows or of scores, and each score's expected error."""

from dataclasses import dataclass

import numpy as np

MAX_SNR_DB = 300.0
ALLOWED_MISS_DB = 1.0
SKETCH_VALUES = 1 << 21


def snr_db(signal: float, error: float) -> float:
    """Energy over squared error in dB, within ±MAX_SNR_DB so that reports stay finite."""
    if error <= signal * 10 ** (-MAX_SNR_DB / 10):
        return MAX_SNR_DB
    return float(10 * np.log10(max(signal / error, 10 ** (-MAX_SNR_DB / 10))))


@dataclass(frozen=True)
class Energies:
    """Energy about the training mean and squared error. Those of chunks add up.

    `signal` and `error` are in the units that the codec was fitted for (scores, weighted
    columns or plain rows); `row_signal` and `row_error` are always those of plain rows.
    """

    signal: float = 0.0
    error: float = 0.0
    row_signal: float = 0.0
    row_error: float = 0.0

    def __add__(self, other: "Energies") -> "Energies":
        return Energies(
            self.signal + other.signal,
            self.error + other.error,
            self.row_signal + other.row_signal,
            self.row_error + other.row_error,
        )

    @property
    def snr_db(self) -> float:
        return snr_db(self.signal, self.error)

    @property
    def row_snr_db(self) -> float:
        return snr_db(self.row_signal, self.row_error)

    @classmethod
    def of(cls, centred: np.ndarray, errors: np.ndarray, emphasis: np.ndarray | None) -> "Energies":
        """`emphasis` is None, a factor per column (d,), or a family of weight vectors (d, k)."""
        plain = [_energy(centred), _energy(errors)]
        if emphasis is None:
            return cls(*plain, *plain)
        signal, error = (_energy(emphasised(part, emphasis)) for part in (centred, errors))
        return cls(signal, error, *plain)


def emphasised(rows: np.ndarray, emphasis: np.ndarray) -> np.ndarray:
    """Rows times a factor per column (d,), or their scores against weight vectors (d, k)."""
    return rows * emphasis if emphasis.ndim == 1 else rows @ emphasis


def _energy(values: np.ndarray) -> float:
    return float(np.einsum("ij,ij->", values, values))


def sketch(rows: np.ndarray, values: int = SKETCH_VALUES) -> np.ndarray:
    """A short matrix S with ‖S @ w‖ the RMS of `rows @ w`.

    By default it is exact up to 1,448 columns. Wider data may be mixed down to as few as 128
    random combinations of rows, which estimate the RMS to about 6%.
    """
    count, columns = rows.shape
    most = max(128, values // columns)
    if min(count, columns) > most:
        rows = np.random.default_rng(0).standard_normal((most, count)) @ rows / np.sqrt(most)
    elif count > columns:
        rows = np.asarray(np.linalg.qr(rows, mode="r"))
    return rows / np.sqrt(count)
