import copy
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from plain import cells, cells_of, classes_of, noisy_labels
from sklearn import metrics

import fastf1
from fastf1 import Counts
from fastf1._engine import pairs as pair_counting

TRUE, PRED = noisy_labels(900, 6)


@pytest.mark.parametrize("weights", [None, np.random.default_rng(0).random(900)], ids=["plain", "weighted"])
@pytest.mark.parametrize("pairs", [False, True])
def test_scores_agree_with_sklearn(weights, pairs):
    counts = Counts(pairs=pairs).update(TRUE, PRED, weights)

    def theirs(function, **options):
        return pytest.approx(function(TRUE, PRED, sample_weight=weights, **options), abs=1e-12)

    for average in ("micro", "macro", "weighted", None):
        assert counts.fbeta(2, average) == theirs(metrics.fbeta_score, beta=2, average=average)
        for name in ("precision", "recall", "f1", "jaccard"):
            function = getattr(metrics, f"{name}_score")
            assert getattr(counts, name)(average) == theirs(function, average=average)
            assert counts.score(name, average=average, labels=[4, 1]) == theirs(
                function, average=average, labels=[4, 1]
            )
    for name in (
        "accuracy",
        "balanced_accuracy",
        "cohen_kappa",
        "matthews_corrcoef",
        "hamming_loss",
        "zero_one_loss",
    ):
        assert counts.score(name) == theirs(getattr(metrics, name, None) or getattr(metrics, f"{name}_score"))
    assert np.stack([counts.tn, counts.fp, counts.fn, counts.tp], 1).reshape(-1, 2, 2) == theirs(
        metrics.multilabel_confusion_matrix
    )
    assert counts.n_samples == 900


def test_report_is_sklearns():
    assert Counts().update(TRUE, PRED).report(digits=3) == metrics.classification_report(TRUE, PRED, digits=3)


def test_labels_stay_text_in_reports():
    counts = Counts().update(["<b>$x$", "\x1b[2J\n"], ["<b>$x$", "\x1b[2J\n"])
    assert "\x1b" not in counts.report()
    for html in (counts.report()._repr_html_(), counts._repr_html_()):
        assert "&lt;b&gt;<span>$</span>x" in html


def test_classes_weighted_by_importance():
    counts = Counts().update(TRUE, PRED)
    importance = dict(zip([5, 4, 3, 2, 1, 0], [5, 0, 1, 1, 2, 1], strict=True))
    assert counts.f1(importance) == pytest.approx(np.average(counts.f1(None), weights=[1, 2, 1, 1, 0, 5]))
    with pytest.raises(ValueError, match="no weight for 2, 3, 4, 5"):
        counts.f1({0: 1, 1: 1})
    with pytest.raises(ValueError, match="not negative"):
        counts.f1(importance | {0: -1})


@pytest.mark.parametrize("k", [4, 3000])
@pytest.mark.parametrize("form", [np.asarray, lambda codes: codes.astype(str)])
def test_any_split_merged_in_any_order_is_one_pass(k, form):
    rng, (true, pred) = np.random.default_rng(k), map(form, noisy_labels(6000, k))
    whole = Counts().update(true, pred)
    for _ in range(5):
        shards = np.split(rng.permutation(6000), np.sort(rng.integers(0, 6000, 25)))
        parts, streamed = [Counts().update(true[rows], pred[rows]) for rows in shards], Counts()
        for rows in shards:
            streamed.update(true[rows], pred[rows])
        for merged in (sum(parts), sum(parts[::-1], Counts()), streamed):
            assert (classes_of(merged), cells_of(merged), merged.n_samples) == (
                classes_of(whole),
                cells(true, pred),
                6000,
            )


def test_adding_leaves_the_operands_alone():
    first, second = Counts().update([0], [0]), Counts().update([1], [0])
    for other in (first + second, copy.copy(first), copy.deepcopy(first), pickle.loads(pickle.dumps(first))):
        other.update([5], [5])
    first += first
    assert (first.n_samples, second.n_samples) == (2, 1)
    with pytest.raises(ValueError, match="read-only"):
        first.tp[0] = 7


@pytest.mark.parametrize("weights", [None, np.full((2, 3), 0.5)])
@pytest.mark.parametrize("pairs", [False, True])
def test_ignore_drops_elements_by_their_true_label(weights, pairs):
    true, pred = np.array([[0, 1, 255], [255, 1, 1]], "u1"), np.array([[0, 255, 7], [0, 1, 1]], "u1")
    counts, unit = Counts(ignore=255, pairs=pairs).update(true, pred, weights), 1 if weights is None else 0.5
    assert classes_of(counts) == {0: [unit, 0, 0], 1: [2 * unit, 0, unit], 255: [0, unit, 0]}
    assert counts.n_samples == 4


def test_given_labels_fix_the_classes_and_their_order():
    counts = Counts(labels=[9, 3, 1]).update(TRUE, PRED)
    assert (
        counts.confusion_matrix().tolist() == metrics.confusion_matrix(TRUE, PRED, labels=[9, 3, 1]).tolist()
    )
    with pytest.warns(fastf1.UndefinedMetricWarning):
        assert counts.f1() == pytest.approx(
            metrics.f1_score(TRUE, PRED, labels=[9, 3, 1], average="macro", zero_division=0)
        )


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (Counts().update(["0"], ["0"]), "different kinds"),
        (Counts(ignore=255), "ignore=None` and with `ignore"),
        (Counts(labels=[0]), "labels=None` and"),
    ],
)
def test_counts_that_do_not_belong_together(other, message):
    counts = Counts().update([0], [0])
    with pytest.raises(ValueError, match=message):
        counts += other
    with pytest.raises(TypeError):
        counts + fastf1.MultilabelCounts()
    assert classes_of(counts) == {0: [1, 0, 0]}


@pytest.mark.parametrize(
    "arguments",
    [
        ([0, 1, 0.5], [0, 1, 1]),
        (["a"], ["a"]),
        ([0, 1], [0]),
        ([0, 1], [0, 1], [1, np.nan]),
        ([0, 0], [0, 0], [1e308, 1e308]),
    ],
)
def test_a_failed_update_changes_nothing(arguments):
    counts = Counts().update([0], [1])
    with pytest.raises(ValueError):
        counts.update(*arguments)
    assert (cells_of(counts), counts.n_samples) == ({(0, 1): 1}, 1)


def test_threads_share_one_object():
    counts = Counts()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: counts.update(TRUE, PRED).f1(), range(200)))
    assert cells_of(counts) == {cell: 200 * n for cell, n in cells(TRUE, PRED).items()}


def test_from_pairs():
    counts = Counts.from_pairs(["b", "a", "b", "c"], ["a", "a", "a", "c"], [2**40, 3, 1, 0])
    assert (cells_of(counts), counts.n_samples) == ({("a", "a"): 3, ("b", "a"): 2**40 + 1}, 2**40 + 4)
    weighted = Counts.from_pairs([0, 1, 9], [0, 0, 0], [2, 3, 4], weight=[0.5, 1.5, 7], ignore=9)
    assert (weighted.score("accuracy"), weighted.n_samples) == (0.25, 5)
    for bad in (-1, 0.5, np.nan):
        with pytest.raises(ValueError, match="no number of rows"):
            Counts.from_pairs([0], [0], [bad])


def test_sparse_matrix_and_top_confusions_of_many_classes():
    true = np.concatenate([np.arange(200_000), [7, 7, 7, 5, 5]])
    counts = Counts().update(true, np.concatenate([np.arange(200_000), [9, 9, 9, 199_999, 199_999]]))
    matrix = counts.confusion_matrix(sparse=True)
    assert (matrix.shape, matrix.nnz, matrix[7, 9]) == ((200_000, 200_000), 200_002, 3)
    assert counts.top_confusions() == [(7, 9, 3), (5, 199_999, 2)]


def test_what_needs_cells_says_so():
    counts = Counts().update(TRUE, PRED) + Counts(pairs=False).update(TRUE, PRED)
    for call in (counts.confusion_matrix, counts.top_confusions, counts.interval):
        with pytest.raises(ValueError, match="pairs=False"):
            call()


def test_empty_counts_have_no_score():
    with pytest.raises(ValueError, match="empty"):
        Counts().update([], []).f1()


@pytest.mark.parametrize("ignore", [np.array(2), np.int8(2), {2}, range(2, 3)], ids=repr)
def test_ignore_takes_one_label_in_any_form(ignore):
    assert Counts(ignore=ignore).update(TRUE, PRED).n_samples == np.count_nonzero(TRUE != 2)


def test_likelihood_ratios_follow_pos_label():
    true, pred = (np.array(["ill", "well"])[labels] for labels in noisy_labels(200, 2))
    counts = Counts().update(true, pred)
    for labels in (["ill", "well"], ["well", "ill"]):
        positive, negative = metrics.class_likelihood_ratios(true, pred, labels=labels)
        assert counts.score("positive_likelihood_ratio", pos_label=labels[1]) == pytest.approx(positive)
        assert counts.score("neg_negative_likelihood_ratio", pos_label=labels[1]) == pytest.approx(-negative)
    with pytest.raises(ValueError, match="pos_label=1 is not a class"):
        counts.score("positive_likelihood_ratio")


@pytest.mark.parametrize("pos_label", [0, 1])
def test_pos_label_is_never_passed_over(pos_label):
    with pytest.raises(ValueError, match="Pass average='binary'"):
        Counts().update([0, 1], [1, 1]).f1(pos_label=pos_label)


def test_labels_narrow_an_average_by_importance():
    counts, importance = Counts().update(TRUE, PRED), dict(enumerate([0, 2, 3, 4, 5, 6]))
    each = counts.f1(None)
    assert counts.f1(importance, labels=[4, 1]) == pytest.approx((5 * each[4] + 2 * each[1]) / 7)
    with pytest.raises(ValueError, match="gives 0 to all of labels"):
        counts.f1(importance, labels=[0])


def test_large_labels_in_chunks_stay_exact():
    labels = pa.chunked_array([[1], [2**63 + 1]], pa.uint64())
    assert Counts(labels=labels).labels.tolist() == [1, 2**63 + 1]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("ignore", [None, 7])
def test_without_pairs_memory_does_not_follow_the_cells(ignore, weighted, monkeypatch):
    monkeypatch.setattr(pair_counting, "FIRST_ROWS_BY_CELLS", 5000)
    monkeypatch.setattr(pair_counting, "PASSING_CELLS", 5000)
    true, pred = noisy_labels(500_000, 3000, accuracy=0)
    weights = np.arange(len(true)) % 5 if weighted else None
    other_codes = pd.Categorical(pred, np.arange(3000)[::-1])
    tracemalloc.start()
    counts = Counts(ignore=ignore, pairs=False).update(true, other_codes, weights)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    kept = true != ignore
    expected = Counts(pairs=False).update(true[kept], pred[kept], weights[kept] if weighted else None)
    assert (classes_of(counts), counts.n_samples) == (classes_of(expected), expected.n_samples)
    assert peak < 16 * len(true)  # less than the cells' keys alone
