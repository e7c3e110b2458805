"""Dask and Spark give the ScoreCounts of one pass."""

import numpy as np
import pandas as pd
import pytest

import fastf1

RANDOM = np.random.default_rng(0)
TRUE, PROBABILITIES = RANDOM.integers(3, size=120), RANDOM.dirichlet(np.ones(3), 120)
FRAME = pd.DataFrame(PROBABILITIES, columns=["p_0", "p_1", "p_2"]).assign(y_true=TRUE, day=np.arange(120) % 2)
METRICS, OPTIONS = ["roc_auc_ovr", "log_loss", "f1_macro"], {"scores": True, "per_class": True}
EXPECTED = pytest.approx(fastf1.ScoreCounts().update(TRUE, PROBABILITIES).scores(METRICS))


def test_dask_columns_and_arrays():
    frames, arrays = pytest.importorskip("dask.dataframe"), pytest.importorskip("dask.array")
    groups = fastf1.count(frames.from_pandas(FRAME, npartitions=3), pred="p_*", by="day", **OPTIONS)
    assert groups.total().scores(METRICS) == EXPECTED
    table = {"y_true": arrays.from_array(TRUE, 50), "y_pred": arrays.from_array(PROBABILITIES, (50, 3))}
    assert fastf1.count(table, **OPTIONS).scores(METRICS) == EXPECTED


@pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas", "ignore::ResourceWarning")
def test_spark_columns_and_vectors(spark):
    from pyspark.ml.functions import array_to_vector
    from pyspark.sql.functions import array

    frame = spark.createDataFrame(FRAME.to_dict("records"))
    frame = frame.withColumn("y_pred", array_to_vector(array("p_0", "p_1", "p_2")))
    for pred in ("p_*", "y_pred"):
        assert fastf1.count(frame, pred=pred, **OPTIONS).scores(METRICS) == EXPECTED
