"""Checks the values of a batch, and reads numbers from text."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from ..._errors import RowError, brief
from ..._inputs.labels import bad_label
from ..._tables.arrow import Table, from_numpy, side_by_side, strings, table_of, to_numpy, unchunked
from ..._tables.columns import Wanted
from ..._tables.gaps import find_gaps
from ..._tables.numbers import numbers_of_text
from ..._types import Array


def repeated(values: Any, indices: Array) -> Any:
    """The values at some indices. Strings come as codes of a dictionary, which are quicker to count."""
    if values.type != pa.string():
        return values.take(from_numpy(indices))
    coded = values.dictionary_encode()
    codes = to_numpy(coded.indices).take(indices)
    return pa.DictionaryArray.from_arrays(from_numpy(codes), coded.dictionary, safe=False)


def checked(batch: Table, wanted: Wanted, is_text: bool) -> Table:
    """The batch with its numbers as numbers. Raises an error for the first value that is missing or wrong."""
    if not batch.num_rows:
        return batch
    columns, faults = [], []
    for name, column in zip(batch.column_names, batch.columns, strict=True):
        try:
            if name not in wanted.optional and (gaps := find_gaps(column, is_text)) is not None:
                row = int(gaps.argmax())
                if not is_text and name not in wanted.numbers:
                    raise bad_label(f"Column {name!r}", row, column[row].as_py())
                raise RowError(row, f"is empty in column {name!r}. Fill it in, or drop that row.")
            columns.append(_numbers(column, name, is_text) if name in wanted.numbers else column)
        except RowError as fault:
            faults.append(fault)
    if faults:
        raise min(faults, key=lambda fault: fault.row)
    return pa.Table.from_arrays(columns, batch.column_names) if wanted.numbers else batch


def _numbers(column: Any, name: str, is_text: bool) -> Any:
    """Numbers that are typed stay as they are, and so does text that may hold lists of them."""
    kind = column.type
    if pa.types.is_decimal(kind):
        return from_numpy(to_numpy(column))  # Arrow's cast does not give the nearest float
    if is_text and kind == pa.string():
        values = numbers_of_text(unchunked(column))
        column, shown = from_numpy(values), column
    elif pa.types.is_floating(kind):
        values, shown = to_numpy(column), column
    else:
        return column
    if not (is_finite := np.isfinite(values)).all():
        row = int(is_finite.argmin())
        raise RowError(
            row, f"has {brief(shown[row].as_py())} in column {name!r}. Write a number such as 1500.25."
        )
    return column


def with_constants(batch: Table, values: Mapping[str, str], wanted: Wanted) -> Table:
    """Adds columns of text that is the same in every row."""
    rows, encoded = batch.num_rows, {name: value.encode(errors="replace") for name, value in values.items()}
    added = {name: strings(np.arange(rows + 1) * len(value), value * rows) for name, value in encoded.items()}
    return side_by_side([batch, checked(table_of(added), wanted, is_text=True)])
