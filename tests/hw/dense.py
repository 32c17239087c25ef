"""Runs a job of either dense kernel through a link, against the golden and cycle models."""

import numpy as np
from amaranth.sim import Simulator

from quadir_hw.lookup.cycles import load_cycles
from quadir_hw.reconstruct import cycles as reconstruct_cycles
from quadir_hw.reconstruct import packets as reconstruct_packets
from quadir_hw.weighted_sum import cycles as weighted_sum_cycles
from quadir_hw.weighted_sum import packets as weighted_sum_packets
from quadir_sim.golden.reconstruct import reconstruct
from quadir_sim.golden.weighted_sum import weighted_sum
from tests.hw.jobs import reconstruct_job, weighted_sum_job

PACKETS = {"weighted_sum": weighted_sum_packets, "reconstruct": reconstruct_packets}
CYCLES = {"weighted_sum": weighted_sum_cycles, "reconstruct": reconstruct_cycles}
GOLDEN = {"weighted_sum": weighted_sum, "reconstruct": reconstruct}
JOBS = {"weighted_sum": weighted_sum_job, "reconstruct": reconstruct_job}

PAUSES = [(0.5, 0.0), (0.0, 0.8), (0.4, 0.4)]


def random_job(params, rows, seed=0):
    return JOBS[params.kernel](params, rows, seed)


def traffic(params, job):
    """The job's requests, and the replies that they must get."""
    packets, golden = PACKETS[params.kernel], GOLDEN[params.kernel](job)
    return list(packets.pack(params, job)), list(packets.expected_replies(params, job, golden))


def clocks(replies):
    return sum(reply.last_cycle - reply.first_cycle + 1 for reply in replies)


def check_job(link, params, job):
    """Compare every byte and every unpacked result, and return the replies."""
    replies = link.check(*traffic(params, job))
    results = PACKETS[params.kernel].unpack(params, job, replies)
    np.testing.assert_array_equal(results, GOLDEN[params.kernel](job), strict=True)
    return replies


def check_timed_job(link, params, job):
    """On a link that never pauses, compare the clocks too, and return those of the rows."""
    load, *runs = check_job(link, params, job)
    assert clocks([load]) == load_cycles(params)
    assert clocks(runs) == CYCLES[params.kernel].job_cycles(params, job)
    return clocks(runs)


def measure_latency(params):
    """Clocks from the beat that completes a row to a result, once the kernel has had to wait.

    One group of rows must fill whole beats, and its first results at least one.
    """
    kernel = params.gateware()
    (load, run), _ = traffic(params, random_job(params, 64))
    header_beats = 64 // params.port_bytes
    row_beats = -(-params.lookup.rows * params.row_bytes // params.port_bytes)
    measured = []

    async def send(context, request, beats, pause):
        words = request.data.reshape(-1, params.port_bytes)
        for index in beats or range(len(words)):
            await context.tick().repeat(pause)
            data = int.from_bytes(words[index].tobytes(), "little")
            context.set(kernel.i.payload, {"data": data, "last": index == len(words) - 1})
            context.set(kernel.i.valid, 1)
            await context.tick().until(kernel.i.ready)
            context.set(kernel.i.valid, 0)

    async def bench(context):
        context.set(kernel.o.ready, 1)
        await send(context, load, None, pause=1)
        await send(context, run, range(header_beats + row_beats), pause=20)
        for elapsed in range(1, 100):
            if context.get(kernel.o.valid):
                measured.append(elapsed)
                break
            await context.tick()

    simulator = Simulator(kernel)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    return measured[0]
