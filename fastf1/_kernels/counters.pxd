cimport numpy as cnp


cdef class Counters:
    cdef readonly cnp.ndarray storage
    cdef readonly bint weighted
    cdef Py_ssize_t planes, items, lanes, lane
    cdef void* data

    cdef tuple occupied(self, long long first)
