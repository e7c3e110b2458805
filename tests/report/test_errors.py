"""The file of the rows that a model gets wrong."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from plain import noisy_indicators, noisy_labels

import fastf1
from fastf1._cli.commands import run

ROWS, RNG = 500, np.random.default_rng(0)
IDS, SITES, NAMES = np.arange(ROWS) * 7, RNG.choice(["n", "s"], ROWS), np.array(["a", "b", "c", "d"])
TRUE, PRED = noisy_labels(ROWS, 4)
BINARY, SCORES = TRUE % 2, RNG.random(ROWS).round(2).astype(np.float32)
MATRIX = RNG.dirichlet(np.ones(4), ROWS)
SETS, GUESSED_SETS = noisy_indicators(ROWS, 4)
TAGS = RNG.choice(["O", "B-X", "B-Y"], (ROWS, 3))
GUESSED_TAGS = np.where(RNG.random((ROWS, 3)) < 0.8, TAGS, "O")
RANKED = np.argsort(-MATRIX, axis=1)
IS_UNRANKED, TOP = (RANKED[:, :2] != TRUE[:, None]).all(axis=1), MATRIX.max(axis=1)
NONE = np.zeros(ROWS)


def lists(matrix):
    return [NAMES[row == 1].tolist() for row in matrix]


def columns(prefix, matrix):
    return {f"{prefix}_{name}": column for name, column in zip(NAMES, matrix.T, strict=True)}


def labels(true, pred):
    return {"y_true": true}, {"y_pred": pred}


# The two tables, the options, which rows are wrong, and how confidently.
CASES = {
    "labels": (*labels(NAMES[TRUE], NAMES[PRED]), {}, TRUE != PRED, NONE),
    "ignored": (*labels(TRUE, PRED), {"ignore": 0}, (TRUE != PRED) & (TRUE != 0), NONE),
    "one score": (
        *labels(BINARY, SCORES),
        {"scores": True, "threshold": 0.7},
        (SCORES >= 0.7) != BINARY,
        np.abs(SCORES.astype(float) - float(np.float32(0.7))),
    ),
    "rounded": (
        *labels(NAMES[BINARY], MATRIX[:, 0]),
        {"scores": True, "threshold": 0.3, "decimals": 1, "pos_label": "a"},
        (BINARY == 0) != (MATRIX[:, 0].round(1) >= 0.3),
        np.abs(MATRIX[:, 0].round(1) - 0.3),
    ),
    "scores": (*labels(TRUE, MATRIX.tolist()), {"scores": True}, RANKED[:, 0] != TRUE, TOP),
    "columns of scores": (
        {"y_true": NAMES[TRUE]},
        columns("p", MATRIX),
        {"scores": True, "pred": "p_*", "per_class": True},
        RANKED[:, 0] != TRUE,
        TOP,
    ),
    "sets": (
        *labels(lists(SETS), lists(GUESSED_SETS)),
        {"multilabel": True},
        (SETS != GUESSED_SETS).any(axis=1),
        (SETS != GUESSED_SETS).sum(axis=1),
    ),
    "scores of labels": (
        columns("y_true", SETS),
        columns("y_pred", MATRIX),
        {"multilabel": True, "scores": True, "threshold": 0.3},
        ((MATRIX >= 0.3) != SETS).any(axis=1),
        np.where((MATRIX >= 0.3) != SETS, np.abs(MATRIX - 0.3), 0).max(axis=1),
    ),
    "rankings": (*labels(NAMES[TRUE], NAMES[RANKED].tolist()), {"top_k": 2}, IS_UNRANKED, NONE),
    "scores to rank": (*labels(TRUE, MATRIX.tolist()), {"top_k": 2, "scores": True}, IS_UNRANKED, TOP),
    "labels with scores": (
        *labels(
            NAMES[TRUE],
            [[{"label": n, "score": s} for n, s in zip("abcd", row, strict=True)] for row in MATRIX],
        ),
        {"top_k": 2},
        IS_UNRANKED,
        TOP,
    ),
    "entities": (
        *labels(TAGS.tolist(), GUESSED_TAGS.tolist()),
        {"spans": True},
        (TAGS != GUESSED_TAGS).any(axis=1),
        (TAGS != GUESSED_TAGS).sum(axis=1),
    ),
}


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def evaluated(table, errors="errors.parquet", **options):
    return fastf1.evaluate_tables(table, errors=errors, zero_division=0, **options)


@pytest.mark.parametrize("case", CASES)
def test_the_most_confident_mistakes_come_first(case, monkeypatch):
    true, pred, options, is_wrong, severity = CASES[case]
    monkeypatch.setattr("fastf1._io.frames.BATCH_ROWS", 64)
    table = pa.table({"ticket_id": IDS, "site": SITES, **true, **pred})
    result = evaluated(table, by="site", max_errors=20, **options).to_dict()
    assert result.pop("errors") == {"found": is_wrong.sum(), "written": 20}
    assert result == fastf1.evaluate_tables(table, by="site", zero_division=0, **options).to_dict()
    rows = np.flatnonzero(is_wrong)[np.argsort(-severity[is_wrong], kind="stable")][:20]
    found = pq.read_table("errors.parquet").to_pydict()
    assert list(found)[:6] == ["error_rank", "row", "ticket_id", "site", "y_true", "y_pred"]
    assert (found["row"], found["ticket_id"], found["site"]) == tuple(
        column.tolist() for column in (rows + 1, IDS[rows], SITES[rows])
    )


@pytest.mark.parametrize("case", CASES)
def test_a_join_of_files_gives_every_mistake(case):
    true, pred, options, is_wrong, _ = CASES[case]
    pq.write_table(pa.table({"key": IDS, **true}), "truth.parquet")
    pq.write_table(pa.table({"key": IDS, **pred}).take(np.arange(ROWS)[::-1]), "pred.parquet")
    evaluated("pred.parquet", "errors.jsonl", truth="truth.parquet", on="key", **options)
    found = [json.loads(line) for line in Path("errors.jsonl").read_text().splitlines()]
    assert sorted(row["key"] for row in found) == IDS[is_wrong].tolist() and "row" not in found[0]


def test_what_is_shown():
    table = {
        "y_true": ["a", "b"],
        "y_pred": [[0.1, 0.9], [0.2, 0.8]],
        "note": ["hard", None],
        "score": [1, 2],
    }
    evaluated(table, scores=True, classes=["a", "b"], error_columns=["note", "score"])
    assert pq.read_table("errors.parquet").to_pylist() == [
        {"error_rank": 1, "row": 1, "note": "hard", "score_": 1, "y_true": "a", "y_pred": "b", "score": 0.9}
    ]
    result = evaluated({"y_true_a": [1], "y_true_b": [1], "y_pred_a": [0], "y_pred_b": [1]}, multilabel=True)
    assert pq.read_table("errors.parquet").to_pylist()[0] == {
        "error_rank": 1,
        "row": 1,
        "y_true": ["a", "b"],
        "y_pred": ["b"],
    }
    assert "lists 1 of the 1 wrong samples" in str(result)


@pytest.mark.parametrize(
    ("rows", "flags", "wrong"),
    [
        ("1,1.0 / 2,2 / 1e+05,100000 / 3,2", "", ["3"]),
        ("cat ,cat / TRUE,True / hen,cat", "", ["2"]),
        ("cat ,cat / hen,hen", "--exact-labels", ["0"]),
        ("pad,1 / 1.0,1 / 2,1", "--ignore pad", ["2"]),
        ("1, / 0, / 0,NA / 1,NA / 1,1", "--missing-as 0", ["0", "3"]),
        (",1 / NA,1 / 0,1 / 1,1", "--extra drop", ["2"]),
        ("true,1 / false,1 / false,0", "", ["1"]),
        ('1,"[0.9, 0.1]" / 1, / 0, / 0,"[0.4, 0.6]"', "--scores --missing-as 0", ["0", "3", "1"]),
        ("1,0.9 / 1, / 0,", "--scores --threshold 0.5 --missing-as 0", ["1"]),
        ("a|b,b|a / 1.0,1 / a,", "--multilabel", ["2"]),
        ("a|b,c|b / 1.0,1|a / ,a / a,b|c|a", "--top-k 2", ["3"]),
        ("a,a / b,b", "", []),
    ],
)
def test_mistakes_in_text_are_those_that_were_counted(capsys, rows, flags, wrong):
    Path("a.csv").write_text(
        "id,y_true,y_pred\n" + "".join(f"{n},{row}\n" for n, row in enumerate(rows.split(" / ")))
    )
    assert run(["score", "a.csv", "--errors", "e.csv", "--format", "json", *flags.split()]) == 0
    result = json.loads(capsys.readouterr().out)
    assert pd.read_csv("e.csv", dtype=str)["id"].tolist() == wrong
    if "accuracy" in result["metrics"]:
        assert len(wrong) == round(result["n_samples"] * (1 - result["metrics"]["accuracy"]))


def test_text_stays_text_and_only_the_file_holds_rows():
    table = {"id": ["=SECRET()", "b\nc"], "y_true": ["-1", "1"], "y_pred": ["1", "-1"]}
    result = evaluated(table, "e.csv", report="page.html", save="a.counts")
    assert Path("e.csv").read_text().splitlines()[1:] == [
        '1,1,"\'=SECRET()","-1","1"',
        r'2,2,"b\nc","1","-1"',
    ]
    others = [Path("page.html").read_bytes(), Path("a.counts").read_bytes(), pickle.dumps(result)]
    assert not any(b"SECRET" in content for content in others)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_only_a_file_of_errors_is_replaced(suffix):
    frame, name = pd.DataFrame({"y_true": [0, 1], "y_pred": [1, 1]}), f"data.{suffix}"
    for _ in range(2):
        evaluated(frame, f"errors.{suffix}")
    frame.to_parquet(name) if suffix == "parquet" else frame.to_csv(name)
    before = Path(name).read_bytes()
    with pytest.raises(ValueError, match="other than errors"):
        evaluated(frame, name)
    with pytest.raises(ValueError, match="already a file of this job"):
        evaluated(f"errors.{suffix}", f"errors.{suffix}")
    assert Path(name).read_bytes() == before


def test_what_cannot_work_writes_nothing():
    table = {"y_true": [0, 1], "y_pred": [0.2, 0.3]}
    with pytest.raises(ValueError, match="needs `threshold=`"):
        evaluated(table, scores=True)
    with pytest.raises(ValueError, match="from 1 up"):
        evaluated(table, scores=True, threshold=0.5, max_errors=0)
    with pytest.raises(ValueError, match="needs `errors=`"):
        fastf1.evaluate_tables(table, max_errors=5)
    with pytest.raises(ValueError, match="no column 'text'"):
        evaluated(table, scores=True, threshold=0.5, error_columns="text")
    with pytest.raises(ValueError, match="Dask or Spark"):
        evaluated(pytest.importorskip("dask.dataframe").from_pandas(pd.DataFrame(table)), scores=True)
    assert list(Path().iterdir()) == []


@pytest.mark.filterwarnings("ignore:.*trust")
@pytest.mark.parametrize("case", CASES)
def test_a_comparison_lists_the_mistakes_of_b_and_whether_a_was_right(case):
    true, pred, options, is_wrong, severity = CASES[case]
    truth, new = pa.table({"key": IDS, **true}), pa.table({"key": IDS, **pred})
    # A is B with the predictions of other rows, so its mistakes are known from a job of its own.
    old = new.set_column(0, "key", pa.array(np.roll(IDS, 1)))
    options = {"truth": truth, "on": "key", **options}
    evaluated(old, "a.parquet", **options)
    fastf1.compare_tables(old, new, errors="b.parquet", zero_division=0, n_resamples=100, **options)
    of_a, found = pd.read_parquet("a.parquet").set_index("key"), pd.read_parquet("b.parquet").set_index("key")
    assert sorted(found.index) == IDS[is_wrong].tolist()
    assert np.all(np.diff(severity[found.index // 7]) <= 1e-9)
    assert found["a_is_right"].tolist() == (~found.index.isin(of_a.index)).tolist()
    both = found.index.intersection(of_a.index)
    assert len(both) and found.loc[both, "y_pred_a"].astype(str).equals(of_a.loc[both, "y_pred"].astype(str))
