"""The areas under curves, and their averages over classes, labels and samples."""

import functools
import math
import numbers
from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple, overload

import numpy as np

from .._engine.one_vs_rest import count_positives, positives_in, sum_areas_by_column
from .._engine.scored_rows import classes_of, rows_of_class
from .._engine.sorting import sum_areas
from .._engine.sparse_sweep import read_sparse
from .._engine.sweep import count_binary
from .._engine.threads import check_stop, in_threads, usable_threads
from .._errors import brief, invalid_parameter
from .._inputs.column import Column
from .._inputs.containers import as_numbers, check_finite, check_is_container, check_same_shape, is_sparse
from .._inputs.indicators import Indicators, ones_of
from .._inputs.scores import as_scores, read_scores
from .._metrics import curves, sparse_curves
from .._metrics.options import check_choice, positive_class
from .._types import Array, Data, Label
from .classes import class_columns, sorted_classes
from .curves import read_weights
from .targets import check_pos_label, check_total, read_target

_AVERAGES = ("micro", "macro", "weighted", "samples", None)
# Under this many scores in a column, threads would only wait for each other's Python.
MIN_ROWS_FOR_THREADS = 1 << 13
THREAD_SCORES = 1 << 19  # the fewest that are worth a thread to add up


class _Area(NamedTuple):
    of_rows: Callable[[Array, Array, Array | None], float]  # which are positive, their scores and weights
    of_sums: Callable[..., float] | None  # a quicker way, which gives NaN where it cannot serve


def _direct(of_sums: Callable[..., float], positive: Array, scores: Array, weights: Array | None) -> float:
    """An area without its curve. NaN where a class is missing or a weight is negative."""
    if weights is None:
        return of_sums(*sum_areas(positive, scores))
    if weights.min() < 0:
        return math.nan
    return of_sums(*curves.area_sums(*count_binary(positive, scores, weights)[1:]))


def _roc_auc(positive: Array, scores: Array, weights: Array | None, max_fpr: float | None = None) -> float:
    if np.count_nonzero(positive) in (0, len(positive)):
        curves.warn_of_curve("ROC AUC is ill-defined, as y_true has only one class, and is NaN.")
        return math.nan
    if max_fpr is None and not math.isnan(area := _direct(curves.roc_auc_of_sums, positive, scores, weights)):
        return area
    # The curve says which class has no weight, and shows whether negative weights make it turn back.
    fpr, tpr, _ = curves.roc_curve(count_binary(positive, scores, weights), drop_intermediate=True)
    if max_fpr is None:
        return curves.trapezoid(fpr, tpr)
    if math.isnan(fpr[0]):
        raise ValueError(
            "The negative samples have no weight, so max_fpr is never reached. Check the weights."
        )
    return curves.partial_roc_auc(fpr, tpr, max_fpr)


def _average_precision(positive: Array, scores: Array, weights: Array | None) -> float:
    if not math.isnan(area := _direct(curves.average_precision_of_sums, positive, scores, weights)):
        return area
    # The curve has its own rule for no positives, and negative weights can take it anywhere.
    precision, recall, _ = curves.precision_recall_curve(count_binary(positive, scores, weights), False)
    return max(0.0, -float(np.sum(np.diff(recall) * precision[:-1])))


_ROC_AUC = _Area(_roc_auc, curves.roc_auc_of_sums)
_AVERAGE_PRECISION = _Area(_average_precision, curves.average_precision_of_sums)


def _each(work: Callable[[int], float], n: int, rows: int) -> Array:
    """Threads share the n calls if each takes enough rows."""

    def run(index: int) -> float:
        check_stop()
        return work(index)

    indices = list(range(n))
    return np.fromiter(
        map(work, indices) if rows < MIN_ROWS_FOR_THREADS else in_threads(run, indices, n), float
    )


def _areas_by_column(area: _Area, true: Array, scores: Array, weights: Array | None) -> Array:
    """`true` is a bool matrix like the scores, or the column of each sample's class."""
    n_samples, n_columns = scores.shape

    def of_column(column: int) -> float:
        return area.of_rows(positives_in(true, column), scores[:, column], weights)

    if weights is None and area.of_sums:
        areas = np.array([area.of_sums(*sums) for sums in sum_areas_by_column(true, scores).tolist()])
        for column in np.flatnonzero(np.isnan(areas)).tolist():
            areas[column] = of_column(column)  # which warns
        return areas
    # A warning must come from the caller's thread, so threads take only columns that can give none.
    sizes = count_positives(true, n_columns)
    is_quiet = (weights is None or weights.min() > 0) and sizes.min() > 0 and sizes.max() < n_samples
    return _each(of_column, n_columns, n_samples * is_quiet)


def _averaged(
    area: _Area, true: Array, scores: Array, average: str | None, weights: Array | None
) -> float | Array:
    n_columns = scores.shape[1]
    if average in ("micro", "samples"):
        cells = true if true.ndim == 2 else true[:, np.newaxis] == np.arange(n_columns)
        if average == "samples":
            return _mean(_areas_by_column(area, cells.T, scores.T, None), weights)
        cell_weights = None if weights is None else weights.repeat(n_columns)
        return area.of_rows(cells.ravel(), scores.ravel(), cell_weights)
    support = None
    if average == "weighted":
        if weights is None:
            support = count_positives(true, n_columns)
        else:
            support = np.array([weights[positives_in(true, column)].sum() for column in range(n_columns)])
        if support.sum() == 0:
            return 0
    areas = _areas_by_column(area, true, scores, weights)
    return areas if average is None else _mean(areas, support)


def _mean(areas: Array, weights: Array | None) -> float:
    if weights is None:
        return float(areas.mean())
    check_total(weights.sum())
    return float(np.average(np.where(weights == 0, 0, areas), weights=weights))


def _read(
    y_true: Data, y_score: Data, sample_weight: Data
) -> tuple[Column | Indicators, Array, Array | None]:
    check_is_container(y_true, "y_true")
    true, scores = read_target(y_true, "y_true"), read_scores(y_score).to_numpy()
    return true, scores, read_weights(sample_weight, true.shape[0])


def _multilabel(
    area: _Area, true: Indicators, scores: Array, average: str | None, weights: Array | None
) -> float | Array:
    assert isinstance(true, np.ndarray)  # sparse matrices were refused
    return _averaged(area, ones_of(true, "y_true", 0), as_scores(scores, true.shape), average, weights)


def _check_columns(true: Column, scores: Array, classes: Array, advice: str) -> None:
    if scores.shape[1:] != classes.shape:
        raise ValueError(
            f"There are {len(classes):,} classes, but y_score has shape {scores.shape}. Pass one column for "
            f"each class, in sorted order. If y_true lacks some, {advice}."
        )
    check_same_shape("y_true", (true.size,), "y_score", scores.shape[:1])


def _one_vs_one(codes: Array, scores: Array, average: str | None) -> float:
    """Hand and Till's mean, over the pairs of classes that occur, of the AUC of either against the other."""
    sizes = np.bincount(codes)
    rows = np.split(np.argsort(codes, kind="stable"), sizes.cumsum()[:-1])
    pairs = list(combinations(np.flatnonzero(sizes).tolist(), 2))
    if not pairs:
        return np.float64(_roc_auc(codes == codes[0], scores[:, 0], None))

    def both_ways(index: int) -> float:
        a, b = pairs[index]
        both = np.concatenate([rows[a], rows[b]])
        is_a = np.arange(len(both)) < sizes[a]
        return (_roc_auc(is_a, scores[:, a][both], None) + _roc_auc(~is_a, scores[:, b][both], None)) / 2

    areas = _each(both_ways, len(pairs), 2 * len(codes) // len(sizes))
    mean: float = np.average(areas, weights=sizes[pairs].sum(axis=1) if average == "weighted" else None)
    return mean


def _check_probabilities(scores: Array) -> None:
    """Sums near 1 show that every score is finite, too."""

    def is_clearly_one(rows: Array) -> bool:
        # einsum is several times faster than sum on short rows, but less exact.
        with np.errstate(over="ignore", invalid="ignore"):
            sums = np.einsum("ij->i", rows)
        return bool(float(sums.min(initial=1)) > 1 - 5e-6 and float(sums.max(initial=1)) < 1 + 5e-6)

    parts = np.array_split(scores, max(1, min(usable_threads(), scores.size // THREAD_SCORES)))
    if scores.dtype.kind == "f" and all(list(in_threads(is_clearly_one, parts))):
        return
    with np.errstate(over="ignore", invalid="ignore"):
        is_one = np.isclose(1, scores.sum(axis=1))
    if not is_one.all():
        check_finite(scores, "y_score")
        raise ValueError(
            f"Row {is_one.argmin()} of y_score does not add up to 1. For more than 2 classes, pass "
            "probabilities: take the softmax of logits, in float32 or float64."
        )


def _multiclass_roc_auc(
    true: Column,
    scores: Array,
    present: Array,
    labels: Data,
    multi_class: str,
    average: str | None,
    weights: Array | None,
) -> float | Array:
    if multi_class == "raise":
        raise ValueError(
            f"y_true has {len(present):,} classes and y_score has shape {scores.shape}. Pass "
            "multi_class='ovr' (each class against the rest) or 'ovo' (each pair)."
        )
    if scores.ndim == 2:
        _check_probabilities(scores)
    if average == "samples" or (average, multi_class) == ("micro", "ovo"):
        raise ValueError(f"multi_class={multi_class!r} has no {average} average. Use 'macro' or 'weighted'.")
    if scores.ndim == 2 and (average, multi_class) == (None, "ovo"):
        raise NotImplementedError("multi_class='ovo' has no score for each class. Use 'ovr', or an average.")
    classes = present if labels is None else sorted_classes(labels)
    _check_columns(true, scores, classes, "list them all in labels")
    codes = class_columns(true, present, classes)
    if multi_class == "ovr":
        return _averaged(_ROC_AUC, codes, scores, average, weights)
    if weights is not None:
        raise ValueError("multi_class='ovo' takes no sample_weight. Use 'ovr'.")
    return _one_vs_one(codes.astype(np.min_scalar_type(len(classes))), scores, average)


@overload
def roc_auc_score(
    y_true: Data,
    y_score: Data,
    *,
    average: str = ...,
    sample_weight: Data = ...,
    max_fpr: float | None = ...,
    multi_class: str = ...,
    labels: Data = ...,
) -> float: ...
@overload
def roc_auc_score(
    y_true: Data,
    y_score: Data,
    *,
    average: None,
    sample_weight: Data = ...,
    max_fpr: float | None = ...,
    multi_class: str = ...,
    labels: Data = ...,
) -> float | Array: ...
def roc_auc_score(
    y_true: Data,
    y_score: Data,
    *,
    average: str | None = "macro",
    sample_weight: Data = None,
    max_fpr: float | None = None,
    multi_class: str = "raise",
    labels: Data = None,
) -> float | Array:
    """The area under the ROC curve: the chance that a positive scores above a negative. A tie counts half.

    Parameters
    ----------
    y_true : array-like
        One label a sample, or a 0/1 matrix of samples by labels.
    y_score : array-like
        For two classes, the scores of the greater label. For more, probabilities with one column a class,
        in sorted order. For a matrix, scores of its shape.
    average : "macro", "weighted", "micro", "samples" or None, default "macro"
        How the areas of several classes or labels become one. "samples" is for a matrix only.
    sample_weight : array-like of shape (n_samples,), optional
    max_fpr : float, optional
        Takes only the area up to this false positive rate, scaled so that chance still gives 0.5.
        Not for more than two classes.
    multi_class : "raise", "ovr" or "ovo", default "raise"
        More than two classes need "ovr", each against the rest, or "ovo", each pair.
    labels : array-like, optional
        The sorted classes of the columns of `y_score`, where `y_true` lacks some.

    Returns
    -------
    float, or an array with one area a class or label for `average=None`
        An area that lacks positives or negatives is NaN, with a warning.

    Examples
    --------
    >>> fastf1.roc_auc_score([0, 1, 0, 1], [0.1, 0.35, 0.4, 0.8])
    0.75
    """
    check_choice("average", average, _AVERAGES)
    check_choice("multi_class", multi_class, ("raise", "ovr", "ovo"))
    if max_fpr is not None and not (isinstance(max_fpr, numbers.Real) and 0 < max_fpr <= 1):
        raise invalid_parameter("max_fpr", max_fpr, "a rate above 0 and up to 1, or None")
    if labels is not None:
        check_is_container(labels, "labels")
    true, scores, weights = _read(y_true, y_score, sample_weight)
    max_fpr = None if max_fpr == 1 else max_fpr
    area = _ROC_AUC if max_fpr is None else _Area(functools.partial(_roc_auc, max_fpr=max_fpr), None)
    if not isinstance(true, Column):
        return _multilabel(area, true, scores, average, weights)
    classes = classes_of(true)
    if len(classes) <= 2 and not (scores.ndim == 2 and scores.shape[1] > 2):
        scores = as_scores(scores, (true.size,))
        return area.of_rows(rows_of_class(true, classes, len(classes) - 1), scores, weights)
    if max_fpr is not None:
        raise ValueError(
            "max_fpr is for 2 classes or for a 0/1 matrix. Leave it out, or pass y_true one-hot."
        )
    return _multiclass_roc_auc(true, scores, classes, labels, multi_class, average, weights)


@overload
def average_precision_score(
    y_true: Data, y_score: Data, *, average: str = ..., pos_label: Label = ..., sample_weight: Data = ...
) -> float: ...
@overload
def average_precision_score(
    y_true: Data, y_score: Data, *, average: None, pos_label: Label = ..., sample_weight: Data = ...
) -> float | Array: ...
def average_precision_score(
    y_true: Data,
    y_score: Data,
    *,
    average: str | None = "macro",
    pos_label: Label = 1,
    sample_weight: Data = None,
) -> float | Array:
    """The mean, over the positives, of the precision at their own score. Nothing is interpolated.

    Parameters
    ----------
    y_true : array-like
        One label a sample, or a 0/1 matrix of samples by labels.
    y_score : array-like
        For two classes, the scores of `pos_label`. For more, one column a class, in sorted order.
        For a matrix, scores of its shape. A sparse matrix is never made dense: what it does not store ties
        below all that it does.
    average : "macro", "weighted", "micro", "samples" or None, default "macro"
        How the scores of several classes or labels become one.
    pos_label : label, default 1
        The positive one of two classes.
    sample_weight : array-like of shape (n_samples,), optional

    Returns
    -------
    float, or an array with one score a class or label for `average=None`
        A score without positives is 0, with a warning.

    Examples
    --------
    >>> fastf1.average_precision_score([0, 1, 1, 0], [0.1, 0.2, 0.9, 0.2])
    0.8333333333333333
    """
    check_choice("average", average, _AVERAGES)
    check_pos_label(pos_label)
    if pos_label is None:
        raise invalid_parameter("pos_label", None, "the positive class")
    if is_sparse(y_score) and pos_label == 1:
        return sparse_curves.average_precision(read_sparse(y_true, y_score, sample_weight), average)
    true, scores, weights = _read(y_true, y_score, sample_weight)
    if isinstance(true, Column) and len(classes := classes_of(true)) <= 2:
        (index,), scores = positive_class(classes, pos_label), as_scores(scores, (true.size,))
        return _average_precision(rows_of_class(true, classes, index), scores, weights)
    if pos_label != 1:
        raise ValueError(f"pos_label={brief(pos_label)} is for 2 classes only. Leave it out.")
    if not isinstance(true, Column):
        return _multilabel(_AVERAGE_PRECISION, true, scores, average, weights)
    _check_columns(true, scores, classes, "pass it as a 0/1 matrix")
    check_finite(scores, "y_score")
    return _averaged(_AVERAGE_PRECISION, class_columns(true, classes, classes), scores, average, weights)


def _coordinates(data: Data, name: str) -> Array:
    values = as_numbers(data, name)
    if values.shape[1:] not in ((), (1,)) or values.size < 2:
        raise ValueError(f"{name} has shape {values.shape}. Pass one number for each of 2 or more points.")
    return values.reshape(-1) if values.dtype.kind == "f" else values.astype(np.float64).reshape(-1)


def auc(x: Data, y: Data) -> float:
    """The area under any curve, by the trapezoidal rule.

    Parameters
    ----------
    x : array-like of shape (n,)
        Either never falls or never rises.
    y : array-like of shape (n,)

    Returns
    -------
    float

    Examples
    --------
    >>> fpr, tpr, _ = fastf1.roc_curve([0, 1, 0, 1], [0.1, 0.35, 0.4, 0.8])
    >>> fastf1.auc(fpr, tpr)
    0.75
    """
    x, y = _coordinates(x, "x"), _coordinates(y, "y")
    check_same_shape("x", x.shape, "y", y.shape)
    return curves.trapezoid(x, y)
