"""`count` on Spark. Its rows come as Arrow tables, which are read and counted as any frame is."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from ..._counts.tasks.base import Batch, Field, Task, Total
from ..._tables.arrow import ArrowColumn, Table, table_of, to_numpy
from ..._tables.request import Request
from ..._types import Data
from ..batches import read
from ..engines import TITLES, count_joined, prediction_type, schemas
from ..opening import open_frame
from ..tasks import hinting_at_scores, task_for
from .columns import selected, with_nested
from .grouping import ROWS, can_group, distinct_rows
from .join import MATCHED, joined
from .partitions import count_partitions


def count_spark(frames: Sequence[Data], request: Request) -> Any:
    """`frames` is one table with both sides, or the truth and then the predictions."""
    if request.apart and not (request.ids and all(isinstance(frame, DataFrame) for frame in frames)):
        raise ValueError("On Spark, `truth=` takes two Spark data frames, and `on=` to join them.")
    named = [request.true, request.pred, request.weight, *request.keys, *request.ids]
    frames = [with_nested(frame, list(filter(None, named))) for frame in frames]
    task = task_for(request, schemas(request, [frame.columns for frame in frames]))
    counter, ids = _Counter(task), {f"id{index}": name for index, name in enumerate(request.ids)}
    sides = [
        selected(frame, ids | _aliases(fields), title)
        for frame, fields, title in zip(frames, task.fields, TITLES[-len(frames) :], strict=True)
    ]
    if not request.apart:
        return _count(sides[0], counter)
    if request.missing_as is not None:
        first_row, field = sides[1].limit(1).toArrow(), task.fields[1]["pred0"]
        columns = {name: first_row[alias] for alias, name in _aliases({"pred0": field}).items()}
        counter.prediction_type = prediction_type(task, table_of(columns))
    with joined(sides[0], sides[1], list(ids), request) as rows:
        return _count(rows, counter)


def _alias(role: str, index: int = 0) -> str:
    """Spark knows the columns by these plain names. One that has two roles comes twice."""
    return f"{role}_{index}"


def _aliases(fields: dict[str, Field]) -> dict[str, str]:
    return {
        _alias(role, index): name
        for role, field in fields.items()
        for index, name in enumerate(field.columns)
    }


class _Counter:
    """Counts Arrow tables whose columns have their aliases, on the driver or on an executor."""

    def __init__(self, task: Task) -> None:
        self.task, self.prediction_type = task, None

    def __call__(self, tables: Iterator[Table], place: str) -> Total:
        return Total.of(total for table in tables for total in self._totals(table, place))

    def _totals(self, table: Table, place: str) -> Iterator[Total]:
        truth, both = self.task.fields[0], self.task.fields[0] | self.task.fields[-1]
        if MATCHED in table.column_names:
            yield from self._read(table.filter(pc.invert(table[MATCHED])), truth, place)
            table = table.filter(table[MATCHED])
        yield from self._read(table, both, place)

    def _read(self, table: Table, fields: dict[str, Field], place: str) -> Iterator[Total]:
        task, columns, renamed = self.task, dict[str, Any](), {}
        for role, field in fields.items():  # for messages, the columns get their names back
            names = [f"{name} ({role})" if name in columns else name for name in field.columns]
            columns |= {
                name: _integers_if_exact(table[_alias(role, index)]) for index, name in enumerate(names)
            }
            renamed[role] = field._replace(columns=names)
        if ROWS in table.column_names:
            columns[ROWS], renamed["rows"] = table[ROWS], Field([ROWS])

        def count(batch: Batch) -> Total:
            return task.count({**batch, "rows": to_numpy(batch["rows"])} if "rows" in batch else batch, place)

        work = (
            partial(count_joined, count, task=task, kind=self.prediction_type)
            if task.request.apart
            else count
        )
        if len(table):
            yield from read(open_frame(table_of(columns), task.request, place=place), renamed, task, work)


def _integers_if_exact(column: ArrowColumn) -> ArrowColumn:
    """Spark reads a database's integers as decimals with a scale, which are otherwise no labels."""
    if pa.types.is_decimal(column.type):
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.int64())
    return column


def _count(frame: Any, counter: _Counter) -> Any:
    task, pred = counter.task, _alias("pred0")
    grouping, weight = task.grouping(), None if task.request.weight is None else _alias("weight")
    with hinting_at_scores(task):
        if grouping is not None and can_group(frame, grouping, pred, weight):
            total = counter(distinct_rows(frame, grouping, pred, weight), ", grouped,")
        else:
            total = count_partitions(frame, counter)
    return task.finish(total)
