"""Ranking the columns of each row's k greatest scores.

The first column wins a tie, and a score of -inf is never ranked. Both functions return the rankings in CSR
form, as bounds and columns, or None if they meet a NaN. Given an array `tied`, they mark in it the rows
in which a ranked score equals another.
"""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.float cimport DBL_MAX, FLT_MAX
from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint8_t

from .compiler cimport read_index
from .floats cimport (
    SCORE_FLOAT64,
    ScoreMatrix,
    read_doubles,
    read_floats,
    score_address,
    score_at,
    view_scores,
)
from .sets cimport Row, Side, read_row, view_side

cnp.import_array()

cdef enum:
    # Scores that are read at a time, and those that one vector comparison skips.
    READ = 2048
    RUN = 32
    # For a few ranks, a first pass over LANES interleaved parts of a row leaves a few candidates.
    LANES = 16
    FEW_RANKS = 12
    FEW_CANDIDATES = 48


cdef struct Entry:
    double score
    int64_t column


cdef struct Heap:
    Entry* entries  # the best so far; once there are k, a heap with the worst of them first
    Py_ssize_t size, k
    double floor  # no lower score can enter
    double runner_up  # the greatest score that was left out, if that equals the floor
    bint is_tied  # of the row that was ranked last


cdef inline bint is_worse(Entry a, Entry b) noexcept nogil:
    return (a.score < b.score) | ((a.score == b.score) & (a.column > b.column))


cdef inline void sift_down(Entry* entries, Py_ssize_t size, Py_ssize_t place, Entry entry) noexcept nogil:
    cdef Py_ssize_t child = 2 * place + 1
    while child < size:
        child += child + 1 < size and is_worse(entries[child + 1], entries[child])
        if not is_worse(entries[child], entry):
            break
        entries[place] = entries[child]
        place, child = child, 2 * child + 1
    entries[place] = entry


cdef inline void heapify(Heap* heap) noexcept nogil:
    cdef Py_ssize_t place
    for place in range(heap.size // 2 - 1, -1, -1):
        sift_down(heap.entries, heap.size, place, heap.entries[place])


cdef inline void offer(Heap* heap, Entry entry) noexcept nogil:
    if heap.size < heap.k:
        heap.entries[heap.size] = entry
        heap.size += 1
        if heap.size < heap.k:
            return
        heapify(heap)
    else:
        heap.runner_up = heap.floor
        if is_worse(heap.entries[0], entry):
            sift_down(heap.entries, heap.size, 0, entry)
    heap.floor = heap.entries[0].score


cdef inline Py_ssize_t drain(Heap* heap, int64_t* out) noexcept nogil:
    """Writes the columns from best to worst, empties the heap, and returns their number."""
    cdef Py_ssize_t last, size = heap.size
    cdef double below = heap.runner_up
    cdef bint is_tied = False
    if size < heap.k:
        heapify(heap)
    for last in range(size - 1, -1, -1):
        is_tied |= heap.entries[0].score == below
        out[last], below = heap.entries[0].column, heap.entries[0].score
        sift_down(heap.entries, last, 0, heap.entries[last])
    heap.size, heap.floor, heap.runner_up, heap.is_tied = 0, -INFINITY, -INFINITY, is_tied
    return size


cdef inline bint offer_scores(Heap* heap, const cython.floating* scores, Py_ssize_t n,
                              Py_ssize_t first_column) noexcept nogil:
    """False at a NaN, which fails every comparison and so is never skipped."""
    cdef Py_ssize_t start, stop = 0, i
    cdef cython.floating floor, score
    cdef int low
    while stop < n:
        start, stop, floor, low = stop, min(stop + RUN, n), <cython.floating>heap.floor, 0
        if heap.runner_up == heap.floor:
            for i in range(start, stop):
                low += scores[i] <= floor
        else:  # a score at the floor would be news: a tie
            for i in range(start, stop):
                low += scores[i] < floor
        if low == stop - start:
            continue
        for i in range(start, stop):
            score = scores[i]
            if score < heap.floor:
                continue
            if score > heap.floor:
                offer(heap, Entry(score, first_column + i))
            elif score == heap.floor:
                heap.runner_up = score
            else:
                return False
    return True


cdef inline cython.floating least_candidate(const cython.floating* scores, Py_ssize_t n,
                                            Py_ssize_t k) noexcept nogil:
    """A finite score that no top k lies under: the k-th greatest of the lanes' maxima."""
    cdef cython.floating maxima[LANES]
    cdef int reached[LANES]
    cdef cython.floating least = -FLT_MAX if cython.floating is float else -DBL_MAX
    cdef Py_ssize_t i, lane
    for lane in range(LANES):
        maxima[lane], reached[lane] = least, 0
    for i in range(n // LANES):
        for lane in range(LANES):
            maxima[lane] = max(maxima[lane], scores[i * LANES + lane])
    for i in range(LANES):
        for lane in range(LANES):
            reached[lane] += maxima[i] >= maxima[lane]
    for lane in range(LANES):
        maxima[lane] = maxima[lane] if reached[lane] >= k else least
    for lane in range(LANES):
        least = max(least, maxima[lane])
    return least


cdef inline Py_ssize_t rank_few(Heap* heap, const cython.floating* scores, Py_ssize_t n,
                                int64_t* out) noexcept nogil:
    """Ranks without the heap's unpredictable branches. Returns the ranks filled, or -1 to give up."""
    cdef cython.floating candidates[FEW_CANDIDATES + LANES]
    cdef int64_t columns[FEW_CANDIDATES + LANES]
    cdef int64_t ranked[FEW_CANDIDATES]
    cdef cython.floating falling[FEW_CANDIDATES + 1]
    cdef cython.floating score, least = least_candidate(scores, n, heap.k)
    cdef Py_ssize_t i, j, start, stop = 0, size = 0
    cdef int low, above
    cdef bint is_tied = False
    while stop < n:
        start, stop, low = stop, min(stop + LANES, n), 0
        if n > 16 * LANES:  # so long a row that most runs hold no candidate
            for i in range(start, stop):
                low += scores[i] < least
        if low < stop - start:
            for i in range(start, stop):
                columns[size] = i
                size += not scores[i] < least
        if size > FEW_CANDIDATES:
            return -1
    for i in range(size):
        candidates[i] = scores[columns[i]]
        if candidates[i] != candidates[i]:
            return -1
    for i in range(size):
        score, above = candidates[i], 0
        for j in range(size):
            above += (candidates[j] > score) | ((candidates[j] == score) & (<int>j < <int>i))
        ranked[above], falling[above] = columns[i], score
    falling[size] = -INFINITY
    for i in range(min(size, heap.k)):
        out[i] = ranked[i]
        is_tied |= falling[i] == falling[i + 1]
    heap.is_tied = is_tied
    return min(size, heap.k)


cdef inline Py_ssize_t rank_row(Heap* heap, const ScoreMatrix* matrix, Py_ssize_t row,
                                cython.floating* buffer, int64_t* out) noexcept nogil:
    """Returns the ranks filled, or -1 at a NaN."""
    cdef Py_ssize_t n, filled, column = 0
    cdef const cython.floating* scores
    while column < matrix.columns:
        n = min(<Py_ssize_t>READ, matrix.columns - column)
        if cython.floating is float:
            scores = read_floats(score_address(matrix, row, column), matrix.column_stride, n, matrix.kind,
                                 matrix.avx2, buffer)
        else:
            scores = read_doubles(score_address(matrix, row, column), matrix.column_stride, n, matrix.kind,
                                  matrix.avx2, buffer)
        filled = rank_few(heap, scores, n, out) if n == matrix.columns and heap.k <= FEW_RANKS else -1
        if filled >= 0:
            return filled
        if not offer_scores(heap, scores, n, column):
            return -1
        column += n
    return drain(heap, out)


cdef Py_ssize_t rank_entries(Heap* heap, const Side* side, const ScoreMatrix* scores, Py_ssize_t row,
                             int64_t* out) noexcept nogil:
    """Returns the ranks filled, or -1 at a NaN or if the row points out of bounds."""
    cdef int64_t i
    cdef double score
    cdef Row entries
    if not read_row(side, row, &entries):
        return -1
    for i in range(entries.size):
        score = score_at(score_address(scores, entries.start + i, 0), scores.kind)
        if score >= heap.floor and score > -INFINITY:
            offer(heap, Entry(score, read_index(entries.labels, entries.wide, i)))
        elif score != score:
            return -1
    return drain(heap, out)


cdef rank_rows(const ScoreMatrix* scores, const Side* sparse, Py_ssize_t rows, Py_ssize_t k,
               uint8_t[::1] tied):
    if k < 1 or (tied is not None and tied.shape[0] != rows):
        raise ValueError("Expected at least one rank, and a mark for each row.")
    cdef bint marks_ties = tied is not None
    cdef Py_ssize_t row, end = 0, n_scores = scores.rows * scores.columns
    k = min(k, max(scores.columns if sparse == NULL else n_scores, 1))
    cdef Py_ssize_t filled = 0, capacity = min(rows * k, n_scores)
    cdef cnp.ndarray entries = np.empty((k, 2))
    cdef cnp.ndarray bounds = np.zeros(rows + 1, np.int64)
    cdef cnp.ndarray columns = np.empty(capacity + k, np.int64)
    cdef int64_t* ends = <int64_t*>cnp.PyArray_DATA(bounds) + 1
    cdef int64_t* out = <int64_t*>cnp.PyArray_DATA(columns)
    cdef Heap heap = Heap(<Entry*>cnp.PyArray_DATA(entries), 0, k, -INFINITY, -INFINITY, False)
    cdef float floats[READ]
    cdef double doubles[READ]
    with nogil:
        for row in range(rows):
            if sparse != NULL:
                filled = rank_entries(&heap, sparse, scores, row, out + end)
            elif scores.kind == SCORE_FLOAT64:
                filled = rank_row(&heap, scores, row, &doubles[0], out + end)
            else:
                filled = rank_row(&heap, scores, row, &floats[0], out + end)
            end += filled
            if filled < 0 or end > capacity:
                break
            ends[row] = end
            if marks_ties:
                tied[row] = heap.is_tied
    return None if filled < 0 or end > capacity else (bounds, columns[:end])


def rank_dense(scores, Py_ssize_t k, tied=None):
    """From a matrix of samples by labels."""
    cdef ScoreMatrix matrix = view_scores(scores)
    return rank_rows(&matrix, NULL, matrix.rows, k, tied)


def rank_sparse(bounds, indices, scores, Py_ssize_t k, tied=None):
    """From the entries that a CSR matrix stores. None also if a row points out of bounds."""
    cdef Side side = view_side(bounds, indices)
    cdef ScoreMatrix entries = view_scores(scores)
    if entries.rows != side.indices.size or entries.columns != 1:
        raise ValueError("A kernel takes one score an entry.")
    return rank_rows(&entries, &side, side.bounds.size - 1, k, tied)
