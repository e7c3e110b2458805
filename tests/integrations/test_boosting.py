import pickle

import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn import metrics
from sklearn.datasets import make_classification

import fastf1

X, Y = make_classification(900, n_informative=6, n_classes=3, weights=[0.6, 0.3], random_state=0)
WEIGHTS = np.random.default_rng(0).random(900) + Y


def held_out_f1(pred, y):
    classes = pred.argmax(axis=1) if pred.ndim == 2 else np.round(pred)
    return metrics.f1_score(y[600:], classes, average="macro", sample_weight=WEIGHTS[600:].astype("f4"))


@pytest.mark.parametrize("y", [Y, (Y > 0).astype(int)], ids=["three classes", "two"])
def test_lightgbm_stops_at_the_best_f1(y):
    settings = {"metric": "None", "verbosity": -1, "learning_rate": 0.05, "n_jobs": 1}
    task = {"objective": "multiclass", "num_class": 3} if y.max() > 1 else {"objective": "binary"}
    history, valid = {}, lightgbm.Dataset(X[600:], y[600:], weight=WEIGHTS[600:])
    callbacks = [lightgbm.early_stopping(15, verbose=False), lightgbm.record_evaluation(history)]
    model = lightgbm.train(
        settings | task,
        lightgbm.Dataset(X[:600], y[:600]),
        200,
        [valid],
        feval=fastf1.lightgbm_metric(),
        callbacks=callbacks,
    )
    assert model.best_iteration > 3
    assert max(history["valid_0"]["f1_macro"]) == pytest.approx(held_out_f1(model.predict(X[600:]), y))
    fitted = lightgbm.LGBMClassifier(**settings, early_stopping_rounds=15, n_estimators=200).fit(
        X[:600],
        y[:600],
        eval_X=X[600:],
        eval_y=y[600:],
        eval_sample_weight=[WEIGHTS[600:]],
        eval_metric=fastf1.lightgbm_metric(),
    )
    assert fitted.best_iteration_ == model.best_iteration


@pytest.mark.parametrize("objective", ["multi:softprob", "multi:softmax", "binary:logistic"])
def test_xgboost_stops_at_the_best_f1(objective):
    y = Y if "multi" in objective else (Y > 0).astype(int)
    settings = {"objective": objective, "learning_rate": 0.1, "n_jobs": 1} | (
        {"num_class": 3} if y is Y else {}
    )
    valid = xgboost.DMatrix(X[600:], y[600:], weight=WEIGHTS[600:])
    model = xgboost.train(
        settings,
        xgboost.DMatrix(X[:600], y[:600]),
        200,
        evals=[(valid, "valid")],
        custom_metric=fastf1.xgboost_metric(),
        early_stopping_rounds=15,
        verbose_eval=False,
    )
    assert model.best_iteration > 3
    assert 1 - model.best_score == pytest.approx(
        held_out_f1(model[: model.best_iteration + 1].predict(valid), y), abs=1e-5
    )
    fitted = xgboost.XGBClassifier(
        **settings, n_estimators=200, early_stopping_rounds=15, eval_metric=fastf1.xgboost_metric()
    )
    fitted.fit(
        X[:600], y[:600], eval_set=[(X[600:], y[600:])], sample_weight_eval_set=[WEIGHTS[600:]], verbose=False
    )
    assert pickle.loads(pickle.dumps(fitted)).best_iteration == model.best_iteration


def test_raw_scores_need_a_threshold():
    with pytest.raises(ValueError, match="threshold=0"):
        fastf1.lightgbm_metric()([0, 1], [-2.0, 0.3])
    assert fastf1.lightgbm_metric(threshold=0)([0, 1], [-2.0, 0.3])[1] == 1


@pytest.mark.parametrize("classes", [(-1, 1), (0, 2), (-3, 5)], ids=str)
def test_lightgbm_takes_every_label_above_0_as_positive(classes):
    data, history = lightgbm.Dataset(Y[:, None], np.array(classes)[1 * (Y > 0)]), {}
    lightgbm.train(
        {"objective": "binary", "metric": "None", "verbosity": -1, "n_jobs": 1},
        data,
        10,
        [data],
        feval=fastf1.lightgbm_metric(),
        callbacks=[lightgbm.record_evaluation(history)],
    )
    assert history["training"]["f1_macro"][-1] == 1


def test_soft_labels_are_refused():
    with pytest.raises(ValueError, match="not a whole number"):
        fastf1.lightgbm_metric()([0.1, 0.9], [0.2, 0.8])


def logistic_loss(labels, margins):
    probabilities = 1 / (1 + np.exp(-margins))
    return probabilities - labels, probabilities * (1 - probabilities)


def test_margins_that_look_like_probabilities_follow_one_rule():
    y = Y > 0

    def fit(metric, rounds):
        model = xgboost.XGBClassifier(
            objective=logistic_loss,
            base_score=0.6,
            learning_rate=0.1,
            n_estimators=rounds,
            eval_metric=metric,
        )
        return model.set_params(n_jobs=1).fit(X, y, eval_set=[(X, y)], verbose=False)

    model = fit(fastf1.xgboost_metric("f1", threshold=0), 6)
    margins = [model.predict(X, output_margin=True, iteration_range=(0, end)) for end in range(1, 7)]
    assert 0 < margins[0].min() < margins[0].max() < 1 and margins[-1].min() < 0
    expected = [1 - metrics.f1_score(y, margin >= 0) for margin in margins]
    assert model.evals_result()["validation_0"]["one_minus_f1"] == pytest.approx(expected, abs=1e-5)
    with pytest.raises(ValueError, match="threshold=0"):
        fit(fastf1.xgboost_metric("f1"), 1)


@pytest.mark.parametrize("average", ["micro", "macro", "samples"])
def test_xgboost_on_a_multilabel_model(average):
    y, weights = np.column_stack([Y > 0, Y == 2, X[:, 0] > 0]), WEIGHTS[600:].astype("f4")
    metric = fastf1.xgboost_metric(f"f1_{average}")
    model = xgboost.XGBClassifier(n_estimators=5, n_jobs=1, eval_metric=metric)
    model.fit(
        X[:600], y[:600], eval_set=[(X[600:], y[600:])], sample_weight_eval_set=[weights], verbose=False
    )
    pred, valid = model.predict(X[600:]), xgboost.DMatrix(X[600:], y[600:], weight=weights)
    loss = 1 - metrics.f1_score(y[600:], pred, average=average, sample_weight=weights, zero_division=0)
    assert model.evals_result()["validation_0"][metric.__name__][-1] == pytest.approx(loss, abs=1e-5)
    assert metric(model.get_booster().predict(valid), valid) == (metric.__name__, pytest.approx(loss))


@pytest.mark.filterwarnings("ignore::fastf1.UndefinedMetricWarning")
def test_an_undefined_round_is_the_worst():
    nothing_positive = [0, 1], [0.1, 0.2]
    assert fastf1.lightgbm_metric("positive_likelihood_ratio")(*nothing_positive)[1:] == (0, True)
    assert fastf1.xgboost_metric("cohen_kappa")([0, 0], [0.1, 0.2]) == 2


def train_xgboost(metric, y, **settings):
    data, history = xgboost.DMatrix(X, y), {}
    model = xgboost.train(
        {"n_jobs": 1, "learning_rate": 0.01} | settings,
        data,
        2,
        evals=[(data, "all")],
        custom_metric=metric,
        evals_result=history,
        verbose_eval=False,
    )
    return 1 - history["all"][metric.__name__][-1], model.predict(data)


def train_lightgbm(metric, y, **settings):
    data, history = lightgbm.Dataset(X, y), {}
    model = lightgbm.train(
        {"n_jobs": 1, "metric": "None", "verbosity": -1} | settings,
        data,
        2,
        [data],
        feval=metric,
        callbacks=[lightgbm.record_evaluation(history)],
    )
    return history["training"][metric.metric][-1], model.predict(X)


def test_raw_objectives_need_a_threshold_even_where_they_lie_from_0_to_1():
    def towards_a_third(margins, data):
        return margins - 0.3 - 0.1 * data.get_label(), np.ones_like(margins)

    y = Y > 0
    for train, make, settings in [
        (train_xgboost, fastf1.xgboost_metric, {"objective": "binary:logitraw", "base_score": 0.3}),
        (train_lightgbm, fastf1.lightgbm_metric, {"objective": towards_a_third}),
    ]:
        with pytest.raises(ValueError, match="`threshold=0`"):
            train(make("f1"), y, **settings)
        score, margins = train(make("f1", threshold=0), y, **settings)
        assert 0 < margins.min() < margins.max() < 1
        assert score == pytest.approx(metrics.f1_score(y, margins >= 0), abs=1e-5)


@pytest.mark.parametrize(
    ("train", "make", "objective"),
    [
        (train_xgboost, fastf1.xgboost_metric, "multi:softprob"),
        (train_lightgbm, fastf1.lightgbm_metric, "multiclass"),
    ],
)
def test_a_threshold_with_a_multiclass_objective(train, make, objective):
    with pytest.raises(ValueError, match="Leave out `threshold=`"):
        train(make(threshold=0.3), Y, objective=objective, num_class=3)
    score, proba = train(make("f1", threshold=0.3), Y > 0, objective=objective, num_class=2)
    assert score == pytest.approx(metrics.f1_score(Y > 0, proba[:, 1] >= 0.3), abs=1e-5)
    assert score != pytest.approx(metrics.f1_score(Y > 0, proba.argmax(axis=1)), abs=1e-3)


def test_a_threshold_cannot_cut_classes():
    with pytest.raises(ValueError, match="Leave out `threshold=`"):
        train_xgboost(fastf1.xgboost_metric(threshold=0.3), Y, objective="multi:softmax", num_class=3)
