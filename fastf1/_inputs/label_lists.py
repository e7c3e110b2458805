"""A list of labels for each sample: from Python lists, list columns, 2-D arrays and sparse matrices."""

from collections.abc import Iterable, Mapping, Set
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from .._errors import LabelError, brief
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
from .labels import NO_LABELS

# The first few rows show that most lists are no 0/1 matrix.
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

    def first_rows_if_binary(self) -> Array | None:
        """The first rows as a matrix, if all rows have one length above 1 and hold only 0 and 1."""
        chunks = self.labels.chunks
        if not chunks or chunks[0].encoder not in (INTEGERS, BOOLEANS):
            return None
        values, length = chunks[0].values, int(self.bounds[1])
        if not 2 <= length <= values.size or self.bounds[-1] != length * self.n_rows:
            return None
        if values.item(0) not in (0, 1) or values.item(1) not in (0, 1):
            return None
        n_rows = min(values.size // length, SAMPLED_LABELS // length + 1)
        rows = flat_slice(values, 0, n_rows * length).reshape(n_rows, length)
        if not (rows.max() <= 1 and rows.min() >= 0 and self.common_length()):
            return None
        return rows if all(values.max() <= 1 for values, _ in chunks) else None

    def min_number(self) -> float:
        """The least label if they are plain numbers and that is negative. Otherwise 0."""
        return min([0, *(values.min() for values, encoder in self.labels.chunks if encoder is INTEGERS)])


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
    """The label that fills short rows. False says that none does, and gives an empty array."""
    if label is False:
        return NO_LABELS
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


def check_layout(sides: Mapping[str, LabelLists], padding: Array | None, matrix_advice: str) -> None:
    """Refuses 0/1 matrices and padded rows, which are valid lists of labels too and give another score."""
    check_not_matrices(sides, padding, matrix_advice)
    if padding is None:
        for name, lists in sides.items():
            check_not_padded(lists, name)


def check_not_matrices(sides: Mapping[str, LabelLists], padding: Array | None, advice: str) -> None:
    if padding is not None and (len(padding) == 0 or padding[0] in (0, 1)):
        return
    binary = {name: rows for name, side in sides.items() if (rows := side.first_rows_if_binary()) is not None}
    for name, rows in binary.items():
        # A row of two may be the labels 0 and 1, but not every row on both sides.
        repeats = rows.shape[1] > 2 or (rows[:, 0] == rows[:, 1]).any()
        if repeats or (len(binary) > 1 and len(rows) > 1):
            raise LabelError(
                f"{name} looks like a 0/1 matrix, but here each row is a list of labels. {advice} If the "
                "rows do list the labels 0 and 1, pass `padding=False`."
            )


def check_not_padded(lists: LabelLists, name: str) -> None:
    """Nearest-neighbour searches fill short rows with -1, and data collators with -100."""
    marker = lists.min_number()
    if marker == -100 or (marker == -1 and _fills_rows(lists, marker)):
        raise LabelError(
            f"{name} holds {marker:g}, which looks like padding. If it fills short rows, pass "
            f"`padding={marker:g}`. If it marks rows to leave out, drop them. If it is a label, pass "
            "`padding=False`."
        )


def _fills_rows(lists: LabelLists, marker: float) -> bool:
    """Whether a row holds the marker twice running, or the rows have one length and no label follows it."""
    is_marker = np.concatenate([values.reshape(-1) == marker for values, _ in lists.labels.chunks])
    has_next = is_marker.copy()
    has_next[(lists.bounds[1:] - 1).clip(-1, len(is_marker) - 1)] = False
    following = is_marker[1:][has_next[:-1]]
    return bool(following.any()) if len(following) else lists.common_length() > 1
