"""The checks that a correct kernel passes and a mutant should not."""

import numpy as np

from quadir_hw.reconstruct.params import ReconstructParams
from quadir_hw.spmv.params import SpmvParams
from quadir_hw.weighted_sum.params import WeightedSumParams
from quadir_sim.links import open_link
from tests.proofs.workload import after_reset, probes, random_job

# Small, yet with several lanes or rows side by side and gearboxes whose widths do not divide.
SMALL = {
    "weighted_sum": WeightedSumParams(port_bits=128, row_bytes=6, window_bits=4, vectors=2),
    "reconstruct": ReconstructParams(
        port_bits=128, row_bytes=6, window_bits=4, max_rank=5, max_columns=7, multipliers=12
    ),
    "spmv": SpmvParams(port_bits=64, lanes=4, tile_columns=32, table_entries=8),
}
# For the formal proofs and the netlists, whose cost grows with every gate.
_NIBBLES = {"port_bits": 128, "window_bits": 4}
TINY = {
    "weighted_sum": WeightedSumParams(row_bytes=3, table_bits=4, **_NIBBLES),
    "reconstruct": ReconstructParams(
        row_bytes=1,
        max_rank=2,
        max_columns=3,
        latent_bits=5,
        basis_bits=5,
        multipliers=3,
        **_NIBBLES,
    ),
    "spmv": SpmvParams(port_bits=64, lanes=2, tile_columns=4, table_entries=4),
}
PAUSES = [{}, {"gap": 0.3, "stall": 0.8}, {"gap": 0.7, "stall": 0.2}]
SIZES = [*range(1, 13), *[40, 300] * 14, 5000]
RESET_CLOCKS = range(1, 90)


class Battery:
    def __init__(self, params):
        rng = np.random.default_rng(0)
        self._params = params
        self._jobs = [random_job(params, rng, size) for size in SIZES]
        self._short = self._jobs[SIZES.index(40)]
        self._probes = list(probes(params, self._short))

    def run(self, design, **options):
        """Raise LinkError at the first wrong byte, wrong clock count or broken handshake."""
        for pauses in PAUSES:
            with open_link("verilator", design, patience=1000, **pauses, **options) as link:
                for job in self._jobs:
                    job.play(link, timed=not pauses)
                for probe in self._probes:
                    if probe is not self._probes[-1]:
                        self._short.play(link, timed=not pauses)
                    probe.play(link)
                for clocks in RESET_CLOCKS:
                    link.reset_during(self._short.requests[-1], clocks)
                    after_reset(self._params, self._short).play(link)
                    self._short.play(link, timed=not pauses)
