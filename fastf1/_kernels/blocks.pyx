"""Turns labels of any numeric type into 64-bit keys, or into offsets within a window of keys."""

import numpy as np

from libc.stdint cimport INT64_MAX, INT64_MIN, int8_t, int16_t, int32_t, uint8_t, uint64_t

from . cimport simd

cnp.import_array()

BLOCK_ROWS = BLOCK

ctypedef fused number_t:
    uint8_t
    int8_t
    uint16_t
    int16_t
    uint32_t
    int32_t
    float
    double


class UnreadableLabel(Exception):
    """A kernel met a value that is no label. Its one argument is the value's index."""


cdef int require_packed(cnp.ndarray array) except -1:
    if array is None or cnp.PyArray_NDIM(array) != 1 or not cnp.PyArray_ISCARRAY_RO(array):
        raise ValueError("A kernel takes a contiguous, aligned 1-D array in native byte order.")
    return 0


cdef Labels view_labels(cnp.ndarray array) except *:
    require_packed(array)
    cdef Py_ssize_t width = cnp.PyArray_ITEMSIZE(array)
    cdef Kind kind
    if cnp.PyArray_ISBOOL(array):
        kind = simd.KIND_BOOL
    elif cnp.PyArray_ISINTEGER(array) and width == 8:
        kind = simd.KIND_INT64  # uint64 is keyed by its bits
    elif cnp.PyArray_ISSIGNED(array):
        kind = simd.KIND_INT8 if width == 1 else simd.KIND_INT16 if width == 2 else simd.KIND_INT32
    elif cnp.PyArray_ISUNSIGNED(array):
        kind = simd.KIND_UINT8 if width == 1 else simd.KIND_UINT16 if width == 2 else simd.KIND_UINT32
    elif cnp.PyArray_ISFLOAT(array) and width in (4, 8):
        kind = simd.KIND_FLOAT32 if width == 4 else simd.KIND_FLOAT64
    else:
        raise TypeError(f"No kernel reads {array.dtype}.")
    return Labels(<const char*>cnp.PyArray_DATA(array), width, cnp.PyArray_DIM(array, 0), kind)


cdef const double* view_weights(cnp.ndarray weight, Py_ssize_t size) except? NULL:
    if weight is None:
        return NULL
    require_packed(weight)
    if cnp.PyArray_TYPE(weight) != cnp.NPY_FLOAT64 or cnp.PyArray_DIM(weight, 0) != size:
        raise ValueError("A kernel takes one float64 weight a row.")
    return <const double*>cnp.PyArray_DATA(weight)


cdef Rows view_rows(cnp.ndarray true, cnp.ndarray pred, cnp.ndarray weight) except *:
    cdef Rows rows
    rows.true = view_labels(true)
    rows.pred = view_labels(pred)
    rows.weight = view_weights(weight, rows.true.size)
    if rows.true.size != rows.pred.size:
        raise ValueError("A kernel takes columns of equal length.")
    return rows


cdef const int64_t* widen(const number_t* labels, Py_ssize_t n, int64_t* out) noexcept nogil:
    cdef Py_ssize_t i
    cdef number_t label
    for i in range(n):
        label = labels[i]
        if number_t is float or number_t is double:
            if not (-9223372036854775808.0 <= label < 9223372036854775808.0 and <int64_t>label == label):
                return NULL
        out[i] = <int64_t>label
    return out


cdef const int64_t* read_keys(const Labels* labels, Py_ssize_t row, Py_ssize_t n,
                              int64_t* buffer) noexcept nogil:
    """The keys of n rows, in place or in buffer. NULL if one of them is not an integer."""
    cdef const char* data = labels.data + row * labels.width
    cdef Py_ssize_t i
    if labels.kind == simd.KIND_INT64:
        return <const int64_t*>data
    if labels.kind == simd.KIND_BOOL:
        for i in range(n):
            buffer[i] = data[i] != 0
        return buffer
    if labels.kind == simd.KIND_UINT8:
        return widen(<const uint8_t*>data, n, buffer)
    if labels.kind == simd.KIND_INT8:
        return widen(<const int8_t*>data, n, buffer)
    if labels.kind == simd.KIND_UINT16:
        return widen(<const uint16_t*>data, n, buffer)
    if labels.kind == simd.KIND_INT16:
        return widen(<const int16_t*>data, n, buffer)
    if labels.kind == simd.KIND_UINT32:
        return widen(<const uint32_t*>data, n, buffer)
    if labels.kind == simd.KIND_INT32:
        return widen(<const int32_t*>data, n, buffer)
    if labels.kind == simd.KIND_FLOAT32:
        return widen(<const float*>data, n, buffer)
    return widen(<const double*>data, n, buffer)


cdef bint read_offsets(const Labels* labels, Py_ssize_t row, Py_ssize_t n, int64_t low, int bits,
                       uint32_t* out) noexcept nogil:
    """Writes key - low for up to BLOCK rows, and says whether all of them are under 2**bits."""
    cdef int64_t buffer[BLOCK]
    cdef const void* data = labels.data + row * labels.width
    cdef Kind kind = labels.kind
    if not -(1 << 30) < low < 1 << 30:
        data = read_keys(labels, row, n, buffer)
        kind = simd.KIND_INT64
    return data != NULL and simd.loops.offsets[<int>kind](data, n, low, out) >> bits == <uint64_t>0


def key_range(cnp.ndarray array):
    """The minimum and the maximum key of an array that is not empty."""
    cdef Labels labels = view_labels(array)
    cdef int64_t buffer[BLOCK]
    cdef int64_t low = INT64_MAX, high = INT64_MIN
    cdef const int64_t* keys
    cdef Py_ssize_t row = 0, i, n, step = BLOCK
    with nogil:
        while row < labels.size:
            n = min(step, labels.size - row)
            keys = read_keys(&labels, row, n, buffer)
            if keys != NULL:
                for i in range(n):
                    low = min(low, keys[i])
                    high = max(high, keys[i])
                row += n
            elif step > 1:
                step = 1  # go over the block again, to find the row
            else:
                break
    if row < labels.size:
        raise UnreadableLabel(row)
    return low, high


def without_keys(cnp.ndarray true, cnp.ndarray pred, cnp.ndarray weight, Py_ssize_t start, Py_ssize_t stop,
                 const int64_t[::1] ignored not None):
    """The keys and the weights of those rows from start to stop whose true key is not ignored."""
    cdef Rows rows = view_rows(true, pred, weight)
    if not 0 <= start <= stop <= rows.true.size:
        raise ValueError("The rows lie outside the columns.")
    cdef cnp.ndarray keys = np.empty((2, stop - start), np.int64)
    cdef cnp.ndarray weights = None if weight is None else np.empty(stop - start)
    cdef int64_t* kept_true = <int64_t*>cnp.PyArray_DATA(keys)
    cdef int64_t* kept_pred = kept_true + (stop - start)
    cdef double* kept_weights = NULL if weight is None else <double*>cnp.PyArray_DATA(weights)
    cdef int64_t buffers[3][BLOCK]
    cdef uint32_t places[BLOCK]
    cdef const int64_t* t
    cdef const int64_t* p
    cdef Py_ssize_t i, j, n, left, kept, size = 0
    if ignored.shape[0] == 0:
        raise ValueError("No key is ignored.")
    with nogil:
        for i in range(BLOCK):
            buffers[2][i] = ignored[0]
        while start < stop:
            n = min(<Py_ssize_t>BLOCK, stop - start)
            t, p = read_keys(&rows.true, start, n, buffers[0]), read_keys(&rows.pred, start, n, buffers[1])
            if t == NULL or p == NULL:
                break
            kept = simd.loops.differing(t, buffers[2], n, places)
            for j in range(1, ignored.shape[0]):
                left, kept = kept, 0
                for i in range(left):
                    places[kept] = places[i]
                    kept += t[places[i]] != ignored[j]
            for i in range(kept):
                kept_true[size + i], kept_pred[size + i] = t[places[i]], p[places[i]]
            if kept_weights != NULL:
                for i in range(kept):
                    kept_weights[size + i] = rows.weight[start + places[i]]
            size += kept
            start += n
    if start < stop:
        raise UnreadableLabel(start)
    return keys[0, :size], keys[1, :size], None if weight is None else weights[:size]
