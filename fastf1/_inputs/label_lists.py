"""A list of labels for each sample: from Python lists, list columns, 2-D arrays and sparse matrices."""

from collections.abc import Iterable, Mapping, Set
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from .._errors import LabelError, brief, warn
from .._kernels.lists import join_integers, join_objects
from .._types import Array, Data, Label
from .arrow import ArrowSlices, is_list, lists_of_arrow, slices_of
from .column import Column, flat_slice
from .containers import (
    as_column,
    as_labels,
    check_is_container,
    is_arrow_column,
    is_sparse,
    only_column,
    pandas_values,
)
from .encoders import BOOLEANS, INTEGERS
from .indicators import sets_of_sparse

# What nearest-neighbour searches and data collators fill short rows with.
USUAL_PADDING = (-1, -100)
# A mistaken layout shows in a few rows, so the warnings look no further.
SAMPLED_LABELS = 4096


class LabelLists(NamedTuple):
    """Row r holds the elements bounds[r] to bounds[r + 1] of one column of labels."""

    bounds: Array
    labels: Column

    @property
    def n_rows(self) -> int:
        return len(self.bounds) - 1

    def common_length(self) -> int:
        """The length of every row, or 0 if they differ."""
        length = int(self.bounds[1]) if self.n_rows else 0
        is_even = self.bounds[-1] == length * self.n_rows and (np.diff(self.bounds) == length).all()
        return length if is_even else 0

    def first_numbers(self) -> Array | None:
        """The first rows as a matrix, if they are numbers and seem to be of one length."""
        if not self.labels.chunks or self.labels.chunks[0].encoder not in (INTEGERS, BOOLEANS):
            return None
        values, length = self.labels.chunks[0].values, int(self.bounds[1])
        if not 1 <= length <= values.size or self.bounds[-1] != length * self.n_rows:
            return None
        rows = min(values.size // length, SAMPLED_LABELS // length + 1)
        return flat_slice(values, 0, rows * length).reshape(rows, length)


def as_label_lists(data: Data, name: str, *, ranked: bool = False, single: bool = False) -> LabelLists:
    """`ranked` refuses rows that have no order, and `single` also takes a column of one label a row."""
    if is_sparse(data):
        if ranked:
            raise LabelError(f"{name} is a sparse matrix, which has no order. Pass scores to update_scores.")
        sets = sets_of_sparse(data, name)
        return LabelLists(sets.bounds, as_column(sets.indices, name))
    column = pandas_values(only_column(data))
    if is_arrow_column(column):
        slices = ArrowSlices(slices_of(column))
        if single and not any(map(is_list, slices)):
            return _rows_of_one_length(slices, name)
        return LabelLists(*lists_of_arrow(slices, name))
    check_is_container(column, name)
    if len(getattr(column, "shape", ())) > 1:
        return _rows_of_one_length(column, name)
    is_objects = type(column) is np.ndarray and column.dtype == object and column.ndim == 1
    if single and not any(map(_is_row, column[:1] if hasattr(column, "shape") else islice(column, 1))):
        return _rows_of_one_length(column, name)
    rows = (
        np.require(column, requirements="A") if is_objects else column if type(column) is list else [*column]
    )

    def as_list(row: Any, position: int) -> Iterable[Any]:
        if not _is_row(row):
            raise LabelError(
                f"{name} holds {brief(row)} at position {position}. Each row must be a list of labels: "
                "write [label] for one, and [] for none."
            )
        if ranked and isinstance(row, Set):
            raise LabelError(f"{name} holds a set at position {position}. Pass a list, with the best first.")
        return row

    bounds, joined = join_integers(rows) or join_objects(rows, as_list)
    labels = as_column(joined, f"{name}, with its lists end to end,")
    if len(labels.shape) != 1:
        raise _nested(name)
    return LabelLists(bounds, labels)


def as_padding(label: Label | None) -> Array | None:
    return None if label is None else as_labels([label], "padding")


def _is_row(item: Any) -> bool:
    is_sized = hasattr(item, "__len__") and getattr(item, "ndim", 1) > 0
    return is_sized and not isinstance(item, str | bytes | Mapping)


def _nested(name: str) -> LabelError:
    return LabelError(f"{name} holds lists within its lists. Each row must be a flat list of labels.")


def _rows_of_one_length(data: Data, name: str) -> LabelLists:
    labels = as_column(data, name)
    if len(labels.shape) > 2:
        raise _nested(name)
    rows, length = (*labels.shape, 1)[:2]
    dtype = np.int32 if labels.size + length < 2**31 else np.int64
    bounds = np.arange(0, labels.size + 1, length, dtype=dtype) if length else np.zeros(rows + 1, dtype)
    return LabelLists(bounds, labels)


def warn_of_other_layouts(sides: Mapping[str, LabelLists], padded: bool, advice: str) -> None:
    """Rows of 0 and 1 and padded rows are valid lists of labels too, and would give a wrong score."""
    matrices = {name: rows for name, side in sides.items() if (rows := side.first_numbers()) is not None}
    ends = {name: (rows.min(), rows.max()) for name, rows in matrices.items()}
    binary = [name for name, (low, high) in ends.items() if low >= 0 and high <= 1 < matrices[name].shape[1]]
    for name, rows in matrices.items():
        if rows.shape[1] == 1:
            if not padded and ends[name][0] == -100:
                return warn(f"{name} holds -100, which is counted as a label. Drop the rows that it marks.")
        elif name in binary:
            # A row of two may be the labels 0 and 1, but not every row on both sides.
            repeats = rows.shape[1] > 2 or (rows[:, 0] == rows[:, 1]).any()
            if (repeats or (len(binary) > 1 and len(rows) > 1)) and sides[name].common_length():
                return warn(
                    f"{name} looks like a 0/1 matrix, but each row is read as a list of the labels 0 and 1. "
                    + advice
                )
        elif not padded and (low := ends[name][0]) in USUAL_PADDING and (rows[:, -1] == low).any():
            return warn(
                f"Rows of {name} end in {low:g}, which is counted as a label. If it only fills short rows, "
                f"pass padding={low:g}."
            )
    return None
