"""Checks the values of a batch, and reads numbers from text.

A clean column of labels is checked through its buffers, as importing pyarrow.compute takes longer than a
small job. So does pandas, which PyArrow imports to convert any Python or NumPy value.
"""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from ..._errors import brief
from ..._inputs.labels import bad_label
from ..._types import Array
from .base import RowError, Table, Wanted

SPACES = " \t\r\n\u00a0\u3000"
_TEXT_TYPES = pa.string(), pa.list_(pa.string()), pa.dictionary(pa.int32(), pa.string())
_GROUPS_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")
_TRUTH_VALUES = {"true": 1.0, "t": 1.0, "yes": 1.0, "y": 1.0, "false": 0.0, "f": 0.0, "no": 0.0, "n": 0.0}


def from_numpy(values: Array) -> Any:
    """Numbers as an Arrow array."""
    values = np.ascontiguousarray(values, values.dtype.newbyteorder("="))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(values)])


def to_numpy(array: Any, dtype: Any, extra: int = 0) -> Array:
    """The first buffer of values: numbers, or with an `extra` of 1 the offsets of strings or lists."""
    return np.frombuffer(array.buffers()[1], dtype, array.offset + len(array) + extra)[array.offset :]


def strings(offsets: Array, data: Any) -> Any:
    return pa.StringArray.from_buffers(
        len(offsets) - 1, pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(data)
    )


def whole(column: Any) -> Any:
    """A chunked column as one array."""
    return column.chunk(0) if column.num_chunks == 1 else pa.concat_arrays(column.chunks)


def bytes_of(text: Any) -> tuple[Array, Array]:
    """The offsets of strings, and the bytes that they point into, of which there is at least one."""
    return to_numpy(text, np.int32, 1), np.frombuffer(text.buffers()[2] or b"\0", np.uint8)


def repeated(values: Any, indices: Array) -> Any:
    """The values at some indices. Strings come as codes of a dictionary, which are quicker to count."""
    if values.type != pa.string():
        return values.take(from_numpy(indices))
    coded = values.dictionary_encode()
    codes = to_numpy(coded.indices, np.int32).take(indices)
    return pa.DictionaryArray.from_arrays(from_numpy(codes), coded.dictionary, safe=False)


def checked(batch: Table, wanted: Wanted, is_text: bool) -> Table:
    """The batch with its numbers as numbers. Raises an error for the first value that is missing or wrong."""
    if not batch.num_rows:
        return batch
    columns, faults = [], []
    for name, column in zip(batch.column_names, batch.columns, strict=True):
        try:
            if name not in wanted.optional and (row := _first_missing(column, is_text)) is not None:
                if not is_text and name not in wanted.numbers:
                    raise bad_label(f"Column {name!r}", row, column[row].as_py())
                raise RowError(row, f"is empty in column {name!r}. Fill it in, or drop that row.")
            columns.append(_numbers(column, name, is_text) if name in wanted.numbers else column)
        except RowError as fault:
            faults.append(fault)
    if faults:
        raise min(faults, key=lambda fault: fault.row)
    return pa.Table.from_arrays(columns, batch.column_names) if wanted.numbers else batch


def _first_missing(column: Any, is_text: bool) -> int | None:
    if column.null_count:
        return column.to_pylist().index(None)
    if column.type in (pa.float16(), pa.float32(), pa.float64()):
        return _first(np.isnan(to_numpy(whole(column), f"f{column.type.byte_width}")))
    if not is_text or column.type != pa.string():
        return None
    text = whole(column)
    offsets, data = bytes_of(text)
    first = data.take(offsets[:-1], mode="clip")
    # The two spaces beyond ASCII start with 0xC2 and 0xE3.
    if not ((offsets[1:] == offsets[:-1]) | (first <= ord(" ")) | (first == 0xC2) | (first == 0xE3)).any():
        return None
    import pyarrow.compute as pc

    return _first(np.diff(bytes_of(pc.utf8_trim(text, SPACES))[0]) == 0)


def _first(mask: Array) -> int | None:
    return int(mask.argmax()) if mask.any() else None


def _numbers(column: Any, name: str, is_text: bool) -> Any:
    """Numbers that are typed stay as they are, and so does text that may hold lists of them."""
    kind = column.type
    if pa.types.is_decimal(kind):
        return column.cast(pa.float64())
    if is_text and kind == pa.string():
        values = numbers_of_text(whole(column))
        column, shown = from_numpy(values), column
    elif pa.types.is_floating(kind):
        values, shown = to_numpy(whole(column), f"f{kind.byte_width}"), column
    else:
        return column
    if (row := _first(~np.isfinite(values))) is not None:
        raise RowError(
            row, f"has {brief(shown[row].as_py())} in column {name!r}. Write a number such as 1500.25."
        )
    return column


def numbers_of_text(text: Any) -> Array:
    """Strings as float64, with NaN for what is no number. True and false are 1 and 0."""
    if len(text) == 0 or text.null_count:
        return np.array([_number(value or "") for value in text.to_pylist()], np.float64)
    with suppress(pa.ArrowInvalid):
        return to_numpy(text.cast(pa.float64()), np.float64)
    encoded = text.dictionary_encode()
    return np.array([_number(value) for value in encoded.dictionary.to_pylist()])[
        to_numpy(encoded.indices, "i4")
    ]


def _number(text: str) -> float:
    """A decimal comma is read as such unless it could group thousands."""
    text = text.strip(SPACES)
    try:
        return math.nan if _GROUPS_THOUSANDS.fullmatch(text) else float(text.replace(",", "."))
    except ValueError:
        return _TRUTH_VALUES.get(text.lower(), math.nan)


def as_text(batch: Table, names: Iterable[str]) -> Table:
    """Typed columns as text, for files that are read together with text files. Bools become 0 and 1."""
    for name in names if batch.num_rows else ():
        column = batch.column(name)
        if column.type not in _TEXT_TYPES:
            column = column.cast(pa.int8()) if column.type == pa.bool_() else column
            kind = pa.list_(pa.string()) if pa.types.is_nested(column.type) else pa.string()
            batch = batch.set_column(batch.column_names.index(name), name, column.cast(kind))
    return batch


def with_constants(batch: Table, values: Mapping[str, str], wanted: Wanted) -> Table:
    """Adds columns of text that is the same in every row."""
    rows, encoded = batch.num_rows, [value.encode(errors="replace") for value in values.values()]
    columns = [strings(np.arange(rows + 1) * len(value), value * rows) for value in encoded]
    added = checked(table_of(columns, list(values)), wanted, is_text=True)
    return table_of([*batch.columns, *added.columns], [*batch.column_names, *values])


def table_of(columns: Sequence[Any], names: Sequence[str]) -> Table:
    return pa.Table.from_arrays(list(columns), list(names))
