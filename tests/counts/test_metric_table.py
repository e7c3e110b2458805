"""A metric that is added to the table, and nowhere else, works everywhere."""

import json
import math

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier

import fastf1
from fastf1._cli.commands import run
from fastf1._metrics.table import METRICS, Metric, Needs

NAME = "misses_per_hit"  # a loss without an upper bound, whose name does not say so
TRUE = np.arange(1200) % 3
PRED = np.where(np.arange(1200) % 4 == 0, TRUE, (TRUE + 1) % 3)  # 300 hits and 900 misses
BETTER = np.where(np.arange(1200) % 2 == 0, TRUE, (TRUE + 1) % 3)


@pytest.fixture(autouse=True)
def _one_more_metric(monkeypatch):
    def formula(counts):
        return counts[2].sum(axis=-1) / counts[0].sum(axis=-1)

    entry = Metric(NAME, formula, Needs.CLASSES, (0.0, math.inf), greater_is_better=False)
    monkeypatch.setitem(METRICS, NAME, entry)


def test_scores_and_intervals():
    counts = fastf1.Counts().update(TRUE, PRED)
    interval = counts.interval(NAME, n_resamples=500)
    assert counts.scores([NAME]) == {NAME: 3}
    assert 2.5 < interval.low < interval.estimate == 3 < interval.high < 3.5
    with pytest.raises(ValueError, match=NAME):
        counts.score("misses")


def test_groups():
    groups = fastf1.count(
        {"y_true": [*TRUE, *TRUE], "y_pred": [*PRED, *BETTER], "model": np.repeat([0, 1], 1200)}, by="model"
    )
    assert groups.scores(NAME)[NAME].tolist() == [3, 1]


@pytest.mark.parametrize("name", [name for name, own in METRICS.items() if own.needs is Needs.CLASSES])
def test_a_formula_of_classes_carries_middle_axes_and_overlooks_empty_classes(name):
    formula, models = METRICS[name].formula, [fastf1.Counts().update(TRUE, pred) for pred in (PRED, BETTER)]
    each = [np.stack([own.tp, own.fp, own.fn]) for own in models]
    padded = np.pad(np.stack(each, axis=1), [(0, 0), (0, 0), (1, 2)])
    assert formula(padded).tolist() == pytest.approx([formula(counts) for counts in each])


def test_compare():
    result = fastf1.compare(TRUE, PRED, BETTER, NAME, n_resamples=500)
    assert -2.5 < result.low < result.difference == -2 < result.high < -1.5


def test_scorers_and_boosting_know_its_direction():
    model = DummyClassifier(strategy="constant", constant=0).fit(TRUE[:, None], TRUE)
    assert fastf1.get_scorer(f"neg_{NAME}")(model, TRUE[:, None], TRUE) == -2
    with pytest.raises(ValueError, match=f"neg_{NAME}"):
        fastf1.get_scorer(NAME)
    assert fastf1.lightgbm_metric(NAME)(TRUE, np.eye(3)[PRED]) == (NAME, 3, False)
    assert fastf1.xgboost_metric(NAME)(TRUE, np.eye(3)[PRED]) == 3


@pytest.mark.parametrize(("bound", "status"), [(3.5, 0), (2.5, 1)])
def test_the_command(tmp_path, capsys, bound, status):
    fastf1.Counts().update(TRUE, PRED).save(path := tmp_path / "a.counts")
    assert run(["merge", str(path), "--format", "json", "--require", f"{NAME}<={bound}"]) == status
    assert json.loads(capsys.readouterr().out)["metrics"][NAME] == 3
