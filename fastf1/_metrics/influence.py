"""How much each sample moves a metric of scores: its derivative by the sample's weight.

The metric is then nearly a mean of these values, whose variance takes no resampling. For ROC AUC they are
DeLong's structural components, and for a loss they are the samples' own losses.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from .._engine.probabilities import BIN_EDGES, epsilon_for, sigmoid
from .._types import Array
from . import curves, losses

# From the positives and the negatives at each falling score: the metric, and the influence of a sample at
# each score, as rows for a negative and for a positive one.
Influence: TypeAlias = tuple[float, Array]


def _roc_auc(positives: Array, negatives: Array) -> Influence:
    tp, fp = positives.cumsum(), negatives.cumsum()
    above, below = (tp - positives / 2) / tp[-1], 1 - (fp - negatives / 2) / fp[-1]
    area = float(curves.roc_auc(positives, negatives))
    return area, np.stack([(above - area) / fp[-1], (below - area) / tp[-1]])


def _average_precision(positives: Array, negatives: Array) -> Influence:
    tp, predicted = positives.cumsum(), (positives + negatives).cumsum()
    precision, area = tp / predicted, float(curves.average_precision(positives, negatives))
    # A sample also moves the precision of every positive that scores no higher.
    lost, gained = (
        (positives * part / predicted)[::-1].cumsum()[::-1] for part in (precision, 1 - precision)
    )
    return area, np.stack([-lost, precision + gained - area]) / tp[-1]


def _log_loss(scores: Array, score_type: str, logits: bool) -> Array:
    if logits:
        return np.logaddexp(0, np.stack([scores, -scores]))
    epsilon = epsilon_for(score_type)
    return -np.log(np.stack([1 - scores, scores]).clip(epsilon, 1 - epsilon))


def _signed_errors(errors: Array, weights: Array) -> Array:
    """Each error, signed as its whole bin errs."""
    bins = BIN_EDGES[1:-1].searchsorted(errors[0])
    return errors * np.sign(np.bincount(bins, (errors * weights).sum(axis=0)))[bins]


def calibration_gaps(scores: Array, rows: Array, logits: bool) -> tuple[Array, Array]:
    """The sum of the errors in each bin, and its standard error. `rows` is as `weights` below."""
    errors = _errors(scores.astype(np.float64), logits)
    bins = BIN_EDGES[1:-1].searchsorted(errors[0])
    gaps, squares = (np.bincount(bins, (errors**power * rows).sum(axis=0)) for power in (1, 2))
    return gaps, np.sqrt(squares)


def _errors(scores: Array, logits: bool) -> Array:
    errors: Array = (sigmoid(scores) if logits else scores) - np.array([[0], [1]])
    return errors


def influence(formula: Any, scores: Array, weights: Array, score_type: str, logits: bool) -> Influence:
    """`weights` has rows for the negatives and for the positives at each of the falling `scores`."""
    if formula in _AREAS:
        with np.errstate(divide="ignore", invalid="ignore"):  # without one of the classes
            return _AREAS[formula](weights[1], weights[0])
    scores = scores.astype(np.float64, copy=False)
    if formula is losses.log_loss:
        values = _log_loss(scores, score_type, logits)
    else:
        values = _OF_ERRORS[formula](_errors(scores, logits), weights)
    total = weights.sum()
    mean = float((values * weights).sum() / total)
    return mean, (values - mean) / total


_AREAS: dict[Any, Callable[[Array, Array], Influence]] = {
    curves.roc_auc: _roc_auc,
    curves.average_precision: _average_precision,
}
_OF_ERRORS: dict[Any, Callable[[Array, Array], Array]] = {
    losses.brier_score: lambda errors, _: errors**2,
    losses.calibration_error: _signed_errors,
}
