"""Small operations on PyArrow's columns.

PyArrow's own conversions to and from NumPy import pandas, which takes longer than a small job.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from .._inputs.arrow import ArrowSlices, slices_of
from .._inputs.containers import as_numbers
from .._types import Array

ArrowColumn: TypeAlias = Any  # pyarrow.Array or pyarrow.ChunkedArray
Table: TypeAlias = Any  # pyarrow.Table

_PLAIN_DTYPES = {
    pa.from_numpy_dtype(np.dtype(code)).id: np.dtype(code) for code in ("i1", "u1", "i4", "i8", "f4", "f8")
}


def from_numpy(values: Array, valid: Array | None = None) -> ArrowColumn:
    """A flat array of numbers or bools, with nulls where `valid` is false."""
    data = np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    validity = None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))
    return pa.Array.from_buffers(
        pa.from_numpy_dtype(values.dtype), len(values), [validity, pa.py_buffer(data)]
    )


def to_numpy(column: ArrowColumn, name: str = "The column") -> Array:
    """Numbers or bools, with NaN for nulls."""
    array = column.chunk(0) if isinstance(column, pa.ChunkedArray) and column.num_chunks == 1 else column
    dtype = _PLAIN_DTYPES.get(array.type.id) if isinstance(array, pa.NumericArray) else None
    # The general reader costs more than a column of a wide table does: see the benchmark multilabel-parquet.
    if dtype is not None and len(array) and not array.null_count:
        data = memoryview(array.buffers()[1]).toreadonly()
        return np.frombuffer(data, dtype, len(array), array.offset * dtype.itemsize)
    return as_numbers(ArrowSlices(slices_of(column)), name)


def strings(offsets: Array, data: Any) -> ArrowColumn:
    bounds = pa.py_buffer(offsets.astype(np.int32))
    return pa.StringArray.from_buffers(len(offsets) - 1, bounds, pa.py_buffer(data))


def bytes_of(text: ArrowColumn) -> tuple[Array, Array]:
    """The offsets of an array of strings, and the bytes that they point into: at least one."""
    _, bounds, data = text.buffers()
    dtype = np.int64 if text.type in (pa.large_string(), pa.large_binary()) else np.int32
    offsets = np.frombuffer(bounds, dtype, text.offset + len(text) + 1)[text.offset :]
    return offsets, np.frombuffer(data or b"\0", np.uint8)


def unchunked(column: ArrowColumn) -> ArrowColumn:
    """The column as one array."""
    if not isinstance(column, pa.ChunkedArray):
        return column
    if column.num_chunks == 0:
        return pa.nulls(0, column.type)
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def decoded(column: ArrowColumn) -> ArrowColumn:
    """The values of a dictionary or of runs, in a layout that PyArrow can take rows from."""
    if pa.types.is_dictionary(column.type):
        array = unchunked(column)
        return decoded(array.dictionary).take(array.indices)
    if pa.types.is_run_end_encoded(column.type):
        import pyarrow.compute as pc

        return pc.run_end_decode(column)
    if pa.types.is_string_view(column.type) or pa.types.is_binary_view(column.type):
        return column.cast(pa.large_string() if pa.types.is_string_view(column.type) else pa.large_binary())
    return column


def value_type(column: ArrowColumn) -> Any:
    is_coded = isinstance(column.type, pa.DictionaryType | pa.RunEndEncodedType)
    return column.type.value_type if is_coded else column.type


def is_text(kind: Any) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind))


def is_list(kind: Any) -> bool:
    return isinstance(
        kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType | pa.ListViewType | pa.LargeListViewType
    )


def as_text(column: ArrowColumn) -> ArrowColumn:
    """Labels, or lists of them, as a text file would hold them. Bools are 0 and 1."""
    array = unchunked(column)
    if pa.types.is_dictionary(array.type):
        return pa.DictionaryArray.from_arrays(array.indices, as_text(array.dictionary), safe=False)
    if is_list(array.type):
        return array if is_text(array.type.value_type) else array.cast(pa.large_list(pa.large_string()))
    if is_text(array.type):
        return array
    return (array.cast(pa.int8()) if pa.types.is_boolean(array.type) else array).cast(pa.large_string())


def concatenate(columns: Sequence[ArrowColumn]) -> ArrowColumn:
    """One column of several, whose types may differ as those of a folder's files can."""
    if len({column.type for column in columns}) > 1:
        columns = _with_empty_lists_alike([decoded(column) for column in columns])
        if any(is_text(column.type) for column in columns):
            columns = [as_text(column) for column in columns]
    tables = [pa.Table.from_arrays([column], ["values"]) for column in columns]
    return pa.concat_tables(tables, promote_options="permissive").column(0)


def _with_empty_lists_alike(columns: list[ArrowColumn]) -> list[ArrowColumn]:
    """Lists without a single item have a type that was only guessed, so they take that of the structs."""
    structs = (c.type for c in columns if is_list(c.type) and pa.types.is_struct(c.type.value_type))
    if (kind := next(structs, None)) is None:
        return columns

    def alike(lists: ArrowColumn) -> ArrowColumn:
        if not is_list(lists.type) or lists.type.value_type.num_fields or len(lists.flatten()):
            return lists
        bounds = from_numpy(np.zeros(len(lists) + 1, np.int64))
        return pa.LargeListArray.from_arrays(bounds, pa.nulls(0, kind.value_type), mask=lists.is_null())

    return [alike(unchunked(column)) for column in columns]


def nested_paths(fields: Iterable[Any], parents: tuple[str, ...] = ()) -> dict[str, tuple[str, ...]]:
    """The fields within the structs of a schema, by names such as doc.label."""
    paths = {}
    for field in fields:
        path = (*parents, field.name)
        if parents:
            paths[".".join(path)] = path
        if pa.types.is_struct(field.type):
            paths |= nested_paths(field.type, path)
    return paths


def field_at(column: ArrowColumn, path: Sequence[str]) -> ArrowColumn:
    """A field within a column of structs. It is null where any of them is."""
    for name in path:
        column = column.flatten()[column.type.get_field_index(name)]
    return column


def empty_table(schema: Any) -> Table:
    return pa.Table.from_arrays([pa.nulls(0, field.type) for field in schema], schema.names)


def table_of(columns: Mapping[str, ArrowColumn]) -> Table:
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def side_by_side(tables: Sequence[Table]) -> Table:
    return table_of({name: table[name] for table in tables for name in table.column_names})


def from_matrix(matrix: Array) -> ArrowColumn:
    """One list a row."""
    values = matrix.reshape(-1)
    flat = from_numpy(values) if values.dtype.kind in "biuf" else pa.array(values.tolist())
    return pa.FixedSizeListArray.from_arrays(flat, matrix.shape[1])


def filled(column: ArrowColumn, row: ArrowColumn) -> ArrowColumn:
    """The column with the one value of `row` for each null."""
    values, rows = unchunked(concatenate([column, row])), np.arange(len(column))
    if not column.null_count:
        return values[:-1]
    return values.take(from_numpy(np.where(to_numpy(column.is_valid()), rows, len(column))))
