"""A small job for each kernel, as requests and the golden model's replies."""

from quadir_hw.packet import Command, ErrorCode, make_reply, make_request
from quadir_hw.reconstruct import packets as reconstruct_packets
from quadir_hw.reconstruct.params import ReconstructParams
from quadir_hw.spmv import packets as spmv_packets
from quadir_hw.weighted_sum import packets as weighted_sum_packets
from quadir_hw.weighted_sum.params import WeightedSumParams
from quadir_sim.golden.reconstruct import reconstruct
from quadir_sim.golden.weighted_sum import weighted_sum
from tests.hw.jobs import reconstruct_job, weighted_sum_job
from tests.hw.spmv.cases import NARROW, random_vector, scattered, with_values

KERNELS = {
    "weighted_sum": WeightedSumParams(row_bytes=16, window_bits=4, port_bits=128),
    "reconstruct": ReconstructParams(
        row_bytes=4, window_bits=4, max_rank=2, max_columns=3, port_bits=32
    ),
    "spmv": NARROW,
}


def weighted_sum_exchanges(params, rows):
    job = weighted_sum_job(params, rows)
    replies = weighted_sum_packets.expected_replies(params, job, weighted_sum(job))
    return list(zip(weighted_sum_packets.pack(params, job), replies, strict=True))


def exchanges(params):
    """A refused request, an identify request, and then a job."""
    return [
        (make_request(99), make_reply(params, error=ErrorCode.UNKNOWN_COMMAND)),
        (make_request(Command.IDENTIFY), make_reply(params)),
        *_job(params),
    ]


def _job(params):
    if params.kernel == "weighted_sum":
        return weighted_sum_exchanges(params, 300)
    if params.kernel == "reconstruct":
        job = reconstruct_job(params, 150)
        replies = reconstruct_packets.expected_replies(params, job, reconstruct(job))
        return zip(reconstruct_packets.pack(params, job), replies, strict=True)
    matrix = with_values(scattered(60, 70, 300))
    x = random_vector(matrix)
    request = spmv_packets.pack(params, matrix, "csr").request(x)
    return [(request, spmv_packets.expected_reply(params, matrix, "csr", x))]
