"""Golden model of the weighted-sum kernel."""

import numpy as np
from numpy.typing import NDArray

from quadir_hw.weighted_sum.job import WeightedSumJob
from quadir_sim.golden.windows import sum_entries


def weighted_sum(job: WeightedSumJob) -> NDArray[np.int64]:
    """`sums[n, v] = Σ_w tables[v, w, window w of row n]`, exactly."""
    return sum_entries(job.tables.transpose(1, 2, 0), job.codes)
