"""Coordinate ascent on the offsets of the classes' log-probabilities.

With the other offsets fixed, each row turns to a class at one value of that class's offset. Sorting those
values gives the metric at every offset there is. A class rarely gains from taking many times more rows than
it has, so a step sorts only the nearest rows, and looks further while the metric still rises there.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .._engine.records import margins
from .._metrics import formulas
from .._metrics.scoring import Scoring
from .._progress import Progress
from .._types import Array

MAX_ROUNDS = 10
MIN_GAIN = 1e-12
# An offset stops this far past the last row that it turns, unless the next row is nearer than twice that.
MARGIN = 0.5
MIN_NEAR_ROWS = 256
SAMPLED_ROWS = 2048  # enough to tell how far a step must reach for so many rows


def score_of(scoring: Scoring, counts: Array) -> float:
    return float(scoring.evaluate(counts, np.asarray(counts.any(axis=0)))[0])


def _as_sum(scoring: Scoring, support: Array) -> tuple[formulas.Ratio, Array]:
    """A ratio and a share for each class, whose sum of products rises and falls with the metric."""
    if scoring.name == "accuracy" or scoring.average == "micro":
        return formulas.RECALL, support / support.sum()
    if scoring.name == "balanced_accuracy":
        return formulas.RECALL, np.ones(len(support))
    if scoring.ratio is None:
        raise ValueError(f"{scoring.name} is no average over classes, so it cannot be tuned. Use f1_macro.")
    if scoring.columns is None:
        return scoring.ratio, support / support.sum() if scoring.average == "weighted" else np.ones(
            len(support)
        )
    shares = np.zeros(len(support) + 1)  # the last is for classes that have no column
    shares[scoring.columns] = 1 if scoring.weights is None else scoring.weights
    return scoring.ratio, shares[:-1]


class Ascent:
    """The offsets so far, with each row's prediction and the counts that they give."""

    def __init__(self, logs: Array, true: Array, weights: Array, scoring: Scoring) -> None:
        self.logs, self.columns, self.true, self.scoring = logs, np.ascontiguousarray(logs.T), true, scoring
        self.width = logs.shape[1]
        # Whole weights add and subtract exactly, so the counts do not drift from step to step.
        self.weights = np.rint(np.ldexp(weights, 50 - np.frexp(weights.sum())[1]))
        self.offsets, self.pred, self.top = np.zeros(self.width), logs.argmax(axis=1), logs.max(axis=1)
        self.counts = margins(true, self.pred, self.weights, self.width)
        self.support, self.sizes = formulas.support(self.counts), np.bincount(true, minlength=self.width)
        self.ratio, self.shares = _as_sum(scoring, self.support + (not self.support.any()))
        self.score = score_of(scoring, self.counts)

    def run(self, shown: Progress) -> Array:
        unchanged = 0
        for step in range(MAX_ROUNDS * self.width):
            unchanged = 1 if self._improve(step % self.width) else unchanged + 1
            shown.advance()
            if unchanged == self.width:
                shown.advance(MAX_ROUNDS * self.width - step - 1)
                break
        return self.offsets

    def _moved(self, counts: Array, rows: Array, old: Array, new: Array) -> Array:
        """The counts after some rows change their prediction."""
        true, weights = self.true[rows], self.weights[rows]
        slots = np.concatenate([pred + self.width * (pred != true) for pred in (new, old)])
        change = np.bincount(slots, np.append(weights, -weights), 2 * self.width).reshape(2, -1)
        return counts + np.concatenate([change, -change[:1]])

    def _improve(self, target: int) -> bool:
        """Moves one offset to its best value, and says whether that gained."""
        members, column = np.flatnonzero(self.pred == target), self.columns[target]
        others = self.logs[members] + self.offsets
        others[:, target] = -np.inf
        # For each row, the best class other than the target, and its log-probability plus offset.
        rival, lead = self.pred.copy(), self.top.copy()
        rival[members], lead[members] = others.argmax(axis=1), others.max(axis=1)
        rival[members[rival[members] == target]] = (
            target + 1
        ) % self.width  # where all others have no probability
        turns = lead - column  # the offset above which each row turns to the target
        without = self._moved(self.counts, members, self.pred[members], rival[members])

        wanted = max(MIN_NEAR_ROWS, 2 * (len(members) + self.sizes[target]))
        while True:
            reach = max(_about_smallest(turns, wanted), self.offsets[target] + MARGIN)
            near = np.flatnonzero(turns <= reach)
            near = near[np.argsort(turns[near], kind="stable")]
            gains = self._gains(target, near, rival[near], without)
            if len(near) == len(turns) or gains[3 * len(near) // 4 :].max() < gains.max():
                break
            wanted = 4 * max(wanted, len(near))
        offset = _nearest_best(gains, turns[near], reach, self.offsets[target])
        if offset == self.offsets[target]:
            return False

        moved = column[near] + offset
        taken = near[(moved > lead[near]) | ((moved == lead[near]) & (target < rival[near]))]
        counts = self._moved(without, taken, rival[taken], np.full(len(taken), target))
        if not (score := score_of(self.scoring, counts)) > self.score + MIN_GAIN:
            return False
        rival[taken], lead[taken] = target, column[taken] + offset
        self.offsets[target], self.pred, self.top, self.counts, self.score = (
            offset,
            rival,
            lead,
            counts,
            score,
        )
        return True

    def _gains(self, target: int, rows: Array, rival: Array, without: Array) -> Array:
        """What the metric gains as none, one, two and so on of the rows turn to the target."""
        true, weights = self.true[rows], self.weights[rows]

        def value(classes: Any, tp: Array, fp: Array) -> Array:
            counts = np.stack([tp, fp, self.support[classes] - tp])
            return self.shares[classes] * formulas.class_scores(self.ratio, counts, 0)[0]

        gained = value(target, np.cumsum(weights * (true == target)), np.cumsum(weights * (true != target)))
        by_rival = np.argsort(rival.astype(np.min_scalar_type(self.width)), kind="stable")
        classes, sorted_weights = rival[by_rival], weights[by_rival]
        hits = sorted_weights * (true == rival)[by_rival]
        losses = np.stack([hits, sorted_weights - hits])
        earlier = np.cumsum(losses, axis=1) - losses
        before = without[:2, classes] - (earlier - earlier[:, classes.searchsorted(classes)])
        lost = np.empty(len(rows))
        lost[by_rival] = value(classes, *before) - value(classes, *(before - losses))
        return np.concatenate([[0], gained - np.cumsum(lost)])


def _about_smallest(values: Array, rank: int) -> float:
    """A value that has about `rank` others below it, or inf if that is a large part of them."""
    if 2 * rank >= len(values):
        return np.inf
    stride = max(1, len(values) // SAMPLED_ROWS)
    return float(np.partition(values[::stride], rank // stride)[rank // stride])


def _nearest_best(gains: Array, turns: Array, reach: float, current: float) -> float:
    """Of the offsets with the greatest gain, the nearest to the current one."""
    lows, highs = np.concatenate([[-np.inf], turns]), np.concatenate([turns, [reach]])
    gains = np.where(lows == highs, -np.inf, gains)  # no offset separates rows that tie
    best = np.flatnonzero(gains >= gains.max() - MIN_GAIN)
    margin = np.minimum((highs[best] - lows[best]) / 2, MARGIN)
    candidates = np.clip(current, lows[best] + margin, highs[best] - margin)
    return float(candidates[np.abs(candidates - current).argmin()])
