"""One update of multilabel counts, from input of any form. Small ones are buffered, and counted together."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from .._errors import invalid_parameter
from .._inputs.alignment import check_row_order, column_names, order_of_names
from .._inputs.arrays import plain_arrays
from .._inputs.cells import UNKNOWN, Binary, Cells, Sparse, Thresholded, TopRanked, finite_below
from .._inputs.containers import (
    as_array,
    as_column,
    as_numbers,
    as_weights,
    check_same_shape,
    is_arrow_column,
    is_sparse,
    pandas_values,
)
from .._inputs.indicators import (
    Sets,
    SparseScores,
    as_label_scores,
    end_to_end,
    sets_of_sparse,
)
from .._inputs.label_lists import LabelLists, as_label_lists, check_layout, check_not_matrices
from .._inputs.labels import check_same_kind, kind_of, locate
from .._inputs.scores import DeviceScores, Scores
from .._types import Array, Data
from .by_sample import Bits, sets_of_bits, table_by_sample, with_samples
from .label_sets import as_sets, rank_blocks
from .multilabel import count_cells, count_sets
from .records import ClassCounts
from .small_batches import MAX_BUFFERED_WEIGHT

# Sizes are in labels of a list. So many cells of a dense matrix cost about as much as one.
CELLS_A_LABEL = 8
SMALL_BATCH = 1 << 13
MAX_BUFFERED_LABELS = 1 << 17
BATCH_OVERHEAD = 128  # the memory of its arrays


class MultilabelBatch(NamedTuple):
    """Both sides are Cells, or both are Sets."""

    true: Any
    pred: Any
    weights: Array | None
    width: int | None  # of matrices, whose labels are their column numbers; None for lists of labels
    labels: Array | None = None  # that the indices of lists stand for, unless that is themselves
    names: tuple[str, ...] | None = None  # of a frame's columns

    @property
    def size(self) -> int:
        if isinstance(self.true, Sets):
            return len(self.true.bounds) + len(self.true.indices) + len(self.pred.indices)
        return self.true.shape[0] * self.true.shape[1] // CELLS_A_LABEL

    def counted(self, only: Array | None, wants_samples: Callable[[int], bool]) -> ClassCounts:
        """`only` holds the sorted labels of lists that count, if not all."""
        true, pred, weights, labels = self.true, self.pred, self.weights, self.labels
        keeps = weights is None and wants_samples(self.size // (1 if isinstance(true, Cells) else 2))
        if isinstance(true, Cells):
            kept: list[Bits] = []
            record = count_cells(true, pred, weights, True, kept=kept if keeps else None)
        else:
            if self.width is None and only is not None:
                true, pred = _among(only, labels, true, pred)
            record = count_sets(true, pred, weights, True, only_named=self.width is None)
            record = record if labels is None else record._replace(labels=labels[record.labels])
        if not keeps:
            return record
        n_cells = max(
            int(record.counts[:3].sum()), self.size if isinstance(true, Cells) else 0, BATCH_OVERHEAD
        )
        if isinstance(true, Cells):
            return with_samples(record, lambda: table_by_sample(*sets_of_bits(kept), None), n_cells)
        true, pred = _copy(true), _copy(pred)
        return with_samples(record, lambda: table_by_sample(true, pred, labels), n_cells)

    def small_copy(self) -> MultilabelBatch | None:
        """A copy that is sure to count without an error, if the batch is small beside what a count sets up.

        Its sides are matrices of bytes, or Sets. Those of lists hold the labels themselves.
        """
        true, pred, weights, labels = self.true, self.pred, self.weights, self.labels
        if self.size > max(SMALL_BATCH, self.width or 0):
            return None
        if weights is not None:
            weights = weights.astype(np.float64).reshape(-1)
            if not np.abs(weights).max() < MAX_BUFFERED_WEIGHT:
                return None
        if isinstance(true, Cells):
            return self._replace(true=true.as_matrix(), pred=pred.as_matrix(), weights=weights)
        if labels is not None and (
            len(labels) == 0 or (labels.dtype == object and kind_of(labels) == "numbers")
        ):
            return None
        for side, name in ((true, "y_true"), (pred, "y_pred")):
            side.check(name) if self.width else side.check_bounds(name)
        return MultilabelBatch(
            _copy(true, labels), _copy(pred, labels), weights, self.width, names=self.names
        )


def _copy(sets: Sets, labels: Array | None = None) -> Sets:
    return Sets(
        sets.bounds.copy(), sets.indices.copy() if labels is None else labels[sets.indices], sets.width
    )


def _among(only: Array, labels: Array | None, true: Sets, pred: Sets) -> tuple[Sets, Sets]:
    labels = np.arange(true.width) if labels is None else labels
    check_same_kind(only, labels, ("labels", "the data"))
    true.check("y_true")
    pred.check("y_pred")
    wanted = locate(only, labels) >= 0
    return true.keeping(wanted[true.indices]), pred.keeping(wanted[pred.indices])


def columns_of(copy: MultilabelBatch) -> tuple[object, ...]:
    """All that decides whether a small copy goes with other counts."""
    kind = None
    if copy.width is None and len(
        labels := copy.true.indices if len(copy.true.indices) else copy.pred.indices
    ):
        kind = labels.dtype, kind_of(labels)
    return copy.width, copy.names, kind


def share_of(copy: MultilabelBatch) -> float:
    """The part of a buffer that a small copy takes."""
    size = copy.size if isinstance(copy.true, Sets) else copy.true.size // CELLS_A_LABEL
    return (size + BATCH_OVERHEAD) / max(MAX_BUFFERED_LABELS, copy.width or 0)


def joined_batches(copies: Iterable[MultilabelBatch], has_unknown: bool) -> Iterator[MultilabelBatch]:
    for _, alike in groupby(copies, lambda copy: (columns_of(copy), copy.weights is None, type(copy.true))):
        batches = list(alike)
        first, (trues, preds, weights) = batches[0], zip(*(batch[:3] for batch in batches), strict=True)
        first = first._replace(weights=None if first.weights is None else np.concatenate(weights))
        if not isinstance(first.true, Sets):
            true = Binary(np.concatenate(trues), "y_true", ignore=UNKNOWN if has_unknown else None)
            yield first._replace(true=true, pred=Binary(np.concatenate(preds), "y_pred"))
            continue
        labels, sets = None, [end_to_end(side) for side in (trues, preds)]
        if first.width is None:
            labels, sets = as_sets(
                [LabelLists(s.bounds, as_column(s.indices, "")) for s in sets], as_columns=True
            )
        yield first._replace(true=sets[0], pred=sets[1], labels=labels)


def batch_of_lists(
    y_true: Data, y_pred: Data, sample_weight: Data, k: int | None, padding: Array | None
) -> MultilabelBatch:
    check_row_order(y_true=y_true, y_pred=y_pred, sample_weight=sample_weight)
    true, pred = as_label_lists(y_true, "y_true"), as_label_lists(y_pred, "y_pred", ranked=k is not None)
    check_same_shape("y_true", (true.n_rows,), "y_pred", (pred.n_rows,))
    weights = as_weights(sample_weight, (true.n_rows,))
    # Integers that are to be buffered are numbered when they are counted.
    is_small = weights is None and true.n_rows + true.labels.size + pred.labels.size < SMALL_BATCH
    labels, (truth, predicted) = as_sets([true, pred], padding, as_columns=not is_small)
    advice = "Pass 0/1 matrices to update, not to update_sets."
    are_columns = labels is None and truth.width > 0  # and so none is negative
    (check_not_matrices if are_columns else check_layout)({"y_true": true, "y_pred": pred}, padding, advice)
    if k is not None:
        predicted.check_bounds("y_pred")
        predicted = predicted.first(k)
    return MultilabelBatch(truth, predicted, weights, None, labels)


def batch_of_matrices(
    y_true: Data, y_pred: Data, sample_weight: Data, axis: Any, ignore: float | None
) -> MultilabelBatch:
    if plain := _plain_matrices(y_true, y_pred, sample_weight, axis):
        return _batch(plain[0], Binary(plain[1], "y_pred"), None, 1, ignore, None)
    check_row_order(y_true=y_true, y_pred=y_pred, sample_weight=sample_weight)
    true, pred = _matrix(y_true, "y_true"), _matrix(y_pred, "y_pred")
    axis, weights = _layout(true, pred, "y_pred", axis, sample_weight)
    names, order = _match_columns(y_true, y_pred, "y_pred", axis)
    cells = (
        pred if isinstance(pred, Sets) else Binary(pred if order is None else pred[:, order], "y_pred", axis)
    )
    return _batch(true, cells, weights, axis, ignore, names)


def batch_of_scores(
    y_true: Data,
    y_score: Data,
    sample_weight: Data,
    axis: Any,
    ignore: float | None,
    threshold: Data,
    k: int | None,
    decides_on_device: bool = False,
) -> MultilabelBatch:
    if k is None and (plain := _plain_matrices(y_true, y_score, sample_weight, axis)):
        thresholds = _thresholds(threshold, plain[1].shape[1], None, None)
        return _batch(
            plain[0], Thresholded(Scores("y_score", plain[1:]), 1, thresholds), None, 1, ignore, None
        )
    check_row_order(y_true=y_true, y_score=y_score, sample_weight=sample_weight)
    true, scores = _matrix(y_true, "y_true"), as_label_scores(y_score)
    axis, weights = _layout(true, scores, "y_score", axis, sample_weight)
    names, order = _match_columns(y_true, y_score, "y_score", axis)
    if isinstance(scores, Scores) and order is not None:
        scores = Scores(scores.name, [chunk[:, order] for chunk in scores.chunks])
    pred: Cells | Sets
    if k is not None and isinstance(scores, SparseScores):
        ((_, pred, _),) = rank_blocks(scores, 0, scores.shape[0], k)
    elif k is not None and isinstance(scores, Scores):
        pred = TopRanked(scores, axis, k)
    elif isinstance(scores, SparseScores):
        pred = scores.reaching(
            finite_below(scores.values, _thresholds(threshold, scores.shape[1], names, None))
        )
    elif decides_on_device and isinstance(scores, DeviceScores):
        thresholds = finite_below(scores, _thresholds(threshold, scores.shape[axis], names, None))
        pred = Binary(scores.reaching(thresholds, axis), "y_score", axis)
    else:
        pred = Thresholded(scores, axis, _thresholds(threshold, scores.shape[axis], names, order))
    return _batch(true, pred, weights, axis, ignore, names)


def _plain_matrices(y_true: Data, other: Data, sample_weight: Data, axis: Any) -> tuple[Array, Array] | None:
    """Two matrices of numbers as a training loop has them, with no names or shapes to match up."""
    is_by_column = axis is None or (type(axis) is int and axis in (-1, 1))
    if sample_weight is not None or not is_by_column or not (arrays := plain_arrays(y_true, other)):
        return None
    true, matrix = arrays
    is_plain = true.ndim == 2 and true.shape == matrix.shape and true.size and matrix.dtype.kind in "biuf"
    return arrays if is_plain else None


def _matrix(data: Data, name: str) -> Array | Sets:
    if is_sparse(data):
        return sets_of_sparse(data, name)
    return as_numbers(data, name) if is_arrow_column(pandas_values(data)) else as_array(data, name)


def _layout(
    true: Array | Sets, other: Any, name: str, axis: Any, sample_weight: Data
) -> tuple[int, Array | None]:
    """Checks the shapes, and gives the axis of the labels and the weights."""
    for argument, shape in (("y_true", true.shape), (name, other.shape)):
        if len(shape) < 2 or (len(shape) > 2 and axis is None):
            raise ValueError(
                f"{argument} has shape {shape}. Pass a{' 0/1' * (argument != 'y_score')} matrix of samples "
                "by labels"
                + (", or name the axis of the labels: axis=1 for masks." if len(shape) > 2 else ".")
            )
    check_same_shape("y_true", true.shape, name, other.shape)
    ndim, axis = len(true.shape), 1 if axis is None else axis
    if isinstance(axis, bool) or not isinstance(axis, int | np.integer) or not -ndim <= axis < ndim:
        raise invalid_parameter("axis", axis, f"the axis of the labels in the shape {true.shape}")
    axis = int(axis) % ndim
    if axis == 0 and (isinstance(true, Sets) or isinstance(other, Sets | SparseScores)):
        raise ValueError("The labels of a sparse matrix are its columns. Transpose it, and leave out axis.")
    if true.shape[axis] == 0:
        raise ValueError("The matrices have no columns. Pass one column for each label.")
    return axis, as_weights(sample_weight, true.shape[:axis] + true.shape[axis + 1 :])


def _match_columns(
    y_true: Data, other: Data, name: str, axis: int
) -> tuple[tuple[str, ...] | None, Array | None]:
    """The names of the columns, and where each of y_true's lies in the other frame if that is elsewhere."""
    true, theirs = (column_names(side) if axis == 1 else None for side in (y_true, other))
    return true or theirs, order_of_names(theirs, true, (name, "y_true"))


def _thresholds(threshold: Data, width: int, names: tuple[str, ...] | None, order: Array | None) -> Array:
    """One threshold, or one for each column of y_true. They come in the order of y_score's, or by name."""
    expected = f"a number, or one for each of the {width:,} labels"
    if isinstance(threshold, str | Mapping):
        raise invalid_parameter("threshold", threshold, expected)
    values = (
        np.array(threshold) if isinstance(threshold, numbers.Real) else as_numbers(threshold, "threshold")
    )
    if values.shape not in ((), (width,)) or np.isnan(values).any():
        raise invalid_parameter("threshold", threshold, expected)
    threshold_names = column_names(threshold, ndim=1)
    if threshold_names and names and set(threshold_names) == set(names):
        order = order_of_names(threshold_names, names, ("threshold", "y_true"))
    return values.reshape(-1) if order is None or values.ndim == 0 else values[order]


def _batch(
    true: Array | Sets,
    pred: Cells | Sets,
    weights: Array | None,
    axis: int,
    ignore: float | None,
    names: tuple[str, ...] | None,
) -> MultilabelBatch:
    """One side is turned into the form of the other, a block at a time if that is dense."""
    sides = [true if isinstance(true, Sets) else Binary(true, "y_true", axis, ignore), pred]
    if isinstance(true, Sets) != isinstance(pred, Sets):
        for index, (side, name) in enumerate(zip(sides, ("y_true", "y_pred"), strict=True)):
            if isinstance(side, Sets):
                side.check(name)
                sides[index] = Sparse(side)
    return MultilabelBatch(sides[0], sides[1], weights, pred.shape[1], names=names)
