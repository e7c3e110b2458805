import pickle

import numpy as np
import pytest
import sklearn
from sklearn import metrics
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV, cross_val_score

import fastf1

X, Y = make_classification(900, n_informative=6, n_classes=3, weights=[0.6, 0.3], random_state=0)
WEIGHTS = np.random.default_rng(0).random(900) + Y
AVERAGED = [
    f"{name}_{average}"
    for name in ("precision", "recall", "f1", "jaccard")
    for average in ("micro", "macro", "weighted")
]
BINARY = [
    "f1",
    "precision",
    "recall",
    "jaccard",
    "positive_likelihood_ratio",
    "neg_negative_likelihood_ratio",
]


@pytest.mark.parametrize("name", [*AVERAGED, *BINARY, "accuracy", "balanced_accuracy", "matthews_corrcoef"])
def test_scorers_give_sklearns_scores(name):
    y = Y > 0 if name in BINARY else np.where(Y > 0, "hit", "out")
    scorer = pickle.loads(pickle.dumps(fastf1.get_scorer(name)))
    assert scorer._score_func.__module__.startswith("fastf1")
    ours, theirs = (
        cross_val_score(LogisticRegression(), X, y, cv=2, scoring=s, error_score="raise")
        for s in (scorer, name)
    )
    assert ours == pytest.approx(theirs, abs=1e-12)


@pytest.mark.parametrize("name", ["fbeta_score", "cohen_kappa_score", "hamming_loss", "zero_one_loss"])
def test_make_scorer(name):
    options, model = (
        {"beta": 2, "average": "macro"} if name == "fbeta_score" else {},
        LogisticRegression().fit(X, Y),
    )
    ours, theirs = (
        metrics.make_scorer(getattr(module, name), **options)(model, X, Y) for module in (fastf1, metrics)
    )
    assert ours == pytest.approx(theirs, abs=1e-12)
    if options or "kappa" in name:
        assert fastf1.get_scorer("f2_macro" if options else "cohen_kappa")(model, X, Y) == ours


def test_a_loss_is_no_scorer():
    with pytest.raises(ValueError, match="maximised"):
        fastf1.get_scorer("hamming_loss")


def test_weighted_grid_search_in_two_processes():
    ours, theirs = (
        GridSearchCV(LogisticRegression(), {"fit_intercept": [False, True]}, scoring=scoring, n_jobs=2).fit(
            X, Y, sample_weight=WEIGHTS
        )
        for scoring in (fastf1.get_scorer("f1_macro"), "f1_macro")
    )
    assert ours.cv_results_["mean_test_score"] == pytest.approx(
        theirs.cv_results_["mean_test_score"], abs=1e-12
    )


def test_metadata_routing():
    with sklearn.config_context(enable_metadata_routing=True):
        model = LogisticRegression().set_fit_request(sample_weight=False)
        ours, theirs = (
            cross_val_score(
                model,
                X,
                Y,
                scoring=module.get_scorer("f1_macro").set_score_request(sample_weight=True),
                params={"sample_weight": WEIGHTS},
            )
            for module in (fastf1, metrics)
        )
    assert ours == pytest.approx(theirs, abs=1e-12)


@pytest.mark.parametrize("name", ["f1", "f1_macro"])
def test_tuned_threshold(name):
    ours, theirs = (
        TunedThresholdClassifierCV(LogisticRegression(), scoring=s, cv=2, thresholds=30).fit(X, 1 + (Y > 0))
        for s in (fastf1.get_scorer(name), name)
    )
    assert (ours.best_threshold_, ours.best_score_) == pytest.approx(
        (theirs.best_threshold_, theirs.best_score_)
    )
