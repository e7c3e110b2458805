import numpy as np
import pytest

from fastf1._kernels.lines import line_offsets


@pytest.mark.parametrize("share", [0, 0.05, 0.5, 1])
def test_line_offsets(share):
    rng = np.random.default_rng(0)
    for size in (*range(260), 10_000):
        text = np.where(rng.random(size) < share, 10, rng.integers(11, 256, size)).astype(np.uint8)
        assert line_offsets(text.tobytes()).tolist() == [0, *(np.flatnonzero(text == 10) + 1)]
