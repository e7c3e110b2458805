"""Counts and scores at every threshold."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np

from .._engine.scored_rows import classes_of, rows_of_class
from .._engine.sweep import BinaryCounts, count_binary
from .._errors import invalid_parameter, listing, warn
from .._inputs.column import Column
from .._inputs.containers import as_array, check_is_container
from .._inputs.scores import as_finite_weights, as_scores
from .._metrics import curves
from .._metrics.options import check_flag
from .._types import Array, Data, Label
from .classes import positive_index
from .targets import check_pos_label, read_target

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


def read_weights(sample_weight: Data, n_samples: int) -> Array | None:
    """These functions take a column of weights too."""
    if sample_weight is None:
        return None
    weights = as_array(sample_weight, "sample_weight")
    return as_finite_weights(weights[:, 0] if weights.shape[1:] == (1,) else weights, n_samples)


def _read(y_true: Data, y_score: Data, sample_weight: Data) -> tuple[Column, Array, Array | None]:
    check_is_container(y_true, "y_true")
    true = read_target(y_true, "y_true")
    if not isinstance(true, Column):
        raise ValueError(f"y_true has shape {true.shape}. Pass one label a sample, or one column at a time.")
    return true, as_scores(y_score, (true.size,)), read_weights(sample_weight, true.size)


def _count(y_true: Data, y_score: Data, pos_label: Label, sample_weight: Data) -> tuple[BinaryCounts, Array]:
    """The counts of pos_label against the rest, and the classes."""
    check_pos_label(pos_label)
    true, scores, weights = _read(y_true, y_score, sample_weight)
    classes = classes_of(true)
    index = positive_index(classes, pos_label)
    return count_binary(rows_of_class(true, classes, index), scores, weights), classes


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
    y_true: Data, y_score: Data, *, pos_label: Label = None, sample_weight: Data = None
) -> tuple[Array, Array, Array, Array, Array]:
    """The four counts at each distinct score, where y_score >= threshold is positive.

    Parameters
    ----------
    y_true, y_score, pos_label, sample_weight
        As for `roc_curve`.

    Returns
    -------
    tn, fp, fn, tp : arrays of float64
    thresholds : array
        The distinct scores, falling.

    Examples
    --------
    >>> tn, fp, fn, tp, thresholds = fastf1.confusion_matrix_at_thresholds([0, 1, 1], [0.2, 0.2, 0.9])
    >>> tp, fp, thresholds
    (array([1., 2.]), array([0., 1.]), array([0.9, 0.2]))
    """
    counts, _ = _count(y_true, y_score, pos_label, sample_weight)
    tp, fp, fn = curves.sweep(counts)
    return fp[-1] - fp, fp, fn, tp, counts.scores


def roc_curve(
    y_true: Data,
    y_score: Data,
    *,
    pos_label: Label = None,
    sample_weight: Data = None,
    drop_intermediate: bool = True,
) -> tuple[Array, Array, Array]:
    """The false and the true positive rate at each threshold, where y_score >= threshold is positive.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true labels.
    y_score : array-like of shape (n_samples,)
        Finite probabilities, logits or margins of the positive class.
    pos_label : label, optional
        The positive class; all others are negative. Labels 0 and 1, or -1 and 1, need none.
    sample_weight : array-like of shape (n_samples,), optional
        A sample of weight 0 gives no threshold.
    drop_intermediate : bool, default True
        Leaves out points that lie evenly between their neighbours.

    Returns
    -------
    fpr, tpr : arrays
        Both rise from 0 to 1. A rate whose class has no samples is NaN, with a warning.
    thresholds : array
        inf, and then the distinct scores, falling.

    Examples
    --------
    >>> fastf1.roc_curve([0, 1, 1], [0.2, 0.2, 0.9])
    (array([0., 0., 1.]), array([0. , 0.5, 1. ]), array([inf, 0.9, 0.2]))
    """
    check_flag("drop_intermediate", drop_intermediate)
    return curves.roc_curve(_count(y_true, y_score, pos_label, sample_weight)[0], drop_intermediate)


def precision_recall_curve(
    y_true: Data,
    y_score: Data,
    *,
    pos_label: Label = None,
    sample_weight: Data = None,
    drop_intermediate: bool = False,
) -> tuple[Array, Array, Array]:
    """Precision and recall at each threshold, where y_score >= threshold is positive.

    Parameters
    ----------
    y_true, y_score, pos_label, sample_weight
        As for `roc_curve`.
    drop_intermediate : bool, default False
        Keeps only the ends of each stretch over which recall does not change.

    Returns
    -------
    precision, recall : arrays
        At each threshold, and then at a last point, (1, 0).
    thresholds : array
        The distinct scores, rising.

    Examples
    --------
    >>> fastf1.precision_recall_curve([0, 1, 0, 1], [0.2, 0.2, 0.2, 0.9])
    (array([0.5, 1. , 1. ]), array([1. , 0.5, 0. ]), array([0.2, 0.9]))
    """
    check_flag("drop_intermediate", drop_intermediate)
    counts, _ = _count(y_true, y_score, pos_label, sample_weight)
    return curves.precision_recall_curve(counts, drop_intermediate)


def det_curve(
    y_true: Data,
    y_score: Data,
    pos_label: Label = None,
    sample_weight: Data = None,
    drop_intermediate: bool = False,
) -> tuple[Array, Array, Array]:
    """The detection error tradeoff: the rates of false positives and of misses at each threshold.

    Parameters
    ----------
    y_true, y_score, pos_label, sample_weight
        As for `roc_curve`, but `y_true` must hold exactly two classes.
    drop_intermediate : bool, default False
        Keeps only the ends of each stretch over which the misses do not change.

    Returns
    -------
    fpr, fnr : arrays
    thresholds : array
        Rising, from the highest with no miss to the lowest with no false positive.

    Examples
    --------
    >>> fastf1.det_curve([0, 1, 0, 1], [0.1, 0.35, 0.4, 0.8])
    (array([0.5, 0.5, 0. ]), array([0. , 0.5, 0.5]), array([0.35, 0.4 , 0.8 ]))
    """
    check_flag("drop_intermediate", drop_intermediate)
    counts, classes = _count(y_true, y_score, pos_label, sample_weight)
    if len(classes) != 2:
        raise ValueError(f"det_curve needs exactly 2 classes, but y_true holds {listing(classes)}.")
    return curves.det_curve(counts, drop_intermediate)


def metric_at_thresholds(
    y_true: Data,
    y_score: Data,
    metric_func: Callable[..., Any],
    *,
    sample_weight: Data = None,
    metric_params: dict[str, Any] | None = None,
) -> tuple[Array, Array]:
    """Any function of labels, called at each distinct score.

    That is one pass over the samples for every threshold. `ThresholdCounts.best` needs one in all.

    Parameters
    ----------
    y_true, y_score, sample_weight
        As for `roc_curve`.
    metric_func : callable
        Takes the true labels and the 0/1 predictions, ordered by score, and `sample_weight` if given.
    metric_params : dict, optional
        More keyword arguments for it.

    Returns
    -------
    values : array
    thresholds : array
        The distinct scores, falling.

    Examples
    --------
    >>> fastf1.metric_at_thresholds([0, 1, 1, 1], [0.2, 0.2, 0.9, 0.4], fastf1.accuracy_score)
    (array([0.5 , 0.75, 0.75]), array([0.9, 0.4, 0.2]))
    """
    if not callable(metric_func):
        raise invalid_parameter("metric_func", metric_func, "a function of y_true and y_pred")
    if not isinstance(metric_params, dict | None):
        raise invalid_parameter("metric_params", metric_params, "a dict of keyword arguments, or None")
    column, scores, weights = _read(y_true, y_score, sample_weight)
    column.check()
    order = len(scores) - 1 - np.argsort(scores[::-1], kind="stable")[::-1]
    order = order if weights is None else order[weights[order] != 0]
    true, scores = as_array(y_true, "y_true").reshape(-1)[order], scores[order]
    thresholds = np.unique(scores)[::-1].astype(scores.dtype)
    options = (metric_params or {}) | ({} if weights is None else {"sample_weight": weights[order]})
    values = [metric_func(true, (scores >= cut).astype(np.int32), **options) for cut in thresholds]
    return np.asarray(values), thresholds
