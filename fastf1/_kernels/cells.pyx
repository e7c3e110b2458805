"""Turning a block of samples by labels into the bytes that `indicators` counts.

The block is read in lines along its memory, which are samples in C order and labels in Fortran order or in a
mask, and the bytes lie the same way. Each function returns None if it meets a bad value.
"""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.stdint cimport uint8_t

from . cimport simd
from .floats cimport SCORE_FLOAT64, ScoreMatrix, read_doubles, read_floats, score_address, view_scores

cnp.import_array()


cdef extern from "cells.h" nogil:
    ctypedef int (*ReadCells)(const void*, Py_ssize_t, const void*, uint8_t*) noexcept nogil

    ctypedef struct CellLoops:
        ReadCells integers[4]
        ReadCells floats, doubles
        int (*floats_reach)(const float*, Py_ssize_t, const float*, int, uint8_t*) noexcept nogil
        int (*doubles_reach)(const double*, Py_ssize_t, const double*, int, uint8_t*) noexcept nogil

    const CellLoops* cell_loops(simd.SimdLevel level)

cdef enum:
    READ = 2048  # scores at a time


cdef bint lies_by_label(cnp.ndarray block) except -1:
    if block is None or cnp.PyArray_NDIM(block) != 2:
        raise ValueError("A kernel takes a matrix.")
    return abs(cnp.PyArray_STRIDE(block, 0)) < abs(cnp.PyArray_STRIDE(block, 1))


def read_cells(cnp.ndarray block, unknown):
    """0, 1, or 2 for a cell that holds `unknown`, which is None or a value of the block's type."""
    cdef bint by_label = lies_by_label(block)
    cdef cnp.ndarray lines = block.T if by_label else block
    cdef Py_ssize_t line, size = cnp.PyArray_ITEMSIZE(lines)
    if cnp.PyArray_STRIDE(lines, 1) != size or not cnp.PyArray_ISBEHAVED_RO(lines):
        lines = np.array(lines, lines.dtype.newbyteorder("="), order="C")
    cdef const CellLoops* loops = cell_loops(simd.level)
    cdef ReadCells read
    if cnp.PyArray_ISINTEGER(lines):
        read = loops.integers[(size > 1) + (size > 2) + (size > 4)]
    elif cnp.PyArray_ISFLOAT(lines) and size in (4, 8):
        read = loops.floats if size == 4 else loops.doubles
    else:
        raise TypeError(f"No kernel reads {block.dtype}.")
    cdef cnp.ndarray marker = np.array(0 if unknown is None else unknown, lines.dtype).reshape(1)
    cdef Py_ssize_t n_lines = cnp.PyArray_DIM(lines, 0), length = cnp.PyArray_DIM(lines, 1)
    cdef cnp.ndarray cells = np.empty((n_lines, length), np.uint8)
    cdef int invalid = 0
    if cnp.PyArray_IS_C_CONTIGUOUS(lines):
        n_lines, length = 1, n_lines * length
    with nogil:
        for line in range(n_lines):
            invalid |= read(cnp.PyArray_BYTES(lines) + line * cnp.PyArray_STRIDE(lines, 0), length,
                            cnp.PyArray_DATA(marker), <uint8_t*>cnp.PyArray_DATA(cells) + line * length)
    return None if invalid else cells.T if by_label else cells


cdef int reach_line(const ScoreMatrix* scores, Py_ssize_t line, const cython.floating* thresholds,
                    Py_ssize_t period, uint8_t* out) noexcept nogil:
    """The thresholds repeat along the line with a period. Returns 0 unless a score is NaN."""
    cdef cython.floating buffer[READ]
    cdef const CellLoops* loops = cell_loops(simd.level)
    cdef Py_ssize_t n, phase, start = 0, stride = scores.column_stride
    cdef const char* at
    cdef int is_nan = 0
    while start < scores.columns:
        at, phase, n = score_address(scores, line, start), 0, min(<Py_ssize_t>READ, scores.columns - start)
        if period > 1:
            phase = start % period
            n = min(n, period - phase)
        if cython.floating is float:
            is_nan |= loops.floats_reach(read_floats(at, stride, n, scores.kind, scores.avx2, buffer), n,
                                         thresholds + phase, period == 1, out + start)
        else:
            is_nan |= loops.doubles_reach(read_doubles(at, stride, n, scores.kind, scores.avx2, buffer), n,
                                          thresholds + phase, period == 1, out + start)
        start += n
    return is_nan


def reach_thresholds(cnp.ndarray block, cnp.ndarray thresholds not None):
    """Whether each score is at least the threshold: the only one, or that of its label."""
    cdef bint by_label = lies_by_label(block)
    cdef ScoreMatrix scores = view_scores(block.T if by_label else block)
    cdef Py_ssize_t line, period = 1, step = 0, given = cnp.PyArray_SIZE(thresholds)
    if cnp.PyArray_NDIM(thresholds) != 1 or given == 0 or given not in (1, cnp.PyArray_DIM(block, 1)):
        raise ValueError("A kernel takes one threshold, or one a label.")
    cdef cnp.ndarray cells = np.empty((scores.rows, scores.columns), np.uint8)
    dtype = np.float64 if scores.kind == SCORE_FLOAT64 else np.float32
    thresholds = np.require(thresholds, dtype, ["C", "A"])
    if given > 1 and by_label:
        step = 1
    elif scores.row_stride == scores.columns * scores.column_stride:  # short lines join, to fill the vectors
        scores.rows, scores.columns = min(scores.rows, 1), scores.rows * scores.columns
    if given > 1 and not by_label:
        thresholds = thresholds[np.newaxis].repeat(max(READ // given, 1), axis=0)
        period = cnp.PyArray_SIZE(thresholds)
    cdef const void* cutoffs = cnp.PyArray_DATA(thresholds)
    cdef uint8_t* out = <uint8_t*>cnp.PyArray_DATA(cells)
    cdef int is_nan = 0
    with nogil:
        for line in range(scores.rows):
            if scores.kind == SCORE_FLOAT64:
                is_nan |= reach_line(&scores, line, <const double*>cutoffs + line * step, period, out)
            else:
                is_nan |= reach_line(&scores, line, <const float*>cutoffs + line * step, period, out)
            out += scores.columns
    return None if is_nan else cells.T if by_label else cells
