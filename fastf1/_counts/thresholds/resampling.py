"""Intervals of the metrics over all thresholds, at a cost that does not grow with the distinct scores."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from ..._engine.probabilities import BIN_EDGES, sigmoid
from ..._engine.sweep import BinaryCounts
from ..._metrics.curves import sweep
from ..._metrics.scoring import Scoring
from ..._types import Array
from ..draws import Statistic
from ..losses import statistic_of_losses
from ..resampling import MIN_CLUSTERS, MIN_OUTCOMES, Bootstrap, Interval

# Each class is cut into so many even steps, and as many that grow from either end.
STEPS = 32
# With fewer in a class, simulated intervals of a good model cover the truth under nine times in ten.
MIN_ROWS_FOR_AREAS = 50
# Rounded scores that miss a loss by more than this share of it may misjudge its spread too.
MAX_ROUNDING_ERROR = 0.02
CLUSTER_BINS = 512  # for each of the two classes


def bin_starts(counts: BinaryCounts) -> Array:
    """Where each of some hundreds of bins of neighbouring scores starts.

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
    return cuts[cuts < len(counts.scores)]


def binned(counts: BinaryCounts) -> Array:
    """Rows of the positives and the negatives in those bins."""
    starts = bin_starts(counts)
    return np.stack([np.add.reduceat(side, starts) for side in counts[1:]]).astype(np.int64)


def interval_of_losses(
    scoring: Scoring,
    counts: BinaryCounts,
    logits: bool,
    losses_of: Callable[[Array, int, Array], Array],
    total: Array,
    bootstrap: Bootstrap,
) -> Interval:
    """Resamples bins too, in which each row of a class adds the bin's mean. `total` is the exact table."""
    scores, *sides = counts
    rising = (sigmoid(scores) if logits else scores)[::-1]
    calibration_starts = len(scores) - rising.searchsorted(BIN_EDGES[1:-1], "right")
    bounds = np.unique(np.concatenate([bin_starts(counts), calibration_starts, [len(scores)]])).tolist()
    tables = np.array(
        [
            losses_of(scores[start:stop], outcome, side[start:stop])
            for outcome, side in zip((1, 0), sides, strict=True)
            for start, stop in pairwise(bounds)
            if side[start:stop].any()
        ]
    )
    rows = tables[:, 0, 0].round().astype(np.int64)
    statistic = statistic_of_losses(scoring, int(rows.sum()), tables / tables[:, :1, :1], bootstrap, rows)
    estimate, centre = (float(scoring.apply(table)[0]) for table in (total, tables.sum(axis=0)))
    if abs(estimate - centre) > MAX_ROUNDING_ERROR * estimate + 1e-12:
        bootstrap.doubt("The scores are too coarse for this interval to be trusted. Raise `decimals=`.")
    return bootstrap.interval(estimate, bootstrap.resample(rows, statistic) + (estimate - centre), scoring)


def interval_of_scores(
    scoring: Scoring, counts: BinaryCounts, estimate: float, bootstrap: Bootstrap
) -> Interval:
    """Resamples bins. They keep the metric's spread, and its level is put back from the exact estimate."""
    bins = binned(counts)
    cells = np.flatnonzero(bins)

    def statistic(drawn: Array) -> Array:
        weights = np.zeros((len(drawn), bins.size))
        weights[:, cells] = drawn
        values: Array = scoring.apply(*np.hsplit(weights, 2))[0]
        return values

    rows = bins.take(cells)
    values, centre = bootstrap.resample(rows, statistic, bins.size), statistic(rows[np.newaxis])[0]
    bootstrap.check_resamples(values, scoring)
    if doubt := _doubt(*bins):
        bootstrap.doubt(f"{doubt} for this interval to be trusted: it may be too narrow.")
    values, left_out = values[~np.isnan(values)], statistic(rows - np.eye(len(rows)))
    below = np.mean((values < centre) + (values == centre) / 2).clip(0.5 / len(values), 1 - 0.5 / len(values))
    levels = _bca_levels(bootstrap.confidence, below, _acceleration(left_out, rows))
    low, high = np.clip(np.quantile(values, levels) - centre + estimate, *scoring.metric.range).tolist()
    return bootstrap.marked(Interval(estimate, min(low, estimate), max(high, estimate)))


def statistic_of_clusters(
    scoring: Scoring, total: BinaryCounts, clusters: BinaryCounts, bounds: Array, bootstrap: Bootstrap
) -> Statistic:
    """Neighbouring scores share a bin. Bins keep the metric's spread, and its level is put back.

    `clusters` has the counts of one after another, between each two bounds.
    """
    scores, *sides = total
    marks = [
        np.cumsum(side).searchsorted(np.linspace(0, side.sum(), CLUSTER_BINS, endpoint=False))
        for side in sides
    ]
    starts = np.unique(np.concatenate([*marks, *(mark + 1 for mark in marks)]).clip(max=len(scores) - 1))
    shift = scoring.apply(*sides)[0] - scoring.apply(*(np.add.reduceat(side, starts) for side in sides))[0]

    planes, units = np.stack(clusters[1:]), np.arange(len(bounds) - 1).repeat(np.diff(bounds))
    fewest = min(np.count_nonzero(np.bincount(units, plane)) for plane in planes)
    if fewest < MIN_CLUSTERS < len(bounds):
        bootstrap.doubt(f"One class is in only {fewest} clusters, too few for this interval to be trusted.")
    bins = (-scores[starts]).searchsorted(-clusters.scores, "right") - 1
    return Statistic.of_items(
        lambda sums: scoring.apply(sums[:, 0], sums[:, 1])[0] + shift, planes, units, bins
    )


def _acceleration(left_out: Array, rows: Array) -> float:
    """A sixth of the estimate's skewness, from its value without one row of each cell."""
    influence = np.average(left_out, weights=rows) - left_out
    variance = rows @ influence**2
    return float(rows @ influence**3 / variance**1.5 / 6) if variance > 0 else 0.0


def _bca_levels(confidence: float, below: float, acceleration: float) -> list[float]:
    """Efron's percentiles, corrected for bias and skew. `below` is the share of resamples under the estimate.

    An area near 1 is so skewed that plain percentiles cover it up to four points less often.
    """
    from statistics import NormalDist  # slow to import

    normal = NormalDist()
    bias, tail = normal.inv_cdf(below), normal.inv_cdf((1 - confidence) / 2)
    return [normal.cdf(bias + z / max(1 - acceleration * z, 1e-9)) for z in (bias + tail, bias - tail)]


def _doubt(positives: Array, negatives: Array) -> str | None:
    fewest = min(positives.sum(), negatives.sum())
    if fewest < MIN_ROWS_FOR_AREAS:
        return f"{fewest} {'positive' if fewest == positives.sum() else 'negative'} samples are too few"
    overlap = slice(np.flatnonzero(negatives)[0], np.flatnonzero(positives)[-1] + 1)
    if min(positives[overlap].sum(), negatives[overlap].sum()) < MIN_OUTCOMES:
        return "The scores of the two classes overlap in too few samples"
    return None
