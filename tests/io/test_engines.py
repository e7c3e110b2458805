"""Dask and Spark, started here on 127.0.0.1."""

import os
import shutil
import signal
import sys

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


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        pytest.skip("Spark needs Java, and there is none")
    from pyspark.sql import SparkSession

    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as session:
            yield session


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
