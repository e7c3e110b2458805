"""The weight of each class at every distinct score: how it is counted, and how it adds up."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from .._inputs.labels import NO_LABELS, check_same_kind, locate, unite
from .._kernels.sweep import merge_scores
from .._types import Array
from .pairs import check_sums
from .records import add_part
from .scored_rows import ScoredRows
from .sorting import count_distinct

ROUNDED_ROWS = 1 << 19  # at a time, so that rounding bounds the memory of a large batch too


class BinaryCounts(NamedTuple):
    """The distinct scores, falling, and the float64 weights of the two classes at each."""

    scores: Array
    positives: Array
    negatives: Array


class DistinctScores(NamedTuple):
    """The same before either class is called positive."""

    labels: Array  # sorted
    scores: Array  # float32 or float64
    counts: Array  # one row a label
    score_type: str  # what the scores came in, which is how precise a threshold can be
    n_samples: int
    weighted: bool

    @property
    def size(self) -> int:
        return len(self.scores)

    def binary(self, positive: int) -> BinaryCounts:
        """With labels[positive] as the positive class, or with none for -1."""
        rows = [*self.counts, *(np.zeros(self.size) for _ in range(2 - len(self.counts)))]
        return BinaryCounts(self.scores, rows[positive], rows[0 if positive else 1])


NO_SCORES = DistinctScores(NO_LABELS, np.empty(0), np.empty((0, 0)), "float64", 0, False)


def _count(positive: Array, scores: Array, weights: Array | None) -> tuple[Array, Array]:
    """A row of weight 0 leaves no score behind."""
    if weights is None:
        return count_distinct(positive, scores, None)
    check_sums(weights, weights)
    if not weights.all():
        kept = weights != 0
        positive, scores, weights = positive[kept], scores[kept], weights[kept]
    return count_distinct(positive, scores, weights)


def count_binary(positive: Array, scores: Array, weights: Array | None) -> BinaryCounts:
    """Takes finite scores of any type, and keeps that type."""
    distinct, (negatives, positives) = _count(positive, scores, weights)
    return BinaryCounts(distinct, positives, negatives)


def count_rows(rows: ScoredRows, decimals: int | None) -> DistinctScores:
    step = max(rows.size, 1) if decimals is None else ROUNDED_ROWS
    parts: list[DistinctScores] = []
    for start in range(0, rows.size, step):
        block = slice(start, start + step)
        is_second, scores = rows.is_second[block], rows.scores[block]
        weights = None if rows.weights is None else rows.weights[block]
        if decimals is None:
            distinct, counts = _count(is_second, scores, weights)
        else:
            on_grid = _count_on_grid(is_second, scores, weights, decimals)
            distinct, counts = on_grid or _count(is_second, rounded(scores, decimals), weights)
        score_type = rows.score_type if decimals is None else "float64"
        part = DistinctScores(
            rows.labels, distinct, counts[: len(rows.labels)], score_type, len(scores), rows.weighted
        )
        parts = add_part(parts, part, merge_distinct_scores)
    return merge_distinct_scores(parts)


def _count_on_grid(
    positive: Array, scores: Array, weights: Array | None, decimals: int
) -> tuple[Array, Array] | None:
    """Counts rounded scores without a sort, unless their grid has more points than there are rows."""
    scale = 10.0**decimals
    low, high = (float(np.rint(float(end) * scale)) for end in (scores.min(), scores.max()))
    if decimals < 0 or not (high - low < len(scores) and -(2**40) < low <= high < 2**40):
        return None
    steps = np.multiply(scores, scale, dtype=np.float64)
    cells = np.subtract(high, np.rint(steps, out=steps), out=steps).astype(np.intp)
    cells += cells
    cells += positive
    counts = np.bincount(cells, weights, 2 * int(high - low + 1)).reshape(-1, 2).T
    occurs = np.flatnonzero(counts[0] + counts[1])
    return (high - occurs) / scale + 0.0, np.ascontiguousarray(counts[:, occurs], np.float64)  # never -0.0


def rounded(scores: Array, decimals: int) -> Array:
    """In float64, so that scores of every type share one grid."""
    with np.errstate(over="ignore"):
        result: Array = scores.astype(np.float64).round(decimals)
    np.copyto(result, scores, where=np.isinf(result))  # too large to scale, and to have decimals
    return result


def unite_labels(first: Array, second: Array) -> Array:
    if first.dtype == second.dtype and first.tolist() == second.tolist():
        return first
    check_same_kind(first, second, ("one part of the data", "another"))
    return unite([first, second])[0]


def widest(score_types: set[str]) -> str:
    if len(score_types) == 1:
        return score_types.pop()
    return "float64" if "float64" in score_types else "float32"


def joined_weights(weights: Sequence[Array | None], sizes: Iterable[int]) -> Array | None:
    """A batch without weights has weights of 1, if any other has some."""
    if all(each is None for each in weights):
        return None
    return np.concatenate(
        [np.ones(n) if each is None else each for each, n in zip(weights, sizes, strict=True)]
    )


def join_rows(batches: Sequence[ScoredRows]) -> ScoredRows:
    """Takes batches that have at most two classes between them."""
    labels = reduce(unite_labels, (batch.labels for batch in batches))
    is_second = [
        batch.is_second if len(batch.labels) == 2 else np.full(batch.size, locate(labels, batch.labels) == 1)
        for batch in batches
    ]
    weights = joined_weights([batch.weights for batch in batches], (batch.size for batch in batches))
    scores = np.concatenate([batch.scores for batch in batches])
    score_type = widest({batch.score_type for batch in batches})
    return ScoredRows(labels, np.concatenate(is_second), scores, weights, score_type)


def merge_distinct_scores(parts: Sequence[DistinctScores]) -> DistinctScores:
    """Parts are merged from the last, which is the smallest."""
    return reduce(_merge_two, reversed(parts)) if parts else NO_SCORES


def _merge_two(first: DistinctScores, second: DistinctScores) -> DistinctScores:
    labels, dtype = unite_labels(first.labels, second.labels), np.result_type(first.scores, second.scores)
    scores, places = merge_scores(*(part.scores.astype(dtype, copy=False) for part in (first, second)))
    counts, weighted = np.zeros((len(labels), len(scores))), first.weighted or second.weighted
    with np.errstate(over="ignore"):
        for part, place in zip((first, second), places, strict=True):
            for row, weights in zip(locate(labels, part.labels), part.counts, strict=True):
                np.add.at(counts[row], place, weights)
    if weighted:
        check_sums(counts, first.counts)
    score_type = widest({first.score_type, second.score_type})
    return DistinctScores(labels, scores, counts, score_type, first.n_samples + second.n_samples, weighted)
