"""The one path from tables to counts: sources give batches, a join pairs them, and a task counts them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any, TypeVar

from .._counts.tasks.base import Batch, Task, Total
from .._counts.tasks.registry import request_for
from .._inputs.containers import is_instance
from .._progress import progress
from .._tables.request import Request
from .._types import Data
from .batches import check_not_indicators, read
from .opening import AnySource, open_sources
from .tasks import hinting_at_scores, task_for

_Result = TypeVar("_Result")


def with_tables_read(request: Request) -> Request:
    """Reads the further tables that options name, since a request that travels to workers holds none."""

    def count(table: Data, truth: Data, **options: Any) -> Any:
        return count_tables([truth, table], request_for(truth=truth, **options))

    for keyword, option in request.count_type.accepted.items():
        if option.read and keyword in request.given:
            request = option.read(request, count)
    return request


def count_table(table: Data, options: Mapping[str, Any], finder: Any = None) -> Any:
    """`options` are the keywords of `count`."""
    request = request_for(**options)
    counts = count_tables([options["truth"], table] if request.apart else [table], request, finder)
    return counts._with_context(**request.context) if request.context else counts


def count_tables(tables: Sequence[Data], request: Request, finder: Any = None) -> Any:
    """`tables` is one table with both sides, or the truth and then the predictions.

    A MistakeFinder keeps the wrong rows meanwhile.
    """
    request = with_tables_read(request).replace(shows_rows=finder is not None)
    if finder and is_distributed(tables):
        raise ValueError(
            "`errors=` would bring rows from the workers of Dask or Spark, which send only counts. Filter "
            "the rows there, or pass the files that hold them."
        )
    if any(map(_is_spark, tables)):
        if request.long:
            raise ValueError("On Spark, gather each id's labels with collect_list, in place of `long=True`.")
        from .spark.count import count_spark

        return count_spark(tables, request)
    if any(map(_is_dask, tables)):
        from .dask import count_dask

        return count_dask(tables, request)
    with progress("Counting") as work:
        sources = open_sources(tables, request, work)
        task = task_for(request, sources)
        return task.finish((finder.over_rows if finder else over_rows)(task, sources, task.count, Total.of))


def is_distributed(tables: Sequence[Data]) -> bool:
    return any(_is_spark(table) or _is_dask(table) for table in tables)


def _is_spark(table: Data) -> bool:
    return is_instance(table, "pyspark.sql", "DataFrame")


def _is_dask(table: Data) -> bool:
    columns = table.values() if isinstance(table, Mapping) else []
    is_frame = is_instance(table, "dask.dataframe", "DataFrame")
    return is_frame or any(is_instance(column, "dask.array", "Array") for column in columns)


def over_rows(
    task: Task,
    sources: Sequence[AnySource],
    work: Callable[[Batch], Any],
    combine: Callable[[Iterator[Any]], _Result],
) -> _Result:
    """Combines the results of `work` on every batch of whole rows."""
    with hinting_at_scores(task):
        if len(sources) == 1:
            check_not_indicators(task, sources)
            with closing(read(sources[0], task.fields[0], task, work)) as results:
                return combine(results)
        from .pairing import over_pairs

        return over_pairs(task, sources, work, combine)
