"""Sweeps a threshold down through scores. NumPy sorts them in between, faster than it finds their order."""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport uint8_t


def partition(const double[::1] scores not None, const uint8_t[::1] positive not None):
    """The scores of the positive rows and those of the others, as the two ends of one new array."""
    if scores.shape[0] != positive.shape[0]:
        raise ValueError("A kernel takes columns of equal length.")
    result = np.empty(scores.shape[0])
    cdef double[::1] out = result
    cdef Py_ssize_t i, front = 0, back = scores.shape[0] - 1
    cdef bint is_positive
    with nogil:
        for i in range(scores.shape[0]):
            is_positive = positive[i] != 0
            out[front] = out[back] = scores[i]  # writing both saves a branch that cannot be predicted
            front += is_positive
            back -= not is_positive
    return result[:front], result[front:]


def merge(const double[::1] positives not None, const double[::1] negatives not None, bint only_gains):
    """Rows of each distinct score, falling, and of the positives and the negatives at or above it.

    Both arrays are finite and rise. `only_gains` leaves out the scores that no positive has.
    """
    cdef Py_ssize_t n_positive = positives.shape[0], n_negative = negatives.shape[0]
    result = np.empty((3, n_positive + (0 if only_gains else n_negative) + 1))
    cdef double[:, ::1] out = result
    cdef Py_ssize_t i = n_positive, j = n_negative, size = 0, last_gain = n_positive
    cdef double positive, negative, score, previous = INFINITY
    cdef bint is_new, takes_positive
    with nogil:
        while True:
            positive = positives[i - 1] if i else -INFINITY
            negative = negatives[j - 1] if j else -INFINITY
            score = max(positive, negative)
            # The last score's entry is written at every step, and kept once a lower score comes.
            out[0, size], out[1, size], out[2, size] = previous, n_positive - i, n_negative - j
            is_new = (score != previous) & (i < last_gain if only_gains else i + j < n_positive + n_negative)
            size += is_new
            last_gain -= (last_gain - i) * is_new
            if i + j == 0:
                break
            takes_positive = (i > 0) & ((positive >= negative) | (j == 0))
            i -= takes_positive
            j -= not takes_positive
            previous = score
    return result[:, :size]
