"""Choosing the classes, and gating on classes, groups and a baseline."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from plain import noisy_labels
from sklearn import metrics

import fastf1
from fastf1._metrics.table import METRICS, Metric, Needs

NAMES = np.array(["against", "favor", "none"])
TRUE, PRED = (NAMES[side] for side in noisy_labels(600, 3))
FRAME = pd.DataFrame({"y_true": TRUE, "y_pred": PRED, "site": ["n", "s"] * 300})
STANCE = FRAME.to_csv(index=False)


def rows(*cells):
    return "y_true,y_pred,site\n" + "".join(f"{row}\n" * times for row, times in cells)


# Recall: cat 1, hen 0.5, owl 0. Accuracy: n 1, s 0.5, w 0.
TODAY = rows(("cat,cat,n", 10), ("hen,hen,s", 3), ("hen,cat,s", 3), ("owl,cat,w", 1))
# Recall: cat 0.8, hen 1, fox 1. Accuracy: n 0.8, s 1, e 1.
YESTERDAY = rows(("cat,cat,n", 8), ("cat,hen,n", 2), ("hen,hen,s", 6), ("fox,fox,e", 1))


@pytest.mark.parametrize("flags", ["--label favor --label against", "--exclude-label none"])
def test_averages_of_some_classes(fastf1_in, flags):
    command = fastf1_in(a_csv=STANCE)
    result = command(f"score a.csv {flags} --by site --format json").json
    assert (result["n_samples"], result["averaged_labels"]) == (600, ["against", "favor"])
    assert result["metrics"]["accuracy"] == pytest.approx(np.mean(TRUE == PRED))
    for average in ("micro", "macro", "weighted"):
        expected = metrics.f1_score(TRUE, PRED, labels=NAMES[:2], average=average)
        assert result["metrics"][f"f1_{average}"] == pytest.approx(expected)
    assert result["groups"][0]["metrics"]["f1_macro"] == pytest.approx(
        metrics.f1_score(TRUE[::2], PRED[::2], labels=NAMES[:2], average="macro")
    )
    assert "cover 2 of 3 classes: 'against', 'favor'. Left out: 'none'" in command(f"score a.csv {flags}").out
    interval = fastf1.count(FRAME).interval("f1_macro", n_resamples=200, labels=NAMES[:2])
    found = command(f"score a.csv {flags} --interval --resamples 200 --format json").json["intervals"]
    assert found["f1_macro"] == pytest.approx({"low": interval.low, "high": interval.high}, abs=1e-12)


def test_a_label_that_never_occurs_is_named(fastf1_in):
    command = fastf1_in(a_csv=STANCE, b_csv="y_true,y_pred\n1,1\n2,2\n")
    result = command("score b.csv --label 1 --label 7 --format json")
    assert (result.json["metrics"]["f1_macro"], result.json["averaged_labels"]) == (0.5, [1, 7])
    assert "--label names 7" in result.err
    command("score a.csv --exclude-label None").assert_refused("names 'None'")
    command("score a.csv --label Favor").assert_refused("the classes are 'against'")
    command("score b.csv --label 1 --label one").assert_refused("names 'one'")
    command("score b.csv --exclude-label 1 --exclude-label 2").assert_refused("leaves no class")


def test_ignored_labels_are_in_no_average_even_after_a_merge(fastf1_in):
    command = fastf1_in(a_csv="y_true,y_pred,g\n0,1,x\n1,1,x\n1,0,x\n2,2,x\n")
    result = command("score a.csv --ignore 0 --by g --metric jaccard_macro --save a.counts --format json")
    assert (result.json["n_samples"], result.json["averaged_labels"], result.err) == (3, [1, 2], "")
    assert (
        result.json["metrics"]["jaccard_macro"]
        == result.json["groups"][0]["metrics"]["jaccard_macro"]
        == 0.75
    )
    assert command("merge a.counts --metric jaccard_macro --format json").json == result.json
    assert "true label 0 are dropped" in command("merge a.counts").out


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--require-each-class recall>=0.6", "fails in 2 of 3 classes: 'owl' (0), 'hen' (0.5)."),
        ("--require-each-class recall>=0.5 --min-support 2", None),
        ("--require-each-class recall>=0.5 --exclude-label owl", None),
        ("--require-each-class precision>=0", "1 of 3 classes: 'owl' (undefined)"),
        ("--require-each-class f2>0 --min-support 11", "none of the classes could be judged"),
        ("--require-each-group accuracy>0.5", "2 of 3 groups: site='w' (0), site='s' (0.5)."),
        ("--require-each-group zero_one_loss<=0.5 --min-support 6", None),
        ("--require accuracy>=baseline-0.1", "it is 0.7647058824, against 0.8823529412 in the baseline"),
        ("--require accuracy>=baseline-0.12", None),
        ("--require zero_one_loss<=baseline+0.12", None),
        ("--require-each-class recall>=baseline --allow-unmatched", "1 of 2 classes: 'hen' (0.5, against 1)"),
        ("--require-each-class recall>=baseline-0.5 --allow-unmatched", None),
        ("--require-each-class recall>=baseline-0.5", "2 of 4 classes: 'owl' (not in the baseline), 'fox'"),
        ("--require-each-group accuracy>=baseline-0.1", "3 of 4 groups: site='s' (0.5, against 1)"),
    ],
)
def test_a_failed_gate_names_what_failed(fastf1_in, flags, said):
    command = fastf1_in(today_csv=TODAY, yesterday_csv=YESTERDAY)
    assert command("score yesterday.csv --by site --save old.counts").status == 0
    result = command(f"score today.csv --by site --baseline old.counts --format json {flags}")
    (found,) = json.loads(result.out)["requirements"]
    assert (result.status, found["met"], "unmet" in result.err) == (int(bool(said)), not said, bool(said))
    assert (said or "") in result.err


def test_json_lists_all_that_failed(fastf1_in):
    command = fastf1_in(a_csv=rows(*((f"{i},0,{i}", 1) for i in range(1, 30))))
    result = command("score a.csv --by site --require-each-group accuracy>0 --format json")
    (found,) = json.loads(result.out)["requirements"]
    assert (found["each"], found["judged"]) == ("group", 29) and "and 19 more" in result.err
    assert found["failed"] == [{"key": {"site": i}, "value": 0} for i in range(1, 30)]


def test_the_report_shows_what_moved(fastf1_in):
    command = fastf1_in(today_csv=TODAY, yesterday_csv=YESTERDAY)
    before = command("score yesterday.csv --save old.counts --format json").json
    result = command("score today.csv --baseline old.counts --format json")
    baseline = result.json["baseline"]
    assert baseline["metrics"] == before["metrics"]
    assert baseline["changes"] == {
        name: result.json["metrics"][name] - old for name, old in before["metrics"].items()
    }
    assert [(row["label"], row["change"]) for row in baseline["moved"]] == [
        ("hen", pytest.approx(2 / 3 - 6 / 7)),
        ("cat", pytest.approx(5 / 6 - 8 / 9)),
    ]
    text = command("score today.csv --baseline old.counts").out
    assert "only this job has the classes 'owl'" in text and "only the baseline has the classes 'fox'" in text
    table = pd.read_csv(io.StringIO(command("score today.csv --baseline old.counts --format csv").out))
    assert table.query("scope == 'change' and label == 'hen'")["value"].item() == pytest.approx(2 / 3 - 6 / 7)


def test_a_baseline_of_text_matches_the_numbers_that_it_spells(fastf1_in):
    command = fastf1_in(
        old_csv=rows(("1,1,n", 2), ("other,other,n", 1)), new_csv=rows(("1,1,n", 1), ("1,2,n", 1))
    )
    command("score old.csv --save old.counts")
    result = command("score new.csv --baseline old.counts --require-each-class recall>=baseline")
    assert result.status == 1 and "1 (0.5, against 1)" in result.err


def test_range_and_direction_come_from_the_table(fastf1_in, monkeypatch):
    misses = Metric("misses", lambda counts: counts[2].sum(axis=-1) * 1.0, Needs.CLASSES, (0, np.inf), False)
    monkeypatch.setitem(METRICS, "misses", misses)
    command = fastf1_in(today_csv=TODAY, yesterday_csv=YESTERDAY)
    command("score yesterday.csv --save old.counts")
    result = command("score today.csv --baseline old.counts --require misses<=baseline+2 --require misses<5")
    assert result.status == 0
    assert ["misses", "4.0000", "2.0000", "+2.0000", "worse"] in map(str.split, result.out.splitlines())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--require f1_macro>=baseline", "needs --baseline"),
        ("--require f1_macro>=baseline-1 --baseline old.counts", "out of range"),
        ("--require-each-class f1_macro>0.5", "one class has"),
        ("--require-each-group f1_macro>0.5", "needs --by"),
        ("--require-each-group f1_macro>baseline --by site --baseline old.counts", "saved by 'site' too"),
        ("--min-support 5", "--min-support"),
        ("--resamples 500", "needs --interval"),
        ("--baseline old.counts --save old.counts", "already a file of this job"),
        ("--baseline a.csv", "not a file of fastf1 counts"),
        ("--baseline sets.counts", "holds MultilabelCounts"),
        ("--label none --exclude-label favor", "not both"),
        ("--true-col y_true --true-col site", "--true-col takes one value"),
        ("--format json --format csv", "--format takes one value"),
    ],
)
def test_options_that_cannot_work(fastf1_in, flags, message):
    command = fastf1_in(a_csv=STANCE)
    fastf1.count(FRAME).save("old.counts")
    fastf1.MultilabelCounts().update_sets([["a"]], [["a"]]).save("sets.counts")
    command(f"score a.csv {flags}").assert_refused(message)
