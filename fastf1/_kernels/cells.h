/* The cells of a matrix as bytes: plain C that compilers vectorise, built for each instruction set. */
#ifndef FASTF1_CELLS_H
#define FASTF1_CELLS_H

#include "compiler.h"

/* Writes 0, 1, or 2 where a cell holds the value `unknown`, which may be NaN. Pass 0 if there is none.
   Returns 0 unless some cell holds yet another value. */
#define READ_CELLS(name, type, target)                                                                      \
    target static int name(const void *cells, ptrdiff_t n, const void *unknown, uint8_t *__restrict out) {  \
        type marker;                                                                                        \
        uint8_t other = 0;                                                                                  \
        memcpy(&marker, unknown, sizeof marker);                                                            \
        for (ptrdiff_t i = 0; marker == 0 && i < n; i++) {                                                  \
            type cell = ((const type *)cells)[i];                                                           \
            other |= (cell != 0) & (cell != 1);                                                             \
            out[i] = cell == 1;                                                                             \
        }                                                                                                   \
        for (ptrdiff_t i = 0; marker != 0 && i < n; i++) {                                                  \
            type cell = ((const type *)cells)[i];                                                           \
            uint8_t is_unknown = (cell == marker) | ((cell != cell) & (marker != marker));                  \
            other |= (cell != 0) & (cell != 1) & (is_unknown ^ 1);                                          \
            out[i] = (uint8_t)((cell == 1) + 2 * is_unknown);                                               \
        }                                                                                                   \
        return other;                                                                                       \
    }

/* Writes whether each score reaches its own threshold, or the first if `shared`. Returns 1 at a NaN. */
#define REACH(name, type, target)                                                                           \
    target static int name(const type *scores, ptrdiff_t n, const type *thresholds, int shared,             \
                           uint8_t *__restrict out) {                                                       \
        int is_nan = 0;                                                                                     \
        for (ptrdiff_t i = 0; shared && i < n; i++) {                                                       \
            is_nan |= scores[i] != scores[i];                                                               \
            out[i] = scores[i] >= thresholds[0];                                                            \
        }                                                                                                   \
        for (ptrdiff_t i = 0; !shared && i < n; i++) {                                                      \
            is_nan |= scores[i] != scores[i];                                                               \
            out[i] = scores[i] >= thresholds[i];                                                            \
        }                                                                                                   \
        return is_nan;                                                                                      \
    }

typedef int (*ReadCells)(const void *cells, ptrdiff_t n, const void *unknown, uint8_t *out);

typedef struct {
    ReadCells integers[4]; /* of 1, 2, 4 and 8 bytes, whose sign does not matter to equality */
    ReadCells floats, doubles;
    int (*floats_reach)(const float *, ptrdiff_t, const float *, int, uint8_t *);
    int (*doubles_reach)(const double *, ptrdiff_t, const double *, int, uint8_t *);
} CellLoops;

#define CELL_LOOPS(level, target)                                                                           \
    READ_CELLS(read_8_##level, uint8_t, target)                                                             \
    READ_CELLS(read_16_##level, uint16_t, target)                                                           \
    READ_CELLS(read_32_##level, uint32_t, target)                                                           \
    READ_CELLS(read_64_##level, uint64_t, target)                                                           \
    READ_CELLS(read_float_##level, float, target)                                                           \
    READ_CELLS(read_double_##level, double, target)                                                         \
    REACH(floats_reach_##level, float, target)                                                              \
    REACH(doubles_reach_##level, double, target)                                                            \
    static const CellLoops cell_loops_##level = {                                                           \
        {read_8_##level, read_16_##level, read_32_##level, read_64_##level},                                \
        read_float_##level, read_double_##level, floats_reach_##level, doubles_reach_##level};

CELL_LOOPS(baseline, ) /* vectorised */
#if HAVE_AVX2
CELL_LOOPS(avx2, TARGET_AVX2)
#endif

static inline const CellLoops *cell_loops(SimdLevel level) {
#if HAVE_AVX2
    if (level >= SIMD_AVX2) return &cell_loops_avx2;
#endif
    return &cell_loops_baseline;
}

#endif
