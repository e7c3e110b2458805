/* The loops of decide.h for any strides, which compilers vectorise. Included once for each REAL. */

/* Where a row's scores lie together, few rows are taken at a time, so that they stay in the cache. */
static inline ptrdiff_t NAME(rows_at_a_time)(Block block) {
    return block.row_stride > 256 ? 32 : block.row_stride > 16 ? 128 : DECIDED_ROWS;
}

static inline const REAL *NAME(class_scores)(Block block, ptrdiff_t row, ptrdiff_t n, ptrdiff_t j,
                                             SimdLevel level, REAL *buffer) {
    const char *first = block.data + row * block.row_stride + j * block.class_stride;
    return READ(first, block.row_stride, n, block.kind, level >= SIMD_AVX2, buffer);
}

static inline int NAME(greatest)(Block block, SimdLevel level, int32_t *__restrict out) {
    REAL buffer[DECIDED_ROWS], best[DECIDED_ROWS];
    int32_t refused = 0;
    for (ptrdiff_t row = 0, n = NAME(rows_at_a_time)(block); row < block.rows; row += n, out += n) {
        if (n > block.rows - row) n = block.rows - row;
        for (ptrdiff_t i = 0; i < n; i++) best[i] = -INFINITY, out[i] = 0;
        for (int32_t j = 0; j < block.classes; j++) {
            const REAL *scores = NAME(class_scores)(block, row, n, j, level, buffer);
            for (ptrdiff_t i = 0; i < n; i++) {
                REAL score = scores[i], so_far = best[i];
                refused |= -(score != score);
                out[i] ^= (out[i] ^ j) & -(score > so_far);
                best[i] = so_far > score ? so_far : score;
            }
        }
    }
    return refused;
}

static inline int NAME(ranks)(Block block, SimdLevel level, const int32_t *own, const double *own_score,
                              int32_t *__restrict out) {
    REAL buffer[DECIDED_ROWS], bar[DECIDED_ROWS];
    int32_t refused = 0;
    for (ptrdiff_t row = 0, n = NAME(rows_at_a_time)(block); row < block.rows; row += n, out += n) {
        if (n > block.rows - row) n = block.rows - row;
        for (ptrdiff_t i = 0; i < n; i++) bar[i] = (REAL)own_score[row + i], out[i] = 0;
        for (int32_t j = 0; j < block.classes; j++) {
            const REAL *scores = NAME(class_scores)(block, row, n, j, level, buffer);
            for (ptrdiff_t i = 0; i < n; i++) {
                REAL score = scores[i];
                refused |= -(score - score != 0);
                out[i] += (score > bar[i]) | ((score == bar[i]) & (j > own[row + i]));
            }
        }
    }
    return refused;
}

static inline int NAME(positives)(Block block, SimdLevel level, double threshold, uint8_t *__restrict out) {
    REAL buffer[DECIDED_ROWS], bar = (REAL)threshold;
    const REAL *scores = NAME(class_scores)(block, 0, block.rows, 0, level, buffer);
    int32_t refused = 0;
    for (ptrdiff_t i = 0; i < block.rows; i++) {
        refused |= -(scores[i] != scores[i]);
        out[i] = scores[i] >= bar;
    }
    return refused;
}

#undef NAME
#undef REAL
#undef READ
