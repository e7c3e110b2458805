"""The release decision: a paired test of ROC AUC, and the whole `compare` command."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn import metrics

import fastf1

from .data import M
from .harness import Case, Target, faster


def two_models(n_rows, random):
    """True labels, and the probabilities of two equally good models that share most of their errors."""
    true, shared = random.random(n_rows) < 0.3, random.normal(size=n_rows)
    logits = (1.5 * true - 1.5 + 0.9 * shared + 0.45 * random.normal(size=n_rows) for _ in "ab")
    return true, *((1 / (1 + np.exp(-each))).astype(np.float32) for each in logits)


def bench_paired_auc(workload):
    from MLstatkit import Delong_test

    true, a, b = two_models(int(M * workload.scale), np.random.default_rng(0))
    yield Case(
        "DeLong's test of two ROC AUCs",
        lambda: fastf1.compare(true, a, b, "roc_auc").p_value,
        {"MLstatkit": lambda: Delong_test(true.astype(int), a, b)[1]},
        [faster("MLstatkit", 50)],
        tolerance=1e-6,
    )


def bench_compare_command(workload):
    random, n_rows = np.random.default_rng(0), int(M * workload.scale)
    true, a, b = two_models(n_rows, random)
    keys = {key: np.array(list("abcde"))[random.integers(5, size=n_rows)] for key in ("country", "device")}
    tables = {"truth": {"y_true": true, **keys}, "a": {"y_pred": a}, "b": {"y_pred": b}}
    options = "--truth truth.parquet --on id --scores --threshold 0.3 --by country --by device --slices"
    options += " --metric roc_auc --metric average_precision --metric log_loss --metric f1 --format json"
    with tempfile.TemporaryDirectory() as folder:
        for name, columns in tables.items():
            pq.write_table(pa.table({"id": np.arange(n_rows), **columns}), Path(folder, f"{name}.parquet"))

        def command(words):
            arguments = [sys.executable, "-m", "fastf1", *f"{words} {options}".split()]
            return json.loads(
                subprocess.run(arguments, cwd=folder, stdout=subprocess.PIPE, check=True).stdout
            )

        def score_both():
            old, new = (command(f"score {name}.parquet")["metrics"]["roc_auc"] for name in "ab")
            return new - old

        gate = "--require-each-group roc_auc>=baseline-0.01 --significant"
        yield Case(
            "compare, with 5 by 5 slices, four metrics and the page",
            lambda: command(f"compare a.parquet b.parquet {gate} --report page.html")["difference"],
            {"score of both files": score_both},
            [Target("score of both files", 3)],
            checks={"scikit-learn": lambda: metrics.roc_auc_score(true, b) - metrics.roc_auc_score(true, a)},
        )
