"""The command on many shards, groups and classes, beside DuckDB computing and writing the same scores."""

import contextlib
import json
import tempfile
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import fastf1
from fastf1._cli.commands import run

from .data import M
from .harness import Case, Target

# From cells of (key, y_true, y_pred, n), each class's scores within its key.
CLASSES = """
    sides AS (
        SELECT key, y_true AS label, (y_true = y_pred)::INT * n AS tp, n AS support, 0 AS predicted FROM cells
        UNION ALL SELECT key, y_pred, 0, 0, n FROM cells
    ),
    sums AS (
        SELECT key, label, sum(tp)::BIGINT AS tp, sum(support)::BIGINT AS support,
            sum(predicted)::BIGINT AS predicted
        FROM sides GROUP BY key, label
    ),
    classes AS (
        SELECT key, label, tp, support, coalesce(tp / nullif(predicted, 0), 0) AS precision,
            coalesce(tp / nullif(support, 0), 0) AS recall, 2 * tp / (support + predicted) AS f1
        FROM sums
    )
"""
GROUPS = """
    SELECT key, sum(support)::BIGINT AS n_samples, sum(tp) / sum(support) AS accuracy,
        avg(precision) AS precision_macro, avg(recall) AS recall_macro, avg(f1) AS f1_macro,
        sum(f1 * support) / sum(support) AS f1_weighted
    FROM classes GROUP BY key
"""


def report_case(title, folder, words, cells, form, max_ratio=1):
    """Each side writes its report to a file. Both are then read back, and their F1 scores compared."""
    ours, theirs, is_grouped = folder / "ours", folder / "theirs", "0 AS key" not in cells
    rows, name, key = (
        (GROUPS, "f1_macro", "key")
        if is_grouped
        else ("SELECT label, precision, recall, f1, support FROM classes", "f1", "label")
    )
    order = f"ORDER BY {key}" if form == "json" else f"ORDER BY {name} LIMIT 50"

    def command():
        with ours.open("w") as out, contextlib.redirect_stdout(out), contextlib.redirect_stderr(None):
            assert run([*map(str, words), "--format", form]) == 0
        return 0

    def query():
        with duckdb.connect(config={"threads": 2}) as connection:
            select = f"WITH cells AS MATERIALIZED ({cells}), {CLASSES} {rows} {order}"
            connection.execute(f"COPY ({select}) TO '{theirs}' (FORMAT json)")
        return 0

    def difference():
        expected = [json.loads(line)[name] for line in theirs.read_text().splitlines()]
        if form == "text":
            tables = ours.read_text().split("\n\n")
            found = [float(line.split()[-2]) for line in tables[-1 if is_grouped else 0].splitlines()[3:]]
            return np.abs(np.subtract(found, np.round(expected, 4))).max()
        report = json.loads(ours.read_text())
        found = [row["metrics"] for row in report["groups"]] if is_grouped else report["classes"]
        return np.abs(np.subtract([row[name] for row in found], expected)).max()

    targets = [Target("DuckDB", max_ratio)]
    return Case(f"{title}, as {form}", command, {"DuckDB": query}, targets, checks={"reports": difference})


def bench_merge_shards(workload):
    true, pred = workload.labels(2 * M, 10)
    numbers = np.random.default_rng(7).integers(0, len(true) // 10, len(true))
    for kind, keys in {"integer": numbers, "text": np.char.add("user", numbers.astype(str))}.items():
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for shard, rows in enumerate(np.array_split(np.arange(len(true)), 400)):
                table = pa.table({"key": keys[rows], "y_true": true[rows], "y_pred": pred[rows]})
                fastf1.count(table, by="key").save(folder / f"{shard}.counts")
                cells = table.group_by(table.column_names).aggregate([([], "count_all")])
                pq.write_table(cells, folder / f"{shard}.parquet")
            cells = f"SELECT key, y_true, y_pred, count_all AS n FROM '{folder}/*.parquet'"
            title = f"400 shards by {kind} keys"
            yield report_case(title, folder, ["merge", folder / "*.counts"], cells, "json")


def bench_group_report(workload):
    with tempfile.TemporaryDirectory() as name:
        path, (true, pred) = Path(name, "rows.parquet"), workload.labels(5 * M, 10)
        keys = np.random.default_rng(7).permutation(len(true)) // 5
        pq.write_table(pa.table({"key": keys, "y_true": true, "y_pred": pred}), path)
        cells = f"SELECT key, y_true, y_pred, 1 AS n FROM '{path}'"
        for form in ("text", "json"):
            yield report_case("1M groups", path.parent, ["score", path, "--by", "key"], cells, form, 3)


def bench_class_report(workload):
    with tempfile.TemporaryDirectory() as name:
        path, (true, pred) = Path(name, "rows.parquet"), workload.labels(5 * M, M)
        pq.write_table(pa.table({"y_true": true, "y_pred": pred}), path)
        cells = f"SELECT 0 AS key, y_true, y_pred, 1 AS n FROM '{path}'"
        for form in ("text", "json"):
            yield report_case("1M classes", path.parent, ["score", path], cells, form)
