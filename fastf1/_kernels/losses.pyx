"""Sums the log loss, the squared error and the calibration bins of probabilities.

A function returns None if it meets a value that it does not take, and its caller finds the position.
"""

import numpy as np

cimport numpy as cnp
from libc.math cimport fabs
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from .blocks cimport Labels, read_offsets, view_labels, view_weights
from .floats cimport SCORE_FLOAT64, ScoreKind, ScoreMatrix, read_doubles, score_address, score_at, view_scores

cnp.import_array()


cdef extern from "losses.h" nogil:
    enum: LOSS_ROWS
    const double MIN_EPSILON

    ctypedef struct Losses:
        double weight, log_loss, squared_error

    ctypedef struct Terms:
        double likelihoods[LOSS_ROWS]
        double errors[LOSS_ROWS]

    ctypedef struct RowSums:
        double sums[LOSS_ROWS]
        double squares[LOSS_ROWS]

    ctypedef struct LossLoops:
        uint64_t (*add_binary)(const char*, Py_ssize_t, ScoreKind, const uint32_t*, const double*, Py_ssize_t,
                               double, Losses*) noexcept nogil
        uint64_t (*sum_rows)(const char*, Py_ssize_t, Py_ssize_t, Py_ssize_t, Py_ssize_t, ScoreKind,
                             RowSums*) noexcept nogil
        void (*add_terms)(Terms*, const double*, Py_ssize_t, double, Losses*) noexcept nogil

    const LossLoops* loss_loops(bint avx2)
    double clipped(double value, double low, double high)

cdef enum:
    UNKNOWN = 2
    # A label's sums are its Losses, and then the weight, the probability and the outcome in each bin.
    FIELDS = 3
    # A block of a matrix should still be in the cache when the true classes' probabilities are read.
    BLOCK_SCORES = 1 << 16


cdef struct Summing:
    ScoreMatrix scores
    const LossLoops* loops
    const double* weights  # NULL where every row counts once
    double epsilon
    const double* edges
    Py_ssize_t n_bins


cdef Summing start_summing(cnp.ndarray probabilities, cnp.ndarray weights, double epsilon,
                           cnp.ndarray edges) except *:
    cdef Summing summing
    summing.scores = view_scores(probabilities)
    summing.loops = loss_loops(summing.scores.avx2)
    summing.weights = view_weights(weights, summing.scores.rows)
    summing.n_bins = 0 if edges is None else len(edges) - 1
    summing.edges = view_weights(edges, summing.n_bins + 1)
    summing.epsilon = epsilon
    if summing.n_bins < 0 or not MIN_EPSILON <= epsilon < 0.5:
        raise ValueError("A kernel takes the edges of its bins, and an epsilon from 1e-19 to 0.5.")
    return summing


cdef inline Py_ssize_t bin_of(double p, const double* edges, Py_ssize_t n_bins) noexcept nogil:
    """How many inner edges lie below p. Where the bins are equal, the first guess is nearly always right."""
    cdef Py_ssize_t half, found = min(<Py_ssize_t>(clipped(p, 0, 1) * n_bins), n_bins - 1)
    if ((found == 0) | (edges[found] < p)) & (p <= edges[found + 1]):
        return found
    found = 0
    while n_bins > 1:
        half = n_bins // 2
        found += half & -<Py_ssize_t>(edges[found + half] < p)
        n_bins -= half
    return found


cdef void add_to_bins(const Summing* summing, const double* probabilities, const uint32_t* outcomes,
                      const double* weights, Py_ssize_t n, double* sums) noexcept nogil:
    cdef Py_ssize_t i
    cdef double p, weight
    cdef double* fields
    for i in range(n if summing.n_bins else 0):
        p, weight = probabilities[i], weights[i] if weights else 1.0
        fields = sums + FIELDS * (1 + bin_of(p, summing.edges, summing.n_bins))
        fields[0] += weight
        fields[1] += weight * p
        fields[2] += weight * outcomes[i]


cdef inline const double* read_column(const Summing* summing, Py_ssize_t row, Py_ssize_t column,
                                      Py_ssize_t n, double* buffer) noexcept nogil:
    cdef const ScoreMatrix* scores = &summing.scores
    return read_doubles(score_address(scores, row, column), scores.row_stride, n, scores.kind, scores.avx2,
                        buffer)


cdef inline const double* weights_from(const Summing* summing, Py_ssize_t row) noexcept nogil:
    return summing.weights + row if summing.weights else NULL


cdef Labels view_outcomes(cnp.ndarray outcomes, const ScoreMatrix* scores) except *:
    cdef Labels labels = view_labels(outcomes)
    if labels.size != scores.rows or scores.columns != 1:
        raise ValueError("A kernel takes one outcome and one probability a row.")
    return labels


cdef bint add_rows(const Summing* summing, const Labels* outcomes, Py_ssize_t row, Py_ssize_t stop,
                   double* sums) noexcept nogil:
    cdef const ScoreMatrix* scores = &summing.scores
    cdef double buffer[LOSS_ROWS]
    cdef uint32_t block[LOSS_ROWS]
    cdef Py_ssize_t n
    while row < stop:
        n = min(stop - row, <Py_ssize_t>LOSS_ROWS)
        if not read_offsets(outcomes, row, n, 0, 1, block):
            return False
        if summing.loops.add_binary(score_address(scores, row, 0), scores.row_stride, scores.kind, block,
                                    weights_from(summing, row), n, summing.epsilon, <Losses*>sums):
            return False
        if summing.n_bins:
            add_to_bins(summing, read_column(summing, row, 0, n, buffer), block, weights_from(summing, row),
                        n, sums)
        row += n
    return True


def sum_binary(cnp.ndarray outcomes, cnp.ndarray probabilities, cnp.ndarray weights, double epsilon,
               cnp.ndarray edges):
    """The sums of one probability a row, whose outcome is 0 or 1 in any type of number."""
    cdef Summing summing = start_summing(probabilities, weights, epsilon, edges)
    cdef Labels labels = view_outcomes(outcomes, &summing.scores)
    cdef cnp.ndarray result = np.zeros((1 + summing.n_bins, FIELDS))
    cdef double* sums = <double*>cnp.PyArray_DATA(result)
    cdef bint is_valid
    with nogil:
        is_valid = add_rows(&summing, &labels, 0, labels.size, sums)
    return result if is_valid else None


def sum_binary_groups(const int64_t[::1] bounds not None, cnp.ndarray outcomes, cnp.ndarray probabilities,
                      cnp.ndarray weights, double epsilon, cnp.ndarray edges):
    """The same for the rows between each two bounds."""
    cdef Summing summing = start_summing(probabilities, weights, epsilon, edges)
    cdef Labels labels = view_outcomes(outcomes, &summing.scores)
    result = np.zeros((bounds.shape[0] - 1, 1 + summing.n_bins, FIELDS))
    cdef double[:, :, ::1] sums = result
    cdef Py_ssize_t group, start, stop
    cdef bint is_valid = True
    with nogil:
        for group in range(sums.shape[0]):
            start, stop = bounds[group], bounds[group + 1]
            is_valid &= 0 <= start <= stop <= labels.size and add_rows(&summing, &labels, start, stop,
                                                                       &sums[group, 0, 0])
    return result if is_valid else None


cdef bint add_known_cells(const Summing* summing, const uint8_t* cells, Py_ssize_t stride, Py_ssize_t row,
                          Py_ssize_t label, Py_ssize_t n, double* sums) noexcept nogil:
    cdef double buffer[LOSS_ROWS]
    cdef double known_weights[LOSS_ROWS]
    cdef uint32_t outcomes[LOSS_ROWS]
    cdef const double* probabilities = read_column(summing, row, label, n, buffer)
    cdef const double* weights = weights_from(summing, row)
    cdef Py_ssize_t i, n_known = 0
    cdef uint8_t cell
    for i in range(n):
        cell = cells[i * stride]
        if cell > UNKNOWN:
            return False
        outcomes[n_known], buffer[n_known] = cell, probabilities[i]
        if weights:
            known_weights[n_known] = weights[i]
        n_known += cell != UNKNOWN
    weights = &known_weights[0] if weights else NULL
    add_to_bins(summing, buffer, outcomes, weights, n_known, sums)
    return not summing.loops.add_binary(<const char*>buffer, sizeof(double), SCORE_FLOAT64, outcomes, weights,
                                        n_known, summing.epsilon, <Losses*>sums)


def sum_cells(const uint8_t[:, :] cells not None, cnp.ndarray probabilities, cnp.ndarray weights,
              double epsilon, cnp.ndarray edges):
    """The sums of each column. A cell is 0, 1, or 2 to be skipped whatever its probability."""
    cdef Summing summing = start_summing(probabilities, weights, epsilon, edges)
    if cells.shape[0] != summing.scores.rows or cells.shape[1] != summing.scores.columns:
        raise ValueError("A kernel takes one probability a cell.")
    result = np.zeros((cells.shape[1], 1 + summing.n_bins, FIELDS))
    cdef double[:, :, ::1] sums = result
    cdef Py_ssize_t n, label, row = 0
    cdef bint is_valid = True
    with nogil:
        while row < cells.shape[0] and is_valid:
            n = min(cells.shape[0] - row, <Py_ssize_t>LOSS_ROWS)
            for label in range(cells.shape[1]):
                is_valid &= add_known_cells(&summing, &cells[row, label], cells.strides[0], row, label, n,
                                            &sums[label, 0, 0])
            row += n
    return result if is_valid else None


cdef bint read_classes(const ScoreMatrix* scores, const Labels* labels, Py_ssize_t row, Py_ssize_t n,
                       uint32_t* classes, double* probabilities) noexcept nogil:
    """A class for each of n rows, and its probability."""
    cdef Py_ssize_t i
    if not read_offsets(labels, row, n, 0, 31, classes):
        return False
    for i in range(n):
        if classes[i] >= scores.columns:
            return False
        probabilities[i] = score_at(score_address(scores, row + i, classes[i]), scores.kind)
    return True


def sum_multiclass(cnp.ndarray true, cnp.ndarray probabilities, cnp.ndarray weights, double epsilon,
                   cnp.ndarray edges, cnp.ndarray top):
    """The sums of a matrix, and the farthest that a row's sum lies from 1.

    `true` and `top` are each row's true and predicted column. The bins are those of the latter.
    """
    cdef Summing summing = start_summing(probabilities, weights, epsilon, edges)
    cdef const ScoreMatrix* scores = &summing.scores
    cdef Labels true_labels = view_labels(true), top_labels = view_labels(top if summing.n_bins else true)
    if not true_labels.size == top_labels.size == scores.rows or scores.columns == 0:
        raise ValueError("A kernel takes one class and some probabilities a row.")
    cdef cnp.ndarray result = np.zeros((1 + summing.n_bins, FIELDS))
    cdef double* sums = <double*>cnp.PyArray_DATA(result)
    cdef Terms terms
    cdef RowSums rows
    cdef uint32_t classes[LOSS_ROWS]
    cdef uint32_t hits[LOSS_ROWS]
    cdef double p, max_sum_error = 0
    cdef Py_ssize_t i, n, row = 0, step = LOSS_ROWS
    if abs(scores.column_stride) < abs(scores.row_stride):
        step = min(step, max(BLOCK_SCORES // scores.columns, 16))
    with nogil:
        while row < scores.rows:
            n = min(scores.rows - row, step)
            if summing.loops.sum_rows(score_address(scores, row, 0), n, scores.columns, scores.row_stride,
                                      scores.column_stride, scores.kind, &rows):
                break
            if not read_classes(scores, &true_labels, row, n, classes, terms.likelihoods):
                break
            for i in range(n):
                p = terms.likelihoods[i]
                terms.errors[i] = max(rows.squares[i] - p * p, 0.0) + (1 - p) * (1 - p)
                max_sum_error = max(max_sum_error, fabs(rows.sums[i] - 1))
            summing.loops.add_terms(&terms, weights_from(&summing, row), n, epsilon, <Losses*>sums)
            if summing.n_bins:
                if not read_classes(scores, &top_labels, row, n, hits, terms.likelihoods):
                    break
                for i in range(n):
                    hits[i] = hits[i] == classes[i]
                add_to_bins(&summing, terms.likelihoods, hits, weights_from(&summing, row), n, sums)
            row += n
    return (result, max_sum_error) if row == scores.rows else None
