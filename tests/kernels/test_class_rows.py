import numpy as np
import pytest

from fastf1._kernels.class_rows import checked_copies, normalise

TRUE, SCORES = np.arange(37) % 5, np.random.default_rng(0).random((37, 5))


@pytest.mark.parametrize("dtype", ["<f4", "<f8", ">f4"])
@pytest.mark.parametrize("labels", ["i1", "<i8", ">i4"])
def test_copies_are_packed_and_native(labels, dtype):
    given = TRUE.astype(labels)[::-1], np.asfortranarray(SCORES.astype(dtype))[::-1]
    for copy, array in zip(checked_copies(*given, 0, 1), given, strict=True):
        assert np.array_equal(copy, array) and not np.shares_memory(copy, array)
        assert copy.flags.c_contiguous and copy.dtype.isnative


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_bad_value_is_found_anywhere(dtype):
    for place in range(SCORES.size):
        for bad in (np.nan, -1e-30, 1.000001):
            scores = SCORES.astype(dtype)
            scores.flat[place] = bad
            assert checked_copies(TRUE, scores, 0, 1) is None
    for row in range(len(TRUE)):
        for bad in (-1, 5):
            assert (
                checked_copies(np.where(np.arange(37) == row, bad, TRUE), SCORES.astype(dtype), 0, 1) is None
            )


def test_other_shapes_and_types_are_left_to_the_caller():
    others = [(TRUE[1:], SCORES), (TRUE * 1.0, SCORES), (TRUE, SCORES[:, 0]), (TRUE * 0, SCORES[:, :1])]
    for true, scores in [*others, (TRUE[:, None], SCORES), (TRUE, SCORES.astype(np.float16))]:
        assert checked_copies(true, scores, 0, 1) is None


def test_rows_are_divided_by_their_sums():
    values = SCORES.copy()
    np.testing.assert_allclose(normalise(values), SCORES.sum(axis=1), rtol=1e-15)
    np.testing.assert_allclose(values, SCORES / SCORES.sum(axis=1, keepdims=True), rtol=1e-15)
