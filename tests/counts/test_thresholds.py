"""ThresholdCounts against brute force."""

import copy
import math
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats
from sklearn import metrics

import fastf1
from fastf1 import ThresholdCounts
from fastf1._counts import fileformat
from fastf1._counts.base import counts_of
from fastf1._counts.thresholds.resampling import binned
from fastf1._engine.scored_rows import read_rows
from fastf1._inputs.containers import as_column
from fastf1._inputs.scores import read_scores
from fastf1._metrics import tuning


def sample(n, seed=0, decimals=1, share=0.4, shift=1):
    rng = np.random.default_rng(seed)
    true = rng.random(n) < share
    return true.astype(int), (rng.normal(size=n) + shift * true).round(decimals)


def held(counts):
    arrays = counts.labels, counts.thresholds, counts.positives, counts.negatives
    return counts.n_samples, [(array.dtype, array.tolist()) for array in arrays]


@pytest.mark.parametrize("weighted", [False, True])
def test_the_areas_are_exact(weighted):
    true, scores = sample(60)
    weights = np.arange(60) % 4 if weighted else np.ones(60, int)
    rows = list(zip(true.tolist(), scores.tolist(), weights.tolist(), strict=True))
    positives, negatives = ([(s, w) for t, s, w in rows if t == side and w] for side in (1, 0))

    def above(side, cut=-math.inf):
        return sum(w for s, w in side if s >= cut)

    pairs = sum(Fraction(v * w * ((p > n) + (p >= n)), 2) for p, v in positives for n, w in negatives)
    precisions = sum(Fraction(w * above(positives, s), above(positives + negatives, s)) for s, w in positives)
    found = ThresholdCounts().update(true, scores, weights if weighted else None)
    assert found.scores(["roc_auc", "average_precision"]) == {
        "roc_auc": float(pairs / above(positives) / above(negatives)),
        "average_precision": pytest.approx(float(precisions / above(positives)), rel=1e-15),
    }


@pytest.mark.parametrize("options", [{}, {"decimals": 1}, {"pos_label": 0}])
@pytest.mark.parametrize("batches", [2, 7, 300])
@pytest.mark.parametrize("by_class", [False, True])
def test_batches_and_shards_in_any_order_give_the_same_counts(options, batches, by_class):
    true, scores = sample(12_000, decimals=3)
    order = np.argsort(-true) if by_class else np.random.default_rng(1).permutation(len(true))
    parts, updated = np.array_split(order, batches), ThresholdCounts(**options)
    for rows in parts:
        updated.update(true[rows], scores[rows])
    added = sum(ThresholdCounts(**options).update(true[rows], scores[rows]) for rows in parts)
    assert held(updated) == held(added) == held(ThresholdCounts(**options).update(true, scores))


def test_batches_may_differ_in_type_and_in_having_weights():
    counts = ThresholdCounts().update([True], np.float32([0.1])).update([], [])
    counts.update([0, 1, 1], [0.1, 2, 7], [0.5, 2, 0]).update([0], [2])
    assert counts.thresholds.tolist() == [2, float(np.float32(0.1)), 0.1]
    assert (counts.positives.tolist(), counts.negatives.tolist()) == ([2, 1, 0], [1, 0, 0.5])


def test_a_small_batch_is_copied():
    true, scores, weights = np.array([False, True]), np.array([0.0, 1]), np.ones(2)
    counts = ThresholdCounts().update(true, scores, weights)
    true[:], scores[:], weights[:] = False, 5, 9
    assert (counts.thresholds.tolist(), counts.positives.tolist()) == ([1, 0], [1, 0])


def test_threads_may_share_counts():
    (true, scores), counts = sample(8000), ThresholdCounts()

    def work(start):
        counts.update(true[start : start + 20], scores[start : start + 20])
        return start % 500 or counts.thresholds

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(0, 8000, 20)))
    assert held(counts) == held(ThresholdCounts().update(true, scores))


def test_decimals_give_the_results_of_rounded_scores_in_bounded_memory():
    true, scores = sample(3_000_000, decimals=12)
    tracemalloc.start()
    counts = ThresholdCounts(decimals=2).update(true, scores)
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 100_000 and peak < scores.nbytes
    assert held(counts) == held(ThresholdCounts().update(true, scores.round(2)))
    assert ThresholdCounts(decimals=3).update([1, 0], [1e308, -0.0001]).thresholds.tolist() == [1e308, 0]


def test_masks_with_ignored_elements():
    counts = ThresholdCounts(ignore=-100).update([[[0, -100], [1, 1]]], [[[0.2, math.nan], [0.1, 0.9]]])
    assert held(counts.update([-100], [0.5])) == held(ThresholdCounts().update([0, 1, 1], [0.2, 0.1, 0.9]))


def test_arrow_text_with_a_positive_class():
    true, scores = sample(100)
    labels = pa.chunked_array(np.array_split(np.where(true, "bad", "good"), 3))
    counts = ThresholdCounts("bad").update(labels, pa.array(scores))
    assert counts.score("roc_auc") == pytest.approx(metrics.roc_auc_score(true, scores))


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32", "float64"])
def test_a_threshold_is_compared_as_the_tensor_would(dtype):
    torch = pytest.importorskip("torch")
    scores = torch.tensor([0.1, 0.3, 0.7, 0.9], dtype=getattr(torch, dtype), requires_grad=True)
    counts = pickle.loads(pickle.dumps(ThresholdCounts().update(torch.ones(4), scores)))
    assert [counts.at(cut).tp[-1] for cut in (0.1, 0.3, 0.7, 0.9, 1e300)] == [4, 3, 2, 1, 0]


@pytest.mark.parametrize("classes", [[0, 1], [1, 0], [-1, 1], ["spam", "ham"], [False, True]])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_counts_at_a_threshold(classes, weighted):
    (true, scores), names = sample(50), np.array(classes)
    weights = np.arange(50) / 4 if weighted else None
    counts = ThresholdCounts(classes[1]).update(names[true], scores, weights)
    for cut in (-math.inf, scores[3], 0.55, math.inf):
        found, wanted = (
            counts.at(cut),
            fastf1.Counts().update(names[true], names[1 * (scores >= cut)], weights),
        )
        np.testing.assert_array_equal(found.confusion_matrix(), wanted.confusion_matrix(), strict=True)
        assert (found.labels.tolist(), found.n_samples) == (wanted.labels.tolist(), 50)


@pytest.mark.parametrize(
    ("pos_label", "seen", "labels"),
    [(1, 1, [0, 1]), (1, -1, [-1, 1]), (0, 0, [0, 1]), ("a", "a", ["a", "not a"]), ("a", "b", ["a", "b"])],
)
def test_one_class_at_a_threshold(pos_label, seen, labels):
    counts = ThresholdCounts(pos_label).update([seen] * 4, [1, 1, 1, 0])
    assert counts.at(0.5).labels.tolist() == labels
    assert counts.at(0.5).score("accuracy") == (0.75 if seen == pos_label else 0.25)
    assert (
        counts._record().at(0.5, ThresholdCounts(pos_label).update(labels, [0, 1])._record()).labels.tolist()
        == labels
    )
    with pytest.warns(fastf1.UndefinedMetricWarning):
        assert math.isnan(counts.score("roc_auc"))


@pytest.mark.filterwarnings("ignore::fastf1.UndefinedMetricWarning")
@pytest.mark.parametrize(
    "metric",
    [
        *("f1", "f0.5", "recall", "precision", "jaccard_weighted", "f1_macro", "accuracy", "zero_one_loss"),
        *("balanced_accuracy", "matthews_corrcoef", "cohen_kappa", "positive_likelihood_ratio"),
    ],
)
def test_the_best_threshold_of_any_metric(metric, monkeypatch):
    monkeypatch.setattr(tuning, "BLOCK", 4)
    sign = -1 if metric.endswith("loss") else 1
    for seed, (precision, recall) in enumerate([(0, 0), (0, 0), (0.6, 0), (0, 0.8), (0.5, 0.5), (0, 1)]):
        (true, scores), weights = sample(30, seed, shift=1.5), (np.arange(30) + 1) / 7 if seed % 2 else None
        tried = []
        for cut in sorted(set(scores), reverse=True):
            at = fastf1.Counts().update(true, 1 * (scores >= cut), weights)
            tried.append((cut, *at.scores([metric]).values(), *at.scores(["precision", "recall"]).values()))
        tried = [t for t in tried if t[2] >= precision and t[3] >= recall and not math.isnan(t[1])]
        counts = ThresholdCounts().update(true, scores, weights)
        best = counts.best(metric, min_precision=precision, min_recall=recall)
        assert tuple(vars(best).values()) == pytest.approx(max(tried, key=lambda t: round(sign * t[1], 12)))


def test_it_can_be_best_to_find_no_positive():
    assert ThresholdCounts().update([0, 0, 1, 0], [4, 3, 2, 1]).best("accuracy") == fastf1.Threshold(
        math.inf, 0.75, 0, 0
    )
    with pytest.warns(fastf1.UndefinedMetricWarning, match="has no 1"):
        assert ThresholdCounts().update([0], [1]).best().threshold == math.inf


def test_an_unreachable_precision_names_one_that_works():
    counts = ThresholdCounts().update([0, 1, 1, 0], [4, 3, 2, 1])
    with pytest.raises(ValueError, match=r"Lower min_precision to 0\.6666\."):
        counts.best("recall", min_precision=0.9)
    assert counts.best("recall", min_precision=0.6666).threshold == 2


@pytest.mark.parametrize("name", ["roc_curve", "precision_recall_curve"])
def test_the_curves_are_scikit_learns(name):
    true, scores = sample(200)
    counts = ThresholdCounts().update(true, scores)
    for _ in range(2):
        for ours, theirs in zip(getattr(counts, name)(), getattr(metrics, name)(true, scores), strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-14)
            ours[:] = 0  # which must not reach the counts


@pytest.mark.parametrize("metric", ["roc_auc", "average_precision"])
@pytest.mark.parametrize(("share", "shift"), [(0.4, 1), (0.04, 2), (0.5, 4)])
def test_resampling_bins_gives_scipys_interval_of_the_rows(metric, share, shift):
    true, scores = sample(1500, 0, 9, share, shift)
    found = ThresholdCounts().update(true, scores).interval(metric, n_resamples=4000)
    area = getattr(fastf1, f"{metric}_score")
    wanted = stats.bootstrap(
        (true, scores), area, paired=True, vectorized=False, n_resamples=2000, random_state=0
    ).confidence_interval
    assert (found.low, found.high) == pytest.approx(wanted, abs=0.1 * np.ptp(wanted))
    assert found.trusted and found.estimate == pytest.approx(area(true, scores), rel=1e-14)


def test_the_bins_stay_few():
    counts = ThresholdCounts().update(*sample(100_000, 0, 9))
    bins = binned(counts._record().binary())
    assert bins.shape[1] < 400 and bins.sum() == 100_000


@pytest.mark.filterwarnings("ignore:.*trust")
@pytest.mark.parametrize("scores", [[0, 0, 1], [1, 1, 1], [0, 2, 1]])
def test_an_interval_of_three_rows_holds_its_estimate(scores):
    interval = ThresholdCounts().update([0, 0, 1], scores).interval(n_resamples=100)
    assert 0 <= interval.low <= interval.estimate <= interval.high <= 1 and not interval.trusted


@pytest.mark.parametrize(("share", "shift", "cause"), [(0.02, 1, "positive samples"), (0.5, 6, "overlap")])
def test_an_interval_from_too_little_says_so(share, shift, cause):
    with pytest.warns(UserWarning, match=cause):
        assert (
            not ThresholdCounts().update(*sample(400, 0, 9, share, shift)).interval(n_resamples=200).trusted
        )


def test_totals_stand_for_rows_and_labels_can_be_renamed():
    empty = ThresholdCounts("9", ignore="-1")._record()
    rows = read_rows(as_column(["10", "9"], "y_true"), read_scores([0.2, 0.7]), None, None)
    record = empty.count_repeated(rows, np.array([2, 1]))
    wanted = ThresholdCounts(9).update([10, 10, 9], [0.2, 0.2, 0.7])
    assert held(counts_of(record.relabel(lambda labels: labels.astype(int)))) == held(wanted)
    assert counts_of(record.relabel(lambda labels: np.ones(len(labels), int))).positives.tolist() == [1, 2]


@pytest.mark.parametrize(
    "counts",
    [
        ThresholdCounts(),
        ThresholdCounts().update([1], [0.5], [0]),
        ThresholdCounts("b", 2, ignore="?").update(["a", "b", "?"], [0.123, 0.5, 1], [0.5, 2, 1]),
        ThresholdCounts().update([0, 1], np.float32([0.1, 0.7])),
    ],
)
def test_saving_and_pickling_keep_everything(counts, tmp_path):
    counts.save(tmp_path / "saved")
    for other in (fastf1.load(tmp_path / "saved"), pickle.loads(pickle.dumps(counts)), copy.deepcopy(counts)):
        assert (held(other), held(other + counts)) == (held(counts), held(counts + counts))
        assert other.reset().n_samples == 0


@pytest.mark.parametrize(
    "change",
    [
        {"scores": np.array([0.1, 0.7])},
        {"scores": np.array([math.nan, 0.1])},
        {"scores": np.array([1e300, 0.1]), "score_type": "float32"},
        {"counts": np.array([[0.0, 3], [-1, 0]])},
        {"counts": np.array([[0.0, 1.5], [0.5, 0]])},
        {"counts": np.ones((2, 3))},
        {"labels": np.array([1, 0])},
        {"pos_label": np.array([0, 1])},
        {"n_samples": 3},
        {"decimals": "2"},
        {"score_type": "int8"},
    ],
)
def test_a_file_that_breaks_a_rule_is_refused(change, tmp_path):
    fields = {"type": "thresholds", **ThresholdCounts().update([0, 1], [0.1, 0.7])._fields(), **change}
    (tmp_path / "saved").write_bytes(b"".join(fileformat.encode(fields)))
    with pytest.raises(ValueError, match="damaged"):
        fastf1.load(tmp_path / "saved")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: t.update([0, 1], [0.1, math.nan]), "nan at position 1"),
        (lambda t: t.update([0, 1], [-math.inf, 0]), "-inf at position 0"),
        (lambda t: t.update([0, None], [0, 1]), "missing label"),
        (lambda t: t.update([2], [0.5]), "2 classes, but y_true has 3"),
        (lambda t: t.update(["a"], [0.5]), "different kinds"),
        (lambda t: t.update(["a", "b"], [0, 1]), "pos_label='b'"),
        (lambda t: t.update([0, 1], np.eye(2)), r"proba\[:, 1\]"),
        (lambda t: t.update([0, 1], [0.5]), "must match"),
        (lambda t: t.update([0, 1], [0, 2**60 + 1]), "may round"),
        (lambda t: t.update([0, 1], [0, 1], [1, -1]), "negative at position 1"),
        (lambda t: t.update([0, 1], [0, 1], [1, math.inf]), "inf at position 1"),
        (lambda t: t.__iadd__(ThresholdCounts(decimals=2)), "decimals=None` and with `decimals=2"),
        (lambda t: t.__iadd__(ThresholdCounts(0)), "pos_label=1` and with `pos_label=0"),
        (lambda t: t.__iadd__(ThresholdCounts().update([-1], [0])), "has 3"),
        (lambda t: t.score("f1"), r"ThresholdCounts\.at"),
        (lambda t: t.score("roc_auc", pos_label=0), "Give pos_label to ThresholdCounts"),
        (lambda t: t.best("roc_auc"), "does not depend on a threshold"),
        (lambda t: t.best(min_recall=90), "from 0 to 1"),
        (lambda t: t.at(math.nan), "threshold=nan"),
        (lambda t: ThresholdCounts(decimals=0.5), "decimals"),
        (lambda t: ThresholdCounts(None), "pos_label"),
        (lambda t: ThresholdCounts().score("roc_auc"), "empty"),
        (lambda t: ThresholdCounts().update([0], [1], [0]).best(), "add up to zero"),
        (lambda t: ThresholdCounts().update([0, 1], [0, 1], [1, 2]).interval(), "sample_weight"),
    ],
)
def test_a_refusal_changes_nothing(call, message):
    counts = ThresholdCounts().update([0], [0.1]).update([1], [0.7])
    with pytest.raises(ValueError, match=message):
        call(counts)
    assert held(counts) == held(ThresholdCounts().update([0, 1], [0.1, 0.7]))


def test_a_pos_label_of_1_is_not_taken_for_the_default():
    table = {"y_true": [0, 1, 1], "y_pred": [0.9, 0.2, 0.4], "site": ["a"] * 3}
    groups = fastf1.count(table, scores=True, pos_label=0, by="site")
    counts = groups["a"]
    assert counts.score("roc_auc") == counts.score("roc_auc", pos_label=0) == 1
    assert groups.scores("roc_auc")["roc_auc"][0] == counts.scores("roc_auc")["roc_auc"] == 1
    for score in (counts.score, counts.scores, groups.scores):
        with pytest.raises(ValueError, match="Give pos_label to ThresholdCounts"):
            score("roc_auc", pos_label=1)
