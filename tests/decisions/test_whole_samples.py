"""compare with several labels or entities a sample, against a bootstrap of the rows themselves."""

import numpy as np
import pytest
from scipy import sparse

import fastf1

RNG = np.random.default_rng(0)
TRUE = RNG.random((400, 4)) < [0.5, 0.3, 0.2, 0.2]
TRUE[:, 0] |= ~TRUE.any(axis=1)
A, B = (TRUE ^ (RNG.random(TRUE.shape) < RNG.choice([0.02, noise], (400, 1))) for noise in (0.4, 0.3))
WEIGHTS, USERS = RNG.integers(1, 4, 400), np.arange(400) // 5
FUNCTIONS = {
    "f1_macro": lambda *data, **more: fastf1.f1_score(*data, average="macro", **more),
    "recall_weighted": lambda *data, **more: fastf1.recall_score(*data, average="weighted", **more),
    "f1_micro": lambda *data, **more: fastf1.f1_score(*data, average="micro", **more),
    "f1_samples": lambda *data, **more: fastf1.f1_score(*data, average="samples", **more),
    "hamming_loss": fastf1.hamming_loss,
}


@pytest.mark.parametrize("metric", FUNCTIONS)
@pytest.mark.parametrize("clustered", [False, True])
def test_matrices(metric, clustered):
    units, weights = (USERS, WEIGHTS) if clustered else (np.arange(400), np.ones(400))
    options = {"clusters": USERS, "sample_weight": WEIGHTS} if clustered else {}
    result, score = fastf1.compare(TRUE, A, B, metric, n_resamples=2000, **options), FUNCTIONS[metric]
    assert [result.a, result.b] == pytest.approx(
        [score(TRUE, pred, sample_weight=weights) for pred in (A, B)]
    )
    n_units = units[-1] + 1
    draws = np.random.default_rng(1).multinomial(n_units, np.ones(n_units) / n_units, 300)[:, units] * weights
    spread = np.std(
        [score(TRUE, B, sample_weight=w + 1e-9) - score(TRUE, A, sample_weight=w + 1e-9) for w in draws]
    )
    assert result.high - result.low == pytest.approx(2 * 1.96 * spread, rel=0.15)


def test_every_form_gives_the_same():
    dense = fastf1.compare(TRUE, A, B, n_resamples=200)
    lists = [[np.flatnonzero(row).tolist() for row in matrix] for matrix in (TRUE, A, B)]
    assert fastf1.compare(*map(sparse.csr_array, (TRUE, A, B)), n_resamples=200) == dense
    assert fastf1.compare(*lists, n_resamples=200, sets=True) == dense
    narrowed = fastf1.compare(TRUE, A, B, n_resamples=200, labels=[1, 2])
    assert narrowed.a == pytest.approx(fastf1.f1_score(TRUE, A, average="macro", labels=[1, 2]))
    with pytest.raises(ValueError, match=r"sets=True.*spans=True"):
        fastf1.compare(*lists)


def test_sentences():
    true = [["B-PER", "I-PER", "O"], ["B-LOC"], ["O", "O"]] * 100
    a, b = [["B-PER", "O", "O"], ["B-LOC"], ["O", "O"]] * 100, true[:270] + [["O"] * 3, ["O"], ["O"] * 2] * 10
    result = fastf1.compare(true, a, b, "f1_micro", spans=True, n_resamples=200)
    assert [result.a, result.b] == pytest.approx([0.5, 18 / 19])
    assert 0.35 < result.low < result.difference < result.high < 0.55
