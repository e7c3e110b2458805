/* The vector loops, as one table of functions for each instruction set. */
#ifndef FASTF1_LOOPS_H
#define FASTF1_LOOPS_H

#include "compiler.h"

typedef enum {
    KIND_BOOL, KIND_UINT8, KIND_INT8, KIND_UINT16, KIND_INT16, KIND_UINT32, KIND_INT32, KIND_INT64,
    KIND_FLOAT32, KIND_FLOAT64, KINDS
} Kind;

/* Folds a word into a hash. Pass the result through it once more, then use the top bits. One
   multiplication alone sends some evenly spaced ids to a few slots; the shift breaks the pattern. */
static inline uint64_t hash_mix(uint64_t state, uint64_t word) {
    state = (state ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return state ^ state >> 32;
}

/* How many ones two runs of 0/1 bytes hold, and how many they share. */
typedef struct {
    int64_t in_true, in_pred, in_both;
} Ones;

/* The true or the predicted labels, from some row on. */
typedef struct {
    const void *data;
    Kind kind;
} Keys;

/* Four copies of the counters, `lane` apart, of the keys from low to low + 2^bits. */
typedef struct {
    void *counters; /* uint32_t, or double where rows have weights */
    ptrdiff_t lane;
    int64_t low;
    int bits;
} Layout;

/* Both sides of each wrong prediction so far. */
typedef struct {
    uint32_t *of_true, *of_pred;
    ptrdiff_t size;
} Missed;

/* A loop that reads the caller's memory returns the OR of all that it read. One comparison of that
   value then checks the whole block, before any of it is used as an index. */
typedef struct {
    /* out[i] = labels[i] - low. Except for int64, |low| must be under 2^30. */
    uint64_t (*offsets[KINDS])(const void *labels, ptrdiff_t n, int64_t low, uint32_t *out);
    /* Cells of a matrix that is 2^bits wide: from offsets, or straight from the commonest labels. */
    void (*cells)(const uint32_t *t, const uint32_t *p, ptrdiff_t n, int bits, uint32_t *out);
    uint64_t (*int64_cells)(const int64_t *t, const int64_t *p, ptrdiff_t n, int64_t low, int bits,
                            uint32_t *out);
    uint8_t (*byte_cells)(const uint8_t *t, const uint8_t *p, ptrdiff_t n, int bits, uint16_t *out);
    /* Counts rows into four copies of a matrix, `lane` apart, for as long as they come in runs and no byte
       has a bit of `too_high`. Returns how many rows it counted. */
    ptrdiff_t (*count_runs)(const uint8_t *t, const uint8_t *p, ptrdiff_t n, int bits, uint8_t too_high,
                            uint32_t *counters, ptrdiff_t lane);
    /* slots[i] is row i's hit or false negative, in three planes of 2^bits counters. The rows that differ
       are packed into missed_true and missed_pred. Returns how many they are. */
    ptrdiff_t (*class_slots)(const uint32_t *t, const uint32_t *p, ptrdiff_t n, int bits, uint32_t *slots,
                             uint32_t *missed_true, uint32_t *missed_pred);
    /* Count whole blocks of rows into a matrix, or into the three planes, for as long as they fit.
       They return how many rows they counted, which may be none. `weight` and `missed` may be NULL. */
    ptrdiff_t (*stream_cells)(Keys t, Keys p, const double *weight, ptrdiff_t n, Layout at);
    ptrdiff_t (*stream_classes)(Keys t, Keys p, ptrdiff_t n, Layout at, Missed *missed);
    /* The places of the flags that are not 0, or of the keys that differ. Return how many. out holds n. */
    ptrdiff_t (*where)(const uint32_t *flags, ptrdiff_t n, uint32_t *out);
    ptrdiff_t (*differing)(const int64_t *a, const int64_t *b, ptrdiff_t n, uint32_t *out);
    /* The top `bits` of each row's hash, which starts at `seed` and takes in a key from each column. */
    void (*hashes)(const int64_t **columns, ptrdiff_t width, ptrdiff_t n, uint64_t seed, int bits,
                   uint32_t *out);
    /* Sums along a line of 0/1 bytes. Returns 0 unless some byte is above 1. */
    uint64_t (*sum_along)(const uint8_t *t, const uint8_t *p, ptrdiff_t n, Ones *ones);
    /* Adds a line of 0/1 bytes to three lines of running sums, which overflow after 255 calls. */
    uint8_t (*sum_across)(const uint8_t *t, const uint8_t *p, ptrdiff_t n, uint8_t *in_true,
                          uint8_t *in_pred, uint8_t *in_both);
} Loops;

#endif
