"""Tables in memory, and streams of Arrow batches."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import chain
from typing import Any

import numpy as np

from .._errors import invalid_parameter
from .._inputs.arrow import ArrowSlice, ArrowSlices, is_arrow, slices_of
from .._inputs.containers import is_instance
from .._types import Data
from .request import Part, Request, find_columns, own_names
from .sql import identifier

# Small batches are gathered until they hold this many rows, which makes the cost of a call negligible.
BATCH_ROWS = 1 << 20


def count_in_memory(table: Data, request: Request) -> Part:
    names = _column_names(table)
    if names is not None:
        return request.count_batch([table[name] for name in own_names(names, request.columns)])
    # An error's traceback would keep the stream open, and with it the user's DuckDB connection busy.
    with closing(_batches(table, request)) as batches:
        return request.add(_count_stream(batches, request))


def _column_names(table: Any) -> Iterable[Any] | None:
    """Those of a table that gives a whole column by name."""
    if isinstance(table, Mapping):
        return table
    if is_instance(table, "pandas", "DataFrame") or is_instance(table, "polars", "DataFrame"):
        return table.columns
    if is_instance(table, "pyarrow", "Table", "RecordBatch"):
        return table.column_names
    return table.dtype.names if isinstance(table, np.ndarray) else None


def _batches(table: Any, request: Request) -> Generator[ArrowSlice, None, None]:
    """A lazy table is asked for the wanted columns alone."""

    def wanted(names: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(own_names(names, request.columns)))

    if is_instance(table, "polars", "LazyFrame"):
        frames = table.select(wanted(table.collect_schema().names())).collect_batches()
        yield from chain.from_iterable(map(slices_of, frames))
    elif is_instance(table, "pyarrow.dataset", "Dataset"):
        yield from slices_of(table.scanner(columns=wanted(table.schema.names)).to_reader())
    elif is_instance(table, "duckdb", "DuckDBPyRelation"):
        yield from slices_of(table.project(", ".join(map(identifier, wanted(table.columns)))))
    elif is_arrow(table):
        yield from slices_of(table)
    else:
        raise invalid_parameter("table", table, "a path, a data frame, an Arrow table or a dict of columns")


def _count_stream(batches: Iterable[ArrowSlice], request: Request) -> Iterator[Part]:
    first_row = 0
    for columns, rows in gathered(batches, request.columns):
        yield request.count_batch(columns, first_row=first_row)
        first_row += rows


def gathered(batches: Iterable[ArrowSlice], wanted: Sequence[str]) -> Iterator[tuple[list[ArrowSlices], int]]:
    """The wanted columns of record batches, and their number of rows, about BATCH_ROWS at a time."""
    columns, rows = [ArrowSlices() for _ in wanted], 0
    for batch in batches:
        if batch.array.format != "+s" or ((nulls := batch.nulls()) is not None and nulls.any()):
            raise ValueError(
                "The Arrow data is not a table of whole rows. For two columns, use Counts.update."
            )
        places = find_columns([child.name for child in batch.array.children], wanted)
        for column, place in zip(columns, places, strict=True):
            column.append(batch.field(place))
        rows += batch.stop - batch.start
        if rows >= BATCH_ROWS:
            yield columns, rows
            columns, rows = [ArrowSlices() for _ in wanted], 0
    if rows:
        yield columns, rows
