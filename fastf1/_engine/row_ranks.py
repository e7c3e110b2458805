"""Scores how well each row of a dense matrix ranks its labels, a block of rows at a time."""

from collections.abc import Callable

import numpy as np

from .._inputs.cells import Cells
from .._kernels.row_ranks import discount_gains, rank_labels
from .._types import Array
from .sorting import as_exact_floats
from .threads import check_stop, in_threads

BLOCK_SCORES = 1 << 17
# Past this many relevant labels a row, sorting the row beats counting for each (the ndcg benchmark).
MAX_COUNTED_LABELS = 16


def _each_block(score: Callable[[slice], Array], shape: tuple[int, ...]) -> Array:
    def run(start: int) -> Array:
        check_stop()
        return score(slice(start, min(start + step, shape[0])))

    step = max(BLOCK_SCORES // shape[1], 1)
    starts = list(range(0, shape[0], step))
    return np.concatenate(list(in_threads(run, starts, len(starts))), axis=-1)


def _for_kernel(relevance: Array, scores: Array) -> tuple[Array, Array | None]:
    """Floats in the order of the scores; and the same with each row sorted, where that pays."""
    floats = as_exact_floats(scores)
    if floats is None:
        floats = np.unique(scores, return_inverse=True)[1].reshape(scores.shape).astype(np.float64)
    is_crowded = np.count_nonzero(relevance) > MAX_COUNTED_LABELS * len(scores)
    return floats, np.sort(floats, axis=1) if is_crowded else None


def label_rankings(true: Cells, scores: Array) -> Array:
    """Rows of each sample's average precision, ranking loss and coverage. The scores are finite."""

    def score(rows: slice) -> Array:
        cells = np.ascontiguousarray(true.block(rows.start, rows.stop))
        return rank_labels(cells, *_for_kernel(cells, scores[rows]))

    return _each_block(score, scores.shape)


def discounted_gains(
    gains: Array, scores: Array, discounts: Array, ignore_ties: bool, normalize: bool
) -> Array:
    """Each sample's DCG, or its share of the best. Ties share their discounts, or take NumPy's order."""
    discount_before, from_last = np.append(0, discounts.cumsum()), discounts[::-1].copy()

    def in_order(rising: Array) -> Array:
        return np.einsum("ij,j->i", rising, from_last)  # a matrix product would start BLAS's threads

    def score(rows: slice) -> Array:
        block = np.require(gains[rows], np.float64, ["C", "A"])
        found, has_ties = discount_gains(block, *_for_kernel(block != 0, scores[rows]), discount_before)
        if ignore_ties and len(tied := np.flatnonzero(has_ties)):
            found[tied] = in_order(np.take_along_axis(block[tied], scores[rows][tied].argsort(), axis=1))
        if not normalize:
            return found
        best = in_order(np.sort(block, axis=1))
        return np.divide(found, best, out=np.zeros_like(found), where=best != 0)

    return _each_block(score, scores.shape)
