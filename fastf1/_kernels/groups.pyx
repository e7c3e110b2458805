"""The tp, fp and fn of each class that occurs in each group, and their layout for the formulas."""

import numpy as np

from libc.stdint cimport int64_t, uint64_t

from .score_keys cimport require


cdef struct Entries:
    int64_t* entry_of_class  # plus one. Those below the group's first entry are an earlier group's
    int64_t* classes
    int64_t first, size


cdef inline int64_t entry_of(Entries* entries, int64_t label) noexcept nogil:
    """It takes no branch: whether a class is new to a small group cannot be predicted."""
    cdef int64_t known = entries.entry_of_class[label] - 1, is_new = known < entries.first
    cdef int64_t entry = known + (entries.size - known & -is_new)
    entries.entry_of_class[label], entries.classes[entry] = entry + 1, label
    entries.size += is_new
    return entry


def margins_of_groups(const int64_t[::1] lengths not None, const int64_t[::1] true not None,
                      const int64_t[::1] pred not None, const double[::1] weights not None,
                      uint64_t n_classes):
    """From so many (true, predicted) cells of each group: its number of classes, those, and their counts."""
    cdef Py_ssize_t group, cell = 0, stop, n = true.shape[0]
    require(pred.shape[0] == weights.shape[0] == n)
    result = np.empty(lengths.shape[0], np.int64), np.empty(2 * n + 1, np.int64), np.zeros((3, 2 * n))
    cdef int64_t[::1] sizes = result[0], classes = result[1], known = np.zeros(n_classes + 1, np.int64)
    cdef double[:, ::1] counts = result[2]
    cdef Entries entries = Entries(&known[0], &classes[0], 0, 0)
    cdef uint64_t true_class, pred_class
    cdef double missed
    with nogil:
        for group in range(lengths.shape[0]):
            entries.first, stop = entries.size, min(cell + lengths[group], n)
            while cell < stop:
                true_class, pred_class = true[cell], pred[cell]
                if max(true_class, pred_class) >= n_classes:
                    raise ValueError("A kernel was given a class that is out of range.")
                missed = weights[cell] * <int>(true_class != pred_class)
                counts[2 * (true_class != pred_class), entry_of(&entries, true_class)] += weights[cell]
                counts[1, entry_of(&entries, pred_class)] += missed
                cell += 1
            sizes[group] = entries.size - entries.first
    return result[0], result[1][:entries.size], result[2][:, :entries.size]


def pack_groups(const int64_t[::1] firsts not None, const int64_t[::1] sizes not None,
                const double[:, :] counts not None, const int64_t[::1] columns, uint64_t width):
    """(4, width, groups): the counts of each group's entries, and then 1 in each column that has one.

    The entries of a group take the first columns, unless `columns` has one for each.
    """
    cdef bint has_columns = columns is not None
    require(firsts.shape[0] == sizes.shape[0] and counts.shape[0] == 3)
    require(not has_columns or columns.shape[0] == counts.shape[1])
    result = np.zeros((4, width, sizes.shape[0]))
    cdef double[:, :, ::1] planes = result
    cdef Py_ssize_t group, place, plane
    cdef uint64_t entry, column, n_entries = counts.shape[1]
    with nogil:
        for group in range(sizes.shape[0]):
            for place in range(sizes[group]):
                entry = firsts[group] + place
                column = columns[entry] if has_columns and entry < n_entries else place
                if entry >= n_entries or column >= width:
                    raise ValueError("A kernel was given an entry that is out of range.")
                for plane in range(3):
                    planes[plane, column, group] = counts[plane, entry]
                planes[3, column, group] = 1
    return result
