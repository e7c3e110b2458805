"""Numbers the tags in Python's lists of lists, without laying them end to end first."""

import numpy as np

cimport cython
cimport numpy as cnp
from cpython.list cimport PyList_CheckExact
from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Fast_GET_SIZE, PySequence_Fast_ITEMS
from cpython.tuple cimport PyTuple_CheckExact
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t, uintptr_t

from .compiler cimport prefetch

cnp.import_array()

cdef extern from "Python.h":
    bint PyUnicode_CheckExact(PyObject* item)
    bint PyUnicode_IS_COMPACT_ASCII(PyObject* text)
    Py_ssize_t PyUnicode_GET_LENGTH(PyObject* text)
    const uint8_t* PyUnicode_1BYTE_DATA(PyObject* text)

cdef extern from "string.h":
    int memcmp(const void* first, const void* second, size_t size)

cdef enum:
    TEXT_OFFSET = 40  # about where a string's text starts
    RECENT_BITS = 9
    RECENT = 1 << RECENT_BITS


cdef inline bint is_sequence(sentence) noexcept:
    return PyList_CheckExact(sentence) or PyTuple_CheckExact(sentence)


def bounds_of_lists(list sentences not None, as_list):
    """Where each sentence starts, and the last ends. `as_list(sentence, index)` replaces an unusual one."""
    cdef Py_ssize_t index, n = len(sentences)
    cdef int64_t[::1] bounds = np.zeros(n + 1, np.int64)
    for index in range(n):
        with cython.boundscheck(True):
            sentence = sentences[index]
            if not is_sequence(sentence):
                sentence = sentences[index] = list(as_list(sentence, index))
        bounds[index + 1] = bounds[index] + PySequence_Fast_GET_SIZE(sentence)
    return np.asarray(bounds)


cdef struct Recent:
    PyObject* tag
    int32_t key


cdef inline Py_ssize_t slot_of(uint64_t word) noexcept:
    return word * 0x9E3779B97F4A7C15ULL >> (64 - RECENT_BITS)


@cython.final
cdef class TagNumbers:
    """Gives each distinct tag the next key. `tags` lists them. It is for one thread."""

    cdef readonly list tags
    cdef dict keys
    # Most tags are one of a few objects, and the rest are equal to one. `tags` keeps all of those alive.
    cdef Recent by_address[RECENT]
    cdef Recent by_text[RECENT]

    def __cinit__(self):
        self.tags, self.keys = [], {}

    cdef int32_t find(self, PyObject* item) except -1:
        cdef Recent* recent = NULL
        cdef const uint8_t* text
        cdef Py_ssize_t n
        cdef uint64_t sketch
        if PyUnicode_CheckExact(item) and PyUnicode_IS_COMPACT_ASCII(item) and PyUnicode_GET_LENGTH(item) > 2:
            text, n = PyUnicode_1BYTE_DATA(item), PyUnicode_GET_LENGTH(item)
            sketch = <uint64_t>n << 28 | text[0] << 21 | text[2] << 14 | text[n // 2] << 7 | text[n - 1]
            recent = &self.by_text[slot_of(sketch)]
            if recent.tag != NULL and PyUnicode_GET_LENGTH(recent.tag) == n:
                if memcmp(PyUnicode_1BYTE_DATA(recent.tag), text, n) == 0:
                    return recent.key
        tag = <object>item
        try:
            key = self.keys.setdefault(tag, len(self.tags))
        except TypeError:  # it has no hash
            key = len(self.tags)
        if key == len(self.tags):
            self.tags.append(tag)
        cdef PyObject* known = <PyObject*>self.tags[key]
        self.by_address[slot_of(<uintptr_t>known)] = Recent(known, key)
        if recent != NULL and PyUnicode_CheckExact(known):
            recent[0] = Recent(known, key)
        return key

    def keys_of(self, list sentences not None, Py_ssize_t skip, Py_ssize_t size):
        """The keys of `size` tags, from place `skip` of the first sentence on."""
        if skip < 0:
            raise ValueError("A sentence starts at 0.")
        cdef cnp.ndarray keys = np.empty(size, np.int32)
        cdef int32_t* out = <int32_t*>cnp.PyArray_DATA(keys)
        cdef int32_t* end = out + size
        cdef PyObject* item
        cdef const Recent* recent
        cdef Py_ssize_t i
        for sentence in sentences:
            if not is_sequence(sentence):
                raise TypeError("A sentence is a list or a tuple.")
            with cython.critical_section(sentence):
                for i in range(PySequence_Fast_GET_SIZE(sentence) if skip == 0 else 0):
                    prefetch(<uintptr_t>PySequence_Fast_ITEMS(sentence)[i] + TEXT_OFFSET)
                i, skip = skip, 0
                while i < PySequence_Fast_GET_SIZE(sentence) and out < end:
                    item = PySequence_Fast_ITEMS(sentence)[i]
                    recent = &self.by_address[slot_of(<uintptr_t>item)]
                    out[0] = recent.key if recent.tag == item else self.find(item)
                    out += 1
                    i += 1
        if out < end:
            raise ValueError("The sentences changed while they were being counted.")
        return keys
