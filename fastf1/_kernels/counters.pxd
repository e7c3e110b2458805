cimport numpy as cnp


cdef class Counters:
    cdef cnp.ndarray storage, low_bytes
    cdef readonly bint weighted
    cdef readonly Py_ssize_t lanes
    cdef Py_ssize_t planes, items, lane
    cdef void* data

    cdef int settle(self) except -1
    cdef tuple occupied(self, long long first)
