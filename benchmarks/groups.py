"""Many groups of every count type, beside the group-bys of Polars and DuckDB."""

import tempfile
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

import fastf1

from .data import M
from .harness import Case, Target
from .reports import CLASSES


def scored_frame(workload, n_groups):
    rng, rows = np.random.default_rng(8), workload.rows(M)
    true = (rng.random(rows) < 0.3).astype(np.int64)
    scores = 1 / (1 + np.exp(-rng.normal(1.5 * true - 1))).astype(np.float32)
    return pl.DataFrame(
        {"y_true": true, "y_pred": scores, "key": rng.integers(0, max(workload.rows(n_groups), 1), rows)}
    )


def polars_auc(frame):
    positives, ranks = pl.col("y_true").sum(), (pl.col("y_pred").rank() * pl.col("y_true")).sum()
    auc = (ranks - positives * (positives + 1) / 2) / (positives * (pl.len() - positives))
    return frame.group_by("key").agg(auc=auc).sort("key")["auc"].to_numpy()


def bench_group_auc(workload):
    for n_groups in (100, 10_000):
        frame = scored_frame(workload, n_groups)
        yield Case(
            f"ROC AUC of {n_groups:,} groups",
            lambda frame=frame: fastf1.count(frame, by="key", scores=True).scores("roc_auc")["roc_auc"],
            {"Polars": lambda frame=frame: polars_auc(frame)},
            [Target("Polars", 1)],
        )


def bench_million_groups(workload):
    true, pred = workload.labels(5 * M, 10)
    numbers = np.random.default_rng(7).permutation(len(true)) // 5
    names = pa.array([f"user{number}" for number in range(numbers.max() + 1)])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.parquet")
        cells = f"SELECT key, y_true, y_pred, count(*) AS n FROM '{path}' GROUP BY ALL"
        scores = (
            f"WITH cells AS ({cells}), {CLASSES} SELECT avg(f1) AS f1 FROM classes GROUP BY key ORDER BY key"
        )
        for kind, keys in {"integer": numbers, "text": names.take(numbers)}.items():
            pq.write_table(pa.table({"key": keys, "y_true": true, "y_pred": pred}), path)
            yield Case(
                f"Parquet, 1M groups with {kind} keys",
                lambda: fastf1.count(path, by="key").scores()["f1_macro"],
                {},
                [Target("DuckDB group-by", 1.5)],
                {"DuckDB group-by": lambda: duckdb.connect().sql(cells).pl()},
                checks={"DuckDB": lambda: duckdb.connect().sql(scores).pl()["f1"].to_numpy()},
            )


def lists_of(values, width):
    return pa.ListArray.from_arrays(np.arange(0, len(values) + 1, width, dtype=np.int32), values)


def bench_group_types(workload):
    """Each row has three true labels and three predicted ones, or three entities of one word."""
    rng, rows = np.random.default_rng(9), workload.rows(M // 2)
    true = (rng.integers(0, 50, (rows, 1)) + np.array([0, 50, 100])).ravel()
    pred = np.where(rng.random(len(true)) < 0.7, true, true + 1000)
    tags = pa.array([f"B-{number % 7}" for number in range(1150)])
    sets = {"y_true": lists_of(true, 3), "y_pred": lists_of(pred, 3)}
    sentences = {"y_true": lists_of(tags.take(true), 3), "y_pred": lists_of(tags.take(pred), 3)}
    shared = pl.col("y_true").list.set_intersection("y_pred").list.len()
    for n_groups in (100, 10_000, 100_000):
        keys = rng.integers(0, max(workload.rows(n_groups), 1), rows)
        for title, columns, options, metric in (
            ("label sets", sets, {"multilabel": True}, "f1_micro"),
            ("rankings", sets, {"top_k": 3}, "precision@3"),
            ("sentences", sentences, {"spans": True}, "f1_micro"),
        ):
            table = pa.table({**columns, "key": keys})
            frame = pl.from_arrow(pa.table({**sets, "key": keys}))

            def ours(table=table, options=options, metric=metric):
                return fastf1.count(table, by="key", **options).scores(metric)[metric]

            def polars(frame=frame):
                return frame.group_by("key").agg(hits=shared.mean() / 3).sort("key")["hits"].to_numpy()

            yield Case(f"{n_groups:,} groups of {title}", ours, {"Polars, one score": polars}, [])


def bench_cluster_interval(workload):
    """No peer resamples clusters, so only the estimate is checked."""
    frame = scored_frame(workload, 100_000)
    for metric in ("roc_auc", "log_loss"):
        yield Case(
            f"Interval of {metric} over 100,000 clusters, 1,000 resamples",
            lambda metric=metric: (
                fastf1.count(frame, by="key", scores=True).interval(metric, n_resamples=1000).estimate
            ),
            {},
            [],
            checks={"one pass": lambda metric=metric: fastf1.count(frame, scores=True).score(metric)},
        )
