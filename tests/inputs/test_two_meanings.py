"""Input in memory that has two meanings is an error, whose advice works. Its honest neighbours are scored."""

from contextlib import nullcontext

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fastf1
from fastf1 import Counts, MultilabelCounts, RankCounts, SpanCounts

SCORES = [{"hen": 0.1, "cat": 0.9}, {"cat": 0.2, "hen": 0.8}]
NAMED = {
    "dicts": SCORES,
    "series of dicts": pd.Series(SCORES),
    "pandas": pd.DataFrame(SCORES),
    "polars": pl.DataFrame(SCORES),
    "polars struct": pl.Series(SCORES),
    "arrow table": pa.Table.from_pylist(SCORES),
    "arrow struct": pa.chunked_array([pa.array(SCORES[:1]), pa.array(SCORES, pa.array(SCORES[:1]).type)[1:]]),
}


@pytest.mark.parametrize("scores", NAMED.values(), ids=NAMED)
def test_named_scores_go_by_name(scores):
    true, matrix = ["cat", "hen"], pd.DataFrame({"cat": [1, 0], "hen": [0, 1]})
    for classes in (None, ["cat", "hen"], ["hen", "cat"]):
        assert Counts().update_scores(true, scores, classes=classes).f1() == 1
        tuned = fastf1.tune_offsets(true, scores, labels=classes, folds=2)
        assert tuned.baseline == 1
        assert tuned.predict(pd.DataFrame(SCORES)[["cat", "hen"]]).tolist() == true
    assert RankCounts(1).update_scores(true, scores).score("precision@1") == 1
    assert RankCounts(1).update_scores(true, scores, classes=true).score("precision@1") == 1
    assert RankCounts(1).update_scores(matrix, scores).score("precision@1") == 1
    assert fastf1.best_threshold(matrix, scores).score.tolist() == [1, 1]
    assert MultilabelCounts().update_scores(matrix, scores, threshold=0.5).f1() == 1


def test_columns_that_are_named_by_numbers_or_by_nothing():
    assert Counts().update_scores([1, 2, 3], pd.DataFrame(np.eye(3), columns=[1, 2, 3])).f1() == 1
    assert (
        Counts().update_scores([False, True], pd.DataFrame(np.eye(2)[::-1], columns=[True, False])).f1() == 1
    )
    named = pd.DataFrame(np.eye(3), columns=[1, 2, 3])
    assert RankCounts(1).update_scores([1, 2, 3], named).score("recall@1") == 1
    assert Counts().update_scores([0, 1, 2], pl.DataFrame(np.eye(3))).f1() == 1
    prefixed = pd.DataFrame(SCORES).add_prefix("p_")
    with pytest.raises(ValueError, match="`classes=`"):
        Counts().update_scores(["cat", "hen"], prefixed)
    assert Counts().update_scores(["cat", "hen"], prefixed, classes=["hen", "cat"]).f1() == 1
    with pytest.raises(ValueError, match="'p_hen' is column 0"):
        Counts().update_scores(["cat", "hen"], prefixed, classes=["cat", "hen"])
    with pytest.raises(ValueError, match=r"Row 1 of y_score .* same classes"):
        Counts().update_scores(["cat", "hen"], [SCORES[0], {"cat": 1}])


def test_names_within_lists_are_not_taken_by_position():
    with pytest.raises(ValueError, match="lists of structs"):
        SpanCounts(tags=["O", "B-X"]).update_scores([[0]], pa.array([[{"B-X": 0.0, "O": 1.0}]]))


def test_a_tensor_column_is_a_row_of_scores():
    scores = pa.FixedShapeTensorArray.from_numpy_ndarray(np.eye(3)[[2, 0, 1]])
    assert Counts().update_scores([2, 0, 1], scores).f1() == 1
    assert RankCounts(1).update_scores([2, 0, 1], scores).score("precision@1") == 1


@pytest.mark.parametrize(
    ("true_names", "pred_names", "is_refused"),
    [
        (["cat", "dog"], ["dog", "Cat"], True),
        (["cat", "dog"], ["Dog ", "Cat"], True),
        (["y_cat", "y_dog"], ["dog_hat", "cat_hat"], True),
        (["cat", "dog"], ["Cat", "dog"], False),
        (["y_cat", "y_dog"], ["p_cat", "p_dog"], False),
        (["label_1", "label_2"], ["p0", "p1"], False),
        (["a", "A"], ["a", "A "], False),
    ],
)
def test_frames_whose_names_differ(true_names, pred_names, is_refused):
    true, pred = (pd.DataFrame(np.eye(2), columns=names) for names in (true_names, pred_names))
    calls = [
        lambda pred: MultilabelCounts().update(true, pred).f1(),
        lambda pred: MultilabelCounts().update_scores(true, pred, threshold=0.5).f1(),
        lambda pred: RankCounts(1).update_scores(true, pred).score("precision@1"),
        lambda pred: fastf1.best_threshold(true, pred).score.mean(),
    ]
    for call in calls:
        if is_refused:
            with pytest.raises(ValueError, match=r"the same names.*\.to_numpy\(\)"):
                call(pred)
        assert call(pred.to_numpy() if is_refused else pred) == 1
    assert fastf1.f1_score(true, pred, average="macro") == 1  # as scikit-learn does


@pytest.mark.parametrize("container", [list, np.array, pa.array])
def test_matrices_and_padding_are_no_lists_of_labels(container):
    def sets(true, pred, **options):
        return MultilabelCounts().update_sets(container(true), container(pred), **options).f1("micro")

    def ranks(true, pred, **options):
        return RankCounts(2).update(container(true), container(pred), **options).score("precision@2")

    for score in (sets, ranks):
        with pytest.raises(ValueError, match="0/1 matrix"):
            score([[1, 0, 0], [0, 1, 1]], [[0, 1], [1, 0]])
        for marker in (-1, -100):
            true, pred = [[4, marker], [5, marker]], [[6, marker], [7, marker]]
            with pytest.raises(ValueError, match=f"`padding={marker}`"):
                score(true, pred)
            assert score(true, pred, padding=marker) == 0
        assert score([[0, 1], [1, 0]], [[0, 1], [1, 0]], padding=False) == 1
        assert score([[4, -1]], [[4, -1]], padding=False) == 1
        assert score([[0, 1], [1, 2]], [[1, 0], [2, 1]]) == 1
        assert score([[-1, 1], [0, -1]], [[-1, 1], [0, -1]]) == 1  # a label follows the -1
        assert score([[3, -1], [-2, -1]], [[3, -1], [-2, -1]]) == 1  # -1 is not the only one under 0


def test_padding_is_found_in_any_row_of_any_length():
    true = np.full((10_000, 2), [4, 5])
    true[-1, -1] = -1
    with pytest.raises(ValueError, match="`padding=-1`"):
        MultilabelCounts().update_sets(true, true)
    for padded in (true, true.repeat(5, axis=1), true.astype(float)):
        with pytest.raises(ValueError, match="`padding=-1`"):
            RankCounts().update(padded, true)
    with pytest.raises(ValueError, match="`padding=-1`"):
        MultilabelCounts().update_sets([[1, -1, -1], [2]], [[1], [2]])
    assert MultilabelCounts().update_sets([[1, -1], [], [-1]], [[1], [], [-1]]).labels.tolist() == [-1, 1]


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", ">f4"])
@pytest.mark.parametrize("width", [2, 5, 40])
def test_a_row_in_which_every_class_is_masked(dtype, width):
    for row in (3, 18):  # in a vector of rows, and after the last
        scores, true = np.zeros((19, width), dtype), np.zeros(19, int)
        scores[:, 1:], scores[row] = -np.inf, -np.inf
        with pytest.raises(ValueError, match=f"-inf at position {row}.*`ignore=`"):
            Counts().update_scores(true, scores)
        assert Counts(ignore=9).update_scores(9 * (np.arange(19) == row), scores).n_samples == 18
        with pytest.raises(ValueError, match="-inf"):
            Counts(ignore=9).update_scores(9 * (np.arange(19) != row), scores)
        scores[row, 1] = -5
        assert Counts().update_scores(true, scores).tp[0] == 18


@pytest.mark.parametrize("container", [list, np.array])
def test_a_position_in_which_every_tag_is_masked(container):
    counts, logits = SpanCounts(tags=["O", "B-X"], ignore=-100), [[[0, 1], [-np.inf, -np.inf]]] * 2
    with pytest.raises(ValueError, match=r"-inf at position \(1, 1\)"):
        counts.update_scores(container([[1, -100], [1, 0]]), logits)
    assert counts.update_scores(container([[1, -100]] * 2), logits).tp.tolist() == [2]


def test_dates_in_different_units():
    far, near = np.array(["3000-01-01", "2020-01-01"], "M8[D]"), np.array(["2020-01-01"] * 2, "M8[ns]")
    for counts in (
        Counts().update(far, near),
        Counts().update(far, far[[1, 1]]) + Counts().update(near, near),
        Counts().update([far[0], near[0]], near),
    ):
        assert np.array_equal(counts.labels, far[::-1]) and counts.fn.tolist() == [0, 1]
    later = near + np.timedelta64(1, "ns")
    with pytest.raises(ValueError, match=r"3000-01-01 does not fit .* such as datetime64\[D\]"):
        Counts().update(far, later)
    assert Counts().update(far, later.astype("M8[D]")).score("accuracy") == 0.5
    assert Counts().update(far[1:], later[1:]).labels.dtype == "M8[ns]"


LABELS, ROWS = pd.Series([0, 1] * 30), pd.DataFrame(np.eye(2, dtype=int)[[0, 1] * 30])
LISTS, TAGS = LABELS.map(lambda label: [label + 2]), LABELS.map([["O"], ["B-X"]].__getitem__)
PAIRED = {
    "labels": (lambda a, b: Counts().update(a, b).f1(), LABELS, LABELS),
    "a dict": (lambda a, b: fastf1.count({"y_true": a, "y_pred": b}).f1(), LABELS, LABELS),
    "weights": (lambda a, b: Counts().update(a, a * 0 + 1, b).score("accuracy"), LABELS, LABELS),
    "pairs": (lambda a, b: Counts.from_pairs(a, b, [1] * 60).f1(), LABELS, LABELS),
    "class scores": (lambda a, b: Counts().update_scores(a, b).f1(), LABELS, ROWS),
    "matrices": (lambda a, b: MultilabelCounts().update(a, b).f1(), ROWS, ROWS),
    "label scores": (lambda a, b: MultilabelCounts().update_scores(a, b, k=1).f1(), ROWS, ROWS),
    "sets": (lambda a, b: MultilabelCounts().update_sets(a, b).f1(), LISTS, LISTS),
    "rankings": (lambda a, b: RankCounts().update(a, b).score("precision@1"), LISTS, LISTS),
    "ranked scores": (lambda a, b: RankCounts().update_scores(a, b).score("precision@1"), ROWS, ROWS),
    "spans": (lambda a, b: SpanCounts().update(a, b).f1(), TAGS, TAGS),
    "compare": (lambda a, b: fastf1.compare(a, a, b, "accuracy", n_resamples=100).b, LABELS, LABELS),
    "areas": (lambda a, b: fastf1.ThresholdCounts().update(a, b).score("roc_auc"), LABELS, LABELS),
    "areas of classes": (lambda a, b: fastf1.ScoreCounts().update(a, b).score("roc_auc_ovr"), LABELS, ROWS),
    "a threshold": (lambda a, b: fastf1.best_threshold(a, b).score, LABELS, LABELS),
    "a threshold a label": (lambda a, b: fastf1.best_threshold(a, b).score.min(), ROWS, ROWS),
    "offsets": (lambda a, b: fastf1.tune_offsets(a, b).baseline, LABELS, ROWS),
}


@pytest.mark.parametrize(("score", "true", "pred"), PAIRED.values(), ids=PAIRED)
def test_the_same_index_in_another_order(score, true, pred):
    with pytest.raises(ValueError, match=r"another order.*\.loc\[y_true\.index\].*\.to_numpy\(\)"):
        score(true, pred[::-1])
    assert score(true, pred[::-1].loc[true.index]) == 1
    assert score(true, pred.set_axis(pred.index[::-1]).to_numpy()) == 1


@pytest.mark.parametrize(
    ("first", "second", "is_refused"),
    [
        (["a", "b", "c"], ["c", "a", "b"], True),
        ([1.0, np.nan, 2.0], [2, 1, None], True),
        ([7, 7, 8], [7, 8, 7], True),
        ([("a", 1), ("a", 2), ("b", 1)], [("b", 1), ("a", 1), ("a", 2)], True),
        ([9, 0, 4], range(3), False),  # a split of the truth, beside new predictions
        ([0, 2, 2], range(3), False),
        ([0, 5, 3], [5, 4, 0], False),
        (["a", "b", "c"], range(3), False),
        ([2, 0, 1], [2.0, 0.0, 1.0], False),
        ([("a", 1), ("a", 2), ("b", 1)], range(3), False),
    ],
)
def test_which_indexes_are_in_another_order(first, second, is_refused):
    true, pred = (pd.Series([0, 1, 1], pd.Index(index)) for index in (first, second))
    assert fastf1.f1_score(true, pred) == 1  # as scikit-learn does
    with pytest.raises(ValueError, match="another order") if is_refused else nullcontext():
        assert Counts().update(true, pred).f1() == 1


def test_the_positive_class_of_a_threshold():
    with pytest.raises(ValueError, match="`pos_label=2`"):
        fastf1.best_threshold([1, 2], [0.1, 0.9])
    assert fastf1.best_threshold([1, 2], [0.1, 0.9], pos_label=2).score == 1
    assert fastf1.best_threshold([1, 2], [0.9, 0.1], pos_label=1).score == 1
    assert fastf1.best_threshold([-1, 1], [0.1, 0.9]).score == 1
