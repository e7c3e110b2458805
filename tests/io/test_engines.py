"""Dask and Spark, started here on 127.0.0.1."""

import datetime
import os
import signal
import time
import warnings

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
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
    for options in ({"repeated": "first", "missing": "drop"}, {"repeated": "last", "missing_as": "none"}):
        expected = outcome(GUESSES, TRUTH, extra="drop", **options)
        assert outcome(table, truth, extra="drop", **options) == expected and len(expected[1]) == 3
    with pytest.raises(ValueError, match="The table has repeated rows for 3 ids"):
        outcome(table, truth)


def assert_scores_as_frames_do(table):
    for options in ({}, {"weight": "w", "ignore": 7}, {"decimals": 1}):
        found, expected = (fastf1.count(each, scores=True, by="g", **options) for each in (table, SCORES))
        assert [(own.n_samples, own.score("roc_auc")) for own in found.values()] == [
            (own.n_samples, pytest.approx(own.score("roc_auc"))) for own in expected.values()
        ]
    assert cells_of(fastf1.count(table, scores=True, threshold=0.7)) == cells(TRUE % 2, PRED >= 21)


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
        with pytest.raises(ValueError, match="on= to join them"):
            fastf1.count(dd.from_pandas(GUESSES), truth=TRUTH)

    def test_scores(self):
        assert_scores_as_frames_do(dd.from_pandas(SCORES, npartitions=5))
        arrays = {"y_true": da.from_array(TRUE % 4, 700), "y_pred": da.from_array(LOGITS, (1000, 2))}
        assert cells_of(fastf1.count(arrays, scores=True)) == cells(TRUE % 4, LOGITS.argmax(1))

    @pytest.mark.parametrize("options", [{"multilabel": True}, {"top_k": 2}, {"spans": True}])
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

    def test_masks_in_chunks_that_differ(self):
        true, pred = TRUE.reshape(10, 20, 30), PRED.reshape(10, 20, 30)
        counts = fastf1.count(
            {"y_true": da.from_array(true, (3, 7, 30)), "y_pred": da.from_array(pred, 9)}, ignore=0
        )
        assert cells_of(counts) == cells(TRUE[TRUE != 0], PRED[TRUE != 0])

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
        with pytest.raises(ValueError, match="'y_pred' has a missing label in 1 rows"):
            fastf1.count(frame)
        with pytest.raises(ValueError, match="'w' holds null"):
            fastf1.count(frame, pred="full", weight="w")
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
