"""Frames as PyArrow's batches, for the work that needs those: joins, lists and scores."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._errors import LabelError, RowError
from .._inputs.containers import as_array, check_same_shape, is_arrow_column, is_sparse, pandas_values
from .._inputs.labels import bad_label
from .._tables.arrow import ArrowColumn, Table, decoded, from_matrix, table_of, to_numpy, whole
from .._tables.columns import own_names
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

    def _batches(
        self, wanted: list[str], optional: Sequence[str], matrix: bool
    ) -> Generator[tuple[Mapping[str, Data], int], None, None]:
        first_row = 0
        for table in self._tables(wanted, matrix):
            step = max(min(frames.BATCH_ROWS, len(table) * BATCH_BYTES // (table.nbytes + 1)), 1)
            for start in range(0, len(table), step):
                batch = table.slice(start, step)
                for name in wanted:
                    if name not in optional:
                        _check_complete(batch[name], f"Column {name!r}{self.place}", first_row)
                yield batch, len(batch)
                first_row += len(batch)

    def _tables(self, wanted: list[str], matrix: bool) -> Iterator[Table]:
        if self._has_whole_columns:
            names = [f"Column {name!r}{self.place}" for name in wanted]
            columns = [
                _as_arrow(*given, matrix) for given in zip(self._whole_columns(wanted), names, strict=True)
            ]
            for name, column in zip(names, columns, strict=True):
                check_same_shape(names[0], (len(columns[0]),), name, (len(column),))
            yield table_of(dict(zip(wanted, columns, strict=True)))
            return
        waiting, rows = [], 0
        for stream in self._stream or self._queried(wanted):
            with _reader(stream) as reader:
                names = own_names(reader.schema.names, wanted, self.title)
                for batch in reader:
                    waiting.append(
                        table_of({name: batch[own] for name, own in zip(wanted, names, strict=True)})
                    )
                    rows += len(batch)
                    if rows >= frames.BATCH_ROWS // 16:
                        yield pa.concat_tables(waiting)
                        waiting, rows = [], 0
        if waiting:
            yield pa.concat_tables(waiting)


def _reader(data: Any) -> Any:
    if isinstance(data, pa.RecordBatchReader):
        return data
    return pa.RecordBatchReader.from_stream(data if hasattr(data, "__arrow_c_stream__") else pa.table(data))


def _as_arrow(data: Data, name: str, matrix: bool) -> ArrowColumn:
    """An array of several dimensions is a `matrix` with one row a sample, or has one label an element."""
    values = pandas_values(data)
    if is_arrow_column(values):
        return pa.chunked_array(values if hasattr(values, "__arrow_c_stream__") else [pa.array(values)])
    if is_sparse(values):
        raise LabelError(f"{name} is a sparse matrix. Pass those to MultilabelCounts or RankCounts.")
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


def _check_complete(column: ArrowColumn, name: str, first_row: int) -> None:
    if pa.types.is_dictionary(column.type) and whole(column).dictionary.null_count:
        column = decoded(column)
    if column.null_count or pa.types.is_floating(column.type):
        missing = to_numpy(pc.is_null(column, nan_is_null=True))
        if missing.any():
            raise bad_label(name, first_row + int(missing.argmax()), None)
