"""Times compare, interval and tune_offsets on many classes, where no peer does the same job."""

import warnings

import numpy as np
from scipy.special import softmax
from sklearn.metrics import f1_score

import fastf1

from .harness import timed


def predictions(rng, true, n_classes):
    return np.where(rng.random(len(true)) < 0.8, true, rng.integers(0, n_classes, len(true)))


def compare(rng, n_classes):
    true = rng.integers(0, n_classes, 1_000_000)
    a, b = (predictions(rng, true, n_classes) for _ in "ab")
    seconds, result = timed(lambda: fastf1.compare(true, a, b))
    return seconds, result.b, (true, b)


def interval(rng, n_classes):
    true = rng.integers(0, n_classes, 1_000_000)
    pred = predictions(rng, true, n_classes)
    seconds, result = timed(lambda: fastf1.Counts().update(true, pred).interval())
    return seconds, result.estimate, (true, pred)


def tune_offsets(rng, n_classes):
    shares = 1 / np.arange(1, n_classes + 1)
    true = rng.choice(n_classes, 50_000, p=shares / shares.sum())
    evidence = rng.normal(size=(len(true), n_classes)) + 2.5 * (true[:, np.newaxis] == np.arange(n_classes))
    proba = softmax(2.5 * evidence + np.log(shares), axis=1)
    seconds, result = timed(lambda: fastf1.tune_offsets(true, proba))
    return seconds, result.score, (true, result.predict(proba))


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)  # of small classes
    for job, n_classes in ((compare, 1000), (interval, 20_000), (tune_offsets, 100), (tune_offsets, 1000)):
        seconds, score, labels = job(np.random.default_rng(0), n_classes)
        np.testing.assert_allclose(score, f1_score(*labels, average="macro"))
        print(f"{job.__name__}, {n_classes:,} classes: {seconds:.1f} s", flush=True)
