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
    int32_t label
    int32_t first  # how many scores are greater
    int32_t last  # how many are greater or equal: at least 1, even if the scores change meanwhile


cdef inline int32_t find_relevant(const relevance_t* relevance, int32_t width, Rank* ranks) noexcept nogil:
    cdef int32_t i, found = 0
    for i in range(width):
        ranks[found].label = i
        found += relevance[i] != 0
    return found


cdef inline void rank_by_counting(const cython.floating* row, int32_t width, Rank* rank) noexcept nogil:
    cdef cython.floating score = row[rank.label]
    cdef int32_t i, greater = 0, at_least = 0
    for i in range(width):
        greater += row[i] > score
        at_least += row[i] >= score
    rank.first, rank.last = greater, max(at_least, 1)


cdef inline void bisect_all(const cython.floating* row, const cython.floating* rising, int32_t width,
                            Rank* ranks, int32_t n, bint past_ties) noexcept nogil:
    """Finds each label's first or last place in the sorted row, into the field that will hold its rank.

    The searches take each step together, as one alone would wait for every load.
    """
    cdef int32_t i, half
    for i in range(n):
        if past_ties:
            ranks[i].first = 0
        else:
            ranks[i].last = 0
    while width > 1:
        half = width >> 1
        for i in range(n):
            if past_ties:
                ranks[i].first += half & -(rising[ranks[i].first + half] <= row[ranks[i].label])
            else:
                ranks[i].last += half & -(rising[ranks[i].last + half - 1] < row[ranks[i].label])
        width -= half


cdef void rank_row(const cython.floating* row, const cython.floating* rising, int32_t width, Rank* ranks,
                   int32_t n) noexcept nogil:
    cdef int32_t i
    cdef bint has_ties = False
    if not rising:
        for i in range(n):
            rank_by_counting(row, width, &ranks[i])
        return
    for i in range(1, width):
        has_ties |= rising[i - 1] == rising[i]
    bisect_all(row, rising, width, ranks, n, False)
    if has_ties:
        bisect_all(row, rising, width, ranks, n, True)
    for i in range(n):
        ranks[i].first = width - 1 - (ranks[i].first if has_ties else ranks[i].last)
        ranks[i].last = width - ranks[i].last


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
    cdef int32_t[::1] fields = np.empty(3 * width, np.int32), true_within = np.zeros(width + 1, np.int32)
    cdef Rank* ranks = <Rank*>&fields[0]
    cdef const cython.floating* sorted_row = NULL
    cdef bint is_sorted = rising is not None
    cdef double precisions, inversions, n_within
    cdef Py_ssize_t row
    with nogil:
        for row in range(scores.shape[0]):
            if is_sorted:
                sorted_row = &rising[row, 0]
            n_true, deepest = find_relevant(&truth[row, 0], width, ranks), 0
            rank_row(&scores[row, 0], sorted_row, width, ranks, n_true)
            for i in range(n_true):
                deepest = max(deepest, ranks[i].last)
                true_within[ranks[i].last] += 1
            last = 0
            for i in range(1, deepest + 1):
                last += true_within[i]
                true_within[i] = last
            precisions = inversions = 0
            for i in range(n_true):
                n_within = true_within[ranks[i].last]
                precisions += n_within / ranks[i].last
                inversions += ranks[i].last - n_within
            for i in range(deepest + 1):
                true_within[i] = 0
            out[0, row] = precisions / n_true if n_true else 1
            out[1, row] = inversions / n_true / (width - n_true) if 0 < n_true < width else 0
            out[2, row] = deepest
    return result


def discount_gains(const double[:, ::1] gains not None, const cython.floating[:, ::1] scores not None,
                   const cython.floating[:, ::1] rising, const double[::1] discount_before not None):
    """Of each row: its discounted gain, and whether a relevant label ties. Ties share their discounts."""
    cdef int32_t width = checked_width(gains, scores, rising), i, n_relevant
    if discount_before.shape[0] != width + 1:
        raise ValueError("A kernel takes the sum of the discounts before each rank, and of all.")
    result = np.zeros((2, scores.shape[0]))
    cdef double[:, ::1] out = result
    cdef int32_t[::1] fields = np.empty(3 * width, np.int32)
    cdef Rank* ranks = <Rank*>&fields[0]
    cdef const cython.floating* sorted_row = NULL
    cdef bint is_sorted = rising is not None
    cdef double total, discount
    cdef Py_ssize_t row
    cdef Rank rank
    with nogil:
        for row in range(scores.shape[0]):
            if is_sorted:
                sorted_row = &rising[row, 0]
            n_relevant, total = find_relevant(&gains[row, 0], width, ranks), 0
            rank_row(&scores[row, 0], sorted_row, width, ranks, n_relevant)
            for i in range(n_relevant):
                rank = ranks[i]
                discount = discount_before[rank.last] - discount_before[rank.first]
                if rank.last - rank.first > 1:
                    discount /= rank.last - rank.first
                    out[1, row] = 1
                total += gains[row, rank.label] * discount
            out[0, row] = total
    return result
