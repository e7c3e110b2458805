"""Spark joins and aggregates natively, so its executors need nothing installed. Only counts come back."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from operator import or_
from typing import Any

import numpy as np
from pyspark.sql import DataFrame, types
from pyspark.sql import functions as sql

from ..._counts.tasks.base import Task, Total
from ..._engine.tuples import tuples_of_totals
from ..._errors import LabelError
from ..._inputs.containers import as_column, as_keys
from ..._tables.columns import own_names
from ..._tables.request import Policy, Request
from ..._types import Data
from ..frames import Frame
from ..join.audit import EXAMPLES, Findings, Ids, audit
from ..tasks import task_for

_TITLES = ["The truth", "The table"]
_INTEGERS = types.ByteType | types.ShortType | types.IntegerType | types.LongType


def count_spark(frames: Sequence[Data], request: Request) -> Any:
    """`frames` is one table with both sides, or the truth and then the predictions."""
    if request.apart and not (request.ids and all(isinstance(frame, DataFrame) for frame in frames)):
        raise ValueError("On Spark, truth= takes two Spark data frames, and on= to join them.")
    if request.has_lists:
        raise ValueError(
            "On Spark, count takes one label or one row of scores a sample. For multilabel=, top_k= or "
            "spans=, write the frame as Parquet and count that folder."
        )
    titles = _TITLES[-len(frames) :]
    task = task_for(
        request,
        [Frame(dict.fromkeys(frame.columns), title) for frame, title in zip(frames, titles, strict=True)],
    )
    sides = [
        _by_role(frame, task, index, title)
        for index, (frame, title) in enumerate(zip(frames, titles, strict=True))
    ]
    if not request.apart:
        return task.finish(_count(sides[0], task))
    with _joined(sides[0], sides[1], task) as joined:
        return task.finish(_count(joined, task))


def _by_role(frame: Any, task: Task, side: int, title: str) -> Any:
    """The wanted columns, named by their roles."""
    roles = {f"id{index}": name for index, name in enumerate(task.request.ids)}
    roles |= {role: field.columns[0] for role, field in task.fields[side].items()}
    columns = []
    for role, name in zip(roles, own_names(frame.columns, list(roles.values()), title), strict=True):
        column, kind = sql.col("`" + name.replace("`", "``") + "`"), frame.schema[name].dataType
        is_score = role in task.preds and task.request.scores
        if is_score and isinstance(kind, types.UserDefinedType):  # as MLlib's probability is
            from pyspark.ml.functions import vector_to_array

            column = vector_to_array(column)
        elif (role == "weight" or is_score) and not isinstance(kind, types.ArrayType):
            if not isinstance(kind, types.NumericType | types.BooleanType):
                raise ValueError(f"Column {name!r} must hold numbers. Cast it to double.")
            column = column if is_score and kind == types.FloatType() else column.cast("double")
        elif isinstance(kind, types.StringType):  # a collation would take "a" and "A" for one
            column = sql.collate(column, "UTF8_BINARY") if kind != types.StringType() else column
        columns.append(column.alias(role))
    return frame.select(*columns)


@contextmanager
def _joined(truth: Any, table: Any, task: Task) -> Iterator[Any]:
    """The joined rows, once their audit has passed. Spark keeps them meanwhile, as both read them."""
    policy, ids = task.request.policy, [f"id{index}" for index in range(len(task.request.ids))]
    for name in ids:
        kinds = [side.schema[name].dataType for side in (truth, table)]
        if not all(isinstance(kind, _INTEGERS) for kind in kinds) and (
            kinds[0] != kinds[1] or kinds[0] == types.StringType()
        ):
            text = sql.trim(sql.col(name).cast("string"))
            text = text if kinds[0] == kinds[1] else sql.regexp_replace(text, r"^(-?[0-9]+)\.0*$", "$1")
            truth, table = (side.withColumn(name, text) for side in (truth, table))
    joined = _one_row_an_id(truth, ids, "truth", policy).join(
        _one_row_an_id(table, ids, "table", policy), ids, "full"
    )
    joined.persist()
    try:
        _audit(joined, ids, task)
        has_pred, pred = sql.col("table").isNotNull(), sql.col("table.pred0")
        if policy.missing_as is None:
            rows = joined.where(has_pred)
        else:
            kind = table.schema["pred0"].dataType
            is_alike = isinstance(kind, types.StringType) == isinstance(policy.missing_as, str)
            if isinstance(kind, types.ArrayType) or not is_alike:
                raise ValueError(f"missing_as={policy.missing_as!r} is not of the predictions' type, {kind}.")
            rows, pred = joined, sql.when(has_pred, pred).otherwise(sql.lit(policy.missing_as).cast(kind))
        others = [f"table.{role}" for role in task.fields[1] if role != "pred0"]
        yield rows.where(sql.col("truth").isNotNull()).select("truth.*", pred.alias("pred0"), *others)
    finally:
        joined.unpersist()


def _one_row_an_id(frame: Any, ids: list[str], name: str, policy: Policy) -> Any:
    """The ids, the chosen row of each as the struct `name`, and how many rows each has."""
    row = sql.struct(*(sql.col(f"`{role}`") for role in frame.columns if role not in ids))
    choose = sql.max_by if policy.repeated == "last" else sql.min_by
    numbered = frame.withColumn("position", sql.monotonically_increasing_id())
    return numbered.groupBy(*ids).agg(
        choose(row, "position").alias(name), sql.count("*").alias(f"{name}_rows")
    )


def _audit(joined: Any, ids: list[str], task: Task) -> None:
    faults = [
        reduce(or_, (sql.col(name).isNull() for name in ids)),
        sql.col("truth_rows") > 1,
        sql.col("table_rows") > 1,
        sql.col("table").isNull(),
        sql.col("truth").isNull(),
    ]
    without_id, *numbers = joined.agg(*map(sql.count_if, faults)).first()
    if without_id:
        raise LabelError(f"Some rows have no value in {task.request.on!r}. Fill them in, or drop them.")
    found = [
        Ids(
            number,
            list(map(tuple, joined.where(fault).select(*ids).sort(*ids).take(EXAMPLES))) if number else (),
        )
        for number, fault in zip(numbers, faults[1:], strict=True)
    ]
    audit(_TITLES, [Findings(found[0]), Findings(*found[1:])], task.request.policy)


def _count(frame: Any, task: Any) -> Total:
    request, roles = task.request, [*task.keys, "true", "pred0"]
    kinds = {role: frame.schema[role].dataType for role in roles}
    columns = {role: sql.col(f"`{role}`") for role in roles}
    for role, kind in kinds.items():
        if isinstance(
            kind, types.TimestampType
        ):  # which would come back in local time, whose hours can repeat
            columns[role] = sql.unix_micros(columns[role])
        elif isinstance(kind, types.FloatType | types.DoubleType):
            columns[role] = sql.when(~sql.isnan(columns[role]), columns[role])
    has_classes = request.scores and isinstance(kinds["pred0"], types.ArrayType)
    if has_classes:
        scores = sql.col("pred0")
        is_whole = sql.forall(scores, lambda score: score.isNotNull() & ~sql.isnan(score))
        columns["pred0"] = sql.when(is_whole, sql.array_position(scores, sql.array_max(scores)) - 1)
        columns["width"] = sql.size(scores)
    elif request.scores and request.threshold is not None:
        least = sql.lit(float(request.threshold)).cast(kinds["pred0"])
        columns["pred0"] = (columns["pred0"] >= least).cast("float")
    totals = [sql.count("*").alias("rows")]
    if request.weight is not None:  # a sum passes over nulls, so they become NaN, which shows
        totals.append(sql.sum(sql.coalesce("weight", sql.lit(np.nan))).alias("weight"))
    cells = frame.groupBy(*(column.alias(role) for role, column in columns.items())).agg(*totals)
    found = cells.collect()
    values: dict[str, Any] = {role: [row[index] for row in found] for index, role in enumerate(cells.columns)}

    rows = np.array(values["rows"], np.int64)
    for role, kind in kinds.items():
        if missing := int(rows[np.array([value is None for value in values[role]], bool)].sum()):
            what = "score" if request.scores and role == "pred0" else "label"
            raise LabelError(
                f"{task.name(role)} has a missing {what} in {missing:,} rows. Fill them in, or drop them."
            )
        if isinstance(kind, types.TimestampType):
            values[role] = np.array(values[role], np.int64).view("M8[us]")
    weights = None if request.weight is None else np.array(values["weight"], np.float64)
    if weights is not None and not np.isfinite(weights).all():
        raise ValueError(f"{task.name('weight')} holds null, NaN or infinity. Mend or drop those rows.")
    if not found:
        return Total()
    if request.scores and not has_classes:
        values["pred0"] = np.array(values["pred0"], "f4" if kinds["pred0"] == types.FloatType() else "f8")
        return task.count_scores(values, values["pred0"], rows, ", grouped,")
    if has_classes:
        for width in set(values["width"]):
            task.check_width(width)
        values["pred0"] = values["pred0"] if task.classes is None else task.classes[values["pred0"]]
    tuples = [
        (as_keys if role in task.keys else as_column)(values[role], task.name(role, ", grouped,"))
        for role in roles
    ]
    return Total(
        [tuples_of_totals(tuples, rows, weights)], forms=frozenset(map(str, values.get("width", ())))
    )
