"""A worked example, and published results."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fastf1


def test_cat_fish_hen():
    matrix, names = np.array([[4, 1, 1], [6, 2, 2], [3, 0, 6]]), np.array(["cat", "fish", "hen"])
    true, pred = (names[np.repeat(side.ravel(), matrix.ravel())] for side in np.indices((3, 3)))
    counts = fastf1.Counts().update(true, pred)
    assert (
        counts.confusion_matrix().tolist() == fastf1.confusion_matrix(true, pred).tolist() == matrix.tolist()
    )
    for average, expected in (
        (None, [0.421, 0.308, 0.667]),
        ("macro", 0.465),
        ("weighted", 0.464),
        ("micro", 0.48),
    ):
        assert counts.f1(average) == pytest.approx(expected, abs=5e-4)
        assert fastf1.f1_score(true, pred, average=average) == pytest.approx(expected, abs=5e-4)
    assert counts.precision("micro") == counts.recall("micro") == counts.score("accuracy") == 0.48


def test_full_precision_and_60_percent_recall():
    assert fastf1.precision_recall_fscore_support([1] * 5, [1, 1, 1, 0, 0], average="binary")[:3] == (
        1,
        0.6,
        0.75,
    )


@pytest.mark.parametrize(
    ("task", "function", "expected"),
    [
        ("emoji", fastf1.f1_score, 0.315524),
        ("emotion", fastf1.f1_score, 0.798272),
        ("sentiment", fastf1.recall_score, 0.728567),
    ],
)
def test_tweeteval(published, task, function, expected):
    true, pred = (np.loadtxt(published / "tweeteval" / f"{task}.{side}.txt") for side in ("true", "pred"))
    assert round(function(true, pred, average="macro"), 6) == expected


LITCOVID = {
    "micro": [0.9304, 0.8028, 0.8619],
    "macro": [0.9102, 0.7483, 0.8186],
    "weighted": [0.9292, 0.8028, 0.8590],
    "samples": [0.8923, 0.8330, 0.8435],
}


@pytest.mark.parametrize("average", LITCOVID)
def test_litcovid(published, average):
    gold, scores = (
        pd.read_csv(path, index_col="PMID") for path in sorted((published / "litcovid").iterdir())
    )
    true, pred = gold.to_numpy(), scores.loc[gold.index, gold.columns].to_numpy() > 0.5
    for form in (np.asarray, sparse.csr_array):
        found = fastf1.precision_recall_fscore_support(
            form(true), form(pred), average=average, zero_division=0
        )
        assert [round(value, 4) for value in found[:3]] == LITCOVID[average]
    counts = fastf1.MultilabelCounts().update_sets(
        *([list(gold.columns[row > 0]) for row in side] for side in (true, pred))
    )
    found = [counts.score(f"{name}_{average}", zero_division=0) for name in ("precision", "recall", "f1")]
    assert [round(value, 4) for value in found] == LITCOVID[average]
