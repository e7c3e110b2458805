"""The scores of ranked lists, from the hits at each rank of the samples with each number of true labels."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._engine.ranks import discounts
from .._types import Array


class RankScore(NamedTuple):
    """The mean over samples of what their hits in the first k ranks gain, over a divisor."""

    discounted: bool  # whether a hit gains the discount of its rank, and not 1
    divisors: Callable[[Array, int], Array]  # from the numbers of true labels, and k

    def __call__(self, hits: Array, amounts: Array, n_true: Array, fill: float = 0.0) -> Any:
        """`hits` has the axes (..., n_true, k), and `amounts` of samples the axes (..., n_true).

        A sample whose divisor is 0 scores `fill`, or is left out if that is NaN.
        """
        k = hits.shape[-1]
        gains, divisors = (
            hits @ discounts(k) if self.discounted else hits.sum(axis=-1),
            self.divisors(n_true, k),
        )
        defined = divisors > 0
        total = (gains[..., defined] / divisors[defined]).sum(axis=-1)
        if np.isnan(fill):
            amounts = amounts[..., defined]
        else:
            total = total + fill * amounts[..., ~defined].sum(axis=-1)
        with np.errstate(invalid="ignore", divide="ignore"):
            return total / amounts.sum(axis=-1)


def _ideal_gains(n_true: Array, k: int) -> Array:
    return np.concatenate([[0], np.cumsum(discounts(k))])[np.minimum(n_true, k)]


PRECISION = RankScore(False, lambda n_true, k: np.full(len(n_true), k))
RECALL = RankScore(False, lambda n_true, k: n_true)
NDCG = RankScore(True, _ideal_gains)
