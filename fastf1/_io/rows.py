"""The one path from tables to counts: sources give batches, a join pairs them, and a task counts them."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np

from .._counts.tasks.base import Batch, Field, Task, Total
from .._errors import LabelError, require, warn
from .._inputs.containers import is_instance
from .._progress import Progress, progress
from .._tables.request import Request
from .._types import Data
from .frames import Frame
from .tasks import task_for

if TYPE_CHECKING:
    from .source import Source

AnySource: TypeAlias = "Frame | Source"
_Result = TypeVar("_Result")


def count_tables(tables: Sequence[Data], request: Request) -> Any:
    """`tables` is one table with both sides, or the truth and then the predictions."""
    if any(is_instance(table, "pyspark.sql", "DataFrame") for table in tables):
        from .spark import count_spark

        return count_spark(tables, request)
    if any(map(_is_dask, tables)):
        from .dask import count_dask

        return count_dask(tables, request)
    with progress("Counting") as work:
        sources = open_sources(tables, request, work)
        task = task_for(request, sources)
        return task.finish(over_rows(task, sources, task.count, Total.of))


def _is_dask(table: Data) -> bool:
    columns = table.values() if isinstance(table, Mapping) else []
    is_frame = is_instance(table, "dask.dataframe", "DataFrame")
    return is_frame or any(is_instance(column, "dask.array", "Array") for column in columns)


def is_paths(table: Data) -> bool:
    return all(isinstance(path, str | os.PathLike) for path in _as_list(table))


def _as_list(table: Data) -> Sequence[Any]:
    return table if isinstance(table, list | tuple) else [table]


def open_sources(tables: Sequence[Data], request: Request, work: Progress) -> list[AnySource]:
    """`tables` is one table with both sides, or the truth and then each model."""
    if not request.apart:
        return [open_source(tables[0], request, [request.true, request.pred], "The table", work)]
    truth, *models = _with_indexes(tables, request)
    titles = ["The table"] if len(models) == 1 else [f"The table of model {name}" for name in "ab"]
    return [
        open_source(truth, request, [request.true], "The truth", work),
        *(
            open_source(model, request, [request.pred], title, work)
            for model, title in zip(models, titles, strict=True)
        ),
    ]


def _with_indexes(tables: Sequence[Data], request: Request) -> list[Data]:
    """pandas may keep the ids in an index, which `on` can name and which pairing by position would ignore."""
    frames = {at: table for at, table in enumerate(tables) if is_instance(table, "pandas", "DataFrame")}
    indexes = [frame.index for frame in frames.values()]
    for index in () if request.ids else indexes[1:]:
        if not index.equals(indexes[0]) and len(index) == len(indexes[0]) and index.isin(indexes[0]).all():
            warn(
                "The rows are paired by position, but the frames have the same index in different orders. To "
                "pair them by it, give it a name and pass that as on=."
            )
    for at, frame in frames.items():
        if levels := [
            name for name in request.ids if name in frame.index.names and name not in frame.columns
        ]:
            frames[at] = frame.reset_index(levels)
    return [frames.get(at, table) for at, table in enumerate(tables)]


def open_source(table: Data, request: Request, labels: list[str], title: str, work: Progress) -> AnySource:
    bare = labels[0] if request.apart and not request.ids else None
    if is_paths(table):
        require("pyarrow", "cli")
        from .source import Source

        hints = [*request.ids, *labels, *request.keys, *request.chosen_columns]
        return Source(
            _as_list(table),
            hints,
            header=request.header,
            bare=bare,
            conll=request.spans,
            reread=bool(request.ids),
            progress=work,
        )
    is_column = (
        hasattr(table, "shape")
        and not hasattr(table, "columns")
        and not getattr(getattr(table, "dtype", None), "names", None)
    )
    return open_frame({bare: table} if bare and is_column else table, request, title)


def open_frame(table: Data, request: Request, title: str = "The table", place: str = "") -> Frame:
    if not (request.apart or request.has_lists or request.scores):
        return Frame(table, title, place)
    require("pyarrow", "cli")
    from .arrow_frames import ArrowFrame

    return ArrowFrame(table, title, place or (f" of {title.lower()}" if request.apart else ""))


def read(
    source: AnySource, fields: Mapping[str, Field], request: Request, work: Callable[[Batch], _Result]
) -> Generator[_Result, None, None]:
    """The result of `work` on each batch of the source, in their order."""

    def decode(columns: Mapping[str, Data]) -> _Result:
        return work(
            {role: field.decode(*(columns[name] for name in field.columns)) for role, field in fields.items()}
        )

    def names(is_wanted: Callable[[Field], bool]) -> list[str]:
        return list(
            dict.fromkeys(name for field in fields.values() if is_wanted(field) for name in field.columns)
        )

    return source.map(
        decode,
        names(lambda field: True),
        names(lambda field: field.is_number),
        names(lambda field: field.is_optional),
        matrix=request.has_lists or request.scores,
        spare=names(lambda field: field.is_spare),
        ahead=1 if request.apart or request.has_lists else 4,  # a join gets whole rows, not their counts
    )


def over_rows(
    task: Task,
    sources: Sequence[AnySource],
    work: Callable[[Batch], Any],
    combine: Callable[[Iterator[Any]], _Result],
) -> _Result:
    """Combines the results of `work` on every batch of whole rows."""
    try:
        if len(sources) == 1:
            with closing(read(sources[0], task.fields[0], task.request, work)) as results:
                return combine(results)
        from .pairing import over_pairs

        return over_pairs(task, sources, work, combine)
    except LabelError as error:
        name, _, value = error.culprit or ("", None, None)
        if (
            name.startswith(task.name(task.preds[0]))
            and isinstance(value, float | np.floating)
            and value % 1 > 0
        ):
            error.args = (f"{error} To count scores as they are, pass --scores (scores=True in Python).",)
        raise
