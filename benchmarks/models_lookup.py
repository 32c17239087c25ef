"""Lookup models at 256 bits a row, beside tuned logistic regression on the raw rows.

python -m benchmarks.models_lookup [DATA_FOLDER] --out DIR
"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import RidgeCV

import quadir
from benchmarks.models_data import (
    Task,
    labelled_tasks,
    non_linear_tasks,
    parse_options,
    tuned_logistic,
)
from quadir.outputs import write_json


def timed(call: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """The result, and CPU seconds, which compare at any thread count and on a busy machine."""
    start = time.process_time()
    return call(*arguments), time.process_time() - start


def compare(task: Task, cache: Path) -> dict[str, Any]:
    logistic, search_seconds = tuned_logistic(task, cache)
    model, fit_seconds = timed(quadir.LookupClassifier().fit, task.training, task.labels)
    codes, encode_seconds = timed(model.encode, task.training)
    result = {
        "logistic": task.accuracy(logistic.predict(task.held_back)),
        "lookup": task.accuracy(model.predict(task.held_back)),
        "logistic_seconds": search_seconds,
        "lookup_seconds": fit_seconds,
        "encoded_rows_per_second": len(codes) / encode_seconds,
    }
    print(f"{task.name:20}" + "".join(f"{value:12.2f}" for value in result.values()), flush=True)
    return result


def compare_regressors() -> dict[str, dict[str, float]]:
    """Friedman's first problem: five of its ten columns matter, with noise of variance 1."""
    training, held_back = (make_friedman1(4000, noise=1, random_state=seed) for seed in (0, 1))
    results = {}
    for model in (RidgeCV(), HistGradientBoostingRegressor(), quadir.LookupRegressor()):
        name, (_, seconds) = type(model).__name__, timed(model.fit, *training)
        results[name] = {"r2": model.score(*held_back), "fit_seconds": seconds}
        print(f"Friedman 1, {name}: R² {results[name]['r2']:.4f}, fitted in {seconds:.2f} s")
    return results


def main() -> None:
    options = parse_options(__doc__)
    cache, warm_up = options.out / "cache", next(non_linear_tasks(200))
    quadir.LookupClassifier().fit(warm_up.training, warm_up.labels)
    headings = ("logistic %", "lookup %", "logistic s", "lookup s", "rows/s")
    print(" " * 20 + "".join(f"{heading:>12}" for heading in headings))
    labelled = {task.name: compare(task, cache) for task in labelled_tasks(options.data)}
    non_linear = {task.name: compare(task, cache) for task in non_linear_tasks()}
    gaps = [result["lookup"] - result["logistic"] for result in labelled.values()]
    print(f"Labelled sets: mean {np.mean(gaps):+.2f} points, worst {min(gaps):+.2f}")
    report = {"labelled": labelled, "non_linear": non_linear, "regression": compare_regressors()}
    write_json(options.out / "models_lookup.json", report)


if __name__ == "__main__":
    main()
