"""Counting sets of labels in CSR form: row r holds indices[bounds[r]:bounds[r + 1]].

Each label carries a stamp of the last row and side that named it. That finds a row's hits and skips its
repeats in one visit to each entry, whether or not the entries are sorted.

Short rows are matched in vector registers instead. They need no stamps, so their counters are bytes that
carry into the wide ones, and four times as many labels fit in the cache.
"""

import numpy as np

cimport numpy as cnp
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t, uintptr_t

from . cimport simd
from .blocks cimport BLOCK, view_labels, view_weights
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


cdef inline int64_t visit(counter_t* labels, uint64_t width, Row row, bint wide, int64_t entries,
                          bint is_pred, counter_t true_stamp, counter_t weight, int64_t* hits) noexcept nogil:
    """Counts one side of a row. Returns the size of its set, or -1 if a label is out of range."""
    cdef bint is_new, is_hit
    cdef int64_t i, size = 0, ahead = min(<int64_t>AHEAD, entries - row.start - row.size)
    cdef uint64_t index
    cdef counter_t* label
    cdef counter_t stamp = true_stamp + is_pred
    for i in range(row.size):
        index = read_index(row.labels, wide, i + ahead)
        prefetch(<uintptr_t>labels + index * FIELDS * sizeof(counter_t))
        index = read_index(row.labels, wide, i)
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


cdef inline void carry(uint32_t* label, uint32_t tp, uint32_t fn, uint32_t fp) noexcept nogil:
    label[STAMP] = max(label[STAMP], <uint32_t>((tp | fn | fp) != 0))  # named, yet by no row that is to come
    label[HITS] += tp
    label[IN_TRUE] += tp + fn
    label[IN_PRED] += tp + fp


cdef void add_slots(uint8_t* low_bytes, uint32_t* labels, const uint32_t* slots, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint32_t slot, field
    for i in range(n):
        slot = slots[i]
        low_bytes[slot] += 1
        if low_bytes[slot] == 0:
            field = slot % FIELDS
            carry(labels + (slot - field), (field == SLOT_TP) << 8, (field == SLOT_FN) << 8,
                  (field == SLOT_FP) << 8)


cdef bint count_rows(counter_t* labels, uint8_t* low_bytes, uint64_t width, Side truth, Side predictions,
                     const double* weights, uint32_t stamp, int64_t[:, ::1] out) noexcept nogil:
    """`low_bytes` is NULL where short rows are to be counted as the others are."""
    cdef uint32_t slots[BLOCK + 2 * SHORT_ROW]
    cdef Py_ssize_t row, n_slots = 0
    cdef int64_t hits, in_true, in_pred, n_true = truth.indices.size, n_pred = predictions.indices.size
    cdef counter_t weight = 1
    cdef Row true, pred
    for row in range(out.shape[1]):
        if not (read_row(&truth, row, &true) and read_row(&predictions, row, &pred)):
            return False
        stamp += 2
        hits, in_true, in_pred = -1, true.size, pred.size
        if counter_t is double:
            weight = weights[row]
        elif low_bytes != NULL and max(in_true, in_pred) <= SHORT_ROW:
            if n_slots > BLOCK:
                add_slots(low_bytes, labels, slots, n_slots)
                n_slots = 0
            hits = short_row_slots(simd.level, true.labels, true.wide, <int>in_true, pred.labels, pred.wide,
                                   <int>in_pred, <uint32_t>width, slots + n_slots)
        if hits >= 0:
            n_slots += in_true + in_pred
        elif true.wide or pred.wide:
            hits = 0
            in_true = visit(labels, width, true, true.wide, n_true, False, <counter_t>stamp, weight, &hits)
            in_pred = visit(labels, width, pred, pred.wide, n_pred, True, <counter_t>stamp, weight, &hits)
        else:  # SciPy's usual indices, in loops that need not ask
            hits = 0
            in_true = visit(labels, width, true, False, n_true, False, <counter_t>stamp, weight, &hits)
            in_pred = visit(labels, width, pred, False, n_pred, True, <counter_t>stamp, weight, &hits)
        if in_true < 0 or in_pred < 0:
            return False
        out[0, row], out[1, row], out[2, row] = hits, in_pred - hits, in_true - hits
    if counter_t is uint32_t:
        add_slots(low_bytes, labels, slots, n_slots)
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

    cdef cnp.ndarray labels, low_bytes
    cdef Py_ssize_t rows

    def __cinit__(self, Py_ssize_t width, bint weighted):
        self.labels = np.zeros((width, FIELDS), np.float64 if weighted else np.uint32)
        if not weighted and simd.level >= simd.SIMD_AVX2 and 0 < width <= 1 << 30:
            self.low_bytes = np.zeros((width, FIELDS), np.uint8)

    cdef int settle(self) except -1:
        """Moves the bytes into the wide counters."""
        if self.low_bytes is None:
            return 0
        cdef uint32_t* labels = <uint32_t*>cnp.PyArray_DATA(self.labels)
        cdef const uint8_t* low = <const uint8_t*>cnp.PyArray_DATA(self.low_bytes)
        cdef Py_ssize_t label
        for label in range(cnp.PyArray_DIM(self.labels, 0)):
            carry(labels + label * FIELDS, low[SLOT_TP], low[SLOT_FN], low[SLOT_FP])
            low += FIELDS
        self.low_bytes = None
        return 0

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
        cdef cnp.ndarray low_bytes = self.low_bytes
        cdef uint8_t* low = NULL if low_bytes is None else <uint8_t*>cnp.PyArray_DATA(low_bytes)
        with nogil:
            if weighted:
                valid = count_rows(<double*>labels, low, width, true, pred, weights, 2 * self.rows, out)
            else:
                valid = count_rows(<uint32_t*>labels, low, width, true, pred, NULL, 2 * self.rows, out)
        self.rows += n
        return result if valid else None

    def merge(self, SetCounters other not None):
        """Adds the counts of other rows. Nothing more may be counted afterwards."""
        if other.labels.dtype != self.labels.dtype or len(other.labels) != len(self.labels):
            raise ValueError("The counters differ in kind.")
        other.settle()
        cdef void* labels = cnp.PyArray_DATA(self.labels)
        if cnp.PyArray_ISFLOAT(self.labels):
            add_counters(<double*>labels, <const double*>cnp.PyArray_DATA(other.labels), len(self.labels))
        else:
            add_counters(<uint32_t*>labels, <const uint32_t*>cnp.PyArray_DATA(other.labels), len(self.labels))

    def counts(self, bint only_named):
        """The labels, or only those that a row named, and their rows of tp, fp and fn."""
        self.settle()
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
