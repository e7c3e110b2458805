"""One table gives the same counts whoever wrote it, in whatever form, and however it is read."""

import itertools
import zlib

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from plain import cells, cells_of

import fastf1

ROWS = 120
LABELS = [
    [0, 1, -3, 2**40],
    ["cat", "NA", "007", "7e0", "null"],
    ["a,b", 'say "hi", ok', "it's", "é日本😀", "#1", "c;d", "back\\slash"],
]
TEXT_COMPRESSIONS = {None: "", "gzip": ".gz", "zstd": ".zst"}
PARQUET_COMPRESSIONS = [None, "snappy", "gzip", "zstd", "lz4"]


def by_pyarrow(table, path, form, compression):
    if form == "parquet":
        pq.write_table(table, path, compression=compression, row_group_size=17, write_page_checksum=True)
        return
    with pa.output_stream(path, compression) as stream:
        pyarrow.csv.write_csv(
            table, stream, pyarrow.csv.WriteOptions(delimiter="\t" if form == "tsv" else ",")
        )


def compressed(text, path, compression):
    with pa.output_stream(path, compression) as stream:
        stream.write(text.encode())


def by_pandas(table, path, form, compression):
    frame = table.to_pandas()
    if form == "parquet":
        frame.astype({name: "category" for name in frame if name.startswith("y_")}).to_parquet(
            path, compression=compression
        )
    elif form == "jsonl":
        compressed(frame.to_json(orient="records", lines=True), path, compression)
    else:
        compressed(frame.to_csv(sep="\t" if form == "tsv" else ",", index=False), path, compression)


def by_polars(table, path, form, compression):
    frame = pl.from_arrow(table)
    if form == "parquet":
        frame.write_parquet(path, compression=compression or "uncompressed")
    else:
        text = (
            frame.write_ndjson()
            if form == "jsonl"
            else frame.write_csv(separator="\t" if form == "tsv" else ",")
        )
        compressed(text, path, compression)


def by_duckdb(table, path, form, compression):
    options = {
        "parquet": "parquet, PARQUET_VERSION v2",
        "jsonl": "json",
        "csv": "csv",
        "tsv": "csv, SEP '\t'",
    }
    with duckdb.cursor() as connection:
        connection.register("rows", table)
        connection.execute(
            f"COPY rows TO '{path}' (FORMAT {options[form]}, COMPRESSION {compression or 'uncompressed'})"
        )


WRITERS = {"PyArrow": by_pyarrow, "pandas": by_pandas, "Polars": by_polars, "DuckDB": by_duckdb}
FORMS = [
    *(("parquet", compression) for compression in PARQUET_COMPRESSIONS),
    *itertools.product(["csv", "tsv", "jsonl"], TEXT_COMPRESSIONS),
]


def random_table(rng, labels):
    true, pred = (np.array(labels, object)[rng.integers(0, len(labels), ROWS)].tolist() for _ in range(2))
    ids = rng.permutation(ROWS)
    ids = [f"doc {number}" for number in ids] if rng.random() < 0.5 else ids
    return pa.table(
        {
            "id": ids,
            "y_true": true,
            "y_pred": pred,
            "day": rng.integers(8, 11, ROWS),
            "w": rng.integers(1, 9, ROWS) / 4,
        }
    )


def assert_every_way_agrees(table, write, rng):
    """`write` gives the path of a table that it has written, in as many shards as it likes."""
    days, true, pred, weights = (
        np.array(table[name].to_pylist(), object) for name in ("day", "y_true", "y_pred", "w")
    )
    by_day = {day: cells(*(own[days == day] for own in (true, pred, weights))) for day in sorted(set(days))}
    truth, guesses = write(table.drop_columns("y_pred"), "truth"), table.select(["id", "y_pred"])
    for tables in (
        {"table": write(table, "both")},
        {"table": write(guesses, "in order"), "truth": truth},
        {"table": write(guesses, "same ids"), "truth": truth, "on": "id"},
        {"table": write(guesses.take(rng.permutation(ROWS)), "shuffled"), "truth": truth, "on": "id"},
    ):
        assert cells_of(fastf1.count(**tables)) == cells(true, pred)
        groups = fastf1.count(**tables, by="day", weight="w")
        assert {day: cells_of(counts) for day, counts in groups.items()} == by_day


@pytest.mark.parametrize(
    ("writer", "form", "compression"),
    [(writer, *form) for writer in WRITERS for form in FORMS if (writer, form[0]) != ("PyArrow", "jsonl")],
)
def test_any_writer(tmp_path, writer, form, compression):
    rng = np.random.default_rng(zlib.crc32(f"{writer}{form}{compression}".encode()))
    suffix = form if form == "parquet" else form + TEXT_COMPRESSIONS[compression]

    def write(table, name):
        (folder := tmp_path / f"{name} {rng.integers(10**9)}").mkdir()
        cuts = np.sort(rng.integers(0, ROWS + 1, rng.choice([0, 2, 11]))).tolist()  # some shards have no rows
        for index, (start, stop) in enumerate(itertools.pairwise([0, *cuts, ROWS])):
            WRITERS[writer](table[start:stop], folder / f"part.{index}.{suffix}", form, compression)
        return folder

    for labels in (LABELS[rng.integers(2)], LABELS[2]):
        assert_every_way_agrees(random_table(rng, labels), write, rng)


def test_shards_of_every_form_together(tmp_path):
    rng = np.random.default_rng(0)

    def write(table, name):
        (folder := tmp_path / f"{name} {rng.integers(10**9)}").mkdir()
        for index, form in enumerate(rng.permutation(["parquet", "csv", "tsv", "jsonl"])):
            by_pandas(table[30 * index : 30 * index + 30], folder / f"{index}.{form}", form, None)
        return folder

    for labels in LABELS:
        assert_every_way_agrees(random_table(rng, labels), write, rng)


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(
    ("form", "options"),
    [
        (
            "parquet",
            {"compression": "zstd", "parquet.writer.version": "v2", "parquet.enable.dictionary": False},
        ),
        ("csv", {"header": True, "compression": "gzip"}),
        ("csv", {"header": True, "sep": "\t"}),
        ("json", {}),
    ],
)
def test_spark_as_the_writer(spark, tmp_path, form, options):
    rng = np.random.default_rng(1)

    def write(table, name):
        pq.write_table(table, source := tmp_path / f"{name} {rng.integers(10**9)}.parquet")
        folder = str(source.with_suffix(""))
        spark.read.parquet(str(source)).write.options(maxRecordsPerFile=50, **options).format(form).save(
            folder
        )
        return folder

    assert_every_way_agrees(random_table(rng, LABELS[2]), write, rng)


@pytest.mark.filterwarnings("ignore:Some labels differ only")
@pytest.mark.parametrize(
    ("true", "pred"),
    [
        (["1", "1.0"], ["1", "1"]),
        ([b"\xff", b"a"], [b"a", b"a"]),
        (np.float32([2**24, 1]), np.float32([2**24 + 2, 1])),
    ],
)
def test_stored_labels_keep_their_type_beside_a_truth(tmp_path, true, pred):
    pq.write_table(
        pa.table({"id": [0, 1], "y_true": true, "y_pred": pred}), path := tmp_path / "rows.parquet"
    )
    pq.write_table(pq.read_table(path).take([1, 0]), backwards := tmp_path / "backwards.parquet")
    for pairing in ({}, {"truth": path}, {"truth": backwards, "on": "id"}):
        assert cells_of(fastf1.count(path, **pairing)) == cells(true, pred)
