@CONSTANTS@

// Each lane of a result has a word of the beat in its low half, and the flags in its high half.
#define beat_t uint@LANES@
#define result_t ulong@LANES@
#define FIRST_LANE(lanes) ((lanes)@FIRST@)
#define BEAT_OF(result) convert_uint@LANES@(result)
#define FLAGS_OF(result) ((uchar)(FIRST_LANE(result) >> 32))
#define RESULT_OF(beat, flags) (convert_ulong@LANES@(beat) | (ulong)(flags) << 32)

result_t @FUNCTION@(beat_t beat, uchar offer);
