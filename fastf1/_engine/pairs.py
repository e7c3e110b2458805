"""Counts two columns of labels."""

from collections.abc import Iterable, Iterator

import numpy as np

from .._inputs.column import Column, explain_unreadable
from .._inputs.containers import check_finite
from .._inputs.encoders import BOOLEANS, INTEGERS, Encoder, is_packed
from .._inputs.labels import check_same_kind, unite
from .._kernels.blocks import UnreadableLabel
from .._kernels.window import Matrix
from .._types import Array, Data
from .accumulators import FIRST_BITS, PairAccumulator
from .encoding import factorise
from .records import (
    MOST_WHOLE,
    ClassCounts,
    add_part,
    counts_of_pairs,
    magnitude,
    merge_counts,
    no_counts,
    pair_table,
)
from .scan import scan, segments

SHORT_ROWS = 1 << 14
# For cells that are only a step on the way to the classes' counts.
FIRST_ROWS_BY_CELLS = 1 << 20
PASSING_CELLS = 1 << 18


def count_pairs(
    true: Column, pred: Column, weights: Array | None, pairs: bool, ignore: Array | None = None
) -> ClassCounts:
    """The counts of two columns of one size, with its cells if `pairs`. Whole weights give whole counts.

    Rows whose true label is in `ignore` are left out.
    """
    record = _count_in_floats(true, pred, weights, pairs, ignore)
    if weights is None:
        return record
    if ignore is not None:  # weights do not tell how many rows are left
        record = record._replace(n_samples=count_pairs(true, true, None, False, ignore).n_samples)
    check_sums(record.counts, weights)
    if weights.dtype.kind == "f" or weights.size == 0 or magnitude(record.counts) >= MOST_WHOLE:
        return record
    if max(int(weights.max()), -int(weights.min())) * weights.size <= 2**53:
        return record.astype(np.int64)
    # float64 would round these sums, but not those of the weights' low and high bits apart.
    low, high = (
        _count_in_floats(true, pred, bits, pairs, ignore).astype(np.int64)
        for bits in (weights & 0xFFFF, weights >> 16 << 16)
    )
    return merge_counts([low, high])._replace(n_samples=record.n_samples)


def count_short(y_true: Data, y_pred: Data) -> tuple[Array, Array] | None:
    """The labels and float counts of two short, plain arrays of small integers. None for anything else.

    Loops over batches or thresholds make many such calls, where choosing a kernel would cost ten times
    more than counting.
    """
    if not (type(y_true) is type(y_pred) is np.ndarray and y_true.ndim == y_pred.ndim == 1):
        return None
    if not (0 < len(y_true) == len(y_pred) <= SHORT_ROWS and is_packed(y_true) and is_packed(y_pred)):
        return None
    matrix = Matrix(0, FIRST_BITS, 1, False)
    if matrix.count(y_true, y_pred, None, 0) < len(y_true):
        return None
    labels, counts = matrix.classes()
    return labels, counts.astype(np.float64)


def check_sums(sums: Array, weights: Array) -> None:
    """A weight that is not finite shows in the sums, so the weights need no pass of their own."""
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isfinite(sums.sum()):
            return
    check_finite(weights, "sample_weight")
    raise ValueError("sample_weight adds up to more than float64 holds. Scale the weights down.")


def _count_in_floats(
    true: Column, pred: Column, weights: Array | None, pairs: bool, ignore: Array | None
) -> ClassCounts:
    counted: list[ClassCounts] = []
    try:
        for rows in segments([true, pred]):
            # Where equal keys need not be equal labels, only the cells can tell a hit from a miss.
            shared = true.encoder_at(rows[0]).matches(pred.encoder_at(rows[0]))
            if pairs:
                parts: Iterable[ClassCounts] = [
                    _without(_count_cells(true, pred, weights, rows, shared), ignore)
                ]
            elif shared and ignore is None:
                parts = [_count_classes(true, pred, weights, rows)]
            else:
                parts = _classes_through_cells(true, pred, weights, rows, shared, ignore)
            for part in parts:
                counted = add_part(counted, part, merge_counts)
    except UnreadableLabel:
        explain_unreadable([true, pred])
    return merge_counts(counted) if counted else no_counts(2)


def _without(record: ClassCounts, ignore: Array | None) -> ClassCounts:
    if ignore is None:
        return record
    assert record.table
    kept = record.table.without_true_labels(ignore).class_counts()
    return kept._replace(n_samples=record.n_samples) if record.weighted else kept


def _classes_through_cells(
    true: Column,
    pred: Column,
    weights: Array | None,
    rows: tuple[int, int],
    shared: bool,
    ignore: Array | None,
) -> Iterator[ClassCounts]:
    """Takes only so many rows at a time that the memory of their cells follows the classes."""
    start, end = rows
    # Two bytes make few cells, however many rows there are.
    is_bytes = all(getattr(column.values(start, start + 1), "itemsize", 0) == 1 for column in (true, pred))
    step = end - start if is_bytes else FIRST_ROWS_BY_CELLS
    while start < end:
        stop = min(start + step, end)
        record = _count_cells(true, pred, weights, (start, stop), shared)
        yield _without(record, ignore)._replace(table=None)
        affordable = max(PASSING_CELLS, 4 * len(record.labels))
        start, step = stop, min(16 * step, step * affordable // record.size)


def _count_classes(true: Column, pred: Column, weights: Array | None, rows: tuple[int, int]) -> ClassCounts:
    weighted = weights is not None
    accumulator, encoders = scan(
        [true, pred], weights, rows, lambda n: PairAccumulator(n, False, weighted), shared=True
    )
    encoder = encoders[1] if encoders[0] is BOOLEANS else encoders[0]  # beside integers, bools are integers
    return ClassCounts(*_labelled(encoder, *accumulator.classes()), None, rows[1] - rows[0], weighted)


def _count_cells(
    true: Column, pred: Column, weights: Array | None, rows: tuple[int, int], shared: bool
) -> ClassCounts:
    n_samples, weighted = rows[1] - rows[0], weights is not None
    accumulator, encoders = scan(
        [true, pred], weights, rows, lambda n: PairAccumulator(n, True, weighted), shared
    )
    true_keys, pred_keys, counts = accumulator.cells()
    if isinstance(accumulator.kernel, Matrix) and encoders[0] is encoders[1] is INTEGERS:  # already in order
        labels, sums = accumulator.classes()
        cells = pair_table(
            labels, labels.searchsorted(true_keys), labels.searchsorted(pred_keys), counts, weighted
        )
        return ClassCounts(labels, sums, cells, n_samples, weighted)
    true_labels, true_codes = factorise(true_keys, encoders[0])
    pred_labels, pred_codes = factorise(pred_keys, encoders[1])
    check_same_kind(true_labels, pred_labels, (true.name, pred.name))
    labels, (true_places, pred_places) = unite([true_labels, pred_labels])
    return counts_of_pairs(
        labels, true_places[true_codes], pred_places[pred_codes], counts.copy(), n_samples, weighted
    )


def _labelled(encoder: Encoder, keys: Array, counts: Array) -> tuple[Array, Array]:
    """The sorted labels of sorted keys, with the counts in the same order."""
    labels = encoder.labels(keys)
    if encoder is INTEGERS or np.all(labels[1:] > labels[:-1]):
        return labels, counts
    labels, (places,) = unite([labels])
    ordered = np.empty_like(counts)
    ordered[:, places] = counts
    return labels, ordered
