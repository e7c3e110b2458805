"""Counts the hits of rankings, which are given or are made from scores a block at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, NoReturn

import numpy as np

from .._errors import LabelError, brief, changed_input
from .._inputs.containers import check_finite
from .._inputs.indicators import Indicators, Sets, SparseScores, sets_of_dense
from .._inputs.label_lists import LabelLists, check_not_matrices, check_not_padded
from .._inputs.scores import Scores
from .._kernels.ranks import RankCounters, Ties
from .._types import Array
from .label_sets import RankedBlock, as_sets, rank_blocks
from .pairs import check_sums
from .records import stable_order
from .scan import weights_between
from .threads import check_stop, in_threads, share_rows

# Labels or scores in one call of a kernel, and the fewest that are worth a thread.
BLOCK_ENTRIES = 1 << 19
# An entry costs about so many times as much where true labels have gains.
GAIN_COST = 4
WEIGHT_UNIT = 2.0**-20
KEY_SHIFT = 32  # as in the kernel
# The last axes of RankHits, as _kernels/rank_terms.pxd lays them out. Propensities take three moments each.
HIT, FIRST_HIT, HITS_SO_FAR, GAIN, IDEAL_GAIN = range(5)
OF_HITS, OF_DCG, OF_RECIPROCAL_RANK, OF_PRECISIONS, OF_PSP, OF_PSDCG = 0, 1, 2, 3, 4, 7


class RankHits(NamedTuple):
    """The samples in groups, by their number of true labels, and each group's sums at each rank.

    The last axes end early where the later sums were not counted. Without ties, weights or gains, all
    the sums are exact.
    """

    n_true: Array  # rising, unless each sample is a group
    rows: Array
    weights: Array | None  # of each group's samples
    terms: Array  # group, rank, term: what the scores are sums of
    moments: Array  # group, rank, moment: the same for their squares, which give the variance

    @property
    def sizes(self) -> Array:
        """Each group's number of samples, or their weight."""
        return self.rows if self.weights is None else self.weights

    def of_groups(self, groups: Array | slice) -> RankHits:
        return RankHits(*(None if field is None else field[groups] for field in self))  # type: ignore[arg-type]


class RankOptions(NamedTuple):
    k: int
    gains_of: Callable[[Array], Array] | None = None  # gives each label's inverse propensity
    by_sample: bool = False  # makes each sample a group, in their order
    keys: Array | None = None  # a rising number a sample, which goes into the high bits of its `n_true`


@lru_cache
def discounts(k: int) -> Array:
    return 1 / np.log2(np.arange(2, k + 2))


@lru_cache
def reciprocals(k: int) -> Array:
    return 1 / np.arange(1, k + 1)


def rounded(rank_weights: Array) -> Array:
    """The weights that moments are counted with. Their sums are exact, and so add up in any order."""
    return np.rint(rank_weights / WEIGHT_UNIT) * WEIGHT_UNIT


@lru_cache
def _rank_weights(k: int) -> tuple[Array, Array]:
    return rounded(discounts(k)), rounded(reciprocals(k))


def no_hits(k: int) -> RankHits:
    nothing = np.zeros(0, np.int64)
    return RankHits(nothing, nothing, None, np.zeros((0, k, 0)), np.zeros((0, k, 0)))


def merge_hits(parts: Sequence[RankHits]) -> RankHits:
    """Keeps the sums that all of one or more parts have."""
    parts = [part for part in parts if len(part.rows)] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    n_true = np.unique(np.concatenate([part.n_true for part in parts]))
    shape = len(n_true), parts[0].terms.shape[1]
    rows = np.zeros(len(n_true), np.int64)
    weights = np.zeros(len(n_true)) if any(part.weights is not None for part in parts) else None
    terms = np.zeros((*shape, min(part.terms.shape[2] for part in parts)))
    moments = np.zeros((*shape, min(part.moments.shape[2] for part in parts)))
    for part in parts:
        groups = slice(None) if len(part.n_true) == len(n_true) else n_true.searchsorted(part.n_true)
        rows[groups] += part.rows
        terms[groups] += part.terms[..., : terms.shape[2]]
        moments[groups] += part.moments[..., : moments.shape[2]]
        if weights is not None:
            weights[groups] += part.sizes
    return RankHits(n_true, rows, weights, terms, moments)


def without_repeats(hits: RankHits) -> RankHits:
    """Adds up the groups that have one `n_true`, and puts them in order."""
    if np.all(hits.n_true[1:] > hits.n_true[:-1]):
        return hits
    hits = hits.of_groups(stable_order(hits.n_true))
    starts = np.flatnonzero(np.diff(hits.n_true, prepend=-1))
    sums: list[Any] = [None if field is None else np.add.reduceat(field, starts) for field in hits[1:]]
    return RankHits(hits.n_true[starts], *sums)


def end_to_end(parts: Sequence[RankHits]) -> RankHits:
    """The groups of like parts, one after another."""
    return RankHits(*(None if each[0] is None else np.concatenate(each) for each in zip(*parts, strict=True)))  # type: ignore[arg-type]


def count_rankings(
    true: LabelLists, ranked: LabelLists, weights: Array | None, padding: Array | None, options: RankOptions
) -> RankHits:
    advice = "Pass 0/1 matrices to update_scores, or the true one as scipy.sparse.csr_array(y_true)."
    check_not_matrices({"y_true": true, "y_pred": ranked}, padding, advice)
    labels, (truth, rankings) = as_sets([true, ranked], padding, as_columns=False)

    def blocks(start: int, stop: int) -> list[RankedBlock]:
        return [RankedBlock(start, rankings.between(start, stop), None)]

    entries = len(truth.indices) + len(rankings.indices)
    hits, met_negative = _count(truth, labels, blocks, entries, weights, options)
    if padding is None and (met_negative or labels is not None):
        check_not_padded(true, "y_true")  # in a ranking, padding matches nothing or else repeats
    return hits


def count_top_scores(
    true: Indicators,
    labels: Array | None,
    scores: Scores | SparseScores,
    weights: Array | None,
    options: RankOptions,
    averages_ties: bool,
) -> RankHits:
    entries = scores.shape[0] * scores.shape[1]
    if isinstance(scores, SparseScores) and isinstance(true, Sets):
        entries = len(scores.entries.indices) + len(true.indices)

    def blocks(start: int, stop: int) -> Iterator[RankedBlock]:
        return rank_blocks(scores, start, stop, options.k, averages_ties)

    return _count(true, labels, blocks, entries, weights, options)[0]


def _count(
    true: Indicators,
    labels: Array | None,
    blocks: Callable[[int, int], Iterable[RankedBlock]],
    entries: int,
    weights: Array | None,
    options: RankOptions,
) -> tuple[RankHits, bool]:
    """The hits, and whether a true index was negative. Indices stand for `labels`, or else for themselves.

    `blocks` gives the rankings of a range of rows.
    """
    if weights is not None:
        check_finite(weights, "sample_weight")
    n_samples, gains_of, keys = true.shape[0], options.gains_of, options.keys
    step = min(max(1, BLOCK_ENTRIES * n_samples // (entries + 1) // (GAIN_COST if gains_of else 1)), 1 << 16)

    def add(counters: RankCounters, start: int, ranked: Sets, ties: Ties | None) -> None:
        stop, gains = start + ranked.shape[0], None
        truth = (
            true.between(start, stop)
            if isinstance(true, Sets)
            else sets_of_dense(true[start:stop], "y_true", start)
        )
        if gains_of:
            truth.check_bounds("y_true")
            first, last = truth.bounds[0], truth.bounds[-1]
            truth = Sets(truth.bounds - first, truth.indices[first:last], truth.width)
            gains = gains_of(truth.indices if labels is None else labels[truth.indices])
        weight = weights_between(weights, start, stop)
        counted = counters.count(
            *truth[:2], *ranked[:2], weight, gains, ties, None if keys is None else keys[start:stop]
        )
        if counted < stop - start:
            truth.check_bounds("y_true")
            _explain_repeat(ranked, counted, start, labels)

    def count(parts: Iterable[tuple[int, int]]) -> tuple[RankHits, bool]:
        counters = RankCounters(
            *_rank_weights(options.k),
            weights is not None,
            bool(gains_of),
            options.by_sample,
            keys is not None,
        )
        for first, last in parts:
            for start in range(first, last, step):
                for block in blocks(start, min(start + step, last)):
                    check_stop()
                    add(counters, *block)
        return RankHits(*counters.counts()), counters.met_negative

    # The parts are fixed, as for weights, so that sums of floats are the same on any number of threads.
    shares = share_rows(0, n_samples, step, True)
    parts, negatives = zip(*in_threads(count, shares, len(shares)), strict=True)
    hits = end_to_end(parts) if options.by_sample else merge_hits(parts)
    if weights is not None:
        check_sums(hits.sizes, weights)
    return hits, any(negatives)


def _explain_repeat(ranked: Sets, row: int, first_row: int, labels: Array | None) -> NoReturn:
    ranked.check_bounds("y_pred")
    named, times = np.unique(ranked.indices[ranked.bounds[row] : ranked.bounds[row + 1]], return_counts=True)
    for index in named[times > 1][:1]:
        label = brief(index if labels is None else labels[index])
        raise LabelError(
            f"The ranking at position {first_row + row} of y_pred names {label} more than once. Rank each "
            f"label once, or pass `padding={label}` if it only fills short rows."
        )
    raise ValueError(changed_input("y_pred"))
