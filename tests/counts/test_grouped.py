"""Groups are scored together, and must give what each gives alone."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from plain import noisy_indicators, noisy_labels
from sklearn import metrics

import fastf1
from fastf1._counts.grouped.keys import split_rows
from fastf1._counts.grouped.store import GroupList
from fastf1._counts.resampling import Bootstrap
from fastf1._inputs.containers import as_keys

pytestmark = pytest.mark.filterwarnings("ignore::fastf1.UndefinedMetricWarning")

AVERAGES = [
    f"{ratio}_{average}" for ratio in ("precision", "f1") for average in ("macro", "weighted", "micro")
]


def frame_of(rows, classes, groups):
    rng = np.random.default_rng(0)
    true, pred = noisy_labels(rows, classes)
    keys = {"site": (rng.random(rows) ** 4 * groups).astype(int), "user": rng.integers(0, 40, rows)}
    return pd.DataFrame({"y_true": true, "y_pred": pred, "w": rng.integers(0, 4, rows) / 2, **keys})


def as_list(groups):
    return fastf1.GroupedCounts._of(groups._by, groups._store.as_list())


@pytest.mark.parametrize("classes", [2, 5, 40])
@pytest.mark.parametrize("labels", [None, "true", "predicted", [1, 0], [1, 3, 99]])
@pytest.mark.parametrize(("weight", "ignore", "fill"), [(None, None, 0), ("w", None, 1), (None, 0, np.nan)])
def test_averages_are_those_of_each_group(monkeypatch, classes, labels, weight, ignore, fill):
    monkeypatch.setattr("fastf1._counts.single_label.groups.CHUNK_CELLS", 50)
    groups = fastf1.count(frame_of(600, classes, 30), weight=weight, by="site", ignore=ignore)
    options = {"labels": labels, "zero_division": fill}
    together, listed = groups.scores(AVERAGES, **options), as_list(groups).scores(AVERAGES, **options)
    for row, counts in enumerate(groups.values()):
        only_ignored = labels == "predicted" and set(counts.labels[counts.tp + counts.fp > 0]) == {ignore}
        if counts.support.sum() and not only_ignored:
            for scores in (together, listed):
                found = {name: scores[name][row] for name in AVERAGES}
                assert found == pytest.approx(counts.scores(AVERAGES, **options), nan_ok=True)
                assert (scores["n_samples"][row], scores["support"][row]) == (
                    counts.n_samples,
                    counts.support.sum(),
                )


@pytest.mark.parametrize("store", [lambda groups: groups, as_list])
def test_excluded_labels_leave_the_classes_that_occur(store):
    frame = frame_of(400, 6, 60)
    frame.loc[len(frame)] = [0, 0, 1, 99, 0]
    scores = store(fastf1.count(frame, by="site")).scores(AVERAGES, exclude_labels=[0], zero_division=0)
    for row, (_, own) in enumerate(frame.groupby("site")):
        labels = sorted({*own["y_true"], *own["y_pred"]} - {0})
        for average in ("macro", "weighted", "micro"):
            options = {"labels": labels, "average": average, "zero_division": 0}
            expected = metrics.f1_score(own["y_true"], own["y_pred"], **options) if labels else np.nan
            assert scores[f"f1_{average}"][row] == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("clusters", [None, "user"])
def test_each_group_has_its_own_interval(clusters):
    frame = frame_of(6000, 3, 2)
    frame.loc[len(frame)] = [0, 0, 1, 7, 0]
    groups = fastf1.count(frame, by=["user", "site"] if clusters else "site")
    with pytest.warns(UserWarning, match="In 1 of 3 groups") as caught:
        scores = groups.scores("f1_macro", confidence=0.9, n_resamples=200, clusters=clusters)
    assert len(caught) == 1
    assert scores["site"].tolist() == [0, 1, 7]
    assert scores["f1_macro_trusted"].tolist() == [True, True, False]
    assert np.isnan(scores["f1_macro_low"][2])
    for site in (0, 1):
        alone = fastf1.count(frame[frame["site"] == site], by=clusters).interval("f1_macro", 0.9, 200)
        assert (scores["f1_macro_low"][site], scores["f1_macro_high"][site]) == pytest.approx(
            (alone.low, alone.high)
        )


@pytest.mark.parametrize("metric", ["f1_macro", "recall_weighted", "matthews_corrcoef"])
def test_both_stores_resample_clusters_alike(metric):
    groups = fastf1.count(frame_of(2000, 3, 2), by="user")
    first, second = (own.interval(metric, n_resamples=100) for own in (groups, as_list(groups)))
    assert (second.estimate, second.low, second.high) == pytest.approx(
        (first.estimate, first.low, first.high)
    )


def test_many_shards_add_up_in_either_store(monkeypatch):
    monkeypatch.setattr("fastf1._counts.grouped.counts.MAX_UNMERGED", 10_000)
    frame = frame_of(3000, 4, 500)
    shards = [fastf1.count(frame[start : start + 50], by=["site", "user"]) for start in range(0, 3050, 50)]
    whole = fastf1.count(frame, by="site").scores(AVERAGES)
    for parts in (shards, [*shards[:-3], as_list(shards[-3]), *shards[-2:]]):
        summed = sum(parts).total(by="site").scores(AVERAGES)
        pd.testing.assert_frame_equal(pd.DataFrame(summed), pd.DataFrame(whole))
    assert shards[0].total().n_samples == 50


def multilabel_groups(true, pred, sites):
    keys, order, bounds = split_rows([as_keys(sites, "site")])
    parts = [fastf1.MultilabelCounts().update(true[own], pred[own]) for own in np.split(order, bounds[1:-1])]
    return fastf1.GroupedCounts._of(
        "site", GroupList.of(keys, [part._record() for part in parts], fastf1.MultilabelCounts()._record())
    )


def test_groups_of_another_type_score_add_and_save(tmp_path):
    (true, pred), sites = noisy_indicators(300, 5), np.array(["s", "n", "w"] * 100)
    halves = [multilabel_groups(true[own], pred[own], sites[own]) for own in (slice(2), slice(2, None))]
    sum(halves).save(tmp_path / "a.counts")
    groups = pickle.loads(pickle.dumps(fastf1.load(tmp_path / "a.counts")))
    groups["n"].update(true, pred)  # a copy
    scores = groups.scores(["f1_samples", "f1_macro"], zero_division=0)
    assert (list(groups), scores["n_samples"].tolist()) == (["n", "s", "w"], [100] * 3)
    for average in ("samples", "macro"):
        assert scores[f"f1_{average}"].tolist() == pytest.approx(
            [
                metrics.f1_score(true[sites == s], pred[sites == s], average=average, zero_division=0)
                for s in "nsw"
            ]
        )
    assert groups.total().tp.tolist() == (true & pred).sum(axis=0).tolist()
    with pytest.raises(ValueError, match="one label a sample"):
        groups.scores("matthews_corrcoef")


def test_groups_that_do_not_belong_together():
    table = {"y_true": [1], "y_pred": [1], "site": ["n"]}
    groups = fastf1.count(table, by="site")
    for other, message in [
        (fastf1.count(table | {"site": [1]}, by="site"), "different kinds"),
        (fastf1.count(table | {"y_true": ["a"], "y_pred": ["a"]}, by="site"), "different kinds"),
        (fastf1.count(table, by="site", ignore=5), "ignore"),
        (multilabel_groups(*noisy_indicators(1, 3), ["n"]), "groups of MultilabelCounts"),
    ]:
        for own in (groups, as_list(groups)):
            with pytest.raises(ValueError, match=message):
                own + other


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metrics": "accuracy", "labels": [1]}, "no meaning for accuracy"),
        ({"labels": ["a"]}, "different kinds"),
        ({"confidence": 0.95}, "needs clusters"),
        ({"confidence": 95, "clusters": "user"}, "confidence"),
        ({"clusters": "day"}, "key columns"),
    ],
)
def test_bad_options(options, message):
    groups = fastf1.count(frame_of(50, 3, 2), weight="w", by=["site", "user"])
    with warnings.catch_warnings(), pytest.raises(ValueError, match=message):
        warnings.simplefilter("ignore")
        groups.scores(**options)


def tasks_of(rows):
    rng = np.random.default_rng(1)
    binary, (true, pred) = rng.integers(0, 2, rows), noisy_indicators(rows, 4)
    sets = [[np.flatnonzero(row).tolist() for row in side] for side in (true, pred)]
    rankings = np.argsort(rng.random((rows, 4)), axis=1).tolist()
    return {
        "roc_auc": (binary, rng.random(rows) + 0.4 * binary, {"scores": True}),
        "average_precision": (binary, rng.random(rows) + 0.4 * binary, {"scores": True}),
        "f1_samples": (*sets, {"multilabel": True}),
        "hamming_loss": (*sets, {"multilabel": True}),
        "f1_macro": (*sets, {"multilabel": True}),
        "ndcg@2": (sets[0], rankings, {"top_k": 3}),
    }


@pytest.mark.parametrize("metric", tasks_of(1))
def test_clusters_of_every_type_resample_as_their_sums_do(metric):
    true, pred, options = tasks_of(3000)[metric]
    table = pd.DataFrame({"y_true": true, "y_pred": pred, "user": np.arange(3000) % 31})
    groups = fastf1.count(table.assign(w=np.arange(3000) % 3 + 0.5), weight="w", by="user", **options)
    parts, bootstrap = list(groups.values()), Bootstrap(0.95, 100, 0)

    def summed(drawn):
        return np.array([sum(np.repeat(parts, row).tolist()).score(metric) for row in drawn])

    estimate = groups.total().score(metric)
    expected = bootstrap.limits(estimate, bootstrap.resample(np.ones(31, np.int64), summed), (0, 1))
    found = groups.interval(metric, n_resamples=100)
    assert (found.estimate, found.trusted) == (estimate, True)
    assert (found.low, found.high) == pytest.approx(expected, abs=1e-4 if "scores" in options else 1e-12)


def test_no_groups():
    groups = fastf1.count({"y_true": [], "y_pred": [], "site": []}, by="site")
    for own in (groups, as_list(groups), groups + groups, pickle.loads(pickle.dumps(groups))):
        assert {len(column) for column in own.scores(AVERAGES, confidence=0.9).values()} == {0}


def test_text_keys_of_files_and_shards_are_those_of_the_frame(tmp_path):
    frame = frame_of(1200, 3, 2)
    frame["user"] = np.array(["b", "a", "é", "🐔", "\uffee", "a" * 20, "a" * 19 + "b", "Z"])[
        frame["user"] % 8
    ]
    frame["site"] = frame["site"].map({0: "south", 1: "north"})
    parts = [
        frame[start : start + 100].query(f"user != '{'ab'[start // 100 % 2]}'")
        for start in range(0, 1200, 100)
    ]
    for number, part in enumerate(parts):
        part.to_parquet(tmp_path / f"{number}.parquet", use_dictionary=number % 2 == 0)
    by = ["user", "site"]
    expected = pd.DataFrame(fastf1.count(pd.concat(parts), by=by).scores())
    for groups in (fastf1.count(tmp_path, by=by), sum(fastf1.count(part, by=by) for part in parts)):
        pd.testing.assert_frame_equal(pd.DataFrame(groups.scores()), expected)
    frame.assign(user=1).to_parquet(tmp_path / "numbers.parquet")
    with pytest.raises(ValueError, match="text in only some"):
        fastf1.count(tmp_path, by=by)
