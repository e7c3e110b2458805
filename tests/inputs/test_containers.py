"""pandas, Polars, Arrow and PyTorch columns against the plain twin."""

import enum
import tracemalloc
from collections import deque

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from plain import assert_counts, cells, noisy_labels

import fastf1

WORDS = ["", "cat", "a label of more than twelve bytes", "twelve bytes", "猫", "hen", "thirteen byte"]


def chunked(items, kind, *cuts):
    """ArrowSlices that are slices of a longer array."""
    whole = pa.array([items[0]] * 3 + items, kind)[3:]
    return pa.chunked_array([whole[a:b] for a, b in zip((0, *cuts), (*cuts, len(items)), strict=True)])


TEXT = {
    "list": list,
    "pandas": pd.Series,
    "pandas object": lambda x: pd.Series(x, dtype=object),
    "pandas python": lambda x: pd.Series(x, dtype="string[python]"),
    "categorical": lambda x: pd.Series(x, dtype="category"),
    "reordered": lambda x: pd.Categorical(x, ["unused", *WORDS]),
    "Polars": pl.Series,
    "Polars chunks": lambda x: pl.concat([pl.Series(x[:700]), pl.Series(["x", *x[700:]])[1:]], rechunk=False),
    "Polars Enum": lambda x: pl.Series(x, dtype=pl.Enum(WORDS)),
    "Polars Categorical": lambda x: pl.Series(x, dtype=pl.Categorical),
    "string": lambda x: chunked(x, pa.string(), 1, 1, 900),
    "large string": lambda x: chunked(x, pa.large_string(), 333),
    "string view": lambda x: chunked(x, pa.string_view(), 5, 1999),
    "a dictionary a chunk": lambda x: pa.chunked_array(
        [pa.array(x[i : i + 450]).dictionary_encode() for i in range(0, len(x), 450)]
    ),
    "repeated entries": lambda x: pa.DictionaryArray.from_arrays(
        [WORDS.index(w) + 7 * (i % 2) for i, w in enumerate(x)], [*WORDS, *WORDS, None]
    ),
}
NUMBERS = {
    "NumPy": np.array,
    "nullable": lambda x: pd.Series(x, dtype="UInt8"),
    "nullable float": lambda x: pd.Series(x, dtype="Float32"),
    "Arrow-backed": lambda x: pd.Series(x, dtype="int16[pyarrow]"),
    "categorical": lambda x: pd.Categorical(x, [6, 5, 4, 3, 2, 1, 0, 0.5]),
    "Polars": lambda x: pl.Series(x, dtype=pl.UInt64),
    "chunks": lambda x: chunked(x, pa.int32(), 7, 1500),
    "dictionary": lambda x: pa.array(x).dictionary_encode(),
}


@pytest.mark.usefixtures("each_thread_count")
@pytest.mark.parametrize(("forms", "classes"), [(TEXT, WORDS), (NUMBERS, range(7))], ids=["text", "numbers"])
def test_every_pair_of_containers(forms, classes):
    true, pred = ([classes[code] for code in side] for side in noisy_labels(2000, 7))
    expected, preds = cells(true, pred), [form(pred) for form in forms.values()]
    for form in forms.values():
        for other in preds:
            assert_counts(form(true), other, expected=expected)


def test_arrow_bits_and_times():
    true, pred = ((side > 0).tolist() for side in noisy_labels(99, 2))
    assert_counts(chunked(true, pa.bool_(), 3, 50), pl.Series(pred), expected=cells(true, pred))
    days = np.array(["2020-01-01", "1960-05-05"], "M8[D]")
    assert fastf1.accuracy_score(pa.array(days), pl.Series(days[[0, 0]].astype("M8[ms]"))) == 0.5


@pytest.mark.parametrize("form", [*TEXT.values(), *NUMBERS.values()], ids=[*TEXT, *NUMBERS])
def test_a_missing_label_is_an_error_with_its_position(form):
    if form is TEXT["repeated entries"]:
        column = pa.DictionaryArray.from_arrays([0] * 1234 + [1] * 766, ["cat", None])
    else:
        label = "cat" if form in TEXT.values() else 1
        column = form([label] * 1234 + [None] + [label] * 765)
    with pytest.raises(ValueError, match=r"y_true has a missing label.* at position 1234\b"):
        fastf1.f1_score(column, column, average="macro")


@pytest.mark.parametrize(
    "form",
    [
        np.asarray,
        pd.Series,
        pl.Series,
        pa.array,
        lambda x: x.astype(">i8"),
        lambda x: np.repeat(x, 2)[::2],
        lambda x: pd.Categorical(x),
        lambda x: pl.Series(x).cast(pl.String),
        lambda x: x.astype("U1"),
    ],
)
def test_no_full_size_copy(form):
    true, pred = map(form, noisy_labels(3_000_000, 5))
    fastf1.set_num_threads(1)
    tracemalloc.start()
    fastf1.f1_score(true, pred, average="macro")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_500_000


def test_tensors():
    torch = pytest.importorskip("torch", reason="PyTorch is too large to install for every test run")
    true, pred = noisy_labels(600, 5)
    assert_counts(
        torch.tensor(true).reshape(20, 30),
        torch.tensor(pred, dtype=torch.uint8).reshape(20, 30),
        expected=cells(true, pred),
    )
    with pytest.raises(TypeError, match="y_pred is a tensor on the meta device"):
        fastf1.f1_score([0, 1], torch.zeros(2, device="meta"))
    with pytest.raises(TypeError, match=r"y_pred\.to_dense\(\)"):
        fastf1.f1_score([0, 1], torch.ones(2).to_sparse())


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32", "float8_e4m3fn"])
@pytest.mark.parametrize("form", [lambda tensor: tensor, list], ids=["whole", "a list of scalars"])
def test_tensors_of_any_float_with_gradients(dtype, form):
    torch = pytest.importorskip("torch", reason="PyTorch is too large to install for every test run")
    true, pred, weights = (
        form(torch.tensor(values, requires_grad=True).to(getattr(torch, dtype)))
        for values in ([0.0, 1, 1], [0.0, 1, 0], [1, 1.5, 0.5])
    )
    assert fastf1.recall_score(true, pred, sample_weight=weights) == 0.75
    assert fastf1.Counts().update(true, pred, weights).tp.tolist() == [1, 1.5]


@pytest.mark.parametrize("form", [list, pd.Series, pl.Series, pa.array])
def test_advice_for_lists_tells_sets_from_tag_sequences(form):
    true, pred = form([["O", "B-PER"], ["O"]]), form([["B-PER", "O"], ["O"]])
    with pytest.raises(ValueError, match=r"set of labels.*update_sets.*tags.*SpanCounts or fastf1\.seqeval"):
        fastf1.f1_score(true, pred, average="micro")


@pytest.mark.parametrize(
    ("pred", "message"),
    [
        ([0.2, 0.9], r"y_pred holds 0\.2 at position 0.*probabilities"),
        ([0, 1, 1], "y_true has 2 samples and y_pred has 3"),
        (["0", "1"], "y_true holds numbers.*y_pred holds text"),
        ([[0.2, 0.8], [0.9, 0.1]], "argmax"),
        (pa.array([[0], [1]]), "update_sets"),
        (pl.Series([object(), object()]), "y_pred holds <object"),
    ],
)
def test_messages_name_the_argument_and_the_fix(pred, message):
    with pytest.raises(ValueError, match=message):
        fastf1.f1_score([0, 1], pred)


def test_numpy_does_not_get_to_change_a_label():
    class Pet(str, enum.Enum):
        cat, hen = "cat", "hen"

    assert fastf1.accuracy_score(deque([Pet.cat, Pet.hen]), ["cat", "cat"]) == 0.5
    assert fastf1.accuracy_score(deque([2**53 + 1, 1.0]), [2**53, 1]) == 0.5
    with pytest.raises(ValueError, match="round ids this large"):
        fastf1.Counts().update(pd.DataFrame({"a": [2**53 + 1], "b": [1.0]}), [[2**53, 1]])
