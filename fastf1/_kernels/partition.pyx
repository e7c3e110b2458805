"""Hashes the ids of a join, and orders rows by a few bits of their hashes.

The hashes take no random seed: they decide the order in which weights are added, which must not vary.
"""

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from .compiler cimport load64, read_index
from .hashing cimport mix


def fold_integers(uint64_t[::1] hashes not None, const int64_t[::1] values not None):
    """Folds each value into its row's hash."""
    if hashes.shape[0] != values.shape[0]:
        raise ValueError("A kernel takes columns of equal length.")
    cdef Py_ssize_t i
    with nogil:
        for i in range(hashes.shape[0]):
            hashes[i] = mix(hashes[i], values[i])


cdef inline uint64_t word_of(const uint8_t* text, Py_ssize_t length) noexcept nogil:
    """The integer that a text such as -7 or 7.0 spells, modulo 2**64. For other text, a hash."""
    cdef uint64_t word = 0
    cdef bint negative = length > 0 and text[0] == c"-"
    cdef Py_ssize_t i = negative
    while i < length and c"0" <= text[i] <= c"9":
        word = 10 * word + (text[i] - c"0")
        i += 1
    if i < length and text[i] == c".":
        i += 1
        while i < length and text[i] == c"0":
            i += 1
    if i == length:
        return -word if negative else word
    word = length
    if length < 8:
        for i in range(length):
            word = word << 8 | text[i]
        return word
    for i in range(0, length - 8, 8):
        word = mix(word, load64(text + i))
    return mix(word, load64(text + length - 8))


def fold_texts(uint64_t[::1] hashes not None, const int64_t[::1] offsets not None,
               const uint8_t[::1] text not None):
    """The same for text[offsets[i]:offsets[i + 1]]. A text that spells an integer folds as that integer."""
    if hashes.shape[0] != offsets.shape[0] - 1:
        raise ValueError("A kernel takes columns of equal length.")
    cdef const uint8_t* data = &text[0] if text.shape[0] else <const uint8_t*>&offsets[0]
    cdef int64_t start, stop
    cdef Py_ssize_t i
    with nogil:
        for i in range(hashes.shape[0]):
            start, stop = read_index(&offsets[0], True, i), read_index(&offsets[0], True, i + 1)
            if not 0 <= start <= stop <= text.shape[0]:
                raise ValueError("The Arrow array is malformed: it points outside its text.")
            hashes[i] = mix(hashes[i], word_of(data + start, stop - start))


def order_by_hash(const uint64_t[::1] hashes not None, int level, int bits):
    """A stable counting sort into 2**bits partitions. Partition p is order[bounds[p]:bounds[p + 1]].

    Each level takes other bits, so it splits what an earlier one kept together.
    """
    if not 1 <= bits <= 8 or hashes.shape[0] >> 31 >> 1:
        raise ValueError("A counting sort takes 1 to 8 bits of fewer than 2**32 hashes.")
    order, bounds = np.empty(hashes.shape[0], np.uint32), np.zeros((1 << bits) + 1, np.int64)
    cdef uint32_t[::1] rows = order
    cdef int64_t[::1] starts = bounds
    cdef uint8_t[::1] partitions = np.empty(hashes.shape[0], np.uint8)
    cdef int64_t places[256]
    cdef Py_ssize_t i
    with nogil:
        for i in range(hashes.shape[0]):
            partitions[i] = mix(mix(hashes[i], level), 0) >> (64 - bits)
            starts[partitions[i] + 1] += 1
        for i in range(1 << bits):
            places[i] = starts[i]
            starts[i + 1] += starts[i]
        for i in range(hashes.shape[0]):
            rows[places[partitions[i]]] = i
            places[partitions[i]] += 1
    return order, bounds
