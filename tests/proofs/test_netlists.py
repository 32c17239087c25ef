"""The cocotb bench on Yosys's netlists, made of the vendors' cells as Yosys models them."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.synthesis import cell_models, synthesise
from quadir_sim.design import design_of
from quadir_sim.links import open_link
from tests.proofs.battery import TINY
from tests.proofs.workload import after_reset, probes, random_job

# Gate-level multipliers are slow to simulate, so the SpMV unit has one lane.
KERNELS = TINY | {"spmv": replace(TINY["spmv"], lanes=1)}


@pytest.mark.parametrize("family", ["xc7", "ecp5"])
@pytest.mark.parametrize("kernel", KERNELS)
def test_the_netlist_passes_the_bench(kernel, family):
    params, rng = KERNELS[kernel], np.random.default_rng(0)
    design = design_of(params)
    # Yosys has no model of either family's block RAM, nor of the ECP5's multiplier.
    netlist = synthesise(design.verilog, design.top, family, block_ram=False, dsp=family == "xc7")
    design = replace(design, verilog=netlist.netlist + cell_models(family))
    jobs = [random_job(params, rng, size) for size in (1, 9, 30, 30)]

    with open_link("cocotb", design) as link:
        jobs[-1].play(link, timed=True)
    with open_link("cocotb", design, gap=0.3, stall=0.5) as link:
        for probe in list(probes(params, jobs[1]))[:4]:
            probe.play(link)
        link.reset_during(jobs[1].requests[-1], 30)
        after_reset(params, jobs[1]).play(link)
        for job in jobs:
            job.play(link)
