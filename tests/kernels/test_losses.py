"""The sums of losses and calibration bins, against NumPy, in every type and layout."""

import numpy as np
import pytest
from test_decide import LAYOUTS, TYPES, stored

import fastf1
from fastf1._engine import losses
from fastf1._engine.losses import equal_bins, sum_binary, sum_multiclass
from fastf1._inputs.scores import Scores, to_numbers
from fastf1._kernels import losses as kernels

pytestmark = pytest.mark.usefixtures("each_instruction_set")
EDGES = equal_bins(10)
EPSILONS = {"float16": 2.0**-10, "bfloat16": 2.0**-23, "float32": 2.0**-23, "float64": 2.0**-52}


def scores(*chunks):
    return Scores("y_proba", chunks)


def draw(rng, shape):
    """Probabilities of every size, with some on the edges of bins."""
    values = rng.random(shape) ** rng.choice([1, 1, 40], shape)
    return np.where(rng.random(shape) < 0.2, rng.choice([-0.0, *EDGES], shape), values)


def plain_sums(likelihoods, errors, p, y, weights, epsilon, edges=EDGES):
    w = np.ones(len(p)) if weights is None else weights
    places = np.searchsorted(edges[1:-1], p)
    bins = np.stack([np.bincount(places, w * each, len(edges) - 1) for each in (1, p, y)], axis=1)
    return w.sum(), -w @ np.log(likelihoods.clip(epsilon, 1 - epsilon)), w @ errors, bins


def plain_binary(y, p, *options):
    return plain_sums(np.where(y, p, 1 - p), (p - y) ** 2, p, y, *options)


def assert_sums(found, expected):
    for ours, plain in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, plain, rtol=1e-13, atol=1e-13)


@pytest.mark.parametrize("dtype", TYPES)
def test_one_probability_a_row(dtype):
    rng = np.random.default_rng(0)
    for rows, label_type in zip((0, 1, 15, 16, 17, 512, 700, 1500), "l?bHifdq", strict=True):
        y, given = rng.integers(0, 2, rows), stored(draw(rng, 2 * rows), dtype)
        for p in (given[:rows], given[::-2]):
            for weights in (None, rng.random(rows)):
                found = sum_binary(y.astype(label_type), scores(p), weights, EDGES)
                assert_sums(found[:4], plain_binary(y, to_numbers(p).astype(float), weights, EPSILONS[dtype]))


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_probability_for_each_class(dtype, layout):
    rng = np.random.default_rng(1)
    for rows, width in ((1, 2), (600, 3), (5, 8), (300, 10), (70, 23), (40, 101), (7, 1030)):
        given, true = LAYOUTS[layout](stored(draw(rng, (rows, width)), dtype)), rng.integers(0, width, rows)
        p, is_true = to_numbers(given).astype(float), np.eye(width, dtype=bool)[true]
        terms = p[is_true], ((p - is_true) ** 2).sum(axis=1), p.max(axis=1), p.argmax(axis=1) == true
        for weights in (None, rng.random(rows)):
            expected = *plain_sums(*terms, weights, EPSILONS[dtype]), np.abs(p.sum(axis=1) - 1).max()
            assert_sums(sum_multiclass(true, scores(given), weights, EDGES), expected)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_cells_are_summed_by_label_without_the_unknown_ones(layout):
    rng = np.random.default_rng(2)
    cells = LAYOUTS[layout](rng.integers(0, 3, (700, 5), np.uint8))
    p = LAYOUTS[layout](np.where(cells == 2, np.nan, draw(rng, cells.shape)))
    for weights in (None, rng.random(700)):
        found = sum_binary(cells, scores(p), weights, EDGES, 1e-9)
        for label, known in enumerate(cells.T != 2):
            kept_weights = None if weights is None else weights[known]
            expected = plain_binary(cells[known, label], p[known, label], kept_weights, 1e-9)
            assert_sums([field[label] for field in found[:4]], expected)


def test_bins_may_be_unequal_or_empty():
    rng = np.random.default_rng(3)
    y, p = rng.integers(0, 2, 900), draw(rng, 900)
    for n_bins in (1, 2, 3, 7, 100):
        edges = np.quantile(p, equal_bins(n_bins))
        assert_sums(sum_binary(y, scores(p), None, edges)[:4], plain_binary(y, p, None, 2.0**-52, edges))


def test_the_logarithm_is_right_to_a_few_ulps():
    for p in np.concatenate([np.geomspace(1e-19, 0.99, 300), 1 - np.geomspace(2e-16, 0.5, 100)]):
        found = sum_binary(np.ones(32, bool), scores(np.full(32, p)), np.ones(32), epsilon=1e-19)
        assert found.log_loss / 32 == pytest.approx(-np.log(p), rel=1e-15, abs=0)
    worst = sum_binary(np.ones(512, bool), scores(np.zeros(512)), None, epsilon=1e-19)
    assert worst.log_loss / 512 == pytest.approx(-np.log(1e-19), rel=1e-15)


def test_threads_and_chunks_change_nothing(monkeypatch):
    monkeypatch.setattr(losses, "THREAD_SCORES", 500)
    monkeypatch.setattr(losses, "SLICE_SCORES", 300)
    rng = np.random.default_rng(4)
    y, p, weights = rng.integers(0, 2, 5000), draw(rng, 5000), rng.integers(0, 9, 5000)
    found = []
    for threads in (1, 3):
        fastf1.set_num_threads(threads)
        found.append(sum_binary(y, scores(p[:77], p[77:]), weights, EDGES))
    assert found[0][:3] == found[1][:3]
    assert_sums(found[0][:4], plain_binary(y, p, weights, 2.0**-52))


@pytest.mark.parametrize(
    "value",
    [-5e-324, 1 + 2.0**-52, np.inf, np.nan, 1e300, *np.float32([-1e-45, 1 + 2.0**-23, -np.inf, np.nan])],
)
@pytest.mark.parametrize("width", [3, 45])
def test_a_value_that_is_no_probability_is_found_anywhere(value, width):
    problem = "NaN" if np.isnan(value) else "lies from 0 to 1. Mend it"
    for row, column in ((0, 0), (599, width - 1), (520, 1)):
        p, zeros = np.full((600, width), 0.25, type(value)), np.zeros((600, width), np.uint8)
        p[row, column] = value
        for function, true, given, position in (
            (sum_multiclass, zeros[:, 0], p, (row, column)),
            (sum_binary, zeros, p, (row, column)),
            (sum_binary, zeros[:, 0], p[:, column], row),
        ):
            for weights in (None, np.zeros(600)):
                with pytest.raises(ValueError, match=problem) as raised:
                    function(true, scores(given), weights, EDGES, advice="Mend it")
                assert f"position {position}" in str(raised.value)


def test_a_label_is_checked_before_it_is_used():
    p, fine = np.full((1, 2), 0.5), np.array([1])
    for label in map(np.array, ([-1], [2], [2**32], [0.5])):
        assert kernels.sum_binary(label, p[:, 0], None, 1e-9, None) is None
        assert kernels.sum_multiclass(label, p, None, 1e-9, None, None) is None
        assert kernels.sum_multiclass(fine, p, None, 1e-9, EDGES, label) is None
    assert kernels.sum_cells(np.array([[0, 3]], np.uint8), p, None, 1e-9, None) is None


def test_a_weight_must_be_finite():
    with pytest.raises(ValueError, match="sample_weight holds inf at position 1"):
        sum_binary(np.array([0, 1]), scores(np.array([0.5, 0.5])), np.array([1, np.inf]))
