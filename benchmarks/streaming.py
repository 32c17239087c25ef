"""`device.weighted_sum` on OpenCL beside FAISS scanning codes of the same size.

python -m benchmarks.streaming --out DIR
"""

import argparse
import time
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import quadir
from quadir.outputs import write_json
from quadir.profiling.dense import profile_reconstruct, profile_weighted_sum
from quadir.profiling.timing import measure

COLUMNS = 128
CHECKED_ROWS = 2000
# Thread pools spin for a while after their work, on the cores that the next timing needs.
SETTLE_SECONDS = 0.3


class Case(NamedTuple):
    rows: int
    bits: int = 256
    window_bits: int = 8
    vectors: int = 1


CASES = (
    Case(1_000),
    Case(100_000),
    Case(1_000_000),
    Case(10_000_000),
    Case(2_000_000, bits=64),
    Case(2_000_000, bits=104),
    Case(500_000, bits=1024),
    Case(1_000_000, window_bits=4),
    Case(500_000, vectors=10),
    Case(100_000, vectors=100),
)


def fitted_codec(bits: int, window_bits: int) -> Any:
    """The speed of a lookup does not depend on the data, so a quick fit will do."""
    rows = np.random.default_rng(0).normal(size=(1000, COLUMNS)) * np.geomspace(1, 0.1, COLUMNS)
    return quadir.Quadir(bits=bits, window_bits=window_bits, effort="low").fit(rows)


def faiss_index(codes: np.ndarray, window_bits: int) -> Any:
    import faiss

    windows = codes.shape[1] * 8 // window_bits
    index = faiss.IndexPQ(2 * windows, windows, window_bits, faiss.METRIC_INNER_PRODUCT)
    centroids = np.random.default_rng(0).standard_normal(index.pq.centroids.size(), np.float32)
    faiss.copy_array_to_vector(centroids, index.pq.centroids)
    index.is_trained = True
    index.add_sa_codes(codes)
    return index


def compare(device: Any, codec: Any, case: Case, repeats: int) -> dict[str, Any]:
    """We return every score as a float; FAISS keeps only each query's best."""
    rng = np.random.default_rng(1)
    codes = np.frombuffer(rng.bytes(case.rows * case.bits // 8), np.uint8).reshape(case.rows, -1)
    weights = rng.normal(size=(COLUMNS, case.vectors))
    checked = slice(None, None, max(1, case.rows // CHECKED_ROWS))
    expected = quadir.open_device("numpy").weighted_sum(codec, codes[checked], weights)
    time.sleep(SETTLE_SECONDS)
    ours = measure(
        partial(device.weighted_sum, codec, codes, weights),
        repeats,
        lambda scores: np.count_nonzero(scores[checked] != expected),
    )
    index = faiss_index(codes, case.window_bits)
    queries = rng.standard_normal((case.vectors, index.d), np.float32)
    time.sleep(SETTLE_SECONDS)
    theirs = measure(partial(index.search, queries, 1), repeats)
    return case._asdict() | {
        "quadir": ours.report(rows=case.rows, bytes=codes.nbytes),
        "faiss": theirs.report(rows=case.rows),
        "speedup": theirs.median / ours.median,
        "speedup_of_fastest": min(theirs.samples) / min(ours.samples),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--device", default="opencl")
    parser.add_argument("--repeats", type=int, default=21)
    options = parser.parse_args()
    codecs = {key: fitted_codec(*key) for key in {(case.bits, case.window_bits) for case in CASES}}
    results = []
    print(f"{'rows':>11} bits window vectors  Mrows/s    FAISS  ratio fastest")
    with quadir.open_device(options.device) as device:
        for case in CASES:
            result = compare(device, codecs[case.bits, case.window_bits], case, options.repeats)
            results.append(result)
            ours, theirs = (result[name]["rows_per_second"] / 1e6 for name in ("quadir", "faiss"))
            print(
                f"{case.rows:11,} {case.bits:4} {case.window_bits:6} {case.vectors:7} "
                f"{ours:8.2f} {theirs:8.2f} {result['speedup']:6.2f} "
                f"{result['speedup_of_fastest']:7.2f}"
            )
        codec = codecs[256, 8]
        codes = np.random.default_rng(2).integers(0, 256, (10_000, 32), np.uint8)
        profiles = [
            profile_weighted_sum(device, codec, codes, repeats=options.repeats),
            profile_reconstruct(device, codec, codes, compare=False),
        ]
    write_json(options.out / "streaming.json", {"cases": results, "profiles": profiles})
    if any(part["mismatches"] for part in (*profiles, *(result["quadir"] for result in results))):
        raise SystemExit("the device's results differ from the golden model's")


if __name__ == "__main__":
    main()
