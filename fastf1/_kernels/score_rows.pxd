# Looking up scores in the rows of a dense or a sparse matrix.

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint64_t

from .compiler cimport read_index
from .floats cimport SCORE_FLOAT64, ScoreMatrix, read_floats, score_address, score_at
from .sets cimport Row

cdef enum:
    COMPARED = 1024  # scores at a time


cdef struct ScoreRow:
    const char* first
    Py_ssize_t size, stride
    const ScoreMatrix* matrix
    const Row* columns  # of a sparse row's scores, in any order. NULL for a dense row


cdef inline ScoreRow dense_row(const ScoreMatrix* matrix, Py_ssize_t row) noexcept nogil:
    return ScoreRow(score_address(matrix, row, 0), matrix.columns, matrix.column_stride, matrix, NULL)


cdef inline ScoreRow sparse_row(const ScoreMatrix* values, const Row* columns) noexcept nogil:
    return ScoreRow(score_address(values, columns.start, 0), columns.size, values.row_stride, values, columns)


cdef inline double score_of(ScoreRow row, int64_t label) noexcept nogil:
    """-inf for a label that has no score."""
    cdef int64_t place = label
    if row.columns != NULL:
        place = 0
        while place < row.size and read_index(row.columns.labels, row.columns.wide, place) != label:
            place += 1
    if <uint64_t>place >= <uint64_t>row.size:
        return -INFINITY
    return score_at(row.first + place * row.stride, row.matrix.kind)


cdef inline int64_t count_equal(ScoreRow row, double score) noexcept nogil:
    cdef float buffer[COMPARED]
    cdef const float* scores
    cdef Py_ssize_t i, n, start = 0
    cdef int64_t total = 0
    cdef int equal
    if row.matrix.kind == SCORE_FLOAT64:
        for i in range(row.size):
            total += score_at(row.first + i * row.stride, SCORE_FLOAT64) == score
        return total
    while start < row.size:
        n, equal = min(<Py_ssize_t>COMPARED, row.size - start), 0
        scores = read_floats(row.first + start * row.stride, row.stride, n, row.matrix.kind, row.matrix.avx2,
                             buffer)
        for i in range(n):
            equal += scores[i] == <float>score
        start, total = start + n, total + equal
    return total
