import numpy as np
import pytest

from fastf1._kernels.bootstrap import WINDOW, resampled_sums


@pytest.mark.parametrize("n_resamples", [1, 15, 16, 50])
def test_against_a_matrix_product(n_resamples):
    rng = np.random.default_rng(n_resamples)
    matrix = rng.integers(0, 3, (7, 40)).astype(float)  # slots by units
    slots, units = map(np.ascontiguousarray, matrix.nonzero())
    draws, starts = rng.poisson(1, 100 + n_resamples + WINDOW).astype(float), rng.integers(0, 101, 40)
    sums = resampled_sums(
        slots.searchsorted(np.arange(8)), units, matrix[slots, units], draws, starts, n_resamples
    )
    assert np.array_equal(sums, draws[starts + np.arange(n_resamples)[:, None]] @ matrix.T)


@pytest.mark.parametrize(
    ("bounds", "unit", "start"),
    [([0, 2], 0, 0), ([-1, 1], 0, 0), ([0, 1], 1, 0), ([0, 1], 0, 1), ([0, 1], 0, -1)],
)
def test_indices_are_checked(bounds, unit, start):
    with pytest.raises(IndexError):
        resampled_sums(
            np.array(bounds), np.array([unit]), np.ones(1), np.ones(1 + WINDOW), np.array([start]), 1
        )
