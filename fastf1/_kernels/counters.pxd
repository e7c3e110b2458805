cimport numpy as cnp

from .simd cimport Missed


cdef class Counters:
    cdef cnp.ndarray storage, low_bytes
    cdef readonly bint weighted
    cdef readonly Py_ssize_t lanes
    cdef Py_ssize_t planes, items, lane
    cdef void* data

    cdef int flush(self) except -1
    cdef tuple occupied(self, long long first)


cdef class Misses:
    cdef list arrays
    cdef Py_ssize_t capacity, expected
    cdef bint weighted
    cdef Missed rows
    cdef double* weights

    cdef int reserve(self, Py_ssize_t more, bint weighted) except -1
