"""Intervals of the metrics over all thresholds, at a cost that does not follow the distinct scores."""

import numpy as np

from .._engine.sweep import BinaryCounts
from .._metrics.curves import sweep
from .._metrics.scoring import Scoring
from .._types import Array
from .resampling import LEAST_CLASS_ROWS, LEAST_OUTCOMES, Bootstrap, Interval

# Each class is cut into so many even steps, and as many that grow from either end.
STEPS = 32


def binned(counts: BinaryCounts) -> Array:
    """Rows of positives and negatives in some hundreds of bins of neighbouring scores.

    The bins are finest at the two ends of each class, where a good model makes all its mistakes.
    """
    starts = [np.zeros(1, np.intp)]
    for above in sweep(counts)[:2]:
        total = max(above[-1], 1)
        growing = np.geomspace(1, total, STEPS).round()
        marks = above.searchsorted(
            np.concatenate([growing, total + 1 - growing, np.linspace(1, total, STEPS)])
        )
        starts += [marks, marks + 1]
    cuts = np.unique(np.concatenate(starts))
    return np.stack([np.add.reduceat(side, cuts[cuts < len(side)]) for side in counts[1:]]).astype(np.int64)


def interval_of_scores(
    scoring: Scoring, counts: BinaryCounts, estimate: float, bootstrap: Bootstrap
) -> Interval:
    """Resamples bins. They keep the metric's spread, and its level is put back from the exact estimate."""
    bins = binned(counts)
    cells = np.flatnonzero(bins)

    def statistic(drawn: Array) -> Array:
        amounts = np.zeros((len(drawn), bins.size))
        amounts[:, cells] = drawn
        values: Array = scoring.apply(*np.hsplit(amounts, 2))[0]
        return values

    values = bootstrap.resample(bins.take(cells), statistic, bins.size) + (estimate - scoring.apply(*bins)[0])
    if doubt := _doubt(*bins):
        bootstrap.doubt(f"{doubt} for this interval to be trusted: it may be too narrow.")
    return bootstrap.interval(estimate, values, scoring)


def _doubt(positives: Array, negatives: Array) -> str | None:
    fewest = min(positives.sum(), negatives.sum())
    if fewest < LEAST_CLASS_ROWS:
        return f"{fewest} {'positive' if fewest == positives.sum() else 'negative'} samples are too few"
    overlap = slice(np.flatnonzero(negatives)[0], np.flatnonzero(positives)[-1] + 1)
    if min(positives[overlap].sum(), negatives[overlap].sum()) < LEAST_OUTCOMES:
        return "The scores of the two classes overlap in too few samples"
    return None
