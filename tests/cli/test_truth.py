"""The truth in a second file: by position, joined on an id, multilabel, and compared."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from plain import noisy_indicators, noisy_labels

import fastf1

TRUTH = "id,y_true,site\na,cat,n\nb,cat,n\nc,hen,s\nd,hen,s\n"
GUESSES = "ID;y_pred;w\nd;hen;1\nc;cat;2\nb;cat;3\na;cat;4\n"
JOIN = "score p.csv --truth t.csv --on id --format json "


def outcome(result):
    return result.json["n_samples"], result.json["metrics"]["accuracy"]


@pytest.mark.parametrize(
    ("task", "metric", "expected"),
    [
        ("emoji", "f1_macro", 0.315524),
        ("emotion", "f1_macro", 0.798272),
        ("sentiment", "recall_macro", 0.728567),
    ],
)
def test_tweeteval(fastf1_in, published, task, metric, expected):
    true, pred = (published / "tweeteval" / f"{task}.{side}.txt" for side in ("true", "pred"))
    assert (
        round(fastf1_in()("score --format json --truth", true, pred).json["metrics"][metric], 6) == expected
    )


def test_litcovid(fastf1_in, published):
    result = fastf1_in()(
        "score --multilabel --on PMID --format json --truth", *sorted((published / "litcovid").iterdir())
    )
    found = [
        round(result.json["metrics"][f"f1_{average}"], 4)
        for average in ("micro", "macro", "weighted", "samples")
    ]
    assert found == [0.8619, 0.8186, 0.8590, 0.8435]


def test_a_join_takes_groups_and_weights_from_either_side(fastf1_in):
    command = fastf1_in(t_csv=TRUTH, p_csv=GUESSES)
    result = command(JOIN + "--by site --weight-col w")
    assert (outcome(result), [group["metrics"]["accuracy"] for group in result.json["groups"]]) == (
        (4, 0.8),
        [1, 1 / 3],
    )
    pd.read_csv("t.csv").to_parquet("t.parquet")
    pd.read_csv("p.csv", sep=";").to_json("p.jsonl", orient="records", lines=True)
    assert outcome(command("score p.jsonl --truth t.parquet --on id --format json")) == (4, 0.75)


@pytest.mark.parametrize(
    ("guesses", "finding", "flag", "expected"),
    [
        (GUESSES.replace("c;cat;2\n", ""), "missing 1 id ('c')", "--missing drop", (3, 1)),
        (GUESSES.replace("a;cat;4\n", ""), "missing 1 id ('a')", "--missing-as hen", (4, 0.5)),
        (
            GUESSES + "".join(f"x{i};cat;1\n" for i in range(9)),
            "9 ids ('x0', 'x1', 'x2', 'x3', 'x4' and more)",
            "--extra drop",
            (4, 0.75),
        ),
        (GUESSES + "c;hen;1\n", "repeated rows for 1 id ('c')", "--repeated first", (4, 0.75)),
        (GUESSES + "c;hen;1\n", "repeated rows for 1 id ('c')", "--repeated last", (4, 1)),
    ],
)
def test_the_join_is_audited(fastf1_in, guesses, finding, flag, expected):
    command = fastf1_in(t_csv=TRUTH, p_csv=guesses)
    command(JOIN).assert_refused(finding)
    chosen = command(JOIN + flag)
    assert outcome(chosen) == expected and (finding in chosen.err) == ("--missing-as" not in flag)


def test_faults_of_the_truth_stop_the_job_too(fastf1_in):
    fastf1_in(t_csv=TRUTH + "a,hen,n\n", p_csv=GUESSES)(JOIN).assert_refused("'t.csv' has repeated rows")
    fastf1_in(t_csv=TRUTH + ",hen,n\n", p_csv=GUESSES)(JOIN).assert_refused("Row 5 of 't.csv'")


def test_by_position(fastf1_in):
    true, pred = noisy_labels(300_000, 4)
    command = fastf1_in(
        t_txt="\ufeff" + "\r\n".join(map(str, true)) + "\r\n\r\n",
        p_csv=pd.DataFrame({"y_pred": pred}).to_csv(),
    )
    np.save("t.npy", true.astype(">f4"))
    np.save("p.npy", pred[:, None])
    for files in ("p.csv --truth t.txt", "p.csv --truth t.npy", "p.npy --truth t.txt", "p.npy --truth t.npy"):
        assert outcome(command(f"score {files} --format json")) == (300_000, np.mean(true == pred))


@pytest.mark.parametrize(
    ("truth", "guesses", "message"),
    [
        ("0\n1\n1\n", "0\n1\n", "has 3 rows and 'p.txt' has 2"),
        ("0\n\n1\n1\n", "0\n1\n\n1\n", "empty lines"),
        ("answer\n0\n1\n", "answer\n0\n1\n", "looks like a header"),
        ("label\ncat\nhen\n", "label\ncat\nhen\n", "looks like a header"),
        ("0\n1\n", "0.2\n0.9\n", "probabilities"),
    ],
)
def test_lines_that_may_not_line_up(fastf1_in, truth, guesses, message):
    fastf1_in(t_txt=truth, p_txt=guesses)("score p.txt --truth t.txt").assert_refused(message)


def test_masks_must_have_one_shape(fastf1_in):
    command = fastf1_in()
    np.save("t.npy", np.eye(2, 3, dtype=bool))
    np.save("p.npy", np.eye(3, 2, dtype=bool))
    command("score p.npy --truth t.npy").assert_refused("shape (3, 2)")


def test_multilabel(fastf1_in):
    command = fastf1_in(
        t_csv="id,cat,hen\n1,1,0\n2,TRUE,1\n",
        p_csv="id;Hen;cat\n2;0,4;0,9\n1;0,1;0,5\n",
        both_csv="y_true_cat,y_true_hen,y_pred_hen,y_pred_cat\n1,0,0,1\n1,1,0,1\n",
        logits_csv="id,cat,hen\n1,3,-2\n2,1,0.1\n",
        fewer_csv="id,cat\n1,1\n2,1\n",
    )
    for words in (JOIN, "score both.csv --format json "):
        assert [(row["label"], row["recall"]) for row in command(words + "--multilabel").json["classes"]] == [
            ("cat", 1),
            ("hen", 0),
        ]
    assert (
        outcome(command(JOIN + "--multilabel --threshold 0.3 --save m"))
        == outcome(command("merge m --format json"))
        == (2, 1)
    )
    command("score logits.csv --truth t.csv --on id --multilabel").assert_refused("pass --threshold")
    command("score fewer.csv --truth t.csv --on id --multilabel").assert_refused("'hen' are in 't.csv'")
    command("score t.csv --truth t.csv --multilabel").assert_refused("Is that column an id?")


def test_a_thousand_label_columns(fastf1_in):
    true, pred = noisy_indicators(40, 1000)
    t_csv, p_csv = (pd.DataFrame(side.astype(int)).to_csv(index_label="id") for side in (true, pred))
    result = fastf1_in(t_csv=t_csv, p_csv=p_csv)(JOIN + "--multilabel").json
    assert result["metrics"]["hamming_loss"] == pytest.approx(np.mean(true != pred))


@pytest.mark.parametrize("flags", ["", "--weight-col w", "--cluster-col user"])
def test_compare_is_that_of_the_library(fastf1_in, flags):
    (true, a), b = noisy_labels(900, 3), noisy_labels(900, 3, accuracy=0.8)[1]
    truth = pd.DataFrame({"y_true": true, "w": np.arange(900) % 3 + 1, "user": np.arange(900) // 10})
    files = {"t_csv": truth, "a_csv": pd.DataFrame({"y_pred": a})[::-1], "b_csv": pd.DataFrame({"y_pred": b})}
    command = fastf1_in(**{name: frame.to_csv(index_label="id") for name, frame in files.items()})
    options = {
        "sample_weight": truth["w"] if "weight" in flags else None,
        "clusters": truth["user"] if "cluster" in flags else None,
    }
    expected = dataclasses.asdict(fastf1.compare(true, a, b, **options))
    words = f"compare a.csv b.csv --truth t.csv --on id {flags}"
    expected |= {"metric": "f1_macro", "n_samples": 900}
    result = command(words + " --format json").json
    assert {key: result[key] for key in expected} == pytest.approx(expected)
    assert "B scores higher" in command(words).out


def test_stored_bools_pair_with_0_and_1(fastf1_in):
    command = fastf1_in(pred_csv="id,y_pred\n1,1\n2,0\n3,0\n")
    pd.DataFrame({"id": [3, 2, 1], "y_true": [True, False, True]}).to_parquet("truth.parquet")
    assert (
        command("score pred.csv --truth truth.parquet --on id --format json").json["metrics"]["f1"] == 2 / 3
    )


def test_sentences_of_tags(fastf1_in, published):
    command, files = fastf1_in(), [published / "wnut17" / f"{name}.txt" for name in ("true", "uh_ritual")]
    command("score --truth", *files).assert_refused("--spans")
    scores = command("score --spans --format json --truth", *files).json["metrics"]
    assert (scores["f1_micro"], scores["f1_macro"]) == pytest.approx((0.4186320755, 0.3157588402))


def test_ids_that_are_written_in_two_ways_are_suspected(fastf1_in):
    command = fastf1_in(a_csv="id,y_pred\n1,a\n2,b\n", b_csv="id,y_true\n01,a\n02,b\n")
    command("score a.csv --truth b.csv --on id").assert_refused("the same ids written in two ways")
