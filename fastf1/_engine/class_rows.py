"""Reads and checks a batch of true labels with a score for each class or label."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._errors import LabelError, brief, listing
from .._inputs.alignment import check_row_order, column_names
from .._inputs.arrays import plain_arrays
from .._inputs.cells import UNKNOWN
from .._inputs.containers import as_column, as_weights, is_sparse
from .._inputs.labels import check_same_kind, is_among, kind_of, locate, objects
from .._inputs.predictions import class_axis, classes_of_columns
from .._inputs.scores import Scores, nan_score, read_class_scores
from .._kernels.class_rows import checked_copies
from .._types import Array, Data
from .encoding import encode
from .multilabel_batches import batch_of_scores
from .probabilities import LOGITS_ADVICE
from .scored_rows import ScoredRows, checked_weights, exact_floats, type_name_of
from .small_batches import SMALL_SCORES
from .sweep import joined_weights, widest

SIDES = np.array([False, True])  # the labels of one class against the rest
MAX_BUFFERED_LOGIT = 1e38  # under this and MAX_BUFFERED_WEIGHT, no sum of losses overflows


class ClassRows(NamedTuple):
    """Rows that are sure to count without an error."""

    true: Array  # each row's column; or a byte matrix of 0, 1 and UNKNOWN, for several labels a row
    scores: Array  # a float32 or float64 matrix
    weights: Array | None
    score_type: str

    def copy(self) -> ClassRows:
        weights = None if self.weights is None else self.weights.copy()
        return ClassRows(self.true.copy(), self.scores.copy(), weights, self.score_type)

    def take(self, rows: Array | slice) -> ClassRows:
        weights = None if self.weights is None else self.weights[rows]
        return ClassRows(self.true[rows], self.scores[rows], weights, self.score_type)

    def reordered(self, order: Array) -> ClassRows:
        true = self.true[:, order] if self.true.ndim == 2 else np.argsort(order)[self.true]
        return self._replace(true=true, scores=self.scores.take(order, axis=1))

    def cells(self, columns: Array) -> Array:
        """0, 1 or UNKNOWN for each row and each of those columns."""
        if self.true.ndim == 2:
            return self.true[:, columns]
        cells: Array = np.equal(self.true[:, np.newaxis], columns).view(np.uint8)
        return cells

    def pooled(self, columns: Array) -> ScoredRows:
        """Every known cell of those columns, as a row of its own."""
        cells, scores = self.cells(columns).ravel(), self.scores.take(columns, axis=1).ravel()
        weights = None if self.weights is None else self.weights.repeat(len(columns))
        if not (is_known := cells != UNKNOWN).all():
            cells, scores = cells[is_known], scores[is_known]
            weights = None if weights is None else weights[is_known]
        return ScoredRows(SIDES, cells.view(bool), scores, weights, self.score_type)


def join_class_rows(parts: Sequence[ClassRows]) -> ClassRows:
    if len(parts) == 1:
        return parts[0]
    trues, scores, weights, score_types = zip(*parts, strict=True)
    joined = joined_weights(weights, map(len, trues))
    return ClassRows(np.concatenate(trues), np.concatenate(scores), joined, widest(set(score_types)))


def plain_rows(y_true: Data, y_score: Data, logits: bool) -> ClassRows | None:
    """A copy of small arrays or tensors of columns and floats, as a training loop has. None for others."""
    if not (arrays := plain_arrays(y_true, y_score)):
        return None
    y_true, y_score = arrays
    if not 0 < y_score.size <= SMALL_SCORES:
        return None
    low, high = (-MAX_BUFFERED_LOGIT, MAX_BUFFERED_LOGIT) if logits else (0.0, 1.0)
    copies = checked_copies(y_true, y_score, low, high)
    return copies and ClassRows(*copies, None, "float32" if y_score.itemsize == 4 else "float64")


def read_multiclass(
    y_true: Data,
    y_score: Data,
    sample_weight: Data,
    axis: Any,
    classes: Array | None,
    ignore: Array | None,
    logits: bool,
) -> tuple[Array, ClassRows]:
    """The class of each column, and the rows. The scores of an ignored row may be anything."""
    check_row_order(y_true=y_true, y_score=y_score, sample_weight=sample_weight)
    true, names, given = as_column(y_true, "y_true"), column_names(y_score), read_class_scores(y_score)
    if true.size == given.shape[0] == 0:
        return np.empty(0), ClassRows(np.empty(0, np.int64), np.empty((0, 0)), None, "float64")
    axis = class_axis(given, axis)
    _check_shapes(true.shape, given.shape, axis)
    width = given.shape[axis]
    _check_width(classes, width)
    if names and axis == 1:
        classes = classes_of_columns(names, classes, true)
    classes = np.arange(width) if classes is None else classes
    labels, (codes,) = encode([true])
    columns = _columns_of_labels(labels, classes, ignore).take(codes)
    weights = checked_weights(as_weights(sample_weight, true.shape))
    scores = exact_floats(np.moveaxis(given.to_numpy(), axis, -1).reshape(-1, width), given.name)
    rows, is_kept = ClassRows(columns, scores, weights, type_name_of(given)), columns >= 0
    _check_scores(scores, is_kept[:, np.newaxis], logits, may_mask=True)
    return classes, rows if is_kept.all() else rows.take(is_kept)


def read_multilabel(
    y_true: Data,
    y_score: Data,
    sample_weight: Data,
    axis: Any,
    classes: Array | None,
    marker: float | None,
    is_any_scale: bool,
) -> tuple[Array, ClassRows]:
    """The same for 0/1 matrices, in which `marker` stands for an unknown cell, whose score is not read."""
    if is_sparse(y_score):
        raise ValueError("y_score is sparse, but every label needs a score. Pass y_score.toarray().")
    # This matches the shapes and the names. Its threshold is never applied.
    batch = batch_of_scores(y_true, y_score, sample_weight, axis, marker, 0, None)
    given, (n_rows, width) = Scores("y_score", batch.pred.chunks), batch.pred.shape
    _check_width(classes, width)
    if batch.names and classes is not None:
        classes = classes_of_columns(batch.names, classes, as_column(classes, "classes"))
    elif classes is None:
        classes = objects(batch.names) if batch.names else np.arange(width)
    cells = batch.true.as_matrix() if n_rows else np.empty((0, width), np.uint8)
    scores, is_known = exact_floats(given.to_numpy().reshape(-1, width), given.name), cells != UNKNOWN
    _check_scores(scores, is_known, is_any_scale, may_mask=False)
    rows = ClassRows(cells, scores, checked_weights(batch.weights), type_name_of(given))
    if not is_known.all():
        rows = rows._replace(scores=np.where(is_known, scores, 0)).take(is_known.any(axis=1))
    return classes, rows


def _check_shapes(true: tuple[int, ...], scores: tuple[int, ...], axis: int) -> None:
    before, after = scores[:axis], scores[axis + 1 :]
    fits = true in ((*before, *after), (*before, 1, *after))
    if len(scores) == 1 or (fits and scores[axis] == 1):
        raise ValueError(
            "y_score has one score a sample. Pass one for each class, or count those of a binary classifier "
            "with ThresholdCounts."
        )
    if not fits:
        fitting = [i for i in range(len(scores)) if scores[:i] + scores[i + 1 :] == true]
        advice = f"Pass `axis={fitting[0]}`." if fitting else "They must match one to one."
        if true == scores:
            advice = "Pass `multilabel=True` for several labels a row, or the argmax of a one-hot y_true."
        raise ValueError(
            f"y_true has shape {true} and y_score has shape {scores}, with the classes on axis {axis}. "
            + advice
        )


def _check_width(classes: Array | None, width: int) -> None:
    if classes is not None and len(classes) != width:
        raise ValueError(f"`classes=` names {len(classes):,} classes, but a row has {width:,} scores.")


def _columns_of_labels(labels: Array, classes: Array, ignore: Array | None) -> Array:
    """-1 for an ignored label."""
    is_kept, order, columns = np.ones(len(labels), bool), np.argsort(classes), np.full(len(labels), -1)
    if ignore is not None:
        check_same_kind(ignore, labels, ("ignore", "the data"))
        is_kept = ~is_among(labels, ignore)
    if len(labels) and kind_of(labels) == kind_of(classes):
        columns = locate(classes[order], labels)
    if len(strays := labels[is_kept & (columns < 0)]):
        raise LabelError(
            f"y_true holds {listing(strays)}, but y_score stands for the classes {listing(classes)}. Every "
            "true class needs a score: name the class of each with `classes=`. If "
            f"{brief(strays[0])} marks rows to leave out, pass `ignore={brief(strays[0])}`."
        )
    return np.where(is_kept, order[columns], -1)


def valid_scores(scores: Array, logits: bool, may_mask: bool) -> Array | None:
    """None if all plainly are. With `may_mask`, a logit of -inf rules a class out."""
    high = np.finfo(scores.dtype).max if logits else 1
    low = -high if logits else 0
    if scores.size == 0 or (scores.min() >= low and scores.max() <= high):
        return None
    is_valid: Array = (scores >= low) & (scores <= high)
    if logits and may_mask:
        is_valid |= (scores == -np.inf) & is_valid.any(axis=1, keepdims=True)
    return is_valid


def _check_scores(scores: Array, is_read: Array, logits: bool, may_mask: bool) -> None:
    if (is_valid := valid_scores(scores, logits, may_mask)) is None:
        return
    for row, column in np.argwhere(is_read & ~is_valid)[:1].tolist():
        if np.isnan(value := scores[row, column]):
            raise nan_score("y_score", (row, column))
        problem = f"y_score holds {brief(value)} at position {row, column}"
        if not logits:
            raise ValueError(f"{problem}, but a probability lies from 0 to 1. {LOGITS_ADVICE}")
        masks = ", but for -inf in some classes of a row" * may_mask
        raise ValueError(f"{problem}. Scores must be finite{masks}: mend or drop that row.")
