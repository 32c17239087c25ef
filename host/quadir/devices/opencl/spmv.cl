// Exact sparse products, one kernel per format. spmv_layouts.py describes the arrays.
//
// VALUE and COLUMN are the narrowest types that hold the matrix; with ONES, every value is 1.
// SCALES is 0 for int64 sums, 1 for float64 with one scale, 2 for float64 with a scale per row.
// GROUP is 1 on a CPU, where a work-item takes many rows; otherwise it is the work-group's size.

#pragma OPENCL FP_CONTRACT OFF

#if SCALES
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define RESULTS __global double *restrict y, __global const double *restrict scales, double step
#define STORE(row, sum) y[row] = (double)(sum) * scales[SCALES == 2 ? (row) : 0] * step
#else
#define RESULTS __global long *restrict y
#define STORE(row, sum) y[row] = (sum)
#endif

#define INPUT(type, name) __global const type *restrict name
#define PRODUCT(k) (ONES ? (long)xs[columns[k]] : (long)values[k] * xs[columns[k]])

#define OPEN_BLOCK                                                                                 \
    const size_t block = get_group_id(0);                                                          \
    const size_t first_row = blocks[3 * block], first = blocks[3 * block + 1];                     \
    const size_t rows = blocks[3 * block + 3] - first_row, count = blocks[3 * block + 4] - first;  \
    INPUT(int, xs) = x + blocks[3 * block + 2];                                                    \
    columns += first;                                                                              \
    values += ONES ? 0 : first;

#define STORED_END(row) ends[first_row + (row)]

#if GROUP == 1

#define SUM_LONG_ROW                                                                               \
    if (rows == 1) {                                                                               \
        long sum = 0;                                                                              \
        _Pragma("clang loop vectorize(disable) unroll_count(4)")                                   \
        for (size_t k = 0; k < count; k++)                                                         \
            sum += PRODUCT(k);                                                                     \
        STORE(first_row, sum);                                                                     \
        return;                                                                                    \
    }

// Integer sums are exact, so a row is the difference of two running sums. No branch depends on a
// row's length, which is what slows a CPU on uneven rows. `end(row)` counts the block's entries up
// to the end of one of its rows, and is asked in order.
#define STORE_ROWS(end)                                                                            \
    ulong running[BLOCK + 1], sum = 0, before = 0;                                                 \
    running[0] = 0;                                                                                \
    _Pragma("unroll 8")                                                                            \
    for (size_t k = 0; k < count; k++)                                                             \
        running[k + 1] = sum += PRODUCT(k);                                                        \
    for (size_t row = 0; row < rows; row++) {                                                      \
        const ulong after = running[end(row)];                                                     \
        STORE(first_row + row, (long)(after - before));                                            \
        before = after;                                                                            \
    }

__kernel void csr(INPUT(int, x), RESULTS, INPUT(int, blocks), INPUT(ushort, ends),
                  INPUT(COLUMN, columns), INPUT(VALUE, values))
{
    OPEN_BLOCK
    SUM_LONG_ROW
    STORE_ROWS(STORED_END)
}

__kernel void coo(INPUT(int, x), RESULTS, INPUT(int, blocks), INPUT(ushort, places),
                  INPUT(COLUMN, columns), INPUT(VALUE, values))
{
    OPEN_BLOCK
    SUM_LONG_ROW
    places += first;
    ushort ends[BLOCK], latest = 0;
    for (size_t row = 0; row < rows; row++)
        ends[row] = 0;
    // A load may have to wait for the address of every store before it, so load many at once.
    size_t k = 0;
    for (; k + 8 <= count; k += 8) {
        const ushort8 at = vload8(0, places + k);
        ends[at.s0] = k + 1, ends[at.s1] = k + 2, ends[at.s2] = k + 3, ends[at.s3] = k + 4;
        ends[at.s4] = k + 5, ends[at.s5] = k + 6, ends[at.s6] = k + 7, ends[at.s7] = k + 8;
    }
    for (; k < count; k++)
        ends[places[k]] = k + 1;
#define FOUND_END(row) latest = max(latest, ends[row])
    STORE_ROWS(FOUND_END)
}

#define WIDEN(at) convert_long8(vload8(0, at))

#define FOR_EACH_SLICE                                                                             \
    for (size_t slice = get_global_id(0) * RUN, stop = min(slice + RUN, (size_t)(rows + 15) / 16); \
         slice < stop; slice++)

#define STORE_SLICE(sums)                                                                          \
    if (16 * slice + 16 <= rows) {                                                                 \
        _Pragma("unroll")                                                                          \
        for (size_t lane = 0; lane < 16; lane++)                                                   \
            STORE(16 * slice + lane, sums[lane]);                                                  \
    } else {                                                                                       \
        for (size_t lane = 0; 16 * slice + lane < rows; lane++)                                    \
            STORE(16 * slice + lane, sums[lane]);                                                  \
    }

__kernel void ell(INPUT(int, x), RESULTS, INPUT(int, starts), INPUT(int, bases),
                  INPUT(COLUMN, columns), INPUT(VALUE, values), uint rows, uint width)
{
    FOR_EACH_SLICE {
        INPUT(int, xs) = x + bases[slice];
        long sums[16];
        // Eight sums at a time stay in registers.
        for (size_t part = 0; part < 16; part += 8) {
            long lanes[8] = {0};
            _Pragma("clang loop vectorize(disable) unroll(disable)")
            for (size_t line = starts[slice]; line < starts[slice + 1]; line++) {
                _Pragma("unroll")
                for (size_t lane = 0; lane < 8; lane++)
                    lanes[lane] += PRODUCT(16 * line + part + lane);
            }
            for (size_t lane = 0; lane < 8; lane++)
                sums[part + lane] = lanes[lane];
        }
        STORE_SLICE(sums)
    }
}

__kernel void dia(INPUT(int, x), RESULTS, INPUT(int, starts), INPUT(int, offsets),
                  INPUT(VALUE, values), uint rows, uint width)
{
    FOR_EACH_SLICE {
        long8 low = 0, high = 0;
        for (size_t line = starts[slice]; line < starts[slice + 1]; line++) {
            const long column = 16 * (long)slice + offsets[line];
            int16 xs;
            if (column >= 0 && column + 16 <= width) {
                xs = vload16(0, x + column);
            } else {
                int edge[16];
                for (int lane = 0; lane < 16; lane++)
                    edge[lane] = x[clamp(column + lane, 0L, (long)width - 1)];
                xs = vload16(0, edge);
            }
            low += WIDEN(values + 16 * line) * convert_long8(xs.lo);
            high += WIDEN(values + 16 * line + 8) * convert_long8(xs.hi);
        }
        long sums[16];
        vstore8(low, 0, sums);
        vstore8(high, 1, sums);
        STORE_SLICE(sums)
    }
}

#else

// Leaves in running[k + 1] the sum of the block's products up to k. A block of one row, which may
// be of any length, is summed outright into running[1]. Neighbouring work-items read neighbouring
// entries.
void running_sums(INPUT(int, xs), INPUT(COLUMN, columns), INPUT(VALUE, values), size_t rows,
                  size_t count, __local ulong *running, __local ulong *totals)
{
    const size_t item = get_local_id(0), share = BLOCK / GROUP;
    ulong sum = 0;
    for (size_t k = item; k < count; k += GROUP) {
        const ulong product = PRODUCT(k);
        if (rows == 1)
            sum += product;
        else
            running[k + 1] = product;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    const size_t start = item * share, stop = rows == 1 ? 0 : min(start + share, count);
    for (size_t k = start; k < stop; k++)
        running[k + 1] = sum += running[k + 1];
    ulong through = totals[item] = sum;
    for (size_t reach = 1; reach < GROUP; reach *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        through += item >= reach ? totals[item - reach] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        totals[item] = through;
    }
    for (size_t k = start; k < stop; k++)
        running[k + 1] += through - sum;
    if (item == GROUP - 1) {
        running[0] = 0;
        if (rows == 1)
            running[1] = through;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

// `end(row)` counts the block's entries up to the end of one of its rows.
#define STORE_ROWS(end)                                                                            \
    __local ulong running[BLOCK + 1], totals[GROUP];                                               \
    running_sums(xs, columns, values, rows, count, running, totals);                               \
    for (size_t row = get_local_id(0); row < rows; row += GROUP) {                                 \
        const ulong before = running[row ? end(row - 1) : 0];                                      \
        STORE(first_row + row, (long)(running[rows == 1 ? 1 : end(row)] - before));                \
    }

__kernel void csr(INPUT(int, x), RESULTS, INPUT(int, blocks), INPUT(ushort, ends),
                  INPUT(COLUMN, columns), INPUT(VALUE, values))
{
    OPEN_BLOCK
    STORE_ROWS(STORED_END)
}

size_t entries_through(INPUT(ushort, places), size_t count, size_t row)
{
    size_t low = 0, high = count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (places[middle] <= row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

__kernel void coo(INPUT(int, x), RESULTS, INPUT(int, blocks), INPUT(ushort, places),
                  INPUT(COLUMN, columns), INPUT(VALUE, values))
{
    OPEN_BLOCK
#define SEARCHED_END(row) entries_through(places + first, count, row)
    STORE_ROWS(SEARCHED_END)
}

__kernel void ell(INPUT(int, x), RESULTS, INPUT(int, starts), INPUT(int, bases),
                  INPUT(COLUMN, columns), INPUT(VALUE, values), uint rows, uint width)
{
    const size_t row = get_global_id(0), slice = row / 16;
    if (row >= rows)
        return;
    INPUT(int, xs) = x + bases[slice];
    long sum = 0;
    for (size_t line = starts[slice]; line < starts[slice + 1]; line++)
        sum += PRODUCT(16 * line + row % 16);
    STORE(row, sum);
}

__kernel void dia(INPUT(int, x), RESULTS, INPUT(int, starts), INPUT(int, offsets),
                  INPUT(VALUE, values), uint rows, uint width)
{
    const size_t row = get_global_id(0), slice = row / 16;
    if (row >= rows)
        return;
    long sum = 0;
    for (size_t line = starts[slice]; line < starts[slice + 1]; line++) {
        const long column = clamp((long)row + offsets[line], 0L, (long)width - 1);
        sum += (long)values[16 * line + row % 16] * x[column];
    }
    STORE(row, sum);
}

#endif
