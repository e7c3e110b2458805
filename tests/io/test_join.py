"""Joins, against a dictionary, whether they stay in memory, spill or split again."""

import os
import signal
import subprocess
import sys
import uuid
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from plain import cells, cells_of

import fastf1
from fastf1._io import frames
from fastf1._io.join import hashed, partitions

TRUTH = {"id": [1, 2, 3], "y_true": ["a", "b", "c"]}
GUESSES = {"id": [3, 1, 2], "y_pred": ["c", "a", "a"]}
EXPECTED = cells("abc", "aac")


@pytest.fixture(params=["memory", "spills", "splits again"])
def _room(request, monkeypatch):
    monkeypatch.setattr(frames, "BATCH_ROWS", 700)
    if request.param != "memory":
        monkeypatch.setattr(partitions, "RUN_BYTES", 20_000)
        monkeypatch.setattr(partitions, "MEMORY_BYTES", 25_000)
        monkeypatch.setattr(hashed, "TASK_BYTES", 10_000)
    if request.param == "splits again":
        monkeypatch.setattr(hashed, "MAX_BYTES", 5_000)


def one_row_an_id(table, ids, column, repeated):
    rows = list(
        zip(zip(*(np.asarray(table[name]).tolist() for name in ids), strict=True), table[column], strict=True)
    )
    return dict(rows if repeated == "last" else rows[::-1]), sum(
        n > 1 for n in pd.Series([id for id, _ in rows]).value_counts()
    )


@pytest.mark.usefixtures("_room")
@pytest.mark.parametrize(
    ("ids", "repeated", "missing_as"),
    [(["n"], "first", None), (["text"], "last", 9), (["doc", "line"], "last", None)],
)
def test_a_join_with_every_fault(ids, repeated, missing_as):
    rng = np.random.default_rng(0)

    def side(column):
        n = rng.permutation(np.append(rng.integers(0, 3000, 3000), [77] * 600))  # no hash splits the 77s
        return {
            "n": n,
            "text": [f"id {i}" for i in n],
            "doc": (n // 50).astype(str),
            "line": n % 50,
            column: rng.integers(0, 5, len(n)),
        }

    truth, table = side("y_true"), side("y_pred")
    (true, true_repeats), (pred, repeats) = (
        one_row_an_id(*own, repeated) for own in ((truth, ids, "y_true"), (table, ids, "y_pred"))
    )
    options = {"missing": "drop"} if missing_as is None else {"missing_as": missing_as}
    with pytest.warns(UserWarning) as caught:
        counts = fastf1.count(table, truth=truth, on=ids, repeated=repeated, extra="drop", **options)
    kept = [id for id in true if id in pred or missing_as is not None]
    assert cells_of(counts) == cells([true[id] for id in kept], [pred.get(id, missing_as) for id in kept])
    numbers = [true_repeats, repeats, len(true.keys() - pred), len(pred.keys() - true)]
    if missing_as is not None:  # which leaves no row out
        del numbers[2]
    for warning, number in zip(caught, numbers, strict=True):
        assert f" {number:,} ids (" in str(warning.message)
    least = [id[0] if len(id) == 1 else id for id in sorted(pred.keys() - true)[:5]]
    assert f"({repr(least)[1:-1]} and more)" in str(caught[-1].message)


@pytest.mark.usefixtures("_room")
def test_sums_of_weights_do_not_depend_on_threads():
    rng = np.random.default_rng(0)
    truth = {"id": np.arange(3000), "y_true": rng.integers(0, 3, 3000), "w": rng.random(3000)}
    table = {"id": rng.permutation(3000), "y_pred": rng.integers(0, 3, 3000)}
    results = set()
    for threads in (1, 2, 3, None):
        fastf1.set_num_threads(threads)
        results.add(fastf1.count(table, weight="w", truth=truth, on="id").confusion_matrix().tobytes())
    assert len(results) == 1


@pytest.mark.usefixtures("_room")
@pytest.mark.parametrize("form", [np.asarray, lambda ids: ids.astype(str), lambda ids: -ids])
def test_ids_in_the_same_order_are_audited_to_the_end(form):
    ids, labels = np.arange(3000), np.arange(3000) % 3

    def count(true_ids, pred_ids):
        truth = {"id": form(true_ids), "y_true": true_ids % 3}
        return fastf1.count({"id": form(pred_ids), "y_pred": pred_ids % 3}, truth=truth, on="id")

    assert (
        cells_of(count(ids, ids))
        == cells_of(count(ids, np.r_[ids[:-2], 2999, 2998]))
        == cells(labels, labels)
    )
    for again in (5, 2099, 2999):  # a batch ends after 2099
        with pytest.raises(ValueError, match=f"The truth has repeated rows for 1 id .*{again}"):
            count(*[np.insert(ids, max(again + 1, 2100), again)] * 2)
    with pytest.raises(ValueError, match="is missing 1 id"):
        count(ids, ids[:-1])
    with pytest.raises(ValueError, match="has extra rows for 1 id"):
        count(ids[:-1], ids)


@pytest.mark.parametrize(
    "form",
    [
        pd.DataFrame,
        lambda table: pd.DataFrame(table).astype("category"),
        lambda table: pd.DataFrame(table).convert_dtypes(),
        pl.DataFrame,
        lambda table: pl.DataFrame(table).cast({pl.String: pl.Categorical}),
        pl.LazyFrame,
        lambda table: pa.table(table).to_reader(max_chunksize=1),
        lambda table: duckdb.from_arrow(pa.table(table)),
    ],
)
def test_frames_of_every_kind(form):
    assert cells_of(fastf1.count(form(GUESSES), truth=form(TRUTH), on="ID")) == EXPECTED
    assert cells_of(fastf1.count(form({"y_pred": list("aac")}), truth=form(TRUTH))) == EXPECTED


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        (pa.array([1, -2, 3], pa.int8()), ["1", " -2 ", "3.0"]),
        (pa.array([1.0, 2.0, 1e15]), ["1", "2.0", "1000000000000000"]),
        (pa.array([1, 2, 2**64 - 1], pa.uint64()), ["1", "2", str(2**64 - 1)]),
        (pa.array([b"x", b"y", "é".encode()]), ["x", "y", "é"]),
        (
            pa.array([uuid.UUID(int=i).bytes for i in range(3)], pa.uuid()),
            [str(uuid.UUID(int=i)) for i in range(3)],
        ),
        (
            pa.array([0, 1500, 60_000], pa.timestamp("ms")),
            [f"1970-01-01 00:0{t}" for t in ("0:00", "0:01.5", "1:00")],
        ),
    ],
)
def test_stored_ids_match_their_text(tmp_path, stored, typed):
    pq.write_table(pa.table(TRUTH | {"id": stored}), tmp_path / "t.parquet")
    (tmp_path / "p.csv").write_text(
        f"id,y_pred\n{typed[2]},c\n{typed[0]},a\n{typed[1]},a\n", encoding="utf-8"
    )
    assert cells_of(fastf1.count(tmp_path / "p.csv", truth=tmp_path / "t.parquet", on="id")) == EXPECTED


def test_ids_that_only_look_alike_stay_apart():
    for ids, others in (
        (["7", "1.10"], ["07", "1.1"]),
        ([7, 2**53 + 1], ["007", str(2**53)]),
        (["1", "2"], ["1.0", "2.0"]),
    ):
        with pytest.raises(ValueError, match="missing 2 ids"):
            fastf1.count({"id": others, "y_pred": [0, 1]}, truth={"id": ids, "y_true": [0, 1]}, on="id")
    with pytest.raises(ValueError, match=r"missing 1 id \(\('ab', 'c'\)\)"):
        fastf1.count(
            {"a": ["a"], "b": ["bc"], "y_pred": [0]},
            truth={"a": ["ab"], "b": ["c"], "y_true": [0]},
            on=["a", "b"],
        )


def test_a_side_without_rows():
    nothing = {"id": [], "y_pred": []}
    with pytest.raises(ValueError, match=r"missing 3 ids \(1, 2, 3\)"):
        fastf1.count(nothing, truth=TRUTH, on="id")
    assert cells_of(fastf1.count(nothing, truth=TRUTH, on="id", missing_as="a")) == cells("abc", "aaa")
    assert fastf1.count(nothing, truth={"id": [], "y_true": []}, on="id").n_samples == 0


@pytest.mark.parametrize(
    ("label", "expected"), [("0", cells([1, 2], [1, 0])), ("none", cells("12", ["1", "none"]))]
)
def test_missing_as_takes_the_type_of_stored_labels(tmp_path, label, expected):
    pq.write_table(pa.table({"id": [1, 2], "y_true": [1, 2]}), tmp_path / "t.parquet")
    pq.write_table(pa.table({"id": [1], "y_pred": [1]}), tmp_path / "p.parquet")
    counts = fastf1.count(tmp_path / "p.parquet", truth=tmp_path / "t.parquet", on="id", missing_as=label)
    assert cells_of(counts) == expected


def test_ids_in_a_pandas_index():
    table, truth = (pd.DataFrame(own).set_index("id") for own in (GUESSES, TRUTH))
    assert cells_of(fastf1.count(table, truth=truth, on="id")) == EXPECTED
    assert cells_of(fastf1.count(table.sort_index(), truth=truth)) == EXPECTED
    with pytest.raises(ValueError, match="same index in different orders"):
        fastf1.count(table, truth=truth)


@pytest.mark.parametrize("container", [pd.Series, pd.Series.to_frame])
def test_pandas_indexes_in_different_orders(container):
    def accuracy(pred_index, **options):
        truth = container(pd.Series(["a", "b"], pd.Index([1, 2], name="id"), name="y_true"))
        table = container(pd.Series(["b", "a"], pd.Index(pred_index, name="id"), name="y_pred"))
        return fastf1.count(table, truth=truth, **options).score("accuracy")

    with pytest.raises(ValueError, match=r"`on=`.*`by_position=True`"):
        accuracy([2, 1])
    assert accuracy([2, 1], on="id") == 1
    assert accuracy([2, 1], by_position=True) == accuracy([1, 2]) == accuracy([0, 1]) == 0


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (GUESSES | {"id": [3, None, 2]}, {}, "'id' of the table has a missing label at position 1"),
        (GUESSES | {"y_pred": [1, 2, np.nan]}, {}, "'y_pred' of the table has a missing label at position 2"),
        (GUESSES | {"y_pred": [1, 2, 0.5]}, {}, "holds 0.5 at position 2.*`scores=True`"),
        (GUESSES | {"y_pred": [1, 2, 3]}, {}, "different kinds"),
        (GUESSES | {"y_pred": ["a"]}, {}, "must match one to one"),
        (GUESSES | {"w": [1, 1, 1]}, {"weight": "w", "missing_as": "a"}, "'w' must be in The truth"),
        (GUESSES, {"on": "key"}, "The truth has no column 'key'"),
        (GUESSES, {"truth": None}, "`on=` needs `truth=`"),
        (GUESSES, {"repeated": "any"}, "repeated='any' is not valid"),
        (GUESSES, {"missing": "drop", "missing_as": "a"}, "cannot go with"),
    ],
)
def test_refusals(table, options, message):
    with pytest.raises(ValueError, match=message):
        fastf1.count(table, **{"truth": TRUTH, "on": "id"} | options)


ENDLESS_JOIN = """
import itertools, numpy as np, pyarrow as pa, fastf1
batch = pa.record_batch({"id": np.arange(1 << 18), "y_true": np.zeros(1 << 18, int)})
def batches():
    for index in itertools.count():
        if index == 40:
            print("spilling", flush=True)
        yield batch
truth = pa.RecordBatchReader.from_batches(batch.schema, batches())
fastf1.count({"id": [0], "y_pred": [0]}, truth=truth, on="id")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="open files are listed in /proc")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_join_and_leaves_nothing(tmp_path, number):
    with subprocess.Popen(
        [sys.executable, "-c", ENDLESS_JOIN],
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as job:
        try:
            assert job.stdout.readline() == b"spilling\n"
            assert any(
                str(tmp_path) in os.path.realpath(path) for path in Path(f"/proc/{job.pid}/fd").iterdir()
            )
            job.send_signal(number)
            assert job.wait(30) == -number
        finally:
            job.kill()
    assert list(tmp_path.iterdir()) == []
