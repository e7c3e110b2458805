"""Rows that are paired by position, ids of every form, and labels that are missing."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from plain import cells, cells_of

import fastf1
from fastf1._io import frames
from fastf1._io.join import ids
from fastf1._io.readers import lines, parquet


def accuracy(*tables, **options):
    return fastf1.count(*tables, **options).score("accuracy")


@pytest.mark.parametrize("name", ["id", "docId", "text", ""])
def test_rows_in_another_order_are_refused(write, name):
    truth, table = write(f"{name},y_true\n1,a\n2,b\n", "t.csv"), write(f"{name},y_pred\n2,b\n1,a\n")
    with pytest.raises(ValueError, match=r"row 1 has '1' and '2'.*`on=`.*`by_position=True`"):
        fastf1.count(table, truth=truth)
    assert accuracy(table, truth=truth, by_position=True) == 0
    assert not name or accuracy(table, truth=truth, on=name) == 1


@pytest.mark.parametrize(
    ("name", "first", "second", "is_fault"),
    [
        ("id", [1, 2, 3, 4], [5, 6, 7, 8], True),
        ("id", [1, 2, 3, 4], [1, 2, 3, 9], True),
        ("id", [1.0, 2.0, 3.0, 4.0], [4, 3, 2, 1], True),
        ("country", list("aabb"), list("bbaa"), True),
        ("id", [1, 2, 3, 4], ["1", "2", "3.0", "4"], False),
        ("id", [1, 2, 3, 4], [1, 2, None, 4], False),
        ("run_id", [1] * 4, [2] * 4, False),
        ("label_id", [1, 2, 3, 4], [1, 2, 3, 5], False),
        ("seconds", [1, 2, 3, 4], [2, 2, 3, 1], False),
        ("source", ["gold"] * 4, ["model"] * 4, False),
        ("Unnamed: 0", [7, 2, 9, 0], [0, 1, 2, 3], False),
    ],
)
@pytest.mark.parametrize("batch_rows", [2, 4])
def test_only_a_column_that_shows_disorder_is_a_fault(monkeypatch, batch_rows, name, first, second, is_fault):
    monkeypatch.setattr(frames, "BATCH_ROWS", batch_rows)
    truth, table = {name: first, "y_true": list("abab")}, {name: second, "y_pred": list("abab")}
    if is_fault:
        with pytest.raises(ValueError, match=f"column '{name}', which differs"):
            fastf1.count(table, truth=truth)
    else:
        assert accuracy(table, truth=truth) == 1


def test_labels_that_were_not_chosen_are_no_sign_of_disorder():
    truth, table = {"cat": [1, 0, 1, 0], "hen": [1, 1, 0, 0]}, {"cat": [1, 0, 1, 0], "hen": [0, 0, 1, 1]}
    assert accuracy(table, "cat", "cat", truth=truth) == 1
    assert fastf1.count(table, truth=truth, multilabel=True, label_columns="cat").f1("micro") == 1


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_ids_in_text_match_as_numbers(write, order):
    written = [("7", "7.0"), ("10000000", "1.0E7"), ("100000", "1e+05"), ("1e5", "1e5"), ("1.5", "1.5")]
    truth = write("id,y_true\n" + "".join(f"{id},{id}x\n" for id, _ in written), "t.csv")
    table = write("id,y_pred\n" + "".join(f"{other},{id}x\n" for id, other in written[order]))
    assert accuracy(table, truth=truth, on="id") == 1
    with pytest.raises(ValueError, match="missing 3 ids"):
        fastf1.count(table, truth=truth, on="id", exact_labels=True)
    stored = pd.read_csv(table, dtype=str).rename(columns={"y_pred": "y_true"})
    assert accuracy(table, truth=stored, on="id") == 1


@pytest.mark.parametrize("form", [lambda table: table, pl.DataFrame.lazy])
@pytest.mark.parametrize("last", [3, 2**100])
def test_int128_ids(form, last):
    truth = pl.DataFrame({"id": pl.Series([1, 2, last], dtype=pl.Int128), "y_true": list("abc")})
    assert accuracy(form(truth.rename({"y_true": "y_pred"})[::-1]), truth=form(truth), on="id") == 1


def test_run_end_encoded_ids():
    truth = pa.table({"doc": pc.run_end_encode(pa.array(list("xxy"))), "n": [1, 2, 1], "y_true": list("abc")})
    table = {"doc": list("yxx"), "n": [1, 2, 1], "y_pred": pc.run_end_encode(pa.array(list("cba")))}
    assert accuracy(table, truth=truth, on=["doc", "n"]) == 1


def test_ids_that_come_as_a_dictionary_are_decoded_a_few_at_a_time(monkeypatch):
    monkeypatch.setattr(ids, "DECODED_BYTES", 1000)
    docs, numbers = [f" {n // 50:0100}" for n in range(200)], np.arange(200)
    truth = pa.table({"doc": pa.array(docs).dictionary_encode(), "n": numbers, "y_true": numbers})
    parts = list(ids.with_decoded_ids([truth.set_column(0, "doc", ids.as_ids(truth["doc"]))], 1))
    assert max(part.nbytes for part in parts) < 2000
    table = {"doc": [doc.strip() for doc in docs[::-1]], "n": numbers[::-1], "y_pred": numbers[::-1]}
    assert accuracy(table, truth=truth, on=["doc", "n"]) == 1


@pytest.mark.parametrize("group_rows", [3, 100])
def test_an_index_that_parquet_keeps_only_in_its_metadata(tmp_path, monkeypatch, group_rows):
    monkeypatch.setattr(parquet, "BATCH_ROWS", 7)
    table = pd.DataFrame({"y_pred": range(39, -1, -1)}, pd.RangeIndex(39, -1, -1, name="id"))
    table.to_parquet(tmp_path / "p.parquet", row_group_size=group_rows)
    assert pq.read_schema(tmp_path / "p.parquet").names == ["y_pred"]
    assert accuracy(tmp_path, truth={"id": np.arange(40), "y_true": np.arange(40)}, on="id") == 1


def test_two_relations_of_one_connection():
    with duckdb.connect() as connection:
        truth, table = (
            connection.sql(f"select range % {classes} as {name} from range(3000000)")
            for name, classes in (("y_true", 2), ("y_pred", 4))
        )
        counts = fastf1.count(table, truth=truth)
    assert (counts.n_samples, counts.score("accuracy")) == (3_000_000, 0.5)


def saved(write, columns, form):
    frame = pd.DataFrame(columns)
    if form == "jsonl":
        return write(frame.to_json(orient="records", lines=True), f"{frame.columns[-1]}.jsonl")
    if form in ("csv", "parquet"):
        return write(getattr(frame, f"to_{form}")(index=False), f"{frame.columns[-1]}.{form}")
    return {"dict": dict, "pandas": pd.DataFrame, "polars": pl.LazyFrame}[form](columns)


@pytest.mark.parametrize("form", ["csv", "jsonl", "parquet", "dict", "pandas", "polars"])
@pytest.mark.parametrize("pairing", [None, {}, {"on": "id"}])
def test_missing_labels_name_their_options(write, form, pairing):
    def count(true, pred, **options):
        true, pred = (
            {"id": [1, 2, 3], name: labels} for name, labels in (("y_true", true), ("y_pred", pred))
        )
        if pairing is None:
            return fastf1.count(saved(write, true | pred, form), **options)
        return fastf1.count(saved(write, pred, form), truth=saved(write, true, form), **pairing, **options)

    with pytest.raises(ValueError, match=r"'y_pred'.*`missing_as=LABEL`"):
        count(list("ABA"), ["A", None, "B"])
    assert cells_of(count(list("ABA"), ["A", None, "B"], missing_as="none")) == cells(
        "ABA", ["A", "none", "B"]
    )
    with pytest.raises(ValueError, match=r"'y_true'.*`extra='drop'`"):
        count([None, "B", "A"], list("ABB"))
    with pytest.warns(UserWarning, match=r"'y_true'.* is empty in 1 row, left out"):
        assert cells_of(count([None, "B", "A"], ["A", "B", None], extra="drop", missing_as="B")) == cells(
            "BA", "BB"
        )


def test_missing_scores_and_lists(write):
    table = {"y_true": [1, 0, 1], "y_pred": [0.9, 0.5, None]}
    assert fastf1.count(table, scores=True, missing_as=0).score("roc_auc") == 0.5
    rows = write('{"y_true": ["a"], "y_pred": ["a"]}\n{"y_true": ["b"], "y_pred": null}\n', "a.jsonl")
    with pytest.raises(ValueError, match="`missing_as=LABEL`"):
        fastf1.count(rows, multilabel=True)
    assert fastf1.count(rows, multilabel=True, missing_as="[]").recall("micro") == 0.5


def test_a_fault_keeps_its_row_among_missing_labels(write):
    with pytest.raises(ValueError, match=r"Row 3 .* has 'high'"):
        fastf1.count(write("y_true,y_pred\n1,\n0,0.5\n1,high\n"), scores=True, missing_as=0)


def test_batches_with_no_label_at_all(write, monkeypatch):
    for name in ("HEAD_BYTES", "BLOCK_BYTES"):
        monkeypatch.setattr(lines, name, 30)
    rows = write("y_true,y_pred\n" + "1,\n" * 40 + ",1\n" * 40 + "1,1\n" * 40)
    with pytest.warns(UserWarning, match="40 rows"):
        assert cells_of(fastf1.count(rows, missing_as=0, extra="drop")) == {(1, 0): 40, (1, 1): 40}


@pytest.mark.parametrize("form", ["npy", "dict", "lists", "apart"])
def test_matrices_of_0_and_1_have_two_meanings(tmp_path, form):
    def count(true, pred, **options):
        if form == "npy":
            np.save(tmp_path / "t.npy", true)
            np.save(tmp_path / "p.npy", np.asfortranarray(pred))
            return fastf1.count(tmp_path / "p.npy", truth=tmp_path / "t.npy", **options)
        if form == "apart":
            return fastf1.count(pred, truth=true, **options)
        true, pred = (true.tolist(), pred.tolist()) if form == "lists" else (true, pred)
        return fastf1.count({"y_true": true, "y_pred": pred}, **options)

    true, pred = np.eye(3, dtype=int), np.tri(3, dtype=int)
    with pytest.raises(ValueError, match=r"`multilabel=True`.*`flatten=True`"):
        count(true, pred)
    assert count(true, pred, multilabel=True).n_samples == 3
    assert count(true, pred, flatten=True).n_samples == count(true, 2 * pred).n_samples == 9
