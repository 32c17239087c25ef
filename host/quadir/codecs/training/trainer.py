"""From a latent space and a number of bits to a form and its encoder."""

import math
from dataclasses import dataclass

import numpy as np

from quadir.codecs.form import AdditiveForm
from quadir.codecs.training.design import Designer, noise_level
from quadir.codecs.training.effort import Effort
from quadir.codecs.training.refine import refine
from quadir.codecs.training.space import LatentSpace
from quadir.codecs.training.synthesis import BATCH_ROWS, synthesise
from quadir.progress import bar

RANK_MARGIN = 0.35  # coordinates this far below the noise still help to tell clusters apart
ROWS_PER_REAL_ROW = 8
LEAST_ROWS = 1_024
DESIGN_VALUES = 16_000_000
FULL_EFFORT_BITS = 256  # longer codes get fewer rows, so that fit time grows more slowly than bits


@dataclass(frozen=True)
class Trained:
    form: AdditiveForm
    projection: np.ndarray
    metrics: np.ndarray
    beams: np.ndarray


def train(
    space: LatentSpace, mean: np.ndarray, bits: int, window_bits: int, effort: Effort, seed: int
) -> Trained:
    rng = np.random.default_rng(seed)
    variances = space.variances
    noise = noise_level(variances, bits)
    useful = np.flatnonzero(variances > RANK_MARGIN * noise).max(initial=0) + 1
    rank = min(16 * math.ceil(useful / 16), max(256, 2 * bits), len(variances))
    real = np.ascontiguousarray(space.rows[:, :rank])

    thrift = min(1, math.sqrt(FULL_EFFORT_BITS / bits))
    count = min(ROWS_PER_REAL_ROW * len(real), thrift * effort.design_rows, DESIGN_VALUES / rank)
    count = max(LEAST_ROWS, int(count))
    rounds = math.ceil(effort.refinements * thrift * min(1, count / BATCH_ROWS) ** 2)
    with bar(f"Fitting {bits} bits", bits // window_bits + rounds) as progress:
        rows = synthesise(real, count, noise, rng)
        design = Designer(rows, bits, window_bits, effort, rng).design(
            space.held_back[:, :rank], progress
        )
        real = (real @ design.rotation).astype(np.float32)
        beams = effort.beams(design.windows)
        refine(
            design.windows,
            design.metrics,
            beams,
            lambda: synthesise(real, BATCH_ROWS, noise, rng),
            rounds,
            progress,
        )
    form = AdditiveForm.from_codebooks(
        mean,
        design.rotation.T @ space.basis[:rank],
        [window.book for window in design.windows],
        [window.start for window in design.windows],
    )
    return Trained(form, space.projection[:, :rank] @ design.rotation, design.metrics, beams)
