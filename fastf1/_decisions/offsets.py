"""Offsets to the classes' log-probabilities, tuned one class at a time.

With the other offsets fixed, each row turns to a class at one value of that class's offset. Sorting those
values gives the metric at every offset there is, so each step is exact.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._counts.classwise import distinct_labels
from .._engine.encoding import encode
from .._engine.records import margins
from .._errors import listing
from .._inputs.containers import as_column, check_same_shape
from .._inputs.scores import as_finite_weights, as_probabilities
from .._metrics import formulas
from .._metrics.options import check_count, find_classes
from .._metrics.scoring import Average, Scoring, parse_metric, single_score
from .._pickling import PickledByName
from .._types import Array, Data
from .thresholds import check_not_negative

MOST_ROUNDS = 10
LEAST_GAIN = 1e-12
# An offset stops this far past the last row that it turns, unless the next row is nearer than twice that.
MARGIN = 0.5


@dataclass(frozen=True)
class Offsets(PickledByName):
    """One offset for each of `labels`, and the metric without them and with them.

    `score` is on the rows that were tuned on. `held_out_score` is on rows that each fold's tuning did not
    see, so `held_out_gain` is what to expect on new data. Where it is not above 0, do not use the offsets.

    >>> tuned = fastf1.tune_offsets([0, 1] * 10, [[0.9, 0.1], [0.6, 0.4]] * 10)
    >>> round(tuned.baseline, 2), tuned.score, round(tuned.held_out_gain, 2)
    (0.33, 1.0, 0.67)
    """

    labels: Array
    offsets: Array
    baseline: float
    score: float
    held_out_score: float

    @property
    def held_out_gain(self) -> float:
        """held_out_score - baseline.

        >>> fastf1.tune_offsets([0, 1] * 10, [[0.9, 0.1], [0.4, 0.6]] * 10).held_out_gain
        0.0
        """
        return self.held_out_score - self.baseline

    def predict(self, y_proba: Data) -> Array:
        """The label of the highest log(y_proba) + offsets in each row.

        >>> fastf1.tune_offsets([0, 1] * 10, [[0.9, 0.1], [0.6, 0.4]] * 10).predict([[0.55, 0.45]])
        array([1])
        """
        logs = _logs(y_proba)
        if logs.shape[1] != len(self.labels):
            raise ValueError(f"y_proba has {logs.shape[1]} columns, but {len(self.labels)} were tuned.")
        return self.labels[(logs + self.offsets).argmax(axis=1)]


class _Rows(NamedTuple):
    logs: Array
    true: Array  # as a column of logs
    weights: Array

    def only(self, keep: Array) -> _Rows:
        return _Rows(*(array[keep] for array in self))

    def score(self, scoring: Scoring, pred: Array) -> float:
        counts = margins(self.true, pred, self.weights, self.logs.shape[1])
        return float(scoring.evaluate(counts, np.asarray(counts.any(axis=0)))[0])


def tune_offsets(
    y_true: Data,
    y_proba: Data,
    metric: str = "f1_macro",
    *,
    labels: Data = None,
    sample_weight: Data = None,
    folds: int = 5,
    seed: int | None = 0,
    average: Average = "binary",
    pos_label: Any = 1,
) -> Offsets:
    """Offsets to add to log(y_proba) so that its argmax scores higher, with the gain on held-out folds.

    `labels` names the columns, as a model's `classes_` does. By default they are the sorted labels of
    y_true, or its integers themselves. The metric is accuracy, balanced_accuracy or an average of
    precision, recall, Jaccard or an F-score; see Counts.score for its options. `seed` deals the folds.

    >>> y_proba = [[0.9, 0.1], [0.6, 0.4]] * 10
    >>> fastf1.tune_offsets(["out", "single"] * 10, y_proba).predict(y_proba[:2]).tolist()
    ['out', 'single']
    """
    check_count("folds", folds, 2)
    if seed is not None:
        check_count("seed", seed, 0)
    logs, column = _logs(y_proba), as_column(y_true, "y_true")
    check_same_shape("y_true", column.shape, "y_proba", logs.shape[:1])
    if len(logs) < folds:
        raise ValueError(f"{len(logs)} rows are too few for folds={folds}.")
    weights = as_finite_weights(sample_weight, len(logs))
    check_not_negative(weights)
    seen, (codes,) = encode([column])
    names = _names_of_columns(seen, labels, logs.shape[1])
    order = np.argsort(names)  # the metric takes its classes sorted
    true = find_classes(names[order], seen, "y_true")
    if np.any(true < 0):
        raise ValueError(f"y_true holds {listing(seen[true < 0])}, which labels does not name.")
    rows = _Rows(logs[:, order], true[codes], np.ones(len(logs)) if weights is None else weights)
    bound = single_score(parse_metric(metric, average, pos_label)).over(names[order])

    def predict(part: _Rows, offsets: Array) -> Array:
        """As Offsets.predict does, where the first of the user's columns wins a tie."""
        place = np.argsort(order)
        return place[(part.logs + offsets)[:, place].argmax(axis=1)]

    offsets, held_out = _tune(rows, bound), np.empty(len(logs), np.intp)
    fold = _deal(rows.true, folds, seed)
    for index in range(folds):
        held_out[fold == index] = predict(rows.only(fold == index), _tune(rows.only(fold != index), bound))
    predictions = predict(rows, 0 * offsets), predict(rows, offsets), held_out
    return Offsets(names, offsets[np.argsort(order)], *(rows.score(bound, pred) for pred in predictions))


def _logs(y_proba: Data) -> Array:
    with np.errstate(divide="ignore"):
        return np.log(as_probabilities(y_proba), dtype=np.float64)


def _names_of_columns(seen: Array, labels: Data, width: int) -> Array:
    names = seen if labels is None else distinct_labels(labels, "labels")
    if labels is None and len(seen) < width and seen.dtype.kind == "i" and seen[0] >= 0 and seen[-1] < width:
        return np.arange(width)
    if len(names) != width:
        raise ValueError(
            f"y_proba has {width} columns for the {len(names)} classes {listing(names)}. "
            "Pass labels with the class of each column, such as model.classes_."
        )
    return names


def _deal(true: Array, folds: int, seed: int | None) -> Array:
    """A fold for each row, with each class spread evenly."""
    shuffled = np.random.default_rng(seed).permutation(len(true))
    fold = np.empty(len(true), np.intp)
    fold[shuffled[np.argsort(true[shuffled], kind="stable")]] = np.arange(len(true)) % folds
    return fold


def _as_sum(scoring: Scoring, support: Array) -> tuple[formulas.Ratio, Array]:
    """A ratio and a share for each class, whose sum of products rises and falls with the metric."""
    if scoring.name == "accuracy" or scoring.average == "micro":
        return formulas.RECALL, support
    if scoring.name == "balanced_accuracy":
        return formulas.RECALL, np.ones(len(support))
    if scoring.ratio is None:
        raise ValueError(f"{scoring.name} is no average over classes, so it cannot be tuned. Use f1_macro.")
    if scoring.columns is None:
        return scoring.ratio, support if scoring.average == "weighted" else np.ones(len(support))
    shares = np.zeros(len(support) + 1)  # the last is for classes that have no column
    shares[scoring.columns] = 1 if scoring.weights is None else scoring.weights
    return scoring.ratio, shares[:-1]


def _tune(rows: _Rows, scoring: Scoring) -> Array:
    width = rows.logs.shape[1]
    ratio, shares = _as_sum(scoring, np.bincount(rows.true, rows.weights, width))
    offsets, pred = np.zeros(width), rows.logs.argmax(axis=1)
    best, unchanged = rows.score(scoring, pred), 0
    for step in range(MOST_ROUNDS * width):
        target = step % width
        rival, lead = _rivals(rows.logs, offsets, pred, target)
        turns = lead - rows.logs[:, target]  # the offset above which each row turns to the target
        offset = _best_offset(rows, target, rival, turns, offsets[target], ratio, shares)
        moved = rows.logs[:, target] + offset
        trial = np.where((moved > lead) | ((moved == lead) & (target < rival)), target, rival)
        unchanged += 1
        if (score := rows.score(scoring, trial)) > best + LEAST_GAIN:
            offsets[target], pred, best, unchanged = offset, trial, score, 1
        if unchanged == width:
            break
    return offsets


def _rivals(logs: Array, offsets: Array, pred: Array, target: int) -> tuple[Array, Array]:
    """For each row, the best class other than the target, and its log-probability plus offset."""
    rival, own = pred.copy(), np.flatnonzero(pred == target)
    others = np.delete(np.arange(len(offsets)), target)
    rival[own] = others[(logs[np.ix_(own, others)] + offsets[others]).argmax(axis=1)]
    return rival, logs[np.arange(len(logs)), rival] + offsets[rival]


def _best_offset(
    rows: _Rows, target: int, rival: Array, turns: Array, current: float, ratio: formulas.Ratio, shares: Array
) -> float:
    order = np.argsort(turns, kind="stable")
    true, rival, weights, turns = rows.true[order], rival[order], rows.weights[order], turns[order]
    support = np.bincount(true, weights, len(shares))

    def value(classes: Any, tp: Array, fp: Array) -> Array:
        counts = np.stack([tp, fp, support[classes] - tp])
        return shares[classes] * formulas.class_scores(ratio, counts, 0)[0]

    # As row after row turns, the target gains it and the row's rival loses it.
    gained = value(target, np.cumsum(weights * (true == target)), np.cumsum(weights * (true != target)))
    by_rival = np.argsort(rival.astype(np.min_scalar_type(len(shares))), kind="stable")
    classes, is_hit, amounts = rival[by_rival], (true == rival)[by_rival], weights[by_rival]
    ends = np.cumsum(np.bincount(classes, minlength=len(shares)))[classes] - 1
    tp, fp = (_after_each(amounts * kind, ends) for kind in (is_hit, ~is_hit))
    lost = np.empty(len(true))
    lost[by_rival] = value(classes, tp + amounts * is_hit, fp + amounts * ~is_hit) - value(classes, tp, fp)
    gains = np.concatenate([[0], gained - np.cumsum(lost)])

    lows, highs = np.concatenate([[-np.inf], turns]), np.concatenate([turns, [np.inf]])
    gains[lows == highs] = -np.inf  # no offset separates rows that tie
    best = np.flatnonzero(gains >= gains.max() - LEAST_GAIN)
    margin = np.minimum((highs[best] - lows[best]) / 2, MARGIN)
    candidates = np.clip(current, lows[best] + margin, highs[best] - margin)
    return float(candidates[np.abs(candidates - current).argmin()])


def _after_each(amounts: Array, ends: Array) -> Array:
    """For each element, the sum of those that follow it up to its end."""
    sums = np.cumsum(amounts)
    return sums[ends] - sums
