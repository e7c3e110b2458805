"""Adds up the counts of many resamples at once."""

import numpy as np

from libc.stdint cimport int64_t

cdef enum:
    LANES = 16  # resamples whose sums stay in registers

WINDOW = LANES


def resampled_sums(
    const int64_t[::1] bounds not None,
    const int64_t[::1] units not None,
    const double[::1] counts not None,
    const double[::1] draws not None,
    const int64_t[::1] starts not None,
    Py_ssize_t n_resamples,
):
    """For each resample and slot, the sum of the slot's counts, each times the draw of its unit.

    Slot s owns the entries bounds[s]:bounds[s + 1]. Unit u is drawn draws[starts[u] + r] times in
    resample r, and `draws` goes on for WINDOW values past the last resample.
    """
    cdef Py_ssize_t n_slots = bounds.shape[0] - 1, last_start = draws.shape[0] - n_resamples - LANES
    if n_slots < 0 or units.shape[0] != counts.shape[0]:
        raise ValueError("A kernel takes columns of equal length.")
    result = np.empty((n_resamples, n_slots))
    cdef double[:, ::1] out = result
    cdef double sums[LANES]
    cdef const double* window
    cdef double count
    cdef Py_ssize_t slot, group, first, lane, entry, begin, end, unit, start
    with nogil:
        for slot in range(n_slots):
            begin, end = bounds[slot], bounds[slot + 1]
            if begin < 0 or end > units.shape[0]:
                raise IndexError("A slot lies outside the entries.")
            for group in range((n_resamples + LANES - 1) // LANES):
                first = group * LANES
                for lane in range(LANES):
                    sums[lane] = 0
                for entry in range(begin, end):
                    unit = units[entry]
                    start = starts[unit] if 0 <= unit < starts.shape[0] else -1
                    if not 0 <= start <= last_start:
                        raise IndexError("A unit lies outside the draws.")
                    window, count = &draws[start + first], counts[entry]
                    for lane in range(LANES):
                        sums[lane] += count * window[lane]
                for lane in range(min(LANES, n_resamples - first)):
                    out[first + lane, slot] = sums[lane]
    return result
