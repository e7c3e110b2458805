"""Several labels a sample: rankings, lists of labels in each container, and scores."""

import numpy as np
import pandas as pd
import pyarrow as pa

import fastf1

from . import peers
from .data import M
from .harness import Case, Target, faster


def label_rows(workload):
    """Five true and five ranked labels a row, of 500,000, with none twice in a row and hits at any rank."""
    true, pred = (side[: len(side) // 5 * 5].reshape(-1, 5) for side in workload.labels(5 * M, 100_000))
    return 5 * true + np.arange(5), np.random.default_rng(6).permuted(5 * pred + np.arange(5), axis=1)


def bench_rankings(workload):
    true, pred = label_rows(workload)
    yield Case(
        f"precision@5, {len(true):,} rows, 500,000 classes",
        lambda: fastf1.RankCounts(5).update(true, pred).score("precision@5"),
        {"NumPy": lambda: (pred[:, :, None] == true[:, None, :]).any(2).mean()},
        [faster("NumPy", 5)],
    )

    rng = np.random.default_rng(7)
    scores = rng.random((workload.rows(100_000), 100), np.float32)
    truth = rng.random(scores.shape, np.float32) < scores**10

    def partitioned():
        return np.take_along_axis(truth, np.argpartition(scores, -5, axis=1)[:, -5:], axis=1).mean()

    yield Case(
        f"precision@5 of {len(scores):,} x 100 scores",
        lambda: fastf1.RankCounts(5).update_scores(truth, scores).score("precision@5"),
        {"NumPy argpartition": partitioned},
        [faster("NumPy argpartition", 1.5)],
        tolerance=1e-5,  # it breaks ties in its own way
    )


def bench_label_lists(workload):
    rows = label_rows(workload)
    lists = [pa.FixedSizeListArray.from_arrays(side.ravel(), 5).cast(pa.list_(pa.int64())) for side in rows]

    def macro_f1(sides):
        return lambda: fastf1.MultilabelCounts().update_sets(*sides).f1()

    containers = {
        "NumPy arrays": lambda: rows,
        "pandas columns of arrays, as from Parquet": lambda: [side.to_pandas() for side in lists],
        "pandas columns of Python lists": lambda: [pd.Series(side.tolist()) for side in rows],
    }
    for name, make in containers.items():
        arrow = {"our time on Arrow lists": macro_f1(lists)}
        yield Case(f"update_sets, {len(rows[0]):,} x 5, {name}", macro_f1(make()), arrow, [Target(*arrow, 2)])


def bench_multilabel_scores(workload):
    rng = np.random.default_rng(8)
    for shape in ((workload.rows(200_000), 100), (max(workload.rows(8), 1), 8, 512, 512)):
        scores = rng.random(shape, np.float32)
        truth, others = rng.random(shape, np.float32) < scores**10, (0, *range(2, len(shape)))

        def sums(truth=truth, scores=scores, others=others):
            pred = scores >= 0.9
            return peers.macro_f1((truth & pred).sum(others), truth.sum(others), pred.sum(others))

        yield Case(
            f"multilabel update_scores, float32 {' x '.join(map(str, shape))}",
            lambda t=truth, s=scores: (
                fastf1.MultilabelCounts().update_scores(t, s, threshold=0.9, axis=1).f1()
            ),
            {"NumPy sums": sums},
            [faster("NumPy sums", 2)],
            {"read": peers.read(truth, scores)},
            max_bytes=5 * M,
        )
