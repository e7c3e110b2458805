"""The curves and the areas under them, against scikit-learn and against exact arithmetic."""

import math
import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from oracle import assert_same
from scipy import sparse
from scipy.special import softmax
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import fastf1
from fastf1._metrics.table import METRICS

CURVES = ["roc_curve", "det_curve", "precision_recall_curve"]
AREAS = ["roc_auc_score", "average_precision_score"]
AVERAGES = ["macro", "weighted", "micro", "samples", None]


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def some_weights(rng, n):
    whole = rng.integers(0, 4, n)
    return pick(rng, None, None, whole, whole > 0, whole.astype("f4") / 4, whole - 1)


def some_scores(rng, shape):
    whole = rng.integers(-4, 5, shape)
    return pick(rng, rng.normal(size=shape), whole, whole > 0, (whole / 3).astype("f4"), whole.astype("f2"))


def test_two_classes():
    rng, results = np.random.default_rng(0), 0
    for _ in range(250):
        n = rng.integers(1, 14)
        classes = np.array(pick(rng, [0, 1], [0, 1], [-1, 1], [False, True], [1, 2], ["a", "b"], [0.0, 1.0]))
        call = classes[(rng.random(n) < 0.4).astype(int)], some_scores(rng, n)
        weights = {"sample_weight": some_weights(rng, n)}
        if weights["sample_weight"] is not None and not weights["sample_weight"].any():
            continue
        options = weights | pick(rng, {}, {}, {"pos_label": classes[0].item()}, {"pos_label": 7})
        results += assert_same("roc_auc_score", *call, max_fpr=pick(rng, None, 1, 0.5, 0.13), **weights)
        results += assert_same("average_precision_score", *call, **options)
        results += assert_same(pick(rng, *CURVES), *call, drop_intermediate=pick(rng, True, False), **options)
    assert results > 500


def test_several_classes():
    rng, results = np.random.default_rng(0), 0
    for _ in range(150):
        n, classes = rng.integers(5, 20), np.array(pick(rng, [0, 1, 2], [-5, 3, 7, 90], ["a", "b", "c"]))
        true, proba = rng.choice(classes, n), softmax(rng.integers(0, 3, (n, len(classes))), axis=1)
        if len(set(true)) == 1:
            continue
        options = {"average": pick(rng, *AVERAGES), "sample_weight": pick(rng, None, some_weights(rng, n))}
        results += assert_same("average_precision_score", true, proba, **options)
        options |= {"multi_class": pick(rng, "ovr", "ovo"), "labels": pick(rng, None, classes)}
        results += assert_same("roc_auc_score", true, proba, **options)
    assert results > 150


def test_several_labels():
    rng, results = np.random.default_rng(0), 0
    for _ in range(120):
        shape = rng.integers(2, 9), rng.integers(2, 5)
        call = (
            (rng.random(shape) < pick(rng, 0.5, 0.5, 0.05)).astype(pick(rng, int, bool)),
            some_scores(rng, shape),
        )
        options = {"average": pick(rng, *AVERAGES), "sample_weight": some_weights(rng, shape[0])}
        if options["sample_weight"] is not None and not options["sample_weight"].any():
            continue
        results += assert_same("roc_auc_score", *call, max_fpr=pick(rng, None, 0.4), **options)
        results += assert_same("average_precision_score", *call, **options)
    assert results > 180


@pytest.mark.parametrize("multi_class", ["ovr", "ovo"])
def test_columns_that_threads_share(multi_class):
    rng = np.random.default_rng(0)
    true = rng.integers(0, 6, 30_000)
    proba = softmax(rng.normal(size=(30_000, 6)) + np.eye(6)[true], axis=1).astype("f4")
    assert assert_same("roc_auc_score", true, proba, multi_class=multi_class, average="weighted")
    assert assert_same("average_precision_score", true, proba.round(2), average=None)


def test_warnings_of_long_columns_name_the_callers_line():
    true = np.arange(60_000).reshape(-1, 6) % 7 == 0
    true[:, 1::2] = False
    with pytest.warns(fastf1.UndefinedMetricWarning) as caught:
        fastf1.roc_auc_score(true, np.ones(true.shape))
    assert [warning.filename for warning in caught] == [__file__] * 3


TRUE, SCORES = [0, 1, 1, 0, 1], [0.1, 0.4, 0.35, 0.8, 0.8]
THREE, PROBA = [0, 1, 2, 2], softmax(np.arange(12).reshape(4, 3) % 5, axis=1)


@pytest.mark.parametrize("name", CURVES + AREAS)
@pytest.mark.parametrize(
    "call",
    [
        (pd.Series(TRUE), pd.Series(SCORES), pd.Series([1, 2, 3, 4, 5])),
        (pl.Series(TRUE), pl.Series(SCORES), None),
        (np.c_[TRUE], np.c_[SCORES], np.ones((5, 1))),
        (TRUE, SCORES[1:], None),
        (TRUE, SCORES, [1, 2]),
        (TRUE, SCORES, [0] * 5),
        (TRUE, SCORES, [1, 1, 1, 1, math.nan]),
        (TRUE, [*SCORES[1:], math.nan], None),
        (TRUE, [*SCORES[1:], math.inf], None),
        (TRUE, np.c_[SCORES, SCORES], None),
        (SCORES, SCORES, None),
        (THREE, SCORES[1:] * np.ones(4), None),
        (sparse.csr_array(np.eye(3)), np.eye(3), None),
        (TRUE, 0.5, None),
    ],
)
def test_containers_and_bad_input(name, call):
    assert_same(name, *call[:2], sample_weight=call[2])


@pytest.mark.parametrize(
    "options",
    [
        {"multi_class": "raise"},
        {"multi_class": "all"},
        {"max_fpr": 0.5},
        {"max_fpr": 0},
        {"average": "binary"},
        {"labels": [0, 1, 1]},
        {"labels": [2, 1, 0]},
        {"labels": [0, 1, 3]},
        {"labels": [0, 1, 2, 3]},
        {"labels": ["a", "b", "c"]},
        {"labels": 3},
        {"y_score": PROBA * 2},
        {"y_score": PROBA[1:]},
    ],
)
def test_refusals_of_several_classes(options):
    assert not assert_same(
        "roc_auc_score", **{"y_true": THREE, "y_score": PROBA, "multi_class": "ovr"} | options
    )


@pytest.mark.parametrize(
    "x",
    [
        [0, 1, 3],
        [3, 1, 1],
        [1, 1, 1],
        [0, 2, 1],
        [1],
        [0, 1],
        np.float32([0.1, 0.2, 0.7]),
        [0, math.nan, 1],
        [[0], [1], [2]],
    ],
)
def test_auc(x):
    assert_same("auc", x, np.float32([0.3, 0.1, 0.9]))


def test_auc_does_not_wrap_around():
    assert fastf1.auc(np.uint8([2, 1, 0]), np.uint8([200, 200, 200])) == 400


@pytest.mark.parametrize("name", AREAS)
def test_fewer_columns_of_scores_than_labels_are_refused(name):
    with pytest.raises(ValueError, match="must match"):
        getattr(fastf1, name)(np.eye(3), np.eye(3)[:, :2])


@pytest.mark.parametrize("weighted", [False, True])
def test_float32_counts_stay_exact_past_2_to_the_24(weighted):
    many = 2**24 + 1
    scores = np.repeat(np.float32([0.9, 0.5, 0.5, 0.1]), sizes := [1, many, 2, 3])
    true, weights = np.repeat([False, True, False, True], sizes), np.ones_like(scores) if weighted else None
    _, fp, _, tp, _ = fastf1.confusion_matrix_at_thresholds(true, scores, sample_weight=weights)
    assert (tp.tolist(), fp.tolist()) == ([0, many, many + 3], [1, 3, 3])
    assert fastf1.roc_auc_score(true, scores, sample_weight=weights) == float(Fraction(many, 3 * (many + 3)))


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_weights_change_nothing(scale):
    for area in (fastf1.roc_auc_score, fastf1.average_precision_score):
        assert area(TRUE, SCORES, sample_weight=[scale] * 5) == pytest.approx(area(TRUE, SCORES), rel=1e-14)


@pytest.mark.parametrize("name", CURVES + AREAS)
def test_no_samples(name):
    with pytest.raises(ValueError, match="empty"):
        getattr(fastf1, name)([], [])


def test_large_integer_scores_are_not_rounded():
    assert fastf1.roc_auc_score([0, 1], [2**60, 2**60 + 1]) == 1


@pytest.mark.parametrize(
    ("name", "classes"),
    [
        ("roc_auc", ["a", "b"]),
        ("average_precision", [1, 2]),
        ("top_k_accuracy", [0, 1, 2]),
        *((f"roc_auc_{way}", ["a", "b", "c"]) for way in ("ovr", "ovo", "ovr_weighted", "ovo_weighted")),
        ("a_new_loss", ["a", "b"]),
    ],
)
def test_scorers(name, classes, monkeypatch):
    loss = METRICS["roc_auc"]._replace(name="a_new_loss", greater_is_better=False)
    monkeypatch.setitem(METRICS, loss.name, loss)
    rng = np.random.default_rng(0)
    features, true = rng.normal(size=(80, 3)), rng.choice(classes, 80)
    call = LogisticRegression().fit(features, true), features, true
    ours, theirs, sign = (f"neg_{name}", "roc_auc", -1) if name == loss.name else (name, name, 1)
    scorer = pickle.loads(pickle.dumps(fastf1.get_scorer(ours)))
    assert scorer(*call) == pytest.approx(sign * metrics.get_scorer(theirs)(*call))
