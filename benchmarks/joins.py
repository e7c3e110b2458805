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


def bench_long_tables(workload):
    n_ids, rng = len(workload.labels(M, 2)[0]), np.random.default_rng(0)
    ids, places = np.divmod(np.arange(5 * n_ids), 5)
    labels = rng.integers(0, 100_000, n_ids)[ids] * 5 + places
    rows = pl.DataFrame({"id": ids, "label": labels, "p": rng.random(len(ids), np.float32)})
    with tempfile.TemporaryDirectory() as folder:
        truth, guesses = (Path(folder, f"{name}.parquet") for name in ("truth", "guesses"))
        rows.filter(places < 2).select("id", y_true="label").write_parquet(truth)
        rows.select("id", "p", y_pred="label")[rng.permutation(len(rows))].write_parquet(guesses)

        def polars():
            true, pred = pl.scan_parquet(truth), pl.scan_parquet(guesses).filter(pl.col("p") >= 0.5)
            hits = true.join(pred, left_on=["id", "y_true"], right_on=["id", "y_pred"])
            tp, *sizes = (
                n.item() for n in pl.collect_all(each.select(pl.len()) for each in (hits, true, pred))
            )
            return 2 * tp / sum(sizes)

        def ours():
            return fastf1.count(guesses, truth=truth, on="id", long=True, score="p", multilabel=True).f1(
                "micro"
            )

        yield Case("5 shuffled rows for each id, to micro F1", ours, {"Polars, unchecked": polars}, [])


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
            [Target("DuckDB", 1)],
        )
