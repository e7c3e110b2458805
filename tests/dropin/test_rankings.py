"""The scores of ranked rows against scikit-learn's."""

import math
import random

import numpy as np
import pytest
from oracle import assert_same
from scipy import sparse

import fastf1
from fastf1._engine import row_ranks

OF_LABELS = ["label_ranking_average_precision_score", "label_ranking_loss", "coverage_error"]
OF_GAINS = ["dcg_score", "ndcg_score"]


@pytest.mark.parametrize("name", OF_LABELS + OF_GAINS)
@pytest.mark.parametrize("max_counted", [0, 100], ids=["bisection", "counting"])
def test_generated_calls(name, max_counted, monkeypatch):
    monkeypatch.setattr(row_ranks, "MAX_COUNTED_LABELS", max_counted)
    monkeypatch.setattr(row_ranks, "BLOCK_SCORES", 50)
    rng, pick, scored = np.random.default_rng(0), random.Random(0), 0
    for _ in range(80):
        shape = pick.choice([1, 3, 12]), pick.choice([1, 2, 3, 9, 40])
        true = rng.random(shape) < pick.choice([0.1, 0.5, 0.95])
        scores = pick.choice(
            [rng.normal(size=shape), rng.integers(-2, 3, shape) * rng.choice([-1.0, 1], shape)]
        )
        scores = scores.astype(pick.choice(["f2", "f4", "f8", "i4"]), order=pick.choice("CF"))
        options = {"sample_weight": pick.choice([None, rng.random(shape[0]), rng.integers(1, 4, shape[0])])}
        if name in OF_GAINS:
            true = true * pick.choice(
                [1, rng.integers(1, 5, shape), rng.random(shape), rng.normal(size=shape)]
            )
            options |= {"k": pick.choice([None, 1, 3, 50]), "ignore_ties": pick.random() < 0.4}
            options |= {"log_base": pick.choice([2, 10, 0.5])} if name == "dcg_score" else {}
        else:
            true = true.astype(pick.choice("?bld"), order=pick.choice("CF"))
            true = sparse.csr_array(true) if shape[1] > 1 and pick.random() < 0.3 else true
        scored += assert_same(name, true, scores, **options)
    assert scored > 35


@pytest.mark.parametrize("name", OF_LABELS + OF_GAINS)
@pytest.mark.parametrize(
    ("true", "scores", "options"),
    [
        ([], [], {}),
        (np.empty((0, 2)), np.empty((0, 2)), {}),
        ([0, 1], [0.1, 0.2], {}),
        ([[0, 1]], [[0.1, math.inf]], {}),
        ([[0, math.nan]], [[0.1, 0.2]], {}),
        ([[0, 1]], [[0.1, 0.2], [0.1, 0.2]], {}),
        ([[0, 1]], [[2**62 + 1, 2**62]], {}),
        ([[0, 1]], [[0.1, 0.2]], {"sample_weight": [1, 2]}),
        ([[0, 1], [1, 0]], [[0.1, 0.2], [0.1, 0.2]], {"sample_weight": [3, -1]}),
    ],
)
def test_odd_calls(name, true, scores, options):
    assert_same(name, true, scores, **options)


@pytest.mark.parametrize("options", [{"k": 0}, {"k": 1.5}, {"log_base": 0}, {"ignore_ties": 1}])
def test_bad_options(options):
    assert not assert_same("dcg_score", [[0, 1]], [[0.1, 0.2]], **options)


def test_where_scikit_learn_is_wrong():
    unsigned = np.array([[0, 2, 1]], np.uint8)  # negated, its 0 would come first
    assert fastf1.ndcg_score([[0, 1, 0]], unsigned) == 1
    assert fastf1.label_ranking_average_precision_score([[0, 1, 0]], unsigned) == 1
    stored_zero = sparse.csr_array(([0, 1], [0, 1], [0, 2]), shape=(1, 3))
    assert fastf1.label_ranking_loss(stored_zero, unsigned) == 0
    with pytest.raises(ValueError, match="holds -1 at row 0, column 0"):
        fastf1.coverage_error([[-1, 1, -1]], unsigned)
    with pytest.raises(ValueError, match="must match"):
        fastf1.dcg_score([[0, 1, 0]], [[0.1, 0.2]], ignore_ties=True)
    with pytest.raises(ZeroDivisionError):
        fastf1.label_ranking_average_precision_score([[0, 1, 0]], unsigned, sample_weight=[0])
