"""Sets of labels, scores, rankings and tag sequences in tables, against the count types' own updates."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from plain import cells, cells_of, noisy_indicators

import fastf1
from fastf1._counts.merging import with_one_label_type
from fastf1._io import frames

NAMES = ["cat", "hen", "it's, odd", "snowy owl"]
TRUE, PRED = (side.astype(bool) for side in noisy_indicators(300, 4))
ROW, RNG = np.arange(300), np.random.default_rng(0)
SCORES = np.where(PRED, 0.5, 0) + RNG.random(PRED.shape) * 0.49
EXTRA = {"id": ROW, "day": ROW % 3, "w": ROW % 4 / 2}


@pytest.fixture(autouse=True)
def _in_small_batches(monkeypatch, tmp_path):
    monkeypatch.setattr(frames, "BATCH_ROWS", 110)
    monkeypatch.chdir(tmp_path)


def sets(matrix, names=NAMES):
    return [[names[column] for column in np.flatnonzero(row)] for row in matrix]


def by_label(counts):
    rows = zip(counts.labels.tolist(), counts.tp, counts.fp, counts.fn, strict=True)
    return sorted(rows), counts.n_samples


def saved(columns, name):
    frame = pd.DataFrame(columns)
    if name.endswith(".parquet"):
        pq.write_table(pa.table(columns), name, row_group_size=70)
    elif name.endswith(".jsonl"):
        frame.to_json(name, orient="records", lines=True, double_precision=15)
    elif name.endswith(".csv"):
        frame.to_csv(name, index=False)
    else:
        return frame
    return name


def alone_and_paired(true, pred, form):
    """The arguments of count for one table, and for two that pair by position and by id."""
    true, pred = {"y_true": true} | EXTRA, {"y_pred": pred, "id": ROW}
    truth = saved(true, f"t.{form}")
    yield {"table": saved(true | pred, f"both.{form}")}
    yield {"table": saved(pred, f"p.{form}"), "truth": truth}
    yield {
        "table": saved({name: own[::-1] for name, own in pred.items()}, f"r.{form}"),
        "truth": truth,
        "on": "id",
    }


FORMS = ["parquet", "jsonl", "csv", "frame"]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("names", [NAMES, [2, 10, 33, 400]])
def test_lists_of_labels(form, names):
    true, pred = sets(TRUE, names), sets(PRED, names)
    for tables in alone_and_paired(true, pred, form):
        assert by_label(fastf1.count(**tables, multilabel=True)) == by_label(
            fastf1.MultilabelCounts(names).update(TRUE, PRED)
        )
        groups = fastf1.count(**tables, multilabel=True, by="day", weight="w", labels=names[:2])
        assert list(groups) == [0, 1, 2]
        expected = fastf1.MultilabelCounts(names[:2]).update(TRUE[1::3, :2], PRED[1::3, :2], EXTRA["w"][1::3])
        assert (by_label(groups[1]), groups[1].f1("samples", zero_division=0)) == (
            by_label(expected),
            pytest.approx(expected.f1("samples", zero_division=0)),
        )


@pytest.mark.parametrize(
    ("write", "options"),
    [
        ("|".join, {}),
        (" ; ".join, {"label_separator": ";"}),
        (json.dumps, {}),
        (lambda row: repr(tuple(row)), {}),
        (lambda row: repr(set(row)), {}),
        (lambda row: str(np.array(row)), {}),
        (lambda row: repr(list(np.array(row))), {}),
        (lambda row: "{" + ",".join(f'"{label}"' if " " in label else label for label in row) + "}", {}),
    ],
)
def test_lists_as_programs_print_them(write, options):
    table = saved(
        {"id": ROW, "y_true": list(map(write, sets(TRUE))), "y_pred": list(map(write, sets(PRED)))},
        "cells.csv",
    )
    assert by_label(fastf1.count(table, multilabel=True, **options)) == by_label(
        fastf1.MultilabelCounts(NAMES).update(TRUE, PRED)
    )


def test_escapes_and_brackets_in_cells():
    labels = ['a "b"', "c/d\\", "é😀"]
    table = {"y_true": [json.dumps(labels).replace("/", "\\/")], "y_pred": [repr(labels)]}
    assert by_label(fastf1.count(table, multilabel=True)) == ([(label, 1, 0, 0) for label in labels], 1)
    table = {"y_true": ["[CLS]|[SEP]"], "y_pred": ["[SEP]"]}
    assert fastf1.count(table, multilabel=True, label_separator="|").labels.tolist() == ["[CLS]", "[SEP]"]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("pred", [PRED, PRED.astype(int), SCORES])
def test_rows_of_a_matrix(form, pred):
    for tables in alone_and_paired(TRUE.astype(int).tolist(), pred.tolist(), form):
        counts = fastf1.count(**tables, multilabel=True, classes=NAMES)
        assert by_label(counts) == by_label(fastf1.MultilabelCounts(NAMES).update(TRUE, PRED))


def test_npy_matrices():
    np.save("t.npy", np.eye(4))
    np.save("p.npy", np.roll(np.eye(4), 1, 0))
    assert fastf1.count("p.npy", truth="t.npy", multilabel=True).f1() == 0
    np.save("t.npy", TRUE)
    np.save("p.npy", np.asfortranarray(SCORES))
    for options in ({"threshold": 0.3}, {"top_k": 2}):
        counts = fastf1.count("p.npy", truth="t.npy", multilabel=True, **options)
        expected = fastf1.MultilabelCounts().update_scores(
            TRUE, SCORES, threshold=options.get("threshold"), k=options.get("top_k")
        )
        assert by_label(counts) == by_label(expected)


@pytest.mark.parametrize("form", FORMS)
def test_one_column_a_label(form):
    true, pred = dict(zip(NAMES, TRUE.T, strict=True)), dict(zip(NAMES[::-1], SCORES.T[::-1], strict=True))
    both = {f"y_true_{name}": own for name, own in true.items()} | {
        f"y_pred_{name}": own for name, own in pred.items()
    }
    table = saved({name: own[::-1] for name, own in (pred | {"id": ROW}).items()}, f"p.{form}")
    expected = by_label(fastf1.MultilabelCounts(NAMES).update(TRUE[::3], PRED[::3]))
    options = {"multilabel": True, "by": "day"}
    assert by_label(fastf1.count(saved(both | EXTRA, f"both.{form}"), **options)[0]) == expected
    truth = saved({"y_true": sets(TRUE)} | EXTRA, f"lists.{form}")
    assert by_label(fastf1.count(table, truth=truth, on="id", **options)[0]) == expected
    truth = saved(true | EXTRA, f"t.{form}")
    with pytest.raises(ValueError, match=r"The labels 'w' are in .* `label_columns=`"):
        fastf1.count(table, truth=truth, on="id", **options)
    assert by_label(fastf1.count(table, truth=truth, on="id", label_columns=NAMES, **options)[0]) == expected


@pytest.mark.parametrize(
    ("truth", "table", "missing_as"),
    [
        ({"a": [1, 1], "b": [0, 1]}, {"a": [0.9], "b": [0.1]}, "0"),
        ({"y_true": [["a"], ["a", "b"]]}, {"y_pred": [["a"]]}, "[]"),
        ({"y_true": ["a", "a|b"]}, {"y_pred": ["a"]}, []),
    ],
)
def test_a_missing_row_predicts_no_label(truth, table, missing_as):
    counts = fastf1.count(
        table | {"id": [1]}, truth=truth | {"id": [1, 2]}, on="id", multilabel=True, missing_as=missing_as
    )
    assert by_label(counts) == ([("a", 1, 0, 1), ("b", 0, 0, 1)], 2)


@pytest.mark.parametrize("form", FORMS)
def test_one_score_a_row(form):
    true, scores = TRUE[:, 0], SCORES[:, 1].round(2)
    for tables in alone_and_paired(true, scores, form):
        counts = fastf1.count(**tables, scores=True)
        assert counts.score("roc_auc") == pytest.approx(fastf1.roc_auc_score(true, scores))
        groups = fastf1.count(**tables, scores=True, threshold=0.3, by="day", weight="w")
        assert cells_of(groups[2]) == cells(true[2::3], scores[2::3] >= 0.3, EXTRA["w"][2::3])


def test_the_classes_beside_one_score():
    def area(true, **options):
        table = saved({"y_true": true, "y_pred": [0.9, 0.1, 0.5, 0.6]}, "rows.csv")
        return fastf1.count(table, scores=True, **options).score("roc_auc")

    assert area(["1", "0", "1.0", "0"]) == area(["spam", "ham"] * 2, pos_label="spam") == 0.75
    assert (
        area(["1", "0", "NA", "0"], ignore="NA")
        == area(["2", "0", "-1", "0"], ignore="-1", pos_label="2")
        == 1
    )
    with pytest.raises(ValueError, match="pos_label"):
        area(["spam", "ham"] * 2)


@pytest.mark.parametrize("form", FORMS)
def test_one_score_a_class(form):
    true = np.array(NAMES)[ROW % 4]
    for tables in alone_and_paired(true, SCORES.tolist(), form):
        counts = fastf1.count(**tables, scores=True, classes=NAMES)
        assert cells_of(counts) == cells(true, np.array(NAMES)[SCORES.argmax(1)])
        with pytest.raises(ValueError, match="`classes=`"):
            fastf1.count(**tables, scores=True)
    for tables in alone_and_paired(ROW % 4 + 1, SCORES.tolist(), form):
        with pytest.raises(ValueError, match=r"holds 4, but the scores stand for the classes 0, 1, 2, 3"):
            fastf1.count(**tables, scores=True, by="day")
        counts = fastf1.count(**tables, scores=True, by="day", classes=[1, 2, 3, 4]).total()
        assert cells_of(counts) == cells(ROW % 4 + 1, SCORES.argmax(1) + 1)


@pytest.mark.parametrize("form", FORMS)
def test_rankings(form):
    ranked = np.array(NAMES)[np.argsort(-SCORES)].tolist()
    for true in (sets(TRUE), [NAMES[row % 4] for row in ROW]):
        expected = fastf1.RankCounts(3).update(true[::3], ranked[::3]).score("ndcg@3", zero_division=0)
        for pred, options in ((ranked, {}), (SCORES.tolist(), {"scores": True, "classes": NAMES})):
            for tables in alone_and_paired(true, pred, form):
                groups = fastf1.count(**tables, top_k=3, by="day", **options)
                assert groups[0].score("ndcg@3", zero_division=0) == pytest.approx(expected)


TAGS = [RNG.choice(["O", "B-PER", "I-PER", "B-LOC"], (2, 1 + row % 7)).tolist() for row in ROW]
TRUE_TAGS, PRED_TAGS = ([pair[side] for pair in TAGS] for side in (0, 1))


@pytest.mark.parametrize("form", FORMS)
def test_tag_sequences(form):
    expected = fastf1.SpanCounts("IOB2").update(TRUE_TAGS[::3], PRED_TAGS[::3])
    for tables in alone_and_paired(TRUE_TAGS, PRED_TAGS, form):
        assert by_label(fastf1.count(**tables, spans=True, scheme="IOB2", by="day")[0]) == by_label(expected)
    for tables in alone_and_paired(TRUE_TAGS, [*PRED_TAGS[:250], ["O"], *PRED_TAGS[251:]], form):
        with pytest.raises(ValueError, match=r"(Row|Sentence) 251 |(position|id) 250 "):
            fastf1.count(**tables, spans=True, by="day")


def test_tag_ids():
    table = {"y_true": np.array([[1, -100, 2, 0]]), "y_pred": np.array([[1, 0, 2, 0]])}
    for own in (table, saved({name: ids.tolist() for name, ids in table.items()}, "ids.jsonl")):
        counts = fastf1.count(own, spans=True, classes=["O", "B-PER", "I-PER"], ignore=-100)
        assert by_label(counts) == ([("PER", 1, 0, 0)], 1)


def test_conll(write):
    both = write("-DOCSTART- O O\n\nAda B-PER B-PER\nran O O\n\nRome B-LOC O\n", "both.conll")
    truth = write("Ada\tB-PER\nran\tO\n\nRome\tB-LOC\n", "t.txt")
    expected = ([("LOC", 0, 0, 1), ("PER", 1, 0, 0)], 2)
    assert (
        by_label(fastf1.count(both, spans=True))
        == by_label(fastf1.count(both, truth=truth, spans=True))
        == expected
    )
    with pytest.raises(ValueError, match=r"sentence 2 has 'Rome' and 'Oslo'.*`by_position=True`"):
        fastf1.count(write("Ada B-PER\nran O\n\nOslo O\n", "p.txt"), truth=truth, spans=True)


def test_no_header(write):
    truth, table = write("1\tcause\n2\tother\n", "t.tsv"), write("2\tother\n1\tother\n", "p.tsv")
    assert cells_of(fastf1.count(table, truth=truth, on="1", header=False)) == cells(
        ["cause", "other"], ["other"] * 2
    )
    assert cells_of(fastf1.count(write("a,b\nb,b\n", "two.csv"), header=False)) == cells("ab", "bb")
    three = write("1,a,b\n2,b,b\n", "three.csv")
    assert cells_of(fastf1.count(three, "2", "3", header=False)) == cells("ab", "bb")
    with pytest.raises(ValueError, match="Say which hold the labels"):
        fastf1.count(three, header=False)


@pytest.mark.parametrize("form", ["parquet", "csv"])
def test_options_as_text_take_the_type_of_the_labels(form):
    table = saved({"y_true": [0, 1, 255, 2], "y_pred": [0, 0, 1, 2], "day": [1] * 4}, f"rows.{form}")
    for counts in (
        fastf1.count(table, labels=["2", "0"], ignore=["255", "NA"]),
        fastf1.count(table, by="day", labels=["2", "0"], ignore="255")[1],
    ):
        assert by_label(counts) == ([(0, 1, 1, 0), (2, 1, 0, 0)], 3)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"by": "g"},
        {"ignore": "NA"},
        {"pairs": False},
        {"multilabel": True},
        {"multilabel": True, "by": "g"},
    ],
)
def test_shards_of_numbers_and_of_text_add_up(write, options):
    files = [
        write(f"y_true,y_pred,g\n{rows}", f"{n}.csv")
        for n, rows in enumerate(["1,1,7\n2,1,7\n10,2,7\n", "1,other,x\nother,other,7\n"])
    ]
    added, whole = (
        sum(with_one_label_type([fastf1.count(file, **options) for file in files])),
        fastf1.count(files, **options),
    )
    pairs = zip(added.values(), whole.values(), strict=True) if "by" in options else [(added, whole)]
    for found, expected in pairs:
        assert by_label(found) == by_label(expected)
    assert fastf1.load(write(added.__getstate__(), "sum.counts")).__getstate__() == whole.__getstate__()


@pytest.mark.parametrize("options", [{}, {"weight": "w"}, {"cluster": "user"}, {"labels": ["cat", "hen"]}])
def test_comparing_sets_of_labels(options):
    other, users = np.where(RNG.random(TRUE.shape) < 0.5, TRUE, PRED), ROW // 3
    a, b = (
        saved({"id": ROW, "y_pred": sets(own)}, f"{name}.jsonl") for name, own in (("a", PRED), ("b", other))
    )
    truth = saved({"y_true": sets(TRUE), "user": users} | EXTRA, "t.parquet")
    given = {"on": "id", "multilabel": True, "metrics": "f1_macro", "zero_division": 0}
    found = fastf1.compare_tables(a, b, truth=truth, n_resamples=2000, **given, **options).to_dict()
    expected, n_samples = (
        fastf1.compare(
            *map(sets, (TRUE, PRED, other)),
            sets=True,
            n_resamples=2000,
            labels=options.get("labels"),
            sample_weight=EXTRA["w"] if "weight" in options else None,
            clusters=users if "cluster" in options else None,
        ),
        300,
    )
    assert (found["a"], found["b"], found["n_samples"]) == pytest.approx((expected.a, expected.b, n_samples))
    assert found["high"] - found["low"] == pytest.approx(expected.high - expected.low, rel=0.15)


@pytest.mark.parametrize(
    ("true", "pred", "options", "message"),
    [
        ([0, 1], [0.2, 0.9], {}, "scores=True"),
        ([["a"], []], [["a"], []], {}, "multilabel=True|MultilabelCounts"),
        ([["a"], ["a", None]], [["a"], []], {"multilabel": True}, "(Row 2|position 1) .*missing value"),
        ([["a"], None], [["a"], []], {"multilabel": True}, "missing label at position 1"),
        (["[1 2 ... 9]"], ["[1]"], {"multilabel": True}, "cut short"),
        ([[0, 1, 1]], [[2.5, -1.0, 0.0]], {"multilabel": True}, "threshold="),
        ([[0], [1]], [[0.2, 0.9]] * 2, {"multilabel": True}, "scores=True"),
        ([0, 1], [[0.2, 0.8], [0.1, np.nan]], {"scores": True}, "NaN"),
        ([0, 1], [[0.2, 0.8], [0.1]], {"scores": True}, "lists of 1 to 2 values"),
        ([0], [[0.2, 0.8]], {"scores": True, "threshold": 0.5}, "one score a row"),
        ([0, 1], ["0.5", "high"], {"scores": True}, "'high' in column 'y_pred'"),
        ([0], [[0.2, 0.8]], {"top_k": 1}, "scores=True"),
        (["a", "a"], ["a|b", "b|b"], {"top_k": 2}, "(Row 2|position 1) .*more than once"),
        (["B-PER", "I-PER"], ["B-PER", "O"], {"spans": True}, "one tag a row"),
        ([[0, 1]], [[0.2, 0.8]], {"scores": True}, "multilabel=True"),
        (["a"], ["a b"], {"top_k": 2}, "label_separator=' '"),
        ([0], [0], {"threshold": 0.5}, "`threshold=` needs `multilabel=True` or `scores=True`"),
        ([0], [0], {"spans": True, "multilabel": True}, "`spans=True` cannot go with `multilabel=True`"),
    ],
)
def test_refusals(true, pred, options, message):
    for table in (saved({"y_true": true, "y_pred": pred}, "rows.parquet"), pl.read_parquet("rows.parquet")):
        with pytest.raises(ValueError, match=message):
            fastf1.count(table, **options)


@pytest.mark.parametrize(
    ("options", "kind"),
    [
        ({"multilabel": True}, "MultilabelCounts"),
        ({"scores": True}, "ThresholdCounts"),
        ({"top_k": 2}, "RankCounts"),
        ({"spans": True}, "SpanCounts"),
    ],
)
def test_a_table_without_rows(write, options, kind):
    table = write("y_true,y_pred,g\n", "rows.csv")
    counts = fastf1.count(table, **options)
    assert (type(counts).__name__, counts.n_samples, len(fastf1.count(table, by="g", **options))) == (
        kind,
        0,
        0,
    )


def test_ranking_one_column_a_label():
    truth, table = (dict(zip(NAMES, side.T, strict=True)) | {"id": ROW} for side in (TRUE, SCORES))
    counts = fastf1.count(table, truth=truth, on="id", top_k=2, scores=True)
    assert counts.score("precision@2") == pytest.approx(
        np.take_along_axis(TRUE, np.argsort(-SCORES)[:, :2], 1).mean()
    )


def test_a_later_file_with_more_labels(write):
    files = [
        write("y_true_a,y_pred_a\n1,1\n", "1.csv"),
        write("y_true_a,y_pred_a,y_true_b,y_pred_b,note\n1,1,1,0,x\n", "2.csv"),
    ]
    with pytest.raises(ValueError, match=r"'y_true_b' are in .*2\.csv"):
        fastf1.count(files, multilabel=True)
    assert by_label(fastf1.count(files, multilabel=True, label_columns="a")) == ([("a", 2, 0, 0)], 2)


def test_compare_names_labels_that_no_row_has():
    sides = {"y_pred": ["bug", "idea"] * 50}, {"y_pred": ["idea"] * 100}
    with pytest.raises(ValueError, match="names 'Bug'"):
        fastf1.compare_tables(*sides, truth={"y_true": ["bug", "idea"] * 50}, labels=["Bug"])


def test_lists_of_two_values():
    def count(true, pred):
        return by_label(fastf1.count({"y_true": true, "y_pred": pred}, multilabel=True))[0]

    assert count([[0, 1]], [[0, 1]]) == [(0, 1, 0, 0), (1, 1, 0, 0)]  # sets
    assert count([[0, 1]], [[1, 5]]) == [(0, 0, 0, 1), (1, 1, 0, 0), (5, 0, 1, 0)]
    assert count([[0, 1], [1, 0]], [[1, 0], [0, 1]]) == [(0, 0, 1, 1), (1, 0, 1, 1)]  # one-hot rows
    assert count([[0, 1]], [[0.2, 0.9]]) == [(0, 0, 0, 0), (1, 1, 0, 0)]


def test_npy_logits():
    np.save("t.npy", ROW % 4)
    np.save("p.npy", SCORES)
    assert cells_of(fastf1.count("p.npy", truth="t.npy", scores=True)) == cells(ROW % 4, SCORES.argmax(1))
    ranks = fastf1.count("p.npy", truth="t.npy", scores=True, top_k=2)
    assert ranks.score("recall@2") == pytest.approx(fastf1.top_k_accuracy_score(ROW % 4, SCORES))


def test_a_missing_column_names_the_options():
    with pytest.raises(ValueError, match=r"no column 'y_true'.*`true=`.*`multilabel=True`"):
        fastf1.count(table := saved({"id": [1], "cat": [1]}, "rows.parquet"), truth=table, on="id")
