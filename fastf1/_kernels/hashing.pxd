from libc.stdint cimport uint64_t


cdef inline uint64_t mix(uint64_t state, uint64_t word) noexcept nogil:
    """Folds a word into a hash. Pass the result through `mix` once more, then use its top bits.

    One multiplication alone sends some evenly spaced ids to a few slots; the shift breaks the pattern.
    """
    state = (state ^ word) * 0x9E3779B97F4A7C15ULL
    return state ^ (state >> 32)


cdef uint64_t seed
