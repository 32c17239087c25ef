// Sums of table entries, one lookup per byte of a row, for LANES weight vectors at a time.
//
// ROW_BYTES  bytes in a row
// SUM        int or long: the type of the entries, wide enough for any sum
// LANES      1, 2, 4, 8 or 16
// RUN        consecutive rows per work-item
// SCALED     1 to write sum * scale + offset as doubles, 0 to write the sums as longs

#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
#if LANES == 1
#define VECTOR(name) name
#define STORE(value, pointer) (*(pointer) = (value))
#else
#define VECTOR(name) JOIN(name, LANES)
#define STORE(value, pointer) VECTOR(vstore)(value, 0, pointer)
#endif

#if SCALED
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
// Round the product and the sum separately, as NumPy does.
#pragma OPENCL FP_CONTRACT OFF
#define RESULT double
#else
#define RESULT long
#endif

typedef VECTOR(SUM) sums;

static inline sums row_sums(global const uchar *restrict row, global const sums *restrict table)
{
    sums even = 0, odd = 0;
    int byte = 0;
    // Loads are what limits a CPU here, so one load fetches four windows.
#pragma unroll 16
    for (; byte + 4 <= ROW_BYTES; byte += 4) {
        const uint word = as_uint(vload4(0, row + byte));
        global const sums *entries = table + byte * 256;
        even += entries[word & 255];
        odd += (entries + 256)[word >> 8 & 255];
        even += (entries + 512)[word >> 16 & 255];
        odd += (entries + 768)[word >> 24];
    }
#pragma unroll
    for (; byte < ROW_BYTES; byte++)
        even += table[byte * 256 + row[byte]];
    return even + odd;
}

// tables[group][byte][256] holds a group of LANES vectors; results[row][vectors] is not padded.
kernel void weighted_sum(global const uchar *restrict codes, global RESULT *restrict results,
                         uint rows, uint vectors, global const sums *restrict tables
#if SCALED
                         , global const VECTOR(double) *restrict scales
                         , global const VECTOR(double) *restrict offsets
#endif
)
{
    const size_t first = get_global_id(0) * RUN, end = min(first + RUN, (size_t)rows);
    const size_t group = get_global_id(1);
    const uint lanes = min((uint)LANES, vectors - (uint)group * LANES);
    global const sums *table = tables + group * ROW_BYTES * 256;

    for (size_t row = first; row < end; row++) {
        VECTOR(RESULT) value = VECTOR(JOIN(convert_, RESULT))(row_sums(codes + row * ROW_BYTES, table));
#if SCALED
        value = value * scales[group] + offsets[group];
#endif
        global RESULT *result = results + row * vectors + group * LANES;
        if (lanes == LANES) {
            STORE(value, result);
        } else {
            RESULT padded[LANES];
            STORE(value, padded);
#pragma unroll
            for (uint lane = 0; lane < LANES; lane++)
                if (lane < lanes)
                    result[lane] = padded[lane];
        }
    }
}
