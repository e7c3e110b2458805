# A radix sort of strings by their bytes, from the first on. Comparing a million takes ten times as long.

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t, uintptr_t
from libc.string cimport memcmp, memcpy, memset

from .compiler cimport prefetch

cdef enum:
    KEY_BYTES = 7
    MAX_INSERTED = 24  # so few are sorted by insertion


cdef struct Strings:
    const char* text  # 8 bytes can be read from anywhere in a string
    const int64_t* starts  # string i is text[starts[i]:starts[i + 1]]


cdef struct Ranked:
    uint64_t key  # KEY_BYTES of the string, and then how many it has from those on, up to one more
    uint32_t code, index


cdef inline void load_keys(Strings strings, Ranked* items, Py_ssize_t n, int64_t depth) noexcept nogil:
    """From `depth` bytes into the strings, which are no shorter."""
    cdef const uint8_t* data
    cdef int64_t start, left
    cdef uint64_t key
    cdef Py_ssize_t i, byte
    for i in range(n):
        if i + 16 < n:
            prefetch(<uintptr_t>(strings.starts + items[i + 16].code))
            prefetch(<uintptr_t>(strings.text + strings.starts[items[i + 8].code] + depth))
        start = strings.starts[items[i].code] + depth
        data, left, key = <const uint8_t*>strings.text + start, strings.starts[items[i].code + 1] - start, 0
        for byte in range(8):
            key = key << 8 | data[byte]
        key &= ~(~0ULL >> 8 * min(left, KEY_BYTES))
        items[i].key = key | <uint64_t>min(left, KEY_BYTES + 1)


cdef inline bint precedes(Strings strings, Ranked a, Ranked b) noexcept nogil:
    if a.key != b.key:
        return a.key < b.key
    cdef const int64_t* first = strings.starts + a.code
    cdef const int64_t* second = strings.starts + b.code
    cdef int64_t shared = min(first[1] - first[0], second[1] - second[0])
    cdef int order = memcmp(strings.text + first[0], strings.text + second[0], shared)
    return order < 0 if order else second[1] - second[0] > shared


cdef inline void sort_by_insertion(Strings strings, Ranked* items, Py_ssize_t n) noexcept nogil:
    cdef Ranked item
    cdef Py_ssize_t i, place
    for i in range(1, n):
        item, place = items[i], i
        while place and precedes(strings, item, items[place - 1]):
            items[place] = items[place - 1]
            place -= 1
        items[place] = item


cdef inline void distribute(
    Ranked* items, Ranked* spare, Py_ssize_t n, int shift, uint32_t* ends
) noexcept nogil:
    """Sorts by one byte of the keys, and gives the end of each byte's bucket."""
    cdef Py_ssize_t i
    cdef uint32_t total = 0
    cdef uint8_t byte
    memset(ends, 0, 256 * sizeof(uint32_t))
    for i in range(n):
        ends[<uint8_t>(items[i].key >> shift)] += 1
    for i in range(256):
        ends[i], total = total, total + ends[i]
    for i in range(n):
        byte = <uint8_t>(items[i].key >> shift)
        spare[ends[byte]] = items[i]
        ends[byte] += 1
    memcpy(items, spare, n * sizeof(Ranked))


cdef inline void sort_from(
    Strings strings, Ranked* items, Ranked* spare, Py_ssize_t n, int64_t depth
) noexcept nogil:
    """The strings share `depth` bytes. Only the smaller buckets recurse, so the stack stays shallow."""
    cdef uint32_t ends[256]
    cdef uint64_t differing
    cdef Py_ssize_t i, start, size, largest_start
    cdef int shift
    while n > MAX_INSERTED:
        differing = 0
        for i in range(n):
            differing |= items[i].key ^ items[0].key
        if not differing:
            if <uint8_t>items[0].key <= KEY_BYTES:  # they are all one string
                return
            depth += KEY_BYTES
            load_keys(strings, items, n, depth)
            continue
        shift = 56
        while not differing >> shift:
            shift -= 8
        distribute(items, spare, n, shift, ends)
        start = largest_start = n = 0
        for i in range(256):
            size = ends[i] - start
            if size > n:
                start, size, largest_start, n = largest_start, n, start, size
            if size > 1:
                sort_from(strings, items + start, spare, size, depth)
            start = ends[i]
        items += largest_start
    sort_by_insertion(strings, items, n)


cdef inline void sort_words(Strings strings, Ranked* items, Ranked* spare, Py_ssize_t n) noexcept nogil:
    """The items need their codes, which must be valid. `spare` has room for as many."""
    load_keys(strings, items, n, 0)
    sort_from(strings, items, spare, n, 0)
