"""The exact clock count of one product, for a link that never pauses."""

import numpy as np
from numpy.typing import NDArray

from quadir_hw.jit import jit
from quadir_hw.packet import padded_bytes
from quadir_hw.spmv.params import SpmvParams
from quadir_hw.timing import first_payload_clock, request_cycles


def count_cycles(params: SpmvParams, sums_per_word: NDArray[np.uint8]) -> int:
    """Clocks from the first beat in to the last beat out, given the sums that each word ends."""
    word_bytes = params.word_bits // 8
    words = padded_bytes(len(sums_per_word) * word_bytes) // word_bytes
    last_read = _run_queue(
        np.pad(sums_per_word, (0, words - len(sums_per_word))),
        first_payload_clock(params) - 1,
        params.word_bits // params.port_bits,
        params.beats_per_line,
        params.lanes,
        params.datapath_latency + 2,
        params.queue_threshold,
    )
    return request_cycles(params, done_clock=last_read + params.beats_per_line + 1)


@jit()
def _run_queue(
    sums_per_word: NDArray,
    start: int,
    beats_per_word: int,
    beats_per_line: int,
    lanes: int,
    latency: int,
    threshold: int,
) -> int:
    """When the last line of sums leaves the queue.

    A line is in the queue from `latency` clocks after the word that completes it until it is read.
    No word is taken on the clock after one with `threshold` lines in the queue.
    """
    arrivals = np.empty(len(sums_per_word) + 1, np.int64)
    reads = np.empty_like(arrivals)
    clock, last_read = start, -beats_per_line
    sums = lines = arrived = left = 0
    for word in range(len(sums_per_word) + 1):
        if word < len(sums_per_word):
            sums += sums_per_word[word]
            clock += beats_per_word
            while True:
                while arrived < lines and arrivals[arrived] < clock:
                    arrived += 1
                while left < arrived and reads[left] < clock - 1:
                    left += 1
                if arrived - left < threshold:
                    break
                clock += 1
        else:
            # The flush follows the last word at once, or starts an empty request.
            sums += lanes
            clock += word > 0
        if sums >= lanes:
            arrivals[lines] = clock + latency
            last_read = reads[lines] = max(arrivals[lines], last_read + beats_per_line)
            sums, lines = sums - lanes, lines + 1
    return last_read
