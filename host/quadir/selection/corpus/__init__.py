"""The matrices that selectors learn from: real ones, ones derived from them, and generated ones.

Matrix `i` depends only on the seed and the folder, so a corpus is never stored, and any first part
of it is a fair sample of the whole.
"""

import os
import re
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from quadir.selection import LEAST_NONZEROS
from quadir.selection.corpus.derivations import derive
from quadir.selection.corpus.generators import FAMILIES
from quadir.selection.corpus.patterns import with_new_values
from quadir.sparse.matrix import canonical
from quadir.sparse.readers import read_sparse

USUAL_NONZEROS = 800_000
FEWEST_NONZEROS, MOST_NONZEROS = 2000, 10_000_000
# Sizes are log-normal about the usual one; a few are large enough to leave the caches.
_SPREAD, _LARGE_SHARE, _LARGE_FACTOR = 0.65, 0.01, 7
_MAX_PARENT_NONZEROS = 20_000_000


class Entry(NamedTuple):
    """Relatives share a `parent`. `origin` is `real`, `derived` or `generated`."""

    name: str
    parent: str
    origin: str
    matrix: sparse.csr_array


class Corpus:
    """With a folder, every second matrix comes from its files, in turn.

    `left_out` says why each file that could not be used was not.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str] | None = None,
        seed: int = 0,
        nonzeros: int = USUAL_NONZEROS,
    ) -> None:
        if not FEWEST_NONZEROS <= nonzeros <= MOST_NONZEROS:
            raise ValueError(
                f"nonzeros must be from {FEWEST_NONZEROS:,} to {MOST_NONZEROS:,}, got {nonzeros:,}"
            )
        self._seed, self._usual = seed, nonzeros
        self._least = nonzeros * LEAST_NONZEROS // USUAL_NONZEROS
        self._real: dict[str, sparse.csr_array] = {}
        self.left_out: list[str] = []
        if folder is not None:
            self._read(Path(folder))
        self._names = sorted(self._real)
        np.random.default_rng(seed).shuffle(self._names)

    @property
    def recipe(self) -> dict[str, object]:
        """All that the matrices depend on."""
        files = {name: self._real[name].nnz for name in sorted(self._real)}
        return {"seed": self._seed, "nonzeros": self._usual, "files": files}

    def __getitem__(self, index: int) -> Entry:
        rng = np.random.default_rng([self._seed, index])
        large = _LARGE_FACTOR if rng.random() < _LARGE_SHARE else 1
        nonzeros = int(self._usual * large * min(rng.lognormal(0, _SPREAD), 4 / large**0.5))
        while (entry := self._make(index, rng, nonzeros)).matrix.nnz < self._least:
            nonzeros *= 2
        return entry

    def _make(self, index: int, rng: np.random.Generator, nonzeros: int) -> Entry:
        if not self._names or index % 2:
            family = FAMILIES[rng.integers(len(FAMILIES))]
            name = f"{family.__name__}/{self._seed}.{index}"
            matrix = with_new_values(rng, family(rng, nonzeros))
            return Entry(name, name, "generated", canonical(matrix))
        turn, place = divmod(index // 2, len(self._names))
        name = self._names[place]
        real = self._real[name]
        # Numbered files, such as bcsstk13 and bcsstk14, are relatives too.
        parent = re.sub(r"\d+", "#", name.partition(".")[0].lower())
        if turn == 0 and real.nnz >= self._least:
            return Entry(name, parent, "real", real)
        return Entry(f"{name}/{index}", parent, "derived", canonical(derive(rng, real, nonzeros)))

    def _read(self, folder: Path) -> None:
        for path in sorted(file for file in folder.iterdir() if file.is_file()):
            try:
                with warnings.catch_warnings(action="ignore"):
                    matrix = read_sparse(path)
            except ValueError as error:
                self.left_out.append(str(error))
                continue
            if max(1, max(matrix.shape) / 10) <= matrix.nnz <= _MAX_PARENT_NONZEROS:
                self._real[path.name] = matrix
            else:
                self.left_out.append(
                    f"{path}: needs an entry for every ten rows and columns, "
                    f"and at most {_MAX_PARENT_NONZEROS:,} in all"
                )
        if not self._real:
            reason = f" The first was left out: {self.left_out[0]}" if self.left_out else ""
            raise ValueError(f"{folder} holds no sparse matrix that can be used.{reason}")
