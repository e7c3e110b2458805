"""The scores of ranked lists, from the sums at each rank of the samples with each number of true labels."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._engine import ranks
from .._engine.ranks import RankHits, discounts, reciprocals, rounded
from .._types import Array


class RankScore(NamedTuple):
    """A sample gains the sum of a term over its first k ranks, each at the rank's weight, over a divisor.

    The score is the mean of those gains. For propensities it is their sum over the sum of the ideal ones.
    """

    term: int
    moment: int
    rank_weights: Callable[[int], Array]
    divisors: Callable[[Array, int], Array]  # from the numbers of true labels, and k

    @property
    def is_normalised(self) -> bool:
        return self.term == ranks.GAIN

    def __call__(self, hits: RankHits, k: int, fill: float) -> float:
        numerator, denominator = (part.sum() for part in self.fractions(hits, k, fill))
        return float(numerator / denominator) if denominator else fill

    def fractions(self, hits: RankHits, k: int, fill: float) -> tuple[Array, Array]:
        """What each group adds to the score's numerator and to its denominator.

        A sample whose divisor is 0 scores `fill`, or is left out if that is NaN.
        """
        divisors = self.divisors(hits.n_true, k)
        is_defined, filled = divisors > 0, hits.sizes * (fill == 1.0)

        def gains(term: int) -> Array:
            sums = hits.terms[:, :k, term] @ self.rank_weights(k)
            return np.where(is_defined, sums / np.where(is_defined, divisors, 1), filled)

        if self.is_normalised:
            return gains(ranks.GAIN), gains(ranks.IDEAL_GAIN)
        return gains(self.term), hits.sizes * (is_defined | (not math.isnan(fill)))

    def squared_error(self, hits: RankHits, k: int, fill: float) -> float:
        """The score's squared standard error, by the delta method, for samples without weights."""
        # The squares are of rounded weights. So is this score, or the difference would be mostly rounding.
        weights = rounded(self.rank_weights(k))
        fractions = self._replace(rank_weights=lambda k: weights).fractions(hits, k, fill)
        numerator, denominator = (part.sum() for part in fractions)
        divisors = self.divisors(hits.n_true, k)
        is_defined = divisors > 0
        moments = hits.moments[is_defined, :k, self.moment : self.moment + (3 if self.is_normalised else 1)]
        sums = divisors[is_defined] ** -2.0 @ (weights @ moments) + hits.rows[~is_defined].sum() * (fill == 1)
        squares, products, ideal_squares = sums if self.is_normalised else (sums[0], numerator, denominator)
        score = numerator / denominator
        return float((squares - 2 * score * products + score**2 * ideal_squares) / denominator**2)


def _k(n_true: Array, k: int) -> Array:
    return np.full(len(n_true), k)


def _ideal_dcg(n_true: Array, k: int) -> Array:
    return np.concatenate([[0], np.cumsum(discounts(k))])[np.minimum(n_true, k)]


PRECISION = RankScore(ranks.HIT, ranks.OF_HITS, np.ones, _k)
RECALL = RankScore(ranks.HIT, ranks.OF_HITS, np.ones, lambda n_true, k: n_true)
NDCG = RankScore(ranks.HIT, ranks.OF_DCG, discounts, _ideal_dcg)
MRR = RankScore(ranks.FIRST_HIT, ranks.OF_RECIPROCAL_RANK, reciprocals, lambda n_true, k: np.sign(n_true))
MAP = RankScore(ranks.HITS_SO_FAR, ranks.OF_PRECISIONS, reciprocals, np.minimum)
PSP = RankScore(ranks.GAIN, ranks.OF_PSP, np.ones, _k)
PSNDCG = RankScore(ranks.GAIN, ranks.OF_PSDCG, discounts, _ideal_dcg)
