"""Finds the areas under curves by looking each score up among the sorted positives of its column.

The distinct scores of a column's positives are its marks. A key's high bits choose a run of slots, which is
longer where marks are many, and its next bits choose a slot. That gives the first mark that can follow the
key, which is seldom more than a few off.
"""

import numpy as np

cimport numpy as cnp
from libc.stdint cimport int64_t, uint32_t, uint64_t, uintptr_t

from .blocks cimport BLOCK, Labels, read_offsets, view_labels
from .compiler cimport prefetch_l2
from .score_keys cimport bit_length, flipped, key_of, require, word_t

cnp.import_array()

cdef enum:
    MAX_RUN_BITS = 12
    WINDOW = 7  # marks that a key is compared with before any branch
    STEP_KEYS = 256
    STEP_ROWS = 64
    SPARE_SCORES = STEP_KEYS + STEP_ROWS + 16  # at a power of two, buffers would evict each other


cdef union Score:
    float narrow
    uint32_t narrow_bits
    double wide
    uint64_t wide_bits


cdef struct Run:
    uint32_t base  # plus a key's shifted offset, modulo 2**32, gives its slot
    uint32_t shift


cdef struct Table:
    Py_ssize_t n_marks
    Py_ssize_t n_buffered
    int run_shift
    Run* runs
    uint32_t* marks_before  # each slot
    void* marks  # as rising keys, followed by WINDOW + 1 that no search passes
    uint32_t* counts


cdef int check_bounds(const int64_t[::1] bounds, Py_ssize_t size) except -1:
    cdef Py_ssize_t column, n_columns = bounds.shape[0] - 1
    require(n_columns >= 0 and bounds[0] == 0 and bounds[n_columns] == size)
    for column in range(n_columns):
        require(bounds[column] <= bounds[column + 1])
    return 0


cdef Py_ssize_t find_marks(const word_t* rising, Py_ssize_t n, word_t* marks,
                           uint32_t* at_marks) noexcept nogil:
    """Writes the distinct keys of sorted scores and their repeats. The keys rise whatever it is given."""
    cdef Py_ssize_t i, last = -1
    cdef word_t key, previous = 0
    cdef uint32_t repeats = 0, is_new
    for i in range(n):
        key = max(key_of(rising[n - 1 - i]), previous)
        is_new = (key != previous) | (i == 0)
        last += is_new
        repeats = (repeats & is_new - 1) + 1
        marks[last], at_marks[last], previous = key, repeats, key
    for i in range(WINDOW + 1):
        marks[last + 1 + i] = ~<word_t>0
    return last + 1


cdef inline Py_ssize_t slot_of(const Table* table, word_t offset) noexcept nogil:
    cdef Run run = table.runs[offset >> table.run_shift]
    return <uint32_t>(run.base + <uint32_t>(offset >> run.shift))


cdef void fill_table(Table* table, const word_t* marks, int max_run_bits) noexcept nogil:
    """It takes at most one slot a mark, one a run and one more. Runs and slots must all be zero."""
    cdef Py_ssize_t i, n = table.n_marks
    cdef word_t low = marks[0], span = marks[n - 1] - low
    # A run is at most one power of two if it can be: between scores of both signs lie many unused ones.
    cdef int shift, run_shift = min(bit_length(span) - bit_length(n), 23 if word_t is uint32_t else 52)
    run_shift = max(run_shift, bit_length(span) - max_run_bits, 0)
    cdef uint32_t n_slots = 0, before = 0
    table.run_shift = run_shift
    for i in range(n):
        table.runs[marks[i] - low >> run_shift].base += 1
    for i in range(<Py_ssize_t>(span >> run_shift) + 1):
        shift = max(run_shift - bit_length(table.runs[i].base >> 2), 0)
        table.runs[i] = Run(n_slots - <uint32_t>(i << run_shift - shift), shift)
        n_slots += 1 << run_shift - shift
    for i in range(n):
        table.marks_before[slot_of(table, marks[i] - low) + 1] += 1
    for i in range(<Py_ssize_t>n_slots + 1):
        before += table.marks_before[i]
        table.marks_before[i] = before


cdef Py_ssize_t bisect(const Table* table, word_t key, Py_ssize_t found) noexcept nogil:
    """The first mark that is not under the key, in a crowded slot."""
    cdef const word_t* marks = <const word_t*>table.marks
    cdef Py_ssize_t half, n = table.marks_before[slot_of(table, key - marks[0]) + 1] - found
    while n > 1:
        half = n >> 1
        found += half & -<Py_ssize_t>(marks[found + half] < key)
        n -= half
    return found + 1


cdef void count_keys(const Table* shared, const word_t* bits, Py_ssize_t n) noexcept nogil:
    """Each step is a loop of its own, so that many of its loads from the caches are under way at once."""
    cdef Table table = shared[0]
    cdef const word_t* marks = <const word_t*>table.marks
    cdef word_t key, low = marks[0], high = marks[table.n_marks - 1]
    cdef word_t keys[STEP_KEYS]
    cdef word_t offsets[STEP_KEYS]
    cdef uint32_t places[STEP_KEYS]
    cdef Py_ssize_t i, found
    for i in range(n):
        keys[i] = min(key_of(bits[i]), high)
        offsets[i] = max(keys[i], low) - low
    for i in range(n):
        places[i] = table.marks_before[slot_of(&table, offsets[i])]
    for i in range(n):
        found = places[i]
        places[i] = found + 4 * (marks[found + 3] < keys[i])
    for i in range(n):
        key, found = keys[i], places[i]
        found += (marks[found] < key) + (marks[found + 1] < key) + (marks[found + 2] < key)
        if marks[found] < key:
            found = bisect(shared, key, found)
        places[i] = 2 * found + (marks[found] == key)
    for i in range(n):
        table.counts[places[i]] += 1


cdef inline bint is_at_least(word_t bits, word_t other) noexcept nogil:
    cdef Score first, second
    if word_t is uint32_t:
        first.narrow_bits, second.narrow_bits = bits, other
        return first.narrow >= second.narrow
    else:
        first.wide_bits, second.wide_bits = bits, other
        return first.wide >= second.wide


cdef inline void flush(Table* table, const word_t* buffer) noexcept nogil:
    cdef Py_ssize_t done = 0
    while done < table.n_buffered:
        count_keys(table, buffer + done, min(table.n_buffered - done, <Py_ssize_t>STEP_KEYS))
        done += STEP_KEYS
    table.n_buffered = 0


cdef inline void add_scores(Table* table, word_t* buffer, const char* first, Py_ssize_t stride,
                            Py_ssize_t n) noexcept nogil:
    """Buffers the scores that reach the lowest positive, which for a good model are few.

    They wait until they are as many as the marks, and so repay bringing the table into the cache.
    """
    cdef word_t bits, high = (<const word_t*>table.marks)[table.n_marks - 1]
    cdef word_t lowest = flipped(high)
    cdef Py_ssize_t i, kept = table.n_buffered
    for i in range(n):
        bits = (<const word_t*>(first + i * stride))[0]
        buffer[kept] = bits
        kept += is_at_least(bits, lowest)
    table.n_buffered = kept
    if kept >= table.n_marks + STEP_KEYS:
        flush(table, buffer)


cdef inline void prefetch_rows(const char* first, Py_ssize_t stride, Py_ssize_t n_bytes) noexcept nogil:
    cdef Py_ssize_t row, line
    for row in range(STEP_ROWS, 2 * STEP_ROWS):
        for line in range(0, n_bytes + 63, 64):
            prefetch_l2(<uintptr_t>first + row * stride + min(line, n_bytes - 1))


def count_around(const word_t[:, :] bits not None, const word_t[::1] positives not None,
                 const int64_t[::1] bounds not None):
    """How many scores lie just above each mark and on it, and how many positives lie on it.

    positives[bounds[c]:bounds[c + 1]] are those of column c, rising. Its marks take the first of the same
    places in the results, falling.
    """
    cdef Py_ssize_t n, start, column, row = 0, size = positives.shape[0], n_columns = bits.shape[1]
    check_bounds(bounds, size)
    require(bounds.shape[0] == n_columns + 1 and <uint64_t>bits.shape[0] >> 32 == 0 and size < 1 << 28)
    results = np.zeros((size, 2), np.uint32), np.zeros(size, np.uint32)
    cdef uint32_t[:, ::1] counts = results[0]
    cdef uint32_t[::1] at_marks = results[1]
    word = np.uint32 if word_t is uint32_t else np.uint64
    cdef word_t[::1] marks = np.empty(size + (WINDOW + 1) * n_columns, word)
    cdef word_t[::1] buffers = np.empty(size + SPARE_SCORES * n_columns, word)
    # Enough runs for every sign and exponent, if the rows repay filling them.
    cdef int run_bits = max(min(bit_length(bits.shape[0] >> 4), <int>MAX_RUN_BITS), 1)
    cdef Py_ssize_t n_runs = 1 << run_bits
    cdef uint64_t[::1] runs = np.zeros(n_runs * n_columns, np.uint64)
    cdef uint32_t[::1] marks_before = np.zeros(size + (n_runs + 1) * n_columns, np.uint32)
    cdef cnp.ndarray table_bytes = np.zeros(n_columns * sizeof(Table), np.uint8)
    cdef Table* tables = <Table*>cnp.PyArray_DATA(table_bytes)
    cdef word_t* column_marks
    cdef bint is_scattered = bits.strides[1] == sizeof(word_t) and abs(bits.strides[0]) > 128
    with nogil:
        for column in range(n_columns):
            start, n = bounds[column], bounds[column + 1] - bounds[column]
            if n:
                column_marks = &marks[start + (WINDOW + 1) * column]
                n = find_marks(&positives[start], n, column_marks, &at_marks[start])
                tables[column] = Table(n, 0, 0, <Run*>&runs[n_runs * column],
                                       &marks_before[start + (n_runs + 1) * column], column_marks,
                                       &counts[start, 0])
                fill_table(&tables[column], column_marks, run_bits)
        while row < bits.shape[0]:
            n = min(bits.shape[0] - row, <Py_ssize_t>STEP_ROWS)
            if is_scattered:
                prefetch_rows(<const char*>&bits[row, 0], bits.strides[0], n_columns * sizeof(word_t))
            for column in range(n_columns):
                if tables[column].n_marks:
                    add_scores(&tables[column], &buffers[bounds[column] + SPARE_SCORES * column],
                               <const char*>&bits[row, column], bits.strides[0], n)
            row += n
        for column in range(n_columns):
            flush(&tables[column], &buffers[bounds[column] + SPARE_SCORES * column])
    return results


def areas_around(const uint32_t[:, ::1] counts not None, const uint32_t[::1] at_marks not None,
                 const int64_t[::1] bounds not None, Py_ssize_t n_rows):
    """What `sweep.areas` gives, for each column, from the results of `count_around`."""
    check_bounds(bounds, at_marks.shape[0])
    require(counts.shape[0] == at_marks.shape[0] and counts.shape[1] == 2)
    result = np.empty((bounds.shape[0] - 1, 4))
    cdef double[:, ::1] out = result
    cdef Py_ssize_t column, mark
    cdef int64_t tp, predicted, positives, negatives, twice_pairs
    cdef double precisions
    with nogil:
        for column in range(out.shape[0]):
            negatives = n_rows - (bounds[column + 1] - bounds[column])
            tp, predicted, twice_pairs, precisions = 0, 0, 0, 0
            for mark in range(bounds[column], bounds[column + 1]):
                positives = at_marks[mark]
                tp += positives
                predicted += <int64_t>counts[mark, 0] + counts[mark, 1]
                twice_pairs += positives * (2 * (negatives - (predicted - tp)) + counts[mark, 1] - positives)
                precisions += positives * (tp / <double>predicted)
            out[column, 0], out[column, 1] = tp, negatives
            out[column, 2], out[column, 3] = 0.5 * twice_pairs, precisions
    return result


def group_by_column(cnp.ndarray columns, const word_t[:, :] bits not None, const int64_t[::1] bounds not None,
                    word_t[::1] out not None):
    """Writes each row's score in its column between that column's bounds. Returns whether all fitted."""
    cdef Labels labels = view_labels(columns)
    require(labels.size == bits.shape[0] and bounds.shape[0] == bits.shape[1] + 1)
    check_bounds(bounds, out.shape[0])
    cdef int64_t[::1] cursors = np.array(bounds)
    cdef uint32_t block[BLOCK]
    cdef Py_ssize_t i, n, column, row = 0
    cdef bint fits = True
    with nogil:
        while fits and row < labels.size:
            n = min(labels.size - row, <Py_ssize_t>BLOCK)
            fits = read_offsets(&labels, row, n, 0, 31, block)
            for i in range(n if fits else 0):
                column = block[i]
                fits = column < bits.shape[1] and cursors[column] < bounds[column + 1]
                if not fits:
                    break
                out[cursors[column]] = bits[row + i, column]
                cursors[column] += 1
            row += n
    return fits
