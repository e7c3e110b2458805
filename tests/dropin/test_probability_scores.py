"""The scores of probabilities against scikit-learn's."""

import math
import random
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from oracle import assert_same
from sklearn import metrics

import fastf1

LOSSES = ["log_loss", "brier_score_loss", "d2_log_loss_score", "d2_brier_score"]
CLASSES = [
    range(5),
    [-1, 1, 4, 6, 9],
    [1, 2, 3, 4, 5],
    [0.0, 1.0, 2.0, 3.0, 4.0],
    list("abcde"),
    [False, True],
]


def draw(rng, pick):
    n, classes = pick.choice([1, 2, 7, 40, 40]), list(pick.choice(CLASSES))[: pick.choice([1, 2, 2, 2, 3, 5])]
    true, width = rng.choice(classes, n), max(len(classes), 2) + (pick.random() < 0.05)
    proba = rng.dirichlet(np.full(width, pick.choice([0.01, 1])), n) * pick.choice([1] * 9 + [0.9, 1.5, -1])
    if width == 2 or pick.random() < 0.1:
        proba = pick.choice([proba, proba[:, 1], proba[:, 1:2], proba[:, 1].round(1)])
    if pick.random() < 0.2:
        true = pick.choice([np.eye(width)[rng.integers(0, width, n)], rng.integers(0, 2, (n, width))])
    elif pick.random() < 0.1:
        true = true[:, None]
    return true, proba, classes


@pytest.mark.parametrize("name", LOSSES)
def test_generated_calls(name):
    rng, pick, scored = np.random.default_rng(0), random.Random(0), 0
    for _ in range(350):
        true, proba, classes = draw(rng, pick)
        quarters = rng.integers(0, 5, len(true))
        options = {
            "labels": pick.choice(
                [None, None, None, classes, classes, classes[::-1], classes[1:], classes * 2]
            ),
            "sample_weight": pick.choice([None, None, quarters / 4, quarters]),
        }
        if "brier" in name:
            options["pos_label"] = pick.choice([None, None, classes[0], classes[-1], 7])
        if name == "brier_score_loss":
            options["scale_by_half"] = pick.choice(["auto", True, False])
        if name == "log_loss":
            options["normalize"] = pick.random() < 0.7
        scored += assert_same(name, true, proba, **options)
    assert scored > 100


def test_generated_calibration_curves():
    rng, pick, scored = np.random.default_rng(1), random.Random(1), 0
    for _ in range(400):
        true, proba, classes = draw(rng, pick)
        scored += assert_same(
            "calibration_curve",
            true,
            pick.choice([proba, proba.reshape(len(true), -1)[:, -1].astype(pick.choice(["f4", "f8"]))]),
            pos_label=pick.choice([None, classes[0], classes[-1]]),
            n_bins=pick.choice([1, 2, 5, 10, 10, 100, 0]),
            strategy=pick.choice(["uniform", "quantile"]),
        )
    assert scored > 80


@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize(
    ("true", "proba", "options"),
    [
        ([], [], {}),
        ([0, 1], [0.5], {}),
        ([0, 1], [0, 1], {}),
        ([0, 1], [True, False], {}),
        ([0, 1], [0.5, math.nan], {}),
        ([0, 0.5], [0.5, 0.5], {}),
        ([0, 1], [[[0.5]], [[0.5]]], {}),
        ([0, 1], [0.5, 0.2], {"sample_weight": [0, 0]}),
        ([0, 1], [0.5, 0.2], {"sample_weight": [1, -1]}),
        ([0, 1], [0.5, 0.2], {"sample_weight": [3, -1]}),
        ([0, 1], [0.5, 0.2], {"sample_weight": [1, math.inf]}),
        ([0, 1], [0.5, 0.2], {"sample_weight": [[1], [2]]}),
        ([0, 1], [0.5, 0.2], {"sample_weight": 2}),
        ([0, 1], 0.5, {}),
        ("ab", [0.5, 0.2], {}),
        (pd.Categorical(["b", "a"], ["b", "a", "c"]), pd.DataFrame([[0.3, 0.7], [0.6, 0.4]]), {}),
        (pl.Series([True, False]), pl.Series([0.3, 0.6]), {}),
    ],
)
def test_odd_calls(name, true, proba, options):
    assert_same(name, true, proba, **options)


@pytest.mark.parametrize(("n", "n_bins"), [(27, 3), (28, 4)])
def test_the_cube_root_of_the_samples_as_the_number_of_bins(n, n_bins):
    true, proba = np.arange(n) % 2, np.linspace(0, 1, n)
    found = fastf1.calibration_curve(true, proba, n_bins="cube_root")
    np.testing.assert_array_equal(found, fastf1.calibration_curve(true, proba, n_bins=n_bins))


@pytest.mark.parametrize("name", ["log_loss", "d2_log_loss_score"])
def test_the_old_name_of_y_proba(name):
    assert assert_same(name, [0, 1], y_pred=[0.2, 0.6])
    assert not assert_same(name, [0, 1], [0.2, 0.6], y_pred=[0.2, 0.6])


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_narrow_floats_are_clipped_as_in_scikit_learn_but_summed_in_float64(dtype):
    rng, epsilon = np.random.default_rng(2), float(np.finfo(dtype).eps)
    true, proba = rng.integers(0, 2, 300), (rng.random(300) ** 9).astype(dtype)
    exact = [(int(y), Fraction(float(p))) for y, p in zip(true, proba, strict=True)]
    logs = [-math.log(min(max(p if y else 1 - p, epsilon), 1 - epsilon)) for y, p in exact]
    for name, mean in (
        ("log_loss", math.fsum(logs)),
        ("brier_score_loss", sum((y - p) ** 2 for y, p in exact)),
    ):
        ours = getattr(fastf1, name)(true, proba)
        assert ours == pytest.approx(mean / 300, rel=1e-14)
        assert ours == pytest.approx(getattr(metrics, name)(true, proba), rel=4 * epsilon)


@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize("last", [1, 2, -1, 0.5])
def test_every_label_counts_however_late(name, last):
    assert assert_same(name, np.array([*[0, 1] * 10_000, last]), np.full(20_001, 0.4)) == (last == 1)


def test_a_softmax_in_bfloat16_is_near_enough_to_1():
    torch = pytest.importorskip("torch")
    proba = torch.from_numpy(np.random.default_rng(3).normal(size=(90, 3))).bfloat16().softmax(1)
    true = np.arange(90) % 3
    expected = -np.log(proba.double().numpy()[np.arange(90), true]).mean()
    assert fastf1.log_loss(true, proba) == pytest.approx(expected, rel=1e-14)


def test_the_advice_of_errors_leads_to_the_score():
    with pytest.raises(ValueError, match="name them in labels"):
        fastf1.log_loss([1, 1], [0.5, 0.25])
    assert fastf1.log_loss([1, 1], [0.5, 0.25], labels=[0, 1]) == pytest.approx(1.5 * math.log(2))
    with pytest.raises(ValueError, match=r"holds -2.0 at position 1.*sigmoid"):
        fastf1.brier_score_loss([0, 1], [0.0, -2.0])
    with pytest.raises(ValueError, match="NaN or a missing value at position 1"):
        fastf1.calibration_curve([0, 1], [0.5, math.nan], strategy="quantile")
