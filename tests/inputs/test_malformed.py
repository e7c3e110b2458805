"""Seeded fuzzing of buffers that other libraries hand us. Raise FASTF1_FUZZ_RUNS for a longer run."""

import numpy as np
import pyarrow as pa
import pytest
from plain import FUZZ_RUNS, noisy_indicators
from scipy import sparse

import fastf1

ODD = [-(2**31), -2, -1, 0, 1, 2, 3, 7, 8, 13, 40, 1000, 2**31 - 1]


def corrupt(array, rng):
    array[rng.integers(len(array), size=2)] = rng.choice(ODD, 2)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr"])
def test_sparse_buffers(form):
    rng, (true, pred) = np.random.default_rng(0), noisy_indicators(12, 8)
    refused = 0
    for _ in range(FUZZ_RUNS):
        matrix = sparse.coo_array(true).asformat(form)
        corrupt(getattr(matrix, rng.choice(["row", "col"] if form == "coo" else ["indptr", "indices"])), rng)
        try:
            counts = fastf1.MultilabelCounts().update(matrix, pred)
        except ValueError as error:
            assert "y_true is malformed" in str(error)
            refused += 1
        else:
            assert counts.tp.tolist() == ((matrix.astype(int).toarray() > 0) & pred).sum(axis=0).tolist()
    assert refused > FUZZ_RUNS / 3


def arrow_over(kind, numbers):
    """An array over memory that can be changed after Arrow has checked it."""
    text, buffer = pa.py_buffer(b"a label long enough for a buffer of its own"), pa.py_buffer(numbers)
    if kind == "string":
        numbers[:9] = range(0, 45, 5)
        return pa.Array.from_buffers(pa.string(), 8, [None, buffer, text]), numbers[:8]
    if kind == "view":
        numbers[:] = [20, 0, 0, 3] * 8
        return pa.Array.from_buffers(pa.string_view(), 8, [None, buffer, text]), numbers
    if kind == "dictionary":
        codes = pa.Array.from_buffers(pa.int32(), 8, [None, buffer])
        return pa.DictionaryArray.from_arrays(codes, ["a", "b", "c"]), numbers[:8]
    if kind == "nested dictionary":
        inner, codes = arrow_over("dictionary", numbers)
        return pa.DictionaryArray.from_arrays(pa.array(range(8)), inner), codes
    if kind == "runs":
        numbers[:4] = 1, 3, 7, 8
        ends = pa.Array.from_buffers(pa.int32(), 4, [None, buffer])
        return pa.RunEndEncodedArray.from_arrays(ends, list("abca")), numbers[:4]
    if kind == "list view":
        numbers[:16] = [*range(8), *[1] * 8]
        buffers = [None, buffer, buffer[32:]]
        views = pa.Array.from_buffers(pa.list_view(pa.int64()), 8, buffers, children=[pa.array(range(8))])
        return views, numbers[:16]
    numbers[:9] = range(9)
    return pa.Array.from_buffers(
        pa.list_(pa.int64()), 8, [None, buffer], children=[pa.array(range(8))]
    ), numbers[:9]


# The interface gives the size of a string buffer only by its last offset, so that one must be trusted.
@pytest.mark.parametrize(
    "kind", ["string", "view", "dictionary", "nested dictionary", "runs", "list", "list view"]
)
def test_arrow_buffers(kind):
    rng, refused = np.random.default_rng(0), 0
    for _ in range(FUZZ_RUNS):
        array, numbers = arrow_over(kind, np.zeros(32, np.int32))
        corrupt(numbers, rng)
        update = fastf1.MultilabelCounts().update_sets if "list" in kind else fastf1.Counts().update
        try:
            counts = update(array, array)
        except ValueError:
            refused += 1
        else:
            assert (counts.n_samples, counts.fp.sum()) == (8, 0)
    assert refused > FUZZ_RUNS / 4


@pytest.mark.parametrize("form", ["csr", "csc", "bsr"])
def test_pointers_whose_differences_wrap_around(form):
    eye = np.eye(8, dtype=bool)
    matrix = sparse.bsr_array(eye, blocksize=(1, 1)).asformat(form)
    matrix.indptr[2:4] = 2**31 - 1, -2
    with pytest.raises(ValueError, match="y_true is malformed"):
        fastf1.MultilabelCounts().update(matrix, eye)
