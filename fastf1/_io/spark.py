"""Spark aggregates natively, so its executors need nothing installed. Only the distinct tuples come back."""

from typing import Any

import numpy as np
from pyspark.sql import functions, types

from .._engine.tuples import tuples_of_totals
from .._errors import LabelError
from .._inputs.containers import as_column, as_keys
from .._inputs.labels import is_missing
from .request import Part, Request, own_names


def count_spark(frame: Any, request: Request) -> Part:
    names, width = own_names(frame.columns, request.columns), len(request.tuple_columns)
    columns = [functions.col("`" + name.replace("`", "``") + "`") for name in names]
    totals = [functions.count("*")]
    if request.weight is not None:
        if not isinstance(frame.schema[names[-1]].dataType, types.NumericType | types.BooleanType):
            raise ValueError(f"Column {names[-1]!r} must hold numbers. Cast it to double.")
        # A sum passes over nulls, so they become NaN, which shows.
        totals.append(functions.sum(functions.coalesce(columns[-1].cast("double"), functions.lit(np.nan))))
    keys = [column.alias(f"key{index}") for index, column in enumerate(columns[:width])]
    found = frame.groupBy(*keys).agg(*totals).collect()
    values = [[row[index] for row in found] for index in range(width + len(totals))]

    rows = np.array(values[width], np.int64)
    for name, labels in zip(names[:width], values, strict=False):
        if missing := int(rows[np.array([is_missing(label) for label in labels], bool)].sum()):
            raise LabelError(
                f"Column {name!r} has a missing label in {missing:,} rows. Fill them in, or drop them."
            )
    weights = None if request.weight is None else np.array(values[-1], np.float64)
    if weights is not None and not np.isfinite(weights).all():
        raise ValueError(f"Column {names[-1]!r} holds null, NaN or infinity. Mend or drop those rows.")
    readers = [as_keys] * len(request.keys) + [as_column] * 2
    tuples = [
        read(own, f"Column {name!r}, grouped,")
        for read, own, name in zip(readers, values, names, strict=False)
    ]
    return request.part_of(tuples_of_totals(tuples, rows, weights))
