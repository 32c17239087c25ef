"""Random jobs and malformed packets for any kernel, with the replies that they must get."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from quadir_hw.link import Reply, Request
from quadir_hw.lookup.cycles import load_cycles
from quadir_hw.packet import BLOCK_BYTES, Command, ErrorCode, make_reply, make_request
from quadir_hw.reconstruct import cycles as reconstruct_cycles
from quadir_hw.reconstruct import packets as reconstruct_packets
from quadir_hw.spmv import packets as spmv_packets
from quadir_hw.spmv.words import CONTROL_FIELDS, Operation, control_word
from quadir_hw.weighted_sum import cycles as weighted_sum_cycles
from quadir_hw.weighted_sum import packets as weighted_sum_packets
from quadir_sim.golden.reconstruct import reconstruct
from quadir_sim.golden.spmv import spmv
from quadir_sim.golden.weighted_sum import weighted_sum
from quadir_sim.links.base import MismatchError
from tests.hw.jobs import reconstruct_job, weighted_sum_job
from tests.hw.spmv.cases import random_vector, scattered, with_values

ANY_REPLY_BYTES = 1 << 20


@dataclass(frozen=True)
class Job:
    """Requests, their exact replies, and the clocks that they take if nothing pauses."""

    requests: list[Request]
    replies: list[np.ndarray]
    cycles: int

    def play(self, link, *, timed=False):
        """Return the clocks taken, or raise LinkError."""
        replies = link.check(self.requests, self.replies)
        cycles = replies[-1].last_cycle - replies[0].first_cycle + 1
        if timed and cycles != self.cycles:
            raise MismatchError(f"a job took {cycles} clocks, expected {self.cycles}")
        return cycles


@dataclass(frozen=True)
class Probe:
    """A request, and the status block that must end its reply. What comes before is unspecified."""

    request: Request
    status: np.ndarray

    def play(self, link):
        (reply,) = link.exchange([self.request])
        if not np.array_equal(reply.data[-BLOCK_BYTES:], self.status):
            raise MismatchError("a reply ends with the wrong status block")


def random_job(params, rng, size):
    """A job of about `size` rows or nonzeros, of any shape that the bitstream takes."""
    return _JOBS[params.kernel](params, rng, size)


def _seed(rng):
    return int(rng.integers(2**32))


def _up_to(most, rng):
    return most if rng.random() < 0.5 else int(rng.integers(1, most + 1))


def _dense_job(params, job, packets, cycles, golden):
    replies = list(packets.expected_replies(params, job, golden(job)))
    clocks = load_cycles(params) + cycles.job_cycles(params, job)
    return Job(list(packets.pack(params, job)), replies, clocks)


def _weighted_sum_job(params, rng, size):
    job = weighted_sum_job(params, size, _seed(rng), _up_to(params.vectors, rng))
    return _dense_job(params, job, weighted_sum_packets, weighted_sum_cycles, weighted_sum)


def _reconstruct_job(params, rng, size):
    shape = _up_to(params.max_rank, rng), _up_to(params.max_columns, rng)
    job = reconstruct_job(params, size, _seed(rng), *shape)
    if rng.random() < 0.3:  # small products are not shifted, and so show their lowest bits
        job = replace(job, basis=job.basis >> int(rng.integers(params.basis_bits)))
    return _dense_job(params, job, reconstruct_packets, reconstruct_cycles, reconstruct)


def _spmv_job(params, rng, size):
    format = str(rng.choice(params.formats))
    per_row = min(int(2 ** rng.uniform(0, 5.5)), size)
    rows = max(size // per_row, 1)
    columns = _up_to(max(per_row, min(rows, 3 * params.tile_columns)), rng)
    if format == "dia":
        offsets = np.unique(rng.integers(-min(rows - 1, 40), min(columns, 40), per_row))
        rows = columns = max(rows, 40)
        pattern = sp.diags_array([1.0] * len(offsets), offsets=offsets, shape=(rows, columns))
    else:
        pattern = scattered(rows, columns, size, _seed(rng))
    # Sums of magnitudes must stay below 2**63, so only rows of one entry take all 32 bits.
    longest = int(np.diff(sp.csr_array(pattern).indptr).max())
    bits = _up_to(32 - (longest - 1).bit_length(), rng)
    distinct = rng.choice([None, 2, params.table_entries, 3 * params.table_entries])
    matrix = with_values(pattern, bits=bits, distinct=distinct, seed=_seed(rng))
    x = random_vector(matrix, _seed(rng))
    packed = spmv_packets.pack(params, matrix, format)
    reply = spmv_packets.expected_reply(params, matrix, format, x)
    np.testing.assert_array_equal(packed.unpack(Reply(reply)), spmv(matrix, x))
    return Job([packed.request(x)], [reply], packed.cycles)


_JOBS = {"weighted_sum": _weighted_sum_job, "reconstruct": _reconstruct_job, "spmv": _spmv_job}


def probes(params, job):
    """Spoilt copies of the job's last request, each field a bit at a time, to follow the job."""
    good = job.requests[-1].data

    def probe(error, data=good, word=0, flip=0):
        data = data.copy()
        data.view("<u4")[word] ^= flip
        return Probe(Request(data, ANY_REPLY_BYTES), make_reply(params, error=error))

    identify = make_request(Command.IDENTIFY).data
    yield probe(ErrorCode.OK, identify)
    yield probe(ErrorCode.LATE_LAST, np.tile(identify, 2))
    yield probe(ErrorCode.WRONG_LENGTH, flip=Command.RUN)
    yield probe(ErrorCode.EARLY_LAST, good[: -params.port_bytes])
    yield probe(ErrorCode.EARLY_LAST, good[:BLOCK_BYTES])
    yield probe(ErrorCode.LATE_LAST, np.append(good, good[: params.port_bytes]))
    yield probe(ErrorCode.LATE_LAST, np.tile(good, 3))
    yield probe(ErrorCode.UNKNOWN_COMMAND, flip=1)
    if params.port_bytes < BLOCK_BYTES:
        yield probe(ErrorCode.EARLY_LAST, identify[: -params.port_bytes])
    for bit in range(2, 32):
        yield probe(ErrorCode.UNKNOWN_COMMAND, word=0, flip=1 << bit)
        yield probe(ErrorCode.UNKNOWN_COMMAND, identify, word=0, flip=1 << bit)
        if 1 << bit > len(good):
            yield probe(ErrorCode.EARLY_LAST, word=1, flip=1 << bit)
    if params.kernel == "spmv":
        yield from (probe(ErrorCode.BAD_PAYLOAD, data) for data in _bad_segments(params))
        yield probe(ErrorCode.UNKNOWN_COMMAND, flip=Command.RUN ^ Command.LOAD)
        return
    if params.kernel == "reconstruct":
        for word, most in enumerate((params.max_rank, params.max_columns, params.max_shift), 2):
            high_bits = [1 << bit | 1 for bit in range(most.bit_length(), 32)]
            for value in [*range(most + 1, 2 * most + 2), *high_bits, *[0] * (word < 4)]:
                yield probe(ErrorCode.BAD_ARGUMENT, word=word, flip=good.view("<u4")[word] ^ value)
    arguments = good.view("<u4")[2:16].tolist()
    for size in range(4 * params.row_bytes * params.lookup.rows):
        request = make_request(Command.RUN, np.zeros(size, np.uint8), arguments=arguments)
        yield probe(
            ErrorCode.WRONG_LENGTH if size % params.row_bytes else ErrorCode.OK, request.data
        )
    for bit in range(params.load_bytes.bit_length() + 1):
        request = make_request(Command.LOAD, np.zeros(params.load_bytes ^ 1 << bit, np.uint8))
        yield probe(ErrorCode.WRONG_LENGTH, request.data)
    yield probe(ErrorCode.NOT_LOADED)


def after_reset(params, job):
    """What a dense kernel must answer once a reset has made it forget its tables."""
    error = ErrorCode.OK if params.kernel == "spmv" else ErrorCode.NOT_LOADED
    return Probe(job.requests[-1], make_reply(params, error=error))


def _bad_segments(params):
    per_word = params.entries_per_word
    overruns = {
        Operation.VECTOR: params.tile_columns // per_word + 1,
        Operation.TABLE: params.table_entries // per_word + 1,
        Operation.DIAGONALS: 2,
    }
    segments = [(operation, words, words) for operation, words in overruns.items()]
    segments += [
        (Operation.SKIP, 1 << bit | 1, 1) for bit in range(3, CONTROL_FIELDS["words"].bits)
    ]
    for operation, claimed, given in segments:
        words = np.zeros((1 + given, params.word_bits // 64), "<u8")
        words[0, 0] = control_word(operation=operation, words=claimed)
        yield make_request(Command.RUN, words).data
