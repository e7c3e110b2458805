"""The threshold with the best F-score."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._engine.sweep import Sweep, classes_of, rows_of_class, sweep
from .._errors import UndefinedMetricWarning, brief, listing, warn
from .._inputs.containers import as_column, is_sparse
from .._inputs.indicators import as_indicators, columns_of_ones
from .._inputs.scores import as_finite_weights, as_scores
from .._metrics import formulas
from .._metrics.options import check_beta, positive_class
from .._pickling import PickledByName
from .._types import Array, Data

# F-scores this close are tied: they differ only by rounding.
TIE = 1e-15


@dataclass(frozen=True)
class Threshold(PickledByName):
    """A threshold and the scores that it gives: floats, or arrays with one value a label.

    >>> fastf1.best_threshold([0, 1, 1], [0.1, 0.4, 0.8])
    Threshold(threshold=0.4, score=1.0, precision=1.0, recall=1.0)
    """

    threshold: Any
    score: Any
    precision: Any
    recall: Any


def check_not_negative(weights: Array | None) -> None:
    if weights is not None and weights.min() < 0:
        raise ValueError(f"sample_weight is negative at position {weights.argmin()}. Tuning needs 0 or more.")


def sweep_binary(y_true: Data, y_score: Data, pos_label: Any, sample_weight: Data, only_gains: bool) -> Sweep:
    true = as_column(y_true, "y_true")
    if true.shape[1:] not in ((), (1,)):
        raise ValueError(f"y_true has shape {true.shape}. Pass one label a sample.")
    scores, weights = as_scores(y_score, (true.size,)), as_finite_weights(sample_weight, true.size)
    check_not_negative(weights)
    classes = classes_of(true)
    if len(classes) > 2:
        raise ValueError(
            f"A threshold separates 2 classes, but y_true has {len(classes):,}: {listing(classes)}. Pass "
            "y_true == label for one against the rest, or use tune_offsets."
        )
    (index,) = positive_class(classes, pos_label)
    return sweep(rows_of_class(true, classes, index), scores, weights, only_gains)


def best_of(swept: Sweep, beta: float) -> Threshold:
    if len(swept.tp) == 0 or swept.tp[-1] == 0:
        return Threshold(math.inf, 0.0, 0.0, 0.0)
    counts, ratio = swept.counts(), formulas.f_beta(beta)
    scores = formulas.class_scores(ratio, counts, 0)[0]
    best = int((scores >= scores.max() * (1 - TIE)).argmax())
    ratios = (ratio, formulas.PRECISION, formulas.RECALL)
    values = (formulas.class_scores(each, counts[:, best : best + 1], 0)[0].item() for each in ratios)
    return Threshold(swept.thresholds[best].item(), *values)


def best_threshold(
    y_true: Data, y_score: Data, beta: float = 1.0, *, pos_label: Any = 1, sample_weight: Data = None
) -> Threshold:
    """The threshold with the highest F-beta, where y_score >= threshold is positive.

    Every distinct score is tried, and of equally good ones the highest wins. Matrices of samples by labels
    give one threshold a label. Without any positive sample, it warns and gives inf and a score of 0.
    The score is that of these rows, so it flatters: judge the threshold on others.

    >>> best = fastf1.best_threshold([0, 0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4, 0.9])
    >>> best.threshold, best.score
    (0.3, 0.8)
    """
    check_beta(beta)
    is_nested = isinstance(y_true, list | tuple) and np.ndim(y_true[:1]) == 2
    shape = np.shape(y_true[:1]) if is_nested else getattr(y_true, "shape", ())
    if not is_sparse(y_true) and tuple(shape[1:]) in ((), (1,)):
        best = best_of(sweep_binary(y_true, y_score, pos_label, sample_weight, only_gains=True), beta)
        if best.threshold == math.inf:
            warn(
                f"The threshold is ill-defined, as y_true has no {brief(pos_label)}.", UndefinedMetricWarning
            )
        return best

    if pos_label != 1:
        raise ValueError(f"pos_label={brief(pos_label)} has no meaning for a 0/1 matrix. Leave it out.")
    true = as_indicators(y_true, "y_true")
    scores, weights = as_scores(y_score, true.shape), as_finite_weights(sample_weight, true.shape[0])
    check_not_negative(weights)
    each = [
        best_of(sweep(positive, column, weights, only_gains=True), beta)
        for positive, column in zip(columns_of_ones(true, "y_true"), scores.T, strict=True)
    ]
    best = Threshold(*map(np.array, zip(*(vars(one).values() for one in each), strict=True)))
    if len(empty := np.flatnonzero(best.threshold == math.inf)):
        warn(
            f"The threshold is ill-defined for columns without a 1: {listing(empty)}.", UndefinedMetricWarning
        )
    return best
