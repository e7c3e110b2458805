from libc.stdint cimport uint64_t


cdef extern from "loops.h" nogil:
    uint64_t mix "hash_mix"(uint64_t state, uint64_t word)


cdef uint64_t seed
