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

#if GROUP == 1

// The even and the odd lanes of eight ints, widened in place, as a CPU's multiplier takes them.
#define EVEN(lanes) (as_long4(lanes) << 32 >> 32)
#define ODD(lanes) (as_long4(lanes) >> 32)

// Eight rows' sums over `lines` of their entries, `stride` apart, in vector registers.
#define SUM_ABREAST(sums, start, lines, stride)                                                    \
    long4 even = 0, odd = 0;                                                                       \
    for (size_t line = 0, at = (start); line < (lines); line++, at += (stride)) {                  \
        INPUT(COLUMN, c) = columns + at;                                                           \
        const int8 found = (int8)(xs[c[0]], xs[c[1]], xs[c[2]], xs[c[3]], xs[c[4]], xs[c[5]],      \
                                  xs[c[6]], xs[c[7]]);                                             \
        const int8 factors = ONES ? 1 : convert_int8(vload8(0, values + at));                      \
        even += EVEN(found) * EVEN(factors);                                                       \
        odd += ODD(found) * ODD(factors);                                                          \
    }                                                                                              \
    const long sums[8] = {even.s0, odd.s0, even.s1, odd.s1, even.s2, odd.s2, even.s3, odd.s3};

#define SUM_ALONE(sum, start, length)                                                              \
    long sum = 0;                                                                                  \
    _Pragma("clang loop vectorize(disable) unroll_count(4)")                                       \
    for (size_t entry = 0; entry < (length); entry++)                                              \
        sum += PRODUCT((start) + entry);

// Rows come in runs of equal length, so every branch is predictable and no lane is padded.
__kernel void csr(INPUT(int, x), RESULTS, INPUT(int, blocks), INPUT(ushort, order),
                  INPUT(int, first_runs), INPUT(int2, runs), INPUT(COLUMN, columns),
                  INPUT(VALUE, values))
{
    OPEN_BLOCK
    order += first_row;
    size_t k = 0;
    for (size_t run = first_runs[block]; run < first_runs[block + 1]; run++) {
        const size_t length = runs[run].x;
        size_t left = runs[run].y;
        for (; left >= 8; left -= 8, order += 8, k += 8 * length) {
            SUM_ABREAST(sums, k, length, 8)
            const ushort8 places = vload8(0, order);
            if (places.s7 - places.s0 == 7) {
                _Pragma("unroll")
                for (size_t lane = 0; lane < 8; lane++)
                    STORE(first_row + places.s0 + lane, sums[lane]);
            } else {
                _Pragma("unroll")
                for (size_t lane = 0; lane < 8; lane++)
                    STORE(first_row + order[lane], sums[lane]);
            }
        }
        for (; left; left--, order++, k += length) {
            SUM_ALONE(sum, k, length)
            STORE(first_row + *order, sum);
        }
    }
}

// Integer sums are exact, so a row is the difference of two running sums, and no branch depends on
// where a row ends.
__kernel void coo(INPUT(int, x), RESULTS, INPUT(int, blocks), INPUT(ushort, places),
                  INPUT(COLUMN, columns), INPUT(VALUE, values))
{
    OPEN_BLOCK
    if (rows == 1) {
        SUM_ALONE(sum, 0, count)
        STORE(first_row, sum);
        return;
    }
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

    ulong running[BLOCK + 1], sum = 0, before = 0;
    running[0] = 0;
    _Pragma("unroll 8")
    for (k = 0; k < count; k++)
        running[k + 1] = sum += PRODUCT(k);
    for (size_t row = 0; row < rows; row++) {
        latest = max(latest, ends[row]);
        STORE(first_row + row, (long)(running[latest] - before));
        before = running[latest];
    }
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
        for (size_t part = 0; part < 16; part += 8) {
            const size_t first = starts[slice], lines = starts[slice + 1] - first;
            SUM_ABREAST(lanes, 16 * first + part, lines, 16)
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
#define STORED_END(row) ends[first_row + (row)]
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
