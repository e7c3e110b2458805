"""Turns scores into counts at each distinct score, and sweeps a threshold down through such counts.

A score's bits become a key that rises as the score falls. `histogram` and `scatter` share the rows out into
buckets of neighbouring keys, which fit the cache. All keys of a bucket have one sign, so a row needs only
one word: its key without the sign, and then its class. `sort_buckets` orders the words, and `count_runs`
counts the equal ones. The rest merge such counts, or sum along them.

For many groups of rows, each group has two buckets: its scores from 0 up, and those below.
"""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

from .score_keys cimport bit_length, flipped, key_of, require, sign_of, word_t

cdef enum:
    MAX_DIGIT_BITS = 11  # the counters of two digits fit the first-level cache
    SPARE_BITS = 6  # sorting on this many bits more than n needs leaves few words out of order
    FEW_WORDS = 24
    SUMMED_TOGETHER = 1024


cdef int bin_shift(size_t word_size, Py_ssize_t n_bins) except -1:
    require(n_bins >= 2 and n_bins & n_bins - 1 == 0 and n_bins <= 1 << 16)
    return 8 * word_size - bit_length(n_bins - 1)


def histogram(const word_t[::1] bits not None, Py_ssize_t n_bins):
    """How many scores have each value of their key's highest bits."""
    cdef int shift = bin_shift(sizeof(word_t), n_bins)
    result = np.zeros(n_bins, np.int64)
    cdef int64_t[::1] bins = result
    cdef Py_ssize_t i
    with nogil:
        for i in range(bits.shape[0]):
            bins[key_of(bits[i]) >> shift] += 1
    return result


def scatter(const word_t[::1] bits not None, const uint8_t[::1] classes not None, const double[::1] weights,
            const uint16_t[::1] bucket_of_bin not None, int64_t[::1] cursors not None,
            word_t[::1] words not None, double[::1] moved_weights):
    """Writes each row's word and weight at its bucket's cursor, and moves the cursor on.

    If the scores have changed since their histogram, the cursors end in the wrong places.
    """
    cdef int shift = bin_shift(sizeof(word_t), bucket_of_bin.shape[0])
    cdef bint weighted = weights is not None
    cdef Py_ssize_t i, last_bucket = 0
    for i in range(bucket_of_bin.shape[0]):
        last_bucket = max(last_bucket, bucket_of_bin[i])
    require(classes.shape[0] == bits.shape[0] and last_bucket < cursors.shape[0])
    require(not weighted or weights.shape[0] == bits.shape[0])
    require(not weighted or (moved_weights is not None and moved_weights.shape[0] == words.shape[0]))
    cdef uint64_t at, size = words.shape[0]
    cdef int64_t* cursor
    cdef word_t key
    with nogil:
        for i in range(bits.shape[0]):
            key = key_of(bits[i])
            cursor = &cursors[bucket_of_bin[key >> shift]]
            at = cursor[0]
            cursor[0] = at + 1
            if at >= size:
                break
            words[at] = key << 1 | (classes[i] != 0)
            if weighted:
                moved_weights[at] = weights[i]


def scatter_groups(const word_t[::1] bits not None, const uint8_t[::1] classes not None,
                   const double[::1] weights, const int32_t[::1] groups not None, Py_ssize_t n_groups):
    """The words and the weights in the order of their groups' buckets, and the bounds of those."""
    cdef Py_ssize_t i, n = bits.shape[0]
    cdef bint weighted = weights is not None
    require(classes.shape[0] == groups.shape[0] == n and (not weighted or weights.shape[0] == n))
    require(0 <= n_groups < 1 << 30)
    result = np.empty(n, np.uint32 if word_t is uint32_t else np.uint64), np.empty(n) if weighted else None
    cdef word_t[::1] words = result[0]
    cdef double[::1] moved_weights = result[1]
    cdef uint32_t[::1] buckets = np.empty(n, np.uint32)
    bounds = np.zeros(2 * n_groups + 2, np.int64)
    cdef int64_t[::1] cursors = bounds
    cdef int64_t at
    cdef uint32_t group
    with nogil:
        for i in range(n):
            group = groups[i]
            if group >= n_groups:
                raise ValueError("A kernel was given a group that is out of range.")
            buckets[i] = 2 * group + (key_of(bits[i]) >> 8 * sizeof(word_t) - 1)
            cursors[buckets[i] + 2] += 1
        for i in range(2 * n_groups):
            cursors[i + 2] += cursors[i + 1]
        for i in range(n):
            at = cursors[buckets[i] + 1]
            cursors[buckets[i] + 1] = at + 1
            words[at] = key_of(bits[i]) << 1 | (classes[i] != 0)
            if weighted:
                moved_weights[at] = weights[i]
    return *result, bounds[:2 * n_groups + 1]


cdef inline void insertion_sort(word_t* words, double* weights, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(1, n):
        j = i
        while j and words[j] < words[j - 1]:
            words[j], words[j - 1] = words[j - 1], words[j]
            if weights:
                weights[j], weights[j - 1] = weights[j - 1], weights[j]
            j -= 1


cdef inline void move_by_digit(const word_t* words, const double* weights, Py_ssize_t n, word_t low,
                               int shift, word_t mask, Py_ssize_t* places, word_t* out,
                               double* out_weights) noexcept nogil:
    """One stable pass of a radix sort. `places` holds how many words have each digit."""
    cdef Py_ssize_t i, at = 0
    cdef word_t word, digit
    for i in range(<Py_ssize_t>mask + 1):
        places[i], at = at, at + places[i]
    for i in range(n):
        word = words[i]
        digit = word - low >> shift & mask
        at = places[digit]
        places[digit] = at + 1
        out[at] = word
        if weights:
            out_weights[at] = weights[i]


cdef void radix_sort(word_t* words, double* weights, Py_ssize_t n, word_t* spare, double* spare_weights,
                     Py_ssize_t* places) noexcept nogil:
    """Sorts on the two highest digits in which keys differ, and then the few runs that this leaves mixed."""
    if n <= FEW_WORDS:
        insertion_sort(words, weights, n)
        return
    cdef Py_ssize_t i, first, last
    cdef word_t low = words[0], high = words[0], prefix
    for i in range(n):
        low, high = min(low, words[i]), max(high, words[i])
    low &= ~<word_t>1  # the classes of one score may stay in any order
    cdef int span = bit_length(high - low >> 1)
    if span == 0:
        return
    cdef int digit_bits = min((min(span, bit_length(n) + SPARE_BITS) + 1) // 2, <int>MAX_DIGIT_BITS)
    cdef int shift = 1 + max(span - 2 * digit_bits, 0)
    cdef word_t mask = (1 << digit_bits) - 1
    cdef Py_ssize_t* upper_places = places + mask + 1
    memset(places, 0, 2 * (mask + 1) * sizeof(Py_ssize_t))
    for i in range(n):
        prefix = words[i] - low >> shift
        places[prefix & mask] += 1
        upper_places[prefix >> digit_bits] += 1
    move_by_digit(words, weights, n, low, shift, mask, places, spare, spare_weights)
    move_by_digit(spare, spare_weights, n, low, shift + digit_bits, mask, upper_places, words, weights)
    i = 1 if shift > 1 else n
    while i < n:
        if words[i] | 1 < words[i - 1]:
            prefix, first, last = words[i] - low >> shift, i - 1, i + 1
            while first and words[first - 1] - low >> shift == prefix:
                first -= 1
            while last < n and words[last] - low >> shift == prefix:
                last += 1
            radix_sort(words + first, weights + first if weights else NULL, last - first, spare,
                       spare_weights, places)
            i = last
        i += 1


def sort_buckets(word_t[::1] words not None, double[::1] weights, const int64_t[::1] bounds not None):
    """Sorts each bucket in place, with its weights. Returns how many distinct scores, and ones, they hold."""
    cdef Py_ssize_t bucket, i, start, n, largest = 1, distinct = 0, ones = 0
    cdef bint weighted = weights is not None
    require(not weighted or weights.shape[0] == words.shape[0])
    require_bounds(bounds, words.shape[0])
    for bucket in range(bounds.shape[0] - 1):
        largest = max(largest, bounds[bucket + 1] - bounds[bucket])
    cdef word_t[::1] spare = np.empty(largest, np.uint32 if word_t is uint32_t else np.uint64)
    cdef double[::1] spare_weights = np.empty(largest if weighted else 1)
    cdef Py_ssize_t[::1] places = np.empty(2 << MAX_DIGIT_BITS, np.intp)
    with nogil:
        for bucket in range(bounds.shape[0] - 1):
            start, n = bounds[bucket], bounds[bucket + 1] - bounds[bucket]
            if n == 0:
                continue
            radix_sort(&words[start], &weights[start] if weighted else NULL, n, &spare[0],
                       &spare_weights[0] if weighted else NULL, &places[0])
            distinct += 1
            ones += words[start] & 1
            for i in range(start + 1, start + n):
                distinct += words[i] ^ words[i - 1] > 1
                ones += words[i] & 1
    return distinct, ones


cdef inline Py_ssize_t write_runs(const word_t* words, const double* weights, Py_ssize_t n, bint below_zero,
                                  word_t* bits, double* zeros, double* ones, Py_ssize_t room) noexcept nogil:
    """For one word or more. Returns how many scores it wrote, or more than there is room for."""
    cdef Py_ssize_t i, at = -1
    cdef word_t word, previous = ~words[0], sign = sign_of(previous) if below_zero else 0
    cdef int64_t is_new, run = 0, run_ones = 0
    for i in range(n):
        # Where a run ends cannot be predicted, so its entry is written again for each of its words.
        word = words[i]
        is_new = word ^ previous > 1
        previous = word
        at += is_new
        if at == room:
            break
        bits[at] = flipped(<word_t>(word >> 1 | sign))
        if not weights:
            run, run_ones = (run & is_new - 1) + 1, (run_ones & is_new - 1) + <int64_t>(word & 1)
            zeros[at], ones[at] = run - run_ones, run_ones
            continue
        if is_new:
            zeros[at] = ones[at] = 0
        zeros[at] += weights[i] * <int>(~word & 1)
        ones[at] += weights[i] * <int>(word & 1)
    return at + 1


def count_runs(const word_t[::1] words not None, const double[::1] weights, bint below_zero,
               word_t[::1] bits not None, double[::1] zeros not None, double[::1] ones not None):
    """Writes each distinct score of sorted words of one sign, and how much of each class it has.

    Returns how many it wrote.
    """
    cdef Py_ssize_t written, size = bits.shape[0]
    cdef bint weighted = weights is not None
    require(zeros.shape[0] == ones.shape[0] == size and (not weighted or weights.shape[0] == words.shape[0]))
    if words.shape[0] == 0:
        return 0
    require(size > 0)
    with nogil:
        written = write_runs(&words[0], &weights[0] if weighted else NULL, words.shape[0], below_zero,
                             &bits[0], &zeros[0], &ones[0], size)
    require(written <= size)
    return written


cdef int require_bounds(const int64_t[::1] bounds, Py_ssize_t size) except -1:
    cdef Py_ssize_t i
    require(bounds.shape[0] > 0)
    for i in range(bounds.shape[0] - 1):
        require(0 <= bounds[i] <= bounds[i + 1] <= size)
    return 0


def count_group_runs(const word_t[::1] words not None, const double[::1] weights,
                     const int64_t[::1] buckets not None, Py_ssize_t size):
    """The bounds of each group's distinct scores, of which there are `size`, their bits, and their counts."""
    cdef Py_ssize_t bucket, start, at = 0
    cdef bint weighted = weights is not None
    require_bounds(buckets, words.shape[0])
    require(buckets.shape[0] % 2 and (not weighted or weights.shape[0] == words.shape[0]))
    result = (np.zeros(buckets.shape[0] // 2 + 1, np.int64),
              np.empty(size, np.uint32 if word_t is uint32_t else np.uint64), np.empty((2, size)))
    cdef int64_t[::1] bounds = result[0]
    cdef word_t[::1] bits = result[1]
    cdef double[:, ::1] counts = result[2]
    with nogil:
        for bucket in range(buckets.shape[0] - 1):
            start = buckets[bucket]
            if start < buckets[bucket + 1]:
                if at >= size:
                    at = size + 1
                    break
                at += write_runs(&words[start], &weights[start] if weighted else NULL,
                                 buckets[bucket + 1] - start, bucket % 2, &bits[at], &counts[0, at],
                                 &counts[1, at], size - at)
            bounds[bucket // 2 + 1] = at
    require(at == size)
    return result


def merge_scores(const cython.floating[::1] first not None, const cython.floating[::1] second not None):
    """The distinct scores of two falling arrays of distinct scores, and where each array's are among them."""
    cdef Py_ssize_t i = 0, j = 0, size = 0, n_first = first.shape[0], n_second = second.shape[0]
    scores = np.empty(n_first + n_second, np.float32 if cython.floating is float else np.float64)
    places = np.empty(n_first, np.intp), np.empty(n_second, np.intp)
    cdef cython.floating[::1] out = scores
    cdef Py_ssize_t[::1] first_places = places[0], second_places = places[1]
    cdef cython.floating a, b
    with nogil:
        while i < n_first and j < n_second:
            a, b = first[i], second[j]
            out[size], first_places[i], second_places[j] = max(a, b), size, size
            i += not a < b
            j += not b < a
            size += 1
        for i in range(i, n_first):
            out[size], first_places[i] = first[i], size
            size += 1
        for j in range(j, n_second):
            out[size], second_places[j] = second[j], size
            size += 1
    return scores[:size].copy(), places


cdef inline (double, double, double, double) sweep_areas(const double* positives, const double* negatives,
                                                         Py_ssize_t n, double tp, double fp) noexcept nogil:
    cdef Py_ssize_t i, block
    cdef double pairs = 0, precisions = 0, block_pairs, block_precisions
    for block in range((n + SUMMED_TOGETHER - 1) // SUMMED_TOGETHER):  # short sums round less
        block_pairs = block_precisions = 0
        for i in range(block * SUMMED_TOGETHER, min(n, (block + 1) * SUMMED_TOGETHER)):
            block_pairs += negatives[i] * (tp + 0.5 * positives[i])
            fp += negatives[i]
            tp += positives[i]
            if tp + fp != 0:
                block_precisions += positives[i] * (tp / (tp + fp))
        pairs += block_pairs
        precisions += block_precisions
    return tp, fp, pairs, precisions


def areas(const double[::1] positives not None, const double[::1] negatives not None, double tp=0,
          double fp=0):
    """Sweeps down through the counts at falling scores, from the tp and fp above them.

    Returns the last tp and fp, the pairs in which the positive is above the negative (half of each
    tie), and the sum of the precision at each positive.
    """
    require(negatives.shape[0] == positives.shape[0])
    cdef double pairs = 0, precisions = 0
    if positives.shape[0]:
        with nogil:
            tp, fp, pairs, precisions = sweep_areas(&positives[0], &negatives[0], positives.shape[0], tp, fp)
    return tp, fp, pairs, precisions


def areas_of_groups(const int64_t[::1] bounds not None, const double[::1] positives not None,
                    const double[::1] negatives not None):
    """A row of the same four sums for the counts between each two bounds."""
    require_bounds(bounds, positives.shape[0])
    require(negatives.shape[0] == positives.shape[0])
    result = np.zeros((bounds.shape[0] - 1, 4))
    cdef double[:, ::1] sums = result
    cdef Py_ssize_t group, start
    with nogil:
        for group in range(sums.shape[0]):
            start = bounds[group]
            if start < bounds[group + 1]:
                sums[group, 0], sums[group, 1], sums[group, 2], sums[group, 3] = sweep_areas(
                    &positives[start], &negatives[start], bounds[group + 1] - start, 0, 0)
    return result


def running_sums(const double[::1] positives not None, const double[::1] negatives not None, double tp,
                 double fp):
    """Rows of tp, fp and room for fn at each score, going on from given sums. np.cumsum is much slower."""
    require(positives.shape[0] == negatives.shape[0])
    result = np.empty((3, positives.shape[0]))
    cdef double[:, ::1] out = result
    cdef Py_ssize_t i
    with nogil:
        for i in range(positives.shape[0]):
            tp += positives[i]
            fp += negatives[i]
            out[0, i], out[1, i] = tp, fp
    return result
