"""What a task gets from its base class, shown on one of four lines."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import toy

import fastf1
from fastf1._counts import record

FRAME = pd.DataFrame({"id": range(4), "y_true": [0, 1, 2, 3], "y_pred": [1, 1, 5, 4], "day": [1, 1, 2, None]})


@pytest.mark.parametrize("form", ["csv", "frame", "stream", "joined", "dask"])
def test_a_toy_type_gets_groups_joins_and_engines(write, form):
    table, options = FRAME, {}
    if form == "csv":
        table = write(FRAME.to_csv(index=False))
    elif form == "stream":
        table = pl.from_pandas(FRAME).lazy()
    elif form == "joined":
        table, options = FRAME[["id", "y_pred"]][::-1], {"truth": FRAME.drop(columns="y_pred"), "on": "id"}
    elif form == "dask":
        table = pytest.importorskip("dask.dataframe").from_pandas(FRAME, npartitions=4)
    with toy.registered():
        groups = fastf1.count(table, distances=True, by="day", **options)
        assert {day: counts.score("mean_distance") for day, counts in groups.items()} == {
            1: 0.5,
            2: 3,
            None: 1,
        }


@pytest.mark.parametrize("options", [{"multilabel": True}, {"spans": True}])
def test_groups_share_one_limit_on_samples(monkeypatch, options):
    rows = [["B-X"], ["B-Y"]] * 100
    table = {"y_true": rows, "y_pred": rows, "day": np.arange(200) // 20}

    def held(**more):
        groups = fastf1.count(table, by="day", **options, **more)
        return {(bool(each.classes.by_sample), each.keep_samples) for each in groups._store.as_list().records}

    assert held() == {(True, None)}
    monkeypatch.setattr(record, "MAX_SAMPLE_CELLS", 100)
    assert (held(), held(keep_samples=True)) == ({(False, None)}, {(True, True)})
