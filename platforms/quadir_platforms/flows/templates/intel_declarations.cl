@CONSTANTS@

// Each lane of a result has a word of the beat in its low half, and the flags in its high half.
typedef uint@LANES@ beat_t;
typedef ulong@LANES@ result_t;
#define FIRST_LANE(lanes) ((lanes)@FIRST@)
#define BEAT_OF(result) convert_uint@LANES@(result)
#define FLAGS_OF(result) ((uchar)(FIRST_LANE(result) >> 32))
#define RESULT_OF(beat, flags) (convert_ulong@LANES@(beat) | (ulong)(flags) << 32)

result_t @FUNCTION@(beat_t beat, uchar offer);
