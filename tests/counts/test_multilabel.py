import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from plain import classes_of, noisy_indicators
from scipy import sparse
from sklearn import metrics

from fastf1 import MultilabelCounts

TRUE, PRED = noisy_indicators(400, 6)
NAMES = np.array(list("abcdef"))


def lists(matrix, names=NAMES):
    return [names[row].tolist() * 2 for row in matrix]


WAYS = {
    "dense": lambda counts, t, p, w: counts.update(t, p, w),
    "sparse": lambda counts, t, p, w: counts.update(sparse.csr_array(t), sparse.csc_matrix(p), w),
    "lists": lambda counts, t, p, w: counts.update_sets(lists(t), list(map(set, lists(p))), w),
    "Arrow": lambda counts, t, p, w: counts.update_sets(
        pa.array([["x"], *lists(t)])[1:],
        pa.chunked_array([lists(p)[:9], lists(p)[9:]], pa.large_list(pa.string())),
        w,
    ),
    "frames": lambda counts, t, p, w: counts.update_sets(pl.Series(lists(t)), pd.Series(lists(p)), w),
    "ids": lambda counts, t, p, w: counts.update_sets(
        *(pa.array(lists(m, np.arange(6) * 3)) for m in (t, p)), w
    ),
    "large ids": lambda counts, t, p, w: counts.update_sets(
        *(lists(m, np.arange(6) << 50) for m in (t, p)), w
    ),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("weights", [None, np.random.default_rng(0).random(400)], ids=["plain", "weighted"])
def test_streamed_and_merged_scores_agree_with_sklearn(way, weights):
    first, second = MultilabelCounts(), MultilabelCounts()
    for counts, rows in ((first, slice(0, 90)), (second, slice(90, 250)), (first, slice(250, 400))):
        WAYS[way](counts, TRUE[rows], PRED[rows], None if weights is None else weights[rows])
    counts = first + second
    for average in ("micro", "macro", "weighted", "samples", None):
        expected = metrics.fbeta_score(
            TRUE, PRED, beta=0.7, average=average, sample_weight=weights, zero_division=1
        )
        assert counts.fbeta(0.7, average, zero_division=1) == pytest.approx(expected, abs=1e-12)
    assert counts.score("accuracy") == pytest.approx(
        metrics.accuracy_score(TRUE, PRED, sample_weight=weights)
    )
    assert counts.score("hamming_loss") == pytest.approx(
        metrics.hamming_loss(TRUE, PRED, sample_weight=weights)
    )
    assert counts.tn == pytest.approx(
        metrics.multilabel_confusion_matrix(TRUE, PRED, sample_weight=weights)[:, 0, 0]
    )


def test_the_labels_of_a_macro_average_can_be_chosen():
    true, pred = [["a", "b"], ["a"]], [["a"], ["a", "c"]]
    counts = MultilabelCounts().update_sets(true, pred)
    assert classes_of(counts) == {"a": [2, 0, 0], "b": [0, 0, 1], "c": [0, 1, 0]}
    assert [counts.f1(labels=labels) for labels in (None, "true", "predicted", ["a"])] == [1 / 3, 0.5, 0.5, 1]
    fixed = MultilabelCounts(["z", "a"]).update_sets(true, pred)
    assert (fixed.f1(zero_division=0), fixed.f1("samples")) == (0.5, 1)


def test_labels_name_the_columns():
    counts = MultilabelCounts(["z", "a"]).update([[1, 0]], [[1, 1]]).update_sets([["a"]], [[]])
    assert classes_of(counts) == {"z": [1, 0, 0], "a": [0, 1, 1]}


def test_rows_without_any_label():
    counts = MultilabelCounts().update_sets([[], []], [[], []])
    assert (counts.n_samples, counts.score("accuracy"), counts.f1("samples", zero_division=1)) == (2, 1, 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda counts: counts.update(TRUE[:, :5], PRED[:, :5]), "6 label columns"),
        (lambda counts: counts.update([0, 1], [0, 1]), "0/1 matrix"),
        (lambda counts: counts.update_sets(["ab"], [["ab"]]), "must be a list"),
        (lambda counts: counts.update_sets(pa.array([[1], None]), [[1], [1]]), "missing label at position 1"),
        (lambda counts: counts.update_sets([[1, None]], [[1]]), "missing label"),
        (lambda counts: counts.score("matthews_corrcoef"), "one label a sample"),
    ],
)
def test_refusals_change_nothing(call, message):
    counts = MultilabelCounts().update(TRUE, PRED)
    with pytest.raises(ValueError, match=message):
        call(counts)
    assert counts.n_samples == 400


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_table_gives_a_sample_for_each_row(frame):
    top_two = frame({"first": ["a", "b", "c"], "second": ["b", "c", "a"]})
    truth = frame({"labels": [["a"], ["a"], ["c", "a"]]})
    counts = MultilabelCounts().update_sets(truth, top_two)
    assert classes_of(counts) == {"a": [2, 0, 1], "b": [0, 2, 0], "c": [1, 1, 0]}


def test_a_narrowed_report_has_no_samples_average_of_all_labels():
    counts = MultilabelCounts().update(TRUE, PRED)
    assert "samples avg" in counts.report(zero_division=0)
    assert "samples avg" not in counts.report(labels=[0, 1], zero_division=0)


@pytest.mark.parametrize(("true", "labels"), [([[]], None), ([["a"]], "predicted")])
def test_no_classes_is_an_error_and_not_nan(true, labels):
    counts = MultilabelCounts().update_sets(true, [[]])
    for method in (counts.f1, counts.report):
        with pytest.raises(ValueError, match="no classes to score"):
            method(labels=labels)
    assert counts.score("accuracy") == (true == [[]])
