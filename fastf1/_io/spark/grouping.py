"""Spark's own group-by merges the rows that a task cannot tell apart. Its executors need nothing for that."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import functions as sql
from pyspark.sql import types

from ..._counts.tasks.base import Grouping
from ..._tables.arrow import ArrowColumn, Table, from_numpy, to_numpy, unchunked

ROWS = "fastf1 rows"  # the column that says how many rows each distinct one stands for
MAX_SCORES = 1 << 22  # in a batch of rebuilt lists

_NUMBERS = types.NumericType | types.BooleanType


def can_group(frame: Any, grouping: Grouping, pred: str, weight: str | None) -> bool:
    """Otherwise nearly every row would be distinct, and go to the driver."""

    def fits(name: str, kind: Any) -> bool:
        if name == pred and grouping.argmax and isinstance(kind, types.ArrayType):
            return isinstance(kind.elementType, types.NumericType)
        if name == weight or (name == pred and grouping != Grouping()):
            return isinstance(kind, _NUMBERS)
        return isinstance(kind, types.AtomicType | types.NullType)

    return all(fits(field.name, field.dataType) for field in frame.schema)


def distinct_rows(frame: Any, grouping: Grouping, pred: str, weight: str | None) -> Iterator[Table]:
    """One row for all that are alike, with their number and the sum of their weights."""
    keys = {name: sql.col(name) for name in frame.columns if name != weight}
    totals = {ROWS: sql.count("*")}
    if weight is not None:  # a sum skips nulls, so they become NaN, which is refused
        totals[weight] = sql.sum(sql.coalesce(sql.col(weight).cast("double"), sql.lit(np.nan)))
    kind = frame.schema[pred].dataType
    has_lists = isinstance(kind, types.ArrayType)
    if has_lists:
        keys[pred] = _argmax(sql.col(pred), kind.elementType)
    elif grouping.threshold is not None:
        keys["side"], totals[pred] = _side(keys.pop(pred), kind, grouping.threshold), sql.min(pred)
    grouped = frame.groupBy(*(key.alias(name) for name, key in keys.items()))
    table = grouped.agg(*(total.alias(name) for name, total in totals.items())).toArrow()
    if not has_lists:
        yield table
        return
    widths = to_numpy(unchunked(table[pred]).field("width"))
    step = max(MAX_SCORES // int(widths.max(initial=1)), 1)
    for start in range(0, len(table), step):
        rows = table.slice(start, step)
        yield rows.set_column(rows.schema.get_field_index(pred), pred, _rebuilt(unchunked(rows[pred])))


def _as_floats(kind: Any) -> str:
    """A float32 score meets the threshold in float32, as it does in NumPy."""
    return "float" if kind == types.FloatType() else "double"


def _is_finite(score: Any) -> Any:
    return sql.abs(score) < np.inf  # to Spark, NaN is greater than infinity


def _side(score: Any, kind: Any, threshold: float) -> Any:
    """1 from the threshold up and 0 below it. A score that is not finite stays apart, for the task to see."""
    floats = _as_floats(kind)
    score = score.cast(floats)
    is_positive = score >= sql.lit(float(threshold)).cast(floats)
    return sql.when(_is_finite(score), is_positive.cast(floats)).otherwise(score)


def _argmax(scores: Any, kind: Any) -> Any:
    """A list's width, the place of its greatest score, and that score where more than its place matters."""
    floats, width, greatest = _as_floats(kind), sql.size(scores), sql.array_max(scores)
    score = sql.when(sql.exists(scores, lambda each: each.isNull()), np.nan).otherwise(greatest).cast(floats)
    return sql.struct(
        sql.coalesce(width, sql.lit(-1)).alias(
            "width"
        ),  # -1 for a null, whether or not Spark is in ANSI mode
        sql.coalesce(sql.array_position(scores, greatest) - 1, sql.lit(0)).alias("place"),
        sql.when((width > 1) & _is_finite(score), 0).otherwise(score).cast(floats).alias("score"),
    )


def _rebuilt(argmax: ArrowColumn) -> ArrowColumn:
    """Lists that a task reads as it would read those that `_argmax` summed up."""
    widths, places, greatest = (to_numpy(argmax.field(name)) for name in ("width", "place", "score"))
    bounds = np.concatenate([[0], np.maximum(widths, 0).cumsum(dtype=np.int64)])
    scores = np.full(bounds[-1], -np.inf, greatest.dtype)
    scores[(bounds[:-1] + places)[widths > 0]] = greatest[widths > 0]
    return pa.LargeListArray.from_arrays(from_numpy(bounds), from_numpy(scores), mask=from_numpy(widths < 0))
