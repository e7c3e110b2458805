"""Finds the entities of two sequences of tags and matches them, in one pass over both.

A tag's code is its type's number times 8 plus its prefix's. O is 0. The scheme is a table of what happens
between two tags, so one loop serves them all.
"""

import numpy as np

cimport cython
cimport numpy as cnp
from cpython.list cimport PyList_CheckExact
from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Fast_GET_SIZE, PySequence_Fast_ITEMS
from cpython.tuple cimport PyTuple_CheckExact
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t, uintptr_t

from .blocks cimport BLOCK, Labels, read_keys, view_labels
from .compiler cimport read_index

from .blocks import UnreadableLabel

cnp.import_array()

cpdef enum:
    # Codes that are no tags. An ignored position is skipped where it is true, and is O where predicted.
    IGNORED = -1
    INVALID = -2
    # What happens between two tags.
    STARTS = 1  # an entity may start at the second
    CONTINUES = 2  # an entity that holds the first takes in the second
    ENDS = 4  # an entity that stops at the first is well formed
    ILLEGAL = 8

cdef enum:
    RECENT_TAGS = 256


def codes_of_ids(cnp.ndarray ids, const int32_t[::1] table not None, int64_t low):
    """table[id - low] of each id, and INVALID for one outside the table."""
    cdef Labels labels = view_labels(ids)
    cdef cnp.ndarray codes = np.empty(labels.size, np.int32)
    cdef int32_t* out = <int32_t*>cnp.PyArray_DATA(codes)
    cdef int64_t buffer[BLOCK]
    cdef const int64_t* keys
    cdef Py_ssize_t row = 0, i, n
    cdef uint64_t place, size = table.shape[0]
    with nogil:
        while row < labels.size:
            n = min(<Py_ssize_t>BLOCK, labels.size - row)
            keys = read_keys(&labels, row, n, buffer)
            if keys == NULL:
                break
            for i in range(n):
                place = <uint64_t>read_index(keys, True, i) - <uint64_t>low
                out[row + i] = table[place] if place < size else INVALID
            row += n
    if row < labels.size:
        raise UnreadableLabel(row)
    return codes


def bounds_of_lists(list sentences not None, as_list):
    """Where each sentence starts, and the last ends. `as_list(sentence, index)` replaces an unusual one."""
    cdef Py_ssize_t index, n = len(sentences)
    cdef int64_t[::1] bounds = np.zeros(n + 1, np.int64)
    for index in range(n):
        with cython.boundscheck(True):
            sentence = sentences[index]
            if not (PyList_CheckExact(sentence) or PyTuple_CheckExact(sentence)):
                sentence = sentences[index] = list(as_list(sentence, index))
        bounds[index + 1] = bounds[index] + PySequence_Fast_GET_SIZE(sentence)
    return np.asarray(bounds)


def codes_of_lists(list sentences not None, Py_ssize_t size, code_of):
    """code_of[tag] for the `size` tags in lists or tuples, and INVALID for one that has no hash."""
    cdef cnp.ndarray codes = np.empty(size, np.int32)
    cdef int32_t* out = <int32_t*>cnp.PyArray_DATA(codes)
    # Most tags are one of a few objects. These are kept alive, so no other can take their address.
    cdef list alive = [None] * RECENT_TAGS
    cdef PyObject* recent[RECENT_TAGS]
    cdef int32_t recent_codes[RECENT_TAGS]
    cdef PyObject* item
    cdef Py_ssize_t i, place, done = 0
    for place in range(RECENT_TAGS):
        recent[place] = NULL
    for sentence in sentences:
        if not (PyList_CheckExact(sentence) or PyTuple_CheckExact(sentence)):
            raise TypeError("A sentence is a list or a tuple.")
        with cython.critical_section(sentence):
            i = 0
            while i < PySequence_Fast_GET_SIZE(sentence) and done + i < size:
                item = PySequence_Fast_ITEMS(sentence)[i]
                place = <uint64_t><uintptr_t>item * 0x9E3779B97F4A7C15ULL >> 56
                if recent[place] != item:
                    tag = <object>item
                    recent[place], alive[place] = item, tag
                    try:
                        recent_codes[place] = code_of[tag]
                    except TypeError:
                        recent_codes[place] = INVALID
                out[done + i] = recent_codes[place]
                i += 1
        done += i
    if done < size:
        raise ValueError("The sentences changed while they were being counted.")
    return codes


cdef struct Pair:
    uint32_t true, pred


cdef Py_ssize_t keep_pairs(const int32_t* true, const int32_t* pred, const int64_t* bounds,
                           Py_ssize_t n_sentences, Py_ssize_t size, uint32_t n_codes, Pair* kept,
                           int64_t* ends) noexcept nogil:
    """Drops ignored positions, and all but the first of a run where both sides are O, which is most of a text.

    Each sentence is followed by O. Returns the number of pairs, or -1 - the position of an invalid code.
    """
    cdef Py_ssize_t sentence, i = 0, stop, count = 0
    cdef uint32_t t, p, is_used, is_tagged, was_tagged
    cdef int32_t raw
    for sentence in range(n_sentences):
        stop, was_tagged = min(read_index(bounds, True, sentence + 1), size), 0
        while i < stop:
            raw = true[i]
            is_used = raw != IGNORED
            t, p = raw & -is_used, pred[i]
            p &= -(is_used & (p != <uint32_t>IGNORED))
            if t >= n_codes or p >= n_codes:
                return -1 - i
            is_tagged = (t | p) != 0
            kept[count].true, kept[count].pred = t, p
            count += is_used & (is_tagged | was_tagged)
            was_tagged = is_tagged | (was_tagged & ~is_used)
            i += 1
        kept[count].true = kept[count].pred = 0
        count += was_tagged
        ends[sentence] = count
    return count


cdef inline uint32_t rule_between(const uint8_t* rules, uint32_t first, uint32_t second) noexcept nogil:
    return rules[((first ^ second) < 8) << 6 | (first & 7) << 3 | second & 7]


cdef struct Found:
    int64_t* counts  # tp, fp and fn of each type
    int64_t* illegal  # the first code, the second, and 1 for the predicted side, in 32, 31 and 1 bits
    int64_t* entities  # the pair that follows each entity and its place in counts, in 32 bits each; or NULL
    Py_ssize_t n_illegal, n_entities


cdef void match_pairs(const Pair* pairs, Py_ssize_t n, const uint8_t* rules, Found* found) noexcept nogil:
    """No branch depends on a tag. Only the lowest bit of each flag has a meaning."""
    cdef uint32_t t, p, last_t = 0, last_p = 0, rule_t, rule_p, goes_on_t, goes_on_p, starts_t, starts_p
    cdef uint32_t ends_t, ends_p, hit, open_t = 0, open_p = 0, alike = 0, slot_t, slot_p
    cdef int64_t* counts = found.counts
    cdef int64_t* illegal = found.illegal
    cdef int64_t* entities = found.entities
    cdef Py_ssize_t i, n_illegal = 0, n_entities = 0
    for i in range(n):
        t, p = pairs[i].true, pairs[i].pred
        rule_t, rule_p = rule_between(rules, last_t, t), rule_between(rules, last_p, p)
        goes_on_t, goes_on_p = open_t & rule_t // CONTINUES, open_p & rule_p // CONTINUES
        ends_t, ends_p = open_t & rule_t // ENDS & 1, open_p & rule_p // ENDS & 1
        hit = alike & ends_t & ends_p
        slot_t, slot_p = 3 * (last_t >> 3) + 2 - 2 * hit, 3 * (last_p >> 3) + 1
        counts[slot_t] += ends_t
        counts[slot_p] += ends_p - hit
        if entities != NULL:
            entities[n_entities] = <int64_t>i << 32 | slot_t
            n_entities += ends_t
            entities[n_entities] = <int64_t>i << 32 | slot_p
            n_entities += ends_p - hit
        illegal[n_illegal] = <int64_t>last_t << 32 | t << 1
        n_illegal += rule_t // ILLEGAL & 1
        illegal[n_illegal] = <int64_t>last_p << 32 | p << 1 | 1
        n_illegal += rule_p // ILLEGAL & 1
        starts_t, starts_p = rule_t & ~goes_on_t, rule_p & ~goes_on_p
        alike = alike & goes_on_t & goes_on_p | starts_t & starts_p & ((t ^ p) < 8)
        open_t, open_p = goes_on_t | starts_t, goes_on_p | starts_p
        last_t, last_p = t, p
    found.n_illegal, found.n_entities = n_illegal, n_entities


cdef void number_sentences(int64_t* entities, Py_ssize_t n, const int64_t* ends) noexcept nogil:
    """Puts each entity's sentence in the place of its pair."""
    cdef int64_t i, sentence = 0
    for i in range(n):
        while ends[sentence] <= entities[i] >> 32:
            sentence += 1
        entities[i] = sentence << 32 | <uint32_t>entities[i]


def match(const int32_t[::1] true not None, const int32_t[::1] pred not None, const int64_t[::1] bounds not None,
          const uint8_t[::1] rules not None, Py_ssize_t n_types, bint by_sentence):
    """Matches the entities of sentences whose bounds start at 0. Type 0 is that of O.

    `rules` is indexed by whether two tags are of one type, and by their prefixes. Returns the arrays of
    Found, with each entity's sentence in place of its pair. Raises UnreadableLabel at the first invalid code.
    """
    cdef Py_ssize_t size = true.shape[0], n_sentences = bounds.shape[0] - 1, n
    if pred.shape[0] != size or n_sentences < 0 or rules.shape[0] != 128 or not 0 < n_types < 1 << 27:
        raise ValueError("The tags, their bounds and the rules do not fit together.")
    if size + n_sentences >= 1 << 31:
        raise ValueError("A sentence has at most 2**31 - 2 tags.")
    cdef cnp.ndarray pairs = np.empty(size + n_sentences + 1, np.int64), ends = np.empty(n_sentences, np.int64)
    with nogil:
        n = keep_pairs(&true[0] if size else NULL, &pred[0] if size else NULL, &bounds[0], n_sentences, size,
                       8 * n_types, <Pair*>cnp.PyArray_DATA(pairs), <int64_t*>cnp.PyArray_DATA(ends))
    if n < 0:
        raise UnreadableLabel(-1 - n)
    cdef cnp.ndarray counts = np.zeros(3 * n_types, np.int64), illegal = np.empty(2 * n + 1, np.int64)
    cdef cnp.ndarray entities = np.empty(2 * n + 1 if by_sentence else 0, np.int64)
    cdef Found found = Found(<int64_t*>cnp.PyArray_DATA(counts), <int64_t*>cnp.PyArray_DATA(illegal), NULL, 0, 0)
    if by_sentence:
        found.entities = <int64_t*>cnp.PyArray_DATA(entities)
    with nogil:
        match_pairs(<Pair*>cnp.PyArray_DATA(pairs), n, &rules[0], &found)
        number_sentences(found.entities, found.n_entities, <int64_t*>cnp.PyArray_DATA(ends))
    return counts, illegal[:found.n_illegal], entities[:found.n_entities]
