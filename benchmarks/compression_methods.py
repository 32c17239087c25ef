"""The methods that the compression benchmark compares, each measured in the same way."""

import hashlib
import json
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from quadir.codecs.quality import Energies
from quadir.outputs import write_json

HELD_BACK_SHARE = 0.2
FAISS_PEERS = ("RQ", "OPQ,PQ", "PCA,RaBitQ")


@dataclass(frozen=True)
class Split:
    """Training rows and a random fifth held back, both less the training mean."""

    training: np.ndarray
    held_back: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, seed: int = 0) -> "Split":
        shuffled = np.random.default_rng(seed).permutation(rows).astype(np.float64)
        held = round(HELD_BACK_SHARE * len(rows))
        shuffled -= shuffled[held:].mean(axis=0)
        return cls(shuffled[held:], shuffled[:held])

    def snr_db(self, decoded: np.ndarray, emphasis: np.ndarray | None = None) -> float:
        return Energies.of(self.held_back, decoded - self.held_back, emphasis).snr_db


@dataclass(frozen=True)
class Result:
    """Times are CPU seconds, so they compare at any thread count and on a busy machine."""

    snr_db: float
    fit_seconds: float
    rows_per_second: float


def measure(
    split: Split,
    fit: Callable[[np.ndarray], Any],
    encode: Callable[[np.ndarray], np.ndarray],
    decode: Callable[[np.ndarray], np.ndarray],
) -> Result:
    training, held_back = split.training.astype(np.float32), split.held_back.astype(np.float32)
    start = time.process_time()
    fit(training)
    fitted = time.process_time()
    codes = encode(held_back)
    encoded = time.process_time()
    return Result(split.snr_db(decode(codes)), fitted - start, len(codes) / (encoded - fitted))


def measure_faiss(peer: str, split: Split, bits: int, cache: Path) -> Result:
    """FAISS at its defaults. Its fits take minutes, so results are kept, keyed by data and version.

    RaBitQ gets `bits` sign bits, and its 64 bits of factors per row are not charged.
    """
    import faiss

    columns, parts = split.training.shape[1], bits // 8
    signs = min(bits, *split.training.shape)
    recipe = {
        "RQ": f"RQ{parts}x8",
        "OPQ,PQ": f"OPQ{parts}_{-(-columns // parts) * parts},PQ{parts}x8np",
        "PCA,RaBitQ": f"PCA{signs},RR{signs},RaBitQ",
    }[peer]
    key = hashlib.sha256(f"{faiss.__version__} {recipe}".encode() + split.training.tobytes())
    path = cache / f"{key.hexdigest()[:24]}.json"
    if not path.exists():
        index = faiss.index_factory(columns, recipe)
        write_json(path, asdict(measure(split, index.train, index.sa_encode, index.sa_decode)))
    return Result(**json.loads(path.read_text()))
