"""Counting dense 0/1 matrices, given as lines of contiguous bytes.

The lines are the samples in C order and the labels in Fortran order, so the same two sums serve both.
Each function returns rows of tp, fp and fn, or None if a byte is above 1.
"""

import numpy as np

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memset

from . cimport simd


cdef extern from "indicators.h" nogil:
    Py_ssize_t sum_short_lines(simd.SimdLevel level, const uint8_t* true, const uint8_t* pred,
                               Py_ssize_t lines, Py_ssize_t width, int64_t* counts)

cdef enum:
    SHORT_LINE = 512
    # Narrow lines are added this many bytes at a time, to fill the vectors.
    FOLDED_WIDTH = 2048


cdef int check_lines(const uint8_t[:, :] true, const uint8_t[:, :] pred) except -1:
    if true.shape[0] != pred.shape[0] or true.shape[1] != pred.shape[1] or true.shape[1] == 0:
        raise ValueError("A kernel takes matrices of one shape, with at least one column.")
    if true.shape[0] and true.shape[1] > 1 and (true.strides[1] != 1 or pred.strides[1] != 1):
        raise ValueError("A kernel takes contiguous lines.")
    return 0


def count_along(const uint8_t[:, :] true not None, const uint8_t[:, :] pred not None):
    """The counts of each line."""
    check_lines(true, pred)
    result = np.empty((3, true.shape[0]), np.int64)
    cdef int64_t[:, ::1] counts = result
    cdef simd.Ones ones
    cdef Py_ssize_t line, summed = 0, lines = true.shape[0], width = true.shape[1]
    cdef bint invalid = False
    with nogil:
        if lines and width <= SHORT_LINE and true.strides[0] == width and pred.strides[0] == width:
            summed = sum_short_lines(simd.level, &true[0, 0], &pred[0, 0], lines, width, &counts[0, 0])
        for line in range(summed, lines):
            invalid |= simd.loops.sum_along(&true[line, 0], &pred[line, 0], width, &ones) != 0
            counts[0, line] = ones.in_both
            counts[1, line] = ones.in_pred - ones.in_both
            counts[2, line] = ones.in_true - ones.in_both
    return None if invalid else result


def count_across(const uint8_t[:, :] true not None, const uint8_t[:, :] pred not None):
    """The counts of each position in a line."""
    check_lines(true, pred)
    cdef Py_ssize_t lines = true.shape[0], width = true.shape[1], fold = 1
    if true.strides[0] == width and pred.strides[0] == width:
        fold = max(FOLDED_WIDTH // width, 1)
    result = np.zeros((3, width), np.int64)
    cdef int64_t[:, ::1] counts = result
    cdef uint8_t[:, ::1] sums = np.empty((3, fold * width), np.uint8)
    cdef Py_ssize_t line = 0, stop, copy, i, j
    cdef uint8_t seen = 0
    with nogil:
        while line < lines:
            memset(&sums[0, 0], 0, 3 * fold * width)
            stop = min(line + 255 * fold, lines)
            while line < stop:
                seen |= simd.loops.sum_across(&true[line, 0], &pred[line, 0], min(fold, stop - line) * width,
                                              &sums[0, 0], &sums[1, 0], &sums[2, 0])
                line += fold
            for copy in range(fold):
                for i in range(width):
                    j = copy * width + i
                    counts[0, i] += sums[2, j]
                    counts[1, i] += sums[1, j] - sums[2, j]
                    counts[2, i] += sums[0, j] - sums[2, j]
    return None if seen > 1 else result


def weigh_across(const uint8_t[:, :] true not None, const uint8_t[:, :] pred not None,
                 const double[::1] weights not None):
    """The counts of each position in a line, where each line has a weight."""
    check_lines(true, pred)
    if weights.shape[0] != true.shape[0]:
        raise ValueError("A kernel takes one weight a line.")
    result = np.zeros((3, true.shape[1]))
    cdef double[:, ::1] counts = result
    cdef Py_ssize_t line
    cdef uint8_t seen = 0
    with nogil:
        for line in range(true.shape[0]):
            seen |= weigh_line(&true[line, 0], &pred[line, 0], true.shape[1], weights[line],
                               &counts[0, 0], &counts[1, 0], &counts[2, 0])
    return None if seen > 1 else result


cdef uint8_t weigh_line(const uint8_t* true, const uint8_t* pred, Py_ssize_t n, double weight,
                        double* tp, double* fp, double* fn) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint8_t t, p, seen = 0
    for i in range(n):
        t, p = true[i], pred[i]
        seen |= t | p
        tp[i] += weight * (t & p)
        fp[i] += weight * (p & ~t)
        fn[i] += weight * (t & ~p)
    return seen
