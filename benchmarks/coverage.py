"""Seeded simulations of how often intervals hold the truth, and how often compare cries wolf.

Words on the command line choose the lines whose titles hold them all.
"""

import sys
import warnings
from functools import cache

import numpy as np
from scipy.stats import norm

import fastf1

RUNS, RESAMPLES = 2000, 1000


def population(sizes, accuracy):
    """The share of each cell, where a wrong prediction is the next class or the one after."""
    k = len(sizes)
    confusion = sum(np.roll(np.eye(k), step, axis=1) * (1 - accuracy) / 2 for step in (1, 2 if k > 2 else 1))
    return (confusion + accuracy * np.eye(k)) * (np.array(sizes) / sum(sizes))[:, np.newaxis]


def macro_f1(shares):
    return np.mean(2 * np.diag(shares) / (shares.sum(axis=0) + shares.sum(axis=1)))


def covers(sizes, accuracy, rows):
    shares = population(sizes, accuracy)
    cells, truth = np.nonzero(shares), macro_f1(shares)

    def trial(rng, seed):
        counts = fastf1.Counts.from_pairs(*cells, rng.multinomial(rows, shares[cells]))
        interval = counts.interval(n_resamples=RESAMPLES, seed=seed)
        return interval.low <= truth <= interval.high

    return trial


def covers_calibration(rows, error, users=False):
    """Outcomes are more frequent than their scores by `error`, and a user's ten rows share their luck."""

    def trial(rng, seed):
        scores, user = rng.uniform(0.1, 0.9, rows), np.arange(rows) // (10 if users else 1)
        table = {"y_true": rng.random(rows)[user] < scores + error, "y_pred": scores, "user": user}
        counts = fastf1.count(table, scores=True, by="user" if users else None)
        interval = counts.interval("calibration_error", n_resamples=RESAMPLES, seed=seed)
        return interval.low <= error <= interval.high

    return trial


def predict(rng, true, accuracy, k):
    return np.where(rng.random(len(true)) < accuracy, true, (true + rng.integers(1, k, len(true))) % k)


def skills(rng, users):
    """Each user's ten rows share an accuracy, which is 0.8 on average."""
    return np.repeat(rng.beta(2, 0.5, users), 10)


def covers_clustered(by_cluster):
    def trial(rng, seed):
        true = rng.integers(0, 3, 2000)
        table = {
            "y_true": true,
            "y_pred": predict(rng, true, skills(rng, 200), 3),
            "user": np.arange(2000) // 10,
        }
        interval = fastf1.count(table, by="user" if by_cluster else None).interval(
            n_resamples=RESAMPLES, seed=seed
        )
        return interval.low <= 0.8 <= interval.high

    return trial


def alarms(sizes, rows, clustered=False, weighted=False):
    def trial(rng, seed):
        true = rng.choice(len(sizes), rows, p=np.array(sizes) / sum(sizes))
        a, b = (predict(rng, true, skills(rng, rows // 10) if clustered else 0.8, len(sizes)) for _ in "ab")
        options = {
            "clusters": np.arange(rows) // 10 if clustered else None,
            "sample_weight": rng.integers(1, 5, rows) if weighted else None,
        }
        return fastf1.compare(true, a, b, seed=seed, n_resamples=RESAMPLES, **options).p_value < 0.05

    return trial


def tags(rng, rows, n_models):
    """Six labels, which come together in some rows and are missed together in others."""
    busy, skill = rng.choice([0.2, 1.8], (rows, 1)), rng.choice([0.65, 0.95], (rows, 1))
    true = rng.random((rows, 6)) < TAG_SHARES * busy
    return true, *(true == (rng.random((rows, 6)) < skill) for _ in range(n_models))


def covers_multilabel(rows, average):
    scores = 1.6 * TAG_SHARES / (1.6 * TAG_SHARES + 0.2)  # each cell is right 8 times in 10
    truth = np.average(scores, weights=TAG_SHARES if average == "weighted" else None)

    def trial(rng, seed):
        counts = fastf1.MultilabelCounts().update(*tags(rng, rows, 1))
        interval = counts.interval(f"f1_{average}", n_resamples=RESAMPLES, seed=seed)
        return interval.low <= truth <= interval.high

    return trial


def alarms_multilabel(rows):
    return lambda rng, seed: (
        fastf1.compare(*tags(rng, rows, 2), seed=seed, n_resamples=RESAMPLES).p_value < 0.05
    )


def covers_area(metric, rows, share, distance):
    """Normal scores, with the positives `distance` higher."""
    cuts = np.linspace(distance - 7, distance + 7, 20_001)
    tpr, fpr = norm.sf(cuts - distance), norm.sf(cuts)
    at_cut = 1 - fpr if metric == "roc_auc" else share * tpr / (share * tpr + (1 - share) * fpr)
    truth = np.trapezoid(norm.pdf(cuts - distance) * at_cut, cuts)

    def trial(rng, seed):
        true = rng.random(rows) < share
        counts = fastf1.ThresholdCounts().update(true, rng.normal(size=rows) + distance * true)
        interval = counts.interval(metric, n_resamples=RESAMPLES, seed=seed)
        return interval.low <= truth <= interval.high

    return trial


def covers_ranked(metric, rows, chance):
    """Up to six true labels a row, and a chance of a hit that differs by row and falls with the rank."""

    def counts(rng, rows):
        true = np.where(np.arange(6) < rng.integers(1, 7, (rows, 1)), np.arange(6), -1)
        hits = rng.random((rows, 5)) < chance * rng.choice([0.2, 1.8], (rows, 1)) / np.arange(1, 6) ** 0.5
        return fastf1.RankCounts(5).update(true, np.where(hits, 0, 10) + np.arange(5), padding=-1)

    truth = cache(lambda: counts(np.random.default_rng(1), 2_000_000).score(metric))

    def trial(rng, seed):
        interval = counts(rng, rows).interval(metric)
        return interval.low <= truth() <= interval.high

    return trial


AREAS = [(500, 0.3, 1), (20_000, 0.1, 2), (5000, 0.02, 2), (1000, 0.5, 3.5), (1000, 0.03, 2.5)]
TAG_SHARES = np.array([0.5, 0.3, 0.2, 0.1, 0.1, 0.05])
SKEWED = [70, 18, 7, 3, 2]
TRIALS = {
    "covered: 2 classes, 500 rows": covers([80, 20], 0.8, 500),
    "covered: 5 classes, the rarest 2%, 2,000 rows": covers(SKEWED, 0.8, 2000),
    "covered: 10 classes, 1M rows": covers([1] * 10, 0.8, 1_000_000),
    "covered: 200 classes, 10,000 rows": covers([1] * 200, 0.8, 10_000),
    "covered: 200 users of 10 rows, resampled by user": covers_clustered(True),
    "covered: the same, wrongly resampled by row": covers_clustered(False),
    "covered: 5 classes, the rarest 2%, 100 rows": covers(SKEWED, 0.8, 100),
    "covered: 2 classes, 99.5% right, 300 rows": covers([50, 50], 0.995, 300),
    "covered: 6 labels, 1,000 samples, macro": covers_multilabel(1000, "macro"),
    "covered: 6 labels, 1,000 samples, weighted": covers_multilabel(1000, "weighted"),
    "covered: 6 labels, 3,000 samples, macro, by Poisson draws": covers_multilabel(3000, "macro"),
    "false alarms: 6 labels, 1,000 samples": alarms_multilabel(1000),
    "false alarms: 30 classes, 8,000 rows, by Poisson draws": alarms([1] * 30, 8000),
    "false alarms: 2 classes, 500 rows": alarms([80, 20], 500),
    "false alarms: 5 classes, the rarest 2%, 2,000 rows": alarms(SKEWED, 2000),
    "false alarms: 3 classes, 1,000 weighted rows": alarms([1] * 3, 1000, weighted=True),
    "false alarms: 200 users of 10 rows": alarms([1] * 3, 2000, clustered=True),
    **{
        f"covered: calibration_error of {error}, 2,000 rows{', by user' * users}": covers_calibration(
            2000, error, users
        )
        for users in (False, True)
        for error in (0, 0.03, 0.06, 0.1)
    },
    **{
        f"covered: {metric}, {rows:,} rankings": covers_ranked(metric, rows, chance)
        for rows, chance in ((100, 0.5), (2000, 0.02))
        for metric in ("precision@5", "recall@5", "ndcg@5")
    },
    **{
        f"covered: {metric}, {rows:,} rows, {share:.0%} positive": covers_area(metric, rows, share, distance)
        for rows, share, distance in AREAS
        for metric in ("roc_auc", "average_precision")
    },
}

if __name__ == "__main__":
    for title, trial in TRIALS.items():
        if not all(word in title for word in sys.argv[1:]):
            continue
        rng, outcomes = np.random.default_rng(0), []
        for seed in range(RUNS):
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                outcomes.append((trial(rng, seed), bool(caught)))
        rate, warned = np.mean(outcomes, axis=0)
        print(f"{title}: {rate:.1%} (warned in {warned:.0%})", flush=True)
