/* Decides each row of a matrix of scores. A loop returns nonzero if it met a score that it does not take. */
#ifndef FASTF1_DECIDE_H
#define FASTF1_DECIDE_H

#include <math.h>
#include <stdlib.h>

#include "floats.h"
#include "vectors.h"

/* The maximum rows in one call. */
#define DECIDED_ROWS 1024

/* What find_greatest met: a NaN, and a row whose scores are all -inf. */
enum { MET_NAN = 1, MET_MASKED_ROW = 2 };

typedef struct {
    const char *data;
    ptrdiff_t rows, classes, row_stride, class_stride;
    ScoreKind kind;
} Block;

/* The portable loops take PART scores of a long row at a time, or TOGETHER classes of every row: memory
   serves several streams faster than one. */
enum { PART = 256, TOGETHER = 4, MAX_LANES = 16, FETCH_AHEAD = 4096 };

static inline ptrdiff_t part_of(ptrdiff_t n) { return n < PART ? n : PART; }

static inline ptrdiff_t width_of(ScoreKind kind) {
    return kind == SCORE_FLOAT64 ? 8 : kind == SCORE_FLOAT32 ? 4 : 2;
}

static inline int has_long_rows(Block block) {
    return block.classes >= 32 && (block.rows < 8 || llabs(block.class_stride) < llabs(block.row_stride));
}

#define NAME(name) name##_float
#define REAL float
#define INTEGER int32_t
#define READ read_floats
#include "decide_portable.h"

#define NAME(name) name##_double
#define REAL double
#define INTEGER int64_t
#define READ read_doubles
#include "decide_portable.h"

#define BY_TYPE(loop, block, ...) \
    ((block).kind == SCORE_FLOAT64 ? loop##_double(block, __VA_ARGS__) : loop##_float(block, __VA_ARGS__))

#if HAVE_AVX2
#include "decide_avx2.h"
#define DISPATCH(loop, level, block, ...) \
    (level >= SIMD_AVX2 ? loop##_avx2(block, __VA_ARGS__) : BY_TYPE(loop, block, level, __VA_ARGS__))
#else
#define DISPATCH(loop, level, block, ...) BY_TYPE(loop, block, level, __VA_ARGS__)
#endif

/* The class of the greatest score, and the first of equals. Returns what it met, as bits. */
static int find_greatest(SimdLevel level, Block block, int32_t *out) {
    return DISPATCH(greatest, level, block, out);
}

/* How many classes come before the true one, whose score is given. Of equals, the later class comes first.
   It takes only finite scores. */
static int find_ranks(SimdLevel level, Block block, const int32_t *true_class, const double *true_score,
                      int32_t *out) {
    return DISPATCH(ranks, level, block, true_class, true_score, out);
}

/* Whether each row's one score reaches a threshold, which its type holds exactly. It does not take NaN. */
static int find_positives(SimdLevel level, Block block, double threshold, uint8_t *out) {
    return DISPATCH(positives, level, block, threshold, out);
}

#endif
