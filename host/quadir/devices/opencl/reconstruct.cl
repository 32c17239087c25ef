// (latent @ basis) >> shift, exactly. A work-item makes ROWS rows of RUN panels of 8 columns.
//
// DOUBLES  1 if doubles hold every partial sum, so that fused multiply-adds are exact; else longs
// SCALED   1 to write value * scale + offset as doubles, 0 to write the values as ints

#if DOUBLES || SCALED
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
// Round the product and the sum separately, as NumPy does.
#pragma OPENCL FP_CONTRACT OFF
#endif

#if DOUBLES
typedef double number;
typedef double8 numbers;
typedef double8 factors;
#define MULTIPLY_ADD(a, b, c) fma((double8)(a), b, c)
#define SHIFTED(value, shift) floor((value) * (1.0 / (1L << (shift))))
#else
typedef long number;
typedef long8 numbers;
typedef int8 factors;
// Both factors fit 32 bits, and saying so lets the compiler use a widening multiply.
#define MULTIPLY_ADD(a, b, c) ((long)(int)(a) * convert_long8(b) + (c))
#define SHIFTED(value, shift) ((value) >> (shift))
#endif

#if SCALED
typedef double result;
#else
typedef int result;
#endif

// basis[panel][rank] holds 8 columns, padded with zeros; results[row][columns] is not padded.
kernel void apply_basis(global const number *restrict latent, global result *restrict results,
                        uint rows, uint rank, uint columns, uint shift,
                        global const factors *restrict basis
#if SCALED
                        , global const double8 *restrict scales
                        , global const double8 *restrict offsets
#endif
)
{
    const size_t first_row = get_global_id(0) * ROWS, first_panel = get_global_id(1) * RUN;
    const size_t end_panel = min(first_panel + RUN, (size_t)(columns + 7) / 8);
    if (first_row >= rows)
        return;

    global const number *coordinates[ROWS];
#pragma unroll
    for (int row = 0; row < ROWS; row++)
        coordinates[row] = latent + min(first_row + row, (size_t)rows - 1) * rank;

    for (size_t panel = first_panel; panel < end_panel; panel++) {
        numbers sums[ROWS];
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            sums[row] = 0;
        for (size_t axis = 0; axis < rank; axis++) {
            const factors factor = basis[panel * rank + axis];
#pragma unroll
            for (int row = 0; row < ROWS; row++)
                sums[row] = MULTIPLY_ADD(coordinates[row][axis], factor, sums[row]);
        }

        const uint lanes = min(8u, columns - (uint)panel * 8);
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            if (first_row + row >= rows)
                break;
#if SCALED
            const double8 value =
                convert_double8(SHIFTED(sums[row], shift)) * scales[panel] + offsets[panel];
#else
            const int8 value = convert_int8(SHIFTED(sums[row], shift));
#endif
            global result *target = results + (first_row + row) * columns + panel * 8;
            if (lanes == 8) {
                vstore8(value, 0, target);
            } else {
                result padded[8];
                vstore8(value, 0, padded);
                for (uint lane = 0; lane < lanes; lane++)
                    target[lane] = padded[lane];
            }
        }
    }
}
