"""An interval, a threshold, and the areas under curves."""

import importlib.util
from functools import partial

import numpy as np
from sklearn import metrics

import fastf1

from .data import M
from .harness import Case, faster, installed


def bench_interval(workload):
    if not importlib.util.find_spec("rapidstats"):
        print("interval: skipped, as rapidstats is not installed")
        return
    import rapidstats

    true, pred = workload.labels(100_000, 2, bool)

    def ours():
        interval = fastf1.Counts().update(true, pred).interval("f1", n_resamples=1000)
        return interval.low, interval.high

    def theirs():
        low, _, high = rapidstats.Bootstrap(iterations=1000, seed=0).confusion_matrix(true, pred).fbeta
        return low, high

    # Two bootstraps differ by their own noise, which is a small part of the width.
    tolerance = 0.15 * np.ptp(ours())
    yield Case(
        "counting and an interval of 1,000 resamples",
        ours,
        {"rapidstats": theirs},
        [faster("rapidstats", 100)],
        tolerance=tolerance,
    )


def bench_best_threshold(workload):
    true, pred = workload.labels(M, 2)
    scores = (pred + np.random.default_rng(7).random(len(true))) / 2

    def curve():
        precision, recall, _ = metrics.precision_recall_curve(true, scores)
        return np.max(2 * precision * recall / np.maximum(precision + recall, 1e-300))

    yield Case(
        "best_threshold",
        lambda: fastf1.best_threshold(true, scores).score,
        {},
        [faster("precision_recall_curve", 8)],
        {
            "precision_recall_curve": lambda: metrics.precision_recall_curve(true, scores),
            "np.sort": lambda: np.sort(scores),
        },
        checks={"scikit-learn": curve},
    )


def _of_module(module, function, *arguments):
    return getattr(importlib.import_module(module), function)(*arguments)


def bench_binary_auc(workload):
    true, pred = workload.labels(10 * M, 2, bool)
    logits = np.random.default_rng(7).standard_normal(len(true), np.float32) + 2 * pred - 1
    scores = (1 / (1 + np.exp(-logits))).astype(np.float32)
    for metric in ("roc_auc", "average_precision"):
        modules = {"rapidstats": "rapidstats.metrics", "scors": "scors"}
        peers = installed({n: partial(_of_module, m, metric, true, scores) for n, m in modules.items()})
        yield Case(
            f"{metric}_score",
            partial(getattr(fastf1, f"{metric}_score"), true, scores),
            peers,
            [faster(peer, 8) for peer in peers],
            slow_peers={"scikit-learn": partial(getattr(metrics, f"{metric}_score"), true, scores)},
        )
