"""Thresholds and average precision by label, from sparse scores, against the same of dense ones."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn import metrics

import fastf1
from fastf1._kernels.cutoffs import stored_scores, weight_reaching


def data(dtype, seed=0):
    """Tied scores above 0, of which some positives have none."""
    rng = np.random.default_rng(seed)
    true = rng.random((200, 30)) < np.linspace(0.01, 0.4, 30)
    true[np.arange(200), np.arange(200) % 30] = True
    scores = (rng.integers(1, 12, true.shape) + 4 * true) / 16 * (rng.random(true.shape) < 0.3 + 0.5 * true)
    scores[:, 3] *= ~true[:, 3]
    return true, scores.astype(dtype), rng.integers(0, 4, 200) / 4


def plain_best(true, scores, weights, beta):
    tried = [(np.inf, 0)] + [
        (cut, metrics.fbeta_score(true, scores >= cut, beta=beta, sample_weight=weights, zero_division=0))
        for cut in np.unique(scores[scores > 0])[::-1]
    ]
    return max(tried, key=lambda pair: round(pair[1], 12))


@pytest.mark.parametrize(("dtype", "beta", "is_weighted"), [("f4", 1, False), ("f8", 2, True)])
def test_each_labels_threshold(dtype, beta, is_weighted):
    true, scores, weights = data(dtype)
    true, scores, weights = true[:, :8], scores[:, :8], weights if is_weighted else None
    expected = np.array(
        [plain_best(*columns, weights, beta) for columns in zip(true.T, scores.T, strict=True)]
    )
    lists = [np.flatnonzero(row).tolist() * 2 for row in true]
    for given in (true, sparse.csr_array(true), sparse.coo_array(true), lists):
        best = fastf1.best_threshold(given, sparse.csc_array(scores), beta, sample_weight=weights)
        np.testing.assert_allclose([best.threshold, best.score], expected.T, 1e-12)
    counts = fastf1.MultilabelCounts()
    counts.update_scores(true, sparse.csr_array(scores), weights, threshold=best.threshold)
    np.testing.assert_allclose(counts.recall(None), best.recall, 1e-12)
    np.testing.assert_allclose(counts.precision(None, zero_division=0), best.precision, 1e-12)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_rare_labels_share_the_best_threshold_of_all(container):
    true, scores, _ = data("f4")
    true[:, 0], scores = False, np.maximum(scores, 0.01)
    with pytest.warns(fastf1.UndefinedMetricWarning, match="`min_support=1`"):
        apart = fastf1.best_threshold(container(true), container(scores))
    best, is_rare = (
        fastf1.best_threshold(container(true), container(scores), min_support=20),
        true.sum(0) < 20,
    )
    shared = plain_best(true.ravel(), scores.ravel(), None, 1)[0]
    assert 3 < is_rare.sum() < 27
    assert np.array_equal(best.threshold, np.where(is_rare, shared, apart.threshold))
    expected = metrics.f1_score(true, scores >= best.threshold, average=None, zero_division=0)
    np.testing.assert_allclose(best.score, expected, 1e-12)


@pytest.mark.parametrize("average", [None, "macro", "weighted", "micro", "samples"])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_average_precision_is_that_of_the_dense_matrix(average, is_weighted):
    true, scores, weights = data("f4", 1)
    options = {"average": average, "sample_weight": weights if is_weighted else None}
    ours = fastf1.average_precision_score(sparse.csr_array(true), sparse.csr_array(scores), **options)
    theirs = metrics.average_precision_score(true, scores.astype(float), **options)  # 1.10 sums in their type
    np.testing.assert_allclose(ours, theirs, 1e-12)


def test_a_stored_score_is_above_every_other_and_a_label_needs_a_positive():
    logits = sparse.csr_array(([-3.0, -4.0], ([0, 1], [0, 0])), shape=(3, 2))
    with pytest.warns(UserWarning, match="no positives in 1 of"):
        areas = fastf1.average_precision_score([[0], [], []], logits, average=None)
    assert areas.tolist() == [1, 0]


def test_nothing_is_made_dense():
    size = 200_000
    true = sparse.eye_array(size, format="csr")
    tracemalloc.start()
    best = fastf1.best_threshold(true, true * 0.5, min_support=2)
    area = fastf1.average_precision_score(true, true * 0.5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert area == 1 and (best.threshold == 0.5).all() and (best.score == 1).all() and peak < 500 * size


@pytest.mark.parametrize("function", [fastf1.best_threshold, fastf1.average_precision_score])
def test_bad_input(function):
    true = np.eye(3)
    for bad in (np.nan, np.inf):
        with pytest.raises(ValueError, match=r"at position \(2, 2\)"):
            function(true, sparse.csr_array(np.diag([1, 1, bad])))
    with pytest.raises(ValueError, match="negative at position 1"):
        function(true, sparse.csr_array(true), sample_weight=[1, -1, 1])
    with pytest.raises(ValueError, match="must match one to one"):
        function(sparse.csr_array(true[:2]), sparse.csr_array(true))


def test_the_kernels_check_what_they_index_with():
    bounds, keys, scores, one = np.array([0, 2]), np.array([0, 1]), np.ones(2), np.ones(1)
    for call in (
        lambda: weight_reaching(bounds, keys, scores, None, [0, 1], one),
        lambda: weight_reaching(bounds, keys, scores, None, [0, 2, 1], one),
        lambda: weight_reaching(bounds + 1, keys, scores, None, [0, 1, 1], one),
        lambda: stored_scores(bounds, keys, scores, np.array([1]), np.array([0])),
        lambda: stored_scores(bounds, keys, one, np.array([0]), np.array([0])),
    ):
        with pytest.raises(ValueError, match=r"bounds|one score"):
            call()
    assert weight_reaching(bounds, keys, scores, None, [0, 1, 1], one).tolist() == [1]
