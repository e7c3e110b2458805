"""The corners where scikit-learn is odd but not wrong, and we follow it."""

import array
import enum
import itertools
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from oracle import IS_1_10, OF_LABELS, assert_same
from scipy import sparse
from sklearn import exceptions

import fastf1

TRUE, PRED = [0, 1, 2, 2, 1, 0], [0, 2, 2, 2, 1, 1]
MATRIX = np.array([[1, 0, 1], [0, 1, 1]])
Digit = enum.IntEnum("Digit", "zero one two", start=0)

CONTAINERS = {
    "tuple": tuple,
    "array.array": lambda x: array.array("h", x),
    "IntEnum": lambda x: [Digit(i) for i in x],
    "column": lambda x: np.array(x)[:, None],
    "nested column": lambda x: [[i] for i in x],
    "big-endian": lambda x: np.array(x, ">i4"),
    "float16": lambda x: np.array(x, "f2"),
    "bool": lambda x: np.array(x, bool),
    "dates": lambda x: np.array(x, "M8[D]"),
    "durations": lambda x: np.array(x, "m8[s]"),
    "high uint64": lambda x: np.array(x, "u8") + np.uint64(2**63),
    "object text": lambda x: np.array([str(i) for i in x], object),
    "text with a number": lambda x: ["a" if i else 1 for i in x],
    "Series": lambda x: pd.Series(x, index=np.arange(len(x))[::-1]),
    "one-column frame": lambda x: pd.DataFrame({"y": x}),
    "nullable": lambda x: pd.Series(x, dtype="Int64"),
    "nullable bool": lambda x: pd.Series(np.array(x, bool), dtype="boolean"),
    "Arrow-backed": lambda x: pd.Series(x, dtype="int64[pyarrow]"),
    "pandas text": lambda x: pd.Series(map(str, x)),
    "Categorical": lambda x: pd.Series(pd.Categorical(x, [5, 2, 1, 0])),
    "Polars": pl.Series,
    "Polars frame": lambda x: pl.DataFrame({"y": x}),
    "Enum": lambda x: pl.Series([str(i) for i in x], dtype=pl.Enum(["2", "9", "1", "0"])),
    "Arrow": pa.array,
    "dictionary": lambda x: pa.array([str(2 - i) for i in x]).dictionary_encode(),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_containers(container):
    true, pred = map(CONTAINERS[container], (TRUE, PRED))
    names = ["classification_report", "confusion_matrix", "matthews_corrcoef"]
    if container == "durations" and IS_1_10:
        names = ["confusion_matrix"]  # the others fail there
    for name in names:
        assert assert_same(name, true, pred)


BAD_LABELS = [
    [0.5, 1],
    [np.nan, 1],
    [np.inf, 1],
    [1e19, 1],
    [1j, 1],
    [0, None],
    [2**70, 1],
    [[0], [0, 1]],
    [0],
    [0, 1, 1],
    np.zeros((2, 2, 2)),
    [[0, 1], [2, 3]],
    [[0, 1], [1, 0]],
    np.array(["a", "b"]),
    np.array(1),
    1,
    "01",
    None,
    {0, 1},
    np.array(["a", None], object),
    np.array(["a", 1], object),
    pd.Series([0, None], dtype="Int64"),
    pl.Series([0, None]),
    pl.Series(["a", None]),
    sparse.csr_array([[0], [1]]),
]


@pytest.mark.parametrize("bad", BAD_LABELS, ids=lambda bad: " ".join(repr(bad).split())[:40])
def test_bad_labels(bad):
    for name in ("f1_score", "accuracy_score", "confusion_matrix"):
        assert not assert_same(name, [0, 1], bad)


@pytest.mark.parametrize("name", OF_LABELS)
def test_bad_sizes_and_weights(name):
    options = {"beta": 2} if name == "fbeta_score" else {}
    assert not assert_same(name, [], [], **options)
    assert not assert_same(name, iter([0, 1]), [0, 1], **options)
    for weights in ([0, 0], [1, np.nan], [1, np.inf], [1], [[1], [1]], 2):
        assert not assert_same(name, [0, 1], [0, 1], sample_weight=weights, **options)


CALLS = [
    *(("f1_score", TRUE, PRED, {"labels": [], "average": average}) for average in (None, "macro", "micro")),
    *(("f1_score", [0, 1], [0, 1], {"pos_label": label}) for label in (None, "1", 1.0, True, 2, [1])),
    *(("f1_score", ["a"], ["a"], {"pos_label": label}) for label in (None, 1, "a")),
    *(("f1_score", [0, 0], [0, 0], {"zero_division": value}) for value in (True, np.float64(1), 0.5, "nan")),
    *(("fbeta_score", [0, 1], [1, 1], {"beta": beta}) for beta in (-1, np.nan, "2")),
    *(("f1_score", MATRIX, MATRIX, {"labels": [label], "average": "macro"}) for label in (-1, 3, 2)),
    *(("accuracy_score", TRUE, PRED, {"normalize": flag}) for flag in (1, np.True_, None)),
    *(("confusion_matrix", [0, 0], [0, 1], {"labels": labels}) for labels in ([], [1], [0, 1, 1])),
    *(("cohen_kappa_score", [1, 1], [1, 1], {"replace_undefined_by": value}) for value in (0, 2, -0.5)),
    *((name, MATRIX, MATRIX, {}) for name in ("confusion_matrix", "matthews_corrcoef", "cohen_kappa_score")),
    *((name, MATRIX, 1 - MATRIX, {"sample_weight": [1, -1]}) for name in ("accuracy_score", "hamming_loss")),
    *(
        (name, MATRIX, MATRIX, {"sample_weight": [1, -1], "average": "samples"})
        for name in ("f1_score", "jaccard_score")
    ),
    *(
        (
            "classification_report",
            TRUE,
            PRED,
            {"target_names": names, "labels": labels, "output_dict": as_dict},
        )
        for names in (["a", "b"], [1, 2, 3], ["a", "a", "b"])
        for labels in (None, [0, 1, 2])
        for as_dict in (False, True)
    ),
    *(
        ("class_likelihood_ratios", [0, 1], [0, 1], {"replace_undefined_by": value})
        for value in ({"LR+": 2, "LR-": 0.5}, {"LR+": 0.5, "LR-": 0.5}, {"LR+": 2}, 0.5)
    ),
    ("f1_score", TRUE, PRED, {"average": "mean"}),
    ("f1_score", MATRIX, MATRIX[:, :2], {"average": "macro"}),
    ("f1_score", pd.DataFrame(MATRIX), pl.DataFrame(MATRIX), {"average": "macro"}),
    ("accuracy_score", range(3), [0, 1, 1], {"sample_weight": pd.Series([1, 2, 3], dtype="Int64")}),
    ("accuracy_score", TRUE, PRED, {"sample_weight": np.array(TRUE, object)}),
    ("confusion_matrix", sparse.csr_array(MATRIX), MATRIX, {}),
    ("cohen_kappa_score", [0, 1, 10, 10], [1, 1, 10, 0], {"weights": "quadratic"}),
    ("class_likelihood_ratios", TRUE, PRED, {}),
    ("class_likelihood_ratios", [0, 1], [0, 1], {"raise_warning": False}),
    ("classification_report", [0, 1], [0.0, 1.0], {}),
    ("classification_report", [0, 1], [0.0, 2.0], {}),
    ("classification_report", [False, True], [0, 2], {}),
    ("precision_recall_curve", [0, 1], [0.1, np.nan], {}),
    ("precision_recall_curve", [0, 1], [[0.9, 0.1], [0.2, 0.8]], {}),
]


@pytest.mark.parametrize(("name", "true", "pred", "options"), CALLS)
def test_options(name, true, pred, options):
    assert_same(name, true, pred, **options)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "dia", "bsr"])
def test_sparse_formats(form):
    assert assert_same("f1_score", sparse.coo_array(MATRIX).asformat(form), MATRIX[::-1], average=None)


@pytest.mark.parametrize(
    "how",
    [
        {"category": exceptions.UndefinedMetricWarning},
        {"category": fastf1.UndefinedMetricWarning},
        {"module": "sklearn"},
        {"message": "Precision is ill-defined"},
    ],
)
def test_filters_for_sklearn_silence_us(how):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        for _ in range(2):
            fastf1.precision_score([0, 1], [0, 0])
        warnings.filterwarnings("ignore", **how)
        fastf1.precision_score([0, 1], [0, 0])
    assert [warning.filename for warning in caught] == [__file__] * 2


def test_scoring_imports_only_numpy():
    code = "import sys, fastf1; fastf1.precision_score([0, 1], [0, 0]); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "fastf1" in loaded
    assert not {"sklearn", "scipy", "pandas", "pyarrow", "duckdb", "click", "matplotlib"} & set(loaded)


def test_rows_of_weight_zero_have_no_labels():
    true, pred = np.array([[0, 0], [1, 0], [1, 1]]), np.array([[0, 0], [1, 0], [0, 1]])
    for weights, fill in itertools.product(([1, 0, 0], [2, 0, 1], [1, -1, 0]), (0, 1, np.nan)):
        assert assert_same(
            "f1_score", true, pred, average="samples", sample_weight=weights, zero_division=fill
        )


def test_polars_arrays_are_matrices():
    assert assert_same("f1_score", pl.Series(MATRIX), pl.Series(MATRIX[::-1]), average="macro")


def test_a_report_names_dictionary_entries_whatever_their_index_type():
    labels = pa.DictionaryArray.from_arrays(pa.array([0, 1], pa.int8()), [1000, 2000])
    assert assert_same("classification_report", labels, labels)
