"""Chooses how the rows of the truth meet those of the predictions, and feeds the join."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from .._counts.tasks.base import Batch, Field, Task
from .._engine.threads import in_threads
from .._errors import RowError
from .._inputs.labels import rows_from
from .._tables.arrow import Table, table_of
from .._tables.columns import plain_name
from .batches import check_not_indicators, completed, over_kept_rows, read
from .join.aligned import OutOfOrder, UnequalLengths, by_position, in_same_order, start_alike
from .join.gather import gathered
from .join.hashed import Side, on_ids
from .join.ids import as_ids, with_decoded_ids
from .join.order import SharedColumn, as_comparable, is_like_an_id, joined_titles
from .join.partitions import spooled
from .opening import AnySource

_Result = TypeVar("_Result")

MAX_SHARED = 3  # columns that are compared, to see whether rows line up


def over_pairs(
    task: Task,
    sources: Sequence[AnySource],
    work: Callable[[Batch], Any],
    combine: Callable[[Iterator[Any]], _Result],
) -> _Result:
    request = task.request
    row_name = "Sentence" if request.reads_sentences else "Row"

    def step(numbered: tuple[int, Table]) -> list[Any]:
        first_row, table = numbered
        try:
            with rows_from(first_row):
                return over_kept_rows(work, completed(table, task), task)
        except RowError as error:
            titles = joined_titles(source.title for source in sources)
            # A join does not keep the rows' order.
            row = "A joined row" if request.ids else f"{row_name} {first_row + error.row + 1}"
            raise ValueError(f"{row} of {titles} {error.problem}") from None

    def run(tables: Iterator[Table]) -> _Result:
        return combine(chain.from_iterable(in_threads(step, _numbered(tables))))

    if not request.ids:
        return _by_position(task, sources, run, row_name.lower())

    def open_sides() -> list[Side]:
        return [
            side_of(source, task, index, id_fields(task, sources)) for index, source in enumerate(sources)
        ]

    sides, n_ids = open_sides(), len(request.ids)
    if not request.long and all(source.can_reread for source in sources):
        sides, are_alike = start_alike(sides, n_ids)
        if are_alike:
            with suppress(OutOfOrder):
                return run(in_same_order(sides, n_ids))
            sides = open_sides()
    return run(on_ids(sides, n_ids, request.policy))


def _by_position(
    task: Task, sources: Sequence[AnySource], run: Callable[[Iterator[Table]], _Result], row_name: str
) -> _Result:
    if not task.request.reads_lists:  # whose rows may differ in length
        _check_shapes(sources, task.request.flatten)
    check_not_indicators(task, sources)
    names, may_be_labels = ([], False) if task.request.by_position else _shared_columns(task, sources)
    fields = [Field([name], as_comparable, is_spare=True) for name in names]
    sides = [side_of(source, task, index, fields) for index, source in enumerate(sources)]
    # A DuckDB connection streams one result at a time.
    for index in [index for index, source in enumerate(sources) if source.is_duckdb][:-1]:
        sides[index] = sides[index]._replace(tables=spooled(sides[index].tables))
    shared = [
        [SharedColumn(name, (sides[0].title, side.title), row_name, may_be_labels) for name in names]
        for side in sides[1:]
    ]
    try:
        with closing(by_position(sides, shared)) as tables:
            result = run(tables)
    except UnequalLengths as error:
        _check_gaps(sources)
        gaps = "".join(f" {file} has empty lines between its labels." for file in _with_gaps(sources))
        raise ValueError(f"{error}{gaps} If both have an id column, name it with `on=`.") from None
    _check_gaps(sources)
    return result


def _numbered(tables: Iterator[Table]) -> Iterator[tuple[int, Table]]:
    first_row = 0
    for table in tables:
        yield first_row, table
        first_row += len(table)


def id_fields(task: Task, sources: Sequence[AnySource] = ()) -> list[Field]:
    """Where a file of text takes part, the id 7.0 is 7. Elsewhere, text is meant as it is."""

    def is_untyped(name: str) -> bool:
        return not task.request.exact_labels and any(source.is_text(name) for source in sources)

    return [Field([name], partial(as_ids, is_untyped=is_untyped(name))) for name in task.request.ids]


def side_of(source: AnySource, task: Task, index: int, ids: Sequence[Field]) -> Side:
    fields = {f"id{number}": field for number, field in enumerate(ids)} | task.fields[index]
    side = Side(source.title, with_decoded_ids(read(source, fields, task, table_of), len(ids)))
    return side._replace(tables=gathered(side, len(ids))) if task.request.long else side


def _shared_columns(task: Task, sources: Sequence[AnySource]) -> tuple[list[str], bool]:
    """Columns that every side has and that are not scored, the likeliest ids first.

    Where the sides name their labels alike, those columns may be labels that were not chosen.
    """
    labels = [
        {
            plain_name(name)
            for role in ("true", *task.preds)
            if role in fields
            for name in fields[role].columns
        }
        for fields in task.fields
    ]
    taken, known = set().union(*labels), [list(map(plain_name, source.names)) for source in sources]
    names = [str(name) for name in sources[0].names if plain_name(name) not in taken]
    shared = [name for name in names if all(side.count(plain_name(name)) == 1 for side in known)]
    shared.sort(key=lambda name: not is_like_an_id(name))
    return shared[:MAX_SHARED], bool(labels[0] & labels[1])


def _check_shapes(sources: Sequence[AnySource], are_masks: bool) -> None:
    shapes = [(source.title, tuple(n for n in source.shape if n != 1)) for source in sources if source.shape]
    for title, shape in shapes[1:]:
        if shape != shapes[0][1] and max(len(shape), len(shapes[0][1])) > 1:
            raise ValueError(
                f"{shapes[0][0]} has shape {shapes[0][1]} and {title} has shape {shape}. Give labels of one "
                f"shape{'' if are_masks else ', or pass `scores=True` if there is one score a class'}."
            )


def _with_gaps(sources: Sequence[AnySource]) -> list[Any]:
    return [file for source in sources for file in source.with_gaps]


def _check_gaps(sources: Sequence[AnySource]) -> None:
    if len(files := _with_gaps(sources)) > 1:
        raise ValueError(
            f"{files[0]} and {files[1]} both have empty lines between labels, so the rows may not line up. "
            "If they end sentences of tags, pass `spans=True`. If not, fill those lines in, or remove them."
        )
