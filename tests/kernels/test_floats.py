"""Every half-precision value widens to the float32 that it stands for."""

import numpy as np
import pytest

from fastf1._kernels.floats import BFLOAT16, widen

EVERY_VALUE = np.arange(1 << 16, dtype=np.uint16)


@pytest.mark.usefixtures("each_instruction_set")
@pytest.mark.parametrize("part", [slice(None), slice(3, None), slice(None, None, -3), slice(0)])
def test_widening(part):
    bits = EVERY_VALUE[part]
    with np.errstate(invalid="ignore"):  # on Arm, NumPy's cast warns of a signalling NaN
        expected = bits.view(np.float16).astype(np.float32)
    np.testing.assert_array_equal(widen(bits.view(np.float16)), expected)
    np.testing.assert_array_equal(widen(bits.view(BFLOAT16)), (bits.astype(np.uint32) << 16).view(np.float32))


@pytest.mark.parametrize("scores", [EVERY_VALUE, np.ones(2), np.ones(2, ">f2"), np.ones((2, 2), "f2"), None])
def test_other_arrays_are_refused(scores):
    with pytest.raises((TypeError, ValueError)):
        widen(scores)
