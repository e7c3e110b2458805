"""Resamples of an average of areas, at a cost that does not grow with the classes.

Each cluster's effect on the average is found once, to first order, as in DeLong's method. A resample then
adds up the effects of the clusters that it draws.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ..._engine.class_rows import ClassRows, join_class_rows
from ..._engine.class_scores import ClassScores
from ..._engine.sweep import BinaryCounts, rounded
from ..._engine.threads import check_stop
from ..._inputs.cells import UNKNOWN
from ..._metrics import formulas
from ..._metrics.scoring import Scoring
from ..._types import Array
from ..draws import Statistic
from ..resampling import Bootstrap
from ..thresholds.resampling import MIN_ROWS_FOR_AREAS, bin_starts

# Independent rows are resampled in so many random blocks, which moves a margin by under 2%.
MAX_BLOCKS = 1 << 11
STEP = 1e-3  # of a row's weight, for the slopes


def random_blocks(rows: ClassRows) -> list[ClassRows]:
    order = np.random.default_rng(0).permutation(len(rows.true))
    return [rows.take(block) for block in np.array_split(order, min(len(order), MAX_BLOCKS))]


def statistic_of_areas(
    scoring: Scoring,
    terms: tuple[Array, Array, Array | None],
    total: ClassScores,
    clusters: Sequence[ClassScores],
    cluster_weights: Array,
    row_weight: float,
    decimals: int | None,
    bootstrap: Bootstrap,
) -> Statistic:
    """`terms` is the areas that are averaged, which of them stand for undefined ones, and their weights."""
    assert scoring.columns is not None
    (areas, is_undefined, weights), columns = terms, scoring.columns
    pools = [columns[columns >= 0]] if scoring.average == "micro" else columns[:, np.newaxis]
    estimate, shares = formulas.mean(areas, weights), ~np.isnan(areas) * (1.0 if weights is None else weights)
    cells, effects, fewest = _Cells(clusters, decimals), np.zeros(len(clusters)), np.inf
    for place in np.flatnonzero((shares > 0) & ~is_undefined).tolist():
        check_stop()
        scores, *sides = total.pooled(pools[place].tolist(), decimals).binary(1)
        counts = BinaryCounts(scores, *(side / row_weight for side in sides))
        tops, slopes = _slopes(scoring, counts)
        slopes *= shares[place] / shares.sum() / row_weight
        if scoring.average == "weighted":  # a positive also adds to its class's share
            slopes[1] += (areas[place] - estimate) / shares.sum()
        for column in pools[place].tolist():
            for owners, outcomes, scores, weights in cells.of(column):
                bins = (-tops[1:]).searchsorted(-scores, "right")
                effects += np.bincount(owners, slopes[outcomes, bins] * weights, len(clusters))
        fewest = min(fewest, counts.positives.sum(), counts.negatives.sum())
    if fewest < MIN_ROWS_FOR_AREAS:
        bootstrap.doubt(
            f"A class has only {fewest:.0f} positive or negative samples, too few for this interval to be "
            "trusted: it may be too narrow."
        )
    shares = cluster_weights / cluster_weights.sum()
    effects -= shares * effects.sum()  # so that the data as they are give the estimate

    def evaluate(sums: Array) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            values: Array = estimate + sums[:, 0, 0] / sums[:, 1, 0]
        return values

    return Statistic.of_clusters(evaluate, list(np.stack([effects, shares], axis=1)[:, :, np.newaxis]))


def _slopes(scoring: Scoring, counts: BinaryCounts) -> tuple[Array, Array]:
    """The highest score of each bin, and rows of what one more negative, and positive, there adds."""
    starts = bin_starts(counts)
    bins = np.concatenate([np.add.reduceat(side, starts) for side in counts[1:]])
    moved = scoring.apply(*np.hsplit(bins + STEP * np.eye(len(bins) + 1, len(bins)), 2))[0]
    return counts.scores[starts], (moved[:-1] - moved[-1]).reshape(2, -1)[::-1] / STEP


class _Cells:
    """The known cells of all the clusters, a column at a time."""

    def __init__(self, clusters: Sequence[ClassScores], decimals: int | None) -> None:
        self.clusters, self.decimals = clusters, decimals
        kept = [cluster.rows for cluster in clusters if cluster.rows]
        self.rows = join_class_rows(kept) if kept else None
        sizes = [len(cluster.rows.true) if cluster.rows else 0 for cluster in clusters]
        self.owners = np.repeat(np.arange(len(clusters)), sizes)
        self.counted = [index for index, cluster in enumerate(clusters) if cluster.counted]

    def of(self, column: int) -> Iterator[tuple[Array, Array | int, Array, Array]]:
        """The cluster, the outcome, the score and the weight of each."""
        if rows := self.rows:
            cells, scores = rows.cells(np.array([column]))[:, 0], rows.scores[:, column]
            weights = (cells != UNKNOWN) * (1.0 if rows.weights is None else rows.weights)
            yield (
                self.owners,
                cells & 1,
                scores if self.decimals is None else rounded(scores, self.decimals),
                weights,
            )
        if self.counted:
            counts = [self.clusters[index].counted[column].binary(1) for index in self.counted]
            scores, positives, negatives = map(np.concatenate, zip(*counts, strict=True))
            owners = np.repeat(self.counted, [len(each.scores) for each in counts])
            yield owners, 1, scores, positives
            yield owners, 0, scores, negatives
