"""Paired tests of scores, of rankings and of tables, against their plain definitions."""

import math
from statistics import NormalDist

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

import fastf1
from fastf1._counts.differences import t_quantile
from fastf1._metrics.influence import influence
from fastf1._metrics.scoring import SCORE_NEEDS
from fastf1._metrics.table import METRICS

Z = NormalDist().inv_cdf(0.975)
OF_SCORES = [name for name, metric in METRICS.items() if metric.needs in SCORE_NEEDS]


def two_models(n, seed=0, loss=0.0, dtype=np.float64):
    """True labels, and two models' probabilities with ties. The second separates the classes less well."""
    random = np.random.default_rng(seed)
    true, shared = (random.random(n) < 0.4).astype(int), random.normal(size=n)
    logits = [(1.5 - less) * (true - 0.5) + 0.8 * shared + 0.6 * random.normal(size=n) for less in (0, loss)]
    return true, *((1 / (1 + np.exp(-each))).round(2).astype(dtype) for each in logits)


def components(true, scores):
    """DeLong's, from every pair of a positive and a negative."""
    wins = np.sign(scores[true == 1, np.newaxis] - scores[true == 0]) / 2 + 0.5
    return wins.mean(axis=1), wins.mean(axis=0)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shift", [0, -0.5])
def test_roc_auc_is_delongs_test(dtype, shift):
    true, a, b = two_models(600, loss=0.3, dtype=dtype)
    found = fastf1.compare(true, a + dtype(shift), b, "roc_auc")
    changes = [new - old for old, new in zip(components(true, a), components(true, b), strict=True)]
    error = math.sqrt(sum(side.var(ddof=1) / len(side) for side in changes))
    change = metrics.roc_auc_score(true, b) - metrics.roc_auc_score(true, a)
    expected = change, change - Z * error, change + Z * error, 2 * stats.norm.sf(abs(change) / error)
    assert (found.difference, found.low, found.high, found.p_value) == pytest.approx(expected, rel=1e-6)


def test_a_loss_is_a_paired_mean():
    true, a, b = two_models(500, loss=0.5)
    changes = (b - true) ** 2 - (a - true) ** 2
    found = fastf1.compare(true, a, b, "brier_score")
    assert (found.low, found.high) == pytest.approx(
        changes.mean() + Z * stats.sem(changes) * np.array([-1, 1])
    )
    with pytest.raises(ValueError, match="logits="):
        fastf1.compare(true, a, 4 * b, "log_loss")


@pytest.mark.parametrize("logits", [False, True])
@pytest.mark.parametrize("name", OF_SCORES)
def test_influence_is_the_slope_of_the_metric(name, logits):
    scores, weights = np.linspace(0.99, 0.02, 40), np.random.default_rng(0).random((2, 40))
    scores = 6 * scores - 3 if logits else scores

    def score(weights):
        counts = fastf1.ThresholdCounts(logits=logits)
        return counts.update(np.repeat([0, 1], 40), np.tile(scores, 2), weights.ravel()).score(name)

    value, slopes = influence(METRICS[name].formula, scores, weights, "float64", logits)
    assert value == pytest.approx(score(weights))
    expected = [(score(weights + step.reshape(2, 40)) - value) / 1e-6 for step in 1e-6 * np.eye(80)]
    assert slopes.ravel() == pytest.approx(expected, abs=1e-6)


@pytest.mark.filterwarnings("ignore:Chance alone gives these samples some calibration error")
@pytest.mark.parametrize("name", OF_SCORES)
def test_copies_in_a_cluster_and_weights_add_no_evidence(name):
    true, a, b = two_models(400, loss=0.3)
    once = fastf1.compare(true, a, b, name)
    copied = fastf1.compare(
        *(np.repeat(each, 3) for each in (true, a, b)), name, clusters=np.arange(1200) // 3
    )
    weighted = fastf1.compare(true, a, b, name, sample_weight=np.full(400, 3))
    for found in (copied, weighted):
        assert found.difference == pytest.approx(once.difference) and found.trusted == once.trusted
        assert found.high - found.low == pytest.approx(once.high - once.low, rel=0.01)


def test_the_options_of_scores():
    true, a, b = two_models(400)
    expected = fastf1.compare(true, a, b, "roc_auc")
    with pytest.raises(ValueError, match="`pos_label=2`"):
        fastf1.compare(true + 1, a, b, "roc_auc")
    padded = np.append(2 - true, -100), np.append(a, np.nan), np.append(b, 0)
    assert fastf1.compare(*padded, "roc_auc", pos_label=1, ignore=-100) == expected
    assert fastf1.compare(true, a, a, "roc_auc").p_value == 1
    with pytest.warns(UserWarning, match="too few"):
        assert not fastf1.compare(true[:30], a[:30], b[:30], "roc_auc").trusted
    with pytest.raises(ValueError, match="padding has no meaning"):
        fastf1.compare(true, a, b, "roc_auc", padding=-1)


def test_a_score_for_each_class_agrees_with_one_score():
    true, a, b = two_models(3000, loss=0.4)
    for name, of_classes in (("roc_auc", "roc_auc_ovr"), ("log_loss", "log_loss")):
        expected = fastf1.compare(true, a, b, name)
        found = fastf1.compare(
            true, *(np.column_stack([1 - p, p]) for p in (a, b)), of_classes, n_resamples=1000
        )
        assert found.difference == pytest.approx(expected.difference)
        assert found.high - found.low == pytest.approx(expected.high - expected.low, rel=0.15)


def test_rankings():
    random = np.random.default_rng(0)
    true, a, b = random.integers(4, size=1000), random.random((1000, 4)), random.random((1000, 4))
    b[np.arange(1000), true] += 0.2
    ranked = [np.argsort(-scores, axis=1) for scores in (a, b)]
    changes = np.diff([(each[:, :2] == true[:, np.newaxis]).sum(axis=1) for each in ranked], axis=0)[0]
    found = fastf1.compare(true, *ranked, "recall@2")
    assert found == fastf1.compare(true, a, b, "recall@2", scores=True)
    assert found.difference == pytest.approx(changes.mean())
    assert found.high - found.low == pytest.approx(2 * Z * stats.sem(changes), rel=0.05)


@pytest.mark.parametrize("degrees", [10, 30, 1000])
@pytest.mark.parametrize("tail", [0.025, 0.001])
def test_students_quantile(degrees, tail):
    assert t_quantile(tail, degrees) == pytest.approx(stats.t.isf(tail, degrees), rel=0.01)
