"""What Quadir's settings do to one data set: weight families, effort, windows and long codes.

python -m benchmarks.compression_settings DATA.npz --out DIR

The file holds rows `X` whose neighbouring columns are related, as in spectra, and labels `y`.
"""

import argparse
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.compression_methods import Split, measure
from quadir.codecs import Quadir
from quadir.outputs import write_json

FAMILY_BITS = 128
SETTINGS: list[dict[str, Any]] = [
    {"bits": 256, "effort": "low"},
    {"bits": 256, "window_bits": 4},
    *({"bits": bits} for bits in (256, 512, 1024, 2048)),
]


def weight_families(X: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
    """Each class's matched filter Σ⁻¹(μ_class − μ), and the differences of adjacent columns."""
    shifts = np.array([X[y == label].mean(axis=0) for label in np.unique(y)]) - X.mean(axis=0)
    filters = np.linalg.pinv(np.cov(X.T), hermitian=True) @ shifts.T
    return {
        "matched filters": filters / (X @ filters).std(axis=0),
        "adjacent differences": np.diff(np.eye(X.shape[1])),
    }


def compare_families(X: np.ndarray, y: np.ndarray, bits: int) -> dict[str, dict[str, float]]:
    """Score SNR on held-back rows, where fitting sees three in four of a family's members."""
    split = Split.of(X)

    def decoded(weights: np.ndarray | None, **options: Any) -> np.ndarray:
        codec = Quadir(bits, **options).fit(split.training, weights=weights)
        return codec.decode(codec.encode(split.held_back))

    for_rows, results = decoded(None), {}
    for name, family in weight_families(X, y).items():
        held = np.arange(family.shape[1]) % 4 == 1
        for_scores, for_given = decoded(family[:, ~held]), decoded(family[:, ~held], family_share=0)
        for members, vectors in (("given", family[:, ~held]), ("held back", family[:, held])):
            results[f"{name}, {members}"] = {
                "fitted for rows": split.snr_db(for_rows, vectors),
                "fitted for the family": split.snr_db(for_scores, vectors),
                "family_share=0": split.snr_db(for_given, vectors),
            }
    return results


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args(arguments)
    data = np.load(options.data)
    X = data["X"].astype(np.float64)
    results = compare_families(X, data["y"], FAMILY_BITS)
    print(*results.items(), sep="\n", flush=True)
    for setting in SETTINGS:
        codec = Quadir(**setting)
        results[str(setting)] = asdict(measure(Split.of(X), codec.fit, codec.encode, codec.decode))
        print(setting, results[str(setting)], flush=True)
    write_json(options.out / "compression_settings.json", results)


if __name__ == "__main__":
    main()
