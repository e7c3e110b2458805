"""Recognises each container, without importing its library, and gives its labels or numbers."""

import datetime
from collections.abc import Mapping, Set
from typing import Any, Literal

import numpy as np

from .._errors import LabelError, brief, invalid_parameter
from .._kernels.blocks import UnreadableLabel
from .._types import Array, Data
from .arrays import array_of_sequence, chunk_of_array, dictionary_of, labels_of_chunk, may_be_rounded
from .arrays import is_instance as is_instance
from .arrow import column_of_arrow, is_arrow, numbers_of_arrow
from .column import Column, aligned_slices, explain_unreadable
from .encoders import FLOATS, Chunk
from .labels import NO_LABELS, bad_label, concatenate


def is_sparse(data: Any) -> bool:
    return is_instance(data, "scipy.sparse", "sparray", "spmatrix")


def check_is_container(data: Any, name: str) -> None:
    if isinstance(data, Set | Mapping):
        raise LabelError(f"{name} is a {type(data).__name__}, which has no rows in order. Pass a list.")
    is_sized = hasattr(data, "__len__") or hasattr(data, "__array__") or is_arrow(data)
    if not is_sized or isinstance(data, str | bytes | np.generic) or is_sparse(data):
        raise invalid_parameter(name, data, "a dense array, a list or a column, with one value a sample")


def as_array(data: Data, name: str) -> Array:
    """Any container as a NumPy array, with no copy where it already is one."""
    if type(data) is np.ndarray:
        return data
    check_is_container(data, name)
    if is_instance(data, "numpy.ma", "MaskedArray") and np.ma.is_masked(data):
        position = np.argwhere(np.ma.getmaskarray(np.atleast_1d(data)))[0].tolist()
        raise LabelError(
            f"{name} is masked at position {position[0] if len(position) == 1 else tuple(position)}. "
            "Drop the masked rows from every argument, or fill them in."
        )
    return array_of_sequence(data, name)


def only_column(data: Any) -> Any:
    """The column of a table that has exactly one; anything else as it is."""
    if getattr(data, "shape", ())[1:] == (1,):
        if is_instance(data, "pandas", "DataFrame"):
            return data.iloc[:, 0]
        if is_instance(data, "polars", "DataFrame"):
            return data.to_series()
        if is_instance(data, "pyarrow", "Table", "RecordBatch"):
            return data.column(0)
    return data


def pandas_values(data: Any) -> Any:
    """What a pandas column holds: Arrow data, a NumPy array or an extension array. Others as they are."""
    if is_instance(data, "pandas", "Series", "Index"):
        data = data.to_numpy() if isinstance(data.dtype, np.dtype) else data.array
    if is_instance(data, "pandas", "Categorical") and is_instance(data.categories, "pandas", "IntervalIndex"):
        return data.rename_categories(str)  # the bins of pd.cut
    if is_instance(data, "pandas.arrays", "ArrowExtensionArray"):
        return data.__arrow_array__()
    return data


def is_arrow_column(data: Any) -> bool:
    # Polars exports Python objects as their addresses.
    holds_objects = is_instance(data, "polars", "Series") and data.dtype.is_object()
    return is_arrow(data) and len(getattr(data, "shape", ())) < 2 and not holds_objects


def as_column(data: Data, name: str, order: Literal["C", "F"] = "C") -> Column:
    """Labels of any shape, flattened in the given order."""
    if type(data) is not np.ndarray:
        data = pandas_values(only_column(data))
        if is_instance(data, "pandas", "Categorical"):
            return _column_of_categorical(data, name)
        if is_instance(data, "pandas.arrays", "IntegerArray", "FloatingArray", "BooleanArray"):
            if (missing := data.isna()).any():
                raise bad_label(name, int(missing.argmax()), None)
            data = data.to_numpy(data.dtype.numpy_dtype)
        if is_arrow_column(data):
            return column_of_arrow(data, name)
        is_table, data = hasattr(data, "columns"), as_array(data, name)
        if is_table and may_be_rounded(data):
            raise LabelError(f"{name} has float columns, which round ids this large. Cast them to integers.")
    return Column(name, [chunk_of_array(flatten(data, order), name)], data.shape, order)


def flatten(array: Array, order: Literal["C", "F"]) -> Array:
    """A 1-D view if there is one. Otherwise an array whose C order is the order asked for."""
    if array.ndim == 1:
        return array
    array = (array.T if order == "F" else array).squeeze()
    return array.reshape(-1) if array.flags.c_contiguous else array


def _column_of_categorical(data: Any, name: str) -> Column:
    categories = as_column(data.categories, f"The list of categories of {name}")
    if len(categories.chunks) != 1:
        return as_column(np.asarray(data), name)
    try:
        dictionary = dictionary_of(categories.chunks[0])
    except UnreadableLabel:
        explain_unreadable([categories])
    return Column(name, [Chunk(data.codes, dictionary)])


def as_keys(data: Data, name: str) -> Column:
    """What rows are grouped by: labels, or fractions, or dates in any form."""
    values = pandas_values(data)
    if is_instance(values, "pandas.arrays", "DatetimeArray"):  # with a time zone, which becomes UTC
        values = values.to_numpy(f"M8[{values.unit}]")
    elif isinstance(values, list | tuple) or (type(values) is np.ndarray and values.dtype.kind == "O"):
        kinds = set(map(type, values))
        if kinds in ({datetime.date}, {datetime.datetime}, {float}):
            values = np.array(values, {datetime.date: "M8[D]", float: "f8"}.get(kinds.pop(), "M8[us]"))
    column = as_column(values, name)
    chunks = [
        Chunk(stored, FLOATS if isinstance(stored, np.ndarray) and stored.dtype.kind == "f" else encoder)
        for stored, encoder in column.chunks
    ]
    return Column(name, chunks, column.shape)


def as_labels(data: Data, name: str) -> Array:
    """A list of labels that an option gives, in its own order."""
    column = as_column(data, name)
    if len(column.shape) != 1:
        raise ValueError(f"{name} has shape {column.shape}. Pass a flat list of labels.")
    try:
        return concatenate([labels_of_chunk(chunk) for chunk in column.chunks] or [NO_LABELS])
    except UnreadableLabel:
        explain_unreadable([column])


def labels_at(column: Column, rows: Array) -> Array:
    """The labels at some positions, which rise and lie close together."""
    first = int(rows[0])
    try:
        parts = [
            labels_of_chunk(Chunk(column.values(start, stop), column.encoder_at(start)))
            for start, stop in aligned_slices([column], first, int(rows[-1]) + 1)
        ]
    except UnreadableLabel:
        explain_unreadable([column])
    return concatenate(parts)[rows - first]


def as_numbers(data: Data, name: str) -> Array:
    """Weights or scores, as an array of bool, integers or floats."""
    if type(data) is not np.ndarray and is_arrow_column(values := pandas_values(data)):
        return numbers_of_arrow(values, name)
    array = as_array(data, name)
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.name == "bfloat16":  # as JAX and TensorFlow give
        return array.astype(np.float32)
    if array.dtype.kind == "O" and not any(isinstance(item, str | bytes) for item in array.flat):
        try:
            return array.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{name} must hold only numbers, with none missing: {error}.") from error
    raise ValueError(f"{name} must hold numbers, not values such as {brief(array.reshape(-1)[:1].tolist())}.")


def check_finite(numbers: Array, name: str, first_row: int = 0) -> None:
    finite = np.isfinite(numbers)
    if not finite.all():
        place = tuple(np.argwhere(~finite)[0].tolist())
        in_input = tuple(index + first_row * (axis == 0) for axis, index in enumerate(place))
        position = in_input[0] if len(place) == 1 else in_input
        raise ValueError(
            f"{name} holds {brief(numbers[place])} at position {position}. "
            "Every value must be a finite number: mend or drop that row."
        )


def check_same_shape(name: str, shape: tuple[int, ...], other_name: str, other: tuple[int, ...]) -> None:
    if shape != other:
        first, second = (f"{s[0]:,} samples" if len(s) == 1 else f"shape {s}" for s in (shape, other))
        raise ValueError(f"{name} has {first} and {other_name} has {second}. They must match one to one.")


def as_weights(data: Data, shape: tuple[int, ...], name: str = "sample_weight") -> Array | None:
    """One weight for each label of the given shape, or None. Finiteness is checked as they are summed."""
    if data is None:
        return None
    weights = as_numbers(data, name)
    check_same_shape("y_true", shape, name, weights.shape)
    return weights


def as_columns(y_true: Data, y_pred: Data, sample_weight: Data) -> tuple[Column, Column, Array | None]:
    """Two label arrays of one shape and their weights, flattened alike in the order of their memory."""
    is_fortran = all(isinstance(data, np.ndarray) and data.flags.fnc for data in (y_true, y_pred))
    order: Literal["C", "F"] = "F" if is_fortran else "C"
    true, pred = as_column(y_true, "y_true", order), as_column(y_pred, "y_pred", order)
    check_same_shape("y_true", true.shape, "y_pred", pred.shape)
    weights = as_weights(sample_weight, true.shape)
    return true, pred, None if weights is None else flatten(weights, order)
