// The weighted sum of uncompressed float32 rows, as a yardstick for the table kernel.
//
// COLUMNS  floats in a row
// RUN      consecutive rows per work-item

kernel void float32_sum(global const float *restrict data, global float *restrict results,
                        uint rows, uint vectors, global const float *restrict weights)
{
    const size_t first = get_global_id(0) * RUN, end = min(first + RUN, (size_t)rows);
    for (size_t row = first; row < end; row++) {
        global const float *x = data + row * COLUMNS;
        for (uint vector = 0; vector < vectors; vector++) {
            global const float *w = weights + (size_t)vector * COLUMNS;
            float16 wide = 0;
            int column = 0;
            for (; column + 16 <= COLUMNS; column += 16)
                wide += vload16(0, x + column) * vload16(0, w + column);
            const float8 eight = wide.lo + wide.hi;
            float sum = dot(eight.lo + eight.hi, (float4)1);
            for (; column < COLUMNS; column++)
                sum += x[column] * w[column];
            results[row * vectors + vector] = sum;
        }
    }
}
