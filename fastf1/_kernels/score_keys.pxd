# A score's bits as a key: an unsigned integer that rises as the score falls.

from libc.stdint cimport uint32_t, uint64_t

ctypedef fused word_t:
    uint32_t
    uint64_t


cdef inline word_t sign_of(word_t _word) noexcept nogil:
    return <word_t>1 << 8 * sizeof(word_t) - 1


cdef inline word_t flipped(word_t bits) noexcept nogil:
    """A float's bits as its key, or a key as the float's bits."""
    return bits ^ <word_t>((bits >> 8 * sizeof(word_t) - 1) - 1) >> 1


cdef inline word_t key_of(word_t bits) noexcept nogil:
    return flipped(<word_t>(0 if bits == sign_of(bits) else bits))  # -0.0 ties with 0.0


cdef inline int bit_length(uint64_t value) noexcept nogil:
    cdef int length = 0
    while value >> 8:
        value >>= 8
        length += 8
    while value:
        value >>= 1
        length += 1
    return length


cdef inline int require(bint fits) except -1:
    if not fits:
        raise ValueError("A kernel was given arrays that do not fit each other.")
    return 0
