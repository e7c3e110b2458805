"""Tables in memory, and groups."""

import datetime
import gc

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest
from plain import cells, cells_of, noisy_labels
from sklearn import metrics

import fastf1
from fastf1._io import frames

TRUE, PRED = (np.array(["cat", "hen", "owl", "elk"])[side] for side in noisy_labels(3000, 4))
ROW = np.arange(3000)
COLUMNS = {
    "y_true": TRUE,
    "y_pred": PRED,
    "w": ROW % 9 / 4,
    "day": ROW % 7,
    'a "b"': np.where(ROW % 2, "x", "y"),
}
TABLES = {
    "dict": dict,
    "records": lambda columns: np.rec.fromarrays(list(columns.values()), names=list(columns)),
    "pandas": pd.DataFrame,
    "Polars": pl.DataFrame,
    "lazy": pl.LazyFrame,
    "Arrow": pa.table,
    "reader": lambda columns: pa.table(columns).to_reader(max_chunksize=70),
    "dataset": lambda columns: pyarrow.dataset.dataset(pa.table(columns)),
    "DuckDB": lambda columns: duckdb.from_arrow(pa.table(columns)),
}


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch):
    monkeypatch.setattr(frames, "BATCH_ROWS", 500)


@pytest.mark.usefixtures("each_thread_count")
@pytest.mark.parametrize("kind", TABLES)
def test_every_kind_of_table(kind):
    assert cells_of(fastf1.count(TABLES[kind](COLUMNS))) == cells(TRUE, PRED)
    groups = fastf1.count(TABLES[kind](COLUMNS), "Y_TRUE", weight="w", by=["day", 'a "b"'], ignore="elk")
    assert list(groups) == [(day, side) for day in range(7) for side in "xy"]
    for (day, side), counts in groups.items():
        own = (COLUMNS["day"] == day) & (COLUMNS['a "b"'] == side) & (TRUE != "elk")
        assert (cells_of(counts), counts.n_samples) == (
            cells(TRUE[own], PRED[own], COLUMNS["w"][own]),
            own.sum(),
        )


@pytest.mark.parametrize("kind", [kind for kind in TABLES if kind != "records"])
def test_faults_are_placed_in_the_whole_table(kind):
    holed = {"y_true": [1] * 3000, "y_pred": [1] * 2345 + [None] * 655, "w": np.where(ROW == 1700, np.nan, 1)}
    with pytest.raises(ValueError, match=r"Column 'y_pred' has a missing label.* position 2345"):
        fastf1.count(TABLES[kind](holed))
    with pytest.raises(ValueError, match="Column 'w' holds nan at position 1700"):
        fastf1.count(TABLES[kind](holed | {"y_pred": holed["y_true"]}), weight="w")
    with pytest.raises(ValueError, match=r"no column 'guess'\. Its columns are: 'y_true', 'y_pred', 'w'"):
        fastf1.count(TABLES[kind](holed), pred="guess")


@pytest.mark.parametrize("k", [2, 40])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_scores_of_all_groups_are_those_of_each(k):
    true, pred = noisy_labels(1500, k)
    group = (np.random.default_rng(0).random(1500) ** 3 * 60).astype(int)
    functions = {
        "f1_macro": lambda t, p: metrics.f1_score(t, p, average="macro"),
        "precision_weighted": lambda t, p: metrics.precision_score(t, p, average="weighted"),
        "matthews_corrcoef": metrics.matthews_corrcoef,
        "balanced_accuracy": metrics.balanced_accuracy_score,
        **({"f1": metrics.f1_score} if k == 2 else {}),
    }
    table = pd.DataFrame(
        fastf1.count({"y_true": true, "y_pred": pred, "g": group}, by="g").scores(list(functions))
    )
    assert table["support"].tolist() == np.unique(group, return_counts=True)[1].tolist()
    for name, function in functions.items():
        assert table[name].tolist() == pytest.approx(
            [function(true[group == g], pred[group == g]) for g in table["g"]]
        )


def test_100_000_groups_of_their_own_classes():
    rows = np.arange(200_000)
    groups = fastf1.count({"y_true": rows, "y_pred": rows // 2 * 2, "user": rows // 2}, by="user")
    assert groups.scores("f1_macro")["f1_macro"] == pytest.approx(np.full(100_000, 1 / 3))
    assert groups[99_999].labels.tolist() == [199_998, 199_999]


def test_keys_may_be_fractions_and_dates():
    days, labels = (
        [datetime.date(2026, 1, 2), datetime.date(2026, 1, 1)],
        {"y_true": [0, 1], "y_pred": [0, 0]},
    )
    for form in (dict, pd.DataFrame, pl.DataFrame):
        assert list(fastf1.count(form(labels | {"k": days}), by="k")) == days[::-1]
        assert list(fastf1.count(form(labels | {"k": [0.5, -1.5]}), by="k")) == [-1.5, 0.5]
    zoned = pd.DataFrame(labels | {"k": pd.to_datetime(["2026-01-01T01:00+01:00"] * 2)})
    assert list(fastf1.count(zoned, by="k")) == [datetime.datetime(2026, 1, 1)]
    assert list(fastf1.count(labels | {"k": [0.5, np.nan]}, by="k")) == [0.5, None]


def test_groups_add_up_only_with_their_like():
    halves = [fastf1.count(pd.DataFrame(COLUMNS)[rows], by="day") for rows in (ROW % 7 < 2, ROW % 7 >= 2)]
    assert cells_of(sum(halves).total()) == cells(TRUE, PRED)
    with pytest.raises(ValueError, match="do not belong together"):
        halves[0] + fastf1.count(COLUMNS, by="w")


def test_an_empty_table_gives_empty_counts():
    for kind in ("pandas", "reader"):
        empty = {name: column[:0] for name, column in COLUMNS.items()}
        assert (
            fastf1.count(TABLES[kind](empty)).n_samples
            == len(fastf1.count(TABLES[kind](empty), by="day"))
            == 0
        )


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (42, {}, "a path, a data frame"),
        (pa.array([1]), {}, "not a table"),
        (COLUMNS, {"pred": "y_true"}, "Name two columns"),
        (COLUMNS, {"by": []}, "different columns"),
        (COLUMNS, {"weight": ROW}, "name of a column"),
        (COLUMNS | {"y_pred": PRED[1:]}, {}, "must match one to one"),
        (
            pd.DataFrame([[0, 0, 1]], columns=["y_true", "y_pred", "y_pred"]),
            {},
            "2 columns named like 'y_pred'",
        ),
    ],
)
def test_refusals(table, options, message):
    with pytest.raises(ValueError, match=message):
        fastf1.count(table, **options)


def test_an_error_that_is_kept_leaves_the_connection_free():
    with duckdb.connect() as connection:
        rows = connection.sql("SELECT 1 AS y_true, nullif(range, 7) AS y_pred FROM range(5000000)")
        with pytest.raises(ValueError, match="missing label") as kept:  # as a notebook keeps the last one
            fastf1.count(rows)
        assert connection.sql("SELECT 1").fetchall() == [(1,)], kept


@pytest.mark.parametrize("options", [{}, {"by": "day"}, {"multilabel": True}, {"truth": COLUMNS}])
def test_batches_are_freed_without_the_garbage_collector(options):
    """It counts objects and not bytes, so it would let hundreds of batches pile up."""
    gc.collect()
    gc.disable()
    try:
        before = pa.total_allocated_bytes()
        fastf1.count(
            pa.table({name: COLUMNS[name].tolist() for name in ("y_true", "y_pred", "day")}), **options
        )
        assert pa.total_allocated_bytes() <= before
    finally:
        gc.enable()
