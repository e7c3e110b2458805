"""The weight of each class at every distinct score of many groups, counted in one pass over all of them."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._kernels.sweep import count_group_runs, scatter_groups, sort_buckets
from .._types import Array
from .sorting import MIN_ROWS_FOR_BUCKETS, bits_of
from .threads import in_threads


class GroupedScores(NamedTuple):
    """Group g owns the scores bounds[g]:bounds[g + 1], which fall."""

    bounds: Array
    scores: Array
    counts: Array  # one row a class

    @property
    def groups(self) -> Array:
        """Of each score."""
        return np.arange(len(self.bounds) - 1, dtype=np.int32).repeat(np.diff(self.bounds))

    def by_group(self) -> Array:
        """The weight of each class in each group."""
        sums, has_scores = np.zeros((len(self.counts), len(self.bounds) - 1)), np.diff(self.bounds) > 0
        sums[:, has_scores] = np.add.reduceat(self.counts, self.bounds[:-1][has_scores], axis=1)
        return sums

    def between(self, start: int, stop: int) -> GroupedScores:
        cells = slice(self.bounds[start], self.bounds[stop])
        return GroupedScores(
            self.bounds[start : stop + 1] - cells.start, self.scores[cells], self.counts[:, cells]
        )


def count_in_groups(
    groups: Array, n_groups: int, is_second: Array, scores: Array, weights: Array | None
) -> GroupedScores:
    """Takes finite float32 or float64 scores. A row of weight 0 leaves no score behind."""
    if weights is not None and not weights.all():
        kept = weights != 0
        groups, is_second, scores, weights = groups[kept], is_second[kept], scores[kept], weights[kept]
    words, weights, bounds = scatter_groups(
        bits_of(np.ascontiguousarray(scores)),
        np.ascontiguousarray(is_second).view(np.uint8),
        None if weights is None else np.require(weights, np.float64, ["C", "A"]),
        np.ascontiguousarray(groups, np.int32),
        n_groups,
    )
    cuts = np.unique(bounds.searchsorted([*range(0, len(words), MIN_ROWS_FOR_BUCKETS), len(words)])).tolist()
    tasks = [bounds[first : last + 1] for first, last in pairwise(cuts)]
    found = in_threads(lambda buckets: sort_buckets(words, weights, buckets)[0], tasks, len(tasks))
    bounds, bits, counts = count_group_runs(words, weights, bounds, sum(found))
    return GroupedScores(bounds, bits.view(scores.dtype), counts)
