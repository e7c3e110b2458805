from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t


cdef extern from "compiler.h" nogil:
    ctypedef enum SimdLevel:
        SIMD_BASELINE, SIMD_AVX2, SIMD_AVX512


cdef extern from "loops.h" nogil:
    ctypedef enum Kind:
        KIND_BOOL, KIND_UINT8, KIND_INT8, KIND_UINT16, KIND_INT16, KIND_UINT32, KIND_INT32, KIND_INT64
        KIND_FLOAT32, KIND_FLOAT64

    ctypedef struct Ones:
        int64_t in_true, in_pred, in_both

    ctypedef struct Keys:
        const void* data
        Kind kind

    ctypedef struct Layout:
        void* counters
        Py_ssize_t lane
        int64_t low
        int bits

    ctypedef struct Missed:
        uint32_t* of_true
        uint32_t* of_pred
        Py_ssize_t size

    ctypedef uint64_t (*Offsets)(const void*, Py_ssize_t, int64_t, uint32_t*) noexcept nogil

    ctypedef struct Loops:
        Offsets offsets[10]
        void (*cells)(const uint32_t*, const uint32_t*, Py_ssize_t, int, uint32_t*) noexcept nogil
        uint64_t (*int64_cells)(const int64_t*, const int64_t*, Py_ssize_t, int64_t, int,
                                uint32_t*) noexcept nogil
        uint8_t (*byte_cells)(const uint8_t*, const uint8_t*, Py_ssize_t, int, uint16_t*) noexcept nogil
        Py_ssize_t (*count_runs)(const uint8_t*, const uint8_t*, Py_ssize_t, int, uint8_t, uint32_t*,
                                 Py_ssize_t) noexcept nogil
        Py_ssize_t (*class_slots)(const uint32_t*, const uint32_t*, Py_ssize_t, int, uint32_t*, uint32_t*,
                                  uint32_t*) noexcept nogil
        Py_ssize_t (*stream_cells)(Keys, Keys, const double*, Py_ssize_t, Layout) noexcept nogil
        Py_ssize_t (*stream_classes)(Keys, Keys, Py_ssize_t, Layout, Missed*) noexcept nogil
        Py_ssize_t (*where)(const uint32_t*, Py_ssize_t, uint32_t*) noexcept nogil
        Py_ssize_t (*differing)(const int64_t*, const int64_t*, Py_ssize_t, uint32_t*) noexcept nogil
        void (*hashes)(const int64_t**, Py_ssize_t, Py_ssize_t, uint64_t, int, uint32_t*) noexcept nogil
        uint64_t (*sum_along)(const uint8_t*, const uint8_t*, Py_ssize_t, Ones*) noexcept nogil
        uint8_t (*sum_across)(const uint8_t*, const uint8_t*, Py_ssize_t, uint8_t*, uint8_t*,
                              uint8_t*) noexcept nogil


# The instruction set in use, for kernels whose vector code is in a header of their own, and its shared loops.
cdef SimdLevel level
cdef const Loops* loops
