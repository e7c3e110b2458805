"""The mean of a ratio over classes in one pass. NumPy's several calls cost more than counting a short input.

It gives the bits that `formulas.class_scores` and `formulas.mean` do, and leaves every special case to those.
"""

cimport numpy as cnp
from libc.stdint cimport int64_t

cnp.import_array()


cdef struct Terms:
    const char* counts
    Py_ssize_t row_stride, stride
    double fp_cost, fn_cost


cdef inline double score(const Terms* terms, Py_ssize_t i) noexcept nogil:
    cdef const char* counts = terms.counts + i * terms.stride
    cdef double tp = (<const int64_t*>counts)[0]
    # Stored products cannot be fused with the sum, which would round differently.
    cdef volatile double fp = (<const int64_t*>(counts + terms.row_stride))[0] * terms.fp_cost
    cdef volatile double fn = (<const int64_t*>(counts + 2 * terms.row_stride))[0] * terms.fn_cost
    return tp / (fp + fn + tp)


cdef double total(const Terms* terms, Py_ssize_t start, Py_ssize_t n) noexcept nogil:
    """Sums pairwise, in NumPy's order."""
    cdef double sums[8]
    cdef double result = 0
    cdef Py_ssize_t i, half = n // 16 * 8, unrolled = n // 8 * 8
    if n > 128:
        return total(terms, start, half) + total(terms, start + half, n - half)
    if unrolled:
        for i in range(8):
            sums[i] = score(terms, start + i)
        for i in range(8, unrolled):
            sums[i & 7] += score(terms, start + i)
        result = ((sums[0] + sums[1]) + (sums[2] + sums[3])) + ((sums[4] + sums[5]) + (sums[6] + sums[7]))
    for i in range(unrolled, n):
        result += score(terms, start + i)
    return result


def mean_ratio(counts, double fp_cost, double fn_cost):
    """From int64 rows of tp, fp and fn. None for anything else, and if a class's score is undefined."""
    if not cnp.PyArray_CheckExact(counts) or cnp.PyArray_NDIM(counts) != 2 or cnp.PyArray_DIM(counts, 0) != 3:
        return None
    if cnp.PyArray_TYPE(counts) != cnp.NPY_INT64 or not cnp.PyArray_ISBEHAVED_RO(counts):
        return None
    cdef Terms terms
    terms.counts, terms.fp_cost, terms.fn_cost = cnp.PyArray_BYTES(counts), fp_cost, fn_cost
    terms.row_stride, terms.stride = cnp.PyArray_STRIDE(counts, 0), cnp.PyArray_STRIDE(counts, 1)
    cdef double mean = total(&terms, 0, cnp.PyArray_DIM(counts, 1)) / cnp.PyArray_DIM(counts, 1)
    return mean if mean - mean == 0 else None
