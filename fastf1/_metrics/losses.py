"""The formulas of probabilities. Each takes loss tables along the last two axes."""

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


def calibration_noise(table: Array, n_samples: int) -> float:
    """About the calibration error that so many samples of a perfectly calibrated model would show."""
    weights, probabilities, _ = table[1:].T / table[0, 0]
    variances = probabilities * np.maximum(weights - probabilities, 0) / np.maximum(weights, 1e-300)
    return float(np.sqrt(2 / np.pi * variances / n_samples).sum())
