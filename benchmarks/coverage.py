"""Seeded simulations of how often intervals hold the truth, and how often compare cries wolf."""

import warnings

import numpy as np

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
    "false alarms: 2 classes, 500 rows": alarms([80, 20], 500),
    "false alarms: 5 classes, the rarest 2%, 2,000 rows": alarms(SKEWED, 2000),
    "false alarms: 3 classes, 1,000 weighted rows": alarms([1] * 3, 1000, weighted=True),
    "false alarms: 200 users of 10 rows": alarms([1] * 3, 2000, clustered=True),
}

if __name__ == "__main__":
    for title, trial in TRIALS.items():
        rng, outcomes = np.random.default_rng(0), []
        for seed in range(RUNS):
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                outcomes.append((trial(rng, seed), bool(caught)))
        rate, warned = np.mean(outcomes, axis=0)
        print(f"{title}: {rate:.1%} (warned in {warned:.0%})", flush=True)
