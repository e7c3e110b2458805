"""Reciprocal rank, average precision and propensity scores at k, and ties among scores."""

import math
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from plain_ranks import ideal_scores, plain_ranking, plain_scores, random_rankings, tied_rankings
from scipy import sparse, stats
from sklearn import metrics

import fastf1
from fastf1 import RankCounts, inverse_propensity

MEANS = ("precision", "recall", "ndcg", "mrr", "map")
RATIOS = ("psp", "psndcg")
TRUE, RANKED = random_rankings(400, 12, 0)
TRAIN = random_rankings(300, 12, 1)[0]
GAINS = inverse_propensity(TRAIN)


def as_matrix(lists, width):
    return np.array([np.isin(np.arange(width), labels) for labels in lists])


def test_known_values():
    counts = RankCounts(3).update([["a", "b", "c", "d"], ["z"]], [["x", "a", "b"], ["x", "y", "z"]])
    assert counts.score("mrr@3") == pytest.approx((1 / 2 + 1 / 3) / 2)
    assert counts.score("map@3") == pytest.approx(((1 / 2 + 2 / 3) / 3 + 1 / 3) / 2)
    assert counts.scores(["mrr@1", "map@2"]) == {"mrr@1": 0, "map@2": 1 / 8}


@pytest.mark.parametrize("fill", [0, 1])
def test_propensity_scores_equal_napkinxcs(fill):
    napkin = pytest.importorskip("napkinxc.metrics")
    distinct = [sorted(set(labels)) for labels in TRUE]
    theirs = napkin.Jain_et_al_inverse_propensity(sparse.csr_matrix(as_matrix(TRAIN, 12)), 0.6, 2.6)
    ours = inverse_propensity(TRAIN, 0.6, 2.6)
    np.testing.assert_allclose(ours, theirs, 1e-14)
    expected = {
        "psp": napkin.psprecision_at_k(distinct, RANKED, theirs, k=9),
        "psndcg": napkin.psndcg_at_k(distinct, RANKED, theirs, k=9, zero_division=fill),
    }
    for gains in (ours, theirs, dict(enumerate(theirs)), pd.Series(theirs)[::-1]):
        counts = RankCounts(9, inverse_propensity=gains).update(TRUE, RANKED)
        for name, values in expected.items():
            scores = [counts.score(f"{name}@{k}", zero_division=fill) for k in range(1, 10)]
            np.testing.assert_allclose(scores, values, 1e-12)


def test_training_labels_in_any_form():
    matrix, names = as_matrix(TRAIN, 14), [f"tag{j}" for j in range(14)]
    words = [[names[label] for label in labels] for labels in TRAIN]
    padded = np.array([labels + [-1] * (12 - len(labels)) for labels in TRAIN])
    expected = [GAINS[label] for label in range(14)]
    assert expected[13] == GAINS.unseen == GAINS[-5] > max(expected[:12])
    for train in (matrix, matrix.astype(int), sparse.csr_array(matrix)):
        assert np.asarray(inverse_propensity(train)).tolist() == expected
    assert np.asarray(inverse_propensity(padded, padding=-1)).tolist() == expected[:12]
    for train in (
        words,
        pd.DataFrame(matrix, columns=names),
        fastf1.MultilabelCounts().update_sets(words, words),
    ):
        assert [inverse_propensity(train)[name] for name in names] == expected
    assert inverse_propensity(["a", "a", "b"])["b"] == pytest.approx(math.log(3))


@pytest.mark.parametrize(
    "rename", [lambda label: label, lambda label: f"tag{label}", lambda label: (label - 3) << 40]
)
def test_any_labels_with_weights_and_in_batches(rename):
    true, ranked, train = ([[*map(rename, row)] for row in side] for side in (TRUE, RANKED, TRAIN))
    weights, counts = np.arange(400) % 7, RankCounts(4, inverse_propensity=inverse_propensity(train))
    for part in (slice(3), slice(3, 150), slice(150, None)):
        counts = pickle.loads(pickle.dumps(counts.update(true[part], ranked[part], weights[part])))
    for name in RATIOS:
        gained = plain_scores(TRUE, RANKED, f"{name}@3", 0, GAINS) @ weights
        assert counts.score(f"{name}@3") == pytest.approx(
            gained / (ideal_scores(TRUE, f"{name}@3", GAINS) @ weights)
        )


def test_scores_with_classes_keep_the_gain_of_a_label_that_has_no_column():
    gains, true = {"a": 1.0, "b": 2.0, "c": 7.0}, [["b", "c"]]
    with pytest.raises(ValueError, match=r"holds 'c', but the columns .*`classes=`"):
        RankCounts().update_scores(true, [{"a": 0.1, "b": 0.9}])
    for scores, classes in [([[0.9, 0.1]], ["b", "a"]), ([{"a": 0.1, "b": 0.9}], ["b", "a"])]:
        counts = RankCounts(2, inverse_propensity=gains).update_scores(true, scores, classes=classes)
        assert counts.scores(["psp@1", "psp@2"]) == pytest.approx({"psp@1": 2 / 7, "psp@2": 2 / 9})
    frame = pd.DataFrame({"c": [1], "a": [0], "b": [1]})
    counts = RankCounts(1, inverse_propensity=gains).update_scores(frame, [{"a": 0, "b": 1, "c": 0}])
    assert counts.score("psp@1") == pytest.approx(2 / 7)


@pytest.mark.usefixtures("each_instruction_set")
@pytest.mark.parametrize("k", [1, 2, 4, 7, 13])
@pytest.mark.parametrize("form", ["f2", "f8", "sparse"])
def test_ties_give_the_mean_over_their_orders(k, form):
    rng, true = np.random.default_rng(k), random_rankings(60, 6, k)[0]
    scores = rng.choice([-np.inf, 0, 1, 2, 3], (60, 6))
    scores[:10], scores[10] = rng.permuted(np.tile(np.arange(6), (10, 1)), axis=1), 0
    cells = np.nonzero(scores > -np.inf)
    given = (
        sparse.csr_array((scores[cells], cells), scores.shape) if form == "sparse" else scores.astype(form)
    )
    counts = RankCounts(k, inverse_propensity=GAINS).update_scores(true, given)
    first = RankCounts(k, inverse_propensity=GAINS).update_scores(true, given, ties="first")
    by_column = RankCounts(k, inverse_propensity=GAINS).update(true, [*map(plain_ranking, scores)])
    orders = [tied_rankings(row.tolist()) for row in scores]
    for name in (*MEANS, *RATIOS):
        metric, gains = f"{name}@{k}", np.asarray(GAINS) if name in RATIOS else None
        each = [
            np.mean(plain_scores([labels] * len(ranked), ranked, metric, 0, gains))
            for labels, ranked in zip(true, orders, strict=True)
        ]
        total = len(true) if gains is None else sum(ideal_scores(true, metric, gains))
        assert counts.score(metric, zero_division=0) == pytest.approx(sum(each) / total, abs=1e-13)
        assert first.score(metric, zero_division=0) == by_column.score(metric, zero_division=0)


@pytest.mark.usefixtures("each_thread_count")
@pytest.mark.parametrize(
    ("width", "levels", "k"), [(40, 200, 5), (300, 3, 10), (5000, 3000, 3), (3000, 900, 40)]
)
def test_ties_in_long_rows_as_in_scikit_learn(width, levels, k):
    rng = np.random.default_rng(width)
    scores = rng.integers(0, levels, (40, width)).astype(np.float32)
    true = rng.random(scores.shape) < 0.5 * (scores / levels) ** 4
    expected = pytest.approx(metrics.ndcg_score(true, scores, k=k), abs=1e-12)
    for given in (scores, np.asfortranarray(scores), sparse.csr_array(scores + 1)):
        assert RankCounts(k).update_scores(true, given).score(f"ndcg@{k}", zero_division=0) == expected


def test_constant_scores_are_no_better_than_chance():
    counts = RankCounts(2).update_scores([[0]], [[0.5, 0.5]])
    assert counts.score("ndcg@2") == pytest.approx(0.8155, abs=1e-4)
    first = RankCounts(2).update_scores([[0]], [[0.5, 0.5]], ties="first")
    assert first.score("ndcg@2") == 1
    with pytest.raises(ValueError, match="`ties='average'` and with `ties='first'`"):
        counts + first
    with pytest.raises(ValueError, match="ties='last'"):
        counts.update_scores([[0]], [[0.5, 0.5]], ties="last")


@pytest.mark.parametrize("name", [*MEANS, *RATIOS])
def test_intervals_follow_the_spread_of_the_samples(name):
    metric, gains = f"{name}@4", np.asarray(GAINS) if name in RATIOS else None
    gained = np.array(plain_scores(TRUE, RANKED, metric, 0, gains))
    ideal = np.ones(400) if gains is None else np.array(ideal_scores(TRUE, metric, gains))
    error = math.sqrt(((gained - gained.sum() / ideal.sum() * ideal) ** 2).sum()) / ideal.sum()
    interval = (
        RankCounts(5, inverse_propensity=GAINS)
        .update(TRUE * 100, RANKED * 100)
        .interval(metric, zero_division=0)
    )
    assert interval.high - interval.low == pytest.approx(2 * stats.norm.ppf(0.975) * error / 10, rel=2e-4)
    table = {"y_true": TRUE, "y_pred": RANKED, "user": np.arange(400)}
    groups = fastf1.count(table, top_k=4, by="user", inverse_propensity=GAINS)
    resampled = groups.interval(metric, n_resamples=2000, zero_division=0)
    assert resampled.estimate == pytest.approx(interval.estimate)
    assert resampled.high - resampled.low == pytest.approx(3.92 * error, rel=0.1)


def test_counts_that_lack_what_a_metric_needs(tmp_path):
    old = fastf1.load(Path(__file__).parents[1] / "release" / "second" / "ranks.counts")
    (old + RankCounts(old.k).update([[1]], [[1]])).save(tmp_path / "mixed.counts")
    for counts in (old, fastf1.load(tmp_path / "mixed.counts")):
        assert 0 < counts.score("precision@1") < 1
        for name in ("mrr@1", "map@1"):
            with pytest.raises(ValueError, match=r"saved by an earlier release.*again"):
                counts.score(name)
    plain, scored = (
        RankCounts(1).update([1], [[1]]),
        RankCounts(1, inverse_propensity=GAINS).update([1], [[1]]),
    )
    assert scored.score("psp@1") == 1
    for counts in (old, plain, plain + scored, scored + plain):
        with pytest.raises(ValueError, match="inverse_propensity="):
            counts.score("psp@1")
    with pytest.raises(ValueError, match="do not belong together"):
        scored + RankCounts(1, inverse_propensity=inverse_propensity(TRAIN, a=0.5)).update([1], [[1]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: RankCounts(inverse_propensity=[1, math.nan]), "finite number of 0 or more"),
        (lambda: RankCounts(inverse_propensity=[1, -1]), "finite number of 0 or more"),
        (lambda: RankCounts(inverse_propensity=np.ones((2, 2))), "for each label"),
        (lambda: RankCounts(inverse_propensity=[1, 2]).update([[2]], [[1]]), "no value for the true label 2"),
        (lambda: RankCounts(inverse_propensity=GAINS).update([["a"]], [["a"]]), "different kinds"),
        (lambda: inverse_propensity([[1], [2]]), "at least 3 samples"),
        (lambda: inverse_propensity([[], [], []]), "and a label"),
        (lambda: inverse_propensity(TRAIN, b=0), "b=0"),
        (lambda: inverse_propensity(np.array([[1, -1]] * 3)), "`padding=-1`"),
    ],
)
def test_bad_propensities(call, message):
    with pytest.raises(ValueError, match=message):
        call()
