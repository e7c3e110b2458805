import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from plain import FUZZ_RUNS, noisy_labels
from sklearn import metrics

import fastf1
from fastf1._report.gates import parse_requirement

TRUE, PRED = noisy_labels(1200, 3)
FRAME = pd.DataFrame(
    {
        "y_true": TRUE,
        "y_pred": PRED,
        "w": np.arange(1200) % 3 + 0.5,
        "user": np.arange(1200) // 20,
        "site": ["n", "s"] * 600,
    }
)
ROWS = FRAME.to_csv(index=False)
F1 = metrics.f1_score(TRUE, PRED, average="macro")


def test_json(fastf1_in):
    result = fastf1_in(a_csv=ROWS)(
        "score a.csv --format json --weight-col w --by site --metric f2_macro"
    ).json
    assert list(result) == ["n_samples", "metrics", "classes", "groups"]
    assert result["n_samples"] == 1200
    assert result["metrics"]["f2_macro"] == pytest.approx(
        metrics.fbeta_score(TRUE, PRED, beta=2, average="macro", sample_weight=FRAME["w"])
    )
    columns = metrics.precision_recall_fscore_support(TRUE, PRED, average=None, sample_weight=FRAME["w"])
    for label, row in enumerate(result["classes"]):
        assert list(row) == ["label", "precision", "recall", "f1", "support"]
        assert list(row.values()) == pytest.approx([label, *(column[label] for column in columns)])
    south = result["groups"][1]
    assert (south["key"], south["n_samples"]) == ({"site": "s"}, 600)
    assert south["metrics"]["accuracy"] == pytest.approx(
        metrics.accuracy_score(TRUE[1::2], PRED[1::2], sample_weight=FRAME["w"][1::2])
    )


def test_text_and_csv_hold_the_same_scores(fastf1_in):
    command = fastf1_in(a_csv=ROWS)
    assert [
        line.split()[-1] for line in command("score a.csv").out.splitlines() if line.startswith("macro avg")
    ] == [f"{F1:.4f}"]
    table = pd.read_csv(io.StringIO(command("score a.csv --format csv --by site").out))
    assert list(table) == ["scope", "label", "metric", "value", "by_site"]
    assert table.query("scope == 'all' and metric == 'f1_macro'")["value"].item() == pytest.approx(F1)


def test_an_undefined_score_is_null_and_meets_nothing(fastf1_in):
    command = fastf1_in(a_csv="y_true,y_pred\n1,1\n")
    assert command("score a.csv --format json").json["metrics"]["cohen_kappa"] is None
    assert command("score a.csv --require cohen_kappa>=0").status == 1


def test_the_positive_class(fastf1_in):
    command = fastf1_in(a_csv="y_true,y_pred\nspam,spam\nspam,ham\nham,ham\n")
    assert command("score a.csv --format json --pos-label spam").json["metrics"]["recall"] == 0.5
    command("score a.csv --require f1>0.5").assert_refused("--pos-label")


def test_labels_stay_text(fastf1_in):
    labels = ["=1+1", "@x;=2", "[red]x[/red]", "\x1b[31m", ":smile:"]
    command = fastf1_in(a_csv=pd.DataFrame({"y_true": labels, "y_pred": labels}).to_csv(index=False))
    text = command("score a.csv --by y_true").out
    assert all(label in text for label in ("[red]x[/red]", r"\x1b[31m", ":smile:")) and "\x1b" not in text
    out = command("score a.csv --format csv --by y_true").out
    assert '"\'@x;=2"' in out
    assert not any(cell.startswith(("=", "@")) for row in csv.reader(io.StringIO(out)) for cell in row)


def test_text_shows_the_worst_of_many_classes(fastf1_in):
    rows = "y_true,y_pred\n" + "".join(f"{i},{i}\n" for i in range(5000)) + "4321,4321\n" * 2 + "4321,7\n" * 9
    lines = fastf1_in(a_csv=rows)("score a.csv").out.splitlines()
    assert (
        len(lines) < 80
        and "of 5,000" in lines[0]
        and [line.split()[0] for line in lines[3:5]] == ["7", "4321"]
    )


@pytest.mark.parametrize(
    ("condition", "status"),
    [("accuracy>=0.9", 0), ("accuracy>0.9", 1), ("zero_one_loss <= .1", 0), ("zero_one_loss<0.1", 1)],
)
def test_require_at_the_bound(fastf1_in, condition, status):
    result = fastf1_in(a_csv="y_true,y_pred\n" + "1,1\n" * 9 + "0,1\n")("score a.csv --require", condition)
    assert (result.status, "unmet" in result.err, "macro avg" in result.out) == (status, bool(status), True)


def test_fuzzed_requirements_are_read_right_or_refused():
    rng, read = np.random.default_rng(0), 0
    parts = [
        ["f1_macro", "accuracy", "f1", "", "os.system", "f1_macro "],
        [">=", "<", "==", "=>", ""],
        ["0.5", "1e-3", "90", "nan", "1e999", "-1", "0,5", "٣"],
    ]
    for _ in range(FUZZ_RUNS * 10):
        text = list("".join(rng.choice(choices) for choices in parts))
        if text and rng.random() < 0.5:
            text[rng.integers(len(text))] = rng.choice(list("\0\n ()._9e;'"))
        try:
            requirement = parse_requirement(text := "".join(text))
        except ValueError:
            continue
        read += 1
        name, _, bound = text.partition(requirement.operator)
        assert (name.strip(), float(bound)) == (
            requirement.metric,
            requirement.bound,
        ) and 0 <= requirement.bound <= 1
    assert read > 30


@pytest.mark.parametrize("by", ["", "--by site"])
def test_shards_merge_to_the_whole(fastf1_in, by):
    command = fastf1_in(a_csv=ROWS, b_csv=FRAME[:500].to_csv(), c_csv=FRAME[500:].to_csv())
    assert [command(f"score {name}.csv {by} --save {name}.counts").status for name in "bc"] == [0, 0]
    whole = command(f"score a.csv {by} --format json").json
    assert (
        command("merge *.counts --format json --save all").json
        == command("merge all --format json").json
        == whole
    )


def test_intervals_are_those_of_the_library(fastf1_in):
    command = fastf1_in(a_csv=ROWS)
    for options, counts in (
        ("", fastf1.count(FRAME)),
        ("--cluster-col user --by site --weight-col w", fastf1.count(FRAME, weight="w", by="user")),
    ):
        interval = counts.interval()
        assert command(f"score a.csv --interval --format json {options}").json["intervals"][
            "f1_macro"
        ] == pytest.approx({"low": interval.low, "high": interval.high})


def test_groups_have_intervals_and_doubtful_ones_are_marked(fastf1_in):
    frame = FRAME.assign(site=["tiny"] * 5 + ["small"] * 25 + ["large"] * 1170)
    command = fastf1_in(a_csv=frame.to_csv())
    words = "score a.csv --by site --interval --resamples 300 --metric f1_macro"
    result = command(f"{words} --format json")
    large, small, tiny = (group["intervals"]["f1_macro"] for group in result.json["groups"])
    alone = fastf1.count(frame[30:]).interval(n_resamples=300)
    assert large == pytest.approx({"low": alone.low, "high": alone.high, "trusted": True})
    assert not small["trusted"] and tiny == {"low": None, "high": None, "trusted": False}
    assert "In 2 of 3 groups" in result.err
    marked = [line.split()[0] for line in command(words).out.splitlines() if "?" in line]
    assert marked == ["small", "An"]
    table = pd.read_csv(io.StringIO(command(f"{words} --format csv").out))
    assert table.query("metric == 'f1_macro_trusted'")["value"].tolist() == [1, 0, 0]


def test_a_group_column_may_be_named_like_a_score_or_be_the_cluster(fastf1_in):
    command = fastf1_in(a_csv=FRAME.rename(columns={"user": "support"}).to_csv())
    result = command("score a.csv --by support --interval --cluster-col support --format json").json
    assert (result["groups"][3]["key"], result["groups"][3]["support"]) == ({"support": 3}, 20)


@pytest.mark.parametrize("form", ["json", "csv"])
def test_rows_are_whole_across_chunks(fastf1_in, monkeypatch, form):
    labels = ["a\nb", 'say "hi"', "é,\\", *map(str, range(8))]
    command = fastf1_in(a_csv=pd.DataFrame({"y_true": labels, "y_pred": labels}).to_csv())
    whole = command(f"score a.csv --by y_true --format {form}")
    monkeypatch.setattr("fastf1._report.writers.CHUNK_ROWS", 3)
    assert command(f"score a.csv --by y_true --format {form}") == whole
    if form == "json":
        assert [row["label"] for row in whole.json["classes"]] == sorted(labels)
    else:
        assert set(pd.read_csv(io.StringIO(whole.out))["by_y_true"].dropna()) == {r"a\nb", *labels[1:]}


def test_shards_whose_labels_were_typed_apart_merge(fastf1_in):
    command = fastf1_in(a_csv="y_true,y_pred\n1,1\n2,1\n", b_csv="y_true,y_pred\n1,other\nother,other\n")
    assert [command(f"score {name}.csv --save {name}.counts").status for name in "ab"] == [0, 0]
    assert command("merge a.counts b.counts --format json").json == command("score *.csv --format json").json


def test_plot(fastf1_in):
    assert fastf1_in(a_csv=ROWS)("score a.csv --interval --plot a.png").status == 0
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("score none.csv", "'none.csv'"),
        ("score a.csv --true-col label", "Its columns are: 'y_true'"),
        ("score header.csv", "no rows"),
        ("score a.csv --require f1_macro", "in quotes"),
        ("score a.csv --require f1_macro>90", "out of range"),
        ("score a.csv --require f1_samples>0.5", "several labels"),
        ("score a.csv --on id", "needs --truth"),
        ("score a.csv --threshold 0.5", "--multilabel"),
        ("score a.csv --interval --weight-col w --save out", "--cluster-col"),
        ("score a.csv --save a.csv", "already a file of this job"),
        ("score a.csv --save out --plot none/a.png", "no folder"),
        ("score a.csv --plot a.bmp", ".png"),
        ("score words.counts", "fastf1 merge"),
        ("merge a.csv", "not a file of fastf1 counts"),
        ("merge numbers.counts sets.counts --save out", "cannot be merged"),
        ("merge numbers.counts --threshold 0.5", "hold no scores"),
        ("score a.csv --save s3://bucket/out", "a local file"),
        ("score a.csv --save=", "a local file"),
        ("merge numbers.counts ./numbers.counts", "twice"),
    ],
)
def test_bad_input_is_refused_and_writes_nothing(fastf1_in, words, message):
    command = fastf1_in(a_csv=ROWS, header_csv="y_true,y_pred\n")
    fastf1.Counts().update([1], [1]).save("numbers.counts")
    fastf1.Counts().update(["a"], ["a"]).save("words.counts")
    fastf1.MultilabelCounts().update_sets([[1]], [[1]]).save("sets.counts")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    command(words).assert_refused(message)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
