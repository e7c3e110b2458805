/* Matching a few predicted labels against a few true ones, in vector registers. */
#ifndef FASTF1_SHORT_ROWS_H
#define FASTF1_SHORT_ROWS_H

#include "compiler.h"

enum { SHORT_ROW = 8, NEGATIVE_LABEL = 1 << SHORT_ROW };

/* The four counters of a label. A hit is counted among the true labels, and its prediction goes unused. */
enum { SLOT_UNUSED, SLOT_TP, SLOT_FN, SLOT_FP };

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
    int signs = _mm256_movemask_pd(_mm256_castsi256_pd(_mm256_or_si256(t.low, t.high)));
    return counts_above(hits, 0, n_ranked) | (signs ? NEGATIVE_LABEL : 0);
}

TARGET_AVX2 static inline __m256d where_equal(__m256i labels, __m256i label, __m256d gain) {
    return _mm256_and_pd(_mm256_castsi256_pd(_mm256_cmpeq_epi64(labels, label)), gain);
}

/* Puts a gain among four that fall. `before` holds, in its first lane, the one that comes before them. */
TARGET_AVX2 static inline __m256d inserted(__m256d falling, __m256d before, __m256d gain) {
    __m256d shifted = _mm256_blend_pd(_mm256_permute4x64_pd(falling, 0x90), before, 1);
    return _mm256_max_pd(falling, _mm256_min_pd(shifted, gain));
}

TARGET_AVX2 static void short_row_gains_avx2(const char *truth, int wide_true, int n_true, const char *ranked,
                                             int wide_ranked, int n_ranked, const double *gains,
                                             double *by_rank, double *falling) {
    EightLabels r = load_labels(ranked, wide_ranked, n_ranked);
    __m256d low = _mm256_setzero_pd(), high = low, greatest = low, least = low;
    for (int i = 0; i < n_true; i++) {
        __m256i label =
            _mm256_set1_epi64x(wide_true ? ((const int64_t *)truth)[i] : ((const int32_t *)truth)[i]);
        __m256d gain = _mm256_set1_pd(gains[i]);
        low = _mm256_or_pd(low, where_equal(r.low, label, gain));
        high = _mm256_or_pd(high, where_equal(r.high, label, gain));
        least = inserted(least, _mm256_permute4x64_pd(greatest, 0xff), gain);
        greatest = inserted(greatest, gain, gain);
    }
    /* Unused lanes hold the label 0. */
    __m256d n = _mm256_set1_pd(n_ranked);
    low = _mm256_and_pd(low, _mm256_cmp_pd(_mm256_setr_pd(0, 1, 2, 3), n, _CMP_LT_OQ));
    high = _mm256_and_pd(high, _mm256_cmp_pd(_mm256_setr_pd(4, 5, 6, 7), n, _CMP_LT_OQ));
    _mm256_storeu_pd(by_rank, low);
    _mm256_storeu_pd(by_rank + 4, high);
    _mm256_storeu_pd(falling, greatest);
    _mm256_storeu_pd(falling + 4, least);
}

/* A row in 32-bit lanes. Unused lanes get negative values from `filler` down, which match nothing.
   `invalid` gains bits if a label lies outside 0 to width - 1. */
TARGET_AVX2 static inline __m256i load_columns(const char *labels, int wide, int n, uint32_t width,
                                               int filler, __m256i *invalid) {
    const __m256i lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    __m256i used = _mm256_cmpgt_epi32(_mm256_set1_epi32(n), lanes), columns;
    if (wide) {
        EightLabels eight = load_labels(labels, 1, n);
        __m256 low = _mm256_castsi256_ps(eight.low), high = _mm256_castsi256_ps(eight.high);
        columns = _mm256_permute4x64_epi64(_mm256_castps_si256(_mm256_shuffle_ps(low, high, 0x88)), 0xd8);
        *invalid = _mm256_or_si256(*invalid, _mm256_castps_si256(_mm256_shuffle_ps(low, high, 0xdd)));
    } else {
        columns = _mm256_maskload_epi32((const int *)labels, used);
    }
    __m256i clamped = _mm256_min_epu32(columns, _mm256_set1_epi32((int)width - 1));
    *invalid = _mm256_or_si256(*invalid, _mm256_xor_si256(clamped, columns));
    return _mm256_blendv_epi8(_mm256_sub_epi32(_mm256_set1_epi32(filler), lanes), columns, used);
}

/* The lanes of a that equal another lane of b in the same half. */
TARGET_AVX2 static inline __m256i in_other_lanes(__m256i a, __m256i b) {
    __m256i next = _mm256_cmpeq_epi32(a, _mm256_shuffle_epi32(b, 0x39));
    __m256i opposite = _mm256_cmpeq_epi32(a, _mm256_shuffle_epi32(b, 0x4e));
    __m256i previous = _mm256_cmpeq_epi32(a, _mm256_shuffle_epi32(b, 0x93));
    return _mm256_or_si256(_mm256_or_si256(next, opposite), previous);
}

/* The lanes of a that equal any lane of b but their own. */
TARGET_AVX2 static inline __m256i elsewhere_in(__m256i a, __m256i b) {
    __m256i swapped = _mm256_permute4x64_epi64(b, 0x4e);
    __m256i across = _mm256_or_si256(_mm256_cmpeq_epi32(a, swapped), in_other_lanes(a, swapped));
    return _mm256_or_si256(in_other_lanes(a, b), across);
}

/* Every lane meets every other, so no branch depends on the length of a row. */
TARGET_AVX2 static int short_row_slots_avx2(const char *truth, int wide_true, int n_true, const char *pred,
                                            int wide_pred, int n_pred, uint32_t width, uint32_t *slots) {
    __m256i invalid = _mm256_setzero_si256();
    __m256i t = load_columns(truth, wide_true, n_true, width, -1, &invalid);
    __m256i p = load_columns(pred, wide_pred, n_pred, width, -1 - SHORT_ROW, &invalid);
    invalid = _mm256_or_si256(invalid, _mm256_or_si256(elsewhere_in(t, t), elsewhere_in(p, p)));
    if (!_mm256_testz_si256(invalid, invalid)) return -1;
    __m256i in_place = _mm256_cmpeq_epi32(t, p);
    __m256i found = _mm256_or_si256(in_place, elsewhere_in(t, p));
    __m256i right = _mm256_or_si256(in_place, elsewhere_in(p, t));
    __m256i true_slots = _mm256_add_epi32(_mm256_set1_epi32(SLOT_FN), found); /* a match is -1 */
    __m256i pred_slots = _mm256_andnot_si256(right, _mm256_set1_epi32(SLOT_FP));
    _mm256_storeu_si256((__m256i *)slots, _mm256_add_epi32(_mm256_slli_epi32(t, 2), true_slots));
    _mm256_storeu_si256((__m256i *)(slots + n_true), _mm256_add_epi32(_mm256_slli_epi32(p, 2), pred_slots));
    return _mm_popcnt_u32(_mm256_movemask_ps(_mm256_castsi256_ps(found)));
}
#endif

/* A bit for each rank that is a hit, and NEGATIVE_LABEL if a true one is, where neither side has more than
   SHORT_ROW labels. -1 leaves the row to the portable code: a label repeats, or there is no vector code. */
static inline int match_short_row(SimdLevel level, const char *truth, int wide_true, int n_true,
                                  const char *ranked, int wide_ranked, int n_ranked) {
#if HAVE_AVX2
    if (level >= SIMD_AVX2)
        return match_short_row_avx2(truth, wide_true, n_true, ranked, wide_ranked, n_ranked);
#endif
    return -1;
}

/* For a row that match_short_row took, and its true labels' gains: the gain at each of SHORT_ROW ranks, and
   the gains from the greatest down. Both are filled up with zeros. */
static inline void short_row_gains(const char *truth, int wide_true, int n_true, const char *ranked,
                                   int wide_ranked, int n_ranked, const double *gains, double *by_rank,
                                   double *falling) {
#if HAVE_AVX2
    short_row_gains_avx2(truth, wide_true, n_true, ranked, wide_ranked, n_ranked, gains, by_rank, falling);
#endif
}

/* Writes 4 * label + SLOT for each label of both sides, and returns the hits. `slots` holds 2 * SHORT_ROW,
   and `width` is 1 to 2^30. -1 leaves the row to the portable code, also if a label is out of range. */
static inline int short_row_slots(SimdLevel level, const char *truth, int wide_true, int n_true,
                                  const char *pred, int wide_pred, int n_pred, uint32_t width,
                                  uint32_t *slots) {
#if HAVE_AVX2
    if (level >= SIMD_AVX2)
        return short_row_slots_avx2(truth, wide_true, n_true, pred, wide_pred, n_pred, width, slots);
#endif
    return -1;
}

#endif
