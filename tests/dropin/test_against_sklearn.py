"""Seeded random calls: the same value, type, text, exception class and warnings as scikit-learn's."""

import inspect
import random

import numpy as np
import pytest
from oracle import HOMES, NAMES, OF_LABELS, assert_same, reference
from plain import noisy_indicators, noisy_labels
from scipy import sparse
from sklearn import metrics

import fastf1

CURVES = ["confusion_matrix_at_thresholds", "metric_at_thresholds", "precision_recall_curve"]
CLASSES = [[0, 1, 2, 3, 4], [-1, 1, 7, 300, 10**12], [0.0, 1.0, 2.0, 3.0, 4.0], ["b", "B", "10", "9", "a b"]]
OPTIONS = {
    "average": ["binary", "micro", "macro", "weighted", "samples", None],
    "zero_division": ["warn", "warn", 0, 1, np.nan],
    "beta": [0, 0.5, 1, 2, np.inf],
    "normalize": [True, False],
    "adjusted": [True, False],
    "samplewise": [True, False],
    "weights": [None, "linear", "quadratic"],
    "digits": [0, 2, 5, 14],
    "output_dict": [True, False],
    "warn_for": [("precision",), ["recall", "f-score"], set()],
    "replace_undefined_by": [np.nan, 1.0],
    "drop_intermediate": [True, False],
}


def parameters(function):
    return [(p.name, p.kind, repr(p.default)) for p in inspect.signature(function).parameters.values()]


@pytest.mark.parametrize("name", NAMES)
def test_signature(name):
    is_changed = name in ("precision_recall_fscore_support", "calibration_curve")
    theirs = reference(name) if is_changed else getattr(HOMES[name], name)
    assert parameters(getattr(fastf1, name)) == parameters(theirs)


def random_options(name, pick, n, labels):
    known = OPTIONS | {
        "labels": [None, labels, labels[::-1], labels[:1], labels[1:3], [labels[0], *labels[:2]]],
        "pos_label": [1, *labels[:2]],
        "sample_weight": [
            None,
            [pick.randint(0, 3) for _ in range(n)],
            np.array([pick.randint(-1, 40) / 8 for _ in range(n)]),
        ],
    }
    if name == "confusion_matrix":
        known["normalize"] = ["true", "pred", "all", None]
    wanted = inspect.signature(getattr(metrics, name)).parameters
    usual = ("average", "beta")
    return {
        key: pick.choice(known[key])
        for key in wanted
        if key in known and (key in usual or pick.random() < 0.5)
    }


@pytest.mark.parametrize("name", OF_LABELS)
def test_one_label_a_sample(name):
    pick, results = random.Random(name), 0
    for seed in range(300):
        classes, n = pick.choice(CLASSES), pick.choice([1, 2, 5, 12, 60])
        k = 2 if name == "class_likelihood_ratios" else pick.choice([1, 2, 2, 3, 5])
        codes = noisy_labels(n, k, seed, pick.choice([0, 0.7, 1]))
        options = random_options(name, pick, n, classes[: pick.choice([2, 5])])
        if name == "class_likelihood_ratios":  # the degenerate cases are in test_differences
            codes[0][:2], options["labels"] = [0, 1][:n], pick.choice([None, classes[1::-1]])
            if (
                n < 2
                or 0 in list([] if options.get("sample_weight") is None else options["sample_weight"])[:2]
            ):
                continue
        true, pred = (pick.choice([np.asarray, np.ndarray.tolist])(np.array(classes)[side]) for side in codes)
        results += assert_same(name, true, pred, **options)
    assert results > 100


MULTILABEL = [
    "accuracy_score",
    "classification_report",
    "f1_score",
    "fbeta_score",
    "hamming_loss",
    "jaccard_score",
    "multilabel_confusion_matrix",
    "precision_recall_fscore_support",
    "zero_one_loss",
]


@pytest.mark.parametrize("name", MULTILABEL)
def test_several_labels_a_sample(name):
    pick, results = random.Random(name), 0
    forms = [
        np.asarray,
        np.ndarray.tolist,
        np.asfortranarray,
        sparse.csr_matrix,
        sparse.csc_array,
        sparse.coo_array,
    ]
    for seed in range(150):
        n, k = pick.choice([1, 4, 30]), pick.choice([3, 6])
        matrices = np.array(noisy_indicators(n, k, seed, 0.5), int)
        matrices[:, 0] |= name == "classification_report"  # a weighted support of nothing is an int there
        true, pred = (pick.choice(forms)(side) for side in matrices)
        options = random_options(name, pick, n, list(range(k)))
        results += assert_same(name, true, pred, **options)
    assert results > 75


@pytest.mark.parametrize("name", CURVES)
def test_curves(name):
    pick, results = random.Random(name), 0
    for seed in range(250):
        classes, n = pick.choice([[0, 1, 2], [-1, 1, 0], [1, 2, 3], ["a", "b", "c"]]), pick.choice([1, 3, 12])
        true = np.array(classes)[noisy_labels(n, pick.choice([1, 2, 2, 2, 3]), seed)[0]]
        scores = (np.random.default_rng(seed).integers(-5, 5, n) / 2).astype(
            pick.choice(["f8", "f4", "i8", "u1"])
        )
        options = random_options(name, pick, n, classes)
        if name == "metric_at_thresholds":
            true = true == classes[1]
            options |= {
                "metric_func": fastf1.precision_recall_fscore_support,
                "metric_params": {"labels": [0, 1], "zero_division": 0},
            }
        results += assert_same(name, true, scores, **options)
    assert results > 100


def test_options_by_position_warn():
    assert assert_same("confusion_matrix_at_thresholds", [1, 2], [0.1, 0.4], 2, [1, 3])


def test_weighted_support_prints_to_the_last_digit():
    true, pred = noisy_labels(500, 4)
    assert assert_same(
        "classification_report", true, pred, sample_weight=np.random.default_rng(0).random(500)
    )
