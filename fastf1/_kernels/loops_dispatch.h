/* Builds the table of loops for each instruction set. The two loops that pack selected elements
   together are written by hand for each, because no compiler vectorises that. */
#include "loops.h"

/* A whole number under 2^51 as an integer; anything else gives a value that no window holds.
   Adding 1.5 * 2^52 leaves the integer in the low bits, without a conversion that NaN makes undefined. */
static inline uint64_t small_whole_number(double label) {
    const double shift = 6755399441055744.0;
    double shifted = label + shift;
    double checked = shifted - shift == label ? shifted : 0.0;
    return load64(&checked) - load64(&shift);
}

static inline int64_t sum_of_bytes(uint64_t word) {
    const uint64_t even = UINT64_C(0x00ff00ff00ff00ff);
    return (int64_t)(((word & even) + (word >> 8 & even)) * UINT64_C(0x0001000100010001) >> 48);
}

static ptrdiff_t count_runs_baseline(uint16_t *cells, ptrdiff_t n, uint32_t *counters) {
    ptrdiff_t kept = 0, i = 0;
    for (; i + 16 <= n; i += 16) {
        uint64_t run = cells[i] * UINT64_C(0x0001000100010001), differs = 0;
        for (int j = 0; j < 16; j += 4) differs |= load64(cells + i + j) ^ run;
        if (differs) {
            memmove(cells + kept, cells + i, 16 * sizeof *cells);
            kept += 16;
        } else {
            counters[cells[i]] += 16;
        }
    }
    for (; i < n; i++) cells[kept++] = cells[i];
    return kept;
}

static inline ptrdiff_t finish_class_slots(const uint32_t *t, const uint32_t *p, ptrdiff_t i, ptrdiff_t n,
                                           int bits, uint32_t *__restrict out, ptrdiff_t end) {
    for (ptrdiff_t j = i; j < n; j++) out[j] = t[j] + (t[j] != p[j] ? 2u << bits : 0);
    for (; i < n; i++) {
        out[end] = p[i] + (1u << bits);
        end += t[i] != p[i];
    }
    return end;
}

static ptrdiff_t class_slots_baseline(const uint32_t *t, const uint32_t *p, ptrdiff_t n, int bits,
                                      uint32_t *out) {
    return finish_class_slots(t, p, 0, n, bits, out, n);
}

#define NAME(name) name##_baseline
#define TARGET
#include "loops_portable.h"

#if HAVE_AVX2
#include <immintrin.h>

#define NAME(name) name##_avx2
#define TARGET __attribute__((target("avx2,popcnt")))

/* For each mask of eight bits, the shuffle that packs the selected elements at the front. */
static uint8_t pack_32[256][8], pack_16[256][16];

static void build_shuffles(void) {
    for (int mask = 0; mask < 256; mask++) {
        for (int from = 0, to = 0; from < 8; from++) {
            if (!(mask >> from & 1)) continue;
            pack_32[mask][to] = (uint8_t)from;
            pack_16[mask][2 * to] = (uint8_t)(2 * from);
            pack_16[mask][2 * to + 1] = (uint8_t)(2 * from + 1);
            to++;
        }
    }
}

TARGET static ptrdiff_t count_runs_avx2(uint16_t *cells, ptrdiff_t n, uint32_t *counters) {
    ptrdiff_t kept = 0, i = 0;
    for (; i + 32 <= n; i += 32) {
        /* A vote of three cells finds the run even where single predictions are wrong. */
        uint16_t first = cells[i], last = cells[i + 31], middle = cells[i + 16];
        uint16_t common = middle ^ ((middle ^ first) & -(first == last));
        __m256i run = _mm256_set1_epi16((short)common);
        __m256i a = _mm256_cmpeq_epi16(_mm256_loadu_si256((const __m256i *)(cells + i)), run);
        __m256i b = _mm256_cmpeq_epi16(_mm256_loadu_si256((const __m256i *)(cells + i + 16)), run);
        uint32_t same = _mm256_movemask_epi8(_mm256_permute4x64_epi64(_mm256_packs_epi16(a, b), 0xd8));
        counters[common] += _mm_popcnt_u32(same);
        if (same == UINT32_MAX) continue;
        for (int j = 0; j < 32; j += 8) {
            uint32_t others = ~same >> j & 0xff;
            __m128i eight = _mm_loadu_si128((const __m128i *)(cells + i + j));
            __m128i shuffle = _mm_loadu_si128((const __m128i *)pack_16[others]);
            _mm_storeu_si128((__m128i *)(cells + kept), _mm_shuffle_epi8(eight, shuffle));
            kept += _mm_popcnt_u32(others);
        }
    }
    for (; i < n; i++) cells[kept++] = cells[i];
    return kept;
}

TARGET static ptrdiff_t class_slots_avx2(const uint32_t *t, const uint32_t *p, ptrdiff_t n, int bits,
                                         uint32_t *out) {
    __m256i fp_plane = _mm256_set1_epi32(1u << bits), fn_plane = _mm256_set1_epi32(2u << bits);
    ptrdiff_t end = n, i = 0;
    for (; i + 8 <= n; i += 8) {
        __m256i a = _mm256_loadu_si256((const __m256i *)(t + i));
        __m256i b = _mm256_loadu_si256((const __m256i *)(p + i));
        __m256i hit = _mm256_cmpeq_epi32(a, b);
        _mm256_storeu_si256((__m256i *)(out + i), _mm256_add_epi32(a, _mm256_andnot_si256(hit, fn_plane)));
        uint32_t misses = _mm256_movemask_ps(_mm256_castsi256_ps(hit)) ^ 0xff;
        __m256i shuffle = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)pack_32[misses]));
        __m256i packed = _mm256_permutevar8x32_epi32(_mm256_add_epi32(b, fp_plane), shuffle);
        _mm256_storeu_si256((__m256i *)(out + end), packed);
        end += _mm_popcnt_u32(misses);
    }
    return finish_class_slots(t, p, i, n, bits, out, end);
}

#include "loops_portable.h"
#endif

/* The AVX2 loops, or NULL where the processor or the compiler has none. */
static const Loops *detect_avx2(void) {
#if HAVE_AVX2
    if (__builtin_cpu_supports("avx2")) {
        build_shuffles();
        return &loops_avx2;
    }
#endif
    return NULL;
}
