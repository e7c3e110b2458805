/* Builds the table of loops for each instruction set. The loops that find runs or pack selected
   elements together are written by hand for each, because no compiler vectorises that. */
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

/* The mask keeps a cell in the matrix even if another thread changes a byte after its check. */
static inline ptrdiff_t cell_of_bytes(uint8_t t, uint8_t p, int bits) {
    return (t << bits | p) & ((1 << 2 * bits) - 1);
}

/* A row outside the runs costs several times what it does in the plain loop. */
static inline int runs_pay(ptrdiff_t strays, ptrdiff_t rows) { return strays <= 256 + rows / 8; }

static ptrdiff_t count_runs_baseline(const uint8_t *t, const uint8_t *p, ptrdiff_t n, int bits,
                                     uint8_t too_high, uint32_t *counters, ptrdiff_t lane) {
    const uint64_t each_byte = UINT64_C(0x0101010101010101);
    ptrdiff_t i = 0, strays = 0;
    for (; i + 8 <= n && runs_pay(strays, i); i += 8) {
        uint64_t a = load64(t + i), b = load64(p + i);
        if ((a | b) & too_high * each_byte) break;
        if (a == (uint8_t)a * each_byte && b == (uint8_t)b * each_byte) {
            counters[(i >> 3 & 3) * lane + cell_of_bytes((uint8_t)a, (uint8_t)b, bits)] += 8;
            continue;
        }
        for (int j = 0; j < 8; j++, a >>= 8, b >>= 8, strays++)
            counters[(j & 3) * lane + cell_of_bytes((uint8_t)a, (uint8_t)b, bits)]++;
    }
    return i;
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

static inline ptrdiff_t finish_where(const uint32_t *flags, ptrdiff_t i, ptrdiff_t n, uint32_t *out,
                                     ptrdiff_t end) {
    for (; i < n; i++) {
        out[end] = (uint32_t)i;
        end += flags[i] != 0;
    }
    return end;
}

static ptrdiff_t where_baseline(const uint32_t *flags, ptrdiff_t n, uint32_t *out) {
    return finish_where(flags, 0, n, out, 0);
}

#define NAME(name) name##_baseline
#define TARGET
#include "loops_portable.h"

#if HAVE_AVX2
#include <immintrin.h>

#define NAME(name) name##_avx2
#define TARGET TARGET_AVX2

/* For each mask of eight bits, the shuffle that packs the selected elements at the front. */
static uint8_t pack_32[256][8];

static void build_shuffles(void) {
    for (int mask = 0; mask < 256; mask++)
        for (int from = 0, to = 0; from < 8; from++)
            if (mask >> from & 1) pack_32[mask][to++] = (uint8_t)from;
}

TARGET static ptrdiff_t where_avx2(const uint32_t *flags, ptrdiff_t n, uint32_t *out) {
    ptrdiff_t end = 0, i = 0;
    for (; i + 8 <= n; i += 8) {
        __m256i eight = _mm256_loadu_si256((const __m256i *)(flags + i));
        __m256i zero = _mm256_cmpeq_epi32(eight, _mm256_setzero_si256());
        uint32_t set = _mm256_movemask_ps(_mm256_castsi256_ps(zero)) ^ 0xff;
        __m256i places = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)pack_32[set]));
        _mm256_storeu_si256((__m256i *)(out + end), _mm256_add_epi32(places, _mm256_set1_epi32((int)i)));
        end += _mm_popcnt_u32(set);
    }
    return finish_where(flags, i, n, out, end);
}

TARGET static inline uint32_t rows_equal_to(__m256i a, __m256i b, uint8_t t, uint8_t p) {
    __m256i same_true = _mm256_cmpeq_epi8(a, _mm256_set1_epi8((char)t));
    return _mm256_movemask_epi8(_mm256_and_si256(same_true, _mm256_cmpeq_epi8(b, _mm256_set1_epi8((char)p))));
}

/* Where a run ends cannot be predicted, so no branch asks: every 32 rows are taken for the end of one run
   and the start of another. */
TARGET static ptrdiff_t count_runs_avx2(const uint8_t *t, const uint8_t *p, ptrdiff_t n, int bits,
                                        uint8_t too_high, uint32_t *counters, ptrdiff_t lane) {
    ptrdiff_t i = 0, strays = 0;
    for (; i + 32 <= n && runs_pay(strays, i); i += 32) {
        __m256i a = _mm256_loadu_si256((const __m256i *)(t + i));
        __m256i b = _mm256_loadu_si256((const __m256i *)(p + i));
        if (!_mm256_testz_si256(_mm256_or_si256(a, b), _mm256_set1_epi8((char)too_high))) break;
        uint32_t first = rows_equal_to(a, b, t[i], p[i]);
        uint32_t last = rows_equal_to(a, b, t[i + 31], p[i + 31]) & ~first;
        uint32_t *own = counters + (i >> 5 & 1) * lane;
        own[cell_of_bytes(t[i], p[i], bits)] += _mm_popcnt_u32(first);
        own[cell_of_bytes(t[i + 31], p[i + 31], bits) + 2 * lane] += _mm_popcnt_u32(last);
        for (uint32_t others = ~(first | last); others; others &= others - 1, strays++) {
            ptrdiff_t row = i + __builtin_ctz(others);
            own[cell_of_bytes(t[row], p[row], bits)]++;
        }
    }
    return i;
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

/* The best level that both the processor and the compiler have. */
static SimdLevel detect_level(void) {
#if HAVE_AVX2
    if (__builtin_cpu_supports("avx2")) {
        build_shuffles();
        int avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                     __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
        return avx512 ? SIMD_AVX512 : SIMD_AVX2;
    }
#endif
    return SIMD_BASELINE;
}

static const Loops *loops_at(SimdLevel level) {
#if HAVE_AVX2
    if (level >= SIMD_AVX2) return &loops_avx2;
#endif
    return &loops_baseline;
}
