"""Numbers strings as they first come, from each layout that holds them, without making objects."""

import numpy as np

cimport cython
cimport numpy as cnp
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_Check, PyBytes_GET_SIZE
from cpython.mem cimport PyMem_RawCalloc, PyMem_RawFree, PyMem_RawRealloc
from cpython.object cimport PyObject
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_Check, PyUnicode_DecodeUTF8
from libc.stdint cimport UINT32_MAX, UINT64_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t, uintptr_t
from libc.stdlib cimport qsort
from libc.string cimport memcmp, memcpy, memset

from . cimport hashing
from .compiler cimport load64, prefetch, read_index
from .hashing cimport mix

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

cdef enum:
    NO_MEMORY = -1
    UNREADABLE = -2
    MOST_WORDS = 1 << 30
    SHORT_WORD = 24
    RECENT_WORDS = 1024
    RECENT_OBJECTS = 1024
    CACHED_WORDS = 1 << 14  # more than this miss the cache
    PREFETCHED = 32

cdef const char* USED_BYTES = b"\xff\xff\xff\xff\xff\xff\xff\xff\0\0\0\0\0\0\0\0"


cdef struct Word:
    uint64_t hash
    Py_ssize_t start, length


cdef struct Recent:
    uint64_t head, middle, tail
    int32_t size  # the length plus one, or 0
    int32_t code


cdef struct Words:
    uint32_t* slots  # open addressing: a code plus one, or 0
    Word* entries
    char* text
    Py_ssize_t size, capacity, text_size, text_capacity
    int bits
    Recent recent[RECENT_WORDS]  # short words are mostly found here, by a cheaper hash


cdef bint grow(Words* words) noexcept nogil:
    cdef Py_ssize_t code, capacity = max(2 * words.capacity, 64)
    if capacity > MOST_WORDS:
        return False
    cdef Word* entries = <Word*>PyMem_RawRealloc(words.entries, capacity * sizeof(Word))
    if entries == NULL:
        return False
    words.entries = entries
    cdef int bits = max(words.bits + 1, 9)  # eight slots a word: a collision is a mispredicted branch
    bits = min(bits, 31)
    cdef uint32_t* slots = <uint32_t*>PyMem_RawCalloc(<size_t>1 << bits, sizeof(uint32_t))
    if slots == NULL:
        return False
    cdef uint32_t slot
    for code in range(words.size):
        slot = entries[code].hash >> (64 - bits)
        while slots[slot]:
            slot = (slot + 1) & ((<uint32_t>1 << bits) - 1)
        slots[slot] = code + 1
    PyMem_RawFree(words.slots)
    words.slots, words.bits, words.capacity = slots, bits, capacity
    return True


cdef int32_t insert(Words* words, uint32_t slot, Word word, const char* data) noexcept nogil:
    cdef Py_ssize_t needed = words.text_size + word.length + 8  # so that 8 bytes can be read from any word
    cdef char* text
    if needed > words.text_capacity:
        text = <char*>PyMem_RawRealloc(words.text, 2 * needed)
        if text == NULL:
            return NO_MEMORY
        words.text, words.text_capacity = text, 2 * needed
    memcpy(words.text + word.start, data, word.length)
    words.text_size += word.length
    words.entries[words.size] = word
    words.size += 1
    words.slots[slot] = words.size
    return words.size - 1


cdef inline uint64_t tail_of(const char* data, Py_ssize_t length) noexcept nogil:
    """The last bytes, up to 8, of a word from whose start 8 can be read."""
    return load64(data + length - min(length, 8)) & load64(USED_BYTES + 8 - min(length, 8))


cdef inline bint equals(const char* known, const char* data, Py_ssize_t length, uint64_t tail) noexcept nogil:
    """memcmp would load a whole vector, and wait for a cache line that the word does not reach."""
    cdef uint64_t differing = tail_of(known, length) ^ tail
    cdef Py_ssize_t i
    for i in range(0, length - 8, 8):
        differing |= load64(known + i) ^ load64(data + i)
    return differing == 0


cdef inline uint64_t hash_of(const char* data, Py_ssize_t length, uint64_t tail) noexcept nogil:
    """Two states take turns, so that each multiplication need not wait for the last."""
    cdef uint64_t state = hashing.seed, other = mix(hashing.seed + length, tail)
    cdef Py_ssize_t i
    for i in range(0, length - 8, 8):
        state, other = other, mix(state, load64(data + i))
    return mix(mix(state, 0), other)


cdef int32_t look_up(Words* words, const char* data, Py_ssize_t length, uint64_t tail) noexcept nogil:
    """The code of a word whose last bytes, up to 8, are `tail`."""
    cdef Word word
    word.hash, word.start, word.length = hash_of(data, length, tail), words.text_size, length
    cdef const Word* known
    cdef uint32_t slot = word.hash >> (64 - words.bits)
    while words.slots[slot]:
        known = words.entries + words.slots[slot] - 1
        if known.hash == word.hash and known.length == length:
            if equals(words.text + known.start, data, length, tail):
                return words.slots[slot] - 1
        slot = (slot + 1) & ((<uint32_t>1 << words.bits) - 1)
    if words.size == words.capacity:
        return look_up(words, data, length, tail) if grow(words) else NO_MEMORY
    return insert(words, slot, word, data)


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


cdef inline int32_t find_code(Words* words, const char* data, Py_ssize_t length) noexcept nogil:
    cdef char padded[8]
    if length >= 8:
        return find_padded(words, data, length)
    memset(padded, 0, 8)
    if length >= 4:  # copies of a constant size are not calls
        memcpy(padded, data, 4)
        memcpy(padded + length - 4, data + length - 4, 4)
    elif length:
        padded[0], padded[length >> 1], padded[length - 1] = data[0], data[length >> 1], data[length - 1]
    return find_padded(words, padded, length)


cdef inline void prefetch_words(
    const Words* words, const char* text, Py_ssize_t size, const void* bounds, bint wide, Py_ssize_t first
) noexcept nogil:
    """Fetches the slots, then the entries, then the text of the next strings, so that the misses overlap."""
    cdef uint32_t found[PREFETCHED]
    cdef int64_t start, stop
    cdef uint64_t tail
    cdef int i
    for i in range(PREFETCHED):
        start, stop = read_index(bounds, wide, first + i), read_index(bounds, wide, first + i + 1)
        if not (0 <= start <= stop <= size and start + 8 <= size):
            return
        tail = tail_of(text + start, stop - start)
        found[i] = hash_of(text + start, stop - start, tail) >> (64 - words.bits)
        prefetch(<uintptr_t>(words.slots + found[i]))
    for i in range(PREFETCHED):
        found[i] = max(words.slots[found[i]], 1U) - 1
        prefetch(<uintptr_t>(words.entries + found[i]))
        prefetch(<uintptr_t>&words.entries[found[i]].length)
    for i in range(PREFETCHED):
        start = words.entries[found[i]].start
        prefetch(<uintptr_t>(words.text + start))
        prefetch(<uintptr_t>(words.text + start + max(words.entries[found[i]].length, 8) - 1))


cdef struct Ranked:
    uint64_t head[2]  # the first 16 bytes, as numbers that sort as they do
    const char* data
    uint32_t length, index


cdef int compare_ranked(const void* first, const void* second) noexcept nogil:
    cdef const Ranked* a = <const Ranked*>first
    cdef const Ranked* b = <const Ranked*>second
    cdef int half = a.head[0] == b.head[0]
    if a.head[half] != b.head[half]:
        return <int>(a.head[half] > b.head[half]) - <int>(a.head[half] < b.head[half])
    cdef int order = memcmp(a.data, b.data, min(a.length, b.length))
    return order or <int>(a.length > b.length) - (a.length < b.length)


cdef class Codes:
    """The output of one call, and the error that a negative code stands for."""

    cdef cnp.ndarray array
    cdef int32_t* data
    cdef Py_ssize_t size

    def __cinit__(self, Py_ssize_t size):
        self.array = np.empty(size, np.int32)
        self.data, self.size = <int32_t*>cnp.PyArray_DATA(self.array), size

    cdef cnp.ndarray finish(self, Py_ssize_t last):
        if self.size and self.data[last] == NO_MEMORY:
            raise MemoryError("There is no room for more distinct labels.")
        if self.size and self.data[last] == UNREADABLE:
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
        PyMem_RawFree(self.words.entries)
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
        cdef uintptr_t coming
        cdef Py_ssize_t i = 0, place
        memset(recent, 0, sizeof(recent))
        for i in range(codes.size):
            item = (<PyObject**>cnp.PyArray_GETPTR1(array, i))[0]
            if i + 16 < codes.size:
                coming = (<uintptr_t*>cnp.PyArray_GETPTR1(array, i + 16))[0]
                prefetch(coming)
                prefetch(coming + 64)  # a short string's text ends in the next cache line
            place = mix(0, <uintptr_t>item) >> 54
            if item == NULL:
                recent_codes[place] = UNREADABLE
            elif recent[place] != item:
                recent[place], recent_codes[place] = item, self.encode_object(<object>item, binary)
            codes.data[i] = recent_codes[place]
            if codes.data[i] < 0:
                break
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
        cdef Py_ssize_t i = 0
        with nogil:
            for i in range(codes.size):
                if self.words.size > CACHED_WORDS and i % PREFETCHED == 0 and i + PREFETCHED <= codes.size:
                    prefetch_words(&self.words, data, text.shape[0], bounds, wide, i)
                start, stop = read_index(bounds, wide, i), read_index(bounds, wide, i + 1)
                if not 0 <= start <= stop <= text.shape[0]:
                    codes.data[i] = UNREADABLE
                elif start + 8 <= text.shape[0]:
                    codes.data[i] = find_padded(&self.words, data + start, stop - start)
                else:
                    codes.data[i] = find_code(&self.words, data + start, stop - start)
                if codes.data[i] < 0:
                    break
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
        cdef const Word* word
        cdef Py_ssize_t i = 0
        for i in range(codes.size):
            word = other.words.entries + i
            codes.data[i] = find_code(&self.words, other.words.text + word.start, word.length)
            if codes.data[i] < 0:
                break
        return codes.finish(i)

    def order(self, const int64_t[:] codes not None):
        """The indices that sort the words of some codes. UTF-8 sorts as its characters do."""
        cdef Py_ssize_t i, byte, size = codes.shape[0]
        if size > MOST_WORDS:
            raise ValueError("There are more codes than words.")
        cdef uint64_t[::1] room = np.zeros((size + 1) * (sizeof(Ranked) // 8), np.uint64)
        cdef Ranked* ranked = <Ranked*>&room[0]
        cdef const Word* word
        for i in range(size):
            word = self.word_of(codes[i])
            if word.length > UINT32_MAX:
                raise ValueError("A label is longer than 4 GB.")
            ranked[i].data, ranked[i].length, ranked[i].index = self.words.text + word.start, word.length, i
            for byte in range(min(word.length, 16)):
                ranked[i].head[byte >> 3] |= <uint64_t><uint8_t>ranked[i].data[byte] << (56 - 8 * (byte & 7))
        qsort(ranked, size, sizeof(Ranked), compare_ranked)
        result = np.empty(size, np.int64)
        cdef int64_t[::1] indices = result
        for i in range(size):
            indices[i] = ranked[i].index
        return result

    @cython.final
    cdef inline const Word* word_of(self, int64_t code) except NULL:
        if not 0 <= code < self.words.size:
            raise IndexError(code)
        return self.words.entries + code

    def decode(self, const int64_t[:] codes not None, bint binary):
        """The words of some codes, as a list of str, or of bytes if `binary`."""
        cdef const Word* word
        cdef const char* data
        cdef Py_ssize_t i
        words = []
        for i in range(codes.shape[0]):
            word = self.word_of(codes[i])
            data = self.words.text + word.start
            if binary:
                words.append(data[:word.length])
            else:
                words.append(PyUnicode_DecodeUTF8(data, word.length, "surrogatepass"))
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
