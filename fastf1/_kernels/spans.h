/* The vector loops of spans.pyx. */
#ifndef FASTF1_SPANS_H
#define FASTF1_SPANS_H

#include "compiler.h"

/* One side's keys, as places in its table of codes. */
typedef struct {
    uint32_t *places; /* places[-1] is the row before */
    uint32_t last, outside;
} Places;

/* For each of 64 steps from one tag to the next, the four bits of its rule, and whether the other side's tag
   is then of the same type. */
typedef struct {
    uint64_t starts, continues, ends, illegal, same_type;
} Steps;

static inline int lowest_bit(uint64_t word) {
#if defined(__GNUC__)
    return __builtin_ctzll(word);
#else
    int bit = 0;
    while (!(word >> bit & 1)) bit++;
    return bit;
#endif
}

/* Most of a text is ignored, or is O on both sides after the same. Every other row gets a mark. */
static inline void mark_rows_baseline(Places t, Places p, uint32_t ignored, ptrdiff_t n,
                                      uint32_t *__restrict marks) {
    for (ptrdiff_t i = 0; i < n; i++) { /* vectorised */
        t.places[i] = t.places[i] < t.last ? t.places[i] : t.last;
        p.places[i] = p.places[i] < p.last ? p.places[i] : p.last;
    }
    for (ptrdiff_t i = 0; i < n; i++) { /* vectorised */
        uint32_t before = (t.places[i - 1] ^ t.outside) | (p.places[i - 1] ^ p.outside);
        uint32_t here = (t.places[i] ^ t.outside) | (p.places[i] ^ p.outside);
        marks[i] = t.places[i] == ignored ? 0 : before | here;
    }
}

/* rules[8 * (the types are the same) + the first prefix] has four bits for each second prefix. */
static inline Steps find_steps_baseline(const uint32_t *codes, const uint32_t *others,
                                        const uint32_t *rules) {
    Steps steps = {0, 0, 0, 0, 0};
    for (int i = 63; i >= 0; i--) {
        uint32_t first = codes[i - 1], second = codes[i];
        uint32_t rule = rules[8 * ((first ^ second) < 8) + (first & 7)] >> 4 * (second & 7);
        steps.starts = 2 * steps.starts + (rule & 1);
        steps.continues = 2 * steps.continues + (rule >> 1 & 1);
        steps.ends = 2 * steps.ends + (rule >> 2 & 1);
        steps.illegal = 2 * steps.illegal + (rule >> 3 & 1);
        steps.same_type = 2 * steps.same_type + ((second ^ others[i]) < 8);
    }
    return steps;
}

#if HAVE_AVX2
#include <immintrin.h>

TARGET_AVX2 static void mark_rows_avx2(Places t, Places p, uint32_t ignored, ptrdiff_t n, uint32_t *marks) {
    mark_rows_baseline(t, p, ignored, n, marks);
}

TARGET_AVX2 static inline __m256i load_eight(const uint32_t *at) {
    return _mm256_loadu_si256((const __m256i *)at);
}

TARGET_AVX2 static inline __m256i of_one_type(__m256i first, __m256i second) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(8), _mm256_xor_si256(first, second));
}

/* The rules of eight steps, with same_type as a fifth bit. */
TARGET_AVX2 static inline __m256i eight_rules(const uint32_t *codes, const uint32_t *others,
                                              const uint32_t *rules) {
    __m256i first = load_eight(codes - 1), second = load_eight(codes);
    __m256i rows = _mm256_blendv_epi8(_mm256_permutevar8x32_epi32(load_eight(rules), first),
                                      _mm256_permutevar8x32_epi32(load_eight(rules + 8), first),
                                      of_one_type(first, second));
    __m256i shift = _mm256_slli_epi32(_mm256_and_si256(second, _mm256_set1_epi32(7)), 2);
    __m256i rule = _mm256_and_si256(_mm256_srlv_epi32(rows, shift), _mm256_set1_epi32(15));
    return _mm256_or_si256(rule, _mm256_slli_epi32(of_one_type(second, load_eight(others)), 4));
}

TARGET_AVX2 static inline uint64_t bit_of_each_byte(const __m256i *bytes, int bit) {
    uint64_t low = (uint32_t)_mm256_movemask_epi8(_mm256_slli_epi32(bytes[0], 7 - bit));
    return low | (uint64_t)(uint32_t)_mm256_movemask_epi8(_mm256_slli_epi32(bytes[1], 7 - bit)) << 32;
}

TARGET_AVX2 static Steps find_steps_avx2(const uint32_t *codes, const uint32_t *others,
                                         const uint32_t *rules) {
    __m256i wide[8], bytes[2], in_order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    for (int i = 0; i < 8; i++) wide[i] = eight_rules(codes + 8 * i, others + 8 * i, rules);
    for (int i = 0; i < 2; i++) {
        const __m256i *four = wide + 4 * i;
        __m256i low = _mm256_packs_epi32(four[0], four[1]), high = _mm256_packs_epi32(four[2], four[3]);
        bytes[i] = _mm256_permutevar8x32_epi32(_mm256_packs_epi16(low, high), in_order);
    }
    return (Steps){bit_of_each_byte(bytes, 0), bit_of_each_byte(bytes, 1), bit_of_each_byte(bytes, 2),
                   bit_of_each_byte(bytes, 3), bit_of_each_byte(bytes, 4)};
}

#define DISPATCH(loop, level, ...) \
    (level >= SIMD_AVX2 ? loop##_avx2(__VA_ARGS__) : loop##_baseline(__VA_ARGS__))
#else
#define DISPATCH(loop, level, ...) loop##_baseline(__VA_ARGS__)
#endif

/* It also brings every place inside its table, whose last code is the invalid one. */
static void mark_rows(SimdLevel level, Places t, Places p, uint32_t ignored, ptrdiff_t n, uint32_t *marks) {
    DISPATCH(mark_rows, level, t, p, ignored, n, marks);
}

/* The steps that lead to each of 64 codes, from codes[-1] on. */
static Steps find_steps(SimdLevel level, const uint32_t *codes, const uint32_t *others,
                        const uint32_t *rules) {
    return DISPATCH(find_steps, level, codes, others, rules);
}

#endif
