"""The one-pass mean against the formulas."""

import numpy as np
import pytest

from fastf1._kernels.means import mean_ratio
from fastf1._metrics import formulas

SUMS_IN_PIECES = np.lib.NumpyVersion(np.__version__) < "2.3.0"  # of 8,192 values


@pytest.mark.parametrize("ratio", [formulas.F1, formulas.PRECISION, formulas.JACCARD, formulas.f_beta(0.3)])
def test_it_gives_the_same_bits(ratio):
    rng = np.random.default_rng(0)
    for n in [*range(1, 300), 1000, 8193, 100_003]:
        counts = rng.integers(1, 10 ** rng.integers(1, 18), (3, n))
        for view in (counts, np.asfortranarray(counts)[:, ::-1]):
            expected = formulas.mean(formulas.class_scores(ratio, view, 0)[0])
            slack = 1e-15 if SUMS_IN_PIECES and n > 8192 else 0
            assert abs(mean_ratio(view, *ratio[1:]) - expected) <= slack


def test_it_leaves_special_cases_alone():
    ones = np.ones((3, 2), np.int64)
    undefined, cancelling = np.array([[1, 0], [1, 0], [0, 1]]), np.array([[1], [-1], [0]])
    for counts in (
        undefined,
        cancelling,
        ones[:, :0],
        ones[:2],
        ones[0],
        ones * 1.0,
        ones.astype(">i8"),
        None,
    ):
        assert mean_ratio(counts, 1, 0) is None
