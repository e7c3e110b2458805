/* Plain C that compilers vectorise. Included once for each instruction set, with NAME and TARGET set. */

#define OFFSETS(suffix, type, arithmetic, value)                                                  \
    TARGET static uint64_t NAME(offsets_##suffix)(const void *labels, ptrdiff_t n, int64_t low,   \
                                                  uint32_t *__restrict out) {                     \
        arithmetic seen = 0;                                                                      \
        for (ptrdiff_t i = 0; i < n; i++) {                                                       \
            type label = ((const type *)labels)[i];                                               \
            arithmetic offset = (arithmetic)(value) - (arithmetic)low;                            \
            seen |= offset;                                                                       \
            out[i] = (uint32_t)offset;                                                            \
        }                                                                                         \
        return seen;                                                                              \
    }

OFFSETS(bool, uint8_t, uint32_t, label != 0) /* vectorised */
OFFSETS(uint8, uint8_t, uint32_t, label) /* vectorised */
OFFSETS(int8, int8_t, uint32_t, label) /* vectorised */
OFFSETS(uint16, uint16_t, uint32_t, label) /* vectorised */
OFFSETS(int16, int16_t, uint32_t, label) /* vectorised */
OFFSETS(uint32, uint32_t, uint64_t, label) /* vectorised */
OFFSETS(int32, int32_t, uint32_t, label) /* vectorised */
OFFSETS(int64, int64_t, uint64_t, label) /* vectorised */
OFFSETS(float32, float, uint64_t, small_integer(label)) /* vectorised */
OFFSETS(float64, double, uint64_t, small_integer(label)) /* vectorised */
#undef OFFSETS

TARGET static void NAME(cells)(const uint32_t *t, const uint32_t *p, ptrdiff_t n, int bits,
                               uint32_t *__restrict out) {
    for (ptrdiff_t i = 0; i < n; i++) out[i] = t[i] << bits | p[i]; /* vectorised */
}

TARGET static uint64_t NAME(int64_cells)(const int64_t *t, const int64_t *p, ptrdiff_t n, int64_t low,
                                         int bits, uint32_t *__restrict out) {
    uint64_t seen = 0;
    for (ptrdiff_t i = 0; i < n; i++) { /* vectorised */
        uint64_t row = (uint64_t)t[i] - (uint64_t)low, column = (uint64_t)p[i] - (uint64_t)low;
        seen |= row | column;
        out[i] = (uint32_t)(row << bits | column);
    }
    return seen;
}

TARGET static uint8_t NAME(byte_cells)(const uint8_t *t, const uint8_t *p, ptrdiff_t n, int bits,
                                       uint16_t *__restrict out) {
    /* A product stays in 16-bit lanes, where a shift by a variable is widened to 32. The mask keeps a
       cell in the matrix even if the optimiser reads a byte twice while another thread changes it. */
    volatile uint16_t opaque_side = (uint16_t)(1 << bits);
    uint16_t side = opaque_side, mask = (uint16_t)((1 << 2 * bits) - 1);
    uint8_t seen = 0;
    for (ptrdiff_t i = 0; i < n; i++) { /* vectorised */
        seen |= t[i] | p[i];
        out[i] = (uint16_t)(t[i] * side + p[i]) & mask;
    }
    return seen;
}

TARGET static void NAME(hashes)(const int64_t **columns, ptrdiff_t width, ptrdiff_t n, uint64_t seed,
                                int bits, uint32_t *out) {
    hash_rows(columns, width, n, seed, bits, out);
}

TARGET static uint64_t NAME(sum_along)(const uint8_t *t, const uint8_t *p, ptrdiff_t n, Ones *ones) {
    enum { WORDS = 248 }; /* Eight bytes add up side by side in a word, until one could pass 255. */
    Ones sum = {0, 0, 0};
    uint64_t seen = 0;
    ptrdiff_t i = 0;
    while (n - i >= 8) {
        ptrdiff_t words = (n - i) / 8 < WORDS ? (n - i) / 8 : WORDS;
        uint64_t in_true = 0, in_pred = 0, in_both = 0;
        for (ptrdiff_t word = 0; word < words; word++) { /* vectorised */
            uint64_t a = load64(t + i + 8 * word), b = load64(p + i + 8 * word);
            seen |= a | b;
            in_true += a, in_pred += b, in_both += a & b;
        }
        sum.in_true += sum_of_bytes(in_true);
        sum.in_pred += sum_of_bytes(in_pred);
        sum.in_both += sum_of_bytes(in_both);
        i += 8 * words;
    }
    for (; i < n; i++) {
        uint8_t a = t[i], b = p[i];
        seen |= a | b;
        sum.in_true += a, sum.in_pred += b, sum.in_both += a & b;
    }
    *ones = sum;
    return seen & UINT64_C(0xfefefefefefefefe);
}

TARGET static uint8_t NAME(sum_across)(const uint8_t *t, const uint8_t *p, ptrdiff_t n,
                                       uint8_t *__restrict in_true, uint8_t *__restrict in_pred,
                                       uint8_t *__restrict in_both) {
    uint8_t seen = 0;
    for (ptrdiff_t i = 0; i < n; i++) { /* vectorised */
        uint8_t a = t[i], b = p[i];
        seen |= a | b;
        in_true[i] += a, in_pred[i] += b, in_both[i] += a & b;
    }
    return seen;
}

static const Loops NAME(loops) = {
    {NAME(offsets_bool), NAME(offsets_uint8), NAME(offsets_int8), NAME(offsets_uint16),
     NAME(offsets_int16), NAME(offsets_uint32), NAME(offsets_int32), NAME(offsets_int64),
     NAME(offsets_float32), NAME(offsets_float64)},
    NAME(cells), NAME(int64_cells), NAME(byte_cells), NAME(count_runs), NAME(class_slots),
    NAME(stream_cells), NAME(stream_classes), NAME(where), NAME(differing), NAME(hashes),
    NAME(sum_along), NAME(sum_across),
};

#undef NAME
#undef TARGET
