"""The memory that kernels count into, and how it is read back."""

import numpy as np

from libc.stdint cimport int64_t, uint32_t, uint64_t

from .compiler cimport load64

cnp.import_array()

cdef enum:
    # Lanes are padded so that the copies of one counter do not compete for one cache set.
    PADDING = 80

ctypedef fused counter_t:
    uint32_t
    double


cdef inline bint touched(const counter_t* counter) noexcept nogil:
    if counter_t is double:
        return load64(counter) != <uint64_t>1 << 63
    else:
        return counter[0] != 0


cdef Py_ssize_t mark_occupied(const counter_t* data, Py_ssize_t n, char* marks) noexcept nogil:
    cdef Py_ssize_t i, marked = 0
    for i in range(n):
        marks[i] |= touched(data + i)
        marked += marks[i]
    return marked


cdef void gather(const counter_t* data, const int64_t* items, Py_ssize_t n, bint add,
                 void* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        if counter_t is double:
            (<double*>out)[i] = data[items[i]] + ((<double*>out)[i] if add else -0.0)
        else:
            (<int64_t*>out)[i] = data[items[i]] + ((<int64_t*>out)[i] if add else 0)


cdef class Counters:
    """`planes` counters for each of `items` things, in 1 or 4 lanes that are summed when read.

    Without weights they are 32 bits wide, so the caller adds fewer than 2**32 rows. With weights they
    start at -0.0, which no sum gives back: that tells a class of weight 0 from one that never came.
    """

    def __cinit__(self, Py_ssize_t planes, Py_ssize_t items, Py_ssize_t lanes, bint weighted):
        if lanes not in (1, 4) or not 0 < planes * items < 4294967296:
            raise ValueError("Counters come in 1 or 4 lanes of fewer than 2**32.")
        self.planes, self.items, self.lanes, self.weighted = planes, items, lanes, weighted
        self.lane = planes * items + PADDING if lanes > 1 else 0
        cdef cnp.npy_intp size = max(planes * items, lanes * self.lane)
        self.storage = np.full(size, -0.0) if weighted else cnp.PyArray_ZEROS(1, &size, cnp.NPY_UINT32, 0)
        self.data = cnp.PyArray_DATA(self.storage)

    cdef int flush(self) except -1:
        """Moves what a kernel has counted in `low_bytes` to the counters proper."""
        if self.low_bytes is not None:
            np.add(self.storage, self.low_bytes, out=self.storage)
            self.low_bytes = None
        return 0

    def merge(self, Counters other not None):
        """Adds counters of the same layout."""
        other.flush()
        np.add(self.storage, other.storage, out=self.storage)

    def add(self, items, counts):
        """Adds counts[:, i] to items[i]. No item comes twice."""
        planes = self.storage[:self.planes * self.items].reshape(self.planes, self.items)
        for plane, values in zip(planes, counts):
            np.add.at(plane, items, values.astype(plane.dtype, copy=False))

    cdef tuple occupied(self, long long first):
        """The items that any row reached, numbered from `first`, and their counts in 64 bits."""
        cdef cnp.npy_intp shape[2]
        cdef Py_ssize_t lane, plane, start, i, n = 0
        self.flush()
        shape[0] = self.items
        cdef cnp.ndarray mark_array = cnp.PyArray_ZEROS(1, shape, cnp.NPY_BOOL, 0)
        cdef char* marks = <char*>cnp.PyArray_DATA(mark_array)
        for lane in range(self.lanes):
            for plane in range(self.planes):
                start = lane * self.lane + plane * self.items
                if self.weighted:
                    n = mark_occupied(<double*>self.data + start, self.items, marks)
                else:
                    n = mark_occupied(<uint32_t*>self.data + start, self.items, marks)

        shape[0], shape[1] = self.planes, n
        cdef cnp.ndarray item_array = cnp.PyArray_EMPTY(1, shape + 1, cnp.NPY_INT64, 0)
        cdef cnp.ndarray counts = cnp.PyArray_EMPTY(
            2, shape, cnp.NPY_FLOAT64 if self.weighted else cnp.NPY_INT64, 0
        )
        cdef int64_t* items = <int64_t*>cnp.PyArray_DATA(item_array)
        cdef void* out
        cdef Py_ssize_t found = 0
        i = 0
        while found < n:
            items[found] = i
            found += marks[i]
            i += 1
        for lane in range(self.lanes):
            for plane in range(self.planes):
                start = lane * self.lane + plane * self.items
                out = cnp.PyArray_GETPTR2(counts, plane, 0)
                if self.weighted:
                    gather(<double*>self.data + start, items, n, lane, out)
                else:
                    gather(<uint32_t*>self.data + start, items, n, lane, out)
        if first:
            for i in range(n):
                items[i] += first
        return item_array, counts


cdef class Misses:
    """Each wrong prediction as it comes: one kernel's two class numbers, and the weight if there is one.

    Room for all the `expected` rows is set aside at once. The system only gives the pages that are used.
    """

    def __cinit__(self, Py_ssize_t expected, bint weighted):
        self.expected, self.weighted = min(expected, 1 << 25), weighted
        self.arrays = [np.empty(0, dtype) for dtype in (np.uint32, np.uint32, np.float64)[:2 + weighted]]

    cdef int reserve(self, Py_ssize_t more, bint weighted) except -1:
        cdef Py_ssize_t size = self.rows.size, capacity = max(self.expected, 2 * size + more)
        if weighted != self.weighted:
            raise ValueError("The rows do not suit these misses.")
        if size + more <= self.capacity:
            return 0
        longer = [np.empty(capacity, array.dtype) for array in self.arrays]
        for new, old in zip(longer, self.arrays):
            new[:size] = old[:size]
        self.arrays, self.capacity = longer, capacity
        self.rows.of_true = <uint32_t*>cnp.PyArray_DATA(longer[0])
        self.rows.of_pred = <uint32_t*>cnp.PyArray_DATA(longer[1])
        self.weights = <double*>cnp.PyArray_DATA(longer[2]) if weighted else NULL
        return 0

    def take(self):
        """Gives up the true classes, the predicted classes and the weights or None, and starts afresh."""
        taken, size = self.arrays, self.rows.size
        self.arrays, self.capacity, self.rows.size = [np.empty(0, array.dtype) for array in taken], 0, 0
        for array in taken:
            array.resize(size, refcheck=False)  # in place: nothing else has seen it
        return taken[0], taken[1], taken[2] if self.weighted else None
