"""Finds the entities of two sequences of tags and matches them, in one pass over both.

A tag's code is its type's number times 8 plus its prefix's. O is 0. A scheme is a table of rules for the step
from one tag to the next, so one loop serves them all. Each block of rows is cut down to the tags that matter,
their rules become bit masks, and additions carry each entity from its start to its end, 64 tags at a time.
"""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.stdint cimport UINT32_MAX, UINT64_MAX, int32_t, int64_t, uint32_t, uint64_t, uintptr_t

from . cimport simd
from .blocks cimport BLOCK, Labels, read_keys, read_offsets, view_labels
from .compiler cimport prefetch_l2

from .blocks import UnreadableLabel

cnp.import_array()

cdef extern from "spans.h" nogil:
    ctypedef struct Places:
        uint32_t* places
        uint32_t last, outside

    ctypedef struct Steps:
        uint64_t starts, continues, ends, illegal, same_type

    int lowest_bit(uint64_t word)
    void mark_rows(simd.SimdLevel level, Places t, Places p, uint32_t ignored, Py_ssize_t n, uint32_t* marks)
    Steps find_steps(simd.SimdLevel level, const uint32_t* codes, const uint32_t* others,
                     const uint32_t* rules)

cpdef enum:
    # Codes that are no tags. An ignored position is skipped where it is true, and is O where predicted.
    IGNORED = -1
    INVALID = -2
    # The bits of a rule.
    STARTS = 1  # an entity may start at the second tag
    CONTINUES = 2  # an entity that holds the first takes in the second
    ENDS = 4  # an entity that stops at the first is well formed
    ILLEGAL = 8

cdef enum:
    MAX_STEPS = 2 * BLOCK  # one a row, and one to the O that follows a sentence
    MAX_FOUND = 8000
    # With so many rows to each of its cells, a table of illegal steps costs little even if it stays empty.
    ROWS_PER_STEP_KIND = 32


@cython.final
cdef class CodeTable:
    """The code of each key from `low` up. Any other key is invalid."""

    cdef int32_t[::1] codes  # with O for an ignored key, and INVALID last
    cdef int64_t low
    cdef Py_ssize_t n_types
    cdef uint32_t outside
    cdef uint32_t[::1] ignored  # their places, and last one that no key has

    def __cinit__(self, codes, int64_t low):
        array = np.append(np.asarray(codes, np.int32), np.int32(INVALID))
        self.low, self.n_types = low, max(array.max(), 0) // 8 + 1
        self.outside = next(iter(np.flatnonzero(array == 0)), UINT32_MAX)
        self.ignored = np.array([*np.flatnonzero(array == IGNORED), UINT32_MAX], np.uint32)
        self.codes = array * (array != IGNORED)

    cdef Places read(self, const Labels* keys, Py_ssize_t row, Py_ssize_t n, uint32_t* out) noexcept nogil:
        """The places of n keys, from out[1] on. A value that has none gets one at or past the last."""
        cdef uint32_t last = self.codes.shape[0] - 1
        cdef int64_t buffer
        cdef const int64_t* key
        cdef Py_ssize_t i
        if not read_offsets(keys, row, n, self.low, 31, out + 1):
            for i in range(n):
                key = read_keys(keys, row + i, 1, &buffer)
                out[i + 1] = last if key == NULL else min(<uint64_t>key[0] - <uint64_t>self.low, last)
        out[0] = last
        return Places(out + 1, last, self.outside)

    cdef uint32_t unite_ignored(self, uint32_t* places, Py_ssize_t n) noexcept nogil:
        """Moves every ignored key to one place, and returns it."""
        cdef uint32_t first = self.ignored[0], other
        cdef Py_ssize_t i, j
        for j in range(1, self.ignored.shape[0] - 1):
            other = self.ignored[j]
            for i in range(n):
                places[i] = first if places[i] == other else places[i]
        return first


cdef inline uint64_t held_before(uint64_t starts, uint64_t continues, uint64_t* held, int n) noexcept nogil:
    """Bit i says whether something that started and then continued is still there before step i of n."""
    cdef uint64_t either = starts | continues, before = (either + starts + held[0]) ^ either ^ starts
    held[0] = (starts | continues & before) >> (n - 1) & 1
    return before


@cython.final
cdef class Matcher:
    """Takes the tags of sentences in rising order, in slices that may end anywhere.

    Sentence s is rows bounds[s] to bounds[s + 1]. `take` is lent three arrays of what was found: each
    illegal step's first code, second code and side, in 32, 31 and 1 bits; and if `by_sentence`, each entity's
    sentence and place in `counts`, in 32 bits each, and each illegal step's sentence. Otherwise a long slice
    with few types has its illegal steps counted in a table instead, which `add` returns.
    """

    cdef readonly cnp.ndarray counts  # tp, fp and fn of each type in turn
    cdef cnp.ndarray illegal, entities, illegal_sentences
    cdef int64_t* illegal_counts  # by side, first code and second code; or NULL
    cdef Py_ssize_t n_codes, n_illegal, n_entities, sentence
    cdef const int64_t[::1] bounds
    cdef uint32_t rules[16]
    cdef bint by_sentence
    cdef object take
    # The tags that matter in a block. Before them is the last of the block before, and after them padding.
    cdef uint32_t true[1 + MAX_STEPS + 64]
    cdef uint32_t pred[1 + MAX_STEPS + 64]
    cdef int64_t sentences[MAX_STEPS]
    # Whether an entity holds the last true tag, and the last predicted one, and is the same so far in both.
    cdef uint64_t in_true, in_pred, in_both

    def __cinit__(self, const int64_t[::1] bounds not None, rules, bint by_sentence, take):
        if not 0 < bounds.shape[0] <= 1 << 31:
            raise ValueError("One update takes under 2**31 sentences.")
        self.bounds, self.rules, self.by_sentence, self.take = bounds, rules, by_sentence, take
        self.counts, self.illegal = np.zeros(3, np.int64), np.empty(MAX_FOUND, np.int64)
        self.entities, self.illegal_sentences = np.empty((2, MAX_FOUND if by_sentence else 0), np.int64)

    def add(self, Py_ssize_t first_row, cnp.ndarray true_keys, CodeTable true_table not None,
            cnp.ndarray pred_keys, CodeTable pred_table not None):
        """Returns the distinct illegal steps that were counted in a table, and their counts; or None.

        Raises UnreadableLabel(row, side) at the first key with no code, where side 0 is the true one.
        """
        cdef Labels true = view_labels(true_keys), pred = view_labels(pred_keys)
        cdef Py_ssize_t row = 0, n = 0
        cdef Py_ssize_t missing = 3 * max(true_table.n_types, pred_table.n_types) - len(self.counts)
        if true.size != pred.size or first_row + true.size > self.bounds[self.bounds.shape[0] - 1]:
            raise ValueError("A kernel takes columns of equal length, within the sentences.")
        if true.size and self.bounds.shape[0] < 2:
            raise ValueError("There are no sentences.")
        if missing > 0:
            self.counts = np.concatenate([self.counts, np.zeros(missing, np.int64)])
        self.n_codes = len(self.counts) // 3 * 8
        cdef cnp.ndarray table = None
        if not self.by_sentence and 2 * self.n_codes * self.n_codes < true.size // ROWS_PER_STEP_KIND:
            table = np.zeros((2, self.n_codes, self.n_codes), np.int64)
        self.illegal_counts = NULL if table is None else <int64_t*>cnp.PyArray_DATA(table)
        while row < true.size:
            self.n_illegal = self.n_entities = 0
            with nogil:
                while row < true.size and max(self.n_illegal, self.n_entities) + 2 * MAX_STEPS <= MAX_FOUND:
                    n = self.keep(&true, true_table, &pred, pred_table, first_row, row)
                    if n < 0:
                        break
                    self.match(n)
                    row += BLOCK
            if n < 0:
                raise UnreadableLabel(first_row + row + (-1 - n) // 2, (-1 - n) % 2)
            if self.n_illegal or self.n_entities:
                self.take(self.illegal[:self.n_illegal], self.entities[:self.n_entities],
                          self.illegal_sentences[:self.n_illegal])
        if table is None:
            return None
        side, first, second = found = table.nonzero()
        return first << 32 | second << 1 | side, table[found]

    cdef Py_ssize_t keep(self, const Labels* true, CodeTable true_table, const Labels* pred,
                         CodeTable pred_table, Py_ssize_t first_row, Py_ssize_t row) noexcept nogil:
        """Keeps the codes that matter in a block. Returns how many, or -1 - (2 * a bad row + its side)."""
        cdef uint32_t true_places[1 + BLOCK]
        cdef uint32_t pred_places[1 + BLOCK]
        cdef uint32_t marks[BLOCK]
        cdef uint32_t rows[BLOCK + 16]
        cdef Py_ssize_t i, n = min(<Py_ssize_t>BLOCK, true.size - row), count = 0, first, start = 0, stop
        cdef Py_ssize_t last_sentence = self.bounds.shape[0] - 2
        cdef Places t = true_table.read(true, row, n, true_places)
        cdef Places p = pred_table.read(pred, row, n, pred_places)
        mark_rows(simd.level, t, p, true_table.unite_ignored(t.places, n), n, marks)
        cdef Py_ssize_t n_marked = simd.loops.where(marks, n, rows)
        rows[n_marked] = UINT32_MAX

        cdef const int32_t* true_codes = &true_table.codes[0]
        cdef const int32_t* pred_codes = &pred_table.codes[0]
        cdef const uint32_t* marked = rows
        cdef uintptr_t true_ahead = <uintptr_t>true.data + (row + 2 * BLOCK) * true.width
        cdef uintptr_t pred_ahead = <uintptr_t>pred.data + (row + 2 * BLOCK) * pred.width
        # The marked rows fetch a coming block between them.
        cdef Py_ssize_t fetched = min(BLOCK * max(true.width, pred.width) // max(n_marked, 1) + 1, 64)
        cdef int32_t true_code, pred_code
        first_row += row
        while start < n:
            while self.sentence < last_sentence and self.bounds[self.sentence + 1] <= first_row + start:
                self.sentence += 1
            stop, first = max(self.bounds[self.sentence + 1] - first_row, start + 1), count
            while marked[0] < min(stop, n):
                prefetch_l2(true_ahead)
                prefetch_l2(pred_ahead)
                true_ahead, pred_ahead = true_ahead + fetched, pred_ahead + fetched
                true_code, pred_code = true_codes[t.places[marked[0]]], pred_codes[p.places[marked[0]]]
                if true_code | pred_code < 0:
                    return -1 - (2 * <Py_ssize_t>marked[0] + (true_code >= 0))
                count, marked = count + 1, marked + 1
                self.true[count], self.pred[count] = true_code, pred_code
            if stop <= n:
                count += 1
                self.true[count] = self.pred[count] = 0
            if self.by_sentence:
                for i in range(first, count):
                    self.sentences[i] = self.sentence
            start = stop
        return count

    cdef void match(self, Py_ssize_t count) noexcept nogil:
        cdef Steps t, p
        cdef uint64_t real, in_true, in_pred, in_both, goes_on_t, goes_on_p, ends_t, ends_p, hits
        cdef Py_ssize_t at = 0
        cdef int n
        while at < count:
            n = min(count - at, 64)
            real = UINT64_MAX >> (64 - n)
            t = find_steps(simd.level, self.true + at + 1, self.pred + at + 1, self.rules)
            p = find_steps(simd.level, self.pred + at + 1, self.true + at + 1, self.rules)
            in_true = held_before(t.starts, t.continues, &self.in_true, n)
            in_pred = held_before(p.starts, p.continues, &self.in_pred, n)
            goes_on_t, goes_on_p = in_true & t.continues, in_pred & p.continues
            in_both = held_before(t.starts & ~goes_on_t & p.starts & ~goes_on_p & t.same_type,
                                  goes_on_t & goes_on_p, &self.in_both, n)
            ends_t, ends_p = in_true & t.ends & real, in_pred & p.ends & real
            hits = in_both & ends_t & ends_p
            self.add_entities(self.true, at, hits, 0)
            self.add_entities(self.pred, at, ends_p & ~hits, 1)
            self.add_entities(self.true, at, ends_t & ~hits, 2)
            self.add_illegal(self.true, at, t.illegal & real, 0)
            self.add_illegal(self.pred, at, p.illegal & real, 1)
            at += n
        self.true[0], self.pred[0] = self.true[count], self.pred[count]

    cdef inline void add_entities(self, const uint32_t* codes, Py_ssize_t at, uint64_t ends,
                                  int outcome) noexcept nogil:
        cdef int64_t* counts = <int64_t*>cnp.PyArray_DATA(self.counts)
        cdef int64_t* entities = <int64_t*>cnp.PyArray_DATA(self.entities)
        cdef bint by_sentence = self.by_sentence
        cdef Py_ssize_t i, slot
        while ends:
            i = at + lowest_bit(ends)
            slot = 3 * <Py_ssize_t>(codes[i] >> 3) + outcome
            counts[slot] += 1
            if by_sentence:
                entities[self.n_entities] = self.sentences[i] << 32 | slot
                self.n_entities += 1
            ends &= ends - 1

    cdef inline void add_illegal(self, const uint32_t* codes, Py_ssize_t at, uint64_t steps,
                                 int side) noexcept nogil:
        cdef int64_t* illegal = <int64_t*>cnp.PyArray_DATA(self.illegal)
        cdef int64_t* counts = self.illegal_counts
        cdef const uint32_t* step
        cdef Py_ssize_t i, end = self.n_illegal, n_codes = self.n_codes
        while steps and counts != NULL:
            step = codes + at + lowest_bit(steps)
            counts[(side * n_codes + step[0]) * n_codes + step[1]] += 1
            steps &= steps - 1
        while steps:
            i = at + lowest_bit(steps)
            if self.by_sentence:
                (<int64_t*>cnp.PyArray_DATA(self.illegal_sentences))[end] = self.sentences[i]
            illegal[end] = <int64_t>codes[i] << 32 | codes[i + 1] << 1 | side
            end += 1
            steps &= steps - 1
        self.n_illegal = end
