/* The loops that no compiler vectorises, written once over a vector of WIDTH 32-bit lanes. Included for
   AVX2 and for AVX-512, each of which defines VECTOR, WIDTH and the few steps that differ. */

typedef uint32_t NAME(Lanes) __attribute__((vector_size(4 * WIDTH)));

TARGET static inline NAME(Lanes) NAME(load)(const uint32_t *from) {
    NAME(Lanes) lanes;
    memcpy(&lanes, from, sizeof lanes);
    return lanes;
}

TARGET static inline void NAME(store)(uint32_t *to, NAME(Lanes) lanes) { memcpy(to, &lanes, sizeof lanes); }

TARGET static ptrdiff_t NAME(where)(const uint32_t *flags, ptrdiff_t n, uint32_t *out) {
    NAME(Lanes) places = NAME(load)(first_places);
    ptrdiff_t end = 0, i = 0;
    for (; i + WIDTH <= n; i += WIDTH, places += WIDTH) {
        uint32_t set = NAME(unequal)((VECTOR)NAME(load)(flags + i), (VECTOR){0});
        end += NAME(store_selected)(out + end, (VECTOR)places, set);
    }
    return finish_where(flags, i, n, out, end);
}

TARGET static ptrdiff_t NAME(differing)(const int64_t *a, const int64_t *b, ptrdiff_t n, uint32_t *out) {
    NAME(Lanes) places = NAME(load)(first_places);
    ptrdiff_t end = 0, i = 0;
    for (; i + WIDTH <= n; i += WIDTH, places += WIDTH)
        end += NAME(store_selected)(out + end, (VECTOR)places, NAME(unequal_keys)(a + i, b + i));
    return finish_differing(a, b, i, n, out, end);
}

/* class_slots for one vector of rows. */
TARGET static inline ptrdiff_t NAME(split)(NAME(Lanes) t, NAME(Lanes) p, int bits, uint32_t *slots,
                                           uint32_t *missed_true, uint32_t *missed_pred) {
    uint32_t missed = NAME(unequal)((VECTOR)t, (VECTOR)p);
    NAME(store)(slots, t + ((NAME(Lanes))(t != p) & 2u << bits));
    if (missed_true) NAME(store_selected)(missed_true, (VECTOR)t, missed);
    return NAME(store_selected)(missed_pred, (VECTOR)p, missed);
}

TARGET static ptrdiff_t NAME(class_slots)(const uint32_t *t, const uint32_t *p, ptrdiff_t n, int bits,
                                          uint32_t *slots, uint32_t *missed_true, uint32_t *missed_pred) {
    ptrdiff_t end = 0, i = 0;
    for (; i + WIDTH <= n; i += WIDTH)
        end += NAME(split)(NAME(load)(t + i), NAME(load)(p + i), bits, slots + i, missed_true + end,
                           missed_pred + end);
    return finish_class_slots(t, p, i, n, bits, slots, missed_true, missed_pred, end);
}

/* Reading a block and then adding it leaves memory idle half the time. Here each step reads rows of one
   block and adds rows of the block before, which has passed its check by then. */
TARGET __attribute__((always_inline)) static inline ptrdiff_t
NAME(stream)(const int64_t *t, const int64_t *p, ptrdiff_t n, Layout at, int by_class, Missed *missed) {
    enum { STEP = 256, AHEAD = 1024 };
    uint32_t slots[STEP], unkept[STEP];
    uint32_t *lanes[4] = {at.counters, at.counters + at.lane, at.counters + 2 * at.lane,
                          at.counters + 3 * at.lane};
    ptrdiff_t row = 0;
    for (; row + STEP <= n; row += STEP) {
        uint32_t *missed_true = missed ? missed->of_true + missed->size : NULL;
        uint32_t *missed_pred = missed ? missed->of_pred + missed->size : unkept;
        ptrdiff_t misses = 0;
        VECTOR seen = {0};
        for (ptrdiff_t i = 0; i < STEP; i += WIDTH) {
            for (int line = 0; line < WIDTH; line += 8) {
                prefetch((uintptr_t)t + 8 * (row + i + line + AHEAD));
                prefetch((uintptr_t)p + 8 * (row + i + line + AHEAD));
            }
            NAME(Lanes) a = (NAME(Lanes))NAME(narrow)(t + row + i, at.low, &seen);
            NAME(Lanes) b = (NAME(Lanes))NAME(narrow)(p + row + i, at.low, &seen);
            if (row)
                for (int j = 0; j < WIDTH; j++) lanes[j & 3][slots[i + j]]++;
            if (by_class)
                misses += NAME(split)(a, b, at.bits, slots + i, missed ? missed_true + misses : NULL,
                                      missed_pred + misses);
            else
                NAME(store)(slots + i, a << at.bits | b);
        }
        if (NAME(any_above)(seen, at.bits)) return row;
        for (ptrdiff_t i = 0; i < misses; i++) at.counters[(i & 3) * at.lane + (1 << at.bits) + missed_pred[i]]++;
        if (missed) missed->size += misses;
    }
    for (ptrdiff_t i = 0; row && i < STEP; i++) lanes[i & 3][slots[i]]++;
    return row;
}

TARGET static ptrdiff_t NAME(stream_cells)(const int64_t *t, const int64_t *p, ptrdiff_t n, Layout at) {
    return NAME(stream)(t, p, n, at, 0, NULL);
}

TARGET static ptrdiff_t NAME(stream_classes)(const int64_t *t, const int64_t *p, ptrdiff_t n, Layout at,
                                             Missed *missed) {
    return missed ? NAME(stream)(t, p, n, at, 1, missed) : NAME(stream)(t, p, n, at, 1, NULL);
}

#undef VECTOR
#undef WIDTH
