"""The losses of ThresholdCounts, and thresholds by false positive rate or by cost."""

import pickle

import numpy as np
import pytest
from scipy.special import expit
from sklearn import metrics
from sklearn.calibration import calibration_curve

import fastf1
from fastf1._counts import fileformat

LOSSES = ["log_loss", "brier_score", "calibration_error"]
RANDOM = np.random.default_rng(0)
LOGITS = RANDOM.normal(size=3000) * 2
TRUE = (RANDOM.random(3000) < expit(LOGITS / 2 - 0.5)).astype(int)
PROBABILITIES, WEIGHTS = expit(LOGITS), RANDOM.random(3000) * 3


def expected(true, probabilities, weights=None):
    bins = np.linspace(0, 1, 16)[1:-1].searchsorted(probabilities)
    shares = np.ones(len(true)) if weights is None else weights
    gaps = np.bincount(bins, shares * (probabilities - true)) / shares.sum()
    return pytest.approx(
        {
            "log_loss": metrics.log_loss(true, probabilities, sample_weight=weights),
            "brier_score": metrics.brier_score_loss(true, probabilities, sample_weight=weights),
            "calibration_error": np.abs(gaps).sum(),
        },
        rel=1e-10,
    )


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["rows", "weights"])
@pytest.mark.parametrize("decimals", [None, 1])
@pytest.mark.parametrize("logits", [False, True])
def test_the_losses_are_exact_however_they_are_counted(logits, decimals, weights):
    names, scores = np.array(["yes", "no"])[TRUE], LOGITS if logits else PROBABILITIES
    counts = fastf1.ThresholdCounts("no", decimals, logits=logits)
    for rows in (np.flatnonzero(TRUE)[:5], np.flatnonzero(TRUE)[5:], np.flatnonzero(TRUE == 0)):
        counts.update(names[rows], scores[rows], None if weights is None else weights[rows])
    assert pickle.loads(pickle.dumps(counts)).scores(LOSSES) == expected(TRUE, PROBABILITIES, weights)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_sure_mistake_costs_what_it_does_in_scikit_learn(dtype):
    scores = np.array([0, 1, 0.5], dtype)
    counts = fastf1.ThresholdCounts().update([1, 1, 0], scores)
    assert counts.score("log_loss") == pytest.approx(metrics.log_loss([1, 1, 0], scores))


def test_logits_are_not_clipped():
    assert fastf1.ThresholdCounts(logits=True).update([0, 1], [1000, 800]).score("log_loss") == 500


@pytest.mark.parametrize("decimals", [None, 2])
def test_scores_outside_0_to_1_give_areas_and_no_loss_until_they_are_called_logits(decimals):
    counts = fastf1.ThresholdCounts(decimals=decimals).update(TRUE, PROBABILITIES).update([1], [1.001])
    assert counts.score("roc_auc") > 0.6
    for metric in LOSSES:
        with pytest.raises(ValueError, match="`logits=True`"):
            counts.score(metric)
    with pytest.raises(ValueError, match="`logits=False` and with `logits=True`"):
        counts + fastf1.ThresholdCounts(decimals=decimals, logits=True)


def test_rounded_counts_that_were_saved_without_the_sums_refuse_the_losses(tmp_path):
    counts = fastf1.ThresholdCounts(decimals=2).update(TRUE, PROBABILITIES)
    fields = {"type": "thresholds", **counts._fields(), "losses": None}
    (tmp_path / "old").write_bytes(b"".join(fileformat.encode(fields)))
    both = fastf1.load(tmp_path / "old") + counts
    assert both.score("roc_auc") == counts.score("roc_auc")
    with pytest.raises(ValueError, match="`decimals=` rounded"):
        both.score("log_loss")


def test_the_calibration_curve_is_scikit_learns_on_the_edges_of_bins_too():
    scores = np.append(PROBABILITIES[16:], np.linspace(0, 1, 16))
    found = fastf1.ThresholdCounts().update(TRUE, scores).calibration_curve()
    np.testing.assert_allclose(found, calibration_curve(TRUE, scores, n_bins=15, strategy="uniform"))


@pytest.mark.parametrize("decimals", [None, 3])
@pytest.mark.parametrize("metric", LOSSES)
def test_an_interval_has_the_width_that_resampled_rows_give(metric, decimals):
    draws = np.random.default_rng(1).integers(3000, size=(300, 3000))
    values = [fastf1.ThresholdCounts().update(TRUE[d], PROBABILITIES[d]).score(metric) for d in draws]
    table = {"y_true": TRUE, "y_pred": PROBABILITIES, "user": np.arange(3000) % 300}
    groups = fastf1.count(table, by="user", scores=True, decimals=decimals)
    for counts in (groups, groups.total()):
        interval = counts.interval(metric, n_resamples=1000)
        assert interval.trusted and interval.low < interval.estimate == pytest.approx(
            groups.total().score(metric)
        )
        # The lower limit of a calibration error also allows for the noise in its bins.
        low = 2 * interval.estimate - interval.high if metric == "calibration_error" else interval.low
        assert interval.low <= low
        assert interval.high - low == pytest.approx(3.92 * np.std(values), rel=0.15)


@pytest.mark.parametrize("error", [0, 0.03, 0.1])
def test_intervals_of_calibration_error_hold_near_its_noise(error):
    rng, n_held = np.random.default_rng(0), 0
    for _ in range(30):
        scores = rng.uniform(0.1, 0.9, 2000)
        counts = fastf1.ThresholdCounts().update(rng.random(2000) < scores + error, scores)
        interval = counts.interval("calibration_error", n_resamples=200)
        assert interval.trusted and interval.high - interval.low < 0.09
        n_held += interval.low <= error <= interval.high
    assert n_held >= 27


@pytest.mark.parametrize("shape", [lambda scores: scores, lambda scores: np.c_[1 - scores, scores]])
def test_a_comparison_warns_where_calibration_error_is_mostly_noise(shape):
    rng = np.random.default_rng(0)
    scores = rng.uniform(0.1, 0.9, 4000)
    true, flat = (rng.random(4000) < scores).astype(int), shape(np.full(4000, 0.5))
    with pytest.warns(UserWarning, match="Chance alone"):
        assert not fastf1.compare(true, flat, shape(scores), "calibration_error", n_resamples=200).trusted
    assert fastf1.compare(true, flat, shape(scores / 4), "calibration_error", n_resamples=200).trusted


def test_intervals_that_cannot_be_trusted():
    with pytest.warns(UserWarning, match="Raise `decimals=`"):
        fastf1.ThresholdCounts(decimals=0).update(TRUE, PROBABILITIES).interval("log_loss", n_resamples=200)


def test_specificity():
    assert fastf1.Counts().update([0, 0, 0, 1], [0, 0, 1, 1]).score("specificity") == 2 / 3
    assert fastf1.Counts().update(list("aab"), list("abb")).score("specificity", pos_label="a") == 1
    assert fastf1.Counts().update([0, 0], [0, 0]).score("specificity") == 1
    with pytest.warns(fastf1.UndefinedMetricWarning):
        assert np.isnan(fastf1.Counts().update([1], [1]).score("specificity"))


@pytest.mark.parametrize("max_fpr", [0, 0.01, 0.3, 1])
def test_the_best_recall_within_a_false_positive_rate(max_fpr):
    counts = fastf1.ThresholdCounts().update(TRUE, LOGITS.round(1), WEIGHTS)
    fpr, tpr, thresholds = metrics.roc_curve(
        TRUE, LOGITS.round(1), sample_weight=WEIGHTS, drop_intermediate=False
    )
    best, point = counts.best("recall", max_fpr=max_fpr), tpr[fpr <= max_fpr].argmax()
    assert (best.threshold, best.recall) == pytest.approx((thresholds[point], tpr[point]))


def test_limits_that_cannot_be_met_together():
    counts = fastf1.ThresholdCounts().update([1, 0, 1, 0], [4, 3, 2, 1])
    with pytest.raises(ValueError, match=r"rate of 0.1 or less has a recall of 0.9. Lower min_recall to 0.5"):
        counts.best(max_fpr=0.1, min_recall=0.9)
    assert counts.best(max_fpr=0.1, min_recall=0.5).threshold == 4
    assert fastf1.ThresholdCounts().update([0, 1], [2, 1]).best("recall", max_fpr=0).threshold == np.inf


@pytest.mark.parametrize("cost", [{"fp": 1, "fn": 20}, {"fp": 500, "fn": 1}, {"tp": -5, "fp": 3, "tn": 1}])
def test_the_cheapest_threshold(cost):
    scores = LOGITS.round(1)
    thresholds = np.append(np.inf, np.unique(scores)[::-1])
    prices = np.array([[cost.get(name, 0) for name in row] for row in (("tn", "fp"), ("fn", "tp"))])
    totals = [prices[TRUE, (scores >= threshold) * 1].sum() for threshold in thresholds]
    best = fastf1.ThresholdCounts().update(TRUE, scores).best(cost=cost)
    assert (best.threshold, best.score) == (thresholds[np.argmin(totals)], min(totals))


@pytest.mark.parametrize(
    "options",
    [
        {"cost": {}},
        {"cost": {"FP": 1}},
        {"cost": {"fp": np.nan}},
        {"cost": 3},
        {"max_fpr": 2},
        {"metric": "log_loss"},
        {"metric": "f2", "cost": {"fp": 1}},
    ],
)
def test_bad_searches(options):
    with pytest.raises(ValueError, match=r"cost|max_fpr|does not depend"):
        fastf1.ThresholdCounts().update([0, 1], [0.1, 0.9]).best(**options)


def test_a_worse_brier_score_fails_a_gate_that_the_areas_pass():
    old, new = (fastf1.ThresholdCounts().update(TRUE, expit(z)) for z in (LOGITS / 2 - 0.5, LOGITS * 2))
    result = fastf1.evaluate(new, baseline=old, require=["roc_auc>=baseline", "brier_score<=baseline+0.01"])
    assert [failure.split("<")[0] for failure in result.failures] == ["brier_score"]


def test_a_report_shows_the_losses_unasked_only_for_logits():
    assert "log_loss" not in str(fastf1.evaluate(fastf1.ThresholdCounts().update(TRUE, PROBABILITIES)))
    assert "log_loss" in str(fastf1.evaluate(fastf1.ThresholdCounts(logits=True).update(TRUE, LOGITS)))


@pytest.mark.parametrize("weights", [None, WEIGHTS.round()], ids=["rows", "weights"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("decimals", [-1, 0, 2, 5])
def test_rounding_as_it_counts_is_rounding_first(decimals, dtype, weights):
    for scores in (PROBABILITIES.round(3), LOGITS.round(3), -PROBABILITIES / 1000, LOGITS * 1e30):
        scores = scores.astype(dtype)
        found = fastf1.ThresholdCounts(decimals=decimals).update(TRUE, scores, weights)
        plain = fastf1.ThresholdCounts().update(TRUE, scores.astype(float).round(decimals), weights)
        for name in ("thresholds", "positives", "negatives"):
            assert getattr(found, name).tobytes() == getattr(plain, name).tobytes()
