"""A user's logistic regression on compressed rows: accuracy against bits per row, beside PCA.

python -m benchmarks.models_linear [DATA_FOLDER] --out DIR
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import quadir
from benchmarks.models_data import Task, labelled_tasks, parse_options, tuned_logistic
from quadir.codecs.baseline import WORD_BITS
from quadir.codecs.sampling import principal_axes
from quadir.models.linear import LinearModel
from quadir.outputs import write_json

BITS = (16, 64, 256)
ALLOWED_LOSS = 1.0


def pca_accuracy(task: Task, model: LinearModel) -> dict[int, float]:
    """Range-scaled PCA at every rank and word width: the best accuracy at each bits per row."""
    mean = task.training.mean(axis=0, dtype=np.float64)
    _, axes = principal_axes(task.training - mean, len(mean))
    fitted, components = (task.training - mean) @ axes.T, (task.held_back - mean) @ axes.T
    low, accuracy = fitted.min(axis=0), {}
    for word in WORD_BITS:
        step = np.ptp(fitted, axis=0) / 2**word
        rounded = low + step * (np.clip((components - low) // step, 0, 2**word - 1) + 0.5)
        scores = np.tile(mean @ model.weights + model.intercepts, (len(rounded), 1))
        for rank, (column, slopes) in enumerate(zip(rounded.T, axes @ model.weights, strict=True)):
            scores += np.outer(column, slopes)
            bits, found = word * (rank + 1), task.accuracy(model.head.predictions(scores))
            accuracy[bits] = max(found, accuracy.get(bits, 0))
    return accuracy


def compare(task: Task, cache: Path, sizes: Sequence[int] = BITS) -> dict[str, Any]:
    """The model is fitted once, on raw rows. Only the `aware` codecs see its weights."""
    model, _ = tuned_logistic(task, cache)
    linear = LinearModel.of(model)
    full, pca = task.accuracy(model.predict(task.held_back)), pca_accuracy(task, linear)
    enough = [bits for bits, accuracy in pca.items() if accuracy >= full - ALLOWED_LOSS]
    half = max(8, min(enough or [max(pca)]) // 16 * 8)
    print(f"{task.name}: {full:.2f}% raw; PCA needs {min(enough, default='more than it has')} bits")
    curve = {}
    for bits in sorted({*sizes, half}):
        point = {"pca": max(accuracy for size, accuracy in pca.items() if size <= bits)}
        for name, weights in (("blind", None), ("aware", linear.weights)):
            codec = quadir.Quadir(bits).fit(task.training, weights=weights)
            point[name] = task.accuracy(quadir.predict(model, codec, codec.encode(task.held_back)))
        curve[bits] = point
        figures = "".join(f"{name:>8} {accuracy:6.2f}" for name, accuracy in point.items())
        print(f"{bits:6} bits{figures}{'   half of PCA' * (bits == half)}", flush=True)
    return {"raw": full, "pca_bits": min(enough, default=None), "half": half, "curve": curve}


def main() -> None:
    options = parse_options(__doc__)
    report = {t.name: compare(t, options.out / "cache") for t in labelled_tasks(options.data)}
    for name in ("blind", "aware"):
        met = [r["curve"][r["half"]][name] >= r["raw"] - ALLOWED_LOSS for r in report.values()]
        print(f"{name}: within a point at half of PCA's bits on {sum(met)} of {len(met)} sets")
    write_json(options.out / "models_linear.json", report)


if __name__ == "__main__":
    main()
