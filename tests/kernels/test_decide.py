"""The kernels that decide scores, against NumPy, in every type and layout."""

import numpy as np
import pytest

from fastf1._inputs.scores import to_numbers
from fastf1._kernels import decide
from fastf1._kernels.floats import BFLOAT16

pytestmark = pytest.mark.usefixtures("each_instruction_set")
TYPES = ["float16", "bfloat16", "float32", "float64"]
LAYOUTS = {
    "rows": lambda scores: scores,
    "columns": np.asfortranarray,
    "backwards": lambda scores: scores[::-1, ::-1].copy()[::-1, ::-1],
    "rows backwards": lambda scores: scores[::-1].copy()[::-1],
    "gaps": lambda scores: np.concatenate([scores, scores], axis=1)[:, : scores.shape[1]],
    "steps": lambda scores: scores.repeat(2, axis=1)[:, ::2],
}


def stored(values, dtype):
    if dtype == "bfloat16":
        return (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16).view(BFLOAT16)
    return values.astype(dtype)


def tied_scores(rng, shape):
    """Few distinct values, of which every type holds each, with both zeros among them."""
    return rng.integers(0, max(shape[-1] // 8, 2) % 60 + 1, shape) * rng.choice([-0.25, 0.25], shape)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_against_numpy(dtype, layout):
    rng = np.random.default_rng(0)
    for width in [*range(1, 10), 19, 100, 257]:
        for rows in (1, 8, 9, 77, 1100 if width < 6 else 130):
            values, true = tied_scores(rng, (rows, width)), rng.integers(0, width, rows)
            scores = LAYOUTS[layout](stored(values, dtype))
            order = np.argsort(values, axis=1, kind="stable")[:, ::-1]
            for k in (1, 3):
                expected = (order[:, :k] == true[:, None]).any(axis=1)
                assert np.array_equal(decide.among_top(scores, true, k), expected)
            values[rng.random(values.shape) < 0.3] = -np.inf
            values[rng.random(values.shape) < 0.01] = np.inf
            scores, start = LAYOUTS[layout](stored(values, dtype)), rows // 3
            assert np.array_equal(decide.greatest(scores, 0, rows)[0], values.argmax(axis=1))
            assert decide.greatest(scores, 0, rows)[1] == (values == -np.inf).all(axis=1).any()
            assert np.array_equal(decide.greatest(scores, start, rows)[0], values[start:].argmax(axis=1))
            assert np.array_equal(decide.positives(scores, start, rows, 0.25), values[start:, 0] >= 0.25)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("width", [32, 47, 256, 257, 272, 600])
def test_one_greatest_score_or_one_nan_at_each_place_of_a_long_row(dtype, width):
    values = np.random.default_rng(2).integers(-60, 60, (width, width)) / 4
    np.fill_diagonal(values, 16)
    for row, expected in zip(stored(values, dtype), range(width), strict=True):
        assert decide.greatest(row[np.newaxis], 0, 1)[0].tolist() == [expected]
    np.fill_diagonal(values, np.nan)
    assert all(decide.greatest(row[np.newaxis], 0, 1)[0] is None for row in stored(values, dtype))


def test_any_axes():
    rng = np.random.default_rng(1)
    for _ in range(200):
        shape = rng.choice([1, 2, 3, 5, 12], rng.integers(2, 6))
        scores = stored(tied_scores(rng, shape), rng.choice(TYPES)).transpose(rng.permutation(len(shape)))
        scores = scores[tuple(slice(None, None, rng.choice([1, 1, 1, 2, -1])) for _ in shape)]
        if rng.random() < 0.2:
            scores = np.broadcast_to(scores, (3, *scores.shape))
        expected = to_numbers(scores).argmax(axis=-1).reshape(-1)
        start, stop = np.sort(rng.integers(0, len(expected) + 1, 2))
        assert np.array_equal(decide.greatest(scores, start, stop)[0], expected[start:stop])


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("layout", ["rows", "columns"])
@pytest.mark.parametrize("width", [1, 2, 3, 4, 7, 33])
def test_a_bad_score_is_met_wherever_it_lies(dtype, layout, width):
    true = np.zeros(19, np.int8)
    for row, column in np.ndindex(19, width):
        for bad in (np.nan, -np.nan, np.inf, -np.inf):
            values = np.zeros((19, width))
            values[row, column] = bad
            scores = LAYOUTS[layout](stored(values, dtype))
            assert decide.among_top(scores, true, 1) is None
            assert (decide.greatest(scores, 0, 19)[0] is None) == np.isnan(bad)
            assert (decide.positives(scores, 0, 19, 0) is None) == (np.isnan(bad) and column == 0)
            assert decide.greatest(scores, 0, row)[0] is not None


@pytest.mark.parametrize("bad", [-1, 3, 2**32, -(2**63), 0.5, np.nan])
def test_a_class_is_checked_before_it_is_an_index(bad):
    assert decide.among_top(np.zeros((20, 3), np.float32), np.array([0] * 19 + [bad]), 1) is None


@pytest.mark.parametrize(
    ("shape", "start", "stop"),
    [((4,), 0, 1), ((4, 0), 0, 1), ((4, 2), -1, 2), ((4, 2), 0, 5), ((4, 2), 3, 2)],
)
def test_rows_outside_the_scores_are_refused(shape, start, stop):
    with pytest.raises(ValueError):
        decide.greatest(np.zeros(shape), start, stop)


@pytest.mark.parametrize("dtype", ["i1", "u1", ">i2", "u4", "i8", "u8"])
@pytest.mark.parametrize(("last", "is_column"), [(4, True), (5, False), (-1, False)])
def test_columns_are_copied_and_checked(dtype, last, is_column):
    labels = np.array([0, 9, 3, 9] * 20 + [last]).astype(dtype)[::2]
    for given in (labels, labels.copy()):
        copy, are_columns = decide.copy_columns(given, 5)
        assert (copy.tolist(), are_columns) == (labels.astype(np.int64).tolist(), is_column)
        assert not np.shares_memory(copy, given)
