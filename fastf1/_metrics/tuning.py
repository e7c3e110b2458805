"""The search for the best threshold."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._engine.sweep import BinaryCounts
from .._errors import invalid_parameter
from .._kernels.sweep import running_sums
from .._pickling import PickledByName
from .._types import Array
from .formulas import PRECISION, RECALL, class_scores
from .scoring import Scoring
from .table import Metric, Needs

# Scores this close are tied: they differ only by rounding.
TIE = 1e-15
# The thresholds that are scored at a time, so that a formula's arrays stay in the cache.
BLOCK = 1 << 13
_CLASSES = np.array([False, True])


@dataclass(frozen=True)
class Threshold(PickledByName):
    """A threshold and the scores that it gives: floats, or arrays with one value a label.

    Attributes
    ----------
    threshold
        A score from this one up is positive.
    score
        The metric that was searched for, or the total cost, at the threshold.
    precision, recall
        Those of the positive class, at the threshold.

    Examples
    --------
    >>> fastf1.best_threshold([0, 1, 1], [0.1, 0.4, 0.8])
    Threshold(threshold=0.4, score=1.0, precision=1.0, recall=1.0)
    """

    threshold: Any
    score: Any
    precision: Any
    recall: Any


def cost_scoring(cost: Any) -> Scoring:
    """The total cost, from what each kind of outcome costs."""
    outcomes = "tn", "tp", "fp", "fn"
    is_valid = isinstance(cost, Mapping) and set(cost) <= set(outcomes) and all(map(_is_price, cost.values()))
    if not (is_valid and any(cost.values())):
        raise invalid_parameter("cost", cost, "a number for some of 'fp', 'fn', 'tp' and 'tn', not all 0")
    tn, tp, fp, fn = (float(cost.get(outcome, 0)) for outcome in outcomes)

    def total(counts: Array) -> Any:
        positive = counts[..., 1]
        return tn * counts[0, ..., 0] + tp * positive[0] + fp * positive[1] + fn * positive[2]

    return Scoring("cost", Metric("cost", total, Needs.TWO_CLASSES, (-math.inf, math.inf), False))


def _is_price(value: Any) -> bool:
    return isinstance(value, numbers.Real) and math.isfinite(value)


def _scores(scoring: Scoring, swept: Array, negatives: float) -> Array:
    """The metric at each threshold, from the positive class's tp, fp and fn."""
    if scoring.ratio and scoring.average == "binary":
        return class_scores(scoring.ratio, swept, 0)[0]
    tp, fp, fn = swept
    both = np.array([[negatives - fp, tp], [fn, fp], [fp, fn]]).swapaxes(1, 2)
    present = np.logical_or.reduce(both)
    scores: Array = scoring._replace(pos_label=True).over(_CLASSES).evaluate(both, present)[0]
    return np.where(np.isnan(scores), -math.inf if scoring.metric.greater_is_better else math.inf, scores)


def find_best(
    counts: BinaryCounts,
    scoring: Scoring,
    min_precision: float = 0,
    min_recall: float = 0,
    max_fpr: float = 1,
) -> Threshold:
    """The highest of the best thresholds: inf where there are no positives, or it is best to find none."""
    starts, above = range(0, len(counts.scores), BLOCK), [(0.0, 0.0)]
    sign = 1 if scoring.metric.greater_is_better else -1

    def sums(block: int) -> Array:
        part = slice(starts[block], starts[block] + BLOCK)
        return running_sums(counts.positives[part], counts.negatives[part], *above[block])

    # The totals are summed just as tp and fp are, so that weights leave exactly no miss at the end.
    for block in range(len(starts)):
        above.append(tuple(sums(block)[:2, -1].tolist()))
    positives, negatives = above[-1]

    def sweep(block: int) -> Array:
        swept = sums(block)
        np.subtract(positives, swept[0], out=swept[2])
        return swept

    def has_few_false_positives(swept: Array) -> Any:
        return swept[1] <= negatives * max_fpr * (1 + TIE)

    def merits(swept: Array) -> Array:
        values = _scores(scoring, swept, negatives)
        if max_fpr < 1:
            values[~has_few_false_positives(swept)] = -sign * math.inf
        for ratio, minimum in ((PRECISION, min_precision), (RECALL, min_recall)):
            if minimum:
                values[class_scores(ratio, swept, 0)[0] < minimum * (1 - TIE)] = -sign * math.inf
        return values if sign > 0 else -values

    def result(threshold: Any, point: Array) -> Threshold:
        precision, recall = (class_scores(ratio, point, 0)[0].item() for ratio in (PRECISION, RECALL))
        score = _scores(scoring, point, negatives).item()
        return Threshold(threshold, score if math.isfinite(score) else math.nan, precision, recall)

    nothing = np.array([[0.0], [0.0], [positives]])
    if positives == 0:
        return result(math.inf, nothing)
    peaks = np.array([merits(sweep(block)).max() for block in range(len(starts))])
    tie = TIE * abs(peaks.max())
    if peaks.max() == -math.inf:
        if max_fpr < 1 and merits(nothing)[0] > -math.inf:
            return result(math.inf, nothing)
        precision, recall = 0.0, 0.0
        for swept in map(sweep, range(len(starts))):
            allowed = swept[:, has_few_false_positives(swept)]
            recall = max(recall, allowed[0].max(initial=0) / positives)
            allowed = allowed[:, allowed[0] >= positives * min_recall * (1 - TIE)]
            precision = max(precision, class_scores(PRECISION, allowed, 0)[0].max(initial=0))
        raise ValueError(_unreachable(scoring, min_precision, min_recall, max_fpr, precision, recall))
    if merits(nothing)[0] > peaks.max() + tie:
        return result(math.inf, nothing)
    block = int((peaks >= peaks.max() - tie).argmax())
    swept = sweep(block)
    best = int((merits(swept) >= peaks.max() - tie).argmax())
    return result(counts.scores[starts[block] + best].item(), swept[:, best : best + 1])


def _unreachable(
    scoring: Scoring, min_precision: float, min_recall: float, max_fpr: float, precision: float, recall: float
) -> str:
    """`recall` is the highest within max_fpr, and `precision` the highest that has min_recall too."""
    limits = [f"a false positive rate of {max_fpr:g} or less"] * (max_fpr < 1)
    if recall < min_recall * (1 - TIE):
        name, wanted, highest = "recall", min_recall, recall
    elif precision < min_precision * (1 - TIE):
        name, wanted, highest = "precision", min_precision, precision
        limits += [f"a recall of {min_recall:g}"] * (min_recall > 0)
    else:
        return f"{scoring.name} is undefined at every threshold that could be chosen. Use another metric."
    among = f" with {' and '.join(limits)}" if limits else ""
    highest = math.floor(highest * 1e4) / 1e4
    return f"No threshold{among} has a {name} of {wanted:g}. Lower min_{name} to {highest:g}."
