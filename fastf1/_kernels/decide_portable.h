/* The loops of decide.h for any strides, which compilers vectorise. Included once for each REAL. */

static inline const REAL *NAME(along_row)(Block block, ptrdiff_t row, ptrdiff_t j, ptrdiff_t n,
                                          SimdLevel level, REAL *buffer) {
    const char *first = block.data + row * block.row_stride + j * block.class_stride;
    return READ(first, block.class_stride, n, block.kind, level >= SIMD_AVX2, buffer);
}

static inline const REAL *NAME(along_class)(Block block, ptrdiff_t row, ptrdiff_t j, ptrdiff_t n,
                                            SimdLevel level, REAL *buffer) {
    const char *first = block.data + row * block.row_stride + j * block.class_stride;
    if (block.row_stride == width_of(block.kind)) { /* the processor cannot guess the next class's place */
        uintptr_t coming = (uintptr_t)first + 2 * block.class_stride;
        if (j + 2 >= block.classes) coming += n * block.row_stride - block.classes * block.class_stride;
        for (ptrdiff_t i = 0; i < n * block.row_stride; i += 64) prefetch(coming + i);
    }
    return READ(first, block.row_stride, n, block.kind, level >= SIMD_AVX2, buffer);
}

/* In a long row a new greatest score is rare, so a branch costs little. */
static inline int NAME(greatest_of_row)(Block block, SimdLevel level, ptrdiff_t row, int32_t *out) {
    REAL buffer[PART], best = -INFINITY;
    *out = 0;
    for (ptrdiff_t j = 0; j < block.classes; j += PART) {
        ptrdiff_t n = part_of(block.classes - j);
        const REAL *scores = NAME(along_row)(block, row, j, n, level, buffer);
        for (ptrdiff_t i = 0; i < n; i++) {
            if (scores[i] <= best) continue;
            if (scores[i] != scores[i]) return 1;
            best = scores[i], *out = (int32_t)(j + i);
        }
    }
    return 0;
}

static inline int NAME(greatest)(Block block, SimdLevel level, int32_t *__restrict out) {
    REAL buffer[PART], best[PART];
    WHOLE found[PART], refused = 0;
    if (has_long_rows(block)) {
        for (ptrdiff_t row = 0; row < block.rows; row++)
            refused |= NAME(greatest_of_row)(block, level, row, out + row);
        return refused != 0;
    }
    for (ptrdiff_t row = 0; row < block.rows; row += PART) {
        ptrdiff_t n = part_of(block.rows - row);
        for (ptrdiff_t i = 0; i < n; i++) best[i] = -INFINITY, found[i] = 0;
        for (WHOLE j = 0; j < block.classes; j++) {
            const REAL *scores = NAME(along_class)(block, row, j, n, level, buffer);
            for (ptrdiff_t i = 0; i < n; i++) {
                REAL score = scores[i], so_far = best[i];
                refused |= score != score ? -1 : 0;
                found[i] ^= (found[i] ^ j) & (score > so_far ? -1 : 0);
                best[i] = so_far > score ? so_far : score;
            }
        }
        for (ptrdiff_t i = 0; i < n; i++) out[row + i] = (int32_t)found[i];
    }
    return refused != 0;
}

static inline int NAME(ranks)(Block block, SimdLevel level, const int32_t *own, const double *own_score,
                              int32_t *__restrict out) {
    REAL buffer[PART];
    WHOLE refused = 0;
    for (ptrdiff_t row = 0; row < block.rows; row++) {
        REAL bar = (REAL)own_score[row];
        WHOLE rank = 0;
        for (ptrdiff_t j = 0; j < block.classes; j += PART) {
            WHOLE n = (WHOLE)part_of(block.classes - j), place = (WHOLE)(own[row] - j);
            const REAL *scores = NAME(along_row)(block, row, j, n, level, buffer);
            for (WHOLE i = 0; i < n; i++) {
                refused |= scores[i] - scores[i] != 0;
                rank += (scores[i] > bar) | ((scores[i] == bar) & (i > place));
            }
        }
        out[row] = (int32_t)rank;
    }
    return refused != 0;
}

static inline int NAME(positives)(Block block, SimdLevel level, double threshold, uint8_t *__restrict out) {
    REAL buffer[DECIDED_ROWS], bar = (REAL)threshold;
    const REAL *scores = NAME(along_class)(block, 0, 0, block.rows, level, buffer);
    WHOLE refused = 0;
    for (ptrdiff_t i = 0; i < block.rows; i++) {
        refused |= scores[i] != scores[i] ? -1 : 0;
        out[i] = scores[i] >= bar;
    }
    return refused != 0;
}

#undef NAME
#undef REAL
#undef WHOLE
#undef READ
