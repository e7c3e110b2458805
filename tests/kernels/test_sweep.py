import numpy as np
import pytest

from fastf1._engine.sweep import sweep, sweep_in_order


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "i2", "?", ">f8"])
def test_the_merge_agrees_with_the_plain_sweep(dtype):
    rng = np.random.default_rng(0)
    for _ in range(200):
        n = rng.integers(1, 60)
        scores = (rng.integers(-6, 6, n) / rng.choice([1, 3])).astype(dtype)
        positive = rng.random(n) < rng.choice([0, 0.3, 1])
        expected = sweep_in_order(positive, scores, None)
        gains = np.diff(expected.tp, prepend=0) > 0
        for only_gains, kept in ((False, slice(None)), (True, gains)):
            for found, wanted in zip(sweep(positive, scores, None, only_gains), expected, strict=True):
                np.testing.assert_array_equal(found, wanted[kept], strict=True)
