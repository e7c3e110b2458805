/* Log loss, squared error and calibration bins of a block of rows, in doubles. */
#ifndef FASTF1_LOSSES_H
#define FASTF1_LOSSES_H

#include <math.h>
#include <stdlib.h>

#include "floats.h"
#include "vectors.h"

/* A block has up to LOSS_ROWS rows. FACTORS likelihoods of at least MIN_EPSILON have a normal product. */
enum { LOSS_ROWS = 512, FACTORS = 16, SUM_LANES = 8 };
#define MIN_EPSILON 1e-19

typedef struct {
    double weight, log_loss, squared_error;
} Losses;

/* Of each row: the probability of what came true, and the squared error. */
typedef struct {
    double likelihoods[LOSS_ROWS], errors[LOSS_ROWS];
} Terms;

/* Of each row of a matrix: the sum of its probabilities, and of their squares. */
typedef struct {
    double sums[LOSS_ROWS], squares[LOSS_ROWS];
} RowSums;

INLINED uint64_t bits_of_double(double value) { return load64(&value); }

INLINED double double_of_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Not 0 unless p lies from 0 to 1. SSE2 cannot turn a comparison of doubles into an integer. */
INLINED uint64_t is_outside(double p) {
    double variance = p * (1 - p);
    return bits_of_double(fabs(variance) - variance);
}

INLINED double value_at(const void *values, int is_double, ptrdiff_t i) {
    return is_double ? ((const double *)values)[i] : ((const float *)values)[i];
}

/* The same for n floats or doubles. It also fetches as many of those that lie some way on. */
INLINED uint64_t any_outside(const void *values, int is_double, ptrdiff_t n) {
    const float *floats = (const float *)values;
    uint64_t outside = 0;
    uint32_t is_float_outside = 0;
    for (ptrdiff_t i = 0; i < n; i++) { /* vectorised */
        if (is_double) outside |= is_outside(value_at(values, 1, i));
        else is_float_outside |= ((floats[i] >= 0) & (floats[i] <= 1)) ? 0 : ~0u;
    }
    for (ptrdiff_t i = 0; i < n * (4 << is_double); i += 64) prefetch_l2((uintptr_t)values + 4096 + i);
    return outside | is_float_outside;
}

/* The logarithm of a positive normal number, to a few ulps. Unlike libm's, a loop of these is vectorised.
   With x = m 2^e, m within a factor of sqrt(2) of 1, and s = (m - 1) / (m + 1), log m is 2 atanh s. */
INLINED double logarithm(double x) {
    const uint64_t one = UINT64_C(1023) << 52, root_of_half = UINT64_C(0x3FE6A09E667F3BCD);
    uint64_t shifted = bits_of_double(x) + (one - root_of_half);
    double e = double_of_bits(shifted >> 52 | UINT64_C(1075) << 52) - (4503599627370496.0 + 1023);
    double m = double_of_bits((shifted << 12 >> 12) + root_of_half);
    double s = (m - 1) / (m + 1), z = s * s, z2 = z * z;
    double even = 2 + z2 * (2.0 / 5 + z2 * (2.0 / 9 + z2 * (2.0 / 13 + z2 * (2.0 / 17))));
    double odd = 2.0 / 3 + z2 * (2.0 / 7 + z2 * (2.0 / 11 + z2 * (2.0 / 15 + z2 * (2.0 / 19))));
    return e * 0.6931471805599453 + s * (even + z * odd);
}

/* A compiler may not reorder a sum of doubles, so the lanes are spelled out. */
INLINED double sum_of(const double *values, ptrdiff_t n) {
    double lanes[SUM_LANES] = {0}, total = 0;
    ptrdiff_t i = 0;
    for (; i + SUM_LANES <= n; i += SUM_LANES) {
        KEEP_LOOP
        for (int lane = 0; lane < SUM_LANES; lane++) lanes[lane] += values[i + lane];
    }
    for (ptrdiff_t left = 0; left < n % SUM_LANES; left++) total += values[i + left];
    for (int lane = 0; lane < SUM_LANES; lane++) total += lanes[lane];
    return total;
}

INLINED double clipped(double value, double low, double high) {
    value = value > low ? value : low;
    return value < high ? value : high;
}

/* Adds the terms of n rows, and overwrites them. */
INLINED void add_terms(Terms *__restrict terms, const double *__restrict weights, ptrdiff_t n,
                       double epsilon, Losses *losses) {
    double *logs = terms->likelihoods;
    for (ptrdiff_t i = 0; i < n; i++) logs[i] = clipped(logs[i], epsilon, 1 - epsilon);
    for (ptrdiff_t i = 0; i < n; i++) logs[i] = logarithm(logs[i]);
    if (weights)
        for (ptrdiff_t i = 0; i < n; i++) logs[i] *= weights[i], terms->errors[i] *= weights[i];
    losses->weight += weights ? sum_of(weights, n) : (double)n;
    losses->log_loss -= sum_of(logs, n);
    losses->squared_error += sum_of(terms->errors, n);
}

/* Outcomes are 0 or 1. This and the loops below return nonzero if they met a value that is no probability. */
INLINED uint64_t binary_terms(const double *probabilities, const uint32_t *outcomes, ptrdiff_t n,
                              Terms *__restrict terms) {
    uint64_t outside = 0;
    for (ptrdiff_t i = 0; i < n; i++) { /* vectorised */
        double p = probabilities[i], y = (int32_t)outcomes[i];
        outside |= is_outside(p);
        terms->likelihoods[i] = fabs((1 - y) - p);
        terms->errors[i] = (p - y) * (p - y);
    }
    return outside;
}

/* The same, added up, for a full block of floats or doubles without weights. One logarithm serves a product
   of many rows. */
INLINED uint64_t add_full_block(const void *probabilities, int is_double, const uint32_t *outcomes,
                                double epsilon, Losses *losses) {
    enum { LANES = LOSS_ROWS / FACTORS };
    double products[LANES], errors[LANES];
    uint64_t outside = any_outside(probabilities, is_double, LOSS_ROWS);
    KEEP_LOOP
    for (int lane = 0; lane < LANES; lane++) {
        double product = 1, error = 0;
        UNROLL_16
        for (int factor = 0; factor < FACTORS; factor++) { /* vectorised */
            int i = factor * LANES + lane;
            double p = value_at(probabilities, is_double, i);
            double likelihood = fabs((double)(int32_t)(1 - outcomes[i]) - p);
            error += (1 - likelihood) * (1 - likelihood);
            product *= clipped(likelihood, epsilon, 1 - epsilon);
        }
        products[lane] = product, errors[lane] = error;
    }
    for (int lane = 0; lane < LANES; lane++) products[lane] = logarithm(products[lane]);
    losses->weight += LOSS_ROWS;
    losses->log_loss -= sum_of(products, LANES);
    losses->squared_error += sum_of(errors, LANES);
    return outside;
}

/* Adds the losses of n rows with one probability each, `stride` bytes apart. */
INLINED uint64_t add_binary(const char *at, ptrdiff_t stride, ScoreKind kind, int avx2,
                            const uint32_t *outcomes, const double *weights, ptrdiff_t n, double epsilon,
                            Losses *losses) {
    int is_full = n == LOSS_ROWS && !weights;
    if (is_full && kind != SCORE_FLOAT64) {
        float narrow[LOSS_ROWS];
        return add_full_block(read_floats(at, stride, n, kind, avx2, narrow), 0, outcomes, epsilon, losses);
    }
    double buffer[LOSS_ROWS];
    const double *probabilities = read_doubles(at, stride, n, kind, avx2, buffer);
    if (is_full) return add_full_block(probabilities, 1, outcomes, epsilon, losses);
    Terms terms;
    uint64_t outside = binary_terms(probabilities, outcomes, n, &terms);
    add_terms(&terms, weights, n, epsilon, losses);
    return outside;
}

/* Adds one class's probabilities in n rows to their sums. */
INLINED uint64_t add_class(const double *probabilities, ptrdiff_t n, RowSums *__restrict rows) {
    uint64_t outside = 0;
    for (ptrdiff_t i = 0; i < n; i++) { /* vectorised */
        double p = probabilities[i];
        outside |= is_outside(p);
        rows->sums[i] += p, rows->squares[i] += p * p;
    }
    return outside;
}

/* Adds n classes' probabilities in one row, which start at values[first], to its sums. */
INLINED void add_row(const void *values, int is_double, ptrdiff_t first, ptrdiff_t n, double *sum,
                     double *square) {
    enum { HALF = SUM_LANES / 2 };
    double sums[SUM_LANES] = {0}, squares[SUM_LANES] = {0}, last_sum = 0, last_square = 0;
    ptrdiff_t i = first, stop = first + n;
    for (; i + SUM_LANES <= stop; i += SUM_LANES) {
        KEEP_LOOP
        for (int lane = 0; lane < SUM_LANES; lane++) {
            double p = value_at(values, is_double, i + lane);
            sums[lane] += p, squares[lane] += p * p;
        }
    }
    for (int left = 0; left < SUM_LANES - 1 && i + left < stop; left++) {
        double p = value_at(values, is_double, i + left);
        last_sum += p, last_square += p * p;
    }
    KEEP_LOOP
    for (int lane = 0; lane < HALF; lane++)
        sums[lane] += sums[lane + HALF], squares[lane] += squares[lane + HALF];
    *sum += (sums[0] + sums[2]) + (sums[1] + sums[3]) + last_sum;
    *square += (squares[0] + squares[2]) + (squares[1] + squares[3]) + last_square;
}

/* Sums along the rows. Short ones that follow each other are read and checked together. */
INLINED uint64_t sum_along_rows(const char *first, ptrdiff_t n, ptrdiff_t n_classes, ptrdiff_t row_stride,
                                ptrdiff_t class_stride, ScoreKind kind, int is_double, int avx2,
                                RowSums *rows) {
    enum { READ = 1024 };
    double doubles[READ];
    float floats[READ];
    uint64_t outside = 0;
    ptrdiff_t step = row_stride == n_classes * class_stride && n_classes < READ ? READ / n_classes : 1;
    for (ptrdiff_t i = 0; i < n; i += step) {
        for (ptrdiff_t j = 0; j < n_classes; j += READ) {
            ptrdiff_t width = n_classes - j < READ ? n_classes - j : READ;
            ptrdiff_t n_rows = n - i < step ? n - i : step, size = n_rows * width;
            const char *at = first + i * row_stride + j * class_stride;
            const void *values;
            if (is_double) values = read_doubles(at, class_stride, size, SCORE_FLOAT64, avx2, doubles);
            else values = read_floats(at, class_stride, size, kind, avx2, floats);
            outside |= any_outside(values, is_double, size);
            for (ptrdiff_t row = 0; row < n_rows; row++)
                add_row(values, is_double, row * width, width, &rows->sums[i + row], &rows->squares[i + row]);
        }
    }
    return outside;
}

/* Sums n rows of a matrix, along whichever axis fills the vectors. */
INLINED uint64_t sum_rows(const char *first, ptrdiff_t n, ptrdiff_t n_classes, ptrdiff_t row_stride,
                          ptrdiff_t class_stride, ScoreKind kind, int avx2, RowSums *rows) {
    for (ptrdiff_t i = 0; i < n; i++) rows->sums[i] = rows->squares[i] = 0;
    if (n_classes >= SUM_LANES && (n < SUM_LANES || llabs(class_stride) <= llabs(row_stride)))
        return kind == SCORE_FLOAT64
                   ? sum_along_rows(first, n, n_classes, row_stride, class_stride, kind, 1, avx2, rows)
                   : sum_along_rows(first, n, n_classes, row_stride, class_stride, kind, 0, avx2, rows);
    double buffer[LOSS_ROWS];
    uint64_t outside = 0;
    for (ptrdiff_t j = 0; j < n_classes; j++) {
        const char *at = first + j * class_stride;
        outside |= add_class(read_doubles(at, row_stride, n, kind, avx2, buffer), n, rows);
    }
    return outside;
}

typedef struct {
    uint64_t (*add_binary)(const char *, ptrdiff_t, ScoreKind, const uint32_t *, const double *, ptrdiff_t,
                           double, Losses *);
    uint64_t (*sum_rows)(const char *, ptrdiff_t, ptrdiff_t, ptrdiff_t, ptrdiff_t, ScoreKind, RowSums *);
    void (*add_terms)(Terms *, const double *, ptrdiff_t, double, Losses *);
} LossLoops;

#define LOSS_LOOPS(level, target, avx2)                                                                     \
    target static uint64_t add_binary_##level(const char *at, ptrdiff_t stride, ScoreKind kind,             \
                                              const uint32_t *outcomes, const double *weights,              \
                                              ptrdiff_t n, double epsilon, Losses *losses) {                \
        return add_binary(at, stride, kind, avx2, outcomes, weights, n, epsilon, losses);                   \
    }                                                                                                       \
    target static uint64_t sum_rows_##level(const char *first, ptrdiff_t n, ptrdiff_t n_classes,            \
                                            ptrdiff_t row_stride, ptrdiff_t class_stride, ScoreKind kind,   \
                                            RowSums *rows) {                                                \
        return sum_rows(first, n, n_classes, row_stride, class_stride, kind, avx2, rows);                   \
    }                                                                                                       \
    target static void add_terms_##level(Terms *terms, const double *weights, ptrdiff_t n, double epsilon,  \
                                         Losses *losses) {                                                  \
        add_terms(terms, weights, n, epsilon, losses);                                                      \
    }                                                                                                       \
    static const LossLoops loss_loops_##level = {add_binary_##level, sum_rows_##level, add_terms_##level};

LOSS_LOOPS(baseline, , 0)
#if HAVE_AVX2
LOSS_LOOPS(avx2, FLATTENED_AVX2, 1)
#endif

static inline const LossLoops *loss_loops(int avx2) {
#if HAVE_AVX2
    if (avx2) return &loss_loops_avx2;
#endif
    return &loss_loops_baseline;
}

#endif
