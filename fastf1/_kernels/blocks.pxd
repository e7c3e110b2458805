# Reading labels a block at a time, and adding a block of slots to counters.

cimport numpy as cnp
from libc.stdint cimport int64_t, uint16_t, uint32_t, uintptr_t

from .compiler cimport prefetch, prefetch_l2
from .simd cimport Kind


cdef enum:
    # Rows in a block: its buffers stay in the first-level cache beside the counters.
    BLOCK = 512


cdef struct Labels:
    const char* data
    Py_ssize_t width
    Py_ssize_t size
    Kind kind


cdef struct Rows:
    Labels true
    Labels pred
    const double* weight  # NULL where every row counts once


ctypedef fused slot_t:
    uint16_t
    uint32_t


cdef Labels view_labels(cnp.ndarray array) except *
cdef const double* view_weights(cnp.ndarray weight, Py_ssize_t size) except? NULL
cdef Rows view_rows(cnp.ndarray true, cnp.ndarray pred, cnp.ndarray weight) except *
cdef const int64_t* read_keys(const Labels* labels, Py_ssize_t row, Py_ssize_t n,
                              int64_t* buffer) noexcept nogil
cdef bint read_offsets(const Labels* labels, Py_ssize_t row, Py_ssize_t n, int64_t low, int bits,
                       uint32_t* out) noexcept nogil


cdef inline void prefetch_rows(const Rows* rows, Py_ssize_t row) noexcept nogil:
    prefetch(<uintptr_t>rows.true.data + row * rows.true.width)
    prefetch(<uintptr_t>rows.pred.data + row * rows.pred.width)


cdef inline void prefetch_rows_l2(const Rows* rows, Py_ssize_t row) noexcept nogil:
    prefetch_l2(<uintptr_t>rows.true.data + row * rows.true.width)
    prefetch_l2(<uintptr_t>rows.pred.data + row * rows.pred.width)


# Each increment of a counter waits for the last one to be stored, so a class that repeats would
# stall the loop. Neighbouring rows therefore go to four copies of the counters, `lane` apart.
# The loop also fetches the rows from `ahead` on, or memory would sit idle while it runs.

cdef inline void add_ones(uint32_t* counters, Py_ssize_t lane, const slot_t* slots, Py_ssize_t n,
                          const Rows* rows, Py_ssize_t ahead) noexcept nogil:
    cdef Py_ssize_t i = 0, j
    cdef uint32_t* lanes[4]
    for j in range(4):
        lanes[j] = counters + j * lane
    while i + 8 <= n:
        if rows != NULL:
            prefetch_rows_l2(rows, ahead + i)
        for j in range(8):
            lanes[j & 3][slots[i + j]] += 1
        i += 8
    for j in range(i, n):
        counters[slots[j]] += 1


cdef inline void add_weights(double* counters, Py_ssize_t lane, const uint32_t* slots, const double* weight,
                             Py_ssize_t n, const Rows* rows, Py_ssize_t ahead) noexcept nogil:
    # An untouched counter holds -0.0. Adding 0.0 to the weight makes sure that any row changes it.
    cdef Py_ssize_t i = 0, j
    cdef double* lanes[4]
    for j in range(4):
        lanes[j] = counters + j * lane
    while i + 8 <= n:
        if rows != NULL:
            prefetch_rows_l2(rows, ahead + i)
            prefetch_l2(<uintptr_t>rows.weight + (ahead + i) * sizeof(double))
        for j in range(8):
            lanes[j & 3][slots[i + j]] += weight[i + j] + 0.0
        i += 8
    for j in range(i, n):
        counters[slots[j]] += weight[j] + 0.0
