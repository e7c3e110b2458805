"""Simulates how often a gate on 24 slices fails: for equally good models, and where one slice is worse.

Run it as `python -m benchmarks.gates [RUNS]`.
"""

import sys
import warnings
from statistics import NormalDist

import numpy as np

import fastf1

N_SLICES = 24
METRICS = ("roc_auc", "average_precision", "log_loss", "f1")
LEAD, SHARED = 1.5, 0.9  # how far the classes lie apart, and the part of its noise that a model shares


def fails(seed, rows_a_slice, loss, metrics):
    """Whether each metric's significant gate fails, and whether a plain one on ROC AUC would.

    In the first slice, B's ROC AUC is lower by `loss`.
    """
    random, normal, n_rows = np.random.default_rng(seed), NormalDist(), N_SLICES * rows_a_slice
    slices, true = np.arange(n_rows) % N_SLICES, random.random(n_rows) < 0.3
    less = LEAD - 2**0.5 * normal.inv_cdf(normal.cdf(LEAD / 2**0.5) - loss)
    shared = SHARED * random.normal(size=n_rows)
    logits = (
        lead * true - 1.5 + shared + (1 - SHARED**2) ** 0.5 * random.normal(size=n_rows)
        for lead in (LEAD, LEAD - less * (slices == 0))
    )
    a, b = ({"y_pred": 1 / (1 + np.exp(-each))} for each in logits)
    gates = [f"{name}{'<=' if name == 'log_loss' else '>='}baseline" for name in metrics]
    options = {"scores": True, "threshold": 0.3, "by": "slice", "significant": True, "n_resamples": 1000}
    truth = {"y_true": true, "slice": slices}
    result = fastf1.compare_tables(a, b, truth=truth, require_each_group=gates, **options).to_dict()
    changes = [group["baseline"]["changes"]["roc_auc"] for group in result["groups"]]
    return *(not gate["met"] for gate in result["requirements"]), min(changes) < -0.02


def main(n_runs=500):
    warnings.simplefilter("ignore")
    for rows in (200, 2000):
        *rates, plain = np.mean([fails(seed, rows, 0, METRICS) for seed in range(n_runs)], axis=0)
        alarms = ", ".join(f"{name} {rate:.1%}" for name, rate in zip(METRICS, rates, strict=True))
        print(f"{rows:,} rows a slice. False alarms: {alarms}; a plain roc_auc>=baseline-0.02 {plain:.1%}")
    for rows, losses in (
        (200, (0.06, 0.08, 0.1)),
        (2000, (0.015, 0.02, 0.025)),
        (20_000, (0.005, 0.007, 0.008)),
    ):
        for loss in losses:
            found = np.mean([fails(seed, rows, loss, METRICS[:1])[0] for seed in range(n_runs // 10)])
            print(f"{rows:,} rows a slice: a loss of {loss} in ROC AUC is found in {found:.0%} of the runs")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
