/* The loops of decide.h for any strides, which compilers vectorise. Included once for each REAL. */

static inline const REAL *NAME(along_row)(Block block, ptrdiff_t row, ptrdiff_t j, ptrdiff_t n,
                                          SimdLevel level, REAL *buffer) {
    const char *first = block.data + row * block.row_stride + j * block.class_stride;
    return READ(first, block.class_stride, n, block.kind, level >= SIMD_AVX2, buffer);
}

static inline const REAL *NAME(along_class)(Block block, ptrdiff_t j, SimdLevel level, REAL *buffer) {
    const char *first = block.data + j * block.class_stride;
    if (block.row_stride == width_of(block.kind)) {
        /* The processor cannot guess where a coming class starts, but it follows on from a few lines. */
        uintptr_t coming = (uintptr_t)first + TOGETHER * block.class_stride;
        uintptr_t next_block = (uintptr_t)block.data + block.rows * block.row_stride;
        if (j + TOGETHER >= block.classes) coming = next_block + j % TOGETHER * block.class_stride;
        for (int line = 0; line < 4; line++) prefetch_l2(coming + 64 * line);
    }
    return READ(first, block.row_stride, block.rows, block.kind, level >= SIMD_AVX2, buffer);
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
            if (scores[i] != scores[i]) return MET_NAN;
            best = scores[i], *out = (int32_t)(j + i);
        }
    }
    return best == -INFINITY ? MET_MASKED_ROW : 0;
}

/* Brings each row's greatest score so far, and its class, up to date with n classes from `first` on. */
INLINED WHOLE NAME(take_classes)(Block block, SimdLevel level, WHOLE first, int n, REAL *__restrict best,
                                 WHOLE *__restrict found) {
    REAL buffers[TOGETHER][DECIDED_ROWS];
    const REAL *scores[TOGETHER];
    WHOLE refused = 0;
    for (int j = 0; j < n; j++) scores[j] = NAME(along_class)(block, first + j, level, buffers[j]);
    for (ptrdiff_t i = 0; i < block.rows; i++) {
        REAL so_far = best[i];
        WHOLE leader = found[i];
        for (int j = 0; j < n; j++) {
            REAL score = scores[j][i];
            refused |= score != score ? -1 : 0;
            leader ^= (leader ^ (first + j)) & (score > so_far ? -1 : 0);
            so_far = so_far > score ? so_far : score;
        }
        best[i] = so_far, found[i] = leader;
    }
    return refused;
}

static inline int NAME(greatest)(Block block, SimdLevel level, int32_t *__restrict out) {
    REAL best[DECIDED_ROWS];
    WHOLE found[DECIDED_ROWS], refused = 0, masked = 0;
    if (has_long_rows(block)) {
        for (ptrdiff_t row = 0; row < block.rows; row++)
            refused |= NAME(greatest_of_row)(block, level, row, out + row);
        return (int)refused;
    }
    for (ptrdiff_t i = 0; i < block.rows; i++) best[i] = -INFINITY, found[i] = 0;
    WHOLE j = 0;
    for (; j + TOGETHER <= block.classes; j += TOGETHER)
        refused |= NAME(take_classes)(block, level, j, TOGETHER, best, found);
    /* Each constant count gets a loop of its own. */
    if (block.classes - j == 3) refused |= NAME(take_classes)(block, level, j, 3, best, found);
    if (block.classes - j == 2) refused |= NAME(take_classes)(block, level, j, 2, best, found);
    if (block.classes - j == 1) refused |= NAME(take_classes)(block, level, j, 1, best, found);
    for (ptrdiff_t i = 0; i < block.rows; i++) {
        out[i] = (int32_t)found[i];
        masked |= best[i] == -INFINITY ? -1 : 0;
    }
    return (int)((refused & MET_NAN) | (masked & MET_MASKED_ROW));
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
    const REAL *scores = NAME(along_class)(block, 0, level, buffer);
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
