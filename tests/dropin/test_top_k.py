"""top_k_accuracy_score against scikit-learn's."""

import warnings

import numpy as np
import pytest
from sklearn import metrics
from sklearn.exceptions import UndefinedMetricWarning

import fastf1
from fastf1._engine import top_k


def outcome(function, *args, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            value = function(*args, **options)
        except (ValueError, ZeroDivisionError) as error:
            return ValueError if isinstance(error, ValueError) else type(error)
    assert type(value) is float
    return pytest.approx(value, rel=1e-12), [issubclass(w.category, UndefinedMetricWarning) for w in caught]


@pytest.mark.usefixtures("each_thread_count")
def test_generated_calls(monkeypatch):
    monkeypatch.setattr(top_k, "THREAD_SCORES", 100)
    rng, scored = np.random.default_rng(0), 0
    for _ in range(400):
        n, width = rng.choice([1, 6, 150]), rng.choice([1, 2, 2, 3, 4, 11])
        classes = [np.arange(width), np.arange(width) * 3 - 2, np.array(list("abcdefghijk"))[:width]][
            rng.integers(3)
        ]
        shape = [(n,), (n, 1), (n, 2)][rng.integers(3)] if width <= 2 else (n, width)
        scores = (rng.integers(rng.choice([-2, 0]), 5, shape) / 4).astype(
            rng.choice(["f2", "f4", "f8", "i4"])
        )
        if rng.random() < 0.1:
            scores = scores.astype(float)
            scores.flat[-1] = rng.choice([np.nan, np.inf, -np.inf])
        options = {
            "k": rng.integers(1, 5),
            "normalize": rng.random() < 0.7,
            "sample_weight": [None, rng.random(n), rng.integers(1, 4, n)][rng.integers(3)],
            "labels": [None, None, classes, classes, classes[::-1], classes[1:]][rng.integers(6)],
        }
        true = rng.choice(classes, n)
        if len(np.unique(true)) > 2 and options["labels"] is not None and len(options["labels"]) == 2:
            continue
        expected = outcome(metrics.top_k_accuracy_score, true, scores, **options)
        ours = outcome(fastf1.top_k_accuracy_score, true, scores, **options)
        if isinstance(ours, tuple):
            ours, scored = (ours[0].expected, ours[1]), scored + 1
        assert ours == expected, (true, scores, options)
    assert scored > 100


def test_a_bad_score_has_its_position():
    with pytest.raises(ValueError, match=r"y_score holds -inf at position \(2, 1\)"):
        fastf1.top_k_accuracy_score([0, 1, 2], [[1, 0, 0], [0, 1, 0], [0, -np.inf, 1]])
