"""Tables in memory and streams of Arrow batches, as a source that reads like one of files."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from .._errors import invalid_parameter
from .._inputs.arrow import ArrowSlices, is_arrow, slices_of
from .._inputs.containers import as_array, as_numbers, check_finite, is_instance, is_sparse
from .._inputs.labels import rows_from
from .._tables.columns import Wanted, find_columns, matching_columns, stored_names
from .._types import Data

_Result = TypeVar("_Result")

# Small batches are gathered until they hold this many rows, which makes the cost of a call negligible.
BATCH_ROWS = 1 << 20


class Frame:
    """Columns are counted where they lie, without PyArrow. `place` follows their names in messages."""

    is_files = False
    with_gaps: Sequence[Any] = ()

    def __init__(self, table: Data, title: str = "The table", place: str = "") -> None:
        self.title, self.place, self._table = title, place, table
        self._is_in_memory = (
            isinstance(table, Mapping | np.ndarray)
            or is_instance(table, "pandas", "DataFrame")
            or is_instance(table, "polars", "DataFrame")
            or is_instance(table, "pyarrow", "Table", "RecordBatch")
        )
        self.can_reread = self._is_in_memory
        self.is_duckdb = is_instance(table, "duckdb", "DuckDBPyRelation")
        self._stream: Iterator[Any] | None = None
        names = known_names(table)
        if names is None and not is_arrow(table):
            raise invalid_parameter(
                "table", table, "a path, a data frame, an Arrow table or a dict of columns"
            )
        self.names = list(self._open_stream()) if names is None else names

    def _open_stream(self) -> Iterable[Any]:
        """Any other Arrow data may be read only once, and has its names in its first batch."""
        slices = slices_of(self._table)
        first = next(slices, None)
        self._stream = chain([] if first is None else [first], slices)
        return [] if first is None else _names_in(first)

    @property
    def shape(self) -> tuple[int, ...] | None:
        """That of the array, if the table is nothing else."""
        return getattr(self._peek(self.names[0]), "shape", None) if len(self.names) == 1 else None

    def has(self, name: str) -> bool:
        return bool(matching_columns(self.names, self.column_of(name)))

    def column_of(self, name: str) -> str:
        """The column of structs that a name such as doc.label points into, or else the name."""
        return name

    def is_text(self, name: str) -> bool:
        return False  # whatever is text in a frame is meant as text

    def is_bfloat16(self, name: str) -> bool:
        return "bfloat16" in str(getattr(self._peek(name), "dtype", ""))

    def sparse_width(self, name: str) -> int | None:
        return int(column.shape[-1]) if is_sparse(column := self._peek(name)) else None

    def is_indicator_matrix(self, name: str) -> bool:
        """Whether a column is a 2-D array of 0 and 1."""
        column = self._peek(name)
        if isinstance(column, list | tuple) and column and isinstance(column[0], list | tuple | np.ndarray):
            column = as_array(column, f"Column {name!r}{self.place}")
        shape = [length for length in getattr(column, "shape", ()) if length != 1]
        if len(shape) != 2 or 0 in shape or is_sparse(column):
            return False
        column = column.to_numpy() if hasattr(column, "columns") else column
        # The first rows of a mask of many classes mostly spare a pass over the rest.
        first_rows = column.blocks[0] if is_instance(column, "dask.array", "Array") else column[:100]
        return all(bool(((part == 0) | (part == 1)).all()) for part in (first_rows, column))

    def _peek(self, name: str) -> Data:
        """A column that can be looked at without being read."""
        is_there = isinstance(self._table, Mapping) and matching_columns(self.names, name)
        return self._columns([name])[0] if is_there else None

    def map(
        self, work: Callable[[Mapping[str, Data]], _Result], wanted: Wanted, ahead: int = 1
    ) -> Generator[_Result, None, None]:
        """The result of `work` on each batch, which maps the wanted names to their columns."""
        first_row = 0
        # An error's traceback would keep a stream open, and with it the user's DuckDB connection busy.
        with closing(self._batches(wanted)) as batches:
            for batch, rows in batches:
                for name in filter(wanted.numbers.__contains__, wanted.columns):
                    title = f"Column {name!r}{self.place}"
                    check_finite(as_numbers(batch[name], title), title, first_row)
                with self._located(first_row):
                    result = work(batch)
                yield result
                first_row += rows

    def _located(self, first_row: int) -> AbstractContextManager[None]:
        return rows_from(first_row)

    def _batches(self, wanted: Wanted) -> Generator[tuple[Mapping[str, Data], int], None, None]:
        names = wanted.columns
        if self._is_in_memory:
            yield dict(zip(names, self._columns(names), strict=True)), 0
            return
        columns, rows = [ArrowSlices() for _ in names], 0
        for batch in self._stream or chain.from_iterable(map(slices_of, self._queried(names))):
            for column, index in zip(columns, find_columns(_names_in(batch), names, self.title), strict=True):
                column.append(batch.field(index))
            rows += batch.stop - batch.start
            if rows >= BATCH_ROWS:
                yield dict(zip(names, columns, strict=True)), rows
                columns, rows = [ArrowSlices() for _ in names], 0
        if rows:
            yield dict(zip(names, columns, strict=True)), rows

    def _columns(self, wanted: Sequence[str]) -> list[Data]:
        return [self._table[name] for name in stored_names(self.names, wanted, self.title)]

    def _queried(self, wanted: Sequence[str]) -> Iterable[Any]:
        """Arrow data of a lazy table, which is asked for the wanted columns alone."""
        table, names = self._table, list(dict.fromkeys(stored_names(self.names, wanted, self.title)))
        if is_instance(table, "polars", "LazyFrame"):
            return table.select(names).collect_batches()
        if is_instance(table, "pyarrow.dataset", "Dataset"):
            return [table.scanner(columns=names).to_reader()]
        return [table.project(", ".join('"' + name.replace('"', '""') + '"' for name in names))]


def known_names(table: Data) -> list[Any] | None:
    """The names of a table's columns, unless it is a stream that must be read to find them."""
    if isinstance(table, Mapping):
        return list(table)
    if isinstance(table, np.ndarray) and table.dtype.names:
        return list(table.dtype.names)
    if is_instance(table, "polars", "DataFrame", "LazyFrame"):
        return list(table.collect_schema().names())
    if is_instance(table, "pyarrow.dataset", "Dataset") or is_instance(
        table, "pyarrow", "Table", "RecordBatch"
    ):
        return list(table.schema.names)
    if is_instance(table, "duckdb", "DuckDBPyRelation") or is_instance(table, "pandas", "DataFrame"):
        return list(table.columns)
    return None


def _names_in(batch: Any) -> list[str]:
    if batch.array.format != "+s" or ((nulls := batch.nulls()) is not None and nulls.any()):
        raise ValueError("The Arrow data is not a table of whole rows. For two columns, use Counts.update.")
    return [child.name for child in batch.array.children]
