/* Matching a short ranking against a few true labels, in vector registers. */
#ifndef FASTF1_RANKS_H
#define FASTF1_RANKS_H

#include "compiler.h"

enum { SHORT_ROW = 8 };

#if HAVE_AVX2
#include <immintrin.h>

typedef struct {
    __m256i low, high;
} EightLabels;

/* Masked loads touch no memory past the row. */
TARGET_AVX2 static inline EightLabels load_labels(const char *labels, int wide, int n) {
    __m256i used = _mm256_cmpgt_epi32(_mm256_set1_epi32(n), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    __m256i narrow = wide ? used : _mm256_maskload_epi32((const int *)labels, used);
    EightLabels eight = {_mm256_cvtepi32_epi64(_mm256_castsi256_si128(narrow)),
                         _mm256_cvtepi32_epi64(_mm256_extracti128_si256(narrow, 1))};
    if (wide) {
        eight.low = _mm256_maskload_epi64((const long long *)labels, eight.low);
        eight.high = _mm256_maskload_epi64((const long long *)((uintptr_t)labels + 32), eight.high);
    }
    return eight;
}

TARGET_AVX2 static inline EightLabels add_matches(EightLabels matches, EightLabels labels, int64_t label) {
    __m256i copies = _mm256_set1_epi64x(label);
    matches.low = _mm256_sub_epi64(matches.low, _mm256_cmpeq_epi64(labels.low, copies));
    matches.high = _mm256_sub_epi64(matches.high, _mm256_cmpeq_epi64(labels.high, copies));
    return matches;
}

/* A bit for each of the first n counts that is above `least`. */
TARGET_AVX2 static inline int counts_above(EightLabels counts, int least, int n) {
    __m256i bound = _mm256_set1_epi64x(least);
    int low = _mm256_movemask_pd(_mm256_castsi256_pd(_mm256_cmpgt_epi64(counts.low, bound)));
    int high = _mm256_movemask_pd(_mm256_castsi256_pd(_mm256_cmpgt_epi64(counts.high, bound)));
    return (low | high << 4) & ((1 << n) - 1);
}

TARGET_AVX2 static int match_short_row_avx2(const char *truth, int wide_true, int n_true, const char *ranked,
                                            int wide_ranked, int n_ranked) {
    EightLabels t = load_labels(truth, wide_true, n_true), r = load_labels(ranked, wide_ranked, n_ranked);
    EightLabels hits = {_mm256_setzero_si256(), _mm256_setzero_si256()}, in_true = hits, in_ranked = hits;
    for (int i = 0; i < n_true; i++) {
        int64_t label = wide_true ? ((const int64_t *)truth)[i] : ((const int32_t *)truth)[i];
        hits = add_matches(hits, r, label);
        in_true = add_matches(in_true, t, label);
    }
    for (int i = 0; i < n_ranked; i++) {
        int64_t label = wide_ranked ? ((const int64_t *)ranked)[i] : ((const int32_t *)ranked)[i];
        in_ranked = add_matches(in_ranked, r, label);
    }
    if (counts_above(in_true, 1, n_true) | counts_above(in_ranked, 1, n_ranked)) return -1;
    return counts_above(hits, 0, n_ranked);
}
#endif

/* A bit for each rank that is a hit, where neither side has more than SHORT_ROW labels. -1 leaves the row
   to the portable code: a label repeats, or this level has no vector code for it. */
static inline int match_short_row(SimdLevel level, const char *truth, int wide_true, int n_true,
                                  const char *ranked, int wide_ranked, int n_ranked) {
#if HAVE_AVX2
    if (level >= SIMD_AVX2) return match_short_row_avx2(truth, wide_true, n_true, ranked, wide_ranked, n_ranked);
#endif
    return -1;
}

#endif
