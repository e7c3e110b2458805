"""Numbers strings as they first come, from each layout that holds them, without making objects."""

import numpy as np

cimport cython
cimport numpy as cnp
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_Check, PyBytes_GET_SIZE
from cpython.mem cimport PyMem_RawCalloc, PyMem_RawFree, PyMem_RawRealloc
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF, Py_XDECREF
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_Check, PyUnicode_DecodeUTF8
from libc.stdint cimport UINT64_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t, uintptr_t
from libc.string cimport memcpy, memset

from . cimport hashing
from .compiler cimport load64, prefetch, read_index
from .hashing cimport mix
from .word_order cimport Ranked, Strings, sort_words

from .blocks import UnreadableLabel

cnp.import_array()

cdef extern from "numpy/arrayobject.h" nogil:
    ctypedef struct Allocator "npy_string_allocator"
    ctypedef struct PackedString "npy_packed_static_string"
    ctypedef struct StringDType "PyArray_StringDTypeObject"
    ctypedef struct StaticString "npy_static_string":
        size_t size
        const char* buf
    Allocator* acquire_allocator "NpyString_acquire_allocator"(const StringDType*)
    void release_allocator "NpyString_release_allocator"(Allocator*)
    int load_string "NpyString_load"(Allocator*, const PackedString*, StaticString*)

cdef extern from "pages.h" nogil:
    void prefer_huge_pages(void* memory, size_t size)

cdef enum:
    NO_MEMORY = -1
    UNREADABLE = -2
    MAX_WORDS = 1 << 30
    SHORT_WORD = 24
    RECENT_WORDS = 1024
    RECENT_OBJECTS = 1024
    CACHED_WORDS = 1 << 14  # more than this miss the cache (benchmark text-classes)
    BLOCK = 64

cdef const char* USED_BYTES = b"\xff\xff\xff\xff\xff\xff\xff\xff\0\0\0\0\0\0\0\0"


cdef struct Slot:
    uint32_t hash  # its high bits say where the search for the word begins
    uint32_t number  # the code plus one, or 0


cdef struct Sought:
    const char* data
    Py_ssize_t length
    uint64_t tail  # the last bytes, up to 8
    uint32_t hash


cdef struct Recent:
    uint64_t head, middle, tail
    int32_t size  # the length plus one, or 0
    int32_t code


cdef struct Words:
    Slot* slots  # open addressing
    int64_t* starts  # word i is text[starts[i]:starts[i + 1]]
    char* text  # with 8 spare bytes, so that 8 can be read from anywhere in a word
    Py_ssize_t size, capacity, text_capacity
    int bits
    Recent recent[RECENT_WORDS]  # short words are mostly found here, by a cheaper hash


cdef inline uint32_t first_slot(const Words* words, uint32_t hash) noexcept nogil:
    return hash >> (32 - words.bits)


cdef inline uint32_t next_slot(const Words* words, uint32_t slot) noexcept nogil:
    return (slot + 1) & ((<uint32_t>1 << words.bits) - 1)


cdef bint grow(Words* words) noexcept nogil:
    """The slots are nearly in the order of their hashes, so moving them reads and writes in sequence."""
    cdef Py_ssize_t i, capacity = max(2 * words.capacity, 64)
    if capacity > MAX_WORDS:
        return False
    cdef int64_t* starts = <int64_t*>PyMem_RawRealloc(words.starts, (capacity + 1) * sizeof(int64_t))
    if starts == NULL:
        return False
    prefer_huge_pages(starts, (capacity + 1) * sizeof(int64_t))
    words.starts, starts[0] = starts, 0
    # In the cache, a collision costs most, as a mispredicted branch. Beyond it, the size of the table does.
    cdef int bits = words.bits
    while <Py_ssize_t>1 << bits < capacity * (8 if capacity <= CACHED_WORDS else 2):
        bits += 1
    cdef Slot* slots = <Slot*>PyMem_RawCalloc(<size_t>1 << bits, sizeof(Slot))
    if slots == NULL:
        return False
    prefer_huge_pages(slots, sizeof(Slot) << bits)
    cdef Slot* old = words.slots
    cdef Py_ssize_t n_old = <Py_ssize_t>1 << words.bits if old else 0, n_used = 0
    cdef uint32_t slot
    words.slots, words.bits, words.capacity = slots, bits, capacity
    for i in range(n_old):  # no branch could guess which are used
        old[n_used] = old[i]
        n_used += old[i].number != 0
    for i in range(n_used):
        slot = first_slot(words, old[i].hash)
        while slots[slot].number:
            slot = next_slot(words, slot)
        slots[slot] = old[i]
    PyMem_RawFree(old)
    return True


cdef int32_t insert(Words* words, uint32_t slot, const Sought* word) noexcept nogil:
    cdef Py_ssize_t start = words.starts[words.size], needed = start + word.length + 8
    cdef char* text
    if needed > words.text_capacity:
        text = <char*>PyMem_RawRealloc(words.text, 2 * needed)
        if text == NULL:
            return NO_MEMORY
        prefer_huge_pages(text, 2 * needed)
        words.text, words.text_capacity = text, 2 * needed
    memcpy(words.text + start, word.data, word.length)
    words.size += 1
    words.starts[words.size] = start + word.length
    words.slots[slot].hash, words.slots[slot].number = word.hash, words.size
    return words.size - 1


cdef inline uint64_t tail_of(const char* data, Py_ssize_t length) noexcept nogil:
    """The last bytes, up to 8, of a word from whose start 8 can be read."""
    return load64(data + length - min(length, 8)) & load64(USED_BYTES + 8 - min(length, 8))


cdef inline bint equals(const char* known, const Sought* word) noexcept nogil:
    """memcmp would load a whole vector, and wait for a cache line that the word does not reach."""
    cdef uint64_t differing = tail_of(known, word.length) ^ word.tail
    cdef Py_ssize_t i
    for i in range(0, word.length - 8, 8):
        differing |= load64(known + i) ^ load64(word.data + i)
    return differing == 0


cdef inline void seek(Sought* word, const char* data, Py_ssize_t length, uint64_t tail) noexcept nogil:
    """Two states of the hash take turns, so that each multiplication need not wait for the last."""
    cdef uint64_t state = hashing.seed, other = mix(hashing.seed + length, tail)
    cdef Py_ssize_t i
    for i in range(0, length - 8, 8):
        state, other = other, mix(state, load64(data + i))
    word.data, word.length, word.tail, word.hash = data, length, tail, mix(mix(state, 0), other) >> 32


cdef inline uint32_t likely_slot(const Words* words, uint32_t slot, uint32_t hash) noexcept nogil:
    """The first from `slot` on that is free or has the hash."""
    while words.slots[slot].hash != hash and words.slots[slot].number:
        slot = next_slot(words, slot)
    return slot


cdef int32_t search_from(Words* words, uint32_t slot, const Sought* word) noexcept nogil:
    cdef const int64_t* bounds
    while True:
        slot = likely_slot(words, slot, word.hash)
        if not words.slots[slot].number:
            break
        bounds = words.starts + words.slots[slot].number - 1
        if bounds[1] - bounds[0] == word.length and equals(words.text + bounds[0], word):
            return words.slots[slot].number - 1
        slot = next_slot(words, slot)
    if words.size == words.capacity:
        return search_from(words, first_slot(words, word.hash), word) if grow(words) else NO_MEMORY
    return insert(words, slot, word)


cdef int32_t look_up(Words* words, const char* data, Py_ssize_t length, uint64_t tail) noexcept nogil:
    cdef Sought word
    seek(&word, data, length, tail)
    return search_from(words, first_slot(words, word.hash), &word)


cdef inline int32_t find_padded(Words* words, const char* data, Py_ssize_t length) noexcept nogil:
    """The code of a word from whose start 8 bytes can be read, even if it is shorter.

    Three loads that may overlap cover a short word, so labels of mixed lengths take no branch.
    """
    cdef Py_ssize_t last = length - min(length, 8)
    cdef uint64_t used = load64(USED_BYTES + 8 - (length - last))
    cdef uint64_t head = load64(data) & used, tail = load64(data + last) & used
    if length > SHORT_WORD:
        return look_up(words, data, length, tail)
    cdef uint64_t middle = load64(data + min(last, 8)) & used
    cdef Recent* recent = words.recent + (
        head * 0x9E3779B97F4A7C15ULL + middle * 0xC2B2AE3D27D4EB4FULL + tail * 0x165667B19E3779F9ULL
    ) // (UINT64_MAX // RECENT_WORDS + 1)
    if recent.head != head or recent.middle != middle or recent.tail != tail or recent.size != length + 1:
        recent.head, recent.middle, recent.tail = head, middle, tail
        recent.code = look_up(words, data, length, tail)
        recent.size = length + 1 if recent.code >= 0 else 0
    return recent.code


cdef inline const char* padded(const char* data, Py_ssize_t length, char* room) noexcept nogil:
    """The word where 8 bytes can be read from its start: where it is, or in the 8 bytes of `room`."""
    if length >= 8:
        return data
    memset(room, 0, 8)
    if length >= 4:  # copies of a constant size are not calls
        memcpy(room, data, 4)
        memcpy(room + length - 4, data + length - 4, 4)
    elif length:
        room[0], room[length >> 1], room[length - 1] = data[0], data[length >> 1], data[length - 1]
    return room


cdef inline int32_t find_code(Words* words, const char* data, Py_ssize_t length) noexcept nogil:
    cdef char room[8]
    return find_padded(words, padded(data, length, room), length)


cdef inline bint starts_block(const Words* words, Py_ssize_t i, Py_ssize_t size) noexcept nogil:
    """Whether to find the strings from i on together. The slots must not move meanwhile."""
    return CACHED_WORDS < words.size <= words.capacity - BLOCK and i % BLOCK == 0 and i + BLOCK < size


cdef bint find_block(Words* words, const Sought* sought, int32_t* codes) noexcept nogil:
    """The codes of BLOCK strings, a step at a time for all of them, so that their cache misses overlap.

    Here and in the functions that seek a block, False leaves it to be read one by one, which names the error.
    """
    cdef uint32_t slots[BLOCK]
    cdef const int64_t* known[BLOCK]
    cdef int i
    for i in range(BLOCK):
        slots[i] = first_slot(words, sought[i].hash)
        prefetch(<uintptr_t>(words.slots + slots[i]))
        prefetch(<uintptr_t>(words.slots + slots[i]) + 2 * sizeof(Slot))
    for i in range(BLOCK):
        slots[i] = likely_slot(words, slots[i], sought[i].hash)
        known[i] = words.starts + max(words.slots[slots[i]].number, 1U) - 1
        prefetch(<uintptr_t>known[i])
        prefetch(<uintptr_t>(known[i] + 1))
    for i in range(BLOCK):
        prefetch(<uintptr_t>(words.text + known[i][0]))
        prefetch(<uintptr_t>(words.text + known[i][0]) + max(sought[i].length, 8) - 1)
    for i in range(BLOCK):
        codes[i] = search_from(words, slots[i], sought + i)
        if codes[i] < 0:
            return False
    return True


cdef bint seek_offsets(
    Sought* sought, const char* text, Py_ssize_t size, const void* bounds, bint wide, Py_ssize_t first
) noexcept nogil:
    cdef int64_t start, stop
    cdef int i
    for i in range(BLOCK):
        start, stop = read_index(bounds, wide, first + i), read_index(bounds, wide, first + i + 1)
        if not (0 <= start <= stop <= size and start + 8 <= size):
            return False
        seek(sought + i, text + start, stop - start, tail_of(text + start, stop - start))
    return True


cdef bint seek_objects(Sought* sought, cnp.ndarray array, Py_ssize_t first) except -1:
    cdef PyObject* item
    cdef const char* data
    cdef char room[8]
    cdef Py_ssize_t i, length
    for i in range(BLOCK):
        prefetch_object(array, first + i + BLOCK)
        item = (<PyObject**>cnp.PyArray_GETPTR1(array, first + i))[0]
        if item == NULL or not PyUnicode_Check(<object>item):
            return False
        try:
            data = PyUnicode_AsUTF8AndSize(<object>item, &length)
        except UnicodeEncodeError:
            return False
        seek(sought + i, data, length, tail_of(padded(data, length, room), length))
    return True


cdef inline void prefetch_object(cnp.ndarray array, Py_ssize_t i) noexcept:
    cdef uintptr_t address
    if i < cnp.PyArray_DIM(array, 0):
        address = (<uintptr_t*>cnp.PyArray_GETPTR1(array, i))[0]
        prefetch(address)
        prefetch(address + 64)  # a short string's text ends in the next cache line


cdef class Codes:
    """The output of one call, and the error that a negative code stands for."""

    cdef cnp.ndarray array
    cdef int32_t* data
    cdef Py_ssize_t size

    def __cinit__(self, Py_ssize_t size):
        self.array = np.empty(size, np.int32)
        self.data, self.size = <int32_t*>cnp.PyArray_DATA(self.array), size

    cdef cnp.ndarray finish(self, Py_ssize_t last):
        if last < self.size and self.data[last] == NO_MEMORY:
            raise MemoryError("There is no room for more distinct labels.")
        if last < self.size and self.data[last] == UNREADABLE:
            raise UnreadableLabel(last)
        return self.array


cdef class Vocabulary:
    """Each `encode_` method returns one int32 code a string."""

    cdef Words words

    def __cinit__(self):
        if not grow(&self.words):
            raise MemoryError()

    def __dealloc__(self):
        PyMem_RawFree(self.words.slots)
        PyMem_RawFree(self.words.starts)
        PyMem_RawFree(self.words.text)

    def __len__(self):
        return self.words.size

    def encode_fixed(self, cnp.ndarray array not None):
        """NumPy's U and S arrays, padding and all: a constant length keeps the branches predictable."""
        cdef Codes codes = Codes(len_1d(array))
        cdef Py_ssize_t i = 0, width = cnp.PyArray_ITEMSIZE(array), stride = cnp.PyArray_STRIDE(array, 0)
        cdef const char* data
        with nogil:
            for i in range(codes.size):
                data = <const char*>cnp.PyArray_GETPTR1(array, i)
                prefetch(<uintptr_t>data + 32 * stride)
                codes.data[i] = find_code(&self.words, data, width)
                if codes.data[i] < 0:
                    break
        return codes.finish(i)

    def encode_string_dtype(self, cnp.ndarray array not None):
        if array.dtype.kind != "T":
            raise TypeError("Expected an array of StringDType.")
        cdef Codes codes = Codes(len_1d(array))
        cdef const StringDType* dtype = <const StringDType*>cnp.PyArray_DESCR(array)
        cdef Allocator* allocator
        cdef StaticString string
        cdef Py_ssize_t i = 0
        # The GIL stays held: waiting for it with the allocator locked could deadlock.
        allocator = acquire_allocator(dtype)
        for i in range(codes.size):
            if load_string(allocator, <const PackedString*>cnp.PyArray_GETPTR1(array, i), &string):
                codes.data[i] = UNREADABLE
            else:
                codes.data[i] = find_code(&self.words, string.buf, string.size)
            if codes.data[i] < 0:
                break
        release_allocator(allocator)
        return codes.finish(i)

    def encode_objects(self, cnp.ndarray array not None, bint binary):
        """An object array of str, or of bytes if `binary`."""
        if cnp.PyArray_TYPE(array) != cnp.NPY_OBJECT or not cnp.PyArray_ISALIGNED(array):
            raise TypeError("Expected an aligned array of objects.")
        cdef Codes codes = Codes(len_1d(array))
        # Rows mostly share a few objects, which the array keeps alive. Where there is no GIL, no other
        # thread may write to it meanwhile, as NumPy itself requires of object arrays.
        cdef PyObject* recent[RECENT_OBJECTS]
        cdef int32_t recent_codes[RECENT_OBJECTS]
        cdef PyObject* item
        cdef Sought sought[BLOCK]
        cdef Py_ssize_t i = 0, place
        memset(recent, 0, sizeof(recent))
        while i < codes.size:
            if not binary and starts_block(&self.words, i, codes.size) and seek_objects(sought, array, i):
                if find_block(&self.words, sought, codes.data + i):
                    i += BLOCK
                    continue
            item = (<PyObject**>cnp.PyArray_GETPTR1(array, i))[0]
            prefetch_object(array, i + 16)
            place = mix(0, <uintptr_t>item) >> 54
            if item == NULL:
                recent_codes[place] = UNREADABLE
            elif recent[place] != item:
                recent[place], recent_codes[place] = item, self.encode_object(<object>item, binary)
            codes.data[i] = recent_codes[place]
            if codes.data[i] < 0:
                break
            i += 1
        return codes.finish(i)

    @cython.final
    cdef inline int32_t encode_object(self, item, bint binary) except? UNREADABLE:
        cdef const char* data
        cdef Py_ssize_t length
        if binary and PyBytes_Check(item):
            return find_code(&self.words, PyBytes_AS_STRING(item), PyBytes_GET_SIZE(item))
        if binary or not PyUnicode_Check(item):
            return UNREADABLE
        try:
            data = PyUnicode_AsUTF8AndSize(item, &length)
        except UnicodeEncodeError:  # lone surrogates, as in file names
            return self.encode_object(str.encode(item, "utf-8", "surrogatepass"), True)
        return find_code(&self.words, data, length)

    def encode_offsets(self, cnp.ndarray offsets not None, const uint8_t[::1] text not None):
        """Arrow's string layout: string i is text[offsets[i]:offsets[i + 1]]."""
        if offsets.dtype not in (np.int32, np.int64) or not cnp.PyArray_ISCARRAY_RO(offsets):
            raise TypeError("Expected contiguous int32 or int64 offsets.")
        cdef Codes codes = Codes(len_1d(offsets) - 1)
        cdef const void* bounds = cnp.PyArray_DATA(offsets)
        cdef const char* data = <const char*>(&text[0] if text.shape[0] else bounds)
        cdef bint wide = cnp.PyArray_ITEMSIZE(offsets) == 8
        cdef int64_t start, stop
        cdef Sought sought[BLOCK]
        cdef Py_ssize_t i = 0, size = text.shape[0]
        with nogil:
            while i < codes.size:
                if starts_block(&self.words, i, codes.size):
                    if seek_offsets(sought, data, size, bounds, wide, i) and find_block(
                        &self.words, sought, codes.data + i
                    ):
                        i += BLOCK
                        continue
                start, stop = read_index(bounds, wide, i), read_index(bounds, wide, i + 1)
                if not 0 <= start <= stop <= size:
                    codes.data[i] = UNREADABLE
                elif start + 8 <= size:
                    codes.data[i] = find_padded(&self.words, data + start, stop - start)
                else:
                    codes.data[i] = find_code(&self.words, data + start, stop - start)
                if codes.data[i] < 0:
                    break
                i += 1
        return codes.finish(i)

    def encode_views(self, const int32_t[:, ::1] views not None, Buffers buffers not None):
        """Arrow's view layout: a length, then up to 12 bytes or a prefix, a buffer and an offset."""
        if views.shape[1] != 4:
            raise ValueError("A string view is four int32.")
        cdef Codes codes = Codes(views.shape[0])
        cdef const uintptr_t* addresses = &buffers.addresses[0]
        cdef const int64_t* sizes = &buffers.sizes[0]
        cdef uintptr_t data
        cdef int64_t length, buffer, start, outside, count = len(buffers.arrays)
        cdef Py_ssize_t i = 0
        with nogil:
            for i in range(codes.size):
                # Short and long strings come mixed, so masks choose between them, not branches.
                length = read_index(&views[i, 0], False, 0)
                outside = -<int64_t>(length > 12)
                buffer = min(read_index(&views[i, 0], False, 2) & 0xFFFFFFFFLL, count)
                start = read_index(&views[i, 0], False, 3) & 0xFFFFFFFFLL
                data = (addresses[buffer] + start) & outside | <uintptr_t>&views[i, 1] & ~outside
                if length < 0 or (start + length) & outside > sizes[buffer]:
                    codes.data[i] = UNREADABLE
                else:
                    codes.data[i] = find_padded(&self.words, <const char*>data, length)
                if codes.data[i] < 0:
                    break
        return codes.finish(i)

    def encode_vocabulary(self, Vocabulary other not None):
        """The code here of each word of another vocabulary."""
        cdef Codes codes = Codes(other.words.size)
        cdef const int64_t* bounds
        cdef Py_ssize_t i = 0
        for i in range(codes.size):
            bounds = other.words.starts + i
            codes.data[i] = find_code(&self.words, other.words.text + bounds[0], bounds[1] - bounds[0])
            if codes.data[i] < 0:
                break
        return codes.finish(i)

    def order(self, const int64_t[:] codes not None):
        """The indices that sort the words of some codes. UTF-8 sorts as its characters do."""
        cdef Py_ssize_t i, size = codes.shape[0]
        if size > MAX_WORDS:
            raise ValueError("There are more codes than words.")
        cdef uint64_t[::1] room = np.empty((2 * size + 1) * (sizeof(Ranked) // 8), np.uint64)
        cdef Ranked* ranked = <Ranked*>&room[0]
        for i in range(size):
            ranked[i].code, ranked[i].index = self.checked(codes[i]), i
        with nogil:
            sort_words(Strings(self.words.text, self.words.starts), ranked, ranked + size, size)
        result = np.empty(size, np.int64)
        cdef int64_t[::1] indices = result
        for i in range(size):
            indices[i] = ranked[i].index
        return result

    @cython.final
    cdef inline int64_t checked(self, int64_t code) except -1:
        if not 0 <= code < self.words.size:
            raise IndexError(code)
        return code

    def decode(self, const int64_t[:] codes not None, bint binary):
        """The words of some codes, as an object array of str, or of bytes if `binary`."""
        cdef Py_ssize_t i, size = codes.shape[0]
        cdef cnp.ndarray words = np.empty(size, object)
        cdef PyObject** items = <PyObject**>cnp.PyArray_DATA(words)
        cdef const int64_t* bounds
        cdef const char* data
        for i in range(size):
            if i + 32 < size:
                prefetch(<uintptr_t>(self.words.starts + self.checked(codes[i + 32])))
                bounds = self.words.starts + self.checked(codes[i + 16])
                prefetch(<uintptr_t>(self.words.text + bounds[0]))
                prefetch(<uintptr_t>(self.words.text + bounds[1]))
            bounds = self.words.starts + self.checked(codes[i])
            data = self.words.text + bounds[0]
            if binary:
                word = data[:bounds[1] - bounds[0]]
            else:
                word = PyUnicode_DecodeUTF8(data, bounds[1] - bounds[0], "surrogatepass")
            Py_INCREF(word)
            Py_XDECREF(items[i])
            items[i] = <PyObject*>word
        return words


cdef class Buffers:
    """The byte arrays that string views point into, and an empty one for any index past them."""

    cdef tuple arrays
    cdef const uintptr_t[::1] addresses
    cdef const int64_t[::1] sizes

    def __cinit__(self, arrays):
        self.arrays = tuple([np.frombuffer(array, np.uint8) for array in arrays])
        addresses = [<uintptr_t>cnp.PyArray_DATA(array) for array in self.arrays]
        self.addresses = np.array([*addresses, 0], np.uintp)
        self.sizes = np.array([*[array.size for array in self.arrays], 0], np.int64)


cdef Py_ssize_t len_1d(cnp.ndarray array) except -1:
    if cnp.PyArray_NDIM(array) != 1:
        raise ValueError("A kernel takes a 1-D array.")
    return cnp.PyArray_DIM(array, 0)
