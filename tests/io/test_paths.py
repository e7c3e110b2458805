"""Which files a path, a glob or a folder stands for, and in which order."""

import gzip
import json
import os
import sys

import pytest

from fastf1._io.readers.paths import find_files
from fastf1._io.source import Source
from fastf1._tables.columns import Wanted

ROWS = "y_true,y_pred\na,a\n"


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def found(*patterns):
    return [file.name for file in find_files(patterns)]


def test_numbers_in_names_sort_as_numbers(write):
    parts = [f"out/part.{n}.csv" for n in range(12)]
    for part in parts:
        write(ROWS, part)
    assert found("out") == found("out/part.*.csv") == parts
    assert found(*sorted(parts)) == parts  # as a shell expands the glob
    assert found(*parts[::-1]) == parts[::-1]


LEFT_BEHIND = [
    "out/_temporary/0/day=1/part-9.csv",
    "out/.spark-staging-1f/day=1/part-9.csv",
    "out/day=1/part-1.csv._COPYING_",
    "out/day=1/.part-0.csv.crc",
    "out/_SUCCESS",
]


@pytest.mark.parametrize("pattern", ["out", "out/", "out/*", "out/**", "out/**/*.csv", "out/**/part-*", "o*"])
def test_unfinished_files_are_skipped(write, pattern):
    for name in ["out/day=1/part-0.csv", "out/_day=2/part-0.csv", *LEFT_BEHIND]:
        write(ROWS, name)
    assert found(pattern) == ["out/_day=2/part-0.csv", "out/day=1/part-0.csv"]


def test_unfinished_files_that_a_shell_expanded(write):
    for name in ["out/a.csv", "runs/1/_eval/a.csv", *LEFT_BEHIND]:
        write(ROWS, name)
    assert found("out/a.csv", "out/_temporary", *LEFT_BEHIND[:3]) == ["out/a.csv"]
    assert found(LEFT_BEHIND[0]) == LEFT_BEHIND[:1]
    assert found("runs/*/_eval/*.csv") == ["runs/1/_eval/a.csv"]


def test_only_what_a_spark_stream_committed(write):
    for name in ("day=a%20b/1.csv", "day=a%20b/2.csv", "day=c/1.csv", "day=c/3.csv"):
        write(ROWS, f"out/{name}")
    for log, name in (("9.compact", "day=a%2520b/1.csv"), ("10", "day=c/3.csv")):
        entry = json.dumps({"path": f"hdfs://elsewhere/table/{name}", "action": "add"})
        write(f"v1\n{entry}", f"out/_spark_metadata/{log}")
    assert found("out") == found("out/*/*.csv") == ["out/day=a%20b/1.csv", "out/day=c/3.csv"]
    assert found("out/day=c") == ["out/day=c/3.csv"]


@pytest.mark.parametrize(
    ("mark", "kind"),
    [
        ("_delta_log/0.json", "Delta"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
    ],
)
def test_tables_with_deleted_rows_are_refused(write, mark, kind):
    parts = ["table/day=1/a.csv", "table/day=1/b.csv"]
    for name in (*parts, f"table/{mark}"):
        write(ROWS, name)
    for patterns in (["table"], ["."], ["table/day=1"], ["table/*/*.csv"], parts, parts[:1]):
        with pytest.raises(ValueError, match=f"{kind} table"):
            found(*patterns)


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege there")
def test_a_link_does_not_make_a_file_count_twice(write):
    os.symlink(write(ROWS, "out/a.csv"), "out/b.csv")
    with pytest.raises(ValueError, match="given twice"):
        found("out")


def test_empty_parts_hold_no_rows(write):
    for name in ("0.csv", "1.jsonl", "2.parquet", "3.csv.gz"):
        write("", name)
    write(gzip.compress(b""), "4.csv.gz")
    with pytest.raises(ValueError, match="is empty"):
        Source(["."]).names  # noqa: B018
    write(ROWS, "5.csv")
    write("y_true,y_pred", "6.csv")
    assert sum(Source(["."], ["y_true"]).map(len, Wanted(["y_true"]))) == 1


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a.csv", "_started_1"], "_started_1 and no _committed_1"),
        (["a.csv", "_started_1", "_committed_1"], None),
        (["base_2/a.csv", "delta_1_1_0/a.csv"], "Hive table"),
        (["delta_0000001_0000001_0000/a.csv", "delta_0000001_0000002/a.csv"], "Hive table"),
        (["base_1/a.csv", "base_2/a.csv"], None),
        (["delta_0_1/a.csv", "delta_0_5/a.csv"], None),
        (["data/a.csv", "metadata/00001-9f3c-41.metadata.json.gz"], "Iceberg table"),
        (["data/a.csv", "metadata/v2.gz.metadata.json"], "Iceberg table"),
        (["data/a.csv", "metadata/model.metadata.json"], None),
    ],
)
def test_folders_with_dead_rows_beside_their_look_alikes(write, names, message):
    for name in names:
        write(ROWS if name.endswith("csv") else "{}", f"out/{name}")
    if message:
        with pytest.raises(ValueError, match=message):
            found("out/**/*.csv")
    else:
        assert found("out/**/*.csv") == [f"out/{name}" for name in names if name.endswith("csv")]


def test_files_that_databricks_replaced_are_skipped(write):
    old, new = (write(ROWS, f"out/part-0-tid-{n}-c000.csv") for n in (1, 2))
    write(json.dumps({"added": [new.name], "removed": [old.name]}), "out/_committed_2")
    assert found("out") == [f"out/{new.name}"]
    with pytest.raises(ValueError, match="has replaced them"):
        found(old)
