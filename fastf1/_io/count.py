"""`count`, which hands each kind of table to its reader."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from .._inputs.containers import is_instance
from .._types import Data
from .request import Request


def count(
    table: Data,
    true: str = "y_true",
    pred: str = "y_pred",
    weight: str | None = None,
    by: str | Sequence[str] | None = None,
    *,
    ignore: Data = None,
    pairs: bool = True,
) -> Any:
    """Count the columns `true` and `pred` of a table into Counts, or with `by` into GroupedCounts.

    `table` is a path, glob or folder of Parquet, CSV, TSV or JSON Lines files, or a list of those; a pandas,
    Polars, Arrow, DuckDB, Dask or Spark table; or a dict of columns, which may be Dask arrays of any shape.
    Files and streams are read a batch at a time. `ignore` and `pairs` are the options of Counts.

    >>> table = {"y_true": ["cat", "hen", "hen"], "y_pred": ["cat", "hen", "cat"], "day": [1, 1, 2]}
    >>> fastf1.count(table).tp, fastf1.count(table, by="day")[1].f1()
    (array([1, 1]), 1.0)
    """
    request = Request.checked(true, pred, weight, by, ignore, pairs)
    paths = table if isinstance(table, list | tuple) else [table]
    # The readers are imported when used, to keep `import fastf1` quick.
    if all(isinstance(path, str | os.PathLike) for path in paths):
        from .files import count_files

        return request.finish(count_files(paths, request))
    if is_instance(table, "pyspark.sql", "DataFrame"):
        from .spark import count_spark

        return request.finish(count_spark(table, request))
    columns = table.values() if isinstance(table, Mapping) else []
    if is_instance(table, "dask.dataframe", "DataFrame") or any(
        is_instance(c, "dask.array", "Array") for c in columns
    ):
        from .dask import count_dask

        return request.finish(count_dask(table, request))
    from .memory import count_in_memory

    return request.finish(count_in_memory(table, request))
