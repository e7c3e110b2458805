"""Finding the lines of text."""

import numpy as np

from libc.stdint cimport INT32_MAX, int32_t, uint8_t
from libc.string cimport memchr


cdef inline Py_ssize_t count_line_feeds(const uint8_t* text, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t total = 0, start = 0, i
    cdef uint8_t some  # a narrow sum fills the vectors
    while start + 128 <= size:
        some = 0
        for i in range(128):
            some += text[start + i] == 10
        total += some
        start += 128
    for i in range(start, size):
        total += text[i] == 10
    return total


def line_offsets(const uint8_t[::1] text not None):
    """0, and the position after each line feed: the offsets of the lines, as Arrow's strings have them."""
    cdef Py_ssize_t size = text.shape[0], count, line
    if size > INT32_MAX:
        raise ValueError("The text is too long for 32-bit offsets.")
    if size == 0:
        return np.zeros(1, np.int32)
    cdef const uint8_t* first = &text[0]
    cdef const uint8_t* rest = first
    with nogil:
        count = count_line_feeds(first, size)
    result = np.empty(count + 1, np.int32)
    cdef int32_t[::1] offsets = result
    offsets[0] = 0
    with nogil:
        for line in range(count):
            rest = <const uint8_t*>memchr(rest, 10, size - (rest - first))
            if rest == NULL:  # another thread has written to the text
                break
            rest += 1
            offsets[line + 1] = <int32_t>(rest - first)
    if rest == NULL:
        raise ValueError("The text changed while it was read.")
    return result
