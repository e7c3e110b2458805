"""Counts and scores at every threshold."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np

from .._engine.sweep import Sweep, classes_of, falling_order, rows_of_class, sweep
from .._errors import invalid_parameter, listing, warn
from .._inputs.column import Column
from .._inputs.containers import as_array, check_is_container
from .._inputs.scores import as_finite_weights, as_scores
from .._metrics import formulas
from .._metrics.options import check_flag, column_of_label
from .._types import Array, Data
from .targets import check_pos_label, read_target

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


def _read(y_true: Data, y_score: Data, sample_weight: Data) -> tuple[Column, Array, Array | None]:
    check_is_container(y_true, "y_true")
    true = read_target(y_true, "y_true")
    if not isinstance(true, Column):
        raise ValueError(f"y_true has shape {true.shape}. Pass one label a sample, or one column at a time.")
    if np.shape(sample_weight)[1:] == (1,):
        sample_weight = as_array(sample_weight, "sample_weight")[:, 0]
    return true, as_scores(y_score, (true.size,)), as_finite_weights(sample_weight, true.size)


def _sweep(y_true: Data, y_score: Data, pos_label: Any, sample_weight: Data) -> Sweep:
    check_pos_label(pos_label)
    true, scores, weights = _read(y_true, y_score, sample_weight)
    classes = classes_of(true)
    if pos_label is None and not any(set(classes.tolist()) <= {negative, 1} for negative in (0, -1)):
        raise ValueError(f"y_true holds {listing(classes)}, not 0 and 1. Pass the positive one as pos_label.")
    index = column_of_label(classes, 1 if pos_label is None else pos_label)
    return sweep(rows_of_class(true, classes, index), scores, weights)


def _once_positional(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """scikit-learn still takes pos_label and sample_weight by position here, with a warning."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> _Result:
        if not 2 < len(args) <= 4:
            return function(*args, **kwargs)
        options = dict(zip(("pos_label", "sample_weight"), args[2:], strict=False))
        warn(f"Pass {' and '.join(options)} by keyword, as scikit-learn will require.", FutureWarning)
        return function(*args[:2], **options, **kwargs)

    return call


@_once_positional
def confusion_matrix_at_thresholds(
    y_true: Data, y_score: Data, *, pos_label: Any = None, sample_weight: Data = None
) -> tuple[Array, Array, Array, Array, Array]:
    """tn, fp, fn and tp where y_score >= threshold is positive, and the thresholds: each score, falling.

    >>> tn, fp, fn, tp, thresholds = fastf1.confusion_matrix_at_thresholds([0, 1, 1], [0.2, 0.2, 0.9])
    >>> tp, fp, thresholds
    (array([1., 2.]), array([0., 1.]), array([0.9, 0.2]))
    """
    thresholds, tp, fp = _sweep(y_true, y_score, pos_label, sample_weight)
    return fp[-1] - fp, fp, tp[-1] - tp, tp, thresholds


def precision_recall_curve(
    y_true: Data,
    y_score: Data,
    *,
    pos_label: Any = None,
    sample_weight: Data = None,
    drop_intermediate: bool = False,
) -> tuple[Array, Array, Array]:
    """Precision and recall at each threshold, rising, then at a last point (1, 0); and the thresholds.

    `drop_intermediate` keeps only the ends of each stretch over which recall does not change.

    >>> fastf1.precision_recall_curve([0, 1, 0, 1], [0.2, 0.2, 0.2, 0.9])
    (array([0.5, 1. , 1. ]), array([1. , 0.5, 0. ]), array([0.2, 0.9]))
    """
    check_flag("drop_intermediate", drop_intermediate)
    swept = _sweep(y_true, y_score, pos_label, sample_weight)
    if drop_intermediate:
        corner = np.ones(len(swept.tp), bool)
        corner[1:-1] = (swept.tp[1:-1] != swept.tp[:-2]) | (swept.tp[1:-1] != swept.tp[2:])
        swept = Sweep(*(array[corner] for array in swept))
    if swept.tp[-1] == 0:
        warn("y_true has no positives, so recall is 1 at every threshold.", module="sklearn.metrics._ranking")
    counts = swept.counts()[:, ::-1]
    precision = formulas.class_scores(formulas.PRECISION, counts, 0)[0]
    recall = formulas.class_scores(formulas.RECALL, counts, 1)[0]
    return np.append(precision, 1.0), np.append(recall, 0.0), swept.thresholds[::-1]


def metric_at_thresholds(
    y_true: Data,
    y_score: Data,
    metric_func: Callable[..., Any],
    *,
    sample_weight: Data = None,
    metric_params: dict[str, Any] | None = None,
) -> tuple[Array, Array]:
    """metric_func(y_true, y_score >= threshold) at each distinct score, and those scores, falling.

    It makes one call a threshold. For F-scores, best_threshold and precision_recall_curve need one sort.

    >>> fastf1.metric_at_thresholds([0, 1, 1, 1], [0.2, 0.2, 0.9, 0.4], fastf1.accuracy_score)
    (array([0.5 , 0.75, 0.75]), array([0.9, 0.4, 0.2]))
    """
    if not callable(metric_func):
        raise invalid_parameter("metric_func", metric_func, "a function of y_true and y_pred")
    if not isinstance(metric_params, dict | None):
        raise invalid_parameter("metric_params", metric_params, "a dict of keyword arguments, or None")
    column, scores, weights = _read(y_true, y_score, sample_weight)
    column.check()
    order, ends = falling_order(scores, weights)
    true, ranks = as_array(y_true, "y_true").reshape(-1)[order], np.arange(len(order))
    options = (metric_params or {}) | ({} if weights is None else {"sample_weight": weights[order]})
    values = [metric_func(true, (ranks <= end).astype(np.int32), **options) for end in ends]
    return np.asarray(values), scores[order[ends]]
