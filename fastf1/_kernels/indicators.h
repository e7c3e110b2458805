/* Summing many short lines of 0/1 bytes, where a call and a reduction for each would cost the most. */
#ifndef FASTF1_INDICATORS_H
#define FASTF1_INDICATORS_H

#include "compiler.h"

#if HAVE_AVX2
#include <immintrin.h>

TARGET_AVX2 static ptrdiff_t sum_short_lines_avx2(const uint8_t *t, const uint8_t *p, ptrdiff_t lines,
                                                  ptrdiff_t width, int64_t *counts) {
    /* The last vector of a line runs on into the lines after it, so the last few are left. */
    ptrdiff_t line = 0, summed = lines - 1 - 31 / width;
    __m256i seen = _mm256_setzero_si256();
    for (; line < summed; line++, t += width, p += width) {
        int64_t in_true = 0, in_pred = 0, in_both = 0;
        for (ptrdiff_t i = 0; i < width; i += 32) {
            __m256i a = _mm256_loadu_si256((const __m256i *)(t + i));
            __m256i b = _mm256_loadu_si256((const __m256i *)(p + i));
            uint32_t used = width - i < 32 ? (1u << (width - i)) - 1 : ~0u;
            uint32_t true_bits = _mm256_movemask_epi8(_mm256_slli_epi16(a, 7)) & used;
            uint32_t pred_bits = _mm256_movemask_epi8(_mm256_slli_epi16(b, 7)) & used;
            seen = _mm256_or_si256(seen, _mm256_or_si256(a, b));
            in_true += _mm_popcnt_u32(true_bits), in_pred += _mm_popcnt_u32(pred_bits);
            in_both += _mm_popcnt_u32(true_bits & pred_bits);
        }
        counts[line] = in_both;
        counts[lines + line] = in_pred - in_both;
        counts[2 * lines + line] = in_true - in_both;
    }
    return _mm256_testz_si256(seen, _mm256_set1_epi8((char)0xfe)) ? line : 0;
}
#endif

/* Writes rows of tp, fp and fn for the first of some lines that lie end to end, and returns how many. That is
   none if a byte is above 1, or if this level has no vector code for it. */
static inline ptrdiff_t sum_short_lines(SimdLevel level, const uint8_t *t, const uint8_t *p, ptrdiff_t lines,
                                        ptrdiff_t width, int64_t *counts) {
#if HAVE_AVX2
    if (level >= SIMD_AVX2) return sum_short_lines_avx2(t, p, lines, width, counts);
#endif
    return 0;
}

#endif
