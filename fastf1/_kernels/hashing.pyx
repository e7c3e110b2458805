"""Counting keys of any spread, through a hash table that numbers them as they first come.

`count` stops at the first block that might not fit, or that holds a value that is no key, and
returns the row where it stopped.
"""

import os

import numpy as np

cimport numpy as cnp
from libc.stdint cimport int64_t, uint32_t, uintptr_t

from . cimport simd
from .blocks cimport (
    BLOCK,
    Labels,
    Rows,
    add_ones,
    add_weights,
    prefetch_rows,
    read_keys,
    view_labels,
    view_rows,
    view_weights,
)
from .compiler cimport prefetch
from .counters cimport Misses

cnp.import_array()

# No input can be built to collide. Results do not depend on it, as codes follow the rows.
seed = int.from_bytes(os.urandom(8), "little")

cpdef enum:
    MAX_COLUMNS = 10

cdef enum:
    MAX_ENTRIES = 1 << 30
    # A table of more entries than this misses the cache, and is worth fetching ahead.
    CACHED_ENTRIES = 1 << 15
    TRIED_SLOTS = 3
    # The counters of a class. Hits alternate between two, or a frequent class would stall the loop.
    TP = 0
    FP = 1
    FN = 2
    MORE_TP = 3
    PLANES = 4


cdef struct Table:
    uint32_t* slots  # open addressing, at most half full: a code plus one, or 0
    int64_t* keys  # `width` keys for each code
    Py_ssize_t size, capacity, width
    int bits


cdef inline uint32_t probe(Table* table, const int64_t** columns, Py_ssize_t width, Py_ssize_t i,
                           uint32_t slot) noexcept nogil:
    cdef uint32_t entry
    cdef int64_t differs
    cdef Py_ssize_t column
    while True:
        entry = table.slots[slot]
        if entry == 0:
            for column in range(width):
                table.keys[table.size * width + column] = columns[column][i]
            table.size += 1
            table.slots[slot] = table.size
            return table.size - 1
        differs = 0
        for column in range(width):
            differs |= table.keys[(entry - 1) * width + column] ^ columns[column][i]
        if differs == 0:
            return entry - 1
        slot = (slot + 1) & ((<uint32_t>1 << table.bits) - 1)


cdef inline int64_t try_slot(const Table* table, const int64_t** columns, Py_ssize_t width, Py_ssize_t row,
                             uint32_t slot, uint32_t* codes) noexcept nogil:
    """Takes the slot's code for the row. Returns the row's first key if that is right, else another.

    It takes no branch: whether a key lies in a slot cannot be predicted.
    """
    cdef uint32_t code = table.slots[slot]
    cdef Py_ssize_t column
    cdef int64_t differs = 0
    code -= code != 0  # an empty slot reads as code 0, whose keys then differ or are right anyway
    codes[row] = code
    if width == 1:
        return table.keys[code]
    for column in range(width):
        differs |= table.keys[code * width + column] ^ columns[column][row]
    return columns[0][row] ^ differs


cdef inline void find_codes_of_width(Table* shared, const int64_t** columns, Py_ssize_t width, Py_ssize_t n,
                                     uint32_t* codes, const Rows* coming, Py_ssize_t ahead) noexcept nogil:
    cdef Table table = shared[0]  # a copy stays in registers
    cdef uint32_t homes[BLOCK]
    cdef uint32_t unfound[BLOCK]
    cdef int64_t found[BLOCK]
    cdef uint32_t row, slot, mask = (<uint32_t>1 << table.bits) - 1
    cdef Py_ssize_t i = 0, j, left, step
    simd.loops.hashes(columns, width, n, seed, table.bits, homes)
    if table.size > CACHED_ENTRIES:
        for j in range(n):
            prefetch(<uintptr_t>(table.slots + homes[j]))
    if n and table.size == 0:
        probe(&table, columns, width, 0, homes[0])
    while i + 8 <= n:
        if coming != NULL:
            prefetch_rows(coming, ahead + i)
        for j in range(8):
            found[i + j] = try_slot(&table, columns, width, i + j, homes[i + j], codes)
        i += 8
    for j in range(i, n):
        found[j] = try_slot(&table, columns, width, j, homes[j], codes)
    n = simd.loops.differing(found, columns[0], n, unfound)
    for step in range(1, TRIED_SLOTS):
        left = 0
        for i in range(n):
            row = unfound[left] = unfound[i]
            slot = (homes[row] + step) & mask
            left += try_slot(&table, columns, width, row, slot, codes) != columns[0][row]
        n = left
    for i in range(n):
        codes[unfound[i]] = probe(&table, columns, width, unfound[i], homes[unfound[i]])
    shared.size = table.size


cdef void find_codes(Table* table, const int64_t** columns, Py_ssize_t n, uint32_t* codes,
                     const Rows* coming, Py_ssize_t ahead) noexcept nogil:
    """The code of each of up to BLOCK rows, for which the table has room. A constant width unrolls loops.

    Meanwhile it fetches the rows of `coming`, if there are any, from `ahead` on.
    """
    if table.width == 1:
        find_codes_of_width(table, columns, 1, n, codes, coming, ahead)
    elif table.width == 2:
        find_codes_of_width(table, columns, 2, n, codes, coming, ahead)
    elif table.width == 3:
        find_codes_of_width(table, columns, 3, n, codes, coming, ahead)
    else:
        find_codes_of_width(table, columns, table.width, n, codes, coming, ahead)


cdef inline uint32_t home(const Table* table, Py_ssize_t code) noexcept nogil:
    """The first slot to try for an entry: what `hashes` gives for its keys."""
    cdef uint64_t state = seed
    cdef Py_ssize_t column
    for column in range(table.width):
        state = mix(state, table.keys[code * table.width + column])
    return mix(state, 0) >> (64 - table.bits)


cdef void place_all(Table* table) noexcept nogil:
    cdef uint32_t slot
    cdef Py_ssize_t code
    for code in range(table.size):
        if code + 16 < table.size:
            prefetch(<uintptr_t>(table.slots + home(table, code + 16)))
        slot = home(table, code)
        while table.slots[slot]:
            slot = (slot + 1) & ((<uint32_t>1 << table.bits) - 1)
        table.slots[slot] = code + 1


cdef cnp.ndarray extended(cnp.ndarray array, Py_ssize_t rows, fill=0):
    longer = np.full((rows, array.shape[1]), fill, array.dtype)
    longer[:len(array)] = array[:rows]
    return longer


cdef class KeyTable:
    """Numbers tuples of `width` keys from 0 up."""

    cdef Table table
    cdef cnp.ndarray slot_array, key_array

    def __init__(self, Py_ssize_t width):
        if not 1 <= width <= MAX_COLUMNS:
            raise ValueError(f"A key has 1 to {MAX_COLUMNS} columns.")
        self.table.width = width
        self.key_array = np.empty((0, width), np.int64)

    def __len__(self):
        return self.table.size

    cdef int extend_values(self, Py_ssize_t capacity) except -1:
        return 0

    cpdef reserve(self, Py_ssize_t more):
        """Makes room for `more` new entries. A failure keeps the entries, and leaves no room."""
        cdef Py_ssize_t capacity = self.table.size + more
        if capacity <= self.table.capacity:
            return
        if capacity > MAX_ENTRIES:
            raise ValueError("The labels hold more than 2**30 distinct values, which is the limit.")
        # Small tables grow gently, to stay in the cache; large ones double, as copying them is slow.
        capacity = min(capacity + (capacity if capacity > CACHED_ENTRIES else capacity // 8), MAX_ENTRIES)
        self.table.capacity, self.slot_array = 0, None  # the slots go first, which lowers the peak of memory
        self.extend_values(capacity)
        self.key_array = extended(self.key_array, capacity)
        self.table.keys = <int64_t*>cnp.PyArray_DATA(self.key_array)
        self.table.bits = int(2 * capacity - 1).bit_length()
        self.slot_array = np.zeros(<Py_ssize_t>1 << self.table.bits, np.uint32)
        self.table.slots = <uint32_t*>cnp.PyArray_DATA(self.slot_array)
        with nogil:
            place_all(&self.table)
        self.table.capacity = capacity

    def keys(self):
        """One array of keys for each column, indexed by code."""
        return list(self.key_array[:self.table.size].T)

    cdef Py_ssize_t view(self, columns, Labels* labels) except -1:
        cdef Py_ssize_t column
        if len(columns) != self.table.width:
            raise ValueError("The columns do not suit this table.")
        for column in range(self.table.width):
            labels[column] = view_labels(columns[column])
            if labels[column].size != labels[0].size:
                raise ValueError("A kernel takes columns of equal length.")
        return labels[0].size

    cdef bint encode_block(self, const Labels* labels, Py_ssize_t row, Py_ssize_t n,
                           uint32_t* codes) noexcept nogil:
        cdef int64_t buffers[MAX_COLUMNS][BLOCK]
        cdef const int64_t* columns[MAX_COLUMNS]
        cdef Py_ssize_t column
        cdef Rows coming
        coming.true, coming.pred = labels[0], labels[self.table.width - 1]
        if self.table.size + n > self.table.capacity:
            return False
        for column in range(self.table.width):
            columns[column] = read_keys(labels + column, row, n, buffers[column])
            if columns[column] == NULL:
                return False
        find_codes(&self.table, columns, n, codes, &coming, row + BLOCK)
        return True

    def encode(self, *columns):
        """The code of each row of columns whose values are all keys."""
        cdef Labels labels[MAX_COLUMNS]
        cdef Py_ssize_t n, row = 0, size = self.view(columns, labels)
        cdef cnp.ndarray codes = np.empty(size, np.int32)
        cdef uint32_t* out = <uint32_t*>cnp.PyArray_DATA(codes)
        while row < size:
            n = min(<Py_ssize_t>BLOCK, size - row)
            self.reserve(n)
            if not self.encode_block(labels, row, n, out + row):
                raise ValueError("A label is not an integer.")
            row += n
        return codes


cdef class Tuples(KeyTable):
    """The number of rows, and the sum of their weights, for each distinct tuple of keys."""

    cdef cnp.ndarray row_array, weight_array

    def __init__(self, Py_ssize_t width, bint weighted):
        super().__init__(width)
        self.row_array = np.empty((0, 1), np.int64)
        self.weight_array = np.empty((0, 1)) if weighted else None

    cdef int extend_values(self, Py_ssize_t capacity) except -1:
        self.row_array = extended(self.row_array, capacity)
        if self.weight_array is not None:
            self.weight_array = extended(self.weight_array, capacity)
        return 0

    def count(self, tuple columns, cnp.ndarray weight, Py_ssize_t row):
        cdef Labels labels[MAX_COLUMNS]
        cdef uint32_t codes[BLOCK]
        cdef Py_ssize_t i, n, size = self.view(columns, labels)
        cdef const double* weights = view_weights(weight, size)
        if row < 0 or (weight is None) != (self.weight_array is None):
            raise ValueError("The rows do not suit this table.")
        cdef int64_t* rows = <int64_t*>cnp.PyArray_DATA(self.row_array)
        cdef double* sums = NULL if weight is None else <double*>cnp.PyArray_DATA(self.weight_array)
        with nogil:
            while row < size:
                n = min(<Py_ssize_t>BLOCK, size - row)
                if not self.encode_block(labels, row, n, codes):
                    break
                for i in range(n):
                    rows[codes[i]] += 1
                if sums != NULL:
                    add_weights(sums, 0, codes, weights + row, n, NULL, 0)
                row += n
        return row

    def rows(self):
        return self.row_array[:self.table.size, 0]

    def weights(self):
        return None if self.weight_array is None else self.weight_array[:self.table.size, 0]

    def add(self, columns, rows, weights):
        """Adds totals that were counted elsewhere."""
        codes = self.encode(*[np.ascontiguousarray(column) for column in columns])
        np.add.at(self.rows(), codes, rows)
        if self.weight_array is not None:
            np.add.at(self.weights(), codes, weights)


cdef class HashedClasses(KeyTable):
    """Three counters for each class. A prediction is looked up only where it is wrong."""

    cdef cnp.ndarray counter_array

    def __init__(self, bint weighted):
        super().__init__(1)
        self.counter_array = np.empty((0, PLANES), np.float64 if weighted else np.uint32)

    cdef int extend_values(self, Py_ssize_t capacity) except -1:
        self.counter_array = extended(self.counter_array, capacity, -0.0)  # untouched, as in Counters
        return 0

    def count(self, cnp.ndarray true, cnp.ndarray pred, cnp.ndarray weight, Py_ssize_t row,
              Misses misses=None):
        """`misses` gets the codes of the rows that differ."""
        cdef Rows rows = view_rows(true, pred, weight)
        if not 0 <= row <= rows.true.size or (weight is not None) != (self.counter_array.dtype == np.float64):
            raise ValueError("The rows do not suit this table.")
        cdef void* counters = cnp.PyArray_DATA(self.counter_array)
        cdef simd.Missed* kept = NULL
        cdef double* weights = NULL
        cdef Py_ssize_t n
        if misses is not None:
            misses.reserve(rows.true.size - row, weight is not None)
            kept, weights = &misses.rows, misses.weights
        with nogil:
            while row < rows.true.size:
                n = min(<Py_ssize_t>BLOCK, rows.true.size - row)
                if not count_hashed_block(&self.table, counters, &rows, row, n, kept, weights):
                    break
                row += n
        return row

    def classes(self):
        """The keys that occur, in order, and their rows of tp, fp and fn."""
        keys = self.keys()[0]
        order = keys.argsort()
        counts = np.empty((3, len(order)), np.result_type(self.counter_array, np.int64))
        for plane, values in enumerate(self.counters()):
            counts[plane] = values[order]
        return keys[order], counts

    def counters(self):
        """The rows of tp, fp and fn as they lie in the table, in the order of `keys`."""
        planes = self.counter_array[:self.table.size].T
        planes[TP] += planes[MORE_TP]
        planes[MORE_TP] = -0.0
        return planes[:MORE_TP]

    def add_classes(self, keys, counts):
        codes = self.encode(keys)
        for plane, values in zip(self.counters(), counts):
            np.add.at(plane, codes, values.astype(plane.dtype, copy=False))


cdef bint count_hashed_block(Table* table, void* counters, const Rows* rows, Py_ssize_t row, Py_ssize_t n,
                             simd.Missed* kept, double* kept_weights) noexcept nogil:
    cdef int64_t true_buffer[BLOCK]
    cdef int64_t pred_buffer[BLOCK]
    cdef uint32_t codes[BLOCK]
    cdef uint32_t slots[BLOCK]
    cdef uint32_t wrong_codes[BLOCK]
    cdef uint32_t places[BLOCK]
    cdef double unkept_weights[BLOCK]
    cdef double* weights = kept_weights + kept.size if kept_weights else &unkept_weights[0]
    cdef const int64_t* true = read_keys(&rows.true, row, n, true_buffer)
    cdef const int64_t* pred = read_keys(&rows.pred, row, n, pred_buffer)
    cdef const int64_t* wrong = pred_buffer
    cdef Py_ssize_t i, misses
    if true == NULL or pred == NULL or table.size + 2 * n > table.capacity:
        return False
    misses = simd.loops.differing(true, pred, n, places)
    find_codes(table, &true, n, codes, rows, row + BLOCK)
    for i in range(n):
        slots[i] = PLANES * codes[i] + MORE_TP * (<uint32_t>i & 1)
    for i in range(misses):
        pred_buffer[i] = pred[places[i]]
        slots[places[i]] = PLANES * codes[places[i]] + FN
    find_codes(table, &wrong, misses, wrong_codes, NULL, 0)
    if kept != NULL:
        for i in range(misses):
            kept.of_true[kept.size + i], kept.of_pred[kept.size + i] = codes[places[i]], wrong_codes[i]
        kept.size += misses
    for i in range(misses):
        wrong_codes[i] = PLANES * wrong_codes[i] + FP
    if rows.weight == NULL:
        add_ones(<uint32_t*>counters, 0, slots, n, NULL, 0)
        add_ones(<uint32_t*>counters, 0, wrong_codes, misses, NULL, 0)
    else:
        for i in range(misses):
            weights[i] = rows.weight[row + places[i]]
        add_weights(<double*>counters, 0, slots, rows.weight + row, n, rows, row + BLOCK)
        add_weights(<double*>counters, 0, wrong_codes, weights, misses, NULL, 0)
    return True
