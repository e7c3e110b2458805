"""The threshold with the best F-score."""

import math

import numpy as np

from .._counts.thresholds.counts import warn_of_no_positives
from .._engine.scored_rows import check_not_negative, check_two_classes, classes_of, rows_of_class
from .._engine.sweep import BinaryCounts, count_binary
from .._errors import UndefinedMetricWarning, brief, listing, warn
from .._inputs.alignment import check_row_order, column_names, order_of_names
from .._inputs.containers import as_column, is_sparse
from .._inputs.indicators import as_indicators, columns_of_ones
from .._inputs.scores import as_finite_weights, as_scores
from .._metrics import formulas
from .._metrics.options import check_beta, positive_class
from .._metrics.scoring import ratio_scoring
from .._metrics.tuning import Threshold, find_best
from .._types import Data, Label


def count_two_classes(y_true: Data, y_score: Data, pos_label: Label, sample_weight: Data) -> BinaryCounts:
    """What ThresholdCounts holds of one batch, but for scores of any type, which they keep."""
    check_row_order(y_true=y_true, y_score=y_score, sample_weight=sample_weight)
    true = as_column(y_true, "y_true")
    if true.shape[1:] not in ((), (1,)):
        raise ValueError(f"y_true has shape {true.shape}. Pass one label a sample.")
    scores, weights = as_scores(y_score, (true.size,)), as_finite_weights(sample_weight, true.size)
    check_not_negative(weights)
    classes = classes_of(true)
    check_two_classes(classes)
    (index,) = positive_class(classes, pos_label)
    return count_binary(rows_of_class(true, classes, index), scores, weights)


def best_f_score(counts: BinaryCounts, beta: float) -> Threshold:
    return find_best(counts, ratio_scoring(formulas.f_beta(beta), "binary", 1, 0))


def best_threshold(
    y_true: Data, y_score: Data, beta: float = 1.0, *, pos_label: Label = 1, sample_weight: Data = None
) -> Threshold:
    """The threshold with the highest F-beta, where y_score >= threshold is positive.

    Every distinct score is tried, and of equally good ones the highest wins. The score is that of these
    rows, so it flatters: judge the threshold on others. For other metrics, for a least precision or
    recall, and for data in batches, use `ThresholdCounts.best`.

    Parameters
    ----------
    y_true : array-like
        One of two labels a sample, or a 0/1 matrix of samples by labels.
    y_score : array-like of the same shape
        Finite scores of the positive class. Frames with the same column names are matched by name.
    beta : float, default 1
        How many times more recall counts than precision.
    pos_label : label, default 1
    sample_weight : array-like, optional
        A weight of 0 or more for each sample.

    Returns
    -------
    Threshold
        For matrices, with one value a label. Without any positive sample, it warns and gives inf and a
        score of 0.

    Examples
    --------
    >>> best = fastf1.best_threshold([0, 0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4, 0.9])
    >>> best.threshold, best.score
    (0.3, 0.8)
    """
    check_beta(beta)
    is_nested = isinstance(y_true, list | tuple) and np.ndim(y_true[:1]) == 2
    shape = np.shape(y_true[:1]) if is_nested else getattr(y_true, "shape", ())
    if not is_sparse(y_true) and tuple(shape[1:]) in ((), (1,)):
        best = best_f_score(count_two_classes(y_true, y_score, pos_label, sample_weight), beta)
        if best.threshold == math.inf:
            warn_of_no_positives(pos_label)
        return best

    if pos_label != 1:
        raise ValueError(f"pos_label={brief(pos_label)} has no meaning for a 0/1 matrix. Leave it out.")
    check_row_order(y_true=y_true, y_score=y_score, sample_weight=sample_weight)
    true = as_indicators(y_true, "y_true")
    scores, weights = as_scores(y_score, true.shape), as_finite_weights(sample_weight, true.shape[0])
    check_not_negative(weights)
    order = order_of_names(column_names(y_score), column_names(y_true), ("y_score", "y_true"))
    columns = scores.T if order is None else (scores[:, place] for place in order)
    each = [
        best_f_score(count_binary(positive, column, weights), beta)
        for positive, column in zip(columns_of_ones(true, "y_true"), columns, strict=True)
    ]
    best = Threshold(*map(np.array, zip(*(vars(one).values() for one in each), strict=True)))
    if len(empty := np.flatnonzero(best.threshold == math.inf)):
        warn(
            f"The threshold is ill-defined for columns without a 1: {listing(empty)}.", UndefinedMetricWarning
        )
    return best
