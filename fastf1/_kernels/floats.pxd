# Reading float16, bfloat16, float32 and float64 scores where they lie. A kernel that meets NaN only says
# so; Scores.explain_nan then finds its position.

cimport numpy as cnp


cdef extern from "floats.h" nogil:
    ctypedef enum ScoreKind:
        SCORE_FLOAT16, SCORE_BFLOAT16, SCORE_FLOAT32, SCORE_FLOAT64

    double score_at(const char* at, ScoreKind kind)
    # n scores, `stride` bytes apart: where they lie, or in buffer. read_floats takes no SCORE_FLOAT64.
    const float* read_floats(const char* at, Py_ssize_t stride, Py_ssize_t n, ScoreKind kind, bint avx2,
                             float* buffer)
    const double* read_doubles(const char* at, Py_ssize_t stride, Py_ssize_t n, ScoreKind kind, bint avx2,
                               double* buffer)


cdef struct ScoreMatrix:
    const char* data
    Py_ssize_t rows
    Py_ssize_t columns  # 1 for a 1-D array
    Py_ssize_t row_stride  # in bytes, like column_stride; either may be 0 or negative
    Py_ssize_t column_stride
    ScoreKind kind
    bint avx2  # whether the run-time choice allows those loops


cdef ScoreKind kind_of_scores(cnp.ndarray array) except *
cdef bint may_use_avx2() except -1
cdef ScoreMatrix view_scores(cnp.ndarray array) except *


cdef inline const char* score_address(const ScoreMatrix* scores, Py_ssize_t row,
                                      Py_ssize_t column) noexcept nogil:
    return scores.data + row * scores.row_stride + column * scores.column_stride
