"""Every formula, written once.

`counts` is tp, fp and fn along the first axis and classes along the last. Axes between them, for
resamples or groups, are carried through. `outcomes` is each (tp, fp, fn) that a sample has, in the same
layout, and `counts` is the number or the weight of the samples with each.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .._types import Array


class Ratio(NamedTuple):
    """A score of the form tp / (tp + fp_cost * fp + fn_cost * fn)."""

    title: str
    fp_cost: float
    fn_cost: float

    @property
    def undefined_without(self) -> str:
        """The kind of sample without which the score is undefined."""
        return (
            "true or predicted" if self.fp_cost and self.fn_cost else "predicted" if self.fp_cost else "true"
        )


def f_beta(beta: float) -> Ratio:
    """(1 + b²)PR / (b²P + R), in a form that neither overflows nor needs P and R to be defined."""
    if beta == 0 or beta == math.inf:
        return Ratio("F-score", float(beta == 0), float(beta != 0))
    squared = float(min(max(beta, 1e-150), 1e150)) ** 2
    return Ratio("F-score", 1 / (1 + squared), squared / (1 + squared))


PRECISION = Ratio("Precision", 1.0, 0.0)
RECALL = Ratio("Recall", 0.0, 1.0)
JACCARD = Ratio("Jaccard", 1.0, 1.0)
F1 = f_beta(1)

_HIT_AND_MISS = np.array([[1, 0], [0, 1], [0, 1]])


def class_scores(ratio: Ratio, counts: Array, fill: float) -> tuple[Array, Array | None]:
    """The score of each class, with `fill` where it is undefined; and where that is, if anywhere."""
    tp = counts[0]
    scores: Array = counts[1] * ratio.fp_cost
    scores += counts[2] * ratio.fn_cost
    scores += tp
    if np.count_nonzero(scores) == scores.size:
        return np.divide(tp, scores, out=scores), None
    undefined = scores == 0
    with np.errstate(divide="ignore", invalid="ignore"):  # a masked division is several times slower
        np.divide(tp, scores, out=scores)
    np.putmask(scores, undefined, fill)
    return scores, undefined


def pooled(counts: Array) -> Array:
    """All classes as one, which is what a micro average scores."""
    return counts.sum(axis=-1, keepdims=True)


def support(counts: Array) -> Array:
    return counts[0] + counts[2]


def true_negatives(counts: Array, total: Any) -> Array:
    negatives: Array = total - counts[0] - counts[1] - counts[2]
    if negatives.dtype.kind == "f":  # rounding must not take a count below zero
        negatives[(negatives < 0) & (negatives > -1e-9 * np.abs(total))] = 0
    return negatives


def mean(scores: Array, weights: Array | None = None, otherwise: Array | float = 1.0) -> Any:
    """The mean of the scores that are not NaN. Weights that add up to zero give way to `otherwise`."""
    if scores.ndim == 1 and (weights is None or weights.ndim == 1):  # the usual case, in few calls
        total = np.add.reduce(scores if weights is None else scores * weights)
        size = len(scores) if weights is None else np.add.reduce(weights)
        if total == total and size:
            return total / size
    known = ~np.isnan(scores)
    shares = known * otherwise
    if weights is not None:
        given = known * weights
        shares = np.where(given.sum(axis=-1, keepdims=True) == 0, shares, given)
    return _divide((np.where(known, scores, 0) * shares).sum(axis=-1), shares.sum(axis=-1))


def _divide(numerator: Any, denominator: Any, fill: float = math.nan) -> Any:
    quotient = np.full(np.broadcast(numerator, denominator).shape, fill, np.float64)
    return np.divide(numerator, denominator, out=quotient, where=denominator != 0)[()]


def balanced_accuracy(counts: Array) -> Any:
    """The mean recall of the classes that have true samples."""
    return mean(class_scores(RECALL, counts, math.nan)[0])


def _scaled(counts: Array) -> Array:
    """Counts near 1, so that their products stay in range. A power of two rounds nothing."""
    _, exponent = np.frexp(np.abs(counts).max(axis=(0, -1), keepdims=True, initial=0))
    return np.ldexp(counts, -exponent, dtype=np.float64)


def _others(sizes: Array) -> Array:
    """For each class, the sum of all the others. Only the largest could lose digits in total - size."""
    largest = sizes.argmax(axis=-1, keepdims=True)
    rest = sizes.copy()
    np.put_along_axis(rest, largest, 0, axis=-1)
    others: Array = sizes.sum(axis=-1, keepdims=True) - sizes
    np.put_along_axis(others, largest, rest.sum(axis=-1, keepdims=True), axis=-1)
    return others


def _within_unit(values: Any, counts: Array) -> Any:
    """Undoes rounding past ±1. Negative weights can truly go past."""
    return np.where(counts.min(axis=(0, -1)) >= 0, np.clip(values, -1, 1), values)[()]


def matthews_corrcoef(counts: Array) -> Any:
    """0 where either side is constant."""
    tp, fp, fn = _scaled(counts)
    not_true, not_pred = _others(tp + fn), _others(tp + fp)
    tn = np.where(not_true < not_pred, not_true - fp, not_pred - fn)  # whichever cancels less
    covariance = (tp * tn - fp * fn).sum(axis=-1)
    true_spread, pred_spread = ((tp + fn) * not_true).sum(axis=-1), ((tp + fp) * not_pred).sum(axis=-1)
    larger = np.maximum(np.abs(true_spread), np.abs(pred_spread))
    spread = larger * np.sqrt(_divide(true_spread, larger, 0) * _divide(pred_spread, larger, 0))
    return _within_unit(_divide(covariance, spread, 0), counts)


def cohen_kappa(counts: Array) -> Any:
    """NaN where chance alone would give no disagreement."""
    tp, fp, fn = _scaled(counts)
    by_chance = ((tp + fn) * _others(tp + fp)).sum(axis=-1)
    return _within_unit(1 - _divide((tp + fn).sum(axis=-1) * fn.sum(axis=-1), by_chance), counts)


def weighted_kappa(true: Array, pred: Array, counts: Array, power: int) -> Any:
    """Kappa of cells whose disagreement is |true - pred| ** power, for a power of 1 or 2."""
    counts = _scaled(counts[np.newaxis])[0]
    n_classes = int(max(true.max(initial=0), pred.max(initial=0))) + 1
    sizes = np.stack([np.bincount(side, counts, n_classes) for side in (true, pred)])
    total = counts.sum()
    if total == 0 or np.count_nonzero(sizes.any(axis=0)) < 2:
        return math.nan
    if power == 1:
        # A distance is the number of boundaries between two classes, so add up what crosses each.
        below, above = sizes.cumsum(axis=1)[:, :-1], sizes[:, ::-1].cumsum(axis=1)[:, -2::-1]
        by_chance = (below * above[::-1]).sum() / total
    else:
        places = np.arange(n_classes) - sizes[0].argmax()
        centres = (sizes * places).sum(axis=1, keepdims=True) / total
        by_chance = (sizes * (places - centres) ** 2).sum() + total * (centres[0, 0] - centres[1, 0]) ** 2
    observed = (counts * np.abs(true - pred).astype(np.float64) ** power).sum()
    return _within_unit(1 - _divide(observed, by_chance), counts[np.newaxis])


def specificity(counts: Array) -> Any:
    """The recall of the first of two classes, which is the negative one."""
    return _divide(counts[0], support(counts))[..., 0][()]


def likelihood_ratios(counts: Array) -> tuple[Any, Any]:
    """LR+ and LR- of two classes, of which the second is positive. NaN where undefined."""
    right, wrong = (_divide(counts[row], support(counts)) for row in (0, 2))
    return _divide(right[..., 1], wrong[..., 0]), _divide(wrong[..., 1], right[..., 0])


def single_label_outcomes(counts: Array) -> tuple[Array, Array, int]:
    """One label a sample, as the outcomes of a choice between two labels: its own, and any other."""
    return _HIT_AND_MISS, np.stack([counts[0].sum(axis=-1), counts[2].sum(axis=-1)], axis=-1), 2


def is_exact(outcomes: Array) -> Array:
    return (outcomes[1] == 0) & (outcomes[2] == 0)


def accuracy(outcomes: Array, counts: Array, n_labels: float) -> Any:
    """The share of samples without any wrong label."""
    return _divide((counts * is_exact(outcomes)).sum(axis=-1), counts.sum(axis=-1))


def zero_one_loss(outcomes: Array, counts: Array, n_labels: float) -> Any:
    return 1 - accuracy(outcomes, counts, n_labels)


def hamming_loss(outcomes: Array, counts: Array, n_labels: float) -> Any:
    """The share of labels that are wrong."""
    wrong = (counts * (outcomes[1] + outcomes[2]).astype(np.float64)).sum(axis=-1)
    return _divide(wrong, counts.sum(axis=-1)) / n_labels
