"""Scores as a column of predicted labels, each slice of which is decided when it is counted."""

from __future__ import annotations

import math
import numbers
from bisect import bisect_right
from itertools import accumulate
from typing import Any

import numpy as np

from .._errors import LabelError, brief, invalid_parameter, listing, warn
from .._kernels import decide
from .._kernels.blocks import UnreadableLabel
from .._types import Array, Data
from .arrays import labels_of_chunk
from .column import Column, explain_unreadable, flat_slice
from .containers import as_column, as_labels, as_weights, check_same_shape, flatten
from .encoders import BOOLEANS, INTEGERS, Chunk, Dictionary
from .indicators import column_names, order_of_names
from .labels import check_distinct, check_same_kind, is_among, kind_of
from .scores import CONVERTED_SCORES, Scores, is_readable, read_scores, readable

# A slice's decisions stay in the cache until they are counted, and its scores take a few milliseconds.
SLICE_ROWS = 1 << 18
SLICE_SCORES = 1 << 24


class Predictions(Column):
    """The greatest score's class along an axis, or whether one score reaches a threshold.

    Its chunks hold the scores, with the classes on the last axis. Its values are the decisions.
    """

    __slots__ = ("classes", "cost", "n_classes", "scores", "threshold")

    def __init__(self, scores: Scores, axis: int | None, threshold: float | None, classes: Data) -> None:
        """`axis` is None where the scores have no axis of classes."""
        chunks = [scores.to_numpy()] if axis == 0 and len(scores.chunks) > 1 else scores.chunks
        others = [other for other in range(len(scores.shape)) if other != axis]
        width = 1 if axis is None else scores.shape[axis]
        arrays = [chunk[..., None] if axis is None else chunk.transpose(*others, axis) for chunk in chunks]

        self.scores, self.cost = scores, max(width // 4, 1)
        self.threshold = None if threshold is None else float(scores.rounded(threshold))
        self.n_classes = width if threshold is None else 2
        self.classes = None if classes is None else _read_classes(classes, self.n_classes, scores.name)
        encoder = INTEGERS if threshold is None else BOOLEANS
        if self.classes is not None:
            encoder = Dictionary(self.classes, {})
        shape = tuple(scores.shape[other] for other in others)
        super().__init__(scores.name, [Chunk(array, encoder) for array in arrays], shape)
        self.ends = list(accumulate(chunk.values.size // width for chunk in self.chunks))
        self.size = math.prod(shape)

    def reach(self, row: int) -> int:
        index = bisect_right(self.ends, row)
        scores = self.chunks[index].values
        most = (SLICE_SCORES if is_readable(scores) else CONVERTED_SCORES) // scores.shape[-1]
        return min(self.ends[index], row + min(max(most, 1), SLICE_ROWS))

    def values(self, start: int, stop: int) -> Array:
        index = bisect_right(self.ends, start)
        scores, first = self.chunks[index].values, self.ends[index - 1] if index else 0
        start, stop, width = start - first, stop - first, scores.shape[-1]
        if not is_readable(scores):
            scores = readable(flat_slice(scores, start * width, stop * width)).reshape(-1, width)
            start, stop = 0, stop - start
        if self.threshold is None:
            decided = decide.greatest(scores, start, stop)
        else:
            decided = decide.positives(scores, start, stop, self.threshold)
        if decided is None:
            self.scores.explain_nan()
        return decided if self.classes is None or self.threshold is None else decided.view(np.uint8)

    def check_classes(self, labels: Array) -> None:
        """Takes the sorted labels that were counted, and warns of true ones that no score stands for."""
        if self.classes is not None:
            strays = labels[~is_among(labels, self.classes)]
            known = f"classes is {listing(self.classes)}" if len(strays) else ""
        elif len(labels) and (labels[0] < 0 or labels[-1] >= self.n_classes):
            strays = labels[(labels < 0) | (labels >= self.n_classes)]
            known = f"{self.name} stands for the classes 0 to {self.n_classes - 1}"
        else:
            return
        if len(strays):
            warn(
                f"y_true holds {listing(strays)}, which can never be predicted, since {known}. Those samples "
                "count as misses. Name the class of each score with classes=, or drop padding with ignore=."
            )


def _read_classes(classes: Data, n_classes: int, name: str) -> Array:
    labels = as_labels(classes, "classes")
    if len(labels) != n_classes:
        raise ValueError(
            f"classes has {len(labels):,} labels, but {name} stands for {n_classes:,}. Name the class of "
            "each column in order, or with a threshold the negative class and then the positive one."
        )
    check_distinct(labels, "classes")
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
            return Predictions(scores, axis, float(threshold), classes)
        check_same_shape("y_true", shape if shape != (*scores.shape, 1) else shape[:-1], name, scores.shape)
        return Predictions(scores, None, float(threshold), classes)
    if has_classes and width > 1 and before + after:
        return Predictions(scores, axis, None, classes)
    if shape == scores.shape == (0,):
        return Predictions(scores, None, 0.0, None)
    if shape in (scores.shape, (*scores.shape, 1)) or (has_classes and width == 1):
        raise ValueError(
            f"{name} has one score for each label of y_true, so it needs a threshold: pass threshold=0 for "
            "logits or threshold=0.5 for probabilities. If y_true is one-hot, take its argmax first."
        )
    fitting = [i for i in range(len(scores.shape)) if scores.shape[:i] + scores.shape[i + 1 :] == shape]
    advice = f"Pass axis={fitting[0]}." if fitting and fitting != [axis] else "They must match one to one."
    raise ValueError(
        f"y_true has shape {shape} and {name} has shape {scores.shape}, with the classes on axis {axis}. "
        + advice
    )


def as_scored_columns(
    y_true: Data, y_score: Data, sample_weight: Data, axis: Any, threshold: Any, classes: Data
) -> tuple[Column, Predictions, Array | None]:
    """True labels, the predictions that their scores give, and their weights, all flattened alike."""
    true = as_column(y_true, "y_true")
    scores, names = read_scores(y_score), column_names(y_score)
    if names and threshold is None and class_axis(scores, axis) == 1:
        classes = _classes_by_name(names, classes)
    pred = as_predictions(scores, true.shape, axis, threshold, classes)
    if true.size and (pred.classes is not None or true.encoder_at(0) is not INTEGERS):
        _check_kind(true, pred.classes)
    weights = as_weights(sample_weight, true.shape)
    return true, pred, None if weights is None else flatten(weights, "C")


def _classes_by_name(names: tuple[str, ...], classes: Data) -> Data:
    """The classes in the order of a frame's columns, where those are named after them."""
    labels = np.arange(len(names)) if classes is None else _read_classes(classes, len(names), "y_score")
    order = order_of_names(tuple(map(str, labels)), names, ("classes", "y_score"))
    return classes if order is None else labels[order]


def _check_kind(true: Column, classes: Array | None) -> None:
    try:
        first = labels_of_chunk(Chunk(true.values(0, 1), true.encoder_at(0)))
    except UnreadableLabel:
        explain_unreadable([true])
    if classes is not None:
        check_same_kind(first, classes, ("y_true", "classes"))
    elif kind_of(first) != "numbers":
        raise LabelError(
            f"y_true holds {kind_of(first)}, such as {brief(first[0])}, but scores stand for the classes "
            "0, 1 and so on. Name the class of each with classes=, such as a model's classes_."
        )
