"""Thresholds and offsets against brute force."""

import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from plain import noisy_indicators
from scipy import sparse
from scipy.special import softmax

import fastf1


def brute_force(true, scores, weights, beta):
    def f_beta(threshold):
        tp, predicted = (int(weights[(scores >= threshold) & rows].sum()) for rows in (true, True))
        return (1 + Fraction(beta) ** 2) * tp / (Fraction(beta) ** 2 * int(weights[true].sum()) + predicted)

    return max((f_beta(threshold), threshold) for threshold in set(scores[weights > 0].tolist()))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("beta", [0, 0.5, 1, 3])
def test_the_best_threshold_is_exact(beta, weighted):
    rng = np.random.default_rng(0)
    for _ in range(150):
        n = rng.integers(1, 40)
        true, weights = rng.random(n) < 0.4, rng.integers(0, 4, n) if weighted else np.ones(n, int)
        true[0], weights[0] = True, 1
        scores = (rng.integers(0, 9, n) + 2 * true) * rng.choice([1, 0.1]).item()
        best = fastf1.best_threshold(
            np.where(true, "y", "n"), scores, beta, pos_label="y", sample_weight=weights if weighted else None
        )
        score, threshold = brute_force(true, scores, weights, beta)
        assert (best.threshold, best.score) == (threshold, pytest.approx(float(score)))


def test_integer_scores_are_not_rounded():
    assert fastf1.best_threshold([0, 1], [2**60, 2**60 + 1]).threshold == 2**60 + 1


@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist, sparse.csr_array])
def test_one_threshold_a_label(form):
    true = noisy_indicators(60, 4)[0]
    true[:, 2] = False
    scores = (np.random.default_rng(0).random((60, 4)) + true / 3).astype("f4")
    with pytest.warns(fastf1.UndefinedMetricWarning, match="without a 1: 2"):
        best = fastf1.best_threshold(form(true), scores)
    assert best.threshold[2] == math.inf
    assert best.threshold[[0, 1, 3]].tolist() == [
        brute_force(true[:, c], scores[:, c], np.ones(60), 1)[1] for c in (0, 1, 3)
    ]
    assert best.score == pytest.approx(
        fastf1.f1_score(true, scores >= best.threshold, average=None, zero_division=0)
    )


def imbalanced(n, seed=0):
    """Labels drawn from the probabilities, so that these are calibrated."""
    rng = np.random.default_rng(seed)
    proba = softmax(rng.normal(size=(n, 4)) * 1.2 + [2.5, 0, -1, -1.5], axis=1)
    return (proba.cumsum(axis=1) < rng.random((n, 1))).sum(axis=1), proba


@pytest.mark.parametrize(
    ("metric", "options"),
    [
        ("f1_macro", {}),
        ("balanced_accuracy", {}),
        ("accuracy", {}),
        ("jaccard_weighted", {}),
        ("f2", {"average": {0: 1, 1: 0, 2: 3, 3: 5}}),
    ],
)
@pytest.mark.parametrize("weighted", [False, True])
def test_no_single_offset_can_do_better(metric, options, weighted):
    true, proba = imbalanced(120)
    proba, weights = np.round(proba, 2), np.arange(120) % 3 + 0.5 if weighted else None  # with ties and zeros
    tuned = fastf1.tune_offsets(true, proba, metric, sample_weight=weights, **options)

    def score(pred):
        return fastf1.Counts().update(true, pred, weights).score(metric, zero_division=0, **options)

    assert (tuned.baseline, tuned.score) == pytest.approx(
        (score(proba.argmax(axis=1)), score(tuned.predict(proba)))
    )
    logs = np.log(proba + 1e-300) + tuned.offsets
    for column in range(4):
        for shift in np.linspace(-4, 4, 161) + 1e-4:
            assert score((logs + shift * (np.arange(4) == column)).argmax(axis=1)) <= tuned.score + 1e-9


@pytest.mark.parametrize("metric", ["f1_macro", "balanced_accuracy", "f2_weighted"])
def test_sorting_the_nearest_rows_finds_what_sorting_all_does(metric, monkeypatch):
    rng = np.random.default_rng(1)
    proba = softmax(rng.normal(size=(3000, 20)) * 2 - np.arange(20) / 5, axis=1)
    true = (proba.cumsum(axis=1) < rng.random((3000, 1))).sum(axis=1)
    near = fastf1.tune_offsets(true, proba, metric, folds=2)
    monkeypatch.setattr("fastf1._decisions.ascent.MIN_NEAR_ROWS", 3000)
    assert near.score == pytest.approx(fastf1.tune_offsets(true, proba, metric, folds=2).score, abs=1e-3)
    assert near.score == pytest.approx(fastf1.Counts().update(true, near.predict(proba)).score(metric))


def test_the_held_out_gain_is_what_new_rows_give():
    (true, proba), (new_true, new_proba) = imbalanced(8000), imbalanced(100_000, 1)
    tuned = fastf1.tune_offsets(true, proba)
    before, after = (
        fastf1.f1_score(new_true, pred, average="macro")
        for pred in (new_proba.argmax(axis=1), tuned.predict(new_proba))
    )
    assert after - before > 0.03 and tuned.held_out_gain == pytest.approx(after - before, abs=0.02)


def test_tuning_on_noise_shows_no_held_out_gain():
    rng = np.random.default_rng(0)
    runs = [fastf1.tune_offsets(np.arange(200) % 8, rng.dirichlet(np.ones(8), 200)) for _ in range(10)]
    assert np.mean([run.score - run.baseline for run in runs]) > 0.03
    assert abs(np.mean([run.held_out_gain for run in runs])) < 0.015


def test_labels_name_the_columns_in_any_order():
    (true, proba), names = imbalanced(500), np.array(["out", "single", "double", "home run"])
    tuned = fastf1.tune_offsets(names[true], proba, labels=names)
    assert tuned.score == pytest.approx(fastf1.f1_score(names[true], tuned.predict(proba), average="macro"))
    assert tuned.baseline == pytest.approx(fastf1.f1_score(true, proba.argmax(axis=1), average="macro"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fastf1.best_threshold([0, 1], [0.1, math.nan]), "nan at position 1"),
        (lambda: fastf1.best_threshold([0, 1, 2], [1, 2, 3]), "tune_offsets"),
        (lambda: fastf1.best_threshold(["a", "b"], [1, 2]), "pos_label"),
        (lambda: fastf1.best_threshold([0, 1], np.eye(2)), r"proba\[:, 1\]"),
        (lambda: fastf1.best_threshold([0, 1], [1, 2], sample_weight=[1, -1]), "negative"),
        (lambda: fastf1.tune_offsets([0, 1] * 5, [[2.0, -1]] * 10), "softmax"),
        (lambda: fastf1.tune_offsets(["a", "b"] * 5, [[0.2, 0.3, 0.5]] * 10), "classes_"),
        (lambda: fastf1.tune_offsets(*imbalanced(50), "cohen_kappa"), "cannot be tuned"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_best_threshold_matches_frames_by_name():
    true = pd.DataFrame({"cat": [1, 0, 0], "dog": [0, 1, 0], "hen": [0, 0, 1]})
    best = fastf1.best_threshold(true, (true * [0.9, 0.8, 0.7])[["dog", "hen", "cat"]])
    assert (best.threshold.tolist(), best.score.tolist()) == ([0.9, 0.8, 0.7], [1, 1, 1])
