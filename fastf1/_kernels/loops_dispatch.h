/* Builds the table of loops for each instruction set. Those that no compiler vectorises are here in plain
   C, and in loops_avx2.h. */
#include "loops.h"

/* A float that is an integer under 2^51, as that integer. Any other gives a value that no window holds.
   Adding 1.5 * 2^52 leaves the integer in the low bits, without a conversion that NaN makes undefined. */
static inline uint64_t small_integer(double label) {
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

/* Inlined into a function for each instruction set. A constant width lets the compiler vectorise. */
INLINED void hash_rows_of_width(const int64_t **columns, ptrdiff_t width, ptrdiff_t n, uint64_t seed,
                                int bits, uint32_t *__restrict out) {
    for (ptrdiff_t i = 0; i < n; i++) {
        uint64_t state = seed;
        for (ptrdiff_t column = 0; column < width; column++) state = hash_mix(state, columns[column][i]);
        out[i] = (uint32_t)(hash_mix(state, 0) >> (64 - bits));
    }
}

INLINED void hash_rows(const int64_t **columns, ptrdiff_t width, ptrdiff_t n, uint64_t seed, int bits,
                       uint32_t *out) {
    if (width == 1) hash_rows_of_width(columns, 1, n, seed, bits, out);
    else if (width == 2) hash_rows_of_width(columns, 2, n, seed, bits, out);
    else if (width == 3) hash_rows_of_width(columns, 3, n, seed, bits, out);
    else hash_rows_of_width(columns, width, n, seed, bits, out);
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
    for (ptrdiff_t j = i; j < n; j++) /* vectorised */
        slots[j] = t[j] + (t[j] != p[j] ? 2u << bits : 0);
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

/* The rows in a block of the loops that stream, and how many rows ahead they fetch memory. */
enum { STEP = 128, AHEAD = 512 };

static inline void add_false_positives(Layout at, const uint32_t *missed_pred, ptrdiff_t n) {
    uint32_t *fp = (uint32_t *)at.counters + ((ptrdiff_t)1 << at.bits), *more_fp = fp + at.lane;
    for (ptrdiff_t i = 1; i < n; i += 2) fp[missed_pred[i - 1]]++, more_fp[missed_pred[i]]++;
    if (n) fp[missed_pred[n - 1]] += n & 1;
}

/* Without vector code, the caller's loop over blocks counts every row. */
static ptrdiff_t stream_cells_baseline(Keys t, Keys p, const double *weight, ptrdiff_t n, Layout at) {
    return 0;
}

/* The slots of class_slots, and the predictions' offsets, straight from the commonest labels. */
static inline uint64_t int64_slots(const int64_t *t, const int64_t *p, ptrdiff_t n, int64_t low, uint32_t fn,
                                   uint32_t *__restrict slots, uint32_t *__restrict predicted) {
    uint64_t seen = 0;
    for (ptrdiff_t i = 0; i < n; i++) { /* vectorised */
        uint64_t a = (uint64_t)t[i] - (uint64_t)low, b = (uint64_t)p[i] - (uint64_t)low;
        seen |= a | b;
        slots[i] = (uint32_t)a + ((uint32_t)a != (uint32_t)b ? fn : 0);
        predicted[i] = (uint32_t)b;
    }
    return seen;
}

/* Plain C cannot pack the misses in vectors, so the loop that adds the slots packs them as it goes. */
INLINED ptrdiff_t stream_int64_classes(const int64_t *t, const int64_t *p, ptrdiff_t n, Layout at,
                                       Missed *missed) {
    const uint32_t fn = 2u << at.bits;
    uint32_t slots[STEP], predicted[STEP], unkept[STEP], *tp = at.counters;
    ptrdiff_t row = 0;
    for (; row + STEP <= n; row += STEP) {
        if (int64_slots(t + row, p + row, STEP, at.low, fn, slots, predicted) >> at.bits) break;
        uint32_t *missed_true = missed ? missed->of_true + missed->size : NULL;
        uint32_t *missed_pred = missed ? missed->of_pred + missed->size : unkept;
        ptrdiff_t misses = 0;
        for (ptrdiff_t i = 0; i < STEP; i += 8) {
            prefetch_l2((uintptr_t)t + 8 * (row + i + AHEAD));
            prefetch_l2((uintptr_t)p + 8 * (row + i + AHEAD));
            for (int j = 0; j < 8; j++) {
                uint32_t slot = slots[i + j];
                (tp + (j & 1) * at.lane)[slot]++;
                if (missed) missed_true[misses] = slot - fn;
                missed_pred[misses] = predicted[i + j];
                misses += slot >= fn;
            }
        }
        add_false_positives(at, missed_pred, misses);
        if (missed) missed->size += misses;
    }
    return row;
}

static ptrdiff_t stream_classes_baseline(Keys t, Keys p, ptrdiff_t n, Layout at, Missed *missed) {
    if (t.kind != KIND_INT64 || p.kind != KIND_INT64) return 0;
    return missed ? stream_int64_classes(t.data, p.data, n, at, missed)
                  : stream_int64_classes(t.data, p.data, n, at, NULL);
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
#include "loops_avx2.h"

#define NAME(name) name##_avx2
#define TARGET TARGET_AVX2
#include "loops_portable.h"

/* Only hashing gains by AVX-512, which multiplies 64-bit lanes. The loops that count were slower with it. */
TARGET_AVX512 static void hashes_avx512(const int64_t **columns, ptrdiff_t width, ptrdiff_t n, uint64_t seed,
                                        int bits, uint32_t *out) {
    hash_rows(columns, width, n, seed, bits, out);
}

static Loops loops_avx512;
#endif

/* The best level that both the processor and the compiler have. */
static SimdLevel detect_level(void) {
#if HAVE_AVX2
    if (__builtin_cpu_supports("avx2")) {
        build_shuffles();
        loops_avx512 = loops_avx2;
        loops_avx512.hashes = hashes_avx512;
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
