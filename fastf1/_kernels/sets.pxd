# Lists of labels in CSR form: row r holds indices[bounds[r]:bounds[r + 1]].

cimport numpy as cnp
from libc.stdint cimport int64_t

from .blocks cimport Labels
from .compiler cimport read_index


cdef struct Side:
    Labels bounds
    Labels indices


cdef Side view_side(cnp.ndarray bounds, cnp.ndarray indices) except *


cdef inline bint find_row(const Side* side, Py_ssize_t row, int64_t* start, int64_t* stop) noexcept nogil:
    """Gives the entries of a row, and says whether they lie within the indices."""
    start[0] = read_index(side.bounds.data, side.bounds.width == 8, row)
    stop[0] = read_index(side.bounds.data, side.bounds.width == 8, row + 1)
    return 0 <= start[0] <= stop[0] <= side.indices.size
