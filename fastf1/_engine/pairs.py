"""Counts two columns of labels."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from .._inputs.column import PACKED_ROWS, Column, explain_unreadable
from .._inputs.containers import check_finite
from .._inputs.encoders import BOOLEANS, INTEGERS, Encoder
from .._inputs.labels import check_same_kind, unite
from .._kernels.blocks import UnreadableLabel
from .._kernels.window import Matrix, count_plain
from .._types import Array, Data
from . import scan as scanning
from .accumulators import FAST_MATRIX_BITS, CellAccumulator, ClassAccumulator, Mistakes
from .encoding import factorise
from .records import (
    MAX_INTEGER_TOTAL,
    ClassCounts,
    ContingencyTable,
    DeferredTable,
    add_part,
    counts_of_pairs,
    magnitude,
    merge_counts,
    no_counts,
    pair_table,
    sum_duplicates,
)
from .scan import scan, segments
from .threads import usable_threads

# For cells that are only a step on the way to the classes' counts.
FIRST_ROWS_BY_CELLS = 1 << 20
PASSING_CELLS = 1 << 18
# Mistakes are kept one by one for at most this many rows, so that their memory does not grow with the rows.
ROWS_BY_MISTAKES = 1 << 25
# Each ignored key costs a pass over a block.
MAX_IGNORED_KEYS = 16


def count_pairs(
    true: Column, pred: Column, weights: Array | None, pairs: bool, ignore: Array | None = None
) -> ClassCounts:
    """The counts of two columns of one size. Integer weights give integer counts.

    With `pairs`, they have the table of cells. Rows whose true label is in `ignore` are left out.
    """
    is_plain = not pairs and weights is ignore is None
    if is_plain and (direct := count_directly(true.integers(), pred.integers())):
        return ClassCounts(*direct, None, true.size, False)
    record = _count_in_floats(true, pred, weights, pairs, ignore)
    if weights is None:
        return record
    if ignore is not None:  # weights do not tell how many rows are left
        record = record._replace(n_samples=count_pairs(true, true, None, False, ignore).n_samples)
    check_sums(record.counts, weights)
    if weights.dtype.kind == "f" or weights.size == 0 or magnitude(record.counts) >= MAX_INTEGER_TOTAL:
        return record
    if max(int(weights.max()), -int(weights.min())) * weights.size <= 2**53:
        return record.astype(np.int64)
    # float64 would round these sums, but not those of the weights' low and high bits apart.
    low, high = (
        _count_in_floats(true, pred, bits, pairs, ignore).astype(np.int64)
        for bits in (weights & 0xFFFF, weights >> 16 << 16)
    )
    return merge_counts([low, high])._replace(n_samples=record.n_samples)


def count_directly(y_true: Data, y_pred: Data) -> tuple[Array, Array] | None:
    """The labels and counts of two plain arrays of small class numbers, if one thread is best for them.

    Most calls are of this kind, and choosing a kernel would cost many of them more than counting does.
    """
    max_rows = 2 * scanning.THREAD_ROWS - 1
    is_long = type(y_true) is np.ndarray and y_true.size > max_rows
    if is_long and (y_true.dtype.kind == "b" or usable_threads() == 1):
        max_rows = 8 * PACKED_ROWS
    return count_plain(y_true, y_pred, max_rows)


def check_sums(sums: Array, weights: Array) -> None:
    """A weight that is not finite shows in the sums, so the weights need no pass of their missed_cells."""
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
            encoder, other = true.encoder_at(rows[0]), pred.encoder_at(rows[0])
            shared = encoder.matches(other)
            # Where equal keys need not be equal labels, only the cells can tell a hit from a miss.
            if shared and (ignore is None or _are_keys(ignore, encoder)):
                parts: Iterable[ClassCounts] = (
                    _count_classes(true, pred, weights, some, pairs, ignore)
                    for some in (_in_steps(true, pred, *rows) if pairs else [rows])
                )
            elif pairs:
                parts = [_without(_count_cells(true, pred, weights, rows, shared), ignore)]
            else:
                parts = _classes_through_cells(true, pred, weights, rows, shared, ignore)
            for part in parts:
                counted = add_part(counted, part, merge_counts)
    except UnreadableLabel:
        explain_unreadable([true, pred])
    return merge_counts(counted) if counted else no_counts(2)


def _are_keys(ignore: Array, encoder: Encoder) -> bool:
    return encoder is INTEGERS and ignore.dtype == np.int64 and len(ignore) <= MAX_IGNORED_KEYS


def _are_bytes(true: Column, pred: Column, row: int) -> bool:
    """Two bytes make few cells, however many rows there are."""
    return all(getattr(column.values(row, row + 1), "itemsize", 0) == 1 for column in (true, pred))


def _in_steps(true: Column, pred: Column, start: int, stop: int) -> list[tuple[int, int]]:
    if stop - start <= ROWS_BY_MISTAKES or _are_bytes(true, pred, start):
        return [(start, stop)]
    return [(row, min(row + ROWS_BY_MISTAKES, stop)) for row in range(start, stop, ROWS_BY_MISTAKES)]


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
    """Takes only so many rows at a time that the memory of their cells grows only with the classes."""
    start, end = rows
    step = end - start if _are_bytes(true, pred, start) else FIRST_ROWS_BY_CELLS
    while start < end:
        stop = min(start + step, end)
        record = _count_cells(true, pred, weights, (start, stop), shared)
        yield _without(record, ignore)._replace(table=None)
        affordable = max(PASSING_CELLS, 4 * len(record.labels))
        start, step = stop, min(16 * step, step * affordable // record.size)


def _count_classes(
    true: Column,
    pred: Column,
    weights: Array | None,
    rows: tuple[int, int],
    pairs: bool,
    ignore: Array | None,
) -> ClassCounts:
    weighted = weights is not None
    accumulator, encoders = scan(
        [true, pred], weights, rows, lambda n: ClassAccumulator(n, weighted, pairs, ignore), shared=True
    )
    encoder = encoders[1] if encoders[0] is BOOLEANS else encoders[0]  # beside integers, bools are integers
    keys, counts = accumulator.classes()
    labels, order = encoder.sorted_labels(keys)
    n_samples = rows[1] - rows[0] if weighted or ignore is None else int(counts[::2].sum())
    counts = counts if order is None else counts[:, order]
    kernel, table = accumulator.kernel, None
    if pairs and isinstance(kernel, Matrix) and not accumulator.taken:
        build = partial(_table_of_matrix, kernel, labels, keys, order)
        table = build() if kernel.bits <= FAST_MATRIX_BITS else DeferredTable([build], 1 << 2 * kernel.bits)
    elif pairs:
        mistakes = accumulator.mistakes()
        build = partial(_table_of_mistakes, mistakes, counts[0].copy(), labels, keys, order)
        table = DeferredTable([build], len(labels) + sum(len(some.true) for some in mistakes))
    # Adding 0.0 clears the sign that marks a sum which no row reached.
    return ClassCounts(labels, counts + 0.0 if weighted else counts, table, n_samples, weighted)


def _table_of_matrix(matrix: Matrix, labels: Array, keys: Array, order: Array | None) -> ContingencyTable:
    """keys[order[i]] stands for labels[i]."""
    true, pred, weights = matrix.cells()
    class_of_key = np.empty(1 << matrix.bits, np.intp)
    class_of_key[(keys if order is None else keys[order]) - matrix.low] = np.arange(len(keys))
    true, pred = class_of_key[true - matrix.low], class_of_key[pred - matrix.low]
    if order is not None:
        (true, pred), (weights,) = sum_duplicates([true, pred], weights)
    return pair_table(labels, true, pred, weights, matrix.counters.weighted)


def _table_of_mistakes(
    mistakes: Sequence[Mistakes], tp: Array, labels: Array, keys: Array, order: Array | None
) -> ContingencyTable:
    """The same from the mistakes and the hits of each label. Under weights, -0.0 says that it had none."""
    side, weighted = len(keys), tp.dtype.kind == "f"
    hits = np.flatnonzero((tp != 0) | (weighted & ~np.signbit(tp)))
    cell_type = np.uint32 if side < 1 << 16 else np.int64  # narrow numbers sort faster
    class_of_key: Array = np.arange(side, dtype=cell_type)
    if order is not None:
        class_of_key[order] = class_of_key.copy()
    cells: list[Array] = [hits * (side + 1)]
    weights, single = [tp[hits]], []
    for some in mistakes:
        numbers = np.arange(int(max(some.true.max(), some.pred.max())) + 1)
        classes = class_of_key.take(keys.searchsorted(some.keys_of(numbers)), mode="clip")
        missed_cells = classes.take(some.true) * side + classes.take(some.pred)
        if some.weights is None:
            single.append(missed_cells)
        else:
            cells.append(missed_cells)
            weights.append(some.weights)
    if single:
        distinct, repeats = np.unique(np.concatenate(single), return_counts=True)
        cells.append(distinct)
        weights.append(repeats)
    (joined,), (sums,) = sum_duplicates(
        [np.concatenate(cells)], np.concatenate(weights), in_runs=not weighted
    )
    return pair_table(labels, *np.divmod(joined, side), sums, weighted)


def _count_cells(
    true: Column, pred: Column, weights: Array | None, rows: tuple[int, int], shared: bool
) -> ClassCounts:
    n_samples, weighted = rows[1] - rows[0], weights is not None
    accumulator, encoders = scan([true, pred], weights, rows, lambda n: CellAccumulator(n, weighted), shared)
    true_keys, pred_keys, counts = accumulator.cells()
    true_labels, true_codes = factorise(true_keys, encoders[0])
    pred_labels, pred_codes = factorise(pred_keys, encoders[1])
    check_same_kind(true_labels, pred_labels, (true.name, pred.name))
    labels, (true_places, pred_places) = unite([true_labels, pred_labels])
    return counts_of_pairs(
        labels, true_places[true_codes], pred_places[pred_codes], counts.copy(), n_samples, weighted
    )
