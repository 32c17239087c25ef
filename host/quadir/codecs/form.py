"""The additive form that every codec decodes to, and that the kernels compute on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from quadir.codecs.checks import as_codes, as_weights, check_window_bits, chunks


@dataclass(frozen=True, eq=False)
class AdditiveForm:
    """x̂ = mean + (Σ_w latent_w[window_w]) @ basis.

    Window w touches only the latent coordinates `spans[w, 0]` up to `spans[w, 1]`. `entries`
    holds those parts of all the windows' codebooks side by side, one row per level.
    """

    mean: np.ndarray
    basis: np.ndarray
    spans: np.ndarray
    entries: np.ndarray

    def __post_init__(self) -> None:
        shapes = [array.shape for array in (self.mean, self.basis, self.spans, self.entries)]
        if [len(shape) for shape in shapes] != [1, 2, 2, 2] or self.spans.dtype.kind != "i":
            raise ValueError(f"arrays of shapes {shapes} are not an additive form")
        check_window_bits(self.window_bits)
        starts, stops = self.spans.T
        if not (
            self.basis.shape[1] == len(self.mean)
            and self.windows * self.window_bits == 8 * self.row_bytes > 0
            and self.entries.shape == (self.levels, np.sum(stops - starts))
            and np.all((starts >= 0) & (starts <= stops) & (stops <= self.rank))
        ):
            raise ValueError(f"arrays of shapes {shapes} do not fit together as an additive form")
        if not all(np.isfinite(array).all() for array in (self.mean, self.basis, self.entries)):
            raise ValueError("an additive form holds NaN or infinity")

    @classmethod
    def from_codebooks(
        cls,
        mean: np.ndarray,
        basis: np.ndarray,
        codebooks: Sequence[np.ndarray],
        starts: Sequence[int] | None = None,
    ) -> "AdditiveForm":
        """Join one (levels, width) codebook per window, each from latent coordinate `starts[w]`."""
        first = np.zeros(len(codebooks), np.int64) if starts is None else np.array(starts, np.int64)
        spans = np.column_stack([first, first + [book.shape[1] for book in codebooks]])
        return cls(mean, basis, spans, np.hstack(codebooks))

    @property
    def windows(self) -> int:
        return len(self.spans)

    @property
    def window_bits(self) -> int:
        return len(self.entries).bit_length() - 1

    @property
    def levels(self) -> int:
        return 1 << self.window_bits

    @property
    def row_bytes(self) -> int:
        return self.windows * self.window_bits // 8

    @property
    def rank(self) -> int:
        return len(self.basis)

    @property
    def columns(self) -> int:
        return len(self.mean)

    def codebooks(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Each window's latent coordinates, and its (levels, width) codebook over them."""
        end = 0
        for start, stop in self.spans.tolist():
            end += stop - start
            yield slice(start, stop), self.entries[:, end - (stop - start) : end]

    def tables(self, weights: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Tables (k, windows, levels) and offsets (k,): x̂ @ weights = offset + Σ_w table_w[·]."""
        vectors = as_weights(weights, self.columns)
        latent_weights = (self.basis @ vectors).T
        tables = [latent_weights[:, span] @ book.T for span, book in self.codebooks()]
        return np.stack(tables, axis=1), self.mean @ vectors

    def latent(self, codes: ArrayLike) -> np.ndarray:
        """The quantised low-dimensional coordinates: (rows, rank)."""
        packed = as_codes(codes, self.row_bytes)
        # A coordinate to a line, since most windows touch only a few coordinates of each row.
        latent = np.zeros((self.rank, len(packed)))
        books = [(span, np.ascontiguousarray(book.T)) for span, book in self.codebooks()]
        for rows in chunks(len(packed), 2 * self.rank):
            indexes = unpack_windows(packed[rows], self.window_bits).T.astype(np.intp, order="C")
            for index, (span, book) in zip(indexes, books, strict=True):
                latent[span, rows] += book.take(index, axis=1, mode="clip")
        return latent.T

    def decode(self, codes: ArrayLike) -> np.ndarray:
        """Rows (n, d). Masked codes stand for missing rows, and give NaN."""
        packed = as_codes(codes, self.row_bytes)
        decoded = np.empty((len(packed), self.columns))
        for rows in chunks(len(packed), self.columns):
            np.matmul(self.latent(packed[rows]), self.basis, out=decoded[rows])
            decoded[rows] += self.mean
        if np.ma.is_masked(codes):
            decoded[np.ma.getmaskarray(np.ma.asarray(codes))[:, 0]] = np.nan
        return decoded


def pack_windows(indexes: np.ndarray, window_bits: int) -> np.ndarray:
    """One level per window to bytes; of two 4-bit windows, the first takes the low nibble."""
    levels = indexes.astype(np.uint8, copy=False)
    return levels if window_bits == 8 else levels[:, ::2] | levels[:, 1::2] << 4


def unpack_windows(codes: np.ndarray, window_bits: int) -> np.ndarray:
    if window_bits == 8:
        return codes
    return np.stack([codes & 15, codes >> 4], axis=2).reshape(len(codes), 2 * codes.shape[1])
