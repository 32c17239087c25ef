"""The tasks of the model benchmarks, and the tuned logistic regression that is their baseline."""

import argparse
import hashlib
import json
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler

from quadir.outputs import write_json

HELD_BACK_SHARE = 0.2
STRENGTHS = 10.0 ** np.arange(-3, 3.5, 0.5)
SCALERS = {"standard": StandardScaler, "largest": MaxAbsScaler}
ITERATIONS = 1000
PATH_ITERATIONS = 150
FITTED = ("coef_", "intercept_", "classes_")


@dataclass(frozen=True)
class Task:
    """Training rows and a random fifth held back, with their labels."""

    name: str
    training: np.ndarray
    held_back: np.ndarray
    labels: np.ndarray
    held_back_labels: np.ndarray

    @classmethod
    def of(cls, name: str, rows: np.ndarray, labels: np.ndarray, seed: int = 0) -> "Task":
        parts = train_test_split(
            rows.astype(np.float32),
            labels,
            test_size=HELD_BACK_SHARE,
            stratify=labels,
            random_state=seed,
        )
        return cls(name, *parts)

    def accuracy(self, predicted: np.ndarray) -> float:
        """Per cent of the held-back rows."""
        return 100 * float(np.mean(predicted == self.held_back_labels))


def parse_options(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, nargs="?", help="a folder of .npz files with X and y")
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    if not any(labelled_tasks(options.data)):
        parser.error(f"{options.data} has no .npz file with X and y")
    return options


def labelled_tasks(folder: Path | None) -> Iterator[Task]:
    """Each `.npz` file with rows `X` and labels `y`. Without a folder, scikit-learn's digits."""
    if folder is None:
        yield Task.of("digits", *load_digits(return_X_y=True))
        return
    for path in sorted(folder.glob("*.npz")):
        with np.load(path) as archive:
            if "y" in archive:
                yield Task.of(path.stem, archive["X"], archive["y"])


def non_linear_tasks(rows: int = 5000, columns: int = 20) -> Iterator[Task]:
    """Labels that depend on two to five of the columns, and that no hyperplane separates."""
    rng = np.random.default_rng(0)
    normal, uniform = rng.standard_normal((rows, columns)), rng.random((rows, columns))
    rotation = np.linalg.qr(rng.standard_normal((columns, columns)))[0]
    radius = np.linalg.norm(normal[:, :5], axis=1)
    yield Task.of("checkerboard, 5×5", uniform, (5 * uniform[:, :2]).astype(int).sum(axis=1) % 2)
    yield Task.of("parity of three", normal, normal[:, :3].prod(axis=1) > 0)
    yield Task.of("XOR, rotated", normal @ rotation, normal[:, :2].prod(axis=1) > 0)
    yield Task.of("sphere, rotated", normal @ rotation, radius > np.median(radius))


def tuned_logistic(task: Task, cache: Path) -> tuple[Pipeline, float]:
    """The scaler and C that do best on a fifth of the training rows, refitted on all of them.

    The search takes a while, so its outcome and CPU seconds are kept, keyed by the data.
    """
    key = hashlib.sha256(task.training.tobytes() + task.labels.tobytes()).hexdigest()[:24]
    path = cache / f"logistic-{key}.json"
    if not path.exists():
        start = time.process_time()
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            _, scaler, strength = max(_search(Task.of("", task.training, task.labels)))
            fitted = LogisticRegression(C=strength, max_iter=ITERATIONS, tol=1e-5)
            fitted.fit(SCALERS[scaler]().fit_transform(task.training), task.labels)
        values = {name: getattr(fitted, name).tolist() for name in FITTED}
        write_json(path, [scaler, strength, values, time.process_time() - start])
    scaler, strength, values, seconds = json.loads(path.read_text())
    logistic = LogisticRegression(C=strength)
    vars(logistic).update({name: np.array(values[name]) for name in FITTED})
    return make_pipeline(SCALERS[scaler]().fit(task.training), logistic), seconds


def _search(task: Task) -> Iterator[tuple[float, str, float]]:
    for name, kind in SCALERS.items():
        scaler = kind().fit(task.training)
        training, held_back = scaler.transform(task.training), scaler.transform(task.held_back)
        model = LogisticRegression(max_iter=PATH_ITERATIONS, tol=1e-5, warm_start=True)
        for strength in STRENGTHS.tolist():
            model.set_params(C=strength).fit(training, task.labels)
            yield task.accuracy(model.predict(held_back)), name, strength
