"""Counting the hits of ranked lists, by rank and by the number of true labels.

A row's labels go into a small hash table, under a stamp of the row and side that named them. That finds
hits and repeats in one visit to each entry, and takes no memory for the labels that are absent. Short rows
are matched in vector registers instead, and counted by their pattern of hits.
"""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t, uint64_t

from . cimport hashing, simd
from .blocks cimport view_weights
from .compiler cimport read_index
from .hashing cimport mix
from .sets cimport SHORT_ROW, Row, Side, match_short_row, read_row, view_side

cnp.import_array()

cdef enum:
    PATTERNS = 256  # of hits in a short row
    # So sparse a table that a short row seldom meets a collision, and still in the first-level cache.
    LEAST_BITS = 10


cdef struct Slot:
    int64_t label
    uint64_t stamp


cdef struct Table:
    Slot* slots
    uint64_t mask, seed
    int shift


cdef struct Cell:
    int64_t hits
    # Summed over those hits: the hits above them in their ranking, and the gains of those.
    int64_t hits_above, gain_above


cdef inline Slot* find_slot(Table table, int64_t label, uint64_t stamp) noexcept nogil:
    """The slot of a label. Those with an older stamp are free."""
    cdef uint64_t place = mix(table.seed, label) * 0x9E3779B97F4A7C15ULL >> table.shift
    # One branch, which is seldom taken: whether a label is there already cannot be predicted.
    while (table.slots[place].label ^ label) & -<int64_t>(table.slots[place].stamp >= stamp):
        place = (place + 1) & table.mask
    return table.slots + place


cdef inline uint64_t mark(Table table, Row row, int64_t i, uint64_t oldest, uint64_t stamp) noexcept nogil:
    """Stamps the label of an entry, and returns the stamp that its slot had."""
    cdef int64_t label = read_index(row.labels, row.wide, i)
    cdef Slot* slot = find_slot(table, label, oldest)
    cdef uint64_t before = slot.stamp
    slot.label, slot.stamp = label, stamp
    return before


cdef inline void add_hit(Cell* cell, Cell* above, int64_t gain, int64_t hit, int64_t rows) noexcept nogil:
    """Adds one rank of `rows` like samples. `above` keeps their hits so far; `hit` is 0 or 1."""
    cell.hits += rows & -hit
    cell.hits_above += rows * above.hits_above & -hit
    cell.gain_above += rows * above.gain_above & -hit
    above.hits_above += hit
    above.gain_above += gain & -hit


@cython.final
cdef class RankCounters:
    """Counters for as many ranks as there are `gains`, the whole numbers that a hit at each rank is worth."""

    cdef const int64_t[::1] gains
    cdef bint weighted
    cdef uint64_t stamp
    cdef Table table
    cdef cnp.ndarray slots
    # A group is the samples with one number of true labels. `groups` maps that number to its index plus one.
    cdef int64_t[::1] groups
    cdef Py_ssize_t n_groups
    cdef int64_t[::1] rows
    cdef int64_t[:, :, ::1] cells
    cdef double[:, ::1] weights  # of each group's hits by rank, and then of its samples
    # Short rows wait here, by their number of true labels and then their hits.
    cdef int64_t pattern_rows[(SHORT_ROW + 1) * PATTERNS]
    cdef double pattern_weights[(SHORT_ROW + 1) * PATTERNS]

    def __cinit__(self, const int64_t[::1] gains not None, bint weighted):
        if gains.shape[0] == 0:
            raise ValueError("Expected at least one rank.")
        self.gains, self.weighted = gains, weighted
        self.groups, self.rows = np.zeros(0, np.int64), np.zeros(1, np.int64)
        self.cells = np.zeros((1, gains.shape[0], 3), np.int64)
        self.weights = np.zeros((1, gains.shape[0] + 1))
        self.make_room(0)

    cdef int make_room(self, int64_t entries) except -1:
        """Makes the table at most a quarter full with a row of this many entries."""
        cdef int bits = max(<int>LEAST_BITS, int(4 * entries).bit_length())
        self.slots = np.zeros((<Py_ssize_t>1 << bits, 2), np.int64)
        self.table = Table(<Slot*>cnp.PyArray_DATA(self.slots), (1ULL << bits) - 1, hashing.seed, 64 - bits)
        return 0

    cdef int new_group(self, int64_t size) except -1:
        if size >= self.groups.shape[0]:
            self.groups = extended(self.groups, 2 * size + 16)
        if self.n_groups == self.rows.shape[0]:
            self.cells = extended(self.cells, 4 * self.n_groups)
            self.weights = extended(self.weights, 4 * self.n_groups)
            self.rows = extended(self.rows, 4 * self.n_groups)
        self.n_groups += 1
        self.groups[size] = self.n_groups
        return 0

    cdef inline Py_ssize_t add_samples(self, int64_t size, int64_t rows, double weight) except -1 nogil:
        """Returns their group."""
        if size >= self.groups.shape[0] or self.groups[size] == 0:
            with gil:
                self.new_group(size)
        cdef Py_ssize_t group = self.groups[size] - 1
        self.rows[group] += rows
        self.weights[group, self.gains.shape[0]] += weight
        return group

    cdef int count_row(self, Row true, Row ranked, double weight) except -1 nogil:
        """Returns 0 if the ranking repeats a label."""
        if <uint64_t>(true.size + ranked.size) > self.table.mask >> 2:
            with gil:
                self.make_room(true.size + ranked.size)
        cdef Table table = self.table  # a copy stays in registers
        cdef uint64_t before, stamp = self.stamp + 2
        cdef int64_t i, size = 0
        self.stamp = stamp
        for i in range(true.size):
            size += mark(table, true, i, stamp, stamp) != stamp
        cdef Py_ssize_t group = self.add_samples(size, 1, weight)
        cdef Cell* cells = <Cell*>&self.cells[group, 0, 0]
        cdef Cell above = Cell(0, 0, 0)
        for i in range(ranked.size):
            before = mark(table, ranked, i, stamp, stamp + 1)
            if before > stamp:
                return 0
            if i < self.gains.shape[0]:
                add_hit(cells + i, &above, self.gains[i], before == stamp, 1)
                if self.weighted:
                    self.weights[group, i] += weight * (before == stamp)
        return 1

    cdef int add_patterns(self) except -1:
        cdef Py_ssize_t pattern, group, rank
        cdef int64_t rows, hit
        cdef Cell above
        for pattern in range((SHORT_ROW + 1) * PATTERNS):
            rows, above = self.pattern_rows[pattern], Cell(0, 0, 0)
            if rows == 0:
                continue
            group = self.add_samples(pattern // PATTERNS, rows, self.pattern_weights[pattern])
            for rank in range(min(<Py_ssize_t>SHORT_ROW, self.gains.shape[0])):
                hit = pattern >> rank & 1
                add_hit(<Cell*>&self.cells[group, rank, 0], &above, self.gains[rank], hit, rows)
                self.weights[group, rank] += self.pattern_weights[pattern] * hit
            self.pattern_rows[pattern], self.pattern_weights[pattern] = 0, 0
        return 0

    def count(self, true_bounds, true_labels, ranked_bounds, ranked_labels, weight):
        """Adds rows, and returns how many. It stops at one that repeats a label or points out of bounds."""
        cdef Side truth = view_side(true_bounds, true_labels)
        cdef Side rankings = view_side(ranked_bounds, ranked_labels)
        cdef Py_ssize_t row = 0, n = truth.bounds.size - 1
        cdef const double* weights = view_weights(weight, n)
        cdef Row true, ranked
        cdef int hits
        if rankings.bounds.size != n + 1 or self.weighted != (weight is not None):
            raise ValueError("The rows do not suit these counters.")
        with nogil:
            while row < n and read_row(&truth, row, &true) and read_row(&rankings, row, &ranked):
                hits = -1
                if max(true.size, ranked.size) <= SHORT_ROW:
                    hits = match_short_row(simd.level, true.labels, true.wide, <int>true.size,
                                           ranked.labels, ranked.wide, <int>ranked.size)
                if hits >= 0:
                    self.pattern_rows[true.size * PATTERNS + hits] += 1
                    if weights != NULL:
                        self.pattern_weights[true.size * PATTERNS + hits] += weights[row]
                elif not self.count_row(true, ranked, 0 if weights == NULL else weights[row]):
                    break
                row += 1
        return row

    def counts(self):
        """By rising number of true labels: that number, the samples, the cells, and any weights."""
        self.add_patterns()
        sizes = np.flatnonzero(self.groups)
        order = np.asarray(self.groups)[sizes] - 1
        weights = np.asarray(self.weights)[order] if self.weighted else None
        return sizes, np.asarray(self.rows)[order], np.asarray(self.cells)[order], weights


cdef extended(view, Py_ssize_t length):
    array = np.asarray(view)
    longer = np.zeros((length, *array.shape[1:]), array.dtype)
    longer[:len(array)] = array
    return longer
