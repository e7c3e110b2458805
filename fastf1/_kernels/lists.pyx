"""Laying Python's lists of labels end to end. `rows` is a list, or a 1-D array of objects."""

import numpy as np

cimport cython
cimport numpy as cnp
from cpython.list cimport PyList_CheckExact, PyList_GET_SIZE
from cpython.long cimport PyLong_CheckExact
from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Fast_GET_SIZE, PySequence_Fast_ITEMS
from cpython.tuple cimport PyTuple_CheckExact
from libc.stdint cimport INT32_MAX, INT32_MIN, int32_t, int64_t, uintptr_t

from .compiler cimport prefetch, read_index

cnp.import_array()

cdef enum:
    AHEAD = 16  # rows

ctypedef fused label_t:
    int32_t
    int64_t

cdef enum Outcome:
    COPIED, TOO_NARROW, NOT_INTEGERS, FAILED


cdef inline object row_at(rows, Py_ssize_t index):
    if PyList_CheckExact(rows):
        with cython.boundscheck(True):
            return (<list>rows)[index]
    cdef PyObject* row = (<PyObject**>cnp.PyArray_GETPTR1(<cnp.ndarray>rows, index))[0]
    return None if row == NULL else <object>row


cdef inline bint is_sequence(row) noexcept:
    return PyList_CheckExact(row) or PyTuple_CheckExact(row)


cdef inline bint is_index_vector(row) noexcept:
    """Whether it is an array such as pandas holds for each row of a list column from Parquet."""
    if not cnp.PyArray_CheckExact(row):
        return False
    cdef cnp.ndarray array = <cnp.ndarray>row
    return (cnp.PyArray_NDIM(array) == 1 and cnp.PyArray_ISSIGNED(array) and cnp.PyArray_ITEMSIZE(array) >= 4
            and cnp.PyArray_ISCARRAY_RO(array))


cdef inline int fetch_ahead(rows, Py_ssize_t index, Py_ssize_t n) except -1:
    """A row, its items and its labels are three reads that wait on one another, and may each lie anywhere."""
    cdef Py_ssize_t i
    if index + 3 * AHEAD >= n:
        return 0
    with cython.critical_section(rows):
        if PyList_CheckExact(rows) and PyList_GET_SIZE(rows) == n:
            prefetch(<uintptr_t>PySequence_Fast_ITEMS(rows)[index + 3 * AHEAD])
        elif not PyList_CheckExact(rows):
            prefetch((<uintptr_t*>cnp.PyArray_GETPTR1(<cnp.ndarray>rows, index + 3 * AHEAD))[0])
    row = row_at(rows, index + 2 * AHEAD)
    if is_sequence(row):
        prefetch(<uintptr_t>PySequence_Fast_ITEMS(row))
    elif cnp.PyArray_CheckExact(row):
        prefetch(<uintptr_t>cnp.PyArray_DATA(<cnp.ndarray>row))
        prefetch(<uintptr_t>cnp.PyArray_DIMS(<cnp.ndarray>row))
    row = row_at(rows, index + AHEAD)
    if is_sequence(row):
        with cython.critical_section(row):
            for i in range(min(PySequence_Fast_GET_SIZE(row), 8)):
                prefetch(<uintptr_t>PySequence_Fast_ITEMS(row)[i])
    return 0


cdef inline Outcome copy_items(PyObject** items, Py_ssize_t n, label_t* out) except FAILED:
    cdef Py_ssize_t i
    cdef int64_t label
    for i in range(n):
        if not PyLong_CheckExact(<object>items[i]):
            return NOT_INTEGERS
        label = <object>items[i]
        if label_t is int32_t and not INT32_MIN <= label <= INT32_MAX:
            return TOO_NARROW
        out[i] = <label_t>label
    return COPIED


cdef inline Outcome copy_vector(cnp.ndarray row, Py_ssize_t n, label_t* out) except FAILED:
    cdef Py_ssize_t i
    cdef int64_t label
    for i in range(n):
        label = read_index(cnp.PyArray_DATA(row), cnp.PyArray_ITEMSIZE(row) == 8, i)
        if label_t is int32_t and not INT32_MIN <= label <= INT32_MAX:
            return TOO_NARROW
        out[i] = <label_t>label
    return COPIED


cdef inline Outcome copy_row(row, Py_ssize_t n, label_t* out) except FAILED:
    if not is_sequence(row):
        return copy_vector(<cnp.ndarray>row, n, out)
    with cython.critical_section(row):
        if PySequence_Fast_GET_SIZE(row) != n:
            return NOT_INTEGERS
        return copy_items(PySequence_Fast_ITEMS(row), n, out)


cdef Py_ssize_t count_rows(rows) except -1:
    if PyList_CheckExact(rows):
        return PyList_GET_SIZE(rows)
    if not (cnp.PyArray_Check(rows) and rows.dtype == object and rows.ndim == 1 and rows.flags.aligned):
        raise TypeError("Expected a list, or an aligned vector of objects.")
    return len(rows)


def join_integers(rows):
    """The bounds of the rows and all their labels, or None unless these are plain integers of 64 bits."""
    try:
        return copy_rows(rows)
    except OverflowError:
        return None


cdef copy_rows(rows):
    cdef Py_ssize_t index = 0, size, end = 0, n = count_rows(rows)
    cdef cnp.ndarray bounds = np.empty(n + 1, np.int64), labels = np.empty(0, np.int32)
    cdef int64_t* ends = <int64_t*>cnp.PyArray_DATA(bounds)
    cdef Outcome outcome
    ends[0] = 0
    while index < n:
        fetch_ahead(rows, index, n)
        row = row_at(rows, index)
        if is_sequence(row):
            size = PySequence_Fast_GET_SIZE(row)
        elif is_index_vector(row):
            size = cnp.PyArray_DIM(<cnp.ndarray>row, 0)
        else:
            return None
        if end + size > cnp.PyArray_DIM(labels, 0):
            labels = moved(labels, end, likely_total(end + size, index + 1, n), labels.dtype)
            continue
        if cnp.PyArray_ITEMSIZE(labels) == 4:
            outcome = copy_row(row, size, <int32_t*>cnp.PyArray_DATA(labels) + end)
        else:
            outcome = copy_row(row, size, <int64_t*>cnp.PyArray_DATA(labels) + end)
        if outcome == NOT_INTEGERS:
            return None
        if outcome == TOO_NARROW:
            labels = moved(labels, end, len(labels), np.int64)
            continue
        end += size
        index += 1
        ends[index] = end
    return bounds, labels[:end]


cdef Py_ssize_t likely_total(Py_ssize_t labels, Py_ssize_t rows, Py_ssize_t all_rows) noexcept:
    """Room for all rows if they are like those so far, though a few long ones cannot ask for much."""
    return labels + <Py_ssize_t>min(1.25 * labels / rows * (all_rows - rows), 64.0 * labels) + 64


cdef cnp.ndarray moved(cnp.ndarray labels, Py_ssize_t used, Py_ssize_t room, dtype):
    larger = np.empty(room, dtype)
    larger[:used] = labels[:used]
    return larger


def join_objects(rows, as_list):
    """The bounds of the rows, and a list of all their labels. `as_list(row, index)` reads unusual rows."""
    cdef Py_ssize_t index, n = count_rows(rows)
    cdef int64_t[::1] bounds = np.zeros(n + 1, np.int64)
    cdef list labels = []
    for index in range(n):
        fetch_ahead(rows, index, n)
        row = row_at(rows, index)
        if cnp.PyArray_CheckExact(row) and cnp.PyArray_NDIM(row) == 1 and cnp.PyArray_ISOBJECT(row):
            row = cnp.PyArray_ToList(row)
        labels.extend(row if is_sequence(row) else as_list(row, index))
        bounds[index + 1] = len(labels)
    return np.asarray(bounds), labels
