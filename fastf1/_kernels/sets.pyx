"""Counting sets of labels in CSR form: row r holds indices[bounds[r]:bounds[r + 1]].

Each label carries a stamp of the last row and side that named it. That finds a row's hits and skips its
repeats in one visit to each entry, whether or not the entries are sorted.
"""

import numpy as np

cimport numpy as cnp
from libc.stdint cimport int64_t, uint32_t, uint64_t, uintptr_t

from .blocks cimport view_labels, view_weights
from .compiler cimport prefetch, read_index
from .simd cimport KIND_INT32, KIND_INT64

cnp.import_array()

cdef enum:
    # The four counters of a label lie together, so an entry touches one cache line.
    STAMP, HITS, IN_TRUE, IN_PRED, FIELDS
cdef enum:
    AHEAD = 48

ctypedef fused counter_t:
    uint32_t
    double

ctypedef fused count_t:
    int64_t
    double


cdef Side view_side(cnp.ndarray bounds, cnp.ndarray indices) except *:
    cdef Side side
    side.bounds = view_labels(bounds)
    side.indices = view_labels(indices)
    if (side.bounds.kind not in (KIND_INT32, KIND_INT64)
            or side.indices.kind not in (KIND_INT32, KIND_INT64)):
        raise TypeError("Expected int32 or int64 indices.")
    if side.bounds.size == 0:
        raise ValueError("Expected one bound more than there are rows.")
    return side


cdef inline int64_t visit(counter_t* labels, uint64_t width, const Side* side, bint wide, Py_ssize_t row,
                          bint is_pred, counter_t true_stamp, counter_t weight, int64_t* hits) noexcept nogil:
    """Counts one side of a row. Returns the size of its set, or -1 if it points out of bounds."""
    cdef bint is_new, is_hit
    cdef const char* indices = side.indices.data
    cdef int64_t start, stop, i, size = 0
    cdef uint64_t index
    cdef counter_t* label
    cdef counter_t stamp = true_stamp + is_pred
    if not find_row(side, row, &start, &stop):
        return -1
    cdef int64_t ahead = min(<int64_t>AHEAD, side.indices.size - stop)
    for i in range(start, stop):
        index = read_index(indices, wide, i + ahead)
        prefetch(<uintptr_t>labels + index * FIELDS * sizeof(counter_t))
        index = read_index(indices, wide, i)
        if index >= width:
            return -1
        label = labels + index * FIELDS
        is_new = label[STAMP] != stamp
        if is_pred:
            is_hit = label[STAMP] == true_stamp
            hits[0] += is_hit
            label[HITS] += weight * is_hit
        label[IN_TRUE + is_pred] += weight * is_new
        label[STAMP] = stamp
        size += is_new
    return size


cdef bint count_rows(counter_t* labels, uint64_t width, Side true, Side pred, const double* weights,
                     uint32_t stamp, int64_t[:, ::1] out) noexcept nogil:
    cdef Py_ssize_t row
    cdef int64_t hits, in_true, in_pred
    cdef counter_t weight = 1
    cdef bint wide_true = true.indices.width == 8, wide_pred = pred.indices.width == 8
    for row in range(out.shape[1]):
        if counter_t is double:
            weight = weights[row]
        stamp += 2
        hits = 0
        if wide_true or wide_pred:
            in_true = visit(labels, width, &true, wide_true, row, False, <counter_t>stamp, weight, &hits)
            in_pred = visit(labels, width, &pred, wide_pred, row, True, <counter_t>stamp, weight, &hits)
        else:  # SciPy's usual indices, in loops that need not ask
            in_true = visit(labels, width, &true, False, row, False, <counter_t>stamp, weight, &hits)
            in_pred = visit(labels, width, &pred, False, row, True, <counter_t>stamp, weight, &hits)
        if in_true < 0 or in_pred < 0:
            return False
        out[0, row], out[1, row], out[2, row] = hits, in_pred - hits, in_true - hits
    return True


cdef void add_counters(counter_t* mine, const counter_t* theirs, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(width * FIELDS):  # a stamp now only says whether any row named the label
        mine[i] = max(mine[i], theirs[i]) if i % FIELDS == STAMP else mine[i] + theirs[i]


cdef void write_counts(const counter_t* counters, Py_ssize_t width, Py_ssize_t size, int64_t* labels,
                       count_t* counts) noexcept nogil:
    """Writes every label if `size` is the width, and otherwise those that have a stamp."""
    cdef Py_ssize_t label, end = 0
    for label in range(width):
        if end == size:
            break
        labels[end] = label
        counts[end] = <count_t>counters[HITS]
        counts[size + end] = <count_t>(counters[IN_PRED] - counters[HITS])
        counts[2 * size + end] = <count_t>(counters[IN_TRUE] - counters[HITS])
        end += (size == width) | (counters[STAMP] != 0)
        counters += FIELDS


cdef class SetCounters:
    """Counters for labels 0 to width - 1, over fewer than 2**31 rows."""

    cdef cnp.ndarray labels
    cdef Py_ssize_t rows

    def __cinit__(self, Py_ssize_t width, bint weighted):
        self.labels = np.zeros((width, FIELDS), np.float64 if weighted else np.uint32)

    def count(self, true_bounds, true_indices, pred_bounds, pred_indices, weight):
        """Adds rows and returns the tp, fp and fn of each, or None if one points out of bounds."""
        cdef Side true = view_side(true_bounds, true_indices), pred = view_side(pred_bounds, pred_indices)
        cdef Py_ssize_t n = true.bounds.size - 1
        cdef const double* weights = view_weights(weight, n)
        cdef bint valid, weighted = cnp.PyArray_ISFLOAT(self.labels)
        if pred.bounds.size != n + 1 or weighted != (weight is not None) or self.rows + n >= 2147483647:
            raise ValueError("The rows do not suit these counters.")
        result = np.empty((3, n), np.int64)
        cdef int64_t[:, ::1] out = result
        cdef void* labels = cnp.PyArray_DATA(self.labels)
        cdef uint64_t width = cnp.PyArray_DIM(self.labels, 0)
        with nogil:
            if weighted:
                valid = count_rows(<double*>labels, width, true, pred, weights, 2 * self.rows, out)
            else:
                valid = count_rows(<uint32_t*>labels, width, true, pred, NULL, 2 * self.rows, out)
        self.rows += n
        return result if valid else None

    def absorb(self, SetCounters other not None):
        """Adds the counts of other rows. Nothing more may be counted afterwards."""
        if other.labels.dtype != self.labels.dtype or len(other.labels) != len(self.labels):
            raise ValueError("The counters differ in kind.")
        cdef void* labels = cnp.PyArray_DATA(self.labels)
        if cnp.PyArray_ISFLOAT(self.labels):
            add_counters(<double*>labels, <const double*>cnp.PyArray_DATA(other.labels), len(self.labels))
        else:
            add_counters(<uint32_t*>labels, <const uint32_t*>cnp.PyArray_DATA(other.labels), len(self.labels))

    def counts(self, bint only_named):
        """The labels, or only those that a row named, and their rows of tp, fp and fn."""
        cdef Py_ssize_t width = len(self.labels)
        cdef Py_ssize_t size = np.count_nonzero(self.labels[:, STAMP]) if only_named else width
        cdef cnp.ndarray labels = np.empty(size, np.int64)
        cdef cnp.ndarray counts = np.empty((3, size), np.result_type(self.labels, np.int64))
        cdef const void* counters = cnp.PyArray_DATA(self.labels)
        cdef int64_t* found = <int64_t*>cnp.PyArray_DATA(labels)
        if cnp.PyArray_ISFLOAT(self.labels):
            write_counts(<const double*>counters, width, size, found, <double*>cnp.PyArray_DATA(counts))
        else:
            write_counts(<const uint32_t*>counters, width, size, found, <int64_t*>cnp.PyArray_DATA(counts))
        return labels, counts
