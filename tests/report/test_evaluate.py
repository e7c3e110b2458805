"""Reports, baselines and gates in Python."""

import ast
import datetime
import inspect
import io
import json
import pickle
import re
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import toy
from plain import noisy_labels
from sklearn import metrics

import fastf1
from fastf1._cli.commands import fastf1 as commands
from fastf1._cli.commands import run
from fastf1._counts.tasks.registry import COUNT_TYPES

ROWS, RNG = 1200, np.random.default_rng(0)
NAMES = np.array(["cat", "hen", "owl"])
TRUE, OLD = (NAMES[side] for side in noisy_labels(ROWS, 3))
KEYS = {"country": RNG.choice(["de", "fr", "us"], ROWS), "device": RNG.choice(["ios", "web"], ROWS)}
# The new model is right more often, but for French users of the web.
IS_BROKEN = (KEYS["country"] == "fr") & (KEYS["device"] == "web")
NEW = np.where(IS_BROKEN, "cat", np.where(RNG.random(ROWS) < 0.5, TRUE, OLD))
BEFORE, AFTER = (pd.DataFrame({"y_true": TRUE, "y_pred": pred, **KEYS}) for pred in (OLD, NEW))
BY = list(KEYS)
SLICED = {"slices": True, "metrics": "accuracy", "require_each_group": "accuracy>=baseline-0.2"}


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sliced(**options):
    return fastf1.evaluate(
        fastf1.count(AFTER, by=BY), baseline=fastf1.count(BEFORE, by=BY), **SLICED, **options
    )


def with_intervals():
    with pytest.warns(UserWarning, match="In 1 of 6 groups, an interval cannot be trusted"):
        return sliced(interval=True, n_resamples=100)


def accuracy_of(frame, key):
    rows = frame.loc[(frame[list(key)] == pd.Series(key)).all(axis=1)]
    return metrics.accuracy_score(rows["y_true"], rows["y_pred"])


def test_it_is_the_command(capsys):
    AFTER.to_csv("new.csv")
    fastf1.count(BEFORE, by=BY).save("old.counts")
    words = "score new.csv --by country --by device --slices --baseline old.counts --metric accuracy"
    words = [*words.split(), "--require-each-group", SLICED["require_each_group"], "--save", "new.counts"]
    result = sliced()
    assert run([*words, "--format", "json"]) == 1 and not result.passed
    out, err = capsys.readouterr()
    assert json.loads(out) == result.to_dict() and err == f"fastf1: unmet: {result.failures[0]}\n"
    run(words)
    assert capsys.readouterr().out == f"{result}\n"
    for other in (
        fastf1.evaluate("new.counts", baseline=Path("old.counts"), **SLICED),
        fastf1.evaluate_tables(AFTER, by=BY, baseline="old.counts", **SLICED),
    ):
        assert other.to_dict() == result.to_dict()


def test_each_flag_is_a_keyword():
    def flags(name):
        return {parameter.name for parameter in commands.commands[name].params} - {"files", "output_format"}

    evaluating, counting = (set(inspect.signature(f).parameters) for f in (fastf1.evaluate, fastf1.count))
    assert flags("merge") == evaluating - {"counts"}
    of_tables = set(inspect.signature(fastf1.evaluate_tables).parameters)
    assert flags("merge") < flags("score") < evaluating | counting | of_tables


def test_slices_are_each_column_and_then_their_cross():
    groups = sliced().to_dict()["groups"]
    assert [list(group["key"]) for group in groups] == [["country"]] * 3 + [["device"]] * 2 + [BY] * 6
    for group in groups:
        now, before = (accuracy_of(frame, group["key"]) for frame in (AFTER, BEFORE))
        baseline = group["baseline"]
        assert baseline["n_samples"] == group["n_samples"]
        found = group["metrics"]["accuracy"], baseline["metrics"]["accuracy"], baseline["changes"]["accuracy"]
        assert found == pytest.approx((now, before, now - before))


def test_text_shows_the_worst_slice_first_and_csv_every_change():
    result, key = sliced(), {"country": "fr", "device": "web"}
    change = accuracy_of(AFTER, key) - accuracy_of(BEFORE, key)
    lines = str(result).partition("accuracy by group")[2].splitlines()[3:14]
    changes = [float(re.search(r"[-+]0\.\d+", line)[0]) for line in lines]
    assert lines[0].startswith("country=fr, device=web") and lines[0].endswith("unmet")
    assert changes == sorted(changes) and changes[0] == pytest.approx(change, abs=1e-4)
    table = pd.read_csv(io.StringIO("".join(result.render("csv")))).query("metric == 'accuracy_change'")
    assert table["label"].value_counts().to_dict() == {"country,device": 6, "country": 3, "device": 2}
    assert table["value"].min() == pytest.approx(change)


def test_for_a_loss_the_worst_group_is_the_highest():
    text = str(fastf1.evaluate(fastf1.count(AFTER, by=BY), metrics="zero_one_loss"))
    assert text.partition("country ")[2].splitlines()[2].split()[:2] == ["fr", "web"]


@pytest.mark.parametrize("by", ["device", ["device", "country"], None])
def test_a_baseline_by_more_columns_serves_for_fewer(by):
    new = fastf1.count(AFTER, by=by)
    results = [fastf1.evaluate(new, baseline=fastf1.count(BEFORE, by=saved)) for saved in (BY, by)]
    assert results[0].to_dict() == results[1].to_dict()
    if by:
        coarser = fastf1.evaluate(fastf1.count(AFTER, by=BY), by=by, baseline=fastf1.count(BEFORE, by=BY))
        assert coarser.to_dict() == results[0].to_dict()


def test_a_baseline_by_fewer_columns_serves_the_slices_that_it_can():
    new, old = fastf1.count(AFTER, by=BY), fastf1.count(BEFORE, by="device")
    result = fastf1.evaluate(new, baseline=old, slices=True)
    assert ["baseline" in group for group in result.to_dict()["groups"]] == [False] * 3 + [True] * 2 + [
        False
    ] * 6
    assert "not saved by 'country'" in str(result) and "not saved by" in "".join(result.render("html"))
    with pytest.raises(ValueError, match="saved by 'country' too"):
        fastf1.evaluate(new, baseline=old, **SLICED)


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("threshold", [None, 0.5])
def test_for_scores_min_support_counts_the_rarer_class(weight, threshold):
    positives = {"rare": 3, "even": 50, "common": 97}
    frame = pd.concat(
        pd.DataFrame({"y_true": np.arange(100) < n, "y_pred": np.linspace(1, 0, 100), "site": site, "w": 1.0})
        for site, n in positives.items()
    )
    options = {"by": "site", "scores": True, "weight": weight, "threshold": threshold}
    for min_support, small in ((3, []), (4, ["common", "rare"])):
        result = fastf1.evaluate_tables(
            frame, require_each_group="roc_auc>0.9", min_support=min_support, **options
        )
        (gate,) = result.to_dict()["requirements"]
        assert [row["key"]["site"] for row in gate.get("too_small", [])] == small
        assert gate["judged"] == 3 - len(small)
    assert "Too small to judge: site='common', site='rare'" in str(result)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_columns_make_a_data_frame(make):
    result = with_intervals()
    frame = pa.table(make(result.to_columns())).to_pandas()
    group = result.to_dict()["groups"][0]
    row = frame.query(
        "scope == 'group' and label == 'country' and by_country == 'de' and metric == 'accuracy'"
    )
    assert row[["value", "baseline", "low", "n_samples"]].to_numpy().tolist() == [
        [
            group["metrics"]["accuracy"],
            group["baseline"]["metrics"]["accuracy"],
            group["intervals"]["accuracy"]["low"],
            group["n_samples"],
        ]
    ]
    recalls = frame.query("scope == 'class' and metric == 'recall'")
    assert recalls["label"].tolist() == NAMES.tolist()
    assert recalls["value"].tolist() == pytest.approx(metrics.recall_score(TRUE, NEW, average=None))


def test_flat_names_are_plain_and_distinct():
    labels = ["a b", "a/b", "a_b", "a.b", "../x", "", "é", "x" * 500, "x" * 501, "a@1"]
    counts = fastf1.count(
        {"y_true": labels, "y_pred": labels, "the key?": labels}, by="the key?", exact_labels=True
    )
    flat = fastf1.evaluate(counts, require="accuracy>=1").to_flat_dict()
    assert all(re.fullmatch(r"[\w-]+(\.[\w-]+)*", name) and len(name) <= 250 for name in flat)
    assert (
        sum(name.endswith(".recall") for name in flat)
        == sum(name.endswith(".accuracy") for name in flat)
        == 10
    )
    assert flat["class.a_b.f1"] == flat["passed"] == 1 and {type(value) for value in flat.values()} == {float}
    flat = sliced().to_flat_dict()
    key = {"country": "fr", "device": "web"}
    assert flat["group.country.fr.device.web.accuracy_baseline"] == pytest.approx(accuracy_of(BEFORE, key))


def test_a_pickle_holds_the_whole_result_and_no_private_name():
    result = with_intervals()
    stored = pickle.dumps(result)
    again = pickle.loads(stored)
    assert (again.to_dict(), str(again), again.failures) == (result.to_dict(), str(result), result.failures)
    assert again._repr_html_() == result._repr_html_()
    assert set(re.findall(rb"fastf1\.\w+", stored)) == {b"fastf1._pickling"}


def test_later_updates_leave_a_result_alone():
    counts = fastf1.Counts().update(TRUE, OLD)
    expected, result = fastf1.evaluate(counts)._repr_html_(), fastf1.evaluate(counts)
    counts.update(TRUE, NEW)
    assert result._repr_html_() == expected


def test_save_takes_its_format_from_the_name_and_spares_data():
    result = sliced()
    for name in ("a.json", "a.csv", "a.md", "a.html") * 2:
        result.save(name)
        assert Path(name).read_bytes().decode() == "".join(result.render(name[2:]))
    AFTER.to_csv("rows.csv")
    with pytest.raises(ValueError, match="is no report"):
        result.save("rows.csv")
    assert len(pd.read_csv("rows.csv")) == ROWS


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"slices": True}, "`slices=True` needs counts that were made with `by=`"),
        ({"by": "site"}, "by no column"),
        ({"require": 0.9}, "not a condition"),
        ({"baseline": 0.9}, "baseline=0.9 is not valid"),
        ({"allow_unmatched": True}, "needs a requirement"),
        ({"min_support": -1}, "from 0 up"),
        ({"zero_division": 2}, "zero_division"),
        ({"interval": "yes"}, "True or False"),
        ({"interval": True, "n_resamples": 5}, "from 100 up"),
        ({"threshold": 0.5}, "hold no scores"),
    ],
)
def test_options_that_cannot_work(options, message):
    with pytest.raises(ValueError, match=message):
        fastf1.evaluate(fastf1.count(AFTER), **options)


def test_merge_holds_few_shards_at_a_time(monkeypatch):
    monkeypatch.setattr("fastf1._io.saved.MIN_BATCH_BYTES", 1 << 17)
    shard = fastf1.Counts(pairs=False).update(np.arange(5000), np.arange(5000))
    for index in range(100):
        shard.save(f"{index}.counts")
    fastf1.Counts().update(["1", "other"], ["1", "1"]).save("last.counts")
    fastf1.merge("1.counts")
    tracemalloc.start()
    total = fastf1.merge("*.counts")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30 * Path("0.counts").stat().st_size
    assert (total.n_samples, total.tp[total.labels == "1"].item()) == (500_002, 101)


@pytest.mark.parametrize(
    ("key", "shown"),
    [("a", "a"), (b"a", "a"), (7, 7), (1.5, 1.5), (True, True), (datetime.date(2026, 1, 2), "2026-01-02")],
)
def test_a_missing_key_is_a_group_in_every_format(key, shown):
    counts = fastf1.count(
        pa.table({"y_true": [1, 0, 1], "y_pred": [1, 0, 0], "k": [key, None, None]}), by="k"
    )
    result = fastf1.evaluate(counts, baseline=counts, require_each_group="accuracy>=baseline")
    assert result.passed and [group["key"]["k"] for group in result.to_dict()["groups"]] == [shown, None]
    assert all("(missing)" in "".join(result.render(form)) for form in ("text", "md", "html"))
    assert '"group","","accuracy",0.5,""' in "".join(result.render("csv"))
    assert pa.table(result.to_columns())["by_k"].drop_null().unique().to_pylist() == [shown]
    assert 0.5 in [value for name, value in result.to_flat_dict().items() if name.startswith("group.k.")]


@pytest.mark.parametrize("kind", ["multilabel", "spans"])
def test_classes_have_intervals_on_the_page(kind):
    true, pred = ([[f"B-{label}", "O"] for label in side] for side in (TRUE, OLD))
    options = {kind: True, "exact_labels": True, "interval": True, "n_resamples": 100}
    text = "".join(fastf1.evaluate_tables({"y_true": true, "y_pred": pred}, **options).render("md"))
    assert len(re.findall(r"0\.\d+ to 0\.\d+", text.partition("by class")[2])) == 3


def test_a_type_with_no_plan_gets_a_report_baselines_and_gates():
    old, new = (
        {"y_true": [0, 0, 0, 0], "y_pred": pred, "site": ["n", "n", "s", "s"]}
        for pred in ([4, 4, 1, 1], [0, 0, 2, 3])
    )
    gates = {"require": "mean_distance<baseline", "require_each_group": "mean_distance<=baseline+1"}
    with toy.registered():
        first = fastf1.evaluate_tables(old, distances=True, by="site", save="old.counts")
        result = fastf1.evaluate_tables(
            new, distances=True, by="site", baseline="old.counts", plot="a.png", **gates
        )
        assert first.to_dict()["metrics"] == {"mean_distance": 2.5}
        assert result.failures == [
            "mean_distance<=baseline+1.0 fails in 1 of 2 groups: site='s' (2.5, against 1)."
        ]
        assert ["mean_distance", "1.2500", "2.5000", "-1.2500", "better"] in map(
            str.split, str(result).splitlines()
        )
        assert all("1.2500" in "".join(result.render(form)) for form in ("html", "md"))


def test_neither_the_report_nor_the_command_knows_a_count_type():
    package = Path(fastf1.__file__).parent
    known = {name for name in fastf1.__all__ if name.endswith("Counts")} - {"GroupedCounts"}
    selectors = {each.selector.keyword for each in COUNT_TYPES if each.selector}
    for path in (*package.glob("_report/*.py"), *package.glob("_cli/*.py")):
        nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
        assert known.isdisjoint(node.name for node in nodes if isinstance(node, ast.alias)), path
        assert selectors.isdisjoint(node.value for node in nodes if isinstance(node, ast.Constant)), path
        for node in nodes:
            if path.parent.name == "_cli" and isinstance(node, ast.ImportFrom) and node.level == 2:
                is_work = node.module.startswith(("_report", "_io", "_decisions"))
                assert not is_work or {alias.name for alias in node.names} <= {*fastf1.__all__}, path
