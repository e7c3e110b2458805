"""Dask and Spark, started here on 127.0.0.1."""

import datetime
import os
import signal
import time
import warnings
from decimal import Decimal

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from distributed import Client, LocalCluster
from plain import cells, cells_of, noisy_labels

import fastf1

# The engines leave sockets for the garbage collector, and warn of each other's versions.
pytestmark = pytest.mark.filterwarnings("ignore")

TRUE, PRED = noisy_labels(6000, 30)
FRAME = pd.DataFrame(
    {"y_true": TRUE.astype(str), "y_pred": PRED.astype(str), "w": TRUE % 4 / 2, "a.`b": PRED % 3}
)


def assert_counts_of_frame(table):
    assert cells_of(fastf1.count(table)) == cells(FRAME["y_true"], FRAME["y_pred"])
    found, expected = (fastf1.count(each, weight="w", by="a.`b") for each in (table, FRAME))
    assert {key: (cells_of(c), c.n_samples) for key, c in found.items()} == {
        key: (cells_of(c), c.n_samples) for key, c in expected.items()
    }


TRUTH = FRAME.drop(columns="y_pred").assign(doc=FRAME.index // 9, line=(FRAME.index % 9).astype(str))[:5990]
# Ids are missing, extra and repeated, and stored as other types than in the truth.
GUESSES = (
    FRAME[["y_pred"]]
    .assign(doc=(FRAME.index // 9).astype(str), line=FRAME.index % 9)[7:]
    .iloc[::-1]
    .pipe(lambda rows: pd.concat([rows, rows[100:103].assign(y_pred="again")], ignore_index=True))
)
SCORES = pd.DataFrame(
    {"y_true": TRUE % 2, "y_pred": (PRED / 30).astype("f4"), "w": TRUE % 4 / 2, "g": PRED % 3}
)
LOGITS = np.random.default_rng(0).integers(0, 9, (6000, 4)) / 2  # with ties


def assert_joins_as_frames_do(distribute):
    def outcome(table, truth, **options):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            groups = fastf1.count(table, weight="w", by="a.`b", truth=truth, on=["doc", "line"], **options)
        findings = [
            str(warning.message) for warning in caught if str(warning.message).startswith("The table")
        ]
        return {key: cells_of(counts) for key, counts in groups.items()}, findings

    table, truth = distribute(GUESSES), distribute(TRUTH)
    for options, n_findings in (
        ({"repeated": "first", "missing": "drop"}, 3),
        ({"repeated": "last", "missing_as": "none"}, 2),
    ):
        expected = outcome(GUESSES, TRUTH, extra="drop", **options)
        assert outcome(table, truth, extra="drop", **options) == expected and len(expected[1]) == n_findings
    with pytest.raises(ValueError, match="The table has repeated rows for 3 ids"):
        outcome(table, truth)


def assert_scores_as_frames_do(table):
    for options in ({}, {"weight": "w", "ignore": 7}, {"decimals": 1}):
        found, expected = (fastf1.count(each, scores=True, by="g", **options) for each in (table, SCORES))
        assert [(own.n_samples, own.score("roc_auc")) for own in found.values()] == [
            (own.n_samples, pytest.approx(own.score("roc_auc"))) for own in expected.values()
        ]
    assert cells_of(fastf1.count(table, scores=True, threshold=0.7)) == cells(TRUE % 2, PRED >= 21)


def outcome_of(table, metric, **options):
    counts = fastf1.count(table, **options)
    groups = counts if "by" in options else {None: counts}
    return {key: (each.n_samples, round(each.score(metric), 9)) for key, each in groups.items()}


PAIR = {"y_true": [0, 1, 1, 0], "id": range(4)}
# The table, the options, and the outcome: the rows and the accuracy of each group, or the words of an error.
CASES = {
    "null keys": (
        {**PAIR, "y_pred": [0, 1, 0, 0], "g": ["a", None, None, "a"]},
        {"by": "g"},
        {"a": (2, 1), None: (2, 0.5)},
    ),
    "dates": (
        {
            "y_true": [datetime.date(2020, 1, 1)] * 2,
            "y_pred": [datetime.date(2020, 1, day) for day in (1, 2)],
        },
        {},
        {None: (2, 0.5)},
    ),
    "decimals": ({**PAIR, "y_pred": [Decimal(label) for label in (0, 1, 1, 1)]}, {}, {None: (4, 0.75)}),
    "a decimal score at the threshold": (
        {**PAIR, "y_pred": [Decimal(score) for score in ("0.799999", "0.8", "0.8", "0")]},
        {"scores": True, "threshold": 0.8},
        {None: (4, 1)},
    ),
    "null predictions": ({**PAIR, "y_pred": [0, None, None, 0]}, {"missing_as": 0}, {None: (4, 0.5)}),
    "a label in another case": ({"y_true": ["dog", "cat"], "y_pred": ["Dog", "cat"]}, {}, "exact_labels"),
    "both cases true": ({"y_true": ["a", "A"], "y_pred": ["A", "A"]}, {}, {None: (2, 0.5)}),
    "scores for labels": ({**PAIR, "y_pred": [0, 0.9, 1, 0]}, {}, "`scores=True`"),
    "a field": (
        {"doc": [{"label": 0}, {"label": 1}], "y_pred": [1, 1]},
        {"true": "doc.label"},
        {None: (2, 0.5)},
    ),
    "padding": ({"y_true": [0, 1, -100], "y_pred": [0, 1, 1]}, {}, "ignore"),
    "an infinite score": ({**PAIR, "y_pred": [0, 0.9, np.inf, 0]}, {"scores": True}, "finite"),
    "an infinite score past a threshold": (
        {**PAIR, "y_pred": [0, 0.9, np.inf, 0]},
        {"scores": True, "threshold": 0.5},
        "finite",
    ),
    "huge scores": ({"y_true": [0, 1], "y_pred": [2**53, 2**53 + 1]}, {"scores": True}, "float64 may round"),
    "masked scores": (
        {"y_true": [1, 0], "y_pred": [[-np.inf, -5.0], [np.inf, 2.0]]},
        {"scores": True},
        {None: (2, 1)},
    ),
    "all scores masked": (
        {"y_true": [1, 0], "y_pred": [[1.0, 2.0], [-np.inf] * 2]},
        {"scores": True},
        "-inf",
    ),
    "NaN among scores": ({"y_true": [1, 0], "y_pred": [[1.0, 2.0], [np.nan, 2]]}, {"scores": True}, "NaN"),
    "a null list of scores": (
        {"y_true": [1, 0], "y_pred": [[1.0, 2.0], None]},
        {"scores": True, "classes": [0, 1], "missing_as": 0},
        {None: (2, 1)},
    ),
    "lists of one score": (
        {**PAIR, "y_pred": [[0.1], [0.9], [0.2], [0.3]]},
        {"scores": True, "threshold": 0.5},
        {None: (4, 0.75)},
    ),
}
each_case = pytest.mark.parametrize("case", CASES)


def assert_case(case, distribute):
    columns, options, expected = CASES[case]
    for table in (pa.table(columns), distribute(pa.table(columns))):
        if isinstance(expected, str):
            with pytest.raises(ValueError, match=expected):
                fastf1.count(table, **options)
        else:
            assert outcome_of(table, "accuracy", **options) == expected


def assert_stand_ins_have_the_type_of_the_predictions(distribute):
    """Most partitions of the join have no prediction to tell that type by."""
    truth = distribute(pa.table({"id": range(10), "y_true": [True, False] * 5}))
    table = distribute(pa.table({"id": [0, 2], "y_pred": [True, False], "score": [0.9, 0.8]}))
    joined = {"truth": truth, "on": "id"}
    with pytest.raises(ValueError, match="missing_as"):
        fastf1.count(table, missing_as=-1, **joined)
    assert outcome_of(table, "accuracy", missing_as=False, **joined) == {None: (10, 0.6)}
    assert outcome_of(table, "roc_auc", pred="score", scores=True, missing_as=0, **joined) == {
        None: (10, 0.7)
    }


def to_dask(table):
    return dd.from_pandas(table.to_pandas(types_mapper=pd.ArrowDtype), chunksize=1)


@pytest.fixture(scope="module")
def _cluster():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster):
        yield


@pytest.mark.usefixtures("_cluster")
class TestDask:
    def test_frames(self):
        assert_counts_of_frame(dd.from_pandas(FRAME, npartitions=70))

    def test_joins(self):
        assert_joins_as_frames_do(
            lambda frame: dd.from_pandas(frame.reset_index(drop=True), npartitions=len(frame) % 7)
        )
        with pytest.raises(ValueError, match="`on=` to join them"):
            fastf1.count(dd.from_pandas(GUESSES), truth=TRUTH)

    @each_case
    def test_cases(self, case):
        assert_case(case, to_dask)

    def test_stand_ins(self):
        assert_stand_ins_have_the_type_of_the_predictions(to_dask)

    def test_a_pandas_truth_keeps_its_order_its_objects_and_its_index(self):
        table = pd.DataFrame({"id": [1, 2], "y_pred": [0, 1]})
        truth = pd.DataFrame({"id": [1, 1, 2], "y_true": [0, 1, 1]}, index=[5, 3, 4], dtype=object)
        for rows, known in ((table, truth), (table.set_index("id"), truth.set_index("id"))):
            counts = fastf1.count(dd.from_pandas(rows, 2), truth=known, on="id", repeated="first")
            assert cells_of(counts) == cells([0, 1], [0, 1])

    def test_scores(self):
        assert_scores_as_frames_do(dd.from_pandas(SCORES, npartitions=5))
        arrays = {"y_true": da.from_array(TRUE % 4, 700), "y_pred": da.from_array(LOGITS, (1000, 2))}
        assert cells_of(fastf1.count(arrays, scores=True)) == cells(TRUE % 4, LOGITS.argmax(1))

    @pytest.mark.parametrize(
        "options", [{"multilabel": True, "exact_labels": True}, {"top_k": 2}, {"spans": True}]
    )
    def test_lists(self, options, tmp_path):
        tags = np.array(["O", "B-A", "I-A", "B-B"])
        true, pred = (tags[np.argsort(own)[:, :3]].tolist() for own in (LOGITS, LOGITS[::-1]))
        frame = pd.DataFrame({"id": FRAME.index, "y_true": true, "y_pred": pred})
        frame.to_parquet(tmp_path / "lists.parquet", row_group_size=1000)
        metric = "ndcg@2" if "top_k" in options else "f1_macro"
        expected = fastf1.count(frame, **options).score(metric)
        for table in (
            dd.read_parquet(tmp_path / "lists.parquet", split_row_groups=True),
            dd.from_pandas(frame, 3),
        ):
            for pairing in ({}, {"truth": frame[::-1], "on": "id"}):
                assert fastf1.count(table, **options, **pairing).score(metric) == pytest.approx(expected)

    def test_matrices(self):
        true, pred = LOGITS > 2, LOGITS[::-1] > 1
        arrays = {"y_true": da.from_array(true, (900, 3)), "y_pred": da.from_array(pred, 2000)}
        assert fastf1.count(arrays, multilabel=True).fp.tolist() == (pred & ~true).sum(0).tolist()
        with pytest.raises(ValueError, match=r"`multilabel=True`.*`flatten=True`"):
            fastf1.count(arrays)
        assert cells_of(fastf1.count(arrays, flatten=True)) == cells(true.ravel(), pred.ravel())

    def test_masks_in_chunks_that_differ(self):
        true, pred = TRUE.reshape(10, 20, 30), PRED.reshape(10, 20, 30)
        counts = fastf1.count(
            {"y_true": da.from_array(true, (3, 7, 30)), "y_pred": da.from_array(pred, 9)}, ignore=0
        )
        assert cells_of(counts) == cells(TRUE[TRUE != 0], PRED[TRUE != 0])

    def test_masks_of_unknown_length(self):
        rows = da.from_array(np.arange(60) > 9, 20)
        true, pred = (da.from_array(each.reshape(60, 100), (20, 100))[rows] for each in (TRUE, PRED))
        assert cells_of(fastf1.count({"y_true": true, "y_pred": pred})) == cells(TRUE[1000:], PRED[1000:])

    def test_a_missing_label_names_its_partition(self):
        holed = FRAME.assign(y_pred=FRAME["y_pred"].mask(FRAME.index == 3007))
        with pytest.raises(ValueError, match="'y_pred' of partition 3 has a missing label at position 7"):
            fastf1.count(dd.from_pandas(holed, npartitions=6))

    def test_the_result_is_exact_when_a_worker_is_killed(self, tmp_path):
        marker = tmp_path / "killed"

        def kill_own_worker_once(part):
            if len(part) and part.index[0] == 3000 and not marker.exists():
                marker.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return part

        frame = dd.from_pandas(FRAME, npartitions=40)
        counts = fastf1.count(frame.map_partitions(kill_own_worker_once, meta=frame._meta))
        assert marker.exists()
        assert cells_of(counts) == cells(FRAME["y_true"], FRAME["y_pred"])


class TestSpark:
    def test_frames(self, spark, tmp_path):
        FRAME.to_parquet(tmp_path / "rows.parquet")
        assert_counts_of_frame(spark.read.parquet(str(tmp_path / "rows.parquet")))

    def test_nulls_are_refused(self, spark):
        frame = spark.sql(
            "SELECT * FROM VALUES (1, 1, 1, 0.5), (1, NULL, 1, NULL) AS t(y_true, y_pred, full, w)"
        )
        with pytest.raises(ValueError, match=r"'y_pred', grouped, has a missing label.*`missing_as="):
            fastf1.count(frame)
        with pytest.raises(ValueError, match=r"'w'.*(nan|NaN)"):
            fastf1.count(frame, pred="full", weight="w")
        with pytest.warns(UserWarning, match="is empty in 2 rows"):
            assert fastf1.count(frame.union(frame), "y_pred", "full", extra="drop").n_samples == 2
        assert fastf1.count(frame.limit(0)).n_samples == 0
        assert np.array_equal(fastf1.count(frame.limit(1), weight="w").tp, [0.5])

    def test_joins(self, spark, tmp_path):
        def distribute(frame):
            frame.to_parquet(path := tmp_path / f"{len(frame)}.parquet", index=False)
            return spark.read.parquet(str(path))

        assert_joins_as_frames_do(distribute)

    def test_scores(self, spark, tmp_path):
        SCORES.assign(logits=LOGITS.tolist(), four=TRUE % 4).to_parquet(tmp_path / "scores.parquet")
        frame = spark.read.parquet(str(tmp_path / "scores.parquet"))
        assert_scores_as_frames_do(frame)
        assert cells_of(fastf1.count(frame, "four", "logits", scores=True)) == cells(
            TRUE % 4, LOGITS.argmax(1)
        )

    @each_case
    def test_cases(self, spark, case):
        assert_case(case, spark.createDataFrame)

    def test_stand_ins(self, spark):
        assert_stand_ins_have_the_type_of_the_predictions(spark.createDataFrame)

    def test_ids_match_in_any_type_at_any_size(self, spark):
        ids = [0, 7, 10**7, 2**60]
        truth = {"a": ids, "b": ids, "c": ["0", " 7.0", "1.0E7", f"{2**60}.00"], "y_true": range(4)}
        table = {
            "a": [float(each) for each in ids],
            "b": pa.array(ids, pa.decimal128(38, 10)),
            "c": ids,
            "y_pred": range(4),
        }
        table, truth = (spark.createDataFrame(pa.table(each)) for each in (table, truth))
        assert cells_of(fastf1.count(table, truth=truth, on=["a", "b", "c"])) == cells(range(4), range(4))

    def test_labels_in_a_struct_and_decimals_with_a_scale(self, spark):
        frame = spark.sql(
            "SELECT struct(CAST(id AS DECIMAL(38, 10)) AS Label) AS doc, 1 AS y_pred FROM range(2)"
        )
        assert cells_of(fastf1.count(frame, "doc.label")) == cells([0, 1], [1, 1])

    def test_every_type_is_counted_as_in_a_frame(self, spark):
        tags = np.array(["O", "B-A", "I-A", "B-B"])
        true, pred = (tags[np.argsort(each[:60])[:, :3]].tolist() for each in (LOGITS, LOGITS[::-1]))
        columns = {"y_true": true, "y_pred": pred, "w": SCORES["w"][:60], "g": SCORES["g"][:60]}
        rows = pa.table({**columns, "id": range(60)})
        frame = spark.createDataFrame(rows).repartition(3)
        for metric, options in (
            ("f1_macro", {"multilabel": True, "exact_labels": True, "by": "g", "weight": "w"}),
            ("ndcg@2", {"top_k": 2}),
        ):
            assert outcome_of(frame, metric, **options) == outcome_of(rows, metric, **options)
        options = {"spans": True, "on": "id", "missing_as": "O O O"}
        assert outcome_of(frame.where("id >= 5"), "f1_micro", truth=frame, **options) == outcome_of(
            rows[5:], "f1_micro", truth=rows, **options
        )
        with pytest.raises(ValueError, match=r"^Column .y_pred..* holds fractions"):
            fastf1.count(frame.selectExpr("y_true", "array(0.5D, 0.2D) AS y_pred"), top_k=2)

    def test_vectors_of_spark_ml(self, spark):
        from pyspark.ml.linalg import Vectors

        rows = [(2.0, Vectors.dense([0.2, 0.3, 0.5])), (1.0, Vectors.sparse(3, {0: 0.6, 1: 0.4}))]
        frame = spark.createDataFrame(rows, ["y_true", "y_pred"])
        assert cells_of(fastf1.count(frame, scores=True)) == cells([2, 1], [2, 0])
        assert fastf1.count(frame.where("y_true > 2"), scores=True).n_samples == 0
        ranks = fastf1.count(frame.selectExpr("array(INT(y_true)) AS y_true", "y_pred"), scores=True, top_k=2)
        assert ranks.scores(["recall@1", "recall@2"]) == {"recall@1": 0.5, "recall@2": 1}

    def test_the_driver_gets_only_counts(self, spark, monkeypatch):
        frame = spark.range(0, 200_000, 1, 3).selectExpr("id % 2 AS y_true", "rand(0) AS y_pred")
        received, to_arrow = [], type(frame).toArrow

        def measured(self):
            received.append((table := to_arrow(self)).nbytes)
            return table

        monkeypatch.setattr(type(frame), "toArrow", measured)
        for options in ({"decimals": 2}, {"threshold": 0.5}):
            assert fastf1.count(frame, scores=True, **options).n_samples == 200_000
        assert len(received) == 2 and max(received) < 50_000

    def test_keys_and_labels_stay_as_stored(self, spark, monkeypatch):
        monkeypatch.setenv("TZ", "America/New_York")  # where both of these times are 01:30
        time.tzset()
        try:
            frame = spark.sql(
                "SELECT collate(label, 'UTF8_LCASE') AS y_true, 'a' AS y_pred, timestamp_seconds(s) AS at "
                "FROM VALUES ('a', 1793511000), ('A', 1793511000), ('a', 1793514600) AS t(label, s)"
            )
            groups = fastf1.count(frame, by="at")
        finally:
            monkeypatch.undo()
            time.tzset()
        assert {key: cells_of(counts) for key, counts in groups.items()} == {
            datetime.datetime(2026, 11, 1, 5, 30): cells("aA", "aa"),
            datetime.datetime(2026, 11, 1, 6, 30): cells("a", "a"),
        }
