"""Ranks each row's relevant labels among all of the row's scores.

A few labels are ranked by counting the scores above each. Where they are many, the caller also passes the
rows sorted, and each is found by bisection.
"""

import numpy as np

cimport cython
from libc.stdint cimport INT32_MAX, int32_t, uint8_t

ctypedef fused relevance_t:
    uint8_t
    double


cdef struct Rank:
    int32_t first  # how many scores are greater
    int32_t last  # how many are greater or equal


cdef inline Rank rank_by_counting(const cython.floating* row, int32_t n,
                                  cython.floating score) noexcept nogil:
    cdef int32_t i, greater = 0, at_least = 0
    for i in range(n):
        greater += row[i] > score
        at_least += row[i] >= score
    return Rank(greater, max(at_least, 1))


cdef inline int32_t count_below(const cython.floating* rising, int32_t n, cython.floating score,
                                bint or_equal) noexcept nogil:
    cdef int32_t half, found = 0
    while n > 1:
        half = n >> 1
        found += half & -(rising[found + half] <= score if or_equal else rising[found + half] < score)
        n -= half
    return found + (rising[found] <= score if or_equal else rising[found] < score)


cdef inline Rank rank_by_bisection(const cython.floating* rising, int32_t n,
                                   cython.floating score) noexcept nogil:
    cdef int32_t below = min(count_below(rising, n, score, False), n - 1)
    if below + 1 < n and rising[below + 1] == score:
        return Rank(n - count_below(rising, n, score, True), n - below)
    return Rank(n - below - 1, n - below)


cdef inline Rank rank_of(const cython.floating* row, const cython.floating* rising, int32_t n,
                         int32_t label) noexcept nogil:
    """Both fields lie from 0 to n and the last is not 0, even if the scores change meanwhile."""
    return rank_by_bisection(rising, n, row[label]) if rising else rank_by_counting(row, n, row[label])


cdef inline int32_t find_relevant(const relevance_t* relevance, int32_t n, int32_t* labels) noexcept nogil:
    cdef int32_t i, found = 0
    for i in range(n):
        labels[found] = i
        found += relevance[i] != 0
    return found


cdef int32_t checked_width(truth, scores, rising) except -1:
    shape = scores.shape
    if truth.shape != shape or (rising is not None and rising.shape != shape) or not 0 < shape[1] < INT32_MAX:
        raise ValueError("A kernel takes matrices of one shape.")
    return shape[1]


def rank_labels(const uint8_t[:, ::1] truth not None, const cython.floating[:, ::1] scores not None,
                const cython.floating[:, ::1] rising):
    """Of each row: the average precision, the share of pairs out of order, and the last true label's rank.

    A label ranks last among its ties.
    """
    cdef int32_t width = checked_width(truth, scores, rising), i, n_true, last, deepest
    result = np.zeros((3, scores.shape[0]))
    cdef double[:, ::1] out = result
    cdef int32_t[::1] labels = np.empty(width, np.int32), true_within = np.zeros(width + 1, np.int32)
    cdef const cython.floating* sorted_row = NULL
    cdef bint is_sorted = rising is not None
    cdef double precisions, inversions, n_within
    cdef Py_ssize_t row
    with nogil:
        for row in range(scores.shape[0]):
            if is_sorted:
                sorted_row = &rising[row, 0]
            n_true, deepest = find_relevant(&truth[row, 0], width, &labels[0]), 0
            for i in range(n_true):
                last = rank_of(&scores[row, 0], sorted_row, width, labels[i]).last
                labels[i], deepest = last, max(deepest, last)
                true_within[last] += 1
            last = 0
            for i in range(1, deepest + 1):
                last += true_within[i]
                true_within[i] = last
            precisions = inversions = 0
            for i in range(n_true):
                n_within = true_within[labels[i]]
                precisions += n_within / labels[i]
                inversions += labels[i] - n_within
            for i in range(deepest + 1):
                true_within[i] = 0
            out[0, row] = precisions / n_true if n_true else 1
            out[1, row] = inversions / n_true / (width - n_true) if 0 < n_true < width else 0
            out[2, row] = deepest
    return result


def discount_gains(const double[:, ::1] gains not None, const cython.floating[:, ::1] scores not None,
                   const cython.floating[:, ::1] rising, const double[::1] discount_before not None):
    """Of each row: its discounted gain, and whether a relevant label ties. Ties share their discounts."""
    cdef int32_t width = checked_width(gains, scores, rising), i
    if discount_before.shape[0] != width + 1:
        raise ValueError("A kernel takes the sum of the discounts before each rank, and of all.")
    result = np.zeros((2, scores.shape[0]))
    cdef double[:, ::1] out = result
    cdef int32_t[::1] labels = np.empty(width, np.int32)
    cdef const cython.floating* sorted_row = NULL
    cdef bint is_sorted = rising is not None
    cdef double total, discount
    cdef Py_ssize_t row
    cdef Rank rank
    with nogil:
        for row in range(scores.shape[0]):
            if is_sorted:
                sorted_row = &rising[row, 0]
            total = 0
            for i in range(find_relevant(&gains[row, 0], width, &labels[0])):
                rank = rank_of(&scores[row, 0], sorted_row, width, labels[i])
                discount = discount_before[rank.last] - discount_before[rank.first]
                if rank.last - rank.first > 1:
                    discount /= rank.last - rank.first
                    out[1, row] = 1
                total += gains[row, labels[i]] * discount
            out[0, row] = total
    return result
