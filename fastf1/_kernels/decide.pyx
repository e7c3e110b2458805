"""Turns scores into decisions: the greatest of a row, a threshold, or a place among the top k.

A function returns None if it meets a score that it does not take, and its caller finds the position.
"""

import numpy as np

cimport numpy as cnp
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint64_t, uintptr_t

from . cimport simd
from .blocks cimport Labels, read_keys, view_labels
from .compiler cimport prefetch_l2, read_index
from .floats cimport ScoreKind, kind_of_scores, score_at

cnp.import_array()

cdef extern from "decide.h" nogil:
    enum: DECIDED_ROWS, MET_NAN, MET_MASKED_ROW

    ctypedef struct Block:
        const char* data
        Py_ssize_t rows, classes, row_stride, class_stride
        ScoreKind kind

    int find_greatest(simd.SimdLevel level, Block block, int32_t* out)
    bint find_ranks(simd.SimdLevel level, Block block, const int32_t* true_class, const double* true_score,
                    int32_t* out)
    bint find_positives(simd.SimdLevel level, Block block, double threshold, uint8_t* out)

cdef enum:
    MAX_AXES = 64
    # The scores of the rows' true classes are read first, so a block is no more than what is fetched ahead.
    RANKED_SCORES = 1 << 10


# An array of any shape whose last axis is the classes, as runs of evenly spaced rows.
cdef struct Runs:
    Block first
    int axes  # those outside a run
    Py_ssize_t shape[MAX_AXES]
    Py_ssize_t strides[MAX_AXES]


cdef int view_runs(cnp.ndarray scores, Py_ssize_t start, Py_ssize_t stop, Runs* runs) except -1:
    cdef ScoreKind kind = kind_of_scores(scores)
    cdef int axis, last = cnp.PyArray_NDIM(scores) - 1
    if not 1 <= last < MAX_AXES or not 1 <= cnp.PyArray_DIM(scores, last) <= INT32_MAX:
        raise ValueError("A kernel takes rows of scores, with the classes on the last axis.")
    if not 0 <= start <= stop <= cnp.PyArray_SIZE(scores) // cnp.PyArray_DIM(scores, last):
        raise ValueError("The scores have no such rows.")
    runs.first = Block(<const char*>cnp.PyArray_DATA(scores), 1, cnp.PyArray_DIM(scores, last), 0,
                       cnp.PyArray_STRIDE(scores, last), kind)
    runs.axes = 0
    cdef Py_ssize_t size, stride
    for axis in range(last - 1, -1, -1):
        size, stride = cnp.PyArray_DIM(scores, axis), cnp.PyArray_STRIDE(scores, axis)
        if runs.first.rows == 1:
            runs.first.rows, runs.first.row_stride = size, stride
        elif runs.axes == 0 and stride == runs.first.rows * runs.first.row_stride:
            runs.first.rows *= size
        elif size > 1:
            runs.shape[runs.axes], runs.strides[runs.axes] = size, stride
            runs.axes += 1
    return 0


cdef inline Block block_at(const Runs* runs, Py_ssize_t row, Py_ssize_t stop) noexcept nogil:
    """The rows from `row` on that lie in one run and that one call of a loop takes."""
    cdef Block block = runs.first
    cdef Py_ssize_t run = row // block.rows, inside = row % block.rows
    cdef int axis
    block.data += inside * block.row_stride
    block.rows = min(block.rows - inside, stop - row, <Py_ssize_t>DECIDED_ROWS)
    for axis in range(runs.axes):
        block.data += run % runs.shape[axis] * runs.strides[axis]
        run //= runs.shape[axis]
    return block


def greatest(cnp.ndarray scores, Py_ssize_t start, Py_ssize_t stop):
    """The class of the greatest score in rows start to stop, counted in C order. It does not take NaN.

    Also returns whether the scores of some row are all -inf.
    """
    cdef Runs runs
    view_runs(scores, start, stop, &runs)
    cdef bint is_narrow = runs.first.classes <= 256
    cdef int met = 0
    cdef cnp.ndarray decided = np.empty(stop - start, np.uint8 if is_narrow else np.int32)
    cdef uint8_t* narrow = <uint8_t*>cnp.PyArray_DATA(decided)
    cdef int32_t* wide = <int32_t*>cnp.PyArray_DATA(decided)
    cdef int32_t buffer[DECIDED_ROWS]
    cdef Py_ssize_t i, rows, done = 0
    cdef Block block
    with nogil:
        while start + done < stop and not met & MET_NAN:
            block = block_at(&runs, start + done, stop)
            rows = block.rows
            met |= find_greatest(simd.level, block, &buffer[0] if is_narrow else wide + done)
            if is_narrow:
                for i in range(rows):
                    narrow[done + i] = <uint8_t>buffer[i]
            done += rows
    return None if met & MET_NAN else decided, met & MET_MASKED_ROW != 0


def copy_columns(cnp.ndarray labels, uint64_t n_columns):
    """A copy of integers as int64, and whether each is the number of a column."""
    cdef cnp.ndarray copy = cnp.PyArray_FROM_OTF(
        labels, cnp.NPY_INT64, cnp.NPY_ARRAY_CARRAY | cnp.NPY_ARRAY_ENSURECOPY | cnp.NPY_ARRAY_FORCECAST
    )
    cdef const uint64_t* columns = <const uint64_t*>cnp.PyArray_DATA(copy)
    cdef bint has_stray = False
    cdef Py_ssize_t i
    for i in range(cnp.PyArray_SIZE(copy)):
        has_stray |= columns[i] >= n_columns
    return copy, not has_stray


def positives(cnp.ndarray scores, Py_ssize_t start, Py_ssize_t stop, double threshold):
    """Whether the first score of each of those rows reaches the threshold. It does not take NaN."""
    cdef Runs runs
    view_runs(scores, start, stop, &runs)
    cdef cnp.ndarray decided = np.empty(stop - start, bool)
    cdef uint8_t* out = <uint8_t*>cnp.PyArray_DATA(decided)
    cdef bint refused = False
    cdef Py_ssize_t row = start
    cdef Block block
    with nogil:
        while row < stop and not refused:
            block = block_at(&runs, row, stop)
            refused = find_positives(simd.level, block, threshold, out + row - start)
            row += block.rows
    return None if refused else decided


cdef bint read_true_scores(Block block, const int64_t* keys, int32_t* true_class,
                           double* true_score) noexcept nogil:
    cdef Py_ssize_t i
    cdef int64_t key
    for i in range(block.rows):
        key = read_index(keys, True, i)
        if <uint64_t>key >= <uint64_t>block.classes:
            return False
        true_class[i] = <int32_t>key
        true_score[i] = score_at(block.data + i * block.row_stride + key * block.class_stride, block.kind)
    return True


def among_top(cnp.ndarray scores, cnp.ndarray classes, Py_ssize_t k):
    """Whether each row's class is among its k greatest scores. Of equal scores, the later class comes first.

    It takes only finite scores, and classes that are columns.
    """
    cdef Labels labels = view_labels(classes)
    cdef Runs runs
    view_runs(scores, 0, labels.size, &runs)
    cdef cnp.ndarray decided = np.empty(labels.size, bool)
    cdef uint8_t* out = <uint8_t*>cnp.PyArray_DATA(decided)
    cdef int64_t buffer[DECIDED_ROWS]
    cdef int32_t true_class[DECIDED_ROWS]
    cdef int32_t ranks[DECIDED_ROWS]
    cdef double true_score[DECIDED_ROWS]
    cdef const int64_t* keys
    cdef int32_t top = min(k, runs.first.classes)
    cdef Py_ssize_t i, rows, row = 0, max_rows = max(RANKED_SCORES // runs.first.classes & ~7, 8)
    cdef Block block
    with nogil:
        while row < labels.size:
            block = block_at(&runs, row, min(labels.size, row + max_rows))
            rows = block.rows
            for i in range(0, rows * labels.width, 64):
                prefetch_l2(<uintptr_t>labels.data + (row + DECIDED_ROWS) * labels.width + i)
            keys = read_keys(&labels, row, rows, buffer)
            if keys == NULL or not read_true_scores(block, keys, true_class, true_score):
                break
            if find_ranks(simd.level, block, true_class, true_score, ranks):
                break
            for i in range(rows):
                out[row + i] = ranks[i] < top
            row += rows
    return decided if row == labels.size else None
