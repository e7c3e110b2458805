"""Finds a task's columns in a Spark frame."""

from collections.abc import Sequence
from typing import Any

from pyspark.sql import functions as sql
from pyspark.sql import types

from ..._tables.columns import matching_columns, stored_names


def column_of(name: str) -> Any:
    """Unquoted, Spark would take a dot in the name for a field of a struct."""
    return sql.col("`" + name.replace("`", "``") + "`")


def with_nested(frame: Any, names: Sequence[str]) -> Any:
    """Gives each field of a struct that is named like "doc.label" a column of that name."""
    for name in names:
        if matching_columns(frame.columns, name):
            continue
        column, kind = sql.struct("*"), frame.schema
        for part in name.split("."):
            found = matching_columns(kind.names, part) if isinstance(kind, types.StructType) else []
            if len(found) != 1:
                break
            column, kind = column.getField(kind[found[0]].name), kind[found[0]].dataType
        else:
            frame = frame.withColumn(name, column)
    return frame


def selected(frame: Any, names: dict[str, str], title: str) -> Any:
    """`names` maps each new name to the column that gets it."""
    found = stored_names(frame.columns, list(names.values()), title)
    columns = [_plain(column_of(name), frame.schema[name].dataType) for name in found]
    return frame.select(*(column.alias(alias) for alias, column in zip(names, columns, strict=True)))


def _plain(column: Any, kind: Any) -> Any:
    if type(kind).__name__ == "VectorUDT":  # of pyspark.ml or pyspark.mllib, which are slow to import
        from pyspark.ml.functions import vector_to_array

        return sql.when(column.isNotNull(), vector_to_array(column))
    if isinstance(kind, types.StringType) and kind != types.StringType():
        return sql.collate(column, "UTF8_BINARY")  # a collation could take "a" and "A" for one
    return column
