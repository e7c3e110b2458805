"""From resamples of units (cells, samples or clusters) to their counts and their scores."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from .._engine.records import sum_duplicates
from .._kernels.bootstrap import WINDOW, resampled_sums
from .._metrics.scoring import Scoring
from .._types import Array

POOL_DRAWS, MAX_POOLED_DRAWS = 1 << 12, 1 << 21  # in each pool, and in all of them
MAX_POISSON_BATCH = 128


def score_planes(scoring: Scoring, sums: Array, kept: Array | bool = False) -> Array:
    """Scores (resamples, planes, classes), whose planes are those that `Statistic.of_classes` describes."""
    planes = sums.swapaxes(0, 1)
    values: Array = scoring.evaluate(planes[:3], (planes != 0).any(axis=0) | kept)[0]
    return values.T  # with a score for each class, the resamples must still be the last axis


class Statistic:
    """Scores resamples. Each drawn unit adds counts to slots, and `evaluate` scores the slots' sums."""

    def __init__(
        self, evaluate: Callable[[Array], Array], n_slots: int, slots: Array, units: Array, counts: Array
    ) -> None:
        (self.slots, units), (counts,) = sum_duplicates([slots, units], counts)
        self.units, self.counts = units.astype(np.int64), counts.astype(np.float64)
        self.bounds = self.slots.searchsorted(np.arange(n_slots + 1)).astype(np.int64)
        self.evaluate, self.n_slots = evaluate, n_slots
        self.cost = max(len(units), n_slots)

    @classmethod
    def of_clusters(
        cls, evaluate: Callable[[Array], Array], sums: Sequence[Array], columns: Array | None = None
    ) -> Statistic:
        """`sums` has each cluster's (planes, items), and `evaluate` gets (resamples, planes, columns).

        `columns` holds the column of every item of every cluster, unless each cluster has all the columns.
        """
        sizes, values = [each.shape[1] for each in sums], np.concatenate(sums, axis=1)
        columns = np.tile(np.arange(sizes[0]), len(sums)) if columns is None else columns
        return cls.of_items(evaluate, values, np.repeat(np.arange(len(sums)), sizes), columns)

    @classmethod
    def of_items(
        cls, evaluate: Callable[[Array], Array], values: Array, units: Array, columns: Array
    ) -> Statistic:
        """The same from the (planes, items) of all clusters, and each item's cluster."""
        shape, (plane, item) = (len(values), int(columns.max(initial=-1)) + 1), np.nonzero(values)
        return cls(
            lambda slots: evaluate(slots.reshape(len(slots), *shape)),
            math.prod(shape),
            plane * shape[1] + columns[item],
            units[item],
            values[plane, item],
        )

    @classmethod
    def of_classes(
        cls,
        scoring: Scoring,
        n_classes: int,
        slots: Array,
        units: Array,
        counts: Array,
        kept: Array | bool = False,
    ) -> Statistic:
        """The slots are each class's tp, then fp, then fn, and then any rows that show a class to be there.

        A class that a resample loses is left out of its average, unless it is among those `kept`.
        """
        n_planes = 3 if slots.max(initial=0) < 3 * n_classes else 4

        def evaluate(sums: Array) -> Array:
            return score_planes(scoring, sums.reshape(len(sums), n_planes, n_classes), kept)

        return cls(evaluate, n_planes * n_classes, slots, units, counts)

    @classmethod
    def of_pairs(
        cls, scoring: Scoring, n_classes: int, units: Array, true: Array, pred: Array, counts: Array
    ) -> Statistic:
        missed = true != pred
        entries = [
            (true + 2 * n_classes * missed, units, counts),
            (pred[missed] + n_classes, units[missed], counts[missed]),
        ]
        if np.any(counts <= 0):
            entries += [(side + 3 * n_classes, units, np.ones_like(counts)) for side in (true, pred)]
        slots, units, counts = map(np.concatenate, zip(*entries, strict=True))
        return cls.of_classes(scoring, n_classes, slots, units, counts)

    def minus(self, other: Statistic) -> Statistic:
        """The difference between two scores of the same resamples."""
        cut = self.n_slots
        return Statistic(
            lambda sums: self.evaluate(sums[:, :cut]) - other.evaluate(sums[:, cut:]),
            cut + other.n_slots,
            np.append(self.slots, other.slots + cut),
            np.append(self.units, other.units),
            np.append(self.counts, other.counts),
        )

    def __call__(self, drawn: Array) -> Array:
        """`drawn` has a row for each resample, and a column for each unit."""
        draws = np.append(drawn.T, np.zeros(WINDOW))
        return self.of_draws(draws, len(drawn) * np.arange(drawn.shape[1], dtype=np.int64), len(drawn))

    def of_draws(self, draws: Array, starts: Array, n_resamples: int) -> Array:
        return self.evaluate(resampled_sums(self.bounds, self.units, self.counts, draws, starts, n_resamples))


class PoissonDraws:
    """The Poisson bootstrap, in which each row is drawn on its own, once on average.

    Beyond a few thousand rows that differs from a multinomial draw by less than resamples can show. It
    lets the units of one size share a pool of draws: each reads a window of it, from a random start,
    so a unit costs one random number for a whole batch of resamples.
    """

    def __init__(self, rows: Array, generator: np.random.Generator) -> None:
        sizes, pool_of_unit = np.unique(rows, return_inverse=True)
        self.pool_size = max(2 * MAX_POISSON_BATCH, min(POOL_DRAWS, MAX_POOLED_DRAWS // len(sizes)))
        pools = generator.permuted([_quantiles(size, self.pool_size) for size in sizes.tolist()], axis=1)
        pools = np.hstack([pools, pools[:, :MAX_POISSON_BATCH]])  # a window may wrap around
        self.draws = np.append(pools, np.zeros(WINDOW))
        self.pool_starts = pool_of_unit.astype(np.int64) * pools.shape[1]

    def starts(self, generator: np.random.Generator) -> Array:
        """Where each unit's `draws` start, for one batch of resamples."""
        return self.pool_starts + generator.integers(
            self.pool_size, size=len(self.pool_starts), dtype=np.int16
        )


def _quantiles(mean: int, size: int) -> Array:
    """Evenly spaced quantiles of a Poisson distribution, which have its shape without a sample's noise."""
    if mean == 0:
        return np.zeros(size)
    reach = 6 * math.isqrt(mean) + 6
    values = np.arange(max(mean - reach, 0), mean + reach, dtype=np.float64)
    cumulative = np.exp(np.log(mean / np.maximum(values, 1)).cumsum()).cumsum()
    found: Array = values[cumulative.searchsorted((np.arange(size) + 0.5) / size * cumulative[-1])]
    return found * (mean / found.mean())  # an error in a pool's mean would move all its units the same way
