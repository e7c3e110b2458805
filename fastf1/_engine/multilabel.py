"""Counts indicator matrices and lists of labels: by label, and by sample."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from .._inputs.containers import check_finite
from .._inputs.indicators import Indicators, Sets, ones_of, sets_of_dense
from .._inputs.label_lists import LabelLists
from .._inputs.labels import check_same_kind, locate
from .._kernels.indicators import count_across, count_along, weigh_across
from .._kernels.sets import SetCounters
from .._types import Array
from .accumulators import TableAccumulator
from .label_sets import as_sets
from .pairs import check_sums
from .records import ClassCounts, table_of_numbers
from .scan import weights_between
from .threads import check_stop, in_threads, share_rows

DENSE_BLOCK_BYTES = 1 << 20
DENSE_THREAD_BYTES = 1 << 23
SPARSE_BLOCK_ENTRIES = 1 << 19


class _DenseAccumulator:
    def __init__(self, true: Array, pred: Array, weighted: bool) -> None:
        self.true, self.pred = true, pred
        self.sums: Array = np.zeros((3, true.shape[1]), np.float64 if weighted else np.int64)

    def add(self, start: int, stop: int, weight: Array | None, by_sample: bool) -> Array | None:
        true, pred = self.true[start:stop], self.pred[start:stop]
        is_bytes = true.dtype.char in "?bB" and pred.dtype.char in "?bB"
        # Bytes are checked by the kernel as it counts; other types, and bad bytes, as they are converted.
        result = is_bytes and _count_bytes(true, pred, weight, by_sample)
        result = result or _count_bytes(
            ones_of(true, "y_true", start), ones_of(pred, "y_pred", start), weight, by_sample
        )
        assert result
        self.sums += result[0]
        return result[1]

    def absorb(self, other: _DenseAccumulator) -> None:
        self.sums += other.sums


def _count_bytes(
    true: Array, pred: Array, weight: Array | None, by_sample: bool
) -> tuple[Array, Array | None] | None:
    """The counts by label and maybe by sample, or None if a byte is above 1."""
    true, pred = true.view(np.uint8), pred.view(np.uint8)
    if weight is None and true.strides[0] == pred.strides[0] == 1:
        labels, samples = count_along(true.T, pred.T), count_across(true.T, pred.T) if by_sample else None
    else:
        true, pred = np.ascontiguousarray(true), np.ascontiguousarray(pred)
        labels = count_across(true, pred) if weight is None else weigh_across(true, pred, weight)
        samples = count_along(true, pred) if by_sample else None
    return None if labels is None or (by_sample and samples is None) else (labels, samples)


class _SparseAccumulator:
    def __init__(self, true: Sets, pred: Sets, weighted: bool) -> None:
        self.true, self.pred = true, pred
        self.counters = SetCounters(true.width, weighted)

    def add(self, start: int, stop: int, weight: Array | None, by_sample: bool) -> Array | None:
        true, pred, rows = self.true, self.pred, slice(start, stop + 1)
        samples = self.counters.count(
            true.bounds[rows], true.indices, pred.bounds[rows], pred.indices, weight
        )
        if samples is None:
            true.check("y_true")
            pred.check("y_pred")
            raise ValueError("y_true or y_pred changed while it was being counted.")
        return samples if by_sample else None

    def absorb(self, other: _SparseAccumulator) -> None:
        self.counters.absorb(other.counters)


def count_indicators(
    true: Indicators,
    pred: Indicators,
    weights: Array | None,
    by_sample: bool,
    each_sample: Array | None = None,
    only_named: bool = False,
) -> ClassCounts:
    """The counts of two matrices of one shape, whose labels are column numbers.

    Sparse matrices leave out the columns that no row names, if they are very wide or with `only_named`.
    `each_sample`, of shape (3, rows), receives the tp, fp and fn of every sample.
    """
    (n_samples, width), weighted = true.shape, weights is not None
    if weights is not None:
        check_finite(weights, "sample_weight")
    labels = None
    if isinstance(true, Sets) or isinstance(pred, Sets):
        true = true if isinstance(true, Sets) else sets_of_dense(true, "y_true")
        pred = pred if isinstance(pred, Sets) else sets_of_dense(pred, "y_pred")
        entries = len(true.indices) + len(pred.indices)
        if width > 4 * entries + 4096:
            labels, true, pred = _without_empty_columns(true, pred)
        step = min(max(1, SPARSE_BLOCK_ENTRIES * n_samples // (entries + 1)), 1 << 16)
        thread_rows = max(step, true.width * n_samples // (entries + 1))
    else:
        row_bytes = width * max(true.itemsize, pred.itemsize)
        step = min(max(64, DENSE_BLOCK_BYTES * (4 if row_bytes == width else 1) // row_bytes), 1 << 16)
        thread_rows = max(step, DENSE_THREAD_BYTES // row_bytes)

    def count(
        parts: Iterable[tuple[int, int]],
    ) -> tuple[_DenseAccumulator | _SparseAccumulator, TableAccumulator]:
        new_accumulator = _SparseAccumulator if isinstance(true, Sets) else _DenseAccumulator
        accumulator, outcomes = new_accumulator(true, pred, weighted), TableAccumulator(3, weighted)  # type: ignore[arg-type]
        for start, stop in ((row, min(row + step, end)) for at, end in parts for row in range(at, end, step)):
            check_stop()
            weight = weights_between(weights, start, stop)
            samples = accumulator.add(start, stop, weight, by_sample or each_sample is not None)
            if each_sample is not None:
                each_sample[:, start:stop] = samples
            if by_sample and samples is not None:
                outcomes.add(list(samples), weight)
        return accumulator, outcomes

    results = in_threads(count, share_rows(0, n_samples, thread_rows, weighted))
    total, all_outcomes = next(results)
    for accumulator, outcomes in results:
        total.absorb(accumulator)  # type: ignore[arg-type]
        all_outcomes.absorb(outcomes, [None] * 3)

    if isinstance(total, _DenseAccumulator):
        labels, counts = np.arange(width), total.sums
    else:
        counts = total.counters.counts()
        named = np.flatnonzero(total.counters.named()) if only_named else np.arange(counts.shape[1])
        counts = counts if len(named) == counts.shape[1] else counts.take(named, axis=1)
        labels = named if labels is None else labels[named]
    if weights is not None:
        check_sums(counts, weights)
    found = all_outcomes.table
    table = table_of_numbers(found.keys(), found.rows(), found.weights()) if by_sample else None
    return ClassCounts(labels, counts, table, n_samples, weighted)


def _without_empty_columns(true: Sets, pred: Sets) -> tuple[Array, Sets, Sets]:
    true.check("y_true")
    pred.check("y_pred")
    labels, codes = np.unique(
        np.concatenate([true.indices, pred.indices], dtype=np.int64), return_inverse=True
    )
    cut = len(true.indices)
    return labels, Sets(true.bounds, codes[:cut], len(labels)), Sets(pred.bounds, codes[cut:], len(labels))


def count_label_lists(
    true: LabelLists,
    pred: LabelLists,
    weights: Array | None,
    only: Array | None,
    k: int | None = None,
    padding: Array | None = None,
) -> ClassCounts:
    """`only` holds the sorted labels that count, if not all, and `k` the predictions that do in each row."""
    labels, sides = as_sets([true, pred], padding, as_columns=True)
    if k is not None:
        sides[1].check_bounds("y_pred")
        sides[1] = sides[1].first(k)
    if only is not None:
        labels = np.arange(sides[0].width) if labels is None else labels
        check_same_kind(only, labels, ("labels", "the data"))
        wanted = locate(only, labels) >= 0
        for side, name in zip(sides, ("y_true", "y_pred"), strict=True):
            side.check(name)
        sides = [side.keeping(wanted[side.indices]) for side in sides]
    record = count_indicators(sides[0], sides[1], weights, by_sample=True, only_named=True)
    return record if labels is None else record._replace(labels=labels[record.labels])
