"""Every container of scores gives the same numbers, and the large ones are not copied."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fastf1._inputs.scores import read_scores, to_numbers

MATRIX = np.arange(24, dtype=np.float32).reshape(8, 3) / 4 - 2
FIXED = pa.FixedSizeListArray.from_arrays(MATRIX.reshape(-1), 3)
IN_PLACE = {
    "array": MATRIX,
    "fixed-size lists": FIXED,
    "chunks": pa.chunked_array([FIXED[:3], FIXED[3:3], FIXED[3:]]),
    "lists": pa.ListArray.from_arrays(np.arange(0, 25, 3, dtype=np.int32), FIXED.values),
    "large lists": pa.LargeListArray.from_arrays(np.arange(0, 25, 3), FIXED.values),
    "pandas, Arrow-backed": pd.Series(pd.arrays.ArrowExtensionArray(FIXED)),
}
CONVERTED = {
    "nested lists": MATRIX.tolist(),
    "big-endian": MATRIX.astype(">f4"),
    "long double": MATRIX.astype(np.longdouble),
    "pandas frame": pd.DataFrame(MATRIX),
    "pandas lists": pd.Series(list(MATRIX)),
    "Polars frame": pl.DataFrame(MATRIX),
    "Polars arrays": pl.Series(MATRIX),
    "Polars lists": pl.Series(MATRIX.tolist()),
}


@pytest.mark.parametrize("kind", IN_PLACE | CONVERTED)
def test_containers(kind):
    scores = read_scores((IN_PLACE | CONVERTED)[kind])
    assert scores.shape == MATRIX.shape
    np.testing.assert_array_equal(scores.to_numpy(), MATRIX)
    blocks = list(scores.blocks(1, 7, max_rows=4))
    np.testing.assert_array_equal(np.concatenate([block for _, block in blocks]), MATRIX[1:7])
    for row, block in blocks:
        assert len(block) <= 4 and block[0, 0] == MATRIX[row, 0]
        assert kind not in IN_PLACE or np.shares_memory(block, MATRIX)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_tensors_are_read_in_place_and_cut_where_pytorch_cuts(dtype):
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(MATRIX, dtype=getattr(torch, dtype), requires_grad=True).T
    scores = read_scores(tensor)
    assert scores.chunks[0].ctypes.data == tensor.data_ptr()
    np.testing.assert_array_equal(scores.to_numpy(), MATRIX.T)
    thresholds = [0.7, -0.3, 1e-3, 1.00390625, 1.01171875, 1e300, -np.inf]
    expected = torch.tensor(thresholds, dtype=torch.float64).to(tensor.dtype)
    assert scores.rounded(thresholds).tolist() == expected.tolist()


def test_integers_are_converted_a_block_at_a_time():
    blocks = [block for _, block in read_scores(np.ones((100_000, 2), np.uint16)).blocks()]
    assert len(blocks) > 1 and all(to_numbers(block).dtype == np.float64 for block in blocks)


@pytest.mark.parametrize(
    ("data", "position"),
    [
        ([0.5, np.nan], "1"),
        (np.array([[0, 1], [np.nan, np.nan]], np.float16).T, r"\(0, 1\)"),
        (pa.chunked_array([[[0.0, 1.0]], [[1.0, 0.0], [1.0, None]]]), r"\(2, 1\)"),
        (pa.chunked_array([[[0.0, 1.0]], [[1.0, 0.0], None]]), "2"),
        (pd.Series([0.5, 0.1, None], dtype="Float64"), "2"),
    ],
)
def test_nan_has_its_position(data, position):
    with pytest.raises(ValueError, match=f"y_score holds NaN or a missing value at position {position}"):
        read_scores(data).explain_nan()


@pytest.mark.parametrize(
    "container", [list, pa.array, pd.Series, pl.Series, lambda rows: pa.chunked_array([rows[:2], rows[2:]])]
)
def test_rows_of_unequal_length(container):
    with pytest.raises(ValueError, match=r"y_score has .* of one length"):
        read_scores(container([[0.1, 0.9], [0.5, 0.5], [1.0]]))
