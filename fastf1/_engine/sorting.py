"""Sorts and counts a binary classifier's scores: the buckets, and the threads that share them."""

import math
from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Any, TypeVar

import numpy as np

from .._errors import changed_input
from .._kernels.lookup import areas_around, count_around
from .._kernels.sweep import areas, count_runs, histogram, scatter, sort_buckets
from .._types import Array
from .threads import in_threads, usable_threads

_Result = TypeVar("_Result")

BINS = 1 << 16
# A bucket should fit the second-level cache, but the scatter slows down with each one that it writes to.
BUCKET_ROWS, MAX_BUCKETS = 1 << 15, 1 << 10
MIN_ROWS_FOR_BUCKETS = 1 << 17
TASKS = 32  # whatever the threads, so that sums round alike on every machine
# Looking rows up among the positives beats sorting them while those are few, and fit the cache.
MAX_POSITIVES, MAX_POSITIVE_SHARE = 1 << 18, 0.6
LOOKUP_THREAD_ROWS = 1 << 18
_BY_SIGN = np.arange(2, dtype=np.uint16)


class _SortedRows:
    """A word for each row, in order. A task is the bounds of some buckets, and whether they lie below 0."""

    def __init__(self, positive: Array, floats: Array, weights: Array | None) -> None:
        bits, classes = bits_of(floats), np.ascontiguousarray(positive).view(np.uint8)
        self.words, self.weights = np.empty_like(bits), None
        if weights is not None:
            weights, self.weights = np.require(weights, np.float64, ["C", "A"]), np.empty(len(weights))
        self.is_small = len(bits) < MIN_ROWS_FOR_BUCKETS
        share_out = _by_sign if self.is_small else _into_buckets
        self.tasks = share_out(bits, classes, weights, self.words, self.weights)
        found = self.each_task(lambda task: sort_buckets(self.words, self.weights, self.tasks[task][0]))
        self.scores_before = [0, *accumulate(distinct for distinct, _ in found)]
        self.positives_before = [0, *accumulate(positives for _, positives in found)]

    def each_task(self, work: Callable[[int], _Result]) -> list[_Result]:
        tasks = range(len(self.tasks))
        return list(map(work, tasks) if self.is_small else in_threads(work, tasks, len(tasks)))


def count_distinct(positive: Array, scores: Array, weights: Array | None) -> tuple[Array, Array]:
    """The distinct scores, falling, and float64 rows of the negatives and the positives at each.

    The scores are finite. The weights of a tie are added in the order of the rows, on any number of threads.
    """
    floats = as_exact_floats(scores)
    if floats is None:
        return count_distinct_plainly(positive, scores, weights)
    rows = _SortedRows(positive, floats, weights)
    starts = rows.scores_before
    distinct, counts = np.empty(starts[-1], rows.words.dtype), np.empty((2, starts[-1]))

    def count(task: int) -> None:
        bounds, below_zero = rows.tasks[task]
        words, out = slice(bounds[0], bounds[-1]), slice(starts[task], starts[task + 1])
        count_runs(rows.words[words], _part(rows.weights, words), below_zero, distinct[out], *counts[:, out])

    rows.each_task(count)
    return distinct.view(floats.dtype).astype(scores.dtype, copy=False), counts


def sum_areas(positive: Array, scores: Array) -> tuple[float, float, float, float]:
    """What `areas` gives for the counts of rows without weights, which are never all held at once."""
    floats = as_exact_floats(scores)
    if floats is None:
        return areas(*count_distinct_plainly(positive, scores, None)[1][::-1])
    if is_for_lookup(n_positives := np.count_nonzero(positive), len(floats)):
        positives, bounds = floats.take(np.flatnonzero(positive)), np.array([0, n_positives], np.int64)
        return tuple(look_up_areas(floats[:, np.newaxis], positives, bounds)[0].tolist())
    rows = _SortedRows(positive, floats, None)

    def sweep(task: int) -> tuple[float, float]:
        buckets = list(pairwise(rows.tasks[task][0].tolist()))
        room = max(stop - start for start, stop in buckets)
        distinct, negatives, positives = np.empty(room, rows.words.dtype), np.empty(room), np.empty(room)
        tp, pairs, precisions = float(rows.positives_before[task]), 0.0, 0.0
        for start, stop in buckets:
            size = count_runs(rows.words[start:stop], None, False, distinct, negatives, positives)
            tp, _, more_pairs, more_precisions = areas(positives[:size], negatives[:size], tp, start - tp)
            pairs, precisions = pairs + more_pairs, precisions + more_precisions
        return pairs, precisions

    pairs, precisions = map(math.fsum, zip(*rows.each_task(sweep), strict=True))
    return rows.positives_before[-1], len(floats) - rows.positives_before[-1], pairs, precisions


def count_distinct_plainly(positive: Array, scores: Array, weights: Array | None) -> tuple[Array, Array]:
    """The same in NumPy, which also takes scores that float64 would round."""
    distinct, places = np.unique(scores, return_inverse=True)
    counts = np.bincount(places + len(distinct) * positive, weights, 2 * len(distinct)).reshape(2, -1)
    return distinct[::-1].astype(scores.dtype), np.ascontiguousarray(counts[:, ::-1], np.float64)


def look_up_areas(floats: Array, positives: Array, bounds: Array) -> Array:
    """The same sums for each column of a matrix, from its positives' scores, which lie between two bounds.

    It sorts only those, in place: the order of the negatives between two positives changes no area.
    """
    for start, stop in pairwise(bounds.tolist()):
        positives[start:stop].sort()
    threads = max(1, min(usable_threads(), len(floats) // LOOKUP_THREAD_ROWS))
    parts = [bits_of(floats[rows]) for rows in _even_parts(len(floats), threads)]
    (counts, at_marks), *others = in_threads(
        lambda bits: count_around(bits, bits_of(positives), bounds), parts
    )
    return areas_around(sum((other for other, _ in others), counts), at_marks, bounds, len(floats))


def is_for_lookup(n_positives: Any, n_rows: int) -> Any:
    return (n_positives <= min(MAX_POSITIVES, MAX_POSITIVE_SHARE * n_rows)) & (n_rows < 2**32)


def as_exact_floats(scores: Array) -> Array | None:
    """The scores as packed float32 or float64, or None if that would round any."""
    if scores.dtype.kind == "f":
        if scores.itemsize > 8:
            return None
    elif scores.itemsize == 8 and scores.size and max(int(scores.max()), -int(scores.min())) > 2**53:
        return None
    floats = np.ascontiguousarray(scores, np.promote_types(scores.dtype, np.float32))
    return floats if floats.flags.aligned else floats.copy()


def bits_of(floats: Array) -> Array:
    return floats.view(np.uint32 if floats.itemsize == 4 else np.uint64)


def _even_parts(size: int, parts: int) -> list[slice]:
    return [slice(size * part // parts, size * (part + 1) // parts) for part in range(parts)]


def _part(weights: Array | None, rows: slice) -> Array | None:
    return None if weights is None else weights[rows]


def _check_ends(cursors: Array, ends: Array) -> None:
    if cursors.tolist() != ends.tolist():
        raise ValueError(changed_input("y_score"))


def _by_sign(
    bits: Array, classes: Array, weights: Array | None, words: Array, moved: Array | None
) -> list[tuple[Array, bool]]:
    """Fills words and moved. Returns the tasks."""
    bounds = np.array([0, histogram(bits, 2)[0], len(bits)], np.int64)
    cursors = bounds[:2].copy()
    scatter(bits, classes, weights, _BY_SIGN, cursors, words, moved)
    _check_ends(cursors, bounds[1:])
    return [task for task in ((bounds[:2], False), (bounds[1:], True)) if task[0][0] < task[0][1]]


def _into_buckets(
    bits: Array, classes: Array, weights: Array | None, words: Array, moved: Array | None
) -> list[tuple[Array, bool]]:
    """The same for many rows. The buckets are cut to the scores' own distribution."""
    size, threads = len(bits), min(usable_threads(), len(bits) // MIN_ROWS_FOR_BUCKETS)
    parts = _even_parts(size, threads)
    histograms = list(in_threads(lambda rows: histogram(bits[rows], BINS), parts))
    used = np.flatnonzero(np.logical_or.reduce(histograms))
    rows_in_bins = np.stack([bins[used] for bins in histograms])
    totals, below_zero = rows_in_bins.sum(axis=0), used >= BINS // 2
    groups = (totals.cumsum() - totals) // max(BUCKET_ROWS, size // MAX_BUCKETS) + below_zero
    _, first_bins, buckets = np.unique(groups, return_index=True, return_inverse=True)
    bucket_of_bin = np.zeros(BINS, np.uint16)
    bucket_of_bin[used] = buckets

    # Within a bucket, each thread's rows follow those of the one before.
    sizes = np.add.reduceat(rows_in_bins, first_bins, axis=1)
    ends = sizes.T.cumsum().reshape(-1, threads).T

    def move(part: int) -> None:
        rows, cursors = parts[part], ends[part] - sizes[part]
        scatter(bits[rows], classes[rows], _part(weights, rows), bucket_of_bin, cursors, words, moved)
        _check_ends(cursors, ends[part])

    list(in_threads(move, range(threads)))
    bounds, not_below = np.append(0, ends[-1]), np.count_nonzero(~below_zero[first_bins])
    step = max(1, len(first_bins) // TASKS)
    cuts = sorted({*range(0, len(first_bins), step), not_below, len(first_bins)})
    return [(bounds[first : last + 1], bool(first >= not_below)) for first, last in pairwise(cuts)]
