"""The formulas over all thresholds: curves, and the areas under them.

`positives` and `negatives` are the weights at each distinct score, falling, along the last axis.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._engine.sweep import BinaryCounts
from .._errors import UndefinedMetricWarning, warn
from .._kernels.sweep import areas, areas_of_groups, running_sums
from .._types import Array
from . import formulas

Curve = tuple[Array, Array, Array]
MAX_PRODUCT = 1e200  # of the two classes' weights, past which their pairs may leave the range of float64


def warn_of_curve(message: str, category: type[Warning] = UndefinedMetricWarning) -> None:
    """Filters on the module of scikit-learn's curves silence ours too."""
    warn(message, category, module="sklearn.metrics._ranking")


def roc_auc_of_sums(tp: float, fp: float, pairs: float, _precisions: float) -> float:
    """The chance that a positive scores above a negative, with half of the chance that they tie."""
    return min(pairs / (tp * fp), 1.0) if tp and fp else math.nan


def average_precision_of_sums(tp: float, _fp: float, _pairs: float, precisions: float) -> float:
    """The mean, over the positives, of the precision at their own score."""
    return min(precisions / tp, 1.0) if tp else math.nan


def area_sums(positives: Array, negatives: Array) -> tuple[float, float, float, float]:
    """The totals of the two classes, the pairs that are in order, and the sum of the positives' precisions.

    Only their ratios mean anything.
    """
    tp, fp, pairs, precisions = areas(positives, negatives)
    if tp and fp and not 1 / MAX_PRODUCT < tp * fp < MAX_PRODUCT:
        return 1.0, 1.0, areas(positives / tp, negatives / fp)[2], precisions / tp
    return tp, fp, pairs, precisions


def area_sums_of_groups(bounds: Array, positives: Array, negatives: Array) -> Array:
    """A row of the same for the counts between each two bounds."""
    sums = areas_of_groups(bounds, positives, negatives)
    with np.errstate(over="ignore"):
        products = sums[:, 0] * sums[:, 1]
    for group in np.flatnonzero(
        sums[:, :2].all(axis=1) & ((products <= 1 / MAX_PRODUCT) | (products >= MAX_PRODUCT))
    ):
        cells = slice(*bounds[group : group + 2])
        sums[group] = area_sums(positives[cells], negatives[cells])
    return sums


def _along_last_axis(of_sums: Callable[..., float], positives: Array, negatives: Array) -> Any:
    lines = (
        np.ascontiguousarray(side, np.float64).reshape(-1, side.shape[-1]) for side in (positives, negatives)
    )
    return np.array([of_sums(*sums) for sums in map(area_sums, *lines)]).reshape(positives.shape[:-1])[()]


roc_auc = partial(_along_last_axis, roc_auc_of_sums)
average_precision = partial(_along_last_axis, average_precision_of_sums)
OF_SUMS: dict[Any, Callable[..., float]] = {
    roc_auc: roc_auc_of_sums,
    average_precision: average_precision_of_sums,
}


def sweep(counts: BinaryCounts) -> Array:
    """Rows of tp, fp and fn, with a threshold where the formulas of classes expect a class."""
    swept = running_sums(counts.positives, counts.negatives, 0, 0)
    np.subtract(swept[0, -1], swept[0], out=swept[2])
    return swept


def _inner_points(keep: Array) -> Array:
    return np.flatnonzero(np.concatenate([[True], keep, [True]]))


def _ends_of_level_stretches(tp: Array) -> Array:
    return _inner_points((tp[1:-1] != tp[:-2]) | (tp[1:-1] != tp[2:]))


def _from_the_top(tp: Array, fp: Array, scores: Array) -> Curve:
    """Adds the point at which nothing is positive."""
    return np.append(0.0, tp), np.append(0.0, fp), np.append(math.inf, scores.astype(np.float64, copy=False))


def _rate(weights: Array, name: str, kind: str) -> Array:
    if weights[-1] > 0:
        return np.divide(weights, weights[-1], out=weights)
    warn_of_curve(f"The {name} rate is ill-defined, as y_true has no {kind} samples, and is NaN.")
    return np.full(len(weights), math.nan)


def roc_curve(counts: BinaryCounts, drop_intermediate: bool) -> Curve:
    (tp, fp, _), scores = sweep(counts), counts.scores
    if drop_intermediate and len(scores) > 2:
        kept = _inner_points(np.logical_or(np.diff(tp, 2), np.diff(fp, 2)))
        tp, fp, scores = tp[kept], fp[kept], scores[kept]
    tp, fp, thresholds = _from_the_top(tp, fp, scores)
    return _rate(fp, "false positive", "negative"), _rate(tp, "true positive", "positive"), thresholds


def precision_recall_curve(counts: BinaryCounts, drop_intermediate: bool) -> Curve:
    swept, scores = sweep(counts), counts.scores
    if drop_intermediate and len(scores) > 2:
        kept = _ends_of_level_stretches(swept[0])
        swept, scores = swept[:, kept], scores[kept]
    if swept[0, -1] == 0:
        warn_of_curve("y_true has no positives, so recall is 1 at every threshold.", UserWarning)
    precision = formulas.class_scores(formulas.PRECISION, swept, 0)[0]
    recall = formulas.class_scores(formulas.RECALL, swept, 1)[0]
    return np.append(precision[::-1], 1.0), np.append(recall[::-1], 0.0), scores[::-1].copy()


def det_curve(counts: BinaryCounts, drop_intermediate: bool) -> Curve:
    """Only the thresholds between the lowest with no false positive and the highest with no miss."""
    tp, fp, _ = sweep(counts)
    tp, fp, thresholds = _from_the_top(tp, fp, counts.scores)
    if drop_intermediate and len(tp) > 2:
        kept = _ends_of_level_stretches(tp)
        tp, fp, thresholds = tp[kept], fp[kept], thresholds[kept]
    shown = slice(max(int(fp.searchsorted(0, "right")) - 1, 0), int(tp.searchsorted(tp[-1])) + 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        return fp[shown][::-1] / fp[-1], (tp[-1] - tp[shown][::-1]) / tp[-1], thresholds[shown][::-1]


def partial_roc_auc(fpr: Array, tpr: Array, max_fpr: float) -> float:
    """The area up to max_fpr, scaled as McClish did: chance gives 0.5, and a perfect model 1."""
    stop = int(fpr.searchsorted(max_fpr, "right"))
    last = np.interp(max_fpr, fpr[stop - 1 : stop + 1], tpr[stop - 1 : stop + 1])
    area, by_chance = trapezoid(np.append(fpr[:stop], max_fpr), np.append(tpr[:stop], last)), max_fpr**2 / 2
    return (1 + (area - by_chance) / (max_fpr - by_chance)) / 2


def trapezoid(x: Array, y: Array) -> float:
    rises, falls = (x[1:] > x[:-1]).any(), (x[1:] < x[:-1]).any()
    if rises and falls:
        raise ValueError(
            "x both rises and falls, so the curve has no area. Sort its points. "
            "In a ROC curve, negative values of sample_weight cause this."
        )
    return (-1 if falls else 1) * float(np.sum(np.diff(x) * (y[1:] + y[:-1]) / 2, dtype=y.dtype))
