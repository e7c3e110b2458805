"""Sparse scores against cutoffs that differ by label, in one pass and with no sort of the scores."""

import numpy as np

from libc.stdint cimport int64_t, uint64_t

from .blocks cimport view_weights
from .compiler cimport read_index
from .floats cimport ScoreMatrix, score_address, score_at, view_scores
from .score_rows cimport score_of, sparse_row
from .sets cimport Row, Side, read_row, view_side


cdef ScoreMatrix view_entries(scores, Py_ssize_t size) except *:
    cdef ScoreMatrix values = view_scores(scores)
    if values.rows != size or values.columns != 1:
        raise ValueError("A kernel takes one score an entry.")
    return values


def stored_scores(bounds, columns, scores, const int64_t[::1] rows not None,
                  const int64_t[::1] labels not None):
    """The score of each (row, label) in a CSR matrix, or -inf if it stores none."""
    cdef Side side = view_side(bounds, columns)
    cdef ScoreMatrix values = view_entries(scores, side.indices.size)
    cdef double[::1] found = np.empty(rows.shape[0])
    cdef Py_ssize_t i
    cdef int64_t index
    cdef Row row
    if labels.shape[0] != rows.shape[0]:
        raise ValueError("Expected one label a row.")
    with nogil:
        for i in range(rows.shape[0]):
            index = rows[i]
            if not 0 <= index < side.bounds.size - 1 or not read_row(&side, index, &row):
                raise ValueError("A row points out of bounds.")
            found[i] = score_of(sparse_row(&values, &row), labels[i])
    return np.asarray(found)


def weight_reaching(bounds, keys, scores, weight, cutoff_bounds, const double[::1] cutoffs not None):
    """For each cutoff, the weight of the entries that have its key and score at least as much.

    The entries are CSR rows, each with a weight or with 1. Key j's cutoffs lie from cutoff_bounds[j] to
    cutoff_bounds[j + 1], and fall.
    """
    cdef Side side = view_side(bounds, keys)
    cdef ScoreMatrix values = view_entries(scores, side.indices.size)
    cdef const double* weights = view_weights(weight, side.bounds.size - 1)
    checked = np.array(cutoff_bounds, np.int64)
    if checked[0] != 0 or checked[len(checked) - 1] != cutoffs.shape[0] or (np.diff(checked) < 0).any():
        raise ValueError("The bounds do not suit the cutoffs.")
    cdef const int64_t[::1] starts = checked
    cdef double[::1] sums = np.zeros(cutoffs.shape[0])
    cdef Py_ssize_t index, i, n_keys = starts.shape[0] - 1
    cdef int64_t key, place, size, half
    cdef double score
    cdef Row row
    with nogil:
        for index in range(side.bounds.size - 1):
            if not read_row(&side, index, &row):
                raise ValueError("A row points out of bounds.")
            for i in range(row.size):
                key = read_index(row.labels, row.wide, i)
                if <uint64_t>key >= <uint64_t>n_keys:
                    raise ValueError("A key is out of bounds.")
                place, size = starts[key], starts[key + 1] - starts[key]
                score = score_at(score_address(&values, row.start + i, 0), values.kind)
                if size == 0 or score < cutoffs[place + size - 1]:
                    continue
                while size > 1:  # to the first cutoff that the score reaches
                    half = size // 2
                    place, size = place + half * (score < cutoffs[place + half - 1]), size - half
                sums[place] += 1 if weights == NULL else weights[index]
        for key in range(n_keys):
            for place in range(starts[key] + 1, starts[key + 1]):
                sums[place] += sums[place - 1]
    return np.asarray(sums)
