"""Frames as PyArrow's batches, for the work that needs those: joins, lists and scores."""

from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa

from .._errors import LabelError, RowError
from .._inputs.containers import (
    as_array,
    check_same_shape,
    is_arrow_column,
    is_instance,
    is_sparse,
    pandas_values,
)
from .._inputs.labels import bad_label
from .._tables.arrow import ArrowColumn, Table, field_at, from_matrix, nested_paths, table_of
from .._tables.columns import Wanted, matching_columns, stored_names
from .._tables.gaps import find_gaps
from .._types import Data
from . import frames
from .frames import Frame

BATCH_BYTES = 32 << 20


class ArrowFrame(Frame):
    def _open_stream(self) -> Iterable[Any]:
        try:
            reader = _reader(self._table)
        except pa.ArrowInvalid as error:
            raise ValueError(f"{self.title} is Arrow data, but not a table of whole rows.") from error
        self._stream = iter([reader])
        return reader.schema.names

    @contextmanager
    def _located(self, first_row: int) -> Iterator[None]:
        try:
            with super()._located(first_row):
                yield
        except RowError as error:
            raise ValueError(
                f"The row at position {first_row + error.row}{self.place} {error.problem}"
            ) from None

    def column_of(self, name: str) -> str:
        starts = (name[:end] for end in range(len(name), 0, -1) if name[end : end + 1] in ("", "."))
        return next((start for start in starts if matching_columns(self.names, start)), name)

    def _field(self, table: Table, name: str) -> ArrowColumn:
        if (column := self.column_of(name)) == name:
            return table[name]
        paths = nested_paths([table.schema.field(column)])
        return field_at(table[column], paths[stored_names(paths or self.names, [name], self.title)[0]][1:])

    def _batches(self, wanted: Wanted) -> Generator[tuple[Mapping[str, Data], int], None, None]:
        first_row, stored = 0, list(dict.fromkeys(map(self.column_of, wanted.columns)))
        for table in self._tables(stored, wanted.matrix):
            table = table_of({name: self._field(table, name) for name in wanted.columns})
            step = max(min(frames.BATCH_ROWS, len(table) * BATCH_BYTES // (table.nbytes + 1)), 1)
            for start in range(0, len(table), step):
                batch = table.slice(start, step)
                for name in wanted.columns:
                    if name not in wanted.optional and (gaps := find_gaps(batch[name], False)) is not None:
                        raise bad_label(f"Column {name!r}{self.place}", first_row + int(gaps.argmax()), None)
                yield batch, len(batch)
                first_row += len(batch)

    def _tables(self, wanted: list[str], matrix: bool) -> Iterator[Table]:
        if self._is_in_memory:
            names = [f"Column {name!r}{self.place}" for name in wanted]
            given = list(zip(self._columns(wanted), names, strict=True))
            masks = [(name, tuple(data.shape)) for data, name in given if getattr(data, "ndim", 1) > 1]
            for mask in () if matrix else masks:  # once flattened, other shapes of one size would pass
                check_same_shape(*masks[0], *mask)
            columns = [_as_arrow(data, name, matrix) for data, name in given]
            for name, column in zip(names, columns, strict=True):
                check_same_shape(names[0], (len(columns[0]),), name, (len(column),))
            yield table_of(dict(zip(wanted, columns, strict=True)))
            return
        waiting, rows = [], 0
        for stream in self._stream or self._queried(wanted):
            with _reader(stream) as reader:
                names = stored_names(reader.schema.names, wanted, self.title)
                for batch in reader:
                    waiting.append(batch.select(names).rename_columns(wanted))
                    rows += len(batch)
                    if rows >= frames.BATCH_ROWS // 16:
                        yield pa.Table.from_batches(waiting)
                        waiting, rows = [], 0
        if waiting:
            yield pa.Table.from_batches(waiting)


def _without_int128(data: Any) -> Any:
    """Arrow has no such type, so Polars exports it in a form that only Polars reads."""
    if is_instance(data, "polars", "Series") and str(data.dtype) in ("Int128", "UInt128"):
        narrow = data.cast(int, strict=False)
        return narrow if narrow.null_count() == data.null_count() else data.cast(str)
    if is_instance(data, "polars", "DataFrame"):
        return data.with_columns(*map(_without_int128, data.get_columns()))
    return data


def _reader(data: Any) -> Any:
    if isinstance(data, pa.RecordBatchReader):
        return data
    data = _without_int128(data)
    return pa.RecordBatchReader.from_stream(data if hasattr(data, "__arrow_c_stream__") else pa.table(data))


def _as_arrow(data: Data, name: str, matrix: bool) -> ArrowColumn:
    """An array of several dimensions is a `matrix` with one row a sample, or has one label an element."""
    values = pandas_values(_without_int128(data))
    if is_arrow_column(values):
        return pa.chunked_array(values if hasattr(values, "__arrow_c_stream__") else [pa.array(values)])
    if is_sparse(values):
        return _of_sparse(values, name, matrix)
    is_list = isinstance(values, list | tuple) and (matrix or not values or np.ndim(values[0]) == 0)
    if not (is_list or hasattr(values, "isna")):  # which pandas' own arrays have
        values = as_array(values, name)
        values = values.astype(values.dtype.newbyteorder("="), copy=False)
        if matrix and values.ndim == 2:
            return from_matrix(values)
        values = values.reshape(-1).astype(object) if values.dtype.kind in "UT" else values.reshape(-1)
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError) as error:
        raise LabelError(f"{name} must hold values of one type: {error}.") from error


def _of_sparse(values: Any, name: str, matrix: bool) -> ArrowColumn:
    from .._tables.scored import from_sparse

    if not matrix or values.ndim != 2:
        raise LabelError(
            f"{name} is a sparse matrix. If a row is a sample, pass `multilabel=True` or `top_k=`."
        )
    rows = values.tocsr(copy=True)
    rows.check_format(full_check=True)
    rows.sum_duplicates()
    return from_sparse(rows)
