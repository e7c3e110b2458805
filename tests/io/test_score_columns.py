"""What a column of scores means, in each type that it may come in."""

import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from plain import cells, cells_of

import fastf1

SCORES = np.array([[0.1, 0.9], [0.8, 0.2], [0.3, 0.7]])
NAMED = [{"hen": hen, "cat": cat} for cat, hen in SCORES.tolist()]


@pytest.mark.parametrize(
    "column",
    [
        pa.FixedShapeTensorArray.from_numpy_ndarray(SCORES),
        pa.StructArray.from_arrays(list(SCORES.T), ["first", "second"]),
        pa.StructArray.from_arrays(list(SCORES.T[::-1]), ["1", "0"]),
    ],
)
def test_tensors_and_structs_are_lists(tmp_path, column):
    table = pa.table({"y_true": [1, 0, 0], "y_pred": column})
    pq.write_table(table, tmp_path / "rows.parquet")
    for source in (table, tmp_path / "rows.parquet"):
        assert cells_of(fastf1.count(source, scores=True)) == cells([1, 0, 0], [1, 0, 1])
        assert fastf1.count(source, scores=True, top_k=1).score("recall@1") == 2 / 3
        assert fastf1.count(source, scores=True, multilabel=True).tp.tolist() == [1, 1]


@pytest.mark.parametrize("form", ["dict", "map", "csv", "jsonl"])
def test_rows_of_scores_go_by_name(write, form):
    true = ["hen", "cat", "cat"]
    table = {"y_true": true, "y_pred": NAMED}
    if form == "map":
        table["y_pred"] = pa.array([list(row.items()) for row in NAMED], pa.map_(pa.string(), pa.float64()))
    elif form == "csv":
        table = write(pd.DataFrame(table).to_csv(index=False))
    elif form == "jsonl":
        rows = (json.dumps({"y_true": label, "y_pred": row}) for label, row in zip(true, NAMED, strict=True))
        table = write("\n".join(rows), "rows.jsonl")
    with pytest.raises(ValueError, match="`classes=`"):
        fastf1.count(table, scores=True)
    options = {"scores": True, "classes": ["cat", "hen"]}
    assert cells_of(fastf1.count(table, **options)) == cells(true, ["hen", "cat", "hen"])
    assert fastf1.count(table, top_k=1, **options).score("recall@1") == 2 / 3
    with pytest.raises(ValueError, match="has a value for each of"):
        fastf1.count(table, scores=True, classes=["Cat", "owl"])


@pytest.mark.parametrize("options", [{"top_k": 2}, {"top_k": 2, "scores": True}, {"multilabel": True}])
def test_lists_of_structs_that_are_no_scored_labels_are_refused(options):
    table = {"y_true": [["a"]], "y_pred": [[{"start": 0, "end": 2, "size": 2}]]}
    with pytest.raises(ValueError, match="one field named label"):
        fastf1.count(table, **options)


def test_a_score_at_the_threshold_is_positive_in_its_type(tmp_path):
    decimals = pa.array([Decimal("0.8"), Decimal("0.799999")], pa.decimal128(10, 6))
    pq.write_table(pa.table({"y_true": [1, 0], "y_pred": decimals}), tmp_path / "rows.parquet")
    assert fastf1.count(tmp_path / "rows.parquet", scores=True, threshold=0.8).f1() == 1
    pq.write_table(pa.table({"y_true_a": [1, 0], "y_pred_a": decimals}), tmp_path / "rows.parquet")
    assert fastf1.count(tmp_path / "rows.parquet", multilabel=True, threshold=0.8).f1() == 1
    torch = pytest.importorskip("torch")
    for scores in (pd.Series([0.7, 0.69], dtype="Float32"), torch.tensor([0.7, 0.69], dtype=torch.bfloat16)):
        assert fastf1.count({"y_true": [1, 0], "y_pred": scores}, scores=True, threshold=0.7).f1() == 1
        assert fastf1.count({"y_true": [1, 0], "y_pred": scores}, scores=True).at(0.7).f1() == 1
        assert (
            fastf1.count({"y_true_a": [1, 0], "y_pred_a": scores}, multilabel=True, threshold=0.7).f1() == 1
        )


def test_scores_that_floats_would_round(write):
    for table in (
        {"y_true": [0, 1], "y_pred": [2**53, 2**53 + 1]},
        write(f"y_true,y_pred\n0,{2**53}\n1,{2**53 + 1}"),
    ):
        with pytest.raises(ValueError, match="float64 may round"):
            fastf1.count(table, scores=True)
    assert fastf1.count(write(f"y_true,y_pred\n0,{2**53}\n1,1e+30"), scores=True).score("roc_auc") == 1


@pytest.mark.parametrize("options", [{}, {"threshold": 0.5}, {"by": "day"}])
def test_the_positive_one_of_1_and_2_must_be_named(write, options):
    table = write("y_true,y_pred,day\n1,0.1,1\n2,0.9,2\n")
    with pytest.raises(ValueError, match="pos_label"):
        fastf1.count(table, scores=True, **options)
    assert fastf1.count(table, scores=True, pos_label=2, threshold=0.5).f1() == 1


def test_a_missing_row_of_scores_predicts_a_label(write):
    table = write('y_true,y_pred\n1,"[0.1, 0.9]"\n0,\n')
    assert cells_of(fastf1.count(table, scores=True, missing_as="-1")) == cells([1, 0], [1, -1])
