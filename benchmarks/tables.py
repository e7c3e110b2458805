"""Files and groups. The files are read from the page cache."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq

import fastf1

from . import peers
from .data import M, class_names
from .harness import Case, Target, faster


def frame_of(workload, rows, k, names=None):
    true, pred = (
        pl.Series(side) if names is None else pl.Series(names).gather(side)
        for side in workload.labels(rows, k)
    )
    return pl.DataFrame({"y_true": true, "y_pred": pred})


def file_case(title, path, scan, targets):
    def polars():
        return peers.macro_f1_of_cells(peers.polars_cells(scan(path)).collect(engine="streaming"))

    engines = {"DuckDB": lambda: peers.macro_f1_of_cells(peers.duckdb_cells(f"'{path}'")), "Polars": polars}
    return Case(title, lambda: fastf1.count(path).f1(), engines, targets)


def bench_parquet(workload):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "labels.parquet")
        for title, names in {"int": None, "string": class_names(20)}.items():
            pq.write_table(frame_of(workload, 20 * M, 20, names).to_arrow(), path, store_schema=False)
            yield file_case(
                f"Parquet, {title}", path, pl.scan_parquet, [faster("DuckDB", 2), faster("Polars", 2)]
            )


def bench_csv(workload):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "labels.csv")
        frame = frame_of(workload, 20 * M, 20, class_names(20))
        for title, rows in {
            "CSV of labels": frame,
            "CSV with an id column": frame.with_row_index("id"),
        }.items():
            rows.write_csv(path)
            yield file_case(title, path, pl.scan_csv, [Target("Polars", 1.15)])


def bench_small_files(workload):
    with tempfile.TemporaryDirectory() as folder:
        for number, part in enumerate(frame_of(workload, M, 20, class_names(20)).iter_slices(1000)):
            part.write_csv(Path(folder, f"part-{number}.csv"))
        yield file_case("CSV files of 1,000 rows", f"{folder}/*.csv", pl.scan_csv, [Target("Polars", 2)])


def bench_text_classes(workload):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "labels.parquet")
        # Capitals and spaces give the checks of labels the most to do.
        for rows, name in (5 * M, "class_{}"), (2 * M, "Class {}"):
            frame = frame_of(workload, rows, M, list(map(name.format, range(M))))
            pq.write_table(frame.to_arrow(), path, store_schema=False)
            yield Case(
                f"Parquet, {len(frame):,} rows of 1M text classes",
                lambda: fastf1.count(path).f1(),
                {},
                [Target("DuckDB group-by", 1)],
                {"DuckDB group-by": lambda: peers.duckdb_cells(f"'{path}'")},
                checks={"DuckDB": lambda: peers.macro_f1_of_cells(peers.duckdb_cells(f"'{path}'"))},
            )


def bench_groups(workload):
    frame = frame_of(workload, 10 * M, 10)
    frame = frame.with_columns(group=np.random.default_rng(6).integers(0, 500, len(frame)))

    def polars():
        cells = peers.polars_cells(frame, "group").sort("group")
        return [peers.macro_f1_of_cells(group) for group in cells.partition_by("group")]

    yield Case(
        "500 groups of 10 classes",
        lambda: fastf1.count(frame, by="group").scores("f1_macro")["f1_macro"],
        {},
        [faster("Polars group-by", 2)],
        {"Polars group-by": lambda: peers.polars_cells(frame, "group")},
        checks={"Polars": polars},
    )
