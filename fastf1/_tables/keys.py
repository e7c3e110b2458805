"""Reads a column of group keys in which some are missing. Those rows make one group, whose key is None."""

import numpy as np

from .._engine.encoding import encode
from .._inputs.arrow import ArrowSlices, slices_of, valid_rows_of_arrow
from .._inputs.column import Column
from .._inputs.containers import as_array, as_keys, as_numbers, is_arrow_column, pandas_values
from .._inputs.encoders import Chunk, Dictionary
from .._inputs.labels import is_missing, objects, with_missing
from .._types import Array, Data


def keys_with_missing(data: Data, name: str) -> Column:
    present, is_present = _present_keys(pandas_values(data), name)
    keys, (codes,) = encode([present])
    rows = np.full(is_present.size, len(keys), np.int32)
    rows[is_present.reshape(-1)] = codes
    entries = with_missing(keys, np.arange(len(keys) + 1) == len(keys))
    return Column(name, [Chunk(rows, Dictionary(entries, {}))], is_present.shape)


def _present_keys(values: Data, name: str) -> tuple[Column, Array]:
    if is_arrow_column(values):
        values = ArrowSlices(slices_of(values))
        if not any(sliced.array.format in ("e", "f", "g") for sliced in values):
            return valid_rows_of_arrow(values, name)
        values = as_numbers(values, name)  # floats, which may be NaN too
    if hasattr(values, "isna"):
        is_present = ~np.asarray(values.isna())
        return as_keys(values[is_present], name), is_present
    values = objects(values) if isinstance(values, list | tuple) else as_array(values, name)
    if values.dtype == object:  # not through a ufunc, which may warn when Python compares NaN
        is_present = ~np.fromiter(map(is_missing, values.flat), bool, values.size).reshape(values.shape)
    else:
        is_present = values == values
    return as_keys(values[is_present], name), is_present
