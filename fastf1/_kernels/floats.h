/* Reads scores of each floating type, at any stride, as float or double. Widening changes no value. */
#ifndef FASTF1_FLOATS_H
#define FASTF1_FLOATS_H

#include "compiler.h"

typedef enum { SCORE_FLOAT16, SCORE_BFLOAT16, SCORE_FLOAT32, SCORE_FLOAT64 } ScoreKind;

static inline float float_of_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t bits_of_float(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float float_of_bfloat16(uint16_t bits) { return float_of_bits((uint32_t)bits << 16); }

/* Masks stand in for branches, so that a loop of these is vectorised. */
static inline float float_of_float16(uint16_t bits) {
    const uint32_t rebias = (127u - 15) << 23, magnitude = bits & 0x7fffu;
    uint32_t is_special = 0u - (magnitude >= 0x7c00), is_subnormal = 0u - (magnitude < 0x400);
    uint32_t normal = (magnitude << 13) + rebias + (is_special & rebias);
    uint32_t subnormal = bits_of_float((float)(int32_t)magnitude * (1.0f / (1 << 24)));
    return float_of_bits((bits & 0x8000u) << 16 | (subnormal & is_subnormal) | (normal & ~is_subnormal));
}

static inline double score_at(const char *at, ScoreKind kind) {
    switch (kind) {
    case SCORE_FLOAT32: return *(const float *)at;
    case SCORE_FLOAT64: return *(const double *)at;
    case SCORE_FLOAT16: return float_of_float16(*(const uint16_t *)at);
    default: return float_of_bfloat16(*(const uint16_t *)at);
    }
}

#if HAVE_AVX2
#include <immintrin.h>

/* Every processor with AVX2 has F16C. Returns how many values it widened: all but the last few. */
__attribute__((target("avx2,f16c"))) static inline ptrdiff_t
widen_halves_avx2(const uint16_t *halves, ScoreKind kind, ptrdiff_t n, float *out) {
    ptrdiff_t i = 0;
    for (; i + 8 <= n; i += 8) {
        __m128i eight = _mm_loadu_si128((const __m128i *)(halves + i));
        __m256 shifted = _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_cvtepu16_epi32(eight), 16));
        _mm256_storeu_ps(out + i, kind == SCORE_FLOAT16 ? _mm256_cvtph_ps(eight) : shifted);
    }
    return i;
}
#else
#define widen_halves_avx2(halves, kind, n, out) 0
#endif

/* n scores of any kind but SCORE_FLOAT64, `stride` bytes apart: where they lie, or in buffer. */
static inline const float *read_floats(const char *at, ptrdiff_t stride, ptrdiff_t n, ScoreKind kind,
                                       int avx2, float *__restrict buffer) {
    const uint16_t *halves = (const uint16_t *)at;
    ptrdiff_t i = 0;
    if (kind == SCORE_FLOAT32) {
        if (stride == sizeof(float)) return (const float *)at;
        for (; i < n; i++) buffer[i] = *(const float *)(at + i * stride);
    } else if (stride != sizeof(uint16_t)) {
        for (; i < n; i++) buffer[i] = (float)score_at(at + i * stride, kind);
    } else {
        if (avx2) i = widen_halves_avx2(halves, kind, n, buffer);
        if (kind == SCORE_FLOAT16)
            for (; i < n; i++) buffer[i] = float_of_float16(halves[i]);
        else
            for (; i < n; i++) buffer[i] = float_of_bfloat16(halves[i]);
    }
    return buffer;
}

/* n scores of any kind, `stride` bytes apart: where they lie, or in buffer. */
static inline const double *read_doubles(const char *at, ptrdiff_t stride, ptrdiff_t n, ScoreKind kind,
                                         int avx2, double *__restrict buffer) {
    enum { STEP = 256 };
    float narrow[STEP];
    if (kind == SCORE_FLOAT64) {
        if (stride == sizeof(double)) return (const double *)at;
        for (ptrdiff_t i = 0; i < n; i++) buffer[i] = *(const double *)(at + i * stride);
        return buffer;
    }
    for (ptrdiff_t done = 0; done < n; done += STEP) {
        ptrdiff_t count = n - done < STEP ? n - done : STEP;
        const float *floats = read_floats(at + done * stride, stride, count, kind, avx2, narrow);
        for (ptrdiff_t i = 0; i < count; i++) buffer[done + i] = floats[i];
    }
    return buffer;
}

#endif
