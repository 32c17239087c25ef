"""The calls that an Intel OpenCL kernel makes to the Avalon shell.

Each call offers a beat or a bubble, and returns a beat or a bubble. A result has a 64-bit lane
for each 32-bit word of the beat: the word is its low half, and the flags are its high half.
"""

from enum import IntFlag

# Clocks that a call's flags may take to come round the caller's pipelined loop, through a load
# from card memory, with no pause in the calls.
FLAG_LAG = 496
QUEUE_BEATS = 1024
# The flag is a clock late, and the call that returns it may bring a beat too.
ALMOST_FULL_BEATS = QUEUE_BEATS - FLAG_LAG - 2


class Offer(IntFlag):
    BEAT = 1
    LAST = 2
    CLEAR = 4


class Result(IntFlag):
    BEAT = 1
    LAST = 2
    ALMOST_FULL = 4
