"""The difference between two models' scores on the same samples, with its limits and its p-value."""

from __future__ import annotations

import math
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from .._metrics.formulas import mean
from .._metrics.scoring import Scoring
from .._types import Array
from .draws import Statistic
from .resampling import MIN_OUTCOMES, Bootstrap, unbiased


class Difference(NamedTuple):
    """Its limits are those of b - a. For a score by class, the numbers are arrays."""

    a: Any
    b: Any
    low: Any
    high: Any
    p_value: Any
    standard_error: Any
    degrees_of_freedom: float  # of that error

    def widened(self, confidence: float, n_intervals: int) -> tuple[Any, Any]:
        """Limits that hold for so many differences at once, by Bonferroni's rule.

        They are stretched from the plain ones, as resamples are too few to show so far a tail.
        """
        if n_intervals == 1:
            return self.low, self.high
        tail, degrees = (1 - confidence) / 2, self.degrees_of_freedom
        stretch = t_quantile(tail / n_intervals, degrees) / t_quantile(tail, degrees)
        centre, margin = (self.high + self.low) / 2, stretch * (self.high - self.low) / 2
        return centre - margin, centre + margin

    def beyond_doubt(self, confidence: float, n_intervals: int) -> tuple[Any, Any]:
        """Limits in place of ones that cannot be trusted: twice as wide, so only a gross change shows."""
        if self.degrees_of_freedom < 2:  # as with a single positive, whose variance is taken for 0
            return self.low - math.inf, self.high + math.inf
        tail = (1 - confidence) / 2 / n_intervals
        margin = 2 * t_quantile(tail, self.degrees_of_freedom) * self.standard_error
        return self.b - self.a - margin, self.b - self.a + margin


def t_quantile(tail: float, degrees: float) -> float:
    """Student's upper quantile, by Wallace's (1959) approximation, which errs by under 1% from 10 degrees."""
    z = -NormalDist().inv_cdf(tail)
    if degrees == math.inf:
        return z
    return math.sqrt(degrees * math.expm1((z * (8 * degrees + 3) / (8 * degrees + 1)) ** 2 / degrees))


def _two_tails(t: float, degrees: float) -> float:
    if degrees != math.inf:
        t = math.sqrt(degrees * math.log1p(t * t / degrees)) * (8 * degrees + 1) / (8 * degrees + 3)
    return math.erfc(abs(t) / math.sqrt(2))


def check_differing(n_differing: int, unit: str, bootstrap: Bootstrap) -> None:
    """Hits and misses may be rare for either model alone: what must not be rare is their disagreement."""
    if 0 < n_differing < MIN_OUTCOMES:
        bootstrap.doubt(
            f"The models differ on only {n_differing} {unit}, too few for the interval and the p-value to be "
            "trusted.",
            is_too_small=False,
        )


def from_variance(a: float, b: float, variance: float, degrees: float, confidence: float) -> Difference:
    error = math.sqrt(variance)
    margin = t_quantile((1 - confidence) / 2, degrees) * error
    p_value = _two_tails((b - a) / error, degrees) if error else float(math.isclose(a, b, abs_tol=1e-15))
    return Difference(a, b, b - a - margin, b - a + margin, p_value, error, degrees)


def from_resamples(
    a: Statistic, b: Statistic, sizes: Array, scoring: Scoring, bootstrap: Bootstrap
) -> Difference:
    """A paired bootstrap. `sizes` says how many alike units each one stands for."""
    first, second = (statistic(sizes[np.newaxis])[..., 0][()] for statistic in (a, b))
    difference, values, n_units = second - first, bootstrap.resample(sizes, b.minus(a)), int(sizes.sum())
    if not scoring.is_per_class:
        bootstrap.check_resamples(values if difference == difference else np.array([np.nan]), scoring)
    # Resamples of few units spread too little, as a normal distribution does beside Student's.
    tail, degrees = (1 - bootstrap.confidence) / 2, max(n_units - 1, 1)
    stretch = math.sqrt(n_units / degrees) * t_quantile(tail, degrees) / t_quantile(tail, math.inf)
    deviations = values - np.expand_dims(mean(values), -1)
    values, error = values + (stretch - 1) * deviations, np.sqrt(mean(deviations**2))
    span = scoring.metric.range[1] - scoring.metric.range[0]
    low, high = bootstrap.limits(difference, values, (-span, span))
    return Difference(first, second, low, high, _p_value(difference, values), error, degrees)


def _p_value(difference: Any, values: Array) -> Any:
    """One minus the confidence at which the interval just reaches zero."""
    moved = unbiased(difference, values) * np.sign(np.expand_dims(difference, -1))
    n_beyond, n_defined = ((moved <= bound).sum(axis=-1) for bound in (1e-15, math.inf))
    return np.minimum(1.0, 2 * (n_beyond + 1) / (n_defined + 1))
