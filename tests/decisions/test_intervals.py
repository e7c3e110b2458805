"""Intervals and comparisons, against a plain row bootstrap and against known truth."""

import dataclasses
import tracemalloc

import numpy as np
import pytest
from plain import noisy_indicators, noisy_labels

import fastf1
from fastf1 import Counts, MultilabelCounts

TRUE, PRED = noisy_labels(800, 4)
OTHER = np.where(
    np.random.default_rng(1).random(800) < 0.2, noisy_labels(800, 4, accuracy=0.8)[1][::-1], PRED
)
WEIGHTS = np.random.default_rng(2).lognormal(size=800)


def plain_limits(score, units=800):
    rng = np.random.default_rng(3)
    return np.quantile([score(rng.integers(0, units, units)) for _ in range(2000)], [0.025, 0.975], axis=0)


def assert_close(result, limits):
    assert np.all(np.abs([result.low, result.high] - limits) < 0.08 * (limits[1] - limits[0]))


@pytest.mark.parametrize(
    ("metric", "options"),
    [
        ("f1_macro", {}),
        ("accuracy", {}),
        ("matthews_corrcoef", {}),
        ("recall_weighted", {}),
        ("f2", {"average": None}),
        ("f1", {"average": {0: 5, 1: 1, 2: 0, 3: 1}}),
        ("f1_micro", {"labels": [1, 2]}),
    ],
)
def test_intervals_agree_with_a_row_bootstrap(metric, options):
    counts = Counts().update(TRUE, PRED)
    interval = counts.interval(metric, **options)
    assert np.all(interval.estimate == counts.score(metric, **options))
    assert_close(
        interval, plain_limits(lambda rows: Counts().update(TRUE[rows], PRED[rows]).score(metric, **options))
    )


@pytest.mark.parametrize("metric", ["f1_samples", "f1_micro", "accuracy", "hamming_loss"])
def test_multilabel_intervals_resample_whole_samples(metric):
    true, pred = (np.repeat(side, 3, axis=1) for side in noisy_indicators(800, 4))

    def score(rows):
        return MultilabelCounts().update(true[rows], pred[rows]).score(metric, zero_division=0)

    assert_close(MultilabelCounts().update(true, pred).interval(metric, zero_division=0), plain_limits(score))


def macro(rows, pred, weights=None):
    return fastf1.f1_score(
        TRUE[rows], pred[rows], average="macro", sample_weight=None if weights is None else weights[rows]
    )


def test_clusters_and_weights():
    members = np.argsort(TRUE != PRED, kind="stable").reshape(200, 4)  # mistakes come together
    user = np.argsort(members.ravel()) // 4
    groups = fastf1.count({"y_true": TRUE, "y_pred": PRED, "w": WEIGHTS, "user": user}, weight="w", by="user")
    assert_close(
        groups.interval(), plain_limits(lambda users: macro(members[users].ravel(), PRED, WEIGHTS), 200)
    )
    limits = plain_limits(
        lambda users: macro(members[users].ravel(), OTHER) - macro(members[users].ravel(), PRED), 200
    )
    assert_close(fastf1.compare(TRUE, PRED, OTHER, clusters=user), limits)


@pytest.mark.parametrize(
    "weights", [None, WEIGHTS, np.ceil(WEIGHTS)], ids=["plain", "weighted", "few weights"]
)
def test_comparisons_agree_with_a_paired_row_bootstrap(weights):
    result = fastf1.compare(TRUE, PRED, OTHER, sample_weight=weights)
    assert (result.a, result.b) == pytest.approx(
        [macro(slice(None), pred, weights) for pred in (PRED, OTHER)]
    )
    assert (result.difference, result.p_value < 0.05) == (result.b - result.a, result.high < 0)
    assert_close(result, plain_limits(lambda rows: macro(rows, OTHER, weights) - macro(rows, PRED, weights)))


def test_a_model_does_not_differ_from_itself():
    assert dataclasses.astuple(fastf1.compare(TRUE, PRED, PRED))[2:] == (0, 0, 0, 1)


def test_coverage_and_false_alarms():
    shares, rng = np.array([[50, 4, 2], [5, 20, 3], [3, 3, 10]]) / 100, np.random.default_rng(0)
    true, pred = np.indices((3, 3)).reshape(2, -1)
    truth = np.mean(2 * np.diag(shares) / (shares.sum(0) + shares.sum(1)))
    covered = alarms = 0
    for seed in range(1000):
        interval = Counts.from_pairs(true, pred, rng.multinomial(1000, shares.ravel())).interval(
            n_resamples=1000, seed=seed
        )
        covered += interval.low <= truth <= interval.high
        labels = rng.integers(0, 3, 600)
        a, b = (np.where(rng.random(600) < 0.7, labels, rng.integers(0, 3, 600)) for _ in "ab")
        alarms += fastf1.compare(labels, a, b, seed=seed, n_resamples=500).p_value < 0.05
    assert 930 <= covered <= 970 and 30 <= alarms <= 70


def test_the_seed_and_not_the_threads_decides():
    counts, found = Counts().update(*noisy_labels(20_000, 30)), []
    for threads, seed in ((1, 0), (3, 0), (3, 1)):
        fastf1.set_num_threads(threads)
        found.append(counts.interval(n_resamples=2000, seed=seed))
    assert found[0] == found[1] != found[2]


def test_memory_is_bounded_at_thousands_of_classes():
    counts = Counts().update(*noisy_labels(150_000, 3000, accuracy=0.95))
    fastf1.set_num_threads(2)
    tracemalloc.start()
    widths = [
        np.max(i.high - i.low)
        for i in (counts.interval(n_resamples=1000), counts.interval("f1", n_resamples=1000, average=None))
    ]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60e6 and 0 < widths[0] < widths[1]


def test_a_lost_class_is_left_out_unless_it_is_named():
    counts = Counts.from_pairs([0, 1], [0, 1], [500, 1])
    with pytest.warns(UserWarning, match="too rare.*: 1"):
        assert (counts.interval().low, counts.interval(labels=[0, 1]).low < 0.9) == (1, True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Counts().update(TRUE, TRUE).interval("accuracy"), "Wrong predictions, of which there are 0"),
        (lambda: fastf1.compare(TRUE, PRED, np.r_[3 - PRED[:3], PRED[3:]]), "only 3 rows"),
        (lambda: fastf1.compare(TRUE, PRED, OTHER, clusters=np.arange(800) // 50), "16 clusters are too few"),
    ],
)
def test_thin_evidence_draws_a_warning(call, message):
    with pytest.warns(UserWarning, match=message):
        call()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Counts().update(TRUE, PRED, WEIGHTS).interval(), "sample_weight"),
        (
            lambda: MultilabelCounts(keep_samples=False).update(*noisy_indicators(99, 3)).interval(),
            "keep_samples=True",
        ),
        (lambda: fastf1.compare([0, 1, 2], np.eye(3), np.eye(3)), "matrices of samples by labels in all"),
        (lambda: fastf1.compare(TRUE, PRED, PRED[1:]), "pred_b has 799"),
        (lambda: fastf1.compare([], [], []), "no rows"),
        (lambda: Counts().update(TRUE, PRED).interval(confidence=95), "between 0 and 1"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("metric", ["f1_macro", "matthews_corrcoef"])
def test_shared_poisson_draws_give_what_multinomial_ones_do(metric, monkeypatch):
    rng = np.random.default_rng(0)
    true = rng.integers(0, 30, 8000)
    a, b = (np.where(rng.random(8000) < 0.6, true, rng.integers(0, 30, 8000)) for _ in range(2))
    fast = fastf1.compare(true, a, b, metric, n_resamples=3000)
    monkeypatch.setattr("fastf1._counts.resampling.MAX_MULTINOMIAL_UNITS", 10**6)
    plain = fastf1.compare(true, a, b, metric, n_resamples=3000)
    assert fast != plain
    assert (fast.low, fast.high) == pytest.approx(
        (plain.low, plain.high), abs=0.06 * (plain.high - plain.low)
    )


def test_an_estimate_that_is_more_biased_than_uncertain_is_not_trusted():
    rng = np.random.default_rng(0)
    true = np.arange(20 * 8000) % 8000
    counts = fastf1.Counts().update(true, np.where(rng.random(len(true)) < 0.5, true, rng.permutation(true)))
    with pytest.warns(UserWarning, match="biased by more than"):
        interval = counts.interval(n_resamples=100)
    assert interval.low < interval.estimate < interval.high
    assert not interval.trusted and "trusted=False" in repr(interval)


def test_compare_over_some_labels():
    true, a, b = [0, 1, 2] * 100, [0, 1, 1] * 100, [0, 0, 2] * 100
    result = fastf1.compare(true, a, b, labels=[1, 2], n_resamples=100)
    assert (result.a, result.b) == pytest.approx((1 / 3, 1 / 2))


def test_a_class_without_a_score_has_no_limits():
    counts = fastf1.Counts.from_pairs([0, 1, 1], [0, 0, 1], [100, 50, 50], labels=[0, 5, 1])
    each = counts.interval("f1", n_resamples=200, average=None, zero_division=np.nan)
    assert np.isnan([each.estimate, each.low, each.high]).tolist() == [[False, True, False]] * 3
