"""Chooses how the rows of the truth meet those of the predictions, and feeds the join."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._counts.tasks.base import Batch, Field, Task
from .._engine.threads import in_threads
from .._errors import RowError
from .._inputs.labels import rows_from
from .._tables.arrow import ArrowColumn, Table, filled, is_list, is_text, strings, table_of, value_type
from .._tables.columns import plain_name
from .batches import read
from .frames import Frame
from .join.aligned import OutOfOrder, UnequalLengths, by_position, in_same_order
from .join.hashed import Side, on_ids
from .join.ids import as_ids
from .opening import AnySource

_Result = TypeVar("_Result")

MOST_SHARED = 3  # columns that are compared, to see whether rows line up
_LIKE_AN_ID = re.compile(r"(?i)id$|^id|index|idx|key|name|^\d$")


def over_pairs(
    task: Task,
    sources: Sequence[AnySource],
    work: Callable[[Batch], Any],
    combine: Callable[[Iterator[Any]], _Result],
) -> _Result:
    request = task.request

    def sides(ids: Sequence[Field]) -> list[Side]:
        return [side_of(source, task, index, ids) for index, source in enumerate(sources)]

    def step(numbered: tuple[int, Table]) -> Any:
        first_row, table = numbered
        try:
            with rows_from(first_row):
                return work(completed(table, task))
        except RowError as error:
            titles = " and ".join(source.title for source in sources)
            row = f"{'Sentence' if request.spans else 'Row'} {first_row + error.row + 1}"
            row = "A joined row" if request.ids else row  # a join does not keep the rows' order
            raise ValueError(f"{row} of {titles} {error.problem}") from None

    def run(tables: Iterator[Table]) -> _Result:
        return combine(in_threads(step, _numbered(tables)))

    if not request.ids:
        if not (request.has_lists or request.scores):  # their rows may differ in length
            _check_shapes(sources)
        shared = _shared_columns(task, sources)
        fields = [Field([name], _to_compare, is_spare=True) for name in shared]
        advice = (
            "Check that both have the same words."
            if request.spans
            else "If it is an id, name it with --on (on= in Python)."
        )
        try:
            result = run(by_position(sides(fields), shared, advice))
        except UnequalLengths as error:
            _check_gaps(sources)
            gaps = "".join(f" {file} has empty lines between its labels." for file in _with_gaps(sources))
            raise ValueError(
                f"{error}{gaps} If both have an id column, name it with --on (on= in Python)."
            ) from None
        _check_gaps(sources)
        return result
    if all(source.can_reread for source in sources if isinstance(source, Frame)):
        with suppress(OutOfOrder):
            return run(in_same_order(sides(id_fields(task)), len(request.ids)))
    return run(on_ids(sides(id_fields(task)), len(request.ids), request.policy))


def _numbered(tables: Iterator[Table]) -> Iterator[tuple[int, Table]]:
    first_row = 0
    for table in tables:
        yield first_row, table
        first_row += len(table)


def id_fields(task: Task) -> list[Field]:
    return [Field([name], as_ids) for name in task.request.ids]


def side_of(source: AnySource, task: Task, index: int, ids: Sequence[Field]) -> Side:
    fields = {f"id{number}": field for number, field in enumerate(ids)} | task.fields[index]
    return Side(source.title, read(source, fields, task, table_of))


def completed(table: Table, task: Task) -> Batch:
    """The joined rows, with `missing_as` for each prediction that is missing."""
    batch = {name: table[name] for name in table.column_names}
    if task.request.missing_as is not None:
        for role in task.preds:
            column = batch.get(role, pa.nulls(len(table)))  # a model without rows has no columns
            batch[role] = filled(column, task.stand_in(column))
    return batch


def _shared_columns(task: Task, sources: Sequence[AnySource]) -> list[str]:
    """Columns that every side has and that hold no labels, the likeliest ids first."""
    labels = [
        fields[role].columns for fields in task.fields for role in fields if role in ("true", *task.preds)
    ]
    taken = {plain_name(name) for columns in labels for name in columns}
    names = [str(name) for name in sources[0].names if plain_name(name) not in taken]
    known = [list(map(plain_name, source.names)) for source in sources]
    shared = [name for name in names if all(own.count(plain_name(name)) == 1 for own in known)]
    ids = [name for name in shared if _LIKE_AN_ID.search(name.strip())]
    if task.request.multilabel and any(len(columns) > 1 or columns[0] in names for columns in labels):
        return [name for name in ids if not name.isdecimal()][:MOST_SHARED]  # the rest are labels not chosen
    return list(dict.fromkeys([*ids, *shared]))[:MOST_SHARED]


def _to_compare(column: ArrowColumn) -> ArrowColumn:
    """A column that cannot be an id never differs."""
    kind = value_type(column)
    with suppress(pa.ArrowException):
        if is_list(kind) and is_text(kind.value_type):  # a sentence's words
            return as_ids(pc.binary_join(column.cast(pa.list_(pa.string())), strings(np.arange(2), b" ")[0]))
        if not (pa.types.is_nested(kind) or pa.types.is_floating(kind)):
            return as_ids(column)
    return pa.nulls(len(column), pa.large_binary())


def _check_shapes(sources: Sequence[AnySource]) -> None:
    shapes = [(source.title, tuple(n for n in source.shape if n != 1)) for source in sources if source.shape]
    for title, shape in shapes[1:]:
        if shape != shapes[0][1] and max(len(shape), len(shapes[0][1])) > 1:
            raise ValueError(
                f"{shapes[0][0]} has shape {shapes[0][1]} and {title} has shape {shape}. Give labels of one "
                "shape, or pass --scores if there is one score a class (scores=True in Python)."
            )


def _with_gaps(sources: Sequence[AnySource]) -> list[Any]:
    return [file for source in sources for file in source.with_gaps]


def _check_gaps(sources: Sequence[AnySource]) -> None:
    if len(files := _with_gaps(sources)) > 1:
        raise ValueError(
            f"{files[0]} and {files[1]} both have empty lines between labels, so the rows may not line up. "
            "If they end sentences of tags, pass --spans (spans=True in Python). If not, fill those lines "
            "in, or remove them."
        )
