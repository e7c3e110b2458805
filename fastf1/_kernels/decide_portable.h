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

/* TOGETHER neighbouring classes of one row after another. Compilers transpose these in registers. */
static inline const REAL *NAME(neighbours)(Block block, ptrdiff_t j, SimdLevel level, REAL *buffer) {
    uint16_t halves[TOGETHER * DECIDED_ROWS];
    ptrdiff_t width = width_of(block.kind);
    uintptr_t coming = (uintptr_t)block.data + block.rows * (block.row_stride + j * width);
    for (ptrdiff_t i = 0; i < block.rows; i++) {
        const char *row = block.data + i * block.row_stride + j * width;
        prefetch_l2(coming + i * TOGETHER * width);
        if (width == sizeof(REAL)) memcpy(buffer + TOGETHER * i, row, TOGETHER * sizeof(REAL));
        else memcpy(halves + TOGETHER * i, row, TOGETHER * sizeof(uint16_t));
    }
    if (width == sizeof(REAL)) return buffer;
    return READ((const char *)halves, width, TOGETHER * block.rows, block.kind, level >= SIMD_AVX2, buffer);
}

/* The greatest of `best` and of MAX_LANES scores or more. A compiler may not reorder comparisons that could
   meet a NaN, so the lanes are spelled out. The last step overlaps the one before. */
static inline REAL NAME(max_of)(const REAL *scores, ptrdiff_t n, REAL best) {
    REAL lanes[MAX_LANES];
    for (int lane = 0; lane < MAX_LANES; lane++) lanes[lane] = best;
    for (ptrdiff_t i = 0; i < n; i += MAX_LANES) {
        const REAL *step = scores + (i < n - MAX_LANES ? i : n - MAX_LANES);
        prefetch_l2((uintptr_t)step + FETCH_AHEAD);
        KEEP_LOOP
        for (int lane = 0; lane < MAX_LANES; lane++) /* vectorised */
            lanes[lane] = lanes[lane] > step[lane] ? lanes[lane] : step[lane];
    }
    for (int half = MAX_LANES / 2; half; half /= 2) {
        KEEP_LOOP
        for (int lane = 0; lane < half; lane++)
            lanes[lane] = lanes[lane] > lanes[lane + half] ? lanes[lane] : lanes[lane + half];
    }
    return lanes[0];
}

/* Narrows `start` and `stop` to the scores that are not below `bar`, if those are one or none. */
static inline void NAME(narrow)(const REAL *scores, REAL bar, ptrdiff_t *start, ptrdiff_t *stop) {
    const INTEGER one = PART * PART, end = one + (INTEGER)*stop; /* places add up to less than `one` */
    INTEGER sum = 0;
    for (INTEGER mark = one; mark < end; mark++) /* vectorised */
        sum += mark & (*scores++ < bar ? 0 : -1);
    if (sum < 2 * one) *start = sum % one, *stop = *start + sum / one;
}

static inline int NAME(greatest_of_row)(Block block, SimdLevel level, ptrdiff_t row, int32_t *out) {
    REAL buffer[PART], best = -INFINITY;
    *out = 0;
    for (ptrdiff_t j = 0; j < block.classes; j += PART) {
        ptrdiff_t start = 0, stop = part_of(block.classes - j);
        const REAL *scores = NAME(along_row)(block, row, j, stop, level, buffer);
        if (stop >= MAX_LANES) NAME(narrow)(scores, NAME(max_of)(scores, stop, best), &start, &stop);
        for (ptrdiff_t i = start; i < stop; i++) {
            if (scores[i] <= best) continue;
            if (scores[i] != scores[i]) return MET_NAN;
            best = scores[i], *out = (int32_t)(j + i);
        }
    }
    return best == -INFINITY ? MET_MASKED_ROW : 0;
}

/* Brings each row's greatest score so far, and its class, up to date with n classes from `first` on. */
INLINED INTEGER NAME(take_classes)(Block block, SimdLevel level, INTEGER first, int n, int are_neighbours,
                                   REAL *__restrict best, INTEGER *__restrict found) {
    REAL buffer[TOGETHER * DECIDED_ROWS];
    const REAL *scores[TOGETHER];
    INTEGER refused = 0;
    const REAL *packed = are_neighbours ? NAME(neighbours)(block, first, level, buffer) : NULL;
    for (int j = 0; j < n; j++)
        scores[j] = are_neighbours ? packed + j
                                   : NAME(along_class)(block, first + j, level, buffer + j * DECIDED_ROWS);
    for (ptrdiff_t i = 0; i < block.rows; i++) { /* vectorised */
        REAL so_far = best[i];
        INTEGER leader = found[i];
        for (int j = 0; j < n; j++) {
            REAL score = scores[j][are_neighbours ? TOGETHER * i : i];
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
    INTEGER found[DECIDED_ROWS], refused = 0, masked = 0;
    if (has_long_rows(block)) {
        for (ptrdiff_t row = 0; row < block.rows; row++)
            refused |= NAME(greatest_of_row)(block, level, row, out + row);
        return (int)refused;
    }
    for (ptrdiff_t i = 0; i < block.rows; i++) best[i] = -INFINITY, found[i] = 0;
    /* The last classes overlap those before, which changes nothing. Constants give each case its loop. */
    for (ptrdiff_t j = 0, last = block.classes - TOGETHER; last >= 0 && j < block.classes; j += TOGETHER) {
        INTEGER first = (INTEGER)(j < last ? j : last);
        if (block.class_stride == width_of(block.kind))
            refused |= NAME(take_classes)(block, level, first, TOGETHER, 1, best, found);
        else
            refused |= NAME(take_classes)(block, level, first, TOGETHER, 0, best, found);
    }
    if (block.classes == 3) refused |= NAME(take_classes)(block, level, 0, 3, 0, best, found);
    if (block.classes == 2) refused |= NAME(take_classes)(block, level, 0, 2, 0, best, found);
    if (block.classes == 1) refused |= NAME(take_classes)(block, level, 0, 1, 0, best, found);
    for (ptrdiff_t i = 0; i < block.rows; i++) { /* vectorised */
        out[i] = (int32_t)found[i];
        masked |= best[i] == -INFINITY ? -1 : 0;
    }
    return (int)((refused & MET_NAN) | (masked & MET_MASKED_ROW));
}

static inline int NAME(ranks)(Block block, SimdLevel level, const int32_t *true_class,
                              const double *true_score, int32_t *__restrict out) {
    REAL buffer[PART];
    INTEGER refused = 0;
    for (ptrdiff_t row = 0; row < block.rows; row++) {
        REAL bar = (REAL)true_score[row];
        INTEGER rank = 0;
        for (ptrdiff_t j = 0; j < block.classes; j += PART) {
            INTEGER n = (INTEGER)part_of(block.classes - j), place = (INTEGER)(true_class[row] - j);
            const REAL *scores = NAME(along_row)(block, row, j, n, level, buffer);
            for (INTEGER i = 0; i < n; i++) { /* vectorised */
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
    INTEGER refused = 0;
    for (ptrdiff_t i = 0; i < block.rows; i++) { /* vectorised */
        refused |= scores[i] != scores[i] ? -1 : 0;
        out[i] = scores[i] >= bar;
    }
    return refused != 0;
}

#undef NAME
#undef REAL
#undef INTEGER
#undef READ
