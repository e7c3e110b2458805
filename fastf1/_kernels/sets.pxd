# Lists of labels in CSR form: row r holds indices[bounds[r]:bounds[r + 1]].

cimport numpy as cnp
from libc.stdint cimport int64_t, uint32_t, uintptr_t

from .blocks cimport Labels
from .compiler cimport prefetch, read_index
from .simd cimport SimdLevel


cdef extern from "short_rows.h" nogil:
    enum: SHORT_ROW, NEGATIVE_LABEL, SLOT_TP, SLOT_FN, SLOT_FP
    int match_short_row(SimdLevel level, const char* truth, bint wide_true, int n_true,
                        const char* ranked, bint wide_ranked, int n_ranked)
    void short_row_gains(const char* truth, bint wide_true, int n_true, const char* ranked, bint wide_ranked,
                         int n_ranked, const double* gains, double* by_rank, double* falling)
    int short_row_slots(SimdLevel level, const char* truth, bint wide_true, int n_true,
                        const char* pred, bint wide_pred, int n_pred, uint32_t width, uint32_t* slots)


cdef struct Side:
    Labels bounds
    Labels indices


cdef struct Row:
    const char* labels
    int64_t start, size
    bint wide


cdef Side view_side(cnp.ndarray bounds, cnp.ndarray indices) except *


cdef inline bint read_row(const Side* side, Py_ssize_t index, Row* row) noexcept nogil:
    """False if the row points outside the indices."""
    cdef int64_t start = read_index(side.bounds.data, side.bounds.width == 8, index)
    cdef int64_t stop = read_index(side.bounds.data, side.bounds.width == 8, index + 1)
    if not 0 <= start <= stop <= side.indices.size:
        return False
    row[0] = Row(side.indices.data + start * side.indices.width, start, stop - start, side.indices.width == 8)
    prefetch(<uintptr_t>row.labels + 1024)
    return True
