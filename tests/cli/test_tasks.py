"""Several labels, scores, rankings and entities: each is scored, grouped, gated, saved and merged."""

import json

import numpy as np
import pandas as pd
import pytest
from plain import noisy_indicators
from sklearn import metrics

import fastf1

ROWS, RNG = 240, np.random.default_rng(0)
SITES = np.array(["n", "s"] * (ROWS // 2))
TRUE_SETS, PRED_SETS = noisy_indicators(ROWS, 4)
BINARY = RNG.integers(0, 2, ROWS)
SCORES = np.round(RNG.random(ROWS) + 0.4 * BINARY, 2)
RANKINGS = np.argsort(RNG.random((ROWS, 6)), axis=1)
TAGS = RNG.choice(["O", "B-PER", "I-PER", "B-LOC"], (ROWS, 5))
GUESSED_TAGS = np.where(RNG.random((ROWS, 5)) < 0.8, TAGS, "O")


def lists(matrix):
    return [np.flatnonzero(row).tolist() for row in matrix]


# The flags, the two columns, a metric, and its value on some of the rows.
TASKS = {
    "--multilabel": (
        lists(TRUE_SETS),
        lists(PRED_SETS),
        "f1_macro",
        lambda own: metrics.f1_score(TRUE_SETS[own], PRED_SETS[own], average="macro"),
    ),
    "--scores": (BINARY, SCORES, "roc_auc", lambda own: metrics.roc_auc_score(BINARY[own], SCORES[own])),
    "--top-k 3": (
        BINARY,
        RANKINGS.tolist(),
        "recall@3",
        lambda own: (RANKINGS[own, :3] == BINARY[own, None]).any(axis=1).mean(),
    ),
    "--spans": (
        TAGS.tolist(),
        GUESSED_TAGS.tolist(),
        "f1_micro",
        lambda own: fastf1.SpanCounts().update(TAGS[own].tolist(), GUESSED_TAGS[own].tolist()).f1("micro"),
    ),
}


@pytest.mark.parametrize("task", TASKS)
def test_every_task_is_grouped_gated_saved_and_merged(fastf1_in, task):
    command, (true, pred, metric, expected) = fastf1_in(), TASKS[task]
    frame = pd.DataFrame({"y_true": true, "y_pred": pred, "site": SITES, "user": np.arange(ROWS) // 6})
    for name, part in {"all": frame, "a": frame[:101], "b": frame[101:]}.items():
        part.to_parquet(f"{name}.parquet")
        assert command(f"score {name}.parquet {task} --by site --save {name}.counts").status == 0
    result = command(f"score all.parquet {task} --by site --format json").json
    assert result["metrics"][metric] == pytest.approx(expected(slice(None)))
    by_site = [group["metrics"][metric] for group in result["groups"]]
    assert by_site == pytest.approx([expected(site == SITES) for site in "ns"])
    assert command("merge a.counts b.counts --format json").json == result
    assert command(f"merge a.counts b.counts --baseline all.counts --require {metric}>=baseline").status == 0
    gated = command(f"merge all.counts --require-each-group {metric}>{min(by_site)}")
    assert gated.status == 1 and f"1 of 2 groups: site='{'ns'[np.argmin(by_site)]}'" in gated.err

    for flags in ("", "--cluster-col user"):
        words = f"score all.parquet {task} --by site --interval --resamples 100 {flags}"
        found = command(f"{words} --metric {metric} --format json").json
        for part in (found, *found["groups"]):
            assert (
                part["intervals"][metric]["low"] < part["metrics"][metric] < part["intervals"][metric]["high"]
            )
        assert command(words).out.count("95% interval") > 1


def test_scores_with_a_threshold_give_both_kinds_of_metric(fastf1_in):
    names = np.array(["ham", "spam"])[BINARY]
    sites = np.where(BINARY & (np.arange(ROWS) < 30), "only spam", "both")
    command = fastf1_in(a_csv=pd.DataFrame({"y_true": names, "y_pred": SCORES, "site": sites}).to_csv())
    words = "score a.csv --scores --pos-label spam --by site --format json"
    assert command(words).json["classes"] == []
    command(f"{words} --require f1>0.5").assert_refused("--threshold")
    result = command(f"{words} --threshold 0.7 --save a.counts --plot a.svg").json
    assert result["metrics"]["f1"] == pytest.approx(metrics.f1_score(BINARY, SCORES >= 0.7))
    assert result["metrics"]["average_precision"] == pytest.approx(
        metrics.average_precision_score(BINARY, SCORES)
    )
    assert result["groups"][1]["metrics"]["roc_auc"] is None
    assert command("merge a.counts --threshold 0.7 --format json").json == result
    assert fastf1.load("a.counts").at(0.7).total().labels.tolist() == ["ham", "spam"]
    command("merge a.counts --pos-label ham").assert_refused("of the class 'spam'")
    command("score a.csv").assert_refused("--scores")


def test_several_scores_a_row_take_no_threshold(fastf1_in):
    command = fastf1_in(t_txt="0\n2\n")
    np.save("p.npy", [[0.7, 0.2, 0.1], [0.1, 0.5, 0.4]])
    assert command("score p.npy --truth t.txt --scores --format json").json["metrics"]["accuracy"] == 0.5
    command("score p.npy --truth t.txt --scores --threshold 0.5").assert_refused("no meaning")


def test_multilabel_averages_of_some_labels(fastf1_in):
    command = fastf1_in()
    np.save("t.npy", TRUE_SETS)
    np.save("p.npy", PRED_SETS)
    words = "score p.npy --truth t.npy --multilabel --exclude-label 0 --interval --resamples 100"
    result = command(f"{words} --format json").json
    expected = metrics.f1_score(TRUE_SETS[:, 1:], PRED_SETS[:, 1:], average="micro")
    assert result["metrics"]["f1_micro"] == pytest.approx(expected) and "f1_samples" not in result["metrics"]
    command(f"{words} --metric f1_samples").assert_refused("--label-column")


@pytest.mark.parametrize("task", ["--multilabel", "--spans"])
def test_compare_resamples_whole_samples(fastf1_in, task):
    command, (true, pred, metric, expected) = fastf1_in(), TASKS[task]
    pd.DataFrame({"y_true": true}).to_parquet("t.parquet")
    pd.DataFrame({"y_pred": pred}).to_parquet("a.parquet")
    pd.DataFrame({"y_pred": true}).to_parquet("b.parquet")
    result = command(
        f"compare a.parquet b.parquet --truth t.parquet {task} --resamples 200 --format json"
    ).json
    assert (result["metric"], result["n_samples"], result["b"]) == (metric, ROWS, 1)
    assert result["a"] == pytest.approx(expected(slice(None))) and result["low"] > 0


def test_illegal_transitions_are_shown(fastf1_in):
    command = fastf1_in(a_conll="Ada B-PER I-PER\nran O O\n\nRome B-LOC B-LOC\n")
    assert "The commonest: O to I-PER (1)" in command("score a.conll --spans").out
    result = json.loads(command("score a.conll --spans --scheme iob2 --format json").out)
    assert result["illegal_transitions"] == {"y_true": [], "y_pred": [{"from": "O", "to": "I-PER", "n": 1}]}
    assert result["metrics"]["recall_micro"] == 0.5


@pytest.mark.parametrize(("task", "cell", "empty"), [("--spans", "O O", 0), ("--multilabel", "", None)])
def test_a_shard_without_any_label_is_still_saved(fastf1_in, task, cell, empty):
    command = fastf1_in(
        a_csv=f"y_true,y_pred,site\n{cell},{cell},n\n", b_csv="y_true,y_pred,site\nB-X O,B-X O,n\n"
    )
    for name, f1 in {"a": empty, "b": 1}.items():
        result = command(f"score {name}.csv {task} --by site --save {name}.counts --format json").json
        assert result["metrics"]["f1_micro"] == result["groups"][0]["metrics"]["f1_micro"] == f1
    assert command("merge a.counts b.counts --format json").json["n_samples"] == 2


def test_a_mistyped_ignore_is_pointed_out(fastf1_in):
    command = fastf1_in(
        a_csv="y_true,y_pred\n255,1\n1,1\n0,0\n",
        b_csv="y_true,y_pred\npad,a\na,a\n",
        c_conll="Ada B-PER B-PER\n",
    )
    command("score a.csv --ignore 255,0").assert_refused("still count")
    command("score b.csv --ignore PAD").assert_refused("'pad' still count")
    command("score c.conll --spans --ignore PER").assert_refused("It takes tags")
    assert command("score a.csv --ignore 255 --ignore -100").err == ""
    assert command("score b.csv --ignore pad --ignore PAD").err == ""


def test_compare_takes_scores(fastf1_in):
    command = fastf1_in(
        a_csv="y_true,y_pred\n1,0.9\n0,0.2\n",
        b_jsonl='{"y_true": [1, 0], "y_pred": [0.9, 0.6]}\n{"y_true": [0, 1], "y_pred": [0.1, 0.7]}\n',
        c_jsonl='{"y_pred": [0.9, 0.1]}\n{"y_pred": [0.1, 0.7]}\n',
    )
    command("compare a.csv a.csv --truth a.csv").assert_refused("--scores")
    assert command("compare a.csv a.csv --truth a.csv --scores --format json").json["metric"] == "roc_auc"
    words = "compare b.jsonl c.jsonl --truth b.jsonl --multilabel --scores --metric f1_micro --format json"
    result = command(words).json
    assert (result["a"], result["b"]) == (0.8, 1)


def test_one_of_many_classes_is_scored_as_advised(fastf1_in):
    command = fastf1_in(a_csv="y_true,y_pred\na,a\nb,a\nc,c\n")
    command("score a.csv --pos-label a").assert_refused("--label narrows")
    assert command("score a.csv --label a --format json").json["metrics"]["precision_macro"] == 0.5
