"""Scores as a column of predicted labels, each slice of which is decided when it is counted."""

from __future__ import annotations

import math
import numbers
import re
from bisect import bisect_right
from collections.abc import Callable
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from .._errors import LabelError, brief, invalid_parameter, listing
from .._kernels import decide
from .._types import Array, Data
from .alignment import check_row_order, column_names, order_of_names
from .column import Column, flat_slice
from .containers import as_column, as_labels, as_weights, check_same_shape, flatten, labels_at
from .encoders import BOOLEANS, INTEGERS, Chunk, Dictionary
from .labels import check_distinct, check_same_kind, is_among, kind_of, objects
from .scores import (
    CONVERTED_SCORES,
    DeviceScores,
    Scores,
    is_readable,
    read_class_scores,
    readable,
    to_numbers,
)

# A slice's decisions stay in the cache until they are counted, and its scores take a few milliseconds.
SLICE_ROWS = 1 << 18
SLICE_SCORES = 1 << 24


class Predictions(Column):
    """The greatest score's class along an axis, or whether one score reaches a threshold.

    Its chunks hold the scores, with the classes on the last axis. Its values are the decisions. A row
    of scores that are all -inf is an error, unless `is_ignored` is true of its position.
    """

    __slots__ = ("classes", "cost", "has_given_classes", "is_ignored", "n_classes", "scores", "threshold")

    def __init__(self, scores: Scores, axis: int | None, threshold: float | None, classes: Data) -> None:
        """`axis` is None where the scores have no axis of classes."""
        others = [other for other in range(len(scores.shape)) if other != axis]
        width = 1 if axis is None else scores.shape[axis]
        self.scores, self.cost = scores, max(width // 4, 1)
        self.threshold = None if threshold is None else float(scores.rounded(threshold))
        self.n_classes = width if threshold is None else 2
        self.classes = None if classes is None else _read_classes(classes, self.n_classes, scores.name)
        self.has_given_classes = classes is not None
        self.is_ignored: Callable[[Array], Array] | None = None
        encoder = INTEGERS if threshold is None else BOOLEANS
        if self.classes is not None:
            encoder = Dictionary(self.classes, {})
        shape = tuple(scores.shape[other] for other in others)
        super().__init__(scores.name, [Chunk(array, encoder) for array in self._arrays(axis, others)], shape)
        self.ends = list(accumulate(math.prod(chunk.values.shape[:-1]) for chunk in self.chunks))
        self.size = math.prod(shape)

    def _arrays(self, axis: int | None, others: list[int]) -> list[Array]:
        scores = self.scores
        chunks = [scores.to_numpy()] if axis == 0 and len(scores.chunks) > 1 else scores.chunks
        return [chunk[..., None] if axis is None else chunk.transpose(*others, axis) for chunk in chunks]

    def reach(self, row: int) -> int:
        index = bisect_right(self.ends, row)
        scores = self.chunks[index].values
        max_rows = (SLICE_SCORES if is_readable(scores) else CONVERTED_SCORES) // scores.shape[-1]
        return min(self.ends[index], row + min(max(max_rows, 1), SLICE_ROWS))

    def values(self, start: int, stop: int) -> Array:
        index = bisect_right(self.ends, start)
        scores, first = self.chunks[index].values, self.ends[index - 1] if index else 0
        first_row, start, stop, width = start, start - first, stop - first, scores.shape[-1]
        if not is_readable(scores):
            scores = readable(flat_slice(scores, start * width, stop * width)).reshape(-1, width)
            start, stop = 0, stop - start
        if self.threshold is None:
            decided, has_masked_row = decide.greatest(scores, start, stop)
            if decided is not None and has_masked_row:
                # The first of equals wins, so it is the greatest at -inf only where all are.
                first_scores = to_numbers(flat_slice(scores[..., 0], start, stop))
                self._check_masked_rows(first_row, (decided == 0) & (first_scores == -np.inf))
        else:
            decided = decide.positives(scores, start, stop, self.threshold)
        if decided is None:
            self.scores.explain_nan()
        return decided if self.classes is None or self.threshold is None else decided.view(np.uint8)

    def _check_masked_rows(self, start: int, is_masked: Array) -> None:
        rows = start + np.flatnonzero(is_masked)
        rows = rows if self.is_ignored is None else rows[~self.is_ignored(rows)]
        if len(rows):
            raise ValueError(
                f"Every score of {self.name} is -inf at position {self.position(int(rows[0]))}, so no class "
                "is predicted. Leave one class unmasked, or give such rows a true label that `ignore=` names."
            )

    def check_classes(self, labels: Array) -> None:
        """Takes the sorted labels that were counted, and refuses a true one that no score stands for.

        Where the user named the classes, such a label is one that the model never learned: a miss.
        """
        if self.has_given_classes or len(labels) == 0:
            return
        if self.classes is not None:
            strays, known = labels[~is_among(labels, self.classes)], listing(self.classes)
        elif labels[0] < 0 or labels[-1] >= self.n_classes:
            strays, known = labels[(labels < 0) | (labels >= self.n_classes)], f"0 to {self.n_classes - 1}"
        else:
            return
        if len(strays):
            order = "each score" if self.threshold is None else "a negative and then of a positive score"
            raise LabelError(
                f"y_true holds {listing(strays)}, but {self.name} stands for the classes {known}. Name the "
                f"class of {order} with `classes=`; a true label that it lacks is then a miss. If "
                f"{brief(strays[0])} marks rows to leave out, pass `ignore={brief(strays[0])}`."
            )


class _DevicePredictions(Predictions):
    """Its one chunk holds the decisions, which were made on the GPU."""

    __slots__ = ()
    scores: DeviceScores

    def _arrays(self, axis: int | None, others: list[int]) -> list[Array]:
        self.cost = 1
        if self.threshold is not None:
            decided = self.scores.reaching(np.array(self.threshold))
            return [(decided if self.classes is None else decided.view(np.uint8)).reshape(-1, 1)]
        assert axis is not None
        return [self.scores.greatest(axis).reshape(-1, 1)]

    def reach(self, row: int) -> int:
        return min(self.size, row + SLICE_ROWS)

    def values(self, start: int, stop: int) -> Array:
        decided: Array = self.chunks[0].values[start:stop, 0]
        if self.threshold is None and (is_masked := decided == self.scores.MASKED).any():
            self._check_masked_rows(start, is_masked)
            return np.maximum(decided, 0)
        return decided


def _read_classes(classes: Data, n_classes: int, name: str, option: str = "classes") -> Array:
    labels = as_labels(classes, option)
    if len(labels) != n_classes:
        raise ValueError(
            f"{option} has {len(labels):,} labels, but {name} stands for {n_classes:,}. Name the class of "
            "each column in order, or with a threshold the negative class and then the positive one."
        )
    check_distinct(labels, option)
    return labels


def class_axis(scores: Scores, axis: Any) -> int:
    ndim = len(scores.shape)
    if isinstance(axis, bool) or not isinstance(axis, int | np.integer) or not -ndim <= axis < ndim:
        raise invalid_parameter("axis", axis, f"the axis of the classes in the shape {scores.shape}")
    return int(axis) % ndim


def as_predictions(
    scores: Scores, shape: tuple[int, ...], axis: Any = -1, threshold: Any = None, classes: Data = None
) -> Predictions:
    """The predictions for true labels of the given shape, which may keep the axis of the classes as 1."""
    axis, name = class_axis(scores, axis), scores.name
    before, width, after = scores.shape[:axis], scores.shape[axis], scores.shape[axis + 1 :]
    decided = _DevicePredictions if isinstance(scores, DeviceScores) else Predictions
    has_classes = shape in ((*before, *after), (*before, 1, *after))
    if threshold is not None:
        threshold = threshold.item() if getattr(threshold, "ndim", None) == 0 else threshold
        if type(threshold) is bool or not isinstance(threshold, numbers.Real) or threshold != threshold:
            raise invalid_parameter("threshold", threshold, "a number, such as 0 for logits")
        if has_classes and width > 1 and shape != scores.shape:
            raise ValueError(
                f"A threshold is for one score a sample, but {name} has shape {scores.shape}. Leave it out "
                "to take the greatest score, or pass the scores of the positive class, such as proba[:, 1]."
            )
        if has_classes and width == 1 and before + after:
            return decided(scores, axis, float(threshold), classes)
        check_same_shape("y_true", shape if shape != (*scores.shape, 1) else shape[:-1], name, scores.shape)
        return decided(scores, None, float(threshold), classes)
    if has_classes and width > 1 and before + after:
        return decided(scores, axis, None, classes)
    if shape == scores.shape == (0,):
        return Predictions(scores, None, 0.0, None)
    if shape in (scores.shape, (*scores.shape, 1)) or (has_classes and width == 1):
        raise ValueError(
            f"{name} has one score for each label of y_true, so it needs a threshold: pass `threshold=0` for "
            "logits or `threshold=0.5` for probabilities. If y_true is one-hot, take its argmax first."
        )
    fitting = [i for i in range(len(scores.shape)) if scores.shape[:i] + scores.shape[i + 1 :] == shape]
    advice = f"Pass `axis={fitting[0]}`." if fitting and fitting != [axis] else "They must match one to one."
    raise ValueError(
        f"y_true has shape {shape} and {name} has shape {scores.shape}, with the classes on axis {axis}. "
        + advice
    )


def as_scored_columns(
    y_true: Data,
    y_score: Data,
    sample_weight: Data,
    axis: Any,
    threshold: Any,
    classes: Data,
    ignore: Array | None = None,
) -> tuple[Column, Predictions, Array | None]:
    """True labels, the predictions that their scores give, and their weights, all flattened alike."""
    check_row_order(y_true=y_true, y_score=y_score, sample_weight=sample_weight)
    true, names = as_column(y_true, "y_true"), column_names(y_score)
    scores, has_given_classes = read_class_scores(y_score), classes is not None
    if names and len(names) > 1 and threshold is None and class_axis(scores, axis) == 1:
        classes = classes_of_columns(names, classes, true)
    pred = as_predictions(scores, true.shape, axis, threshold, classes)
    pred.has_given_classes = has_given_classes
    if true.size and (pred.classes is not None or true.encoder_at(0) is not INTEGERS):
        _check_kind(true, pred.classes)
    if ignore is not None:
        pred.is_ignored = partial(_is_ignored, true, ignore)
    weights = as_weights(sample_weight, true.shape)
    return true, pred, None if weights is None else flatten(weights, "C")


def _is_ignored(true: Column, ignore: Array, rows: Array) -> Array:
    labels = labels_at(true, rows)
    check_same_kind(ignore, labels, ("ignore", "the data"))
    return is_among(labels, ignore)


def classes_of_columns(names: tuple[str, ...], classes: Data, true: Column, name: str = "classes") -> Data:
    """The class of each named column of scores, or None if they are 0, 1 and so on.

    Given classes are put in the order of the columns that are named after them. Without them, the names
    are the classes if they are of the true labels' kind.
    """
    if classes is None and true.size:
        kind = kind_of(labels_at(true, np.zeros(1, np.intp)))
        if kind == "text":
            return objects(names)
        if kind == "numbers" and (named := _numbers_of_names(names)) is not None:
            return None if np.array_equal(named, np.arange(len(names))) else named
    labels = np.arange(len(names)) if classes is None else _read_classes(classes, len(names), "y_score", name)
    order = order_of_names(tuple(map(str, labels)), names, (name, "y_score"))
    return classes if order is None else labels[order]


def names_as_labels(names: tuple[str, ...]) -> Array:
    return objects(names) if (named := _numbers_of_names(names)) is None else named


def _numbers_of_names(names: tuple[str, ...]) -> Array | None:
    if set(names) == {"False", "True"}:
        return np.array(names) == "True"
    if all(re.fullmatch(r"-?(0|[1-9][0-9]{0,17})(\.0)?", name) for name in names):
        return np.array([int(name.removesuffix(".0")) for name in names])
    return None


def _check_kind(true: Column, classes: Array | None) -> None:
    first = labels_at(true, np.zeros(1, np.intp))
    if classes is not None:
        check_same_kind(first, classes, ("y_true", "classes"))
    elif kind_of(first) != "numbers":
        raise LabelError(
            f"y_true holds {kind_of(first)}, such as {brief(first[0])}, but scores stand for the classes "
            "0, 1 and so on. Name the class of each with `classes=`, such as a model's classes_."
        )
