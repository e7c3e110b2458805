"""Counts indicator matrices and lists of labels: by label, and by sample."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from .._errors import changed_input
from .._inputs.cells import UNKNOWN, Binary, Cells
from .._inputs.containers import check_finite
from .._inputs.indicators import Indicators, Sets, sets_of_dense
from .._kernels.indicators import count_across, count_along, weigh_across
from .._kernels.sets import SetCounters
from .._types import Array
from .accumulators import TableAccumulator
from .by_sample import Bits
from .pairs import check_sums
from .records import ClassCounts, ContingencyTable, table_of_numbers
from .scan import weights_between
from .threads import check_stop, in_threads, share_rows

DENSE_BLOCK_BYTES = 1 << 22
DENSE_THREAD_BYTES = 1 << 23
SPARSE_BLOCK_ENTRIES = 1 << 19
# Each sample of a block takes 24 bytes or more, for its counts.
MAX_BLOCK_SAMPLES = 1 << 15


class _DenseAccumulator:
    """Where cells can be unknown, their number is a fourth row of the counts by label and by sample."""

    def __init__(self, true: Cells, pred: Cells, weighted: bool, kept: list[Bits] | None) -> None:
        self.true, self.pred, self.kept = true, pred, kept
        shape = 3 if true.ignore is None else 4, true.shape[1]
        self.sums: Array = np.zeros(shape, np.float64 if weighted else np.int64)

    def add(
        self, start: int, stop: int, weight: Array | None, by_sample: bool
    ) -> tuple[Sequence[Array], Array | None]:
        """Returns the counts and the weight of each sample that has a known cell."""
        true, pred = self.true.unchecked(start, stop), self.pred.unchecked(start, stop)
        if self.true.ignore is not None:
            return self._add_known(
                start, true, self.pred.block(start, stop) if pred.max() > 1 else pred, weight
            )
        if (counts := _count_bytes(true, pred, weight, by_sample)) is None:
            true, pred = self.true.block(start, stop), self.pred.block(start, stop)
            counts = _count_bytes(true, pred, weight, by_sample)
        assert counts
        self.sums += counts[0]
        if self.kept is not None:
            self.kept.append(Bits.of(start, true, pred))
        return counts[1], weight

    def _add_known(
        self, start: int, true: Array, pred: Array, weight: Array | None
    ) -> tuple[Sequence[Array], Array | None]:
        unknown = (true == UNKNOWN).view(np.uint8)
        true, pred = true & 1, np.greater(pred, unknown, out=np.empty_like(true))
        known, left_out = _count_bytes(true, pred, weight, True), _count_bytes(unknown, unknown, weight, True)
        assert known and left_out
        self.sums[:3] += known[0]
        self.sums[3] += left_out[0][0]
        samples = [*known[1], left_out[1][0]]
        if not (keep := samples[3] < true.shape[1]).all():
            self.sums[3] -= np.count_nonzero(~keep) if weight is None else weight[~keep].sum()
            samples, weight = [column[keep] for column in samples], None if weight is None else weight[keep]
        if self.kept is not None:
            self.kept.append(Bits.of(start, *(side if keep.all() else side[keep] for side in (true, pred))))
        return samples, weight

    def merge(self, other: _DenseAccumulator) -> None:
        self.sums += other.sums


def _count_bytes(
    true: Array, pred: Array, weight: Array | None, by_sample: bool
) -> tuple[Array, Sequence[Array]] | None:
    """The counts by label and maybe by sample, or None if a byte is above 1."""
    if weight is None and true.strides[0] == pred.strides[0] == 1:
        labels, samples = count_along(true.T, pred.T), count_across(true.T, pred.T) if by_sample else ()
    else:
        true, pred = np.ascontiguousarray(true), np.ascontiguousarray(pred)
        labels = count_across(true, pred) if weight is None else weigh_across(true, pred, weight)
        samples = count_along(true, pred) if by_sample else ()
    return None if labels is None or samples is None else (labels, list(samples))


class _SparseAccumulator:
    def __init__(self, true: Sets, pred: Sets, weighted: bool) -> None:
        self.true, self.pred = true, pred
        self.counters = SetCounters(true.width, weighted)

    def add(
        self, start: int, stop: int, weight: Array | None, by_sample: bool
    ) -> tuple[Sequence[Array], Array | None]:
        true, pred = self.true.between(start, stop), self.pred.between(start, stop)
        samples = self.counters.count(true.bounds, true.indices, pred.bounds, pred.indices, weight)
        if samples is None:
            self.true.check("y_true")
            self.pred.check("y_pred")
            raise ValueError(changed_input("y_true or y_pred"))
        return list(samples), weight

    def merge(self, other: _SparseAccumulator) -> None:
        self.counters.merge(other.counters)


_Accumulator = TypeVar("_Accumulator", _DenseAccumulator, _SparseAccumulator)


def count_indicators(
    true: Indicators,
    pred: Indicators,
    weights: Array | None,
    by_sample: bool,
    each_sample: Array | None = None,
) -> ClassCounts:
    """The counts of two matrices of one shape, whose labels are column numbers.

    Very wide sparse matrices leave out the columns that no row names. `each_sample`, of shape (3, rows),
    receives the tp, fp and fn of every sample.
    """
    if not isinstance(true, Sets) and not isinstance(pred, Sets):
        return count_cells(Binary(true, "y_true"), Binary(pred, "y_pred"), weights, by_sample, each_sample)
    true = true if isinstance(true, Sets) else sets_of_dense(true, "y_true")
    pred = pred if isinstance(pred, Sets) else sets_of_dense(pred, "y_pred")
    return count_sets(true, pred, weights, by_sample, each_sample)


def count_cells(
    true: Cells,
    pred: Cells,
    weights: Array | None,
    by_sample: bool,
    each_sample: Array | None = None,
    kept: list[Bits] | None = None,
) -> ClassCounts:
    """`kept` receives the cells of the samples that count, in blocks that come in any order."""
    n_samples, width = true.shape
    row_bytes = width * (true.itemsize + pred.itemsize)
    # Blocks that are converted must stay in the cache.
    in_place = all(
        type(side) is Binary and side.itemsize == 1 and side.ignore is None for side in (true, pred)
    )
    cells = DENSE_BLOCK_BYTES // (1 if in_place else 16)
    step = min(max(64 if in_place else 8, cells // width), MAX_BLOCK_SAMPLES * (1 if by_sample else 2))

    def blocks(start: int, end: int) -> Iterator[tuple[int, int]]:
        while start < end:
            yield start, (start := min(end, true.reach(start, step), pred.reach(start, step)))

    shares = share_rows(0, n_samples, max(step, 2 * DENSE_THREAD_BYTES // row_bytes), weights is not None)
    total, outcomes = _scan(
        lambda: _DenseAccumulator(true, pred, weights is not None, kept),
        [(block for rows in share for block in blocks(*rows)) for share in shares],
        weights,
        (3 if true.ignore is None else 4) if by_sample else 0,
        each_sample,
    )
    return _record(np.arange(width), total.sums, outcomes, n_samples, weights)


def count_sets(
    true: Sets,
    pred: Sets,
    weights: Array | None,
    by_sample: bool,
    each_sample: Array | None = None,
    only_named: bool = False,
) -> ClassCounts:
    """`only_named` leaves out the columns that no row names, however few they are."""
    labels, n_samples, entries = None, true.shape[0], len(true.indices) + len(pred.indices)
    if true.width > 4 * entries + 4096:
        labels, true, pred = _without_empty_columns(true, pred)
    step = min(max(1, SPARSE_BLOCK_ENTRIES * n_samples // (entries + 1)), MAX_BLOCK_SAMPLES)
    shares = share_rows(
        0, n_samples, max(2 * step, true.width * n_samples // (entries + 1)), weights is not None
    )
    total, outcomes = _scan(
        lambda: _SparseAccumulator(true, pred, weights is not None),
        [
            ((row, min(row + step, end)) for at, end in share for row in range(at, end, step))
            for share in shares
        ],
        weights,
        3 if by_sample else 0,
        each_sample,
    )
    columns, counts = total.counters.counts(only_named)
    return _record(columns if labels is None else labels[columns], counts, outcomes, n_samples, weights)


def _scan(
    new_accumulator: Callable[[], _Accumulator],
    shares: Sequence[Iterable[tuple[int, int]]],
    weights: Array | None,
    outcome_columns: int,
    each_sample: Array | None,
) -> tuple[_Accumulator, ContingencyTable | None]:
    """Counts each share of blocks on a thread. Returns their sum, and any table of the samples' outcomes."""
    if weights is not None:
        check_finite(weights, "sample_weight")

    def count(blocks: Iterable[tuple[int, int]]) -> tuple[_Accumulator, TableAccumulator | None]:
        accumulator = new_accumulator()
        outcomes = TableAccumulator(outcome_columns, weights is not None) if outcome_columns else None
        for start, stop in blocks:
            check_stop()
            by_sample = outcomes is not None or each_sample is not None
            samples, weight = accumulator.add(start, stop, weights_between(weights, start, stop), by_sample)
            if each_sample is not None:
                each_sample[:, start:stop] = samples
            if outcomes is not None:
                outcomes.add(samples, weight)
            del samples  # before the next block makes its own
        return accumulator, outcomes

    results = in_threads(count, shares)
    total, found = next(results)
    for accumulator, outcomes in results:
        total.merge(accumulator)
        if found and outcomes:
            found.merge(outcomes, [None] * outcome_columns)
    if found is None:
        return total, None
    return total, table_of_numbers(found.table.keys(), found.table.rows(), found.table.weights())


def _record(
    labels: Array, counts: Array, outcomes: ContingencyTable | None, n_samples: int, weights: Array | None
) -> ClassCounts:
    if weights is not None:
        check_sums(counts, weights)
    n_samples = int(outcomes.rows.sum()) if outcomes else n_samples
    return ClassCounts(labels, counts, outcomes, n_samples, weights is not None)


def _without_empty_columns(true: Sets, pred: Sets) -> tuple[Array, Sets, Sets]:
    true.check("y_true")
    pred.check("y_pred")
    labels, codes = np.unique(
        np.concatenate([true.indices, pred.indices], dtype=np.int64), return_inverse=True
    )
    cut = len(true.indices)
    return labels, Sets(true.bounds, codes[:cut], len(labels)), Sets(pred.bounds, codes[cut:], len(labels))


def counts_of_columns(record: ClassCounts, width: int) -> Array:
    """The counts of every column of a matrix, also those that no row names."""
    if len(record.labels) == width:
        return record.counts
    counts = np.zeros((3, width), record.counts.dtype)
    counts[:, record.labels] = record.counts
    return counts
