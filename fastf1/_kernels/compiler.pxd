from libc.stdint cimport int64_t, uint64_t, uintptr_t


cdef extern from "compiler.h" nogil:
    void prefetch(uintptr_t address)
    void prefetch_l2(uintptr_t address)
    uint64_t load64(const void* bytes)
    int64_t read_index(const void* indices, bint wide, Py_ssize_t i)
