"""The formulas of probabilities. Each takes loss tables along the last two axes."""

import math
from typing import Any

import numpy as np

from .._types import Array


def _mean(total: Array, table: Array) -> Any:
    with np.errstate(divide="ignore", invalid="ignore"):
        return total / table[..., 0, 0]


def log_loss(table: Array) -> Any:
    return _mean(table[..., 0, 1], table)


def brier_score(table: Array) -> Any:
    return _mean(table[..., 0, 2], table)


def calibration_error(table: Array) -> Any:
    """The mean, over the samples, of how far their bin's probability is from its share of outcomes."""
    return _mean(np.abs(table[..., 1:, 1] - table[..., 1:, 2]).sum(axis=-1), table)


def calibration_curve(table: Array) -> tuple[Array, Array]:
    """The share of outcomes and the mean probability in each bin that has any weight."""
    weights, probabilities, outcomes = table[1:][table[1:, 0] > 0].T
    return outcomes / weights, probabilities / weights


def calibration_bias(gaps: Array, errors: Array) -> float:
    """About the most that noise adds to the sum of the bins' absolute gaps, given their standard errors.

    Noise adds most to a gap near zero, so each is taken to be two errors nearer to it than it was found.
    """
    bias = 0.0
    for gap, error in zip(gaps[errors > 0].tolist(), errors[errors > 0].tolist(), strict=True):
        z = max(abs(gap) / error - 2, 0)
        bias += error * (math.sqrt(2 / math.pi) * math.exp(-z * z / 2) - z * math.erfc(z / math.sqrt(2)))
    return bias
