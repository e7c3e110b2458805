"""Counting keys that lie in a window [low, low + 2**bits), where a key's offset is its index.

`count` checks each block before it adds any of it, and stops at the first block that holds a key
outside the window or a value that is no key. It returns the row where it stopped.
"""

import numpy as np

cimport numpy as cnp
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from . cimport simd
from .blocks cimport Labels, Rows, add_ones, add_weights, prefetch_rows, read_offsets, view_rows
from .counters cimport Counters, Misses

cnp.import_array()

cdef enum:
    # Memory is only fetched while rows are added. Short blocks keep the pauses between that short too.
    BLOCK = 128  # at most the BLOCK of blocks.pxd, which sizes the buffers there
    AHEAD = 512
    CACHE_LINE = 64
    BYTE_BLOCK = 256
    BINARY_BLOCK = 31 * 1024
    # Runs are looked for afresh after this many rows.
    RUN_ROWS = 1 << 17
    # From this window up, 32-bit counters would leave the second-level cache.
    BYTE_COUNTER_BITS = 16
    # Lanes keep a repeating class from stalling the loop, while they fit in the cache.
    MAX_COUNTERS_IN_LANES = 1 << 16
    # count_plain guesses its window from this many rows at either end.
    SAMPLED_ROWS = 1024
    MAX_PLAIN_BITS = 15
    MAX_PLAIN_MATRIX_BITS = 6


cdef Counters new_counters(Py_ssize_t planes, Py_ssize_t items, Py_ssize_t rows, bint weighted):
    """Counters for about so many rows."""
    cdef bint in_lanes = planes * items <= MAX_COUNTERS_IN_LANES and 16 * planes * items <= rows
    return Counters.__new__(Counters, planes, items, 4 if in_lanes else 1, weighted)


cdef inline simd.Keys keys_from(const Labels* labels, Py_ssize_t row) noexcept nogil:
    cdef simd.Keys keys
    keys.data, keys.kind = labels.data + row * labels.width, labels.kind
    return keys


cdef class Window:
    cdef readonly Counters counters
    cdef readonly int64_t low
    cdef readonly int bits

    cdef Rows view(self, cnp.ndarray true, cnp.ndarray pred, cnp.ndarray weight, Py_ssize_t row) except *:
        if not 0 <= row <= len(true) or (weight is not None) != self.counters.weighted:
            raise ValueError("The rows do not suit these counters.")
        return view_rows(true, pred, weight)

    cdef inline bint read(self, const Rows* rows, Py_ssize_t row, Py_ssize_t n, uint32_t* true,
                          uint32_t* pred) noexcept nogil:
        return (read_offsets(&rows.true, row, n, self.low, self.bits, true)
                and read_offsets(&rows.pred, row, n, self.low, self.bits, pred))

    cdef inline simd.Layout layout(self) noexcept nogil:
        cdef simd.Layout at
        at.counters, at.lane = self.counters.data, self.counters.lane
        at.low, at.bits = self.low, self.bits
        return at

    cdef inline void add(self, const Rows* rows, Py_ssize_t row, const uint32_t* slots,
                         Py_ssize_t n) noexcept nogil:
        if rows.weight == NULL:
            add_ones(<uint32_t*>self.counters.data, self.counters.lane, slots, n, rows, row + AHEAD)
        else:
            add_weights(<double*>self.counters.data, self.counters.lane, slots, rows.weight + row, n,
                        rows, row + AHEAD)


cdef class Matrix(Window):
    """One counter for each (true, predicted) cell."""

    def __cinit__(self, int64_t low, int bits, Py_ssize_t rows, bint weighted):
        if not 1 <= bits <= 15:
            raise ValueError("A matrix has 1 to 15 bits a side.")
        self.low, self.bits = low, bits
        self.counters = new_counters(1, <Py_ssize_t>1 << 2 * bits, rows, weighted)

    def count(self, cnp.ndarray true, cnp.ndarray pred, cnp.ndarray weight, Py_ssize_t row):
        cdef Rows rows = self.view(true, pred, weight, row)
        cdef uint32_t cells[BLOCK]
        cdef Py_ssize_t n
        with nogil:
            if rows.true.width == rows.pred.width == 1 and rows.weight == NULL and self.low == 0:
                row = self.count_bytes(&rows, self.count_binary(&rows, row))
            else:
                row += simd.loops.stream_cells(keys_from(&rows.true, row), keys_from(&rows.pred, row),
                                               rows.weight + row if rows.weight else NULL,
                                               rows.true.size - row, self.layout())
            while row < rows.true.size:
                n = min(<Py_ssize_t>BLOCK, rows.true.size - row)
                if not self.read_cells(&rows, row, n, cells):
                    break
                self.add(&rows, row, cells, n)
                row += n
        return row

    cdef inline bint read_cells(self, const Rows* rows, Py_ssize_t row, Py_ssize_t n,
                                uint32_t* cells) noexcept nogil:
        cdef uint32_t t[BLOCK]
        cdef uint32_t p[BLOCK]
        if rows.true.kind == rows.pred.kind == simd.KIND_INT64:
            return not simd.loops.int64_cells(
                <int64_t*>rows.true.data + row, <int64_t*>rows.pred.data + row, n, self.low, self.bits, cells
            ) >> self.bits
        if not self.read(rows, row, n, t, p):
            return False
        simd.loops.cells(t, p, n, self.bits, cells)
        return True

    cdef Py_ssize_t count_binary(self, const Rows* rows, Py_ssize_t row) noexcept nogil:
        """While every byte is 0 or 1, three sums give the four cells."""
        cdef uint32_t* counters = <uint32_t*>self.counters.data
        cdef simd.Ones ones
        cdef Py_ssize_t n, side = 1 << self.bits
        while row < rows.true.size:
            n = min(<Py_ssize_t>BINARY_BLOCK, rows.true.size - row)
            if simd.loops.sum_along(<uint8_t*>rows.true.data + row, <uint8_t*>rows.pred.data + row, n, &ones):
                break
            counters[0] += n - ones.in_true - ones.in_pred + ones.in_both
            counters[1] += ones.in_pred - ones.in_both
            counters[side] += ones.in_true - ones.in_both
            counters[side + 1] += ones.in_both
            row += n
        return row

    cdef Py_ssize_t count_bytes(self, const Rows* rows, Py_ssize_t row) noexcept nogil:
        """Bytes make 16-bit cells, twice as many to a vector, and masks have runs to count in bulk."""
        cdef uint32_t* counters = <uint32_t*>self.counters.data
        cdef uint16_t cells[BYTE_BLOCK]
        cdef const uint8_t* true = <uint8_t*>rows.true.data
        cdef const uint8_t* pred = <uint8_t*>rows.pred.data
        cdef Py_ssize_t n, line, next_try = row, lane = self.counters.lane
        cdef int bits = self.bits
        if bits > 8 or rows.true.kind == simd.KIND_BOOL or rows.pred.kind == simd.KIND_BOOL:
            return row
        cdef uint8_t too_high = <uint8_t>(0xFF << bits)
        if rows.true.kind == simd.KIND_INT8 or rows.pred.kind == simd.KIND_INT8:
            too_high |= 0x80  # the sign
        while row < rows.true.size:
            if row >= next_try:
                n = min(<Py_ssize_t>RUN_ROWS, rows.true.size - row)
                next_try = row + RUN_ROWS
                row += simd.loops.count_runs(true + row, pred + row, n, bits, too_high, counters, lane)
                if row == next_try:
                    continue
            n = min(<Py_ssize_t>BYTE_BLOCK, rows.true.size - row)
            if simd.loops.byte_cells(true + row, pred + row, n, bits, cells) & too_high:
                break
            for line in range(BYTE_BLOCK // CACHE_LINE):
                prefetch_rows(rows, row + 2 * AHEAD + line * CACHE_LINE)
            add_ones(counters, lane, cells, n, NULL, 0)
            row += n
        return row

    def cells(self):
        """The true keys, the predicted keys and the counts of the occupied cells, in order."""
        cells, counts = self.counters.occupied(0)
        return (cells >> self.bits) + self.low, (cells & (1 << self.bits) - 1) + self.low, counts[0]

    def forget(self, int64_t true):
        """Takes back the rows with this true key."""
        cdef Py_ssize_t lane, start, side = 1 << self.bits
        for lane in range(self.counters.lanes):
            start = lane * self.counters.lane + (true - self.low) * side
            self.counters.storage[start:start + side] = -0.0 if self.counters.weighted else 0

    def add_cells(self, true, pred, counts):
        self.counters.add((true - self.low) << self.bits | (pred - self.low), [counts])

    def classes(self):
        """The keys that occur, in order, and their rows of tp, fp and fn."""
        cdef Py_ssize_t lane, side = 1 << self.bits
        cdef Counters matrix = self.counters, margins = Counters(3, side, 1, matrix.weighted)
        for lane in range(matrix.lanes):
            if matrix.weighted:
                add_margins(<double*>matrix.data + lane * matrix.lane, side, <double*>margins.data)
            else:
                add_margins(<uint32_t*>matrix.data + lane * matrix.lane, side, <uint32_t*>margins.data)
        return margins.occupied(self.low)


ctypedef fused counter_t:
    uint32_t
    double


cdef void add_margins(const counter_t* matrix, Py_ssize_t side, counter_t* margins) noexcept nogil:
    cdef Py_ssize_t true, pred
    cdef counter_t missed
    for true in range(side):
        margins[true] += matrix[true * side + true]
        missed = margins[2 * side + true]
        for pred in range(true):
            margins[side + pred] += matrix[true * side + pred]
            missed += matrix[true * side + pred]
        for pred in range(true + 1, side):
            margins[side + pred] += matrix[true * side + pred]
            missed += matrix[true * side + pred]
        margins[2 * side + true] = missed


cdef inline void add_with_carry(uint8_t* low_bytes, uint32_t* counters, const uint32_t* slots, Py_ssize_t n,
                                const Rows* rows, Py_ssize_t ahead) noexcept nogil:
    """Counts in bytes, a quarter of the memory, and reaches for a wide counter once in 256 times."""
    cdef Py_ssize_t i
    cdef uint32_t slot
    for i in range(n):
        if i & 7 == 0 and rows != NULL:
            prefetch_rows(rows, ahead + i)
        slot = slots[i]
        low_bytes[slot] += 1
        if low_bytes[slot] == 0:
            counters[slot] += 256


cdef class Classes(Window):
    """Three counters for each class: one increment for a hit, and two for a miss."""

    def __cinit__(self, int64_t low, int bits, Py_ssize_t rows, bint weighted):
        if not 1 <= bits <= 30:
            raise ValueError("A window of classes has 1 to 30 bits.")
        self.low, self.bits = low, bits
        self.counters = new_counters(3, <Py_ssize_t>1 << bits, rows, weighted)

    def count(self, cnp.ndarray true, cnp.ndarray pred, cnp.ndarray weight, Py_ssize_t row,
              Misses misses=None):
        """`misses` gets the offsets of the rows that differ."""
        cdef Rows rows = self.view(true, pred, weight, row)
        cdef uint32_t unkept[2][BLOCK]
        cdef double unkept_weights[BLOCK]
        cdef simd.Missed block_misses
        cdef simd.Missed* kept = NULL
        cdef double* weights = unkept_weights
        cdef uint8_t* low_bytes = self.low_bytes()
        cdef Py_ssize_t n
        block_misses.of_true, block_misses.of_pred = unkept[0], unkept[1]
        if misses is not None:
            misses.reserve(rows.true.size - row, weight is not None)
            kept, weights = &misses.rows, misses.weights
        with nogil:
            if rows.weight == NULL and low_bytes == NULL:
                row += simd.loops.stream_classes(
                    keys_from(&rows.true, row), keys_from(&rows.pred, row), rows.true.size - row,
                    self.layout(), kept
                )
            while row < rows.true.size:
                n, block_misses.size = min(<Py_ssize_t>BLOCK, rows.true.size - row), 0
                if not self.count_block(&rows, row, n, low_bytes, kept if kept else &block_misses, weights):
                    break
                row += n
        return row

    cdef inline bint count_block(self, const Rows* rows, Py_ssize_t row, Py_ssize_t n, uint8_t* low_bytes,
                                 simd.Missed* missed, double* missed_weights) noexcept nogil:
        cdef uint32_t t[BLOCK]
        cdef uint32_t p[BLOCK]
        cdef uint32_t slots[BLOCK]
        cdef uint32_t* counters = <uint32_t*>self.counters.data
        cdef uint32_t* wrong = missed.of_pred + missed.size
        cdef Py_ssize_t i, misses, fp = <Py_ssize_t>1 << self.bits
        if not self.read(rows, row, n, t, p):
            return False
        misses = simd.loops.class_slots(t, p, n, self.bits, slots, missed.of_true + missed.size, wrong)
        if low_bytes != NULL:
            add_with_carry(low_bytes, counters, slots, n, rows, row + AHEAD)
            add_with_carry(low_bytes + fp, counters + fp, wrong, misses, NULL, 0)
        elif rows.weight == NULL:
            self.add(rows, row, slots, n)
            add_ones(counters + fp, self.counters.lane, wrong, misses, NULL, 0)
        else:
            self.add(rows, row, slots, n)
            for i in range(n):
                p[i] ^= t[i]
            missed_weights += missed.size
            for i in range(simd.loops.where(p, n, slots)):
                missed_weights[i] = rows.weight[row + slots[i]]
            add_weights(<double*>self.counters.data + fp, self.counters.lane, wrong, missed_weights, misses,
                        NULL, 0)
        missed.size += misses
        return True

    cdef uint8_t* low_bytes(self) except? NULL:
        if self.counters.weighted or self.counters.lanes > 1 or self.bits < BYTE_COUNTER_BITS:
            return NULL
        if self.counters.low_bytes is None:
            self.counters.low_bytes = np.zeros(self.counters.storage.size, np.uint8)
        return <uint8_t*>cnp.PyArray_DATA(self.counters.low_bytes)

    def classes(self):
        """The keys that occur, in order, and their rows of tp, fp and fn."""
        return self.counters.occupied(self.low)

    def add_classes(self, keys, counts):
        self.counters.add(keys - self.low, counts)


cdef uint64_t sampled_bits(const Labels* labels) noexcept nogil:
    """The OR of the keys at both ends of a column."""
    cdef uint32_t unused[SAMPLED_ROWS]
    cdef Py_ssize_t n = min(<Py_ssize_t>SAMPLED_ROWS, labels.size)
    cdef const char* last = labels.data + (labels.size - n) * labels.width
    cdef uint64_t seen = simd.loops.offsets[<int>labels.kind](labels.data, n, 0, unused)
    if n < labels.size:
        seen |= simd.loops.offsets[<int>labels.kind](last, n, 0, unused)
    return seen


cdef inline bint is_plain(data):
    if not cnp.PyArray_CheckExact(data) or cnp.PyArray_NDIM(data) != 1 or not cnp.PyArray_ISCARRAY_RO(data):
        return False
    return cnp.PyArray_ISINTEGER(data) or cnp.NPY_BOOL == cnp.PyArray_TYPE(data) or (
        cnp.PyArray_TYPE(data) in (cnp.NPY_FLOAT32, cnp.NPY_FLOAT64)
    )


def count_plain(true, pred, Py_ssize_t max_rows):
    """The keys and counts of two flat, packed arrays of small class numbers, in one step.

    None for any other objects, for no rows or more than `max_rows`, and if a label is outside the window.
    """
    if not (is_plain(true) and is_plain(pred)):
        return None
    cdef Py_ssize_t size = cnp.PyArray_DIM(true, 0)
    if size != cnp.PyArray_DIM(pred, 0) or not 0 < size <= min(max_rows, 1 << 30):
        return None
    cdef Rows rows = view_rows(true, pred, None)
    cdef uint64_t seen = sampled_bits(&rows.true) | sampled_bits(&rows.pred)
    if seen >> MAX_PLAIN_BITS:
        return None
    cdef int bits = 1
    while seen >> bits:
        bits += 1
    if bits <= MAX_PLAIN_MATRIX_BITS and 4 << 2 * bits <= size:
        kernel = Matrix.__new__(Matrix, 0, bits, size, False)
    else:
        kernel = Classes.__new__(Classes, 0, bits, size, False)
    return kernel.classes() if kernel.count(true, pred, None, 0) == size else None
