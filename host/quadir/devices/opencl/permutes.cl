// Sums for 64 rows at a time, on a CPU with AVX-512 VBMI. With one byte of each row in a register,
// two permutes look up one byte of all their entries, where loads would fetch a single entry.
//
// ROW_BYTES  bytes in a row, at most 256, so that a plane's sums fit in 16 bits
// PLANES     bytes in an entry, or 0 to leave all this out
//
// planes[byte][plane][256] holds the entries' bytes, lowest first, with half their range added.

#if PLANES && defined(__AVX512BW__)
#define PERMUTED_ROWS 64
// Loads are 16 bytes wide, and so may reach into the rows that follow.
#define SPARE_ROWS (ROW_BYTES % 16 ? 15 : 0)
#define PREFETCH_BYTES max(6144, PERMUTED_ROWS * ROW_BYTES)
#define INLINE static inline __attribute__((always_inline))

typedef char bytes64 __attribute__((ext_vector_type(64)));
typedef ushort shorts32 __attribute__((ext_vector_type(32)));
typedef uint ints32 __attribute__((ext_vector_type(32)));
typedef struct __attribute__((packed)) { uint4 bytes; } unaligned16;

// Packaged builds of PoCL compile for an older CPU, and so have no intrinsic for this.
INLINE bytes64 look_up_128(bytes64 index, global const bytes64 *table)
{
    bytes64 found = table[0];
    __asm__("vpermt2b %2, %1, %0" : "+v"(found) : "v"(index), "v"(table[1]));
    return found;
}

#define ZIP2(i) i, 64 + i, i + 1, 65 + i
#define ZIP8(i) ZIP2(i), ZIP2(i + 2), ZIP2(i + 4), ZIP2(i + 6)
#define ZIP(a, b, i) \
    __builtin_shufflevector(a, b, ZIP8(i), ZIP8(16 + i), ZIP8(32 + i), ZIP8(48 + i))
#define ROW(n) ((global const unaligned16 *)(row + n * ROW_BYTES))->bytes

// Byte b of rows 0 to 31 goes to the even places of columns[b], and of 32 to 63 to the odd ones.
INLINE void transpose(bytes64 columns[16], global const uchar *codes)
{
#pragma unroll
    for (int i = 0; i < 16; i++) {
        global const uchar *row = codes + (i / 2 + i % 2 * 32) * ROW_BYTES;
        columns[i] = __builtin_astype((uint16)(ROW(0), ROW(8), ROW(16), ROW(24)), bytes64);
    }
#pragma unroll
    for (int stage = 0; stage < 4; stage++) {
        bytes64 zipped[16];
#pragma unroll
        for (int i = 0; i < 8; i++) {
            zipped[2 * i] = ZIP(columns[i], columns[i + 8], 0);
            zipped[2 * i + 1] = ZIP(columns[i], columns[i + 8], 8);
        }
#pragma unroll
        for (int i = 0; i < 16; i++)
            columns[i] = zipped[i];
    }
}

// Adds the entries of `bytes` bytes from `first` on. `pairs` sums two places as one short, from
// which the odd places' own sums later recover the even ones'.
INLINE void add_planes(shorts32 *pairs, shorts32 *odd, global const uchar *codes,
                       global const bytes64 *planes, int first, int bytes)
{
    bytes64 columns[16];
    transpose(columns, codes + first);
    planes += first * PLANES * 4;
#pragma unroll
    for (int byte = 0; byte < bytes; byte++) {
        __builtin_prefetch(codes + PREFETCH_BYTES + PERMUTED_ROWS * (first + byte));
        const bytes64 index = columns[byte], is_high = index >> 7;
#pragma unroll
        for (int plane = 0; plane < PLANES; plane++, planes += 4) {
            const bytes64 low = look_up_128(index, planes), high = look_up_128(index, planes + 2);
            const shorts32 found = __builtin_astype((high & is_high) | (low & ~is_high), shorts32);
            pairs[plane] += found;
            odd[plane] += found >> 8;
        }
    }
}

INLINE void permuted_sums(ints32 total[2], global const uchar *codes, global const bytes64 *planes)
{
    shorts32 pairs[PLANES] = {0}, odd[PLANES] = {0};
    int byte = 0;
#pragma unroll 1
    for (; byte + 16 <= ROW_BYTES; byte += 16)
        add_planes(pairs, odd, codes, planes, byte, 16);
    if (ROW_BYTES % 16)
        add_planes(pairs, odd, codes, planes, byte, ROW_BYTES % 16);

    total[0] = total[1] = -((uint)ROW_BYTES << (8 * PLANES - 1));
#pragma unroll
    for (int plane = 0; plane < PLANES; plane++) {
        total[0] += __builtin_convertvector(pairs[plane] - (odd[plane] << 8), ints32) << 8 * plane;
        total[1] += __builtin_convertvector(odd[plane], ints32) << 8 * plane;
    }
}
#endif
