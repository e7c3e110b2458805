/* Builds the table of loops for each instruction set. Those that no compiler vectorises are here in plain
   C, and in loops_vector.h for the others. */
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
                                           int bits, uint32_t *__restrict slots, uint32_t *missed_true,
                                           uint32_t *missed_pred, ptrdiff_t end) {
    for (ptrdiff_t j = i; j < n; j++) slots[j] = t[j] + (t[j] != p[j] ? 2u << bits : 0);
    for (; i < n; i++) {
        uint32_t a = t[i], b = p[i];
        missed_true[end] = a, missed_pred[end] = b;
        end += a != b;
    }
    return end;
}

static ptrdiff_t class_slots_baseline(const uint32_t *t, const uint32_t *p, ptrdiff_t n, int bits,
                                      uint32_t *slots, uint32_t *missed_true, uint32_t *missed_pred) {
    return finish_class_slots(t, p, 0, n, bits, slots, missed_true, missed_pred, 0);
}

/* Without vector code, the callers' own loops over blocks count every row. */
static ptrdiff_t stream_cells_baseline(const int64_t *t, const int64_t *p, ptrdiff_t n, Layout at) { return 0; }

static ptrdiff_t stream_classes_baseline(const int64_t *t, const int64_t *p, ptrdiff_t n, Layout at,
                                         Missed *missed) {
    return 0;
}

static inline ptrdiff_t finish_differing(const int64_t *a, const int64_t *b, ptrdiff_t i, ptrdiff_t n,
                                         uint32_t *out, ptrdiff_t end) {
    for (; i < n; i++) {
        out[end] = (uint32_t)i;
        end += a[i] != b[i];
    }
    return end;
}

static ptrdiff_t differing_baseline(const int64_t *a, const int64_t *b, ptrdiff_t n, uint32_t *out) {
    return finish_differing(a, b, 0, n, out, 0);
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
#define VECTOR __m256i
#define WIDTH 8

static const uint32_t first_places[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

/* For each mask of eight bits, the shuffle that packs the selected elements at the front. */
static uint8_t pack_32[256][8];

static void build_shuffles(void) {
    for (int mask = 0; mask < 256; mask++)
        for (int from = 0, to = 0; from < 8; from++)
            if (mask >> from & 1) pack_32[mask][to++] = (uint8_t)from;
}

/* Writes a whole vector that starts with the selected lanes, and returns how many those are. */
TARGET static inline ptrdiff_t store_selected_avx2(uint32_t *out, __m256i lanes, uint32_t selected) {
    __m256i shuffle = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)pack_32[selected]));
    _mm256_storeu_si256((__m256i *)out, _mm256_permutevar8x32_epi32(lanes, shuffle));
    return _mm_popcnt_u32(selected);
}

/* One bit for each lane, or each of WIDTH keys, that differs. */
TARGET static inline uint32_t unequal_avx2(__m256i a, __m256i b) {
    return _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpeq_epi32(a, b))) ^ 0xff;
}

TARGET static inline uint32_t unequal_keys_avx2(const int64_t *a, const int64_t *b) {
    uint32_t equal = 0;
    for (int i = 0; i < 8; i += 4) {
        __m256i x = _mm256_loadu_si256((const __m256i *)(a + i)), y = _mm256_loadu_si256((const __m256i *)(b + i));
        equal |= _mm256_movemask_pd(_mm256_castsi256_pd(_mm256_cmpeq_epi64(x, y))) << i;
    }
    return equal ^ 0xff;
}

/* The low halves of key - low for WIDTH keys, in a fixed order. The whole differences are ORed into `seen`. */
TARGET static inline __m256i narrow_avx2(const int64_t *keys, int64_t low, __m256i *seen) {
    __m256i a = _mm256_sub_epi64(_mm256_loadu_si256((const __m256i *)keys), _mm256_set1_epi64x(low));
    __m256i b = _mm256_sub_epi64(_mm256_loadu_si256((const __m256i *)keys + 1), _mm256_set1_epi64x(low));
    __asm__("" : "+x"(a), "+x"(b)); /* what is checked is what is used: the keys cannot be read again */
    *seen |= a | b;
    return _mm256_castps_si256(_mm256_shuffle_ps(_mm256_castsi256_ps(a), _mm256_castsi256_ps(b), 0x88));
}

TARGET static inline int any_above_avx2(__m256i seen, int bits) {
    return !_mm256_testz_si256(seen, _mm256_set1_epi64x(-((int64_t)1 << bits)));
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

#include "loops_vector.h"
#include "loops_portable.h"

#define NAME(name) name##_avx512
#define TARGET TARGET_AVX512
#define VECTOR __m512i
#define WIDTH 16
#define count_runs_avx512 count_runs_avx2

/* Compressing straight into memory is many times slower on Zen 4. */
TARGET static inline ptrdiff_t store_selected_avx512(uint32_t *out, __m512i lanes, uint32_t selected) {
    _mm512_storeu_si512(out, _mm512_mask_compress_epi32(lanes, (__mmask16)selected, lanes));
    return _mm_popcnt_u32(selected);
}

TARGET static inline uint32_t unequal_avx512(__m512i a, __m512i b) { return _mm512_cmpneq_epi32_mask(a, b); }

TARGET static inline uint32_t unequal_keys_avx512(const int64_t *a, const int64_t *b) {
    return _mm512_kunpackb(_mm512_cmpneq_epi64_mask(_mm512_loadu_si512(a + 8), _mm512_loadu_si512(b + 8)),
                           _mm512_cmpneq_epi64_mask(_mm512_loadu_si512(a), _mm512_loadu_si512(b)));
}

TARGET static inline __m512i narrow_avx512(const int64_t *keys, int64_t low, __m512i *seen) {
    __m512i a = _mm512_sub_epi64(_mm512_loadu_si512(keys), _mm512_set1_epi64(low));
    __m512i b = _mm512_sub_epi64(_mm512_loadu_si512(keys + 8), _mm512_set1_epi64(low));
    __asm__("" : "+v"(a), "+v"(b));
    *seen |= a | b;
    return _mm512_mask_shuffle_epi32(a, 0xaaaa, b, _MM_PERM_CCAA);
}

TARGET static inline int any_above_avx512(__m512i seen, int bits) {
    return _mm512_test_epi64_mask(seen, _mm512_set1_epi64(-((int64_t)1 << bits))) != 0;
}

#include "loops_vector.h"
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
    if (level >= SIMD_AVX2) return level == SIMD_AVX2 ? &loops_avx2 : &loops_avx512;
#endif
    return &loops_baseline;
}
