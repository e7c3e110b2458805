/* The loops that no compiler vectorises: those that pack selected lanes together, find runs, or overlap
   reading with counting. */
#include <immintrin.h>

enum { WIDTH = 8 }; /* the rows in a vector */

typedef uint32_t Lanes __attribute__((vector_size(4 * WIDTH)));

TARGET_AVX2 static inline Lanes load_lanes(const uint32_t *from) {
    Lanes lanes;
    memcpy(&lanes, from, sizeof lanes);
    return lanes;
}

TARGET_AVX2 static inline void store_lanes(uint32_t *to, Lanes lanes) { memcpy(to, &lanes, sizeof lanes); }

/* For each mask of eight bits, the shuffle that packs the selected elements at the front. */
static uint8_t pack_32[256][8];

static void build_shuffles(void) {
    for (int mask = 0; mask < 256; mask++)
        for (int from = 0, to = 0; from < 8; from++)
            if (mask >> from & 1) pack_32[mask][to++] = (uint8_t)from;
}

/* Writes a full vector that starts with the selected lanes, and returns how many those are. */
TARGET_AVX2 static inline ptrdiff_t store_selected(uint32_t *out, Lanes lanes, uint32_t selected) {
    __m256i shuffle = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)pack_32[selected]));
    _mm256_storeu_si256((__m256i *)out, _mm256_permutevar8x32_epi32((__m256i)lanes, shuffle));
    return _mm_popcnt_u32(selected);
}

/* One bit for each lane, or each of WIDTH keys, that differs. */
TARGET_AVX2 static inline uint32_t unequal(Lanes a, Lanes b) {
    return _mm256_movemask_ps((__m256)(a == b)) ^ 0xff;
}

TARGET_AVX2 static inline uint32_t unequal_keys(const int64_t *a, const int64_t *b) {
    uint32_t equal = 0;
    for (int i = 0; i < 8; i += 4) {
        __m256i x = _mm256_loadu_si256((const __m256i *)(a + i));
        __m256i y = _mm256_loadu_si256((const __m256i *)(b + i));
        equal |= _mm256_movemask_pd(_mm256_castsi256_pd(_mm256_cmpeq_epi64(x, y))) << i;
    }
    return equal ^ 0xff;
}

/* key - low for WIDTH rows, and the OR of all such differences so far: of 64-bit ones, or of narrower ones.
   The empty asm keeps the compiler from reading the keys again, so what is checked is what is used. */
TARGET_AVX2 INLINED Lanes read_lanes(Keys side, ptrdiff_t row, int64_t low, __m256i *wide, Lanes *narrow) {
    if (side.kind == KIND_INT64) {
        const __m256i *keys = (const __m256i *)((const int64_t *)side.data + row);
        __m256i a = _mm256_sub_epi64(_mm256_loadu_si256(keys), _mm256_set1_epi64x(low));
        __m256i b = _mm256_sub_epi64(_mm256_loadu_si256(keys + 1), _mm256_set1_epi64x(low));
        __asm__("" : "+x"(a), "+x"(b));
        prefetch_l2((uintptr_t)keys + 8 * AHEAD);
        *wide |= a | b;
        return (Lanes)_mm256_permute4x64_epi64((__m256i)_mm256_shuffle_ps((__m256)a, (__m256)b, 0x88), 0xd8);
    }
    Lanes lanes;
    if (side.kind == KIND_INT32) {
        lanes = load_lanes((const uint32_t *)side.data + row);
        prefetch_l2((uintptr_t)side.data + 4 * (row + AHEAD));
    } else {
        __m128i bytes = _mm_loadl_epi64((const __m128i *)((const uint8_t *)side.data + row));
        lanes = (Lanes)_mm256_cvtepu8_epi32(bytes);
    }
    lanes -= (uint32_t)low;
    __asm__("" : "+x"(lanes));
    *narrow |= lanes;
    return lanes;
}

TARGET_AVX2 static inline uint32_t rows_equal_to(__m256i a, __m256i b, uint8_t t, uint8_t p) {
    __m256i same_true = _mm256_cmpeq_epi8(a, _mm256_set1_epi8((char)t));
    return _mm256_movemask_epi8(_mm256_and_si256(same_true, _mm256_cmpeq_epi8(b, _mm256_set1_epi8((char)p))));
}

/* Where a run ends cannot be predicted, so no branch asks: every 32 rows are taken for the end of one run
   and the start of another. */
TARGET_AVX2 static ptrdiff_t count_runs_avx2(const uint8_t *t, const uint8_t *p, ptrdiff_t n, int bits,
                                             uint8_t too_high, uint32_t *counters, ptrdiff_t lane) {
    ptrdiff_t i = 0, strays = 0;
    for (; i + 32 <= n && runs_pay(strays, i); i += 32) {
        __m256i a = _mm256_loadu_si256((const __m256i *)(t + i));
        __m256i b = _mm256_loadu_si256((const __m256i *)(p + i));
        if (!_mm256_testz_si256(_mm256_or_si256(a, b), _mm256_set1_epi8((char)too_high))) break;
        uint32_t first = rows_equal_to(a, b, t[i], p[i]);
        uint32_t last = rows_equal_to(a, b, t[i + 31], p[i + 31]) & ~first;
        uint32_t *copy = counters + (i >> 5 & 1) * lane;
        copy[cell_of_bytes(t[i], p[i], bits)] += _mm_popcnt_u32(first);
        copy[cell_of_bytes(t[i + 31], p[i + 31], bits) + 2 * lane] += _mm_popcnt_u32(last);
        for (uint32_t others = ~(first | last); others; others &= others - 1, strays++) {
            ptrdiff_t row = i + __builtin_ctz(others);
            copy[cell_of_bytes(t[row], p[row], bits)]++;
        }
    }
    return i;
}

TARGET_AVX2 static ptrdiff_t where_avx2(const uint32_t *flags, ptrdiff_t n, uint32_t *out) {
    Lanes places = {0, 1, 2, 3, 4, 5, 6, 7};
    ptrdiff_t end = 0, i = 0;
    for (; i + WIDTH <= n; i += WIDTH, places += WIDTH) {
        uint32_t set = unequal(load_lanes(flags + i), (Lanes){0});
        end += store_selected(out + end, places, set);
    }
    return finish_where(flags, i, n, out, end);
}

TARGET_AVX2 static ptrdiff_t differing_avx2(const int64_t *a, const int64_t *b, ptrdiff_t n, uint32_t *out) {
    Lanes places = {0, 1, 2, 3, 4, 5, 6, 7};
    ptrdiff_t end = 0, i = 0;
    for (; i + WIDTH <= n; i += WIDTH, places += WIDTH)
        end += store_selected(out + end, places, unequal_keys(a + i, b + i));
    return finish_differing(a, b, i, n, out, end);
}

/* class_slots for one vector of rows. */
TARGET_AVX2 static inline ptrdiff_t split(Lanes t, Lanes p, int bits, uint32_t *slots, uint32_t *missed_true,
                                          uint32_t *missed_pred) {
    uint32_t missed = unequal(t, p);
    store_lanes(slots, t + ((Lanes)(t != p) & 2u << bits));
    if (missed_true) store_selected(missed_true, t, missed);
    return store_selected(missed_pred, p, missed);
}

TARGET_AVX2 static ptrdiff_t class_slots_avx2(const uint32_t *t, const uint32_t *p, ptrdiff_t n, int bits,
                                              uint32_t *slots, uint32_t *missed_true, uint32_t *missed_pred) {
    ptrdiff_t end = 0, i = 0;
    for (; i + WIDTH <= n; i += WIDTH)
        end += split(load_lanes(t + i), load_lanes(p + i), bits, slots + i, missed_true + end,
                     missed_pred + end);
    return finish_class_slots(t, p, i, n, bits, slots, missed_true, missed_pred, end);
}

/* Adds WIDTH rows from `row` on, as add_ones and add_weights of blocks.pxd do: sums have the same bits. */
TARGET_AVX2 INLINED void add_rows(void **lanes, const uint32_t *slots, const double *weight, ptrdiff_t row) {
    if (weight) prefetch_l2((uintptr_t)weight + 8 * (row + STEP + AHEAD));
    for (int j = 0; j < WIDTH; j++) {
        if (weight) ((double *)lanes[j & 3])[slots[j]] += weight[row + j] + 0.0;
        else ((uint32_t *)lanes[j & 3])[slots[j]]++;
    }
}

/* Reading a block and then adding it leaves memory idle half the time. Here each step reads rows of one
   block and adds rows of the block before, which has passed its check by then. */
TARGET_AVX2 INLINED ptrdiff_t stream(Keys t, Keys p, const double *weight, ptrdiff_t n, Layout at,
                                     int by_class, Missed *missed) {
    _Alignas(64) uint32_t slots[STEP], unkept[STEP]; /* a store across two cache lines is slow */
    void *lanes[4];
    for (int j = 0; j < 4; j++) {
        lanes[j] = (char *)at.counters + j * at.lane * (weight ? sizeof(double) : sizeof(uint32_t));
        __asm__("" : "+r"(lanes[j])); /* or the compiler adds the lane to each slot instead */
    }
    ptrdiff_t row = 0;
    for (; row + STEP <= n; row += STEP) {
        uint32_t *missed_true = missed ? missed->of_true + missed->size : NULL;
        uint32_t *missed_pred = missed ? missed->of_pred + missed->size : unkept;
        ptrdiff_t misses = 0;
        __m256i wide = {0};
        Lanes narrow = {0};
        for (ptrdiff_t i = 0; i < STEP; i += WIDTH) {
            Lanes a = read_lanes(t, row + i, at.low, &wide, &narrow);
            Lanes b = read_lanes(p, row + i, at.low, &wide, &narrow);
            if (row) add_rows(lanes, slots + i, weight, row - STEP + i);
            if (by_class)
                misses += split(a, b, at.bits, slots + i, missed ? missed_true + misses : NULL,
                                missed_pred + misses);
            else
                store_lanes(slots + i, a << at.bits | b);
        }
        __m256i outside = _mm256_srli_epi64(wide, at.bits) | (__m256i)(narrow >> at.bits);
        if (!_mm256_testz_si256(outside, outside)) return row;
        add_false_positives(at, missed_pred, misses);
        if (missed) missed->size += misses;
    }
    for (ptrdiff_t i = 0; row && i < STEP; i += WIDTH) add_rows(lanes, slots + i, weight, row - STEP + i);
    return row;
}

static inline int can_stream(Keys side, int64_t low) {
    int is_narrow = side.kind == KIND_INT32 || side.kind == KIND_UINT8;
    return side.kind == KIND_INT64 || (is_narrow && -(1 << 30) < low && low < 1 << 30);
}

/* The commonest kinds get a copy of the loop that does not ask for the kind. */
TARGET_AVX2 INLINED ptrdiff_t stream_kinds(Keys t, Keys p, const double *weight, ptrdiff_t n, Layout at,
                                           int by_class, Missed *missed) {
    if (t.kind == KIND_INT64 && p.kind == KIND_INT64)
        return stream((Keys){t.data, KIND_INT64}, (Keys){p.data, KIND_INT64}, weight, n, at, by_class,
                      missed);
    if (!can_stream(t, at.low) || !can_stream(p, at.low)) return 0;
    return stream(t, p, weight, n, at, by_class, missed);
}

TARGET_AVX2 static ptrdiff_t stream_cells_avx2(Keys t, Keys p, const double *weight, ptrdiff_t n, Layout at) {
    return weight ? stream_kinds(t, p, weight, n, at, 0, NULL) : stream_kinds(t, p, NULL, n, at, 0, NULL);
}

TARGET_AVX2 static ptrdiff_t stream_classes_avx2(Keys t, Keys p, ptrdiff_t n, Layout at, Missed *missed) {
    return missed ? stream_kinds(t, p, NULL, n, at, 1, missed) : stream_kinds(t, p, NULL, n, at, 1, NULL);
}
