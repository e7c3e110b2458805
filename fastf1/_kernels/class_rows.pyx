"""Loops over rows of class scores that are too short, or too few, for NumPy's to pay their setup."""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

cnp.import_array()


cdef bint are_within(const cython.floating* values, Py_ssize_t n, cython.floating low,
                     cython.floating high) noexcept nogil:
    cdef Py_ssize_t i
    cdef int inside = 1
    for i in range(n):
        inside &= (values[i] >= low) & (values[i] <= high)
    return inside


cdef cnp.ndarray packed_copy(cnp.ndarray array, int type_number):
    return cnp.PyArray_FROM_OTF(array, type_number, cnp.NPY_ARRAY_CARRAY | cnp.NPY_ARRAY_ENSURECOPY)


def checked_copies(cnp.ndarray true not None, cnp.ndarray scores not None, double low, double high):
    """Copies of each row's column and of a matrix of float32 or float64 scores from `low` to `high`.

    None if they are anything else. It is the copies that are checked.
    """
    cdef int kind = cnp.PyArray_TYPE(scores)
    if not (cnp.PyArray_ISSIGNED(true) and kind in (cnp.NPY_FLOAT32, cnp.NPY_FLOAT64)):
        return None
    if cnp.PyArray_NDIM(true) != 1 or cnp.PyArray_NDIM(scores) != 2:
        return None
    true, scores = packed_copy(true, cnp.NPY_INT64), packed_copy(scores, kind)
    cdef Py_ssize_t i, n_rows = cnp.PyArray_DIM(scores, 0), width = cnp.PyArray_DIM(scores, 1)
    if cnp.PyArray_DIM(true, 0) != n_rows or width < 2:
        return None
    cdef const int64_t* columns = <int64_t*>cnp.PyArray_DATA(true)
    cdef bint is_valid
    if kind == cnp.NPY_FLOAT32:
        is_valid = are_within(<float*>cnp.PyArray_DATA(scores), n_rows * width, <float>low, <float>high)
    else:
        is_valid = are_within(<double*>cnp.PyArray_DATA(scores), n_rows * width, low, high)
    for i in range(n_rows):
        is_valid &= 0 <= columns[i] < width
    return (true, scores) if is_valid else None


def normalise(double[:, ::1] values not None):
    """Divides each row by its sum, which is added up alike wherever the row lies. Gives the sums."""
    result = np.empty(values.shape[0])
    cdef double[::1] totals = result
    cdef Py_ssize_t i, j
    cdef double total
    with nogil:
        for i in range(values.shape[0]):
            total = 0
            for j in range(values.shape[1]):
                total += values[i, j]
            for j in range(values.shape[1]):
                values[i, j] /= total
            totals[i] = total
    return result
