"""A store that holds all groups in a few arrays must match a list of records that were counted one by one."""

import pickle
import warnings

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn import metrics

import fastf1
from fastf1._counts.grouped.store import GroupList
from fastf1._engine.tuples import CodedRows, count_tuples
from fastf1._inputs.containers import as_keys

pytestmark = [
    pytest.mark.filterwarnings("ignore::fastf1.UndefinedMetricWarning"),
    pytest.mark.filterwarnings("ignore:.*trusted"),
]

ROWS = 300
OF_SCORES = ["roc_auc", "average_precision", "log_loss", "brier_score", "calibration_error"]
OF_CLASSES = ["f1_macro", "precision_micro", "recall_weighted"]
OF_SETS = [*OF_CLASSES, "f1_samples", "accuracy", "hamming_loss"]
OF_RANKS = ["precision@2", "recall@3", "ndcg@3", "mrr@3", "map@2"]
GAINS = fastf1.inverse_propensity([[0, 1], [1], [1, 2], [3]])


def sets(rng, most=3):
    return [rng.permutation(7)[: rng.integers(most + 1)].tolist() for _ in range(ROWS)]


def words(rows):
    return [[f"w{9 - label}" for label in row] for row in rows]


def binary(rng, scores):
    return rng.integers(0, 2, ROWS), scores


def sentences(rng):
    lengths, tags = rng.integers(0, 5, ROWS), ["O", "O", "O", "B-A", "I-A", "B-B", "I-C"]
    return [[rng.choice(tags, length).tolist() for length in lengths] for _ in range(2)]


def matrix(rng):
    return (rng.random((ROWS, 4)) < [0.5, 0.2, 0.05, 0]).astype(int).tolist()


# The two columns, the options of count, and the metrics.
TYPES = {
    "scores": (lambda r: binary(r, r.random(ROWS).round(1).astype(np.float32)), {"scores": True}, OF_SCORES),
    "logits": (
        lambda r: binary(r, r.normal(size=ROWS).round(1)),
        {"scores": True, "logits": True},
        OF_SCORES,
    ),
    "rounded": (lambda r: binary(r, r.random(ROWS)), {"scores": True, "decimals": 1}, OF_SCORES),
    "named": (
        lambda r: (r.choice(["fraud", "ok", "?"], ROWS), r.random(ROWS)),
        {"scores": True, "pos_label": "fraud", "ignore": "?"},
        OF_SCORES,
    ),
    "sets": (lambda r: (sets(r), sets(r)), {"multilabel": True}, OF_SETS),
    "words": (lambda r: (words(sets(r)), words(sets(r))), {"multilabel": True}, OF_SETS),
    "chosen": (lambda r: (sets(r), sets(r)), {"multilabel": True, "labels": [5, 1, 9]}, OF_SETS),
    "matrix": (lambda r: (matrix(r), matrix(r)), {"multilabel": True, "classes": list("dbca")}, OF_SETS),
    "spans": (sentences, {"spans": True}, OF_CLASSES),
    "ranks": (lambda r: (sets(r), sets(r, 5)), {"top_k": 3}, OF_RANKS),
    "tied": (
        lambda r: (sets(r), r.random((ROWS, 7)).round(1).tolist()),
        {"top_k": 3, "scores": True, "inverse_propensity": GAINS},
        [*OF_RANKS, "psp@3"],
    ),
}


@pytest.fixture(params=TYPES)
def kind(request):
    return request.param


def table_of(kind):
    rng = np.random.default_rng(0)
    true, pred = TYPES[kind][0](rng)
    keys = {"site": (rng.random(ROWS) ** 5 * 20).astype(int), "user": rng.choice(list("abc"), ROWS)}
    return pa.table({"y_true": true, "y_pred": pred, "w": rng.integers(0, 4, ROWS) / 2, **keys})


def count(kind, table, **options):
    return fastf1.count(table, **TYPES[kind][1], **options)


def one_by_one(kind, table, **options):
    sites = table["site"].to_numpy()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fastf1._counts.tasks.base.MAX_ROWS_TO_COUNT_TOGETHER", 0)
        if TYPES[kind][2] is not OF_SCORES:
            return count(kind, table, by="site", **options)
    keys = np.unique(sites)
    records = [count(kind, table.filter(sites == key), **options)._record() for key in keys]
    return fastf1.GroupedCounts._of("site", GroupList.of([keys], records, records[0].empty()))


def assert_same_scores(found, expected, names, **options):
    """And the same warnings."""
    tables, messages = [], []
    for groups in (found, expected):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            tables.append(groups.scores(names, **options))
        messages.append([str(warning.message) for warning in caught])
    assert (list(tables[0]), messages[0]) == (list(tables[1]), messages[1])
    for name, column in tables[0].items():
        np.testing.assert_allclose(column, tables[1][name], atol=1e-12, err_msg=name)


@pytest.mark.parametrize("weight", [None, "w"])
def test_a_store_gives_what_the_list_gives(monkeypatch, kind, weight):
    for name in ("tasks.base.SLICE_ROWS", "multilabel.groups.CHUNK_CELLS"):
        monkeypatch.setattr(f"fastf1._counts.{name}", 70)
    monkeypatch.setattr("fastf1._counts.thresholds.groups.CHUNK_GROUPS", 7)
    table, names = table_of(kind), TYPES[kind][2]
    groups, listed = count(kind, table, by="site", weight=weight), one_by_one(kind, table, weight=weight)
    assert (type(groups._store) is GroupList, type(listed._store)) == (False, GroupList)
    for fill in ("warn", 1, np.nan):
        assert_same_scores(groups, listed, names, zero_division=fill)
    assert_same_scores(fastf1.GroupedCounts._of("site", groups._store.as_list()), listed, names)
    assert groups.total().scores(names) == pytest.approx(listed.total().scores(names))
    for name in names:
        ours, theirs = (each.interval(name, n_resamples=100) for each in (groups, listed))
        assert (ours.low, ours.high) == pytest.approx((theirs.low, theirs.high)), name


@pytest.mark.parametrize("kind", ["sets", "chosen", "matrix", "spans"])
def test_classes_are_chosen_as_in_the_list(kind):
    table = table_of(kind)
    groups, listed = count(kind, table, by="site"), one_by_one(kind, table)
    first, second = groups.total().labels.tolist()[:2]
    for labels in (None, "true", "predicted", [second, first]):
        for excluded in (None, [first]):
            assert_same_scores(groups, listed, OF_CLASSES, labels=labels, exclude_labels=excluded)


def test_shards_add_up_regroup_and_load(kind, tmp_path):
    table, names = table_of(kind), TYPES[kind][2]
    shards = [count(kind, table[start : start + 100], by=["user", "site"]) for start in range(0, ROWS, 100)]
    listed = one_by_one(kind, table)
    assert type(sum(shards).total(by="site")._store) is type(shards[0]._store)
    assert_same_scores(sum(shards).total(by="site"), listed, names)

    shards[0].save(tmp_path / "a.counts")
    as_list = shards[1]._holding(["user", "site"], shards[1]._store.as_list())  # as earlier releases saved
    mixed = fastf1.load(tmp_path / "a.counts") + pickle.loads(pickle.dumps(as_list)) + shards[2]
    assert_same_scores(mixed.total(by="site"), listed, names)


@pytest.mark.parametrize("kind", ["scores", "sets", "words", "matrix", "spans", "ranks"])
def test_each_group_keeps_what_its_own_interval_needs(kind):
    table, name = table_of(kind), TYPES[kind][2][0]
    groups, listed = (
        count(kind, table[:170], by="site") + count(kind, table[170:], by="site"),
        one_by_one(kind, table),
    )
    assert_same_scores(groups, listed, name, confidence=0.9, n_resamples=100)
    ours, theirs = (each.total().interval(name, n_resamples=100) for each in (groups, listed))
    assert (ours.low, ours.high) == pytest.approx((theirs.low, theirs.high))


def test_each_group_has_its_own_illegal_transitions():
    table = table_of("spans")
    groups, listed = count("spans", table, by="site"), one_by_one("spans", table)
    found, expected = (
        [counts.illegal_transitions(side) for counts in each.values() for side in ("y_true", "y_pred")]
        for each in (groups, listed)
    )
    assert found == expected
    assert any(found)


@pytest.mark.parametrize("kind", ["scores", "named"])
@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("threshold", [0.3, 2])
def test_a_threshold_gives_one_table_of_labels(kind, weight, threshold, tmp_path):
    table = table_of(kind)
    count(kind, table, by="site", weight=weight).at(threshold).save(tmp_path / "a.counts")
    groups, listed = fastf1.load(tmp_path / "a.counts"), one_by_one(kind, table, weight=weight).at(threshold)
    assert type(groups._store) is not GroupList
    assert_same_scores(groups, listed, [*OF_CLASSES, "accuracy"], zero_division=0)


@pytest.mark.parametrize("scale", [1, 1e-170, 1e170])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_areas_of_groups_equal_scikit_learn(scale, dtype):
    rng = np.random.default_rng(1)
    scores = rng.normal(size=3000).round(2).astype(dtype)  # which has -0.0 beside 0.0
    true, site, weights = rng.integers(0, 2, 3000), rng.integers(0, 5, 3000), rng.random(3000)
    table = {"y_true": true, "y_pred": scores, "site": site, "w": weights * scale}
    found = fastf1.count(table, by="site", scores=True, weight="w").scores(OF_SCORES[:2])
    for name in OF_SCORES[:2]:
        score = getattr(metrics, f"{name}_score")
        expected = [
            score(true[rows], scores[rows], sample_weight=weights[rows]) for rows in site == np.c_[:5]
        ]
        assert found[name] == pytest.approx(expected)


@pytest.mark.parametrize("name", ["bounds", "class_rows", "codes_0", "scores"])
def test_damaged_groups_of_scores_are_refused(name, tmp_path):
    groups = count("scores", table_of("scores"), by="site")
    saved = groups._fields()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fastf1.GroupedCounts, "_fields", lambda *_: {**saved, name: saved[name][..., ::-1]})
        groups.save(tmp_path / "a.counts")
    with pytest.raises(ValueError, match="damaged"):
        fastf1.load(tmp_path / "a.counts")


@pytest.mark.parametrize("spread", [1, 10**15])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_keys", [1, 4, 8])  # whose words take 32 bits, 64, and more
def test_sorted_rows_are_counted_as_hashed_ones(monkeypatch, spread, weighted, n_keys):
    monkeypatch.setattr("fastf1._engine.records.CACHED_VALUES", 64)
    rng = np.random.default_rng(2)
    rows = np.vstack([rng.integers(-200, 200, (n_keys, 500)) * spread, rng.integers(0, 3, (2, 500))])
    rows, weights = np.hstack([rows, rows[:, :99]]), rng.random(599) if weighted else None
    parts = [
        CodedRows.of([as_keys(c, "key") for c in rows[:, part]], weights[part] if weighted else None)
        for part in (slice(200), slice(200, None))
    ]
    found, expected = (
        CodedRows.join(parts).counted(),
        count_tuples([as_keys(c, "key") for c in rows], weights),
    )
    np.testing.assert_array_equal([*found.values(), found.rows], [*expected.values(), expected.rows])
    np.testing.assert_allclose(found.counts, expected.counts)


@pytest.mark.parametrize("max_uncounted", [0, 150, 10**6])
@pytest.mark.parametrize("spell", [int, "user{}".format])
def test_files_of_many_groups_are_counted_in_any_way(monkeypatch, tmp_path, max_uncounted, spell):
    rng = np.random.default_rng(3)
    for part in range(3):
        keys = [spell(key) if key else None for key in rng.integers(0, 90, 100).tolist()]
        columns = {"key": keys, "y_true": rng.integers(0, 4, 100), "y_pred": rng.integers(0, 4, 100)}
        pq.write_table(pa.table(columns), tmp_path / f"{part}.parquet")
    expected = fastf1.count(tmp_path, by="key")
    monkeypatch.setattr("fastf1._engine.tuples.MIN_PROBED_ROWS", 1)
    monkeypatch.setattr("fastf1._counts.single_label.tally.MAX_UNCOUNTED_ROWS", max_uncounted)
    monkeypatch.setattr("fastf1._engine.tuples.MIN_GROWTH", 1)
    groups = fastf1.count(tmp_path, by="key")
    assert list(groups) == list(expected)
    assert groups.scores()["f1_macro"].tolist() == expected.scores()["f1_macro"].tolist()
