/* The loops of decide.h for AVX2. Where a row's scores lie side by side, four classes of eight rows are
   loaded and transposed, so that each vector holds one class. Other layouts take the portable loops. */

/* Flattening compiles the portable loops for AVX2 too, and a loop apart for each constant kind. */
#define INLINE_AVX2 __attribute__((target("avx2,f16c"))) static inline
#define BY_KIND(loop, block, ...)                                             \
    ((block).kind == SCORE_FLOAT32   ? loop(block, SCORE_FLOAT32, __VA_ARGS__) \
     : (block).kind == SCORE_FLOAT16 ? loop(block, SCORE_FLOAT16, __VA_ARGS__) \
                                     : loop(block, SCORE_BFLOAT16, __VA_ARGS__))

/* How many of the first rows can be transposed. With under four classes a load runs on into the next row,
   so there must be one, with no gap before it. */
static inline ptrdiff_t transposable_rows(Block block) {
    if (block.kind == SCORE_FLOAT64 || block.class_stride != width_of(block.kind)) return 0;
    if (block.classes >= 4) return block.rows & ~7;
    return block.classes >= 2 && block.row_stride == block.classes * block.class_stride && block.rows
               ? (block.rows - 1) & ~7
               : 0;
}

static inline Block rows_from(Block block, ptrdiff_t row) {
    if (row < block.rows) block.data += row * block.row_stride;
    block.rows -= row;
    return block;
}

INLINE_AVX2 __m256 four_of_two_rows(const char *low, const char *high, ScoreKind kind) {
    if (kind == SCORE_FLOAT32) /* GCC 9 has no _mm256_loadu2_m128 */
        return _mm256_set_m128(_mm_loadu_ps((const float *)high), _mm_loadu_ps((const float *)low));
    __m128i halves = _mm_unpacklo_epi64(_mm_loadu_si64(low), _mm_loadu_si64(high));
    if (kind == SCORE_FLOAT16) return _mm256_cvtph_ps(halves);
    return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_cvtepu16_epi32(halves), 16));
}

/* Classes j to j + 3 of the eight rows from `first` on. Meanwhile it fetches as much of the coming rows. */
INLINE_AVX2 void transpose(const char *first, ptrdiff_t stride, ptrdiff_t j, ScoreKind kind,
                           __m256 *classes) {
    const char *at = first + j * width_of(kind);
    uintptr_t coming = (uintptr_t)first + 8 * stride + FETCH_AHEAD + 8 * j * width_of(kind);
    prefetch_l2(coming);
    if (kind == SCORE_FLOAT32) prefetch_l2(coming + 64);
    __m256 rows[4];
    for (int i = 0; i < 4; i++) rows[i] = four_of_two_rows(at + i * stride, at + (i + 4) * stride, kind);
    __m256 low[] = {_mm256_unpacklo_ps(rows[0], rows[1]), _mm256_unpacklo_ps(rows[2], rows[3])};
    __m256 high[] = {_mm256_unpackhi_ps(rows[0], rows[1]), _mm256_unpackhi_ps(rows[2], rows[3])};
    classes[0] = _mm256_shuffle_ps(low[0], low[1], 0x44);
    classes[1] = _mm256_shuffle_ps(low[0], low[1], 0xee);
    classes[2] = _mm256_shuffle_ps(high[0], high[1], 0x44);
    classes[3] = _mm256_shuffle_ps(high[0], high[1], 0xee);
}

/* Runs STEP(scores) for each class of eight rows, in order. The last load overlaps the one before. */
#define EACH_CLASS(block, first, kind, STEP)                                       \
    do {                                                                           \
        __m256 four[4];                                                            \
        int32_t j = 0, left = (int32_t)block.classes & 3;                          \
        for (; j + 4 <= block.classes; j += 4) {                                   \
            transpose(first, block.row_stride, j, kind, four);                     \
            STEP(four[0]), STEP(four[1]), STEP(four[2]), STEP(four[3]);            \
        }                                                                          \
        if (j == 0) {                                                              \
            transpose(first, block.row_stride, 0, kind, four);                     \
            STEP(four[0]), STEP(four[1]);                                          \
            if (left == 3) STEP(four[2]);                                          \
        } else if (left) {                                                         \
            transpose(first, block.row_stride, block.classes - 4, kind, four);     \
            if (left == 3) STEP(four[1]);                                          \
            if (left >= 2) STEP(four[2]);                                          \
            STEP(four[3]);                                                         \
        }                                                                          \
    } while (0)

typedef struct {
    __m256 score, refused;
    __m256i j, found;
} Running;

INLINE_AVX2 void step_greatest(Running *best, __m256 scores) {
    __m256i is_greater = _mm256_castps_si256(_mm256_cmp_ps(scores, best->score, _CMP_GT_OQ));
    best->found = _mm256_max_epi32(best->found, _mm256_and_si256(best->j, is_greater));
    best->score = _mm256_max_ps(best->score, scores);
    best->refused = _mm256_or_ps(best->refused, _mm256_cmp_ps(scores, scores, _CMP_UNORD_Q));
    best->j = _mm256_add_epi32(best->j, _mm256_set1_epi32(1));
}

/* Here j counts up from minus the row's true class, and so is positive for the later classes. */
INLINE_AVX2 void step_rank(Running *rank, __m256 scores) {
    __m256 is_later = _mm256_castsi256_ps(_mm256_cmpgt_epi32(rank->j, _mm256_setzero_si256()));
    __m256 comes_before = _mm256_blendv_ps(_mm256_cmp_ps(scores, rank->score, _CMP_GT_OQ),
                                           _mm256_cmp_ps(scores, rank->score, _CMP_GE_OQ), is_later);
    rank->found = _mm256_sub_epi32(rank->found, _mm256_castps_si256(comes_before));
    rank->refused = _mm256_or_ps(rank->refused, _mm256_sub_ps(scores, scores));
    rank->j = _mm256_add_epi32(rank->j, _mm256_set1_epi32(1));
}

INLINE_AVX2 int holds_nan(__m256 values) {
    return _mm256_movemask_ps(_mm256_cmp_ps(values, values, _CMP_UNORD_Q));
}

INLINE_AVX2 int greatest_transposed(Block block, ScoreKind kind, ptrdiff_t rows, int32_t *out) {
    Running best = {.refused = _mm256_setzero_ps()};
    __m256 lowest = _mm256_setzero_ps();
    for (ptrdiff_t row = 0; row < rows; row += 8) {
        best.score = _mm256_set1_ps(-INFINITY);
        best.j = best.found = _mm256_setzero_si256();
#define STEP(scores) step_greatest(&best, scores)
        EACH_CLASS(block, block.data + row * block.row_stride, kind, STEP);
#undef STEP
        _mm256_storeu_si256((__m256i *)(out + row), best.found);
        lowest = _mm256_min_ps(lowest, best.score);
    }
    int masked = _mm256_movemask_ps(_mm256_cmp_ps(lowest, _mm256_set1_ps(-INFINITY), _CMP_EQ_OQ));
    return (holds_nan(best.refused) ? MET_NAN : 0) | (masked ? MET_MASKED_ROW : 0);
}

INLINE_AVX2 int ranks_transposed(Block block, ScoreKind kind, ptrdiff_t rows, const int32_t *true_class,
                                 const double *true_score, int32_t *out) {
    Running rank = {.refused = _mm256_setzero_ps()};
    for (ptrdiff_t row = 0; row < rows; row += 8) {
        rank.score = _mm256_set_m128(_mm256_cvtpd_ps(_mm256_loadu_pd(true_score + row + 4)),
                                     _mm256_cvtpd_ps(_mm256_loadu_pd(true_score + row)));
        rank.found = _mm256_setzero_si256();
        rank.j = _mm256_sub_epi32(rank.found, _mm256_loadu_si256((const __m256i *)(true_class + row)));
#define STEP(scores) step_rank(&rank, scores)
        EACH_CLASS(block, block.data + row * block.row_stride, kind, STEP);
#undef STEP
        _mm256_storeu_si256((__m256i *)(out + row), rank.found);
    }
    return holds_nan(rank.refused);
}

FLATTENED_AVX2 static int greatest_avx2(Block block, int32_t *out) {
    ptrdiff_t rows = transposable_rows(block);
    int refused = BY_KIND(greatest_transposed, block, rows, out);
    return refused | BY_TYPE(greatest, rows_from(block, rows), SIMD_AVX2, out + rows);
}

FLATTENED_AVX2 static int ranks_avx2(Block block, const int32_t *true_class, const double *true_score,
                                     int32_t *out) {
    ptrdiff_t rows = transposable_rows(block);
    int refused = BY_KIND(ranks_transposed, block, rows, true_class, true_score, out);
    block = rows_from(block, rows);
    return refused | BY_TYPE(ranks, block, SIMD_AVX2, true_class + rows, true_score + rows, out + rows);
}

FLATTENED_AVX2 static int positives_avx2(Block block, double threshold, uint8_t *out) {
    return BY_TYPE(positives, block, SIMD_AVX2, threshold, out);
}
