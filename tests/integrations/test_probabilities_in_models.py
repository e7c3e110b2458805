"""The metrics of scores in scorers, boosting and plots."""

import pickle

import numpy as np
import pytest
from sklearn import datasets, metrics
from sklearn.linear_model import LogisticRegression

import fastf1


def data(n_classes):
    return datasets.make_classification(200, 6, n_informative=4, n_classes=n_classes, random_state=0)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_scorers(n_classes):
    features, true = data(n_classes)
    names = true + 5
    model = LogisticRegression().fit(features, names)
    probabilities = model.predict_proba(features)
    counts = fastf1.ScoreCounts().update(true, probabilities)
    calibrated = counts[1] if n_classes == 2 else counts
    expected = {
        "neg_calibration_error": -calibrated.score("calibration_error"),
        "average_precision_macro": metrics.average_precision_score(np.eye(n_classes)[true], probabilities),
        "neg_log_loss": -counts.score("log_loss"),
        "neg_brier_score": -counts.score("brier_score"),
    }
    found = {name: fastf1.get_scorer(name)(model, features, names) for name in expected}
    assert found == pytest.approx(expected)
    with pytest.raises(ValueError, match="neg_calibration_error"):
        fastf1.get_scorer("calibration_error")


@pytest.mark.parametrize("n_classes", [2, 3])
def test_lightgbm_finds_its_own_log_loss(n_classes):
    lightgbm = pytest.importorskip("lightgbm")
    options = {"objective": "multiclass", "num_class": 3} if n_classes == 3 else {"objective": "binary"}
    rows, history = lightgbm.Dataset(*data(n_classes)), {}
    lightgbm.train(
        {**options, "verbose": -1, "num_threads": 1},
        rows,
        3,
        [rows],
        feval=pickle.loads(pickle.dumps(fastf1.lightgbm_metric("log_loss"))),
        callbacks=[lightgbm.record_evaluation(history)],
    )
    theirs, ours = history["training"].values()
    assert ours == pytest.approx(theirs)


def test_xgboost_margins_give_an_area_and_no_loss_until_they_are_called_logits():
    xgboost = pytest.importorskip("xgboost")
    rows = xgboost.DMatrix(*data(2))

    def history(objective, metric, **options):
        found, settings = {}, {"objective": objective, "nthread": 1, "eval_metric": "auc", "base_score": 0.5}
        custom = fastf1.xgboost_metric(metric, **options)
        model = xgboost.train(
            settings, rows, 2, evals=[(rows, "a")], evals_result=found, custom_metric=custom
        )
        return found["a"], model.predict(rows, output_margin=True).astype(float)

    found, _ = history("binary:logitraw", "roc_auc")
    assert found["one_minus_roc_auc"] == pytest.approx(1 - np.array(found["auc"]), abs=1e-5)
    with pytest.raises(ValueError, match="`logits=True`"):
        history("binary:logitraw", "brier_score")
    found, margins = history("binary:logitraw", "brier_score", logits=True)
    expected = metrics.brier_score_loss(rows.get_label(), 1 / (1 + np.exp(-margins)))
    assert found["brier_score"][-1] == pytest.approx(expected, abs=1e-5)
    with pytest.raises(ValueError, match="Leave out `threshold=`"):
        fastf1.xgboost_metric("log_loss", threshold=0)


@pytest.fixture
def new_axes():
    figure = pytest.importorskip("matplotlib.figure")
    return lambda: figure.Figure().subplots()


@pytest.mark.parametrize("name", ["plot_roc_curve", "plot_precision_recall_curve", "plot_calibration_curve"])
def test_curves_are_drawn_from_arrays_as_from_counts(name, new_axes):
    plot, true, scores, weights = getattr(fastf1, name), list("abab"), [0.1, 0.35, 0.4, 0.8], [1, 2, 3, 4]
    counts = fastf1.ThresholdCounts("b").update(true, scores, weights)
    first, second = (
        plot(counts, ax=new_axes()),
        plot(true, scores, pos_label="b", sample_weight=weights, ax=new_axes()),
    )
    np.testing.assert_equal(first.lines[-1].get_xydata(), second.lines[-1].get_xydata())
    with pytest.raises(ValueError, match="leave those out"):
        plot(counts, pos_label="a", ax=new_axes())


def test_the_reliability_plot_of_the_top_class(new_axes):
    counts = fastf1.ScoreCounts().update([0, 1], [[0.25, 0.75], [0.25, 0.75]])
    line = fastf1.plot_calibration_curve(counts, label="new", ax=new_axes()).lines[-1]
    assert (line.get_xydata().tolist(), line.get_label()) == ([[0.75, 0.5]], "new (calibration error 0.250)")


def test_labels_are_drawn_from_arrays(new_axes):
    image = fastf1.plot_confusion_matrix(list("aab"), list("abb"), ax=new_axes()).images[0]
    assert image.get_array().tolist() == [[0.5, 0.5], [0, 1]]
    marks = fastf1.plot_f1_by_class(list("aab"), list("abb"), confidence=None, ax=new_axes()).lines[0]
    assert marks.get_xdata().tolist() == pytest.approx([2 / 3, 2 / 3])
