// Stands in for the gateware under Intel's emulator, which cannot run RTL. It is a loopback whose
// replies vary in length: a beat comes back if its first word is even, or if it ends the packet.
// It keeps no state, since OpenCL C 1.2 has nowhere to keep it.
@DECLARATIONS@
result_t @FUNCTION@(beat_t beat, uchar offer)
{
    uchar flags = 0;
    if (offer & OFFER_CLEAR)
        flags = RESULT_LAST;
    else if (offer & OFFER_LAST)
        flags = RESULT_BEAT | RESULT_LAST;
    else if (offer & OFFER_BEAT && FIRST_LANE(beat) % 2 == 0)
        flags = RESULT_BEAT;
    return RESULT_OF(beat, flags);
}
