"""Audited joins of two Parquet files. And multilabel Parquet, with one column a label."""

import tempfile
from pathlib import Path

import duckdb
import numpy as np
import polars as pl

import fastf1

from . import peers
from .data import M
from .harness import Case, Target


def join_case(title, truth, guesses):
    def polars():
        joined = pl.scan_parquet(truth).join(pl.scan_parquet(guesses), on="id", validate="1:1")
        return peers.macro_f1_of_cells(peers.polars_cells(joined).collect())

    def ours():
        return fastf1.count(guesses, truth=truth, on="id").f1()

    return Case(title, ours, {"Polars": polars}, [Target("Polars", 1)])


def bench_joins(workload):
    true, pred = workload.labels(5 * M, 20)
    rng, rows = np.random.default_rng(0), pl.DataFrame({"y_true": true, "y_pred": pred})
    numbers = pl.Series(rng.permutation(len(rows)))
    with tempfile.TemporaryDirectory() as folder:
        truth, guesses, both = (Path(folder, f"{name}.parquet") for name in ("truth", "guesses", "both"))
        for title, ids in {
            "integer": numbers,
            "text": "doc-" + numbers.cast(pl.String).str.zfill(10),
        }.items():
            rows.select("y_true", id=ids).write_parquet(truth)
            rows.select("y_pred", id=ids)[rng.permutation(len(rows))].write_parquet(guesses)
            yield join_case(f"shuffled {title} ids", truth, guesses)

        rows = rows.with_columns(id=np.arange(len(rows)))
        for path, columns in {truth: ["y_true"], guesses: ["y_pred"], both: ["y_true", "y_pred"]}.items():
            rows.select("id", *columns).write_parquet(path)
        case = join_case("ids in the same order", truth, guesses)
        case.peers["one file"] = lambda: fastf1.count(both).f1()
        case.targets.append(Target("one file", 3))
        yield case


def bench_multilabel_parquet(workload):
    rows, rng = len(workload.labels(M, 2)[0]), np.random.default_rng(0)
    columns = {}
    for label in range(50):
        true = rng.random(rows) < 0.1
        columns[f"y_true_{label}"] = true.astype(np.int8)
        columns[f"y_pred_{label}"] = 0.4 * true.astype(np.float32) + 0.6 * rng.random(rows, np.float32)
    with tempfile.TemporaryDirectory() as folder:
        pl.DataFrame(columns).write_parquet(path := Path(folder, "multilabel.parquet"))

        def in_sql():
            scores = [
                f"2 * count_if(y_true_{i} = 1 AND y_pred_{i} >= 0.5)"
                f" / (sum(y_true_{i}) + count_if(y_pred_{i} >= 0.5))"
                for i in range(50)
            ]
            return np.mean(duckdb.sql(f"SELECT {', '.join(scores)} FROM '{path}'").fetchall())

        yield Case(
            "50 columns of labels and 50 of scores",
            lambda: fastf1.count(path, multilabel=True).f1(),
            {"DuckDB": in_sql},
            [Target("DuckDB", 3)],
        )
