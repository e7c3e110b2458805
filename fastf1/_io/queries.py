"""Counts the rows of sheets and queries, as tuples of text."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from .._engine.records import ContingencyTable, add_part, merge_tables
from .._engine.tuples import count_tuples, tuples_of_totals
from .._errors import require
from .._inputs.arrow import ArrowSlices, slices_of
from .._inputs.containers import as_column, as_numbers
from .._types import Array
from .progress import Progress
from .request import Request, plain_name
from .sheets import Sheet
from .sql import SPACES, as_number, reading

BATCH_ROWS = 1 << 18


def batches_of(connection: Any, query: str, rows: int = BATCH_ROWS) -> Iterator[Any]:
    require("pyarrow", "cli")
    with connection.sql(query).to_arrow_reader(rows) as reader:
        yield from reader


def numbers_of(column: Any) -> Array:
    """With NaN for nulls. PyArrow's own conversion imports pandas, which takes longer than a small job."""
    return as_numbers(ArrowSlices(slices_of(column)), "The query")


def tuples_of_query(
    connection: Any, texts: Sequence[str], weight: str | None, source: str
) -> ContingencyTable:
    """The record of SQL expressions over a source. NULL becomes empty text.

    Weights are added here and not by DuckDB, whose sums depend on how its threads happen to run.
    """
    names = [f"t{index}" for index in range(len(texts))]
    columns = ", ".join(f"{text} AS {name}" for text, name in zip(texts, names, strict=True))
    rows = f"SELECT {columns}, {weight or 'count(*)'} AS amount FROM {source}" + (
        "" if weight else " GROUP BY ALL"
    )
    filled = ", ".join(f"coalesce({name}, '')" for name in names)
    pile = [count_tuples([as_column([], name) for name in names], None)]
    for batch in batches_of(connection, f"SELECT {filled}, amount FROM ({rows})"):
        labels = [as_column(batch.column(index), name) for index, name in enumerate(names)]
        amounts = numbers_of(batch.column(len(names)))
        tuples = count_tuples(labels, amounts) if weight else tuples_of_totals(labels, amounts, None)
        pile = add_part(pile, tuples, merge_tables)
    return merge_tables(pile)


def tuples_of_sheets(
    connection: Any, sheets: Iterable[Sheet], request: Request, progress: Progress
) -> ContingencyTable:
    pile: list[ContingencyTable] = []
    for sheet in sheets:
        with progress.query(connection, sheet.file.size):
            pile = add_part(pile, _tuples_of_sheet(connection, sheet, request), merge_tables)
    return merge_tables(pile)


def _tuples_of_sheet(connection: Any, sheet: Sheet, request: Request) -> ContingencyTable:
    """Faults show in the counts, so only a file that may have one is read again to find its row."""
    texts, weight = sheet.select(request.tuple_columns), None
    for text in sheet.select(request.weights):
        weight = f"coalesce({as_number(text)}, 0)"
        texts.insert(0, f"CASE WHEN {as_number(text)} IS NOT NULL THEN 'has a weight' END")
    with reading(str(sheet.file)):
        tuples = tuples_of_query(connection, texts, weight, sheet.source)
    empty = np.zeros(tuples.size, bool)
    for labels, codes in zip(tuples.labels, tuples.codes, strict=True):
        empty |= np.array([not label.strip(SPACES) for label in labels], bool)[codes]
    if empty.any() or plain_name(request.pred) in map(plain_name, tuples.labels[-1]):
        sheet.check(connection, request.tuple_columns, request.weights)
        tuples = tuples.keeping(~empty)
    return tuples.rebuilt(tuples.labels[1:], tuples.codes[1:]) if weight else tuples
