"""Counting the hits of ranked lists, by rank and by the number of true labels.

A row's labels go into a small hash table, under a stamp of the row and rank that named them. That finds
hits and repeats in one visit to each entry, and takes no memory for the labels that are absent. Short rows
are matched in vector registers instead, and counted by their pattern of hits.
"""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t, uint8_t, uint64_t

from . cimport hashing, simd
from .blocks cimport view_weights
from .compiler cimport read_index
from .floats cimport ScoreMatrix, view_scores
from .hashing cimport mix
from .rank_terms cimport Cell, GainTotals, Moments, Terms, Totals, add_gain, add_hit, keep_greatest
from .score_rows cimport ScoreRow, count_equal, dense_row, score_of, sparse_row
from .sets cimport NEGATIVE_LABEL, SHORT_ROW, Row, Side, match_short_row, read_row, short_row_gains, view_side

cnp.import_array()

cdef enum:
    PATTERNS = 256  # of hits in a short row
    # So sparse a table that a short row seldom meets a collision, and still in the first-level cache.
    MIN_BITS = 10
    KEY_SHIFT = 32


cdef struct Slot:
    int64_t label
    uint64_t stamp


cdef struct Table:
    Slot* slots
    uint64_t mask, seed
    int shift


cdef inline Slot* find_slot(Table table, int64_t label, uint64_t stamp) noexcept nogil:
    """The slot of a label. Those with an older stamp are free."""
    cdef uint64_t place = mix(table.seed, label) * 0x9E3779B97F4A7C15ULL >> table.shift
    # One branch, which is seldom taken: whether a label is there already cannot be predicted.
    while (table.slots[place].label ^ label) & -<int64_t>(table.slots[place].stamp >= stamp):
        place = (place + 1) & table.mask
    return table.slots + place


cdef inline uint64_t mark(Table table, int64_t label, uint64_t oldest, uint64_t stamp) noexcept nogil:
    """Stamps a label, and returns the stamp that its slot had."""
    cdef Slot* slot = find_slot(table, label, oldest)
    cdef uint64_t before = slot.stamp
    slot.label, slot.stamp = label, stamp
    return before


@cython.final
cdef class Ties:
    """The rows that have tied scores, and the scores: a matrix, or the values of CSR rows."""

    cdef const uint8_t[::1] tied
    cdef ScoreMatrix scores
    cdef Side entries
    cdef bint is_sparse
    cdef tuple owners

    def __cinit__(self, const uint8_t[::1] tied not None, scores, bounds=None, columns=None):
        self.tied, self.scores, self.owners = tied, view_scores(scores), (scores, bounds, columns)
        self.is_sparse = bounds is not None
        if self.is_sparse:
            self.entries = view_side(bounds, columns)
            fits = self.entries.bounds.size == tied.shape[0] + 1 and self.scores.columns == 1
        else:
            fits = self.scores.rows == tied.shape[0]
        if not fits or (self.is_sparse and self.scores.rows != self.entries.indices.size):
            raise ValueError("The scores do not suit these rows.")


@cython.final
cdef class RankCounters:
    """The sums of rank_terms.pxd for as many ranks as there are `discounts`, in groups of samples.

    A group is the samples with one number of true labels, or with `by_sample` one sample. Only groups of
    samples without weights keep moments. With `by_key`, rows come in the order of their keys, and a group's
    samples share a key too, which its number of true labels has in its high 32 bits.
    """

    cdef readonly bint met_negative  # a true label below 0, in rankings that were given
    cdef Py_ssize_t k, n_terms
    cdef const double[::1] discounts, reciprocals
    cdef bint weighted, has_gains, by_sample, by_key, has_moments
    cdef uint64_t stamp
    cdef Table table
    cdef cnp.ndarray slots
    cdef int64_t[::1] group_of  # by the number of true labels: the group's index plus one
    cdef Py_ssize_t n_groups, n_closed  # the closed groups take no more samples
    cdef int64_t key
    cdef int64_t[::1] n_true, rows
    cdef double[::1] weights
    cdef double[:, :, ::1] sums  # by group and rank: the terms, and then the moments
    cdef int64_t[::1] hit_ranks
    # Of the row at hand, by rank, with a last place for what is no hit. The first two are 0 between rows.
    cdef double[::1] hits_at, gain_at, ideal_at, score_at
    # Short rows wait here, by their number of true labels and then their hits.
    cdef int64_t pattern_rows[(SHORT_ROW + 1) * PATTERNS]
    cdef double pattern_weights[(SHORT_ROW + 1) * PATTERNS]

    def __cinit__(self, const double[::1] discounts not None, const double[::1] reciprocals not None,
                  bint weighted, bint has_gains=False, bint by_sample=False, bint by_key=False):
        self.k = discounts.shape[0]
        if self.k == 0 or reciprocals.shape[0] != self.k:
            raise ValueError("Expected two weights for each of one or more ranks.")
        self.discounts, self.reciprocals = discounts, reciprocals
        self.weighted, self.has_gains, self.by_sample, self.by_key = weighted, has_gains, by_sample, by_key
        self.has_moments = not (weighted or by_sample)
        cdef Py_ssize_t room = 16 if self.k <= 100 else 1  # for groups
        self.group_of, self.n_true, self.rows = np.zeros((3, room), np.int64)
        self.weights = np.zeros(room)
        self.n_terms, self.hit_ranks = 5 if has_gains else 3, np.empty(self.k, np.int64)
        self.sums = np.zeros((room, self.k, self.n_terms + (10 if has_gains else 4) * self.has_moments))
        self.hits_at, self.gain_at, self.ideal_at, self.score_at = np.zeros((4, self.k + SHORT_ROW))
        self.stamp = 1
        self.make_room(0)

    cdef int make_room(self, int64_t entries) except -1:
        """Makes the table at most a quarter full with a row of this many entries."""
        cdef int bits = max(<int>MIN_BITS, int(4 * entries).bit_length())
        self.slots = np.zeros((<Py_ssize_t>1 << bits, 2), np.int64)
        self.table = Table(<Slot*>cnp.PyArray_DATA(self.slots), (1ULL << bits) - 1, hashing.seed, 64 - bits)
        return 0

    cdef int make_groups(self, int64_t n_true) except -1:
        if n_true >= self.group_of.shape[0]:
            self.group_of = extended(self.group_of, 2 * n_true + 16)
        if self.n_groups == self.rows.shape[0]:
            self.sums = extended(self.sums, 4 * self.n_groups)
            self.weights = extended(self.weights, 4 * self.n_groups)
            self.n_true = extended(self.n_true, 4 * self.n_groups)
            self.rows = extended(self.rows, 4 * self.n_groups)
        return 0

    cdef inline Py_ssize_t add_samples(self, int64_t n_true, int64_t rows, double weight) except -1 nogil:
        """Returns their group."""
        if n_true >= self.group_of.shape[0] or self.group_of[n_true] <= self.n_closed or self.by_sample:
            if n_true >= self.group_of.shape[0] or self.n_groups == self.rows.shape[0]:
                with gil:
                    self.make_groups(n_true)
            self.n_true[self.n_groups] = self.key << KEY_SHIFT | n_true
            self.n_groups += 1
            self.group_of[n_true] = self.n_groups
        cdef Py_ssize_t group = self.group_of[n_true] - 1
        self.rows[group] += rows
        self.weights[group] += weight
        return group

    cdef inline Cell cell(self, Py_ssize_t group, Py_ssize_t rank, double rows, double weight) noexcept nogil:
        cdef Py_ssize_t index = group * self.k + rank
        cdef double* sums = &self.sums[0, 0, 0] + index * self.sums.shape[2]
        cdef Moments* moments = <Moments*>(sums + self.n_terms) if self.has_moments else NULL
        return Cell(<Terms*>sums, moments, rows, weight, self.discounts[rank], self.reciprocals[rank])

    cdef inline int start_row(self, int64_t entries) except -1 nogil:
        if <uint64_t>entries > self.table.mask >> 2:
            with gil:
                self.make_room(entries)
        self.stamp += entries + 1
        return 0

    cdef Py_ssize_t count_short_rows(self, const Side* truth, const Side* rankings, Py_ssize_t row,
                                     const double* weights, const uint8_t* tied,
                                     const double* gains) except -1 nogil:
        """Counts from `row` on in vector registers, and returns the first row that they cannot take."""
        cdef Row true, ranked
        cdef int hits, met = 0
        cdef int64_t pattern, n = truth.bounds.size - 1
        while row < n and read_row(truth, row, &true) and read_row(rankings, row, &ranked):
            if max(true.size, ranked.size) > SHORT_ROW or (tied != NULL and tied[row]):
                break
            hits = match_short_row(simd.level, true.labels, true.wide, <int>true.size, ranked.labels,
                                   ranked.wide, <int>ranked.size)
            if hits < 0:
                break
            met, pattern = met | hits, true.size * PATTERNS + (hits & (PATTERNS - 1))
            self.pattern_rows[pattern] += 1
            if weights != NULL:
                self.pattern_weights[pattern] += weights[row]
            if gains != NULL:
                short_row_gains(true.labels, true.wide, <int>true.size, ranked.labels, ranked.wide,
                                <int>ranked.size, gains + true.start, &self.gain_at[0], &self.ideal_at[0])
                self.add_gains(self.add_samples(true.size, 0, 0), true.size, min(ranked.size, self.k),
                               1 if weights == NULL else weights[row])
            row += 1
        self.met_negative |= met & NEGATIVE_LABEL != 0
        return row

    cdef int count_row(self, Row true, Row ranked, const double* gains, double weight) except -1 nogil:
        """Returns 0 if the ranking repeats a label."""
        cdef uint64_t before, first = self.stamp, of_true = first + ranked.size
        self.start_row(true.size + ranked.size)
        cdef Table table = self.table  # a copy stays in registers
        cdef int64_t i, label, rank, signs = 0, pattern = 0, n_true = 0, k = self.k
        cdef int64_t n_ranks = min(ranked.size, k)
        cdef bint is_short = max(true.size, n_ranks) <= SHORT_ROW and not (self.by_sample or self.by_key)
        cdef double* hits_at = &self.hits_at[0]
        for i in range(ranked.size):
            if mark(table, read_index(ranked.labels, ranked.wide, i), first, first + i) >= first:
                return 0
        for i in range(true.size):
            label = read_index(true.labels, true.wide, i)
            before, signs = mark(table, label, first, of_true), signs | label
            rank = min(before - first, <uint64_t>n_ranks)
            if is_short:
                pattern |= 1 << rank
            else:
                hits_at[rank] = 1
            if gains != NULL and before != of_true:
                self.gain_at[rank] = gains[i]
                keep_greatest(&self.ideal_at[0], n_true, k, gains[i])
            n_true += before != of_true
        hits_at[n_ranks] = self.gain_at[n_ranks] = 0
        self.met_negative |= signs < 0

        cdef Py_ssize_t group
        if is_short:
            pattern = n_true * PATTERNS + (pattern & ((1 << n_ranks) - 1))
            self.pattern_rows[pattern] += 1
            self.pattern_weights[pattern] += weight
            group = self.add_samples(n_true, 0, 0) if gains != NULL else 0
        else:
            group = self.add_samples(n_true, 1, weight)
            self.add_hits(group, n_ranks, weight)
        if gains != NULL:
            self.add_gains(group, n_true, n_ranks, weight)
        return 1

    cdef inline void add_hits(self, Py_ssize_t group, int64_t n_ranks, double weight) noexcept nogil:
        cdef double* hits_at = &self.hits_at[0]
        cdef int64_t* hit_ranks = &self.hit_ranks[0]
        cdef Totals totals = Totals(0, 0, 0, 0)
        cdef int64_t i, rank, n_hits = 0
        for rank in range(n_ranks):  # the hits are listed first, as no branch could predict them
            hit_ranks[n_hits] = rank
            n_hits, hits_at[rank] = n_hits + <int64_t>hits_at[rank], 0
        for i in range(n_hits):
            add_hit(self.cell(group, hit_ranks[i], 1, weight), &totals, 1, i == 0, i + 1)

    cdef inline void add_gains(self, Py_ssize_t group, int64_t n_true, int64_t n_ranks,
                               double weight) noexcept nogil:
        cdef GainTotals plain = GainTotals(0, 0), discounted = GainTotals(0, 0)
        cdef int64_t rank
        for rank in range(max(n_ranks, min(n_true, self.k))):
            add_gain(self.cell(group, rank, 1, weight), &plain, &discounted, self.gain_at[rank],
                     self.ideal_at[rank])
            self.gain_at[rank] = self.ideal_at[rank] = 0
        self.ideal_at[self.k] = 0

    cdef int count_tied_row(self, Row true, Row ranked, ScoreRow scores, const double* gains,
                            double weight) except -1 nogil:
        """Adds the mean over every order of the tied scores, of which the last run may reach past rank k."""
        cdef uint64_t stamp = self.stamp
        self.start_row(true.size)
        cdef int64_t i, label, rank, end, size, n_true = 0, n_ranks = min(ranked.size, self.k)
        cdef double score
        for rank in range(n_ranks):
            self.score_at[rank] = score_of(scores, read_index(ranked.labels, ranked.wide, rank))
        for i in range(true.size):
            label = read_index(true.labels, true.wide, i)
            if mark(self.table, label, stamp, stamp) == stamp:
                continue
            rank, score = n_ranks, score_of(scores, label)
            while rank > 0 and self.score_at[rank - 1] <= score:
                rank -= 1
            self.hits_at[rank] += 1
            if gains != NULL:
                self.gain_at[rank] += gains[i]
                keep_greatest(&self.ideal_at[0], n_true, self.k, gains[i])
            n_true += 1
        self.hits_at[n_ranks] = self.gain_at[n_ranks] = 0

        cdef Py_ssize_t group = self.add_samples(n_true, 1, weight)
        cdef Totals totals = Totals(0, 0, 0, 0)
        cdef double hits, hit, gain, first_hit, hits_above = 0, no_hit_yet = 1
        for rank in range(n_ranks):
            hits, self.hits_at[rank] = self.hits_at[rank], 0
            if hits == 0:
                continue
            end = rank + 1
            while end < n_ranks and self.score_at[end] == self.score_at[rank]:
                end += 1
            size = max(count_equal(scores, self.score_at[rank]) if end == self.k else 0, end - rank)
            hit, gain = hits / size, self.gain_at[rank] / size
            for i in range(end - rank):
                first_hit = no_hit_yet * min(hits / (size - i), 1.0)
                no_hit_yet -= first_hit
                # Given a hit here, each earlier place of the run holds one of the other hits by like odds.
                add_hit(self.cell(group, rank + i, 1, weight), &totals, hit, first_hit,
                        hit * (hits_above + 1 + i * (hits - 1) / max(size - 1, 1)))
                self.gain_at[rank + i] = gain
            hits_above += hits
        if gains != NULL:
            self.add_gains(group, n_true, n_ranks, weight)
        return 1

    cdef int add_patterns(self) except -1:
        cdef Py_ssize_t pattern, group, rank, n_hits
        cdef int64_t rows
        cdef double weight
        cdef Totals totals
        for pattern in range((SHORT_ROW + 1) * PATTERNS):
            rows, totals, n_hits = self.pattern_rows[pattern], Totals(0, 0, 0, 0), 0
            if rows == 0:
                continue
            weight = self.pattern_weights[pattern] if self.weighted else rows
            group = self.add_samples(pattern // PATTERNS, rows, weight)
            for rank in range(min(<Py_ssize_t>SHORT_ROW, self.k)):
                if pattern >> rank & 1:
                    n_hits += 1
                    add_hit(self.cell(group, rank, rows, weight), &totals, 1, n_hits == 1, n_hits)
            self.pattern_rows[pattern], self.pattern_weights[pattern] = 0, 0
        return 0

    def count(self, true_bounds, true_labels, ranked_bounds, ranked_labels, weight,
              const double[::1] gains=None, Ties ties=None, const int64_t[::1] keys=None):
        """Adds rows, and returns how many. It stops at one that repeats a label or points out of bounds.

        `gains` has one for each true label. `ties` is for rankings that were made from scores.
        """
        cdef Side truth = view_side(true_bounds, true_labels)
        cdef Side rankings = view_side(ranked_bounds, ranked_labels)
        cdef Py_ssize_t row = 0, n = truth.bounds.size - 1
        cdef const double* weights = view_weights(weight, n)
        if (rankings.bounds.size != n + 1 or self.weighted != (weight is not None)
                or self.has_gains != (gains is not None)
                or (gains is not None and gains.shape[0] != truth.indices.size)
                or self.by_key != (keys is not None) or (self.by_key and keys.shape[0] != n)
                or (ties is not None and ties.tied.shape[0] != n)):
            raise ValueError("The rows do not suit these counters.")
        cdef const uint8_t* tied = &ties.tied[0] if ties is not None and n else NULL
        cdef const double* all_gains = &gains[0] if self.has_gains and gains.shape[0] else NULL
        cdef const double* row_gains = NULL
        cdef double row_weight
        cdef Row true, ranked, columns
        cdef ScoreRow scores
        with nogil:
            while True:
                if not (self.by_sample or self.by_key):
                    row = self.count_short_rows(&truth, &rankings, row, weights, tied, all_gains)
                if row == n or not (read_row(&truth, row, &true) and read_row(&rankings, row, &ranked)):
                    break
                row_weight = 1 if weights == NULL else weights[row]
                if self.by_key and keys[row] != self.key:
                    self.key, self.n_closed = keys[row], self.n_groups
                if all_gains != NULL:
                    row_gains = all_gains + true.start
                if tied != NULL and tied[row]:
                    if not ties.is_sparse:
                        scores = dense_row(&ties.scores, row)
                    elif read_row(&ties.entries, row, &columns):
                        scores = sparse_row(&ties.scores, &columns)
                    else:
                        break
                    self.count_tied_row(true, ranked, scores, row_gains, row_weight)
                elif not self.count_row(true, ranked, row_gains, row_weight):
                    break
                row += 1
        return row

    def counts(self):
        """For each group: its number of true labels, its samples, their weight or None, and the sums.

        Unless each sample is a group, they come by rising number of true labels.
        """
        self.add_patterns()
        n_true = np.asarray(self.n_true)[:self.n_groups]
        order = slice(self.n_groups) if self.by_sample else n_true.argsort()
        weights = np.asarray(self.weights)[order] if self.weighted else None
        rows, sums = np.asarray(self.rows)[order], np.asarray(self.sums)[order]
        return n_true[order], rows, weights, sums[..., :self.n_terms], sums[..., self.n_terms:]


cdef extended(view, Py_ssize_t length):
    array = np.asarray(view)
    longer = np.zeros((length, *array.shape[1:]), array.dtype)
    longer[:len(array)] = array
    return longer
