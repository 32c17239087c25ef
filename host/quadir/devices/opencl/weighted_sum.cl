// Sums of table entries, one lookup per byte of a row, for LANES weight vectors at a time.
//
// ROW_BYTES  bytes in a row
// SUM        int or long: the type of the entries, wide enough for any sum
// LANES      1, 2, 4, 8 or 16
// RUN        consecutive rows per work-item
// TILE       rows that go through the tables together
// SPAN       bytes of each row that they take at a time
// PLANES     if not 0, most rows go through permutes.cl; it needs int sums and one weight vector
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

// Loads are what limits a CPU here, so one load fetches two bytes, at any address.
typedef struct __attribute__((packed)) { ushort pair; } unaligned;

// Adds the entries of `bytes` bytes to the sums of each of `rows` rows.
static inline __attribute__((always_inline)) void
add_entries(sums *total, uint rows, global const uchar *codes, global const sums *table, int bytes)
{
#pragma unroll 1
    for (uint row = 0; row < rows; row++, codes += ROW_BYTES) {
        if (TILE > 1 && ROW_BYTES > SPAN)
            prefetch(codes + TILE * ROW_BYTES, 1);
        sums sum = total[row];
        int byte = 0;
#pragma unroll
        for (; byte + 2 <= bytes; byte += 2) {
            const uint pair = ((global const unaligned *)(codes + byte))->pair;
            sum += (table + byte * 256)[pair & 255];
            sum += (table + byte * 256 + 256)[pair >> 8];
        }
        if (byte < bytes)
            sum += (table + byte * 256)[codes[byte]];
        total[row] = sum;
    }
}

static inline void store_lanes(VECTOR(RESULT) value, global RESULT *result, uint lanes)
{
    if (lanes == LANES) {
        STORE(value, result);
        return;
    }
    RESULT padded[LANES];
    STORE(value, padded);
#pragma unroll
    for (uint lane = 0; lane < LANES; lane++)
        if (lane < lanes)
            result[lane] = padded[lane];
}

// tables[group][byte][256] holds a group of LANES vectors; results[row][vectors] is not padded.
kernel void weighted_sum(global const uchar *restrict codes, global RESULT *restrict results,
                         uint rows, uint vectors, global const sums *restrict tables
#if PLANES
                         , global const uint16 *restrict planes
#endif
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

    size_t start = first;
#ifdef PERMUTED_ROWS
    for (; start + PERMUTED_ROWS <= end && start + PERMUTED_ROWS + SPARE_ROWS <= rows;
         start += PERMUTED_ROWS) {
        union { ints32 halves[2]; int8 eighths[8]; } total;
        permuted_sums(total.halves, codes + start * ROW_BYTES, (global const bytes64 *)planes);
#pragma unroll
        for (int part = 0; part < 8; part++) {
            JOIN(RESULT, 8) value = __builtin_convertvector(total.eighths[part], JOIN(RESULT, 8));
#if SCALED
            value = value * scales[0] + offsets[0];
#endif
            vstore8(value, part, results + start);
        }
    }
#endif

    // A tile of rows goes through one span of bytes at a time, whose tables stay in a near cache.
    for (; start < end; start += TILE) {
        const uint count = min((size_t)TILE, end - start);
        global const uchar *tile = codes + start * ROW_BYTES;
        sums total[TILE];
        for (uint row = 0; row < count; row++)
            total[row] = 0;
        int byte = 0;
#pragma unroll 1
        for (; byte + SPAN <= ROW_BYTES; byte += SPAN)
            add_entries(total, count, tile + byte, table + byte * 256, SPAN);
        if (ROW_BYTES % SPAN)
            add_entries(total, count, tile + byte, table + byte * 256, ROW_BYTES % SPAN);

        for (uint row = 0; row < count; row++) {
            VECTOR(RESULT) value = VECTOR(JOIN(convert_, RESULT))(total[row]);
#if SCALED
            value = value * scales[group] + offsets[group];
#endif
            store_lanes(value, results + (start + row) * vectors + group * LANES, lanes);
        }
    }
}
