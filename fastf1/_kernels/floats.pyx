"""Views arrays of scores for the kernels, and widens the half-precision ones for NumPy."""

import numpy as np

from . cimport simd

cnp.import_array()

# NumPy has no bfloat16. As a record it cannot be taken for a number by mistake.
BFLOAT16 = np.dtype([("bfloat16", np.uint16)], align=True)


cdef ScoreKind kind_of_scores(cnp.ndarray array) except *:
    if array is None or not cnp.PyArray_ISBEHAVED_RO(array):
        raise ValueError("A kernel takes aligned scores in native byte order.")
    cdef int number = cnp.PyArray_TYPE(array)
    if number == cnp.NPY_FLOAT32:
        return SCORE_FLOAT32
    if number == cnp.NPY_FLOAT64:
        return SCORE_FLOAT64
    if number == cnp.NPY_FLOAT16:
        return SCORE_FLOAT16
    if array.dtype != BFLOAT16:
        raise TypeError(f"No kernel reads scores of {array.dtype}.")
    return SCORE_BFLOAT16


cdef bint may_use_avx2() except -1:
    return simd.level >= simd.SIMD_AVX2


cdef ScoreMatrix view_scores(cnp.ndarray array) except *:
    cdef ScoreMatrix scores
    scores.kind = kind_of_scores(array)
    if not 1 <= cnp.PyArray_NDIM(array) <= 2:
        raise ValueError("A kernel takes a vector or a matrix of scores.")
    cdef bint is_matrix = cnp.PyArray_NDIM(array) == 2
    scores.data = <const char*>cnp.PyArray_DATA(array)
    scores.rows = cnp.PyArray_DIM(array, 0)
    scores.row_stride = cnp.PyArray_STRIDE(array, 0)
    scores.columns = cnp.PyArray_DIM(array, 1) if is_matrix else 1
    scores.column_stride = cnp.PyArray_STRIDE(array, 1) if is_matrix else cnp.PyArray_ITEMSIZE(array)
    scores.avx2 = may_use_avx2()
    return scores


def widen(cnp.ndarray halves):
    """A vector of float16 or bfloat16 scores as float32."""
    cdef ScoreMatrix scores = view_scores(halves)
    if cnp.PyArray_NDIM(halves) != 1 or cnp.PyArray_ITEMSIZE(halves) != 2:
        raise ValueError("Only a vector of half-precision scores can be widened.")
    cdef cnp.ndarray wide = np.empty(scores.rows, np.float32)
    cdef float* out = <float*>cnp.PyArray_DATA(wide)
    with nogil:
        read_floats(scores.data, scores.row_stride, scores.rows, scores.kind, scores.avx2, out)
    return wide
