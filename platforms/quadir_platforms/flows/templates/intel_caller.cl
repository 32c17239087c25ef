// Moves one packet through the RTL library, a beat or a bubble per call.
@DECLARATIONS@
// Calls with no beat either way, after which the gateware is taken for dead and is reset.
#define PATIENCE (1 << 20)

__attribute__((max_global_work_dim(0)))
kernel void @KERNEL@(global const beat_t *restrict request, global beat_t *restrict reply,
                   uint request_bytes, uint reply_limit, uint ticket)
{
    const uint beats = request_bytes / BEAT_BYTES, room = reply_limit / BEAT_BYTES;
    uint sent = 0, received = 0, quiet = 0, faults = 0;

    // The loop acts on flags FLAG_LAG calls late, so that no call waits for the one before.
    uchar flags[FLAG_LAG];
    #pragma unroll
    for (int age = 0; age < FLAG_LAG; age++)
        flags[age] = 0;

    while (!(flags[0] & RESULT_LAST)) {
        const bool offering = sent < beats && !(flags[0] & RESULT_ALMOST_FULL) && quiet < PATIENCE;
        beat_t beat = 0;
        uchar offer = 0;
        if (offering) {
            beat = request[sent++];
            offer = OFFER_BEAT | (sent == beats ? OFFER_LAST : 0);
        } else if (quiet == PATIENCE) {
            offer = OFFER_CLEAR;
            faults |= FAULT_STALLED;
        }
        quiet = quiet < PATIENCE && (offering || flags[0] & RESULT_BEAT) ? 0 : quiet + 1;

        // The only call site: a second would get hardware, and tables, of its own.
        const result_t result = @FUNCTION@(beat, offer);
        if (FLAGS_OF(result) & RESULT_BEAT) {
            if (received < room)
                reply[received++] = BEAT_OF(result);
            else
                faults |= FAULT_REPLY_TOO_LONG;
        }

        #pragma unroll
        for (int age = 1; age < FLAG_LAG; age++)
            flags[age - 1] = flags[age];
        flags[FLAG_LAG - 1] = FLAGS_OF(result);
    }

    *(global uint16 *)(reply + room) =
        (uint16)((uint4)(ticket, received * BEAT_BYTES, faults, 0), (uint4)0, (uint8)0);
}
