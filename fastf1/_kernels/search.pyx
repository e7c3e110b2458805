"""Searches many short strings at once, so that Python looks only at the few that need it."""

import numpy as np

cimport cython
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memset


cdef struct ByteSet:
    uint8_t has[256]


cdef ByteSet set_of(bytes characters) noexcept:
    cdef ByteSet chosen
    cdef uint8_t byte
    memset(chosen.has, 0, 256)
    for byte in characters:
        chosen.has[byte] = True
    return chosen


@cython.final
cdef class Texts:
    """An object array of str, copied as UTF-8. A search takes a set of bytes, and gives a bool a string."""

    cdef uint8_t[::1] data
    cdef int64_t[::1] starts  # string i is data[starts[i]:starts[i + 1]]
    cdef Py_ssize_t size
    cdef ByteSet used

    def __cinit__(self, strings):
        cdef const char* text
        cdef uint8_t* copy
        cdef Py_ssize_t i, byte, length, end = 0
        self.size = len(strings)
        self.starts, self.data = np.zeros(self.size + 1, np.int64), np.empty(16 * self.size + 1, np.uint8)
        cdef object[:] items = np.require(strings, object, "W")
        for i in range(self.size):
            string = items[i]
            try:
                text = PyUnicode_AsUTF8AndSize(string, &length)
            except UnicodeEncodeError:  # lone surrogates, as in file names
                string = str.encode(string, "utf-8", "surrogatepass")
                text, length = string, len(string)
            if end + length >= self.data.shape[0]:
                self.data = np.concatenate([self.data[:end], np.empty(end + length + 1, np.uint8)])
            copy = &self.data[end]
            for byte in range(length):
                copy[byte] = text[byte]
                self.used.has[<uint8_t>text[byte]] = True
            end += length
            self.starts[i + 1] = end

    @property
    def lengths(self):
        """In bytes."""
        return np.diff(self.starts)

    def starting_with(self, bytes characters not None):
        return self.with_byte_at(False, characters)

    def ending_with(self, bytes characters not None):
        return self.with_byte_at(True, characters)

    def containing(self, bytes characters not None):
        return self.with_any(set_of(characters))

    def made_of(self, bytes characters not None):
        """An empty string is not."""
        found = self.starting_with(characters)
        others = bytes(range(256)).translate(None, characters)
        return found & ~self.containing(others) if found.any() else found

    cdef bint uses(self, ByteSet chosen) noexcept:
        cdef int byte
        for byte in range(256):
            if chosen.has[byte] and self.used.has[byte]:
                return True
        return False

    cdef with_byte_at(self, bint is_last, bytes characters):
        result = np.zeros(self.size, bool)
        cdef uint8_t[::1] found = result.view(np.uint8), data = self.data
        cdef int64_t[::1] starts = self.starts
        cdef ByteSet chosen = set_of(characters)
        cdef Py_ssize_t i
        for i in range(self.size if self.uses(chosen) else 0):
            if starts[i] < starts[i + 1]:
                found[i] = chosen.has[data[starts[i + 1] - 1 if is_last else starts[i]]]
        return result

    cdef with_any(self, ByteSet chosen):
        result = np.zeros(self.size, bool)
        cdef uint8_t[::1] found = result.view(np.uint8), data = self.data
        cdef int64_t[::1] starts = self.starts
        cdef Py_ssize_t i, place
        for i in range(self.size if self.uses(chosen) else 0):
            for place in range(starts[i], starts[i + 1]):
                if chosen.has[data[place]]:
                    found[i] = True
                    break
        return result

    def loose_hashes(self):
        """They ignore the case of ASCII letters, spaces, full stops, and a 0 right after a full stop."""
        result = np.empty(self.size, np.uint32)
        cdef uint32_t[::1] hashes = result
        cdef uint8_t[::1] data = self.data
        cdef int64_t[::1] starts = self.starts
        cdef uint32_t hash
        cdef uint8_t byte, before
        cdef Py_ssize_t i, place
        for i in range(self.size):
            hash = before = 0
            for place in range(starts[i], starts[i + 1]):
                byte = data[place]
                if byte > c" " and byte != c"." and not (before == c"." and byte == c"0"):
                    hash = (hash + (byte | 32)) * 0x9E3779B1U
                before = byte
            hashes[i] = hash
        return result
