"""Labelled matrices: the time of each format, and what each selector reads. Stored in parts."""

import os
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from quadir import archive

FORMAT = "quadir-format-labels"
VERSION = 1
MOST_LABELS = 100_000
_FOLDS = 5


def fold_of(parent: str) -> int:
    """Relatives fall in one fold. Fold 0 is held out of all training."""
    return zlib.crc32(parent.encode(errors="surrogateescape")) % _FOLDS


@dataclass(frozen=True, eq=False)
class Labels:
    """A row for each matrix. `seconds` has a column for each format, infinite if it is refused.

    `seconds_again` is a second timing run, made for held-out matrices; for the rest it is NaN.
    """

    names: NDArray[np.str_]
    parents: NDArray[np.str_]
    origins: NDArray[np.str_]
    seconds: NDArray[np.float64]
    seconds_again: NDArray[np.float64]
    features: NDArray[np.float64]
    smat: NDArray[np.float64]
    shades: NDArray[np.uint8]

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        names = (field.name for field in fields(cls))
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    @property
    def folds(self) -> NDArray[np.int64]:
        return np.array([fold_of(parent) for parent in self.parents], np.int64)

    @property
    def training(self) -> Self:
        return self._some(self.folds != 0, "to train on")

    @property
    def held_out(self) -> Self:
        return self._some(self.folds == 0, "held out")

    @property
    def slowdowns(self) -> NDArray[np.float64]:
        """Each format's time over the best one's."""
        return self.seconds / self.seconds.min(axis=1, keepdims=True)

    def _some(self, chosen: NDArray[np.bool_], purpose: str) -> Self:
        if not chosen.any():
            raise ValueError(f"none of the {len(self)} labels is {purpose}; collect more")
        return self[chosen]


class LabelFolder:
    """Each part is written whole or not at all, so a collection can stop and resume anywhere."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)

    def add(self, first: int, part: Labels, source: dict[str, Any]) -> None:
        """`source` names the device and the corpus."""
        header = {"format": FORMAT, "version": VERSION, "first": first, "source": source}
        archive.write(self.path / f"labels-{first:07}.npz", header, vars(part))

    def parts(self) -> tuple[dict[int, Labels], dict[str, Any] | None]:
        """Each part by the index of its first matrix, in order, and their source."""
        parts, source = {}, None
        for file in sorted(self.path.glob("labels-*.npz")):
            try:
                with archive.opened(file, {FORMAT: VERSION}, "labels") as (header, arrays):
                    source = source or header["source"]
                    if header["source"] != source:
                        raise ValueError("it is from another device or corpus than those before it")
                    parts[header["first"]] = Labels(*(arrays[each.name] for each in fields(Labels)))
            except ValueError as error:
                raise ValueError(f"{error}; delete it, and collecting makes it again") from None
        return parts, source

    def read(self) -> tuple[Labels, str]:
        """All the labels, and the device that was timed."""
        parts, source = self.parts()
        if source is None:
            raise ValueError(f"{self.path} holds no labels; make them with `quadir select collect`")
        return Labels.joined(list(parts.values())), source["device"]
