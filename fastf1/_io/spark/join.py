"""Spark's own join, with the audit that every join gets."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from operator import or_
from typing import Any

from pyspark.sql import functions as sql
from pyspark.sql import types

from ..._errors import LabelError
from ..._tables.request import Request
from ..engines import TITLES
from ..join.audit import EXAMPLES, Findings, Ids, audit
from ..join.ids import WITH_EXPONENT

MATCHED = "matched"  # under `missing_as`, the column that says whether a row has a prediction

_INTEGERS = types.IntegralType | types.BooleanType
_FLOATS = types.FloatType | types.DoubleType


@contextmanager
def joined(truth: Any, table: Any, ids: Sequence[str], request: Request) -> Iterator[Any]:
    """The joined rows, once their audit has passed. Spark keeps them meanwhile, as both read them."""
    for name in ids:
        kinds = [side.schema[name].dataType for side in (truth, table)]
        true_id, pred_id = _comparable(sql.col(name), kinds)
        truth, table = truth.withColumn(name, true_id), table.withColumn(name, pred_id)
    pairs = _one_row_an_id(truth, ids, "truth", request.repeated).join(
        _one_row_an_id(table, ids, "table", request.repeated), list(ids), "full"
    )
    pairs.persist()
    try:
        _audit(pairs, ids, request)
        rows, is_matched = pairs.where(sql.col("truth").isNotNull()), sql.col("table").isNotNull()
        if request.missing_as is None:
            yield rows.where(is_matched).select("truth.*", "table.*")
        else:
            yield rows.select("truth.*", "table.*", is_matched.alias(MATCHED))
    finally:
        pairs.unpersist()


def _comparable(ids: Any, kinds: Sequence[Any]) -> list[Any]:
    """Each side's ids, in a type in which they are equal where `as_ids` would match them."""
    if all(isinstance(kind, _INTEGERS) for kind in kinds):
        return [ids.cast("long")] * 2
    if kinds[0] == kinds[1] == types.StringType():
        return [_trimmed(ids)] * 2
    if kinds[0] == kinds[1] and not isinstance(kinds[0], _FLOATS):
        return [ids] * 2
    return [_as_text(ids, kind) for kind in kinds]


def _trimmed(ids: Any) -> Any:
    return sql.btrim(ids.cast("string"), sql.lit(" \t\n\v\f\r"))


def _as_text(ids: Any, kind: Any) -> Any:
    """Integers are written alike, whether they are stored as 7, 7.0 or 1.0E7."""
    if isinstance(kind, _INTEGERS):
        return ids.cast("long").cast("string")
    text = _trimmed(ids)
    if isinstance(kind, _FLOATS):
        number, text = ids, sql.when(~sql.isnan(ids), text)
    elif isinstance(kind, types.DecimalType):
        number = ids
    else:
        number = sql.when(text.rlike(WITH_EXPONENT), text.try_cast("decimal(38, 18)"))
    integer = sql.when((number % 1 == 0) & (sql.abs(number) < 2.0**63), number.try_cast("long"))
    return sql.coalesce(integer.cast("string"), sql.regexp_replace(text, r"^(-?[0-9]+)\.0*$", "$1"))


def _one_row_an_id(frame: Any, ids: Sequence[str], name: str, repeated: str) -> Any:
    """The ids, the chosen row of each as the struct `name`, and how many rows each has."""
    row = sql.struct(*(column for column in frame.columns if column not in ids))
    choose = sql.max_by if repeated == "last" else sql.min_by
    numbered = frame.withColumn("position", sql.monotonically_increasing_id())
    return numbered.groupBy(*ids).agg(
        choose(row, "position").alias(name), sql.count("*").alias(f"{name}_rows")
    )


def _audit(pairs: Any, ids: Sequence[str], request: Request) -> None:
    faults = [
        reduce(or_, (sql.col(name).isNull() for name in ids)),
        sql.col("truth_rows") > 1,
        sql.col("table_rows") > 1,
        sql.col("table").isNull(),
        sql.col("truth").isNull(),
    ]
    without_id, *numbers = pairs.agg(*map(sql.count_if, faults)).first()
    if without_id:
        raise LabelError(f"Some rows have no value in {request.on!r}. Fill them in, or drop them.")
    found = [
        Ids(
            number,
            list(map(tuple, pairs.where(fault).select(*ids).sort(*ids).take(EXAMPLES))) if number else (),
        )
        for number, fault in zip(numbers, faults[1:], strict=True)
    ]
    audit(TITLES, [Findings(found[0]), Findings(*found[1:])], request.policy)
