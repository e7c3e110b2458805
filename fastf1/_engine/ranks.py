"""Counts the hits of rankings, which are given or are made from scores a block at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple, NoReturn

import numpy as np

from .._errors import LabelError, brief, changed_input
from .._inputs.containers import check_finite
from .._inputs.indicators import Indicators, Sets, SparseScores, sets_of_dense
from .._inputs.label_lists import LabelLists
from .._inputs.scores import Scores
from .._kernels.ranks import RankCounters
from .._types import Array
from .label_sets import as_sets, rank_labels
from .pairs import check_sums
from .scan import weights_between
from .threads import check_stop, in_threads, share_rows

# Labels or scores in one call of a kernel, and the least that are worth a thread.
BLOCK_ENTRIES = 1 << 19
# Sums of discounted gains are kept in this unit, as whole numbers, so that they add up in any order.
GAIN_UNIT = 2.0**-20


class RankHits(NamedTuple):
    """The samples in groups, by their number of true labels, and each group's hits at each rank.

    `cells` has the axes group, rank and sum. The sums run over the hits: of 1, of the hits above each in
    its ranking, and of the discounted gains of those. The last two give the variance of a score.
    """

    n_true: Array  # rising
    rows: Array
    cells: Array
    weights: Array | None  # for each group, of the hits at each rank and then of the samples

    @property
    def size(self) -> int:
        return len(self.rows)

    @property
    def n_samples(self) -> int:
        return int(self.rows.sum())

    @property
    def weighted(self) -> bool:
        return self.weights is not None

    @property
    def hits(self) -> Array:
        return self.cells[..., 0] if self.weights is None else self.weights[:, :-1]

    @property
    def amounts(self) -> Array:
        return self.rows if self.weights is None else self.weights[:, -1]

    def squared_gains(self, k: int, discounted: bool) -> Array:
        """For each group, the sum over its samples of the square of what their first k ranks gain."""
        hits, hits_above, gain_above = np.moveaxis(self.cells[:, :k].astype(np.float64), -1, 0)
        if not discounted:
            return (hits + 2 * hits_above).sum(axis=1)
        return (hits @ whole_gains(k) ** 2 + 2 * gain_above @ whole_gains(k)) * GAIN_UNIT**2


def discounts(k: int) -> Array:
    return 1 / np.log2(np.arange(2, k + 2))


@lru_cache
def whole_gains(k: int) -> Array:
    return np.rint(discounts(k) / GAIN_UNIT).astype(np.int64)


def merge_hits(parts: Sequence[RankHits], k: int) -> RankHits:
    if len(parts) == 1:
        return parts[0]
    n_true = np.array(sorted({size for part in parts for size in part.n_true.tolist()}), np.int64)
    rows, cells = np.zeros(len(n_true), np.int64), np.zeros((len(n_true), k, 3), np.int64)
    weights = np.zeros((len(n_true), k + 1)) if any(part.weighted for part in parts) else None
    for part in parts:
        groups = slice(None) if len(part.n_true) == len(n_true) else n_true.searchsorted(part.n_true)
        rows[groups] += part.rows
        cells[groups] += part.cells
        if weights is not None:
            weights[groups] += np.column_stack([part.hits, part.amounts])
    return RankHits(n_true, rows, cells, weights)


def count_rankings(
    true: LabelLists, ranked: LabelLists, k: int, weights: Array | None, padding: Array | None
) -> RankHits:
    labels, (truth, rankings) = as_sets([true, ranked], padding, as_columns=False)
    entries = len(truth.indices) + len(rankings.indices)
    return _count(
        truth, lambda start, stop: [(start, rankings.between(start, stop))], entries, k, weights, labels
    )


def count_top_scores(
    true: Indicators, scores: Scores | SparseScores, k: int, weights: Array | None
) -> RankHits:
    entries = scores.shape[0] * scores.shape[1]
    if isinstance(scores, SparseScores) and isinstance(true, Sets):
        entries = len(scores.entries.indices) + len(true.indices)
    return _count(true, lambda start, stop: rank_labels(scores, start, stop, k), entries, k, weights, None)


def _count(
    true: Indicators,
    rankings: Callable[[int, int], Iterable[tuple[int, Sets]]],
    entries: int,
    k: int,
    weights: Array | None,
    labels: Array | None,
) -> RankHits:
    """`rankings` gives those of a range of rows, in blocks. `labels` are what their indices stand for."""
    if weights is not None:
        check_finite(weights, "sample_weight")
    n_samples = true.shape[0]
    step = min(max(1, BLOCK_ENTRIES * n_samples // (entries + 1)), 1 << 16)

    def count(parts: Iterable[tuple[int, int]]) -> RankHits:
        counters = RankCounters(whole_gains(k), weights is not None)
        ranges = ((row, min(row + step, end)) for at, end in parts for row in range(at, end, step))
        for start, ranked in (block for rows in ranges for block in rankings(*rows)):
            check_stop()
            stop = start + ranked.shape[0]
            truth = (
                true.between(start, stop)
                if isinstance(true, Sets)
                else sets_of_dense(true[start:stop], "y_true", start)
            )
            weight = weights_between(weights, start, stop)
            counted = counters.count(truth.bounds, truth.indices, ranked.bounds, ranked.indices, weight)
            if counted < stop - start:
                truth.check_bounds("y_true")
                _explain_repeat(ranked, counted, start, labels)
        return RankHits(*counters.counts())

    record = merge_hits(list(in_threads(count, share_rows(0, n_samples, step, weights is not None))), k)
    if weights is not None:
        check_sums(record.amounts, weights)
    return record


def _explain_repeat(ranked: Sets, row: int, first_row: int, labels: Array | None) -> NoReturn:
    ranked.check_bounds("y_pred")
    named, times = np.unique(ranked.indices[ranked.bounds[row] : ranked.bounds[row + 1]], return_counts=True)
    for index in named[times > 1][:1]:
        label = brief(index if labels is None else labels[index])
        raise LabelError(
            f"The ranking at position {first_row + row} of y_pred names {label} more than once. Rank each "
            f"label once, or pass padding={label} if it only fills short rows."
        )
    raise ValueError(changed_input("y_pred"))
