"""Multilabel input: dense 0/1 matrices, sparse matrices and lists of labels."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._errors import LabelError, brief
from .._types import Array, Data
from .arrow import lists_of_arrow
from .column import Column
from .containers import (
    as_array,
    as_column,
    check_is_container,
    is_arrow_column,
    is_sparse,
    only_column,
    pandas_values,
)
from .labels import is_missing


class Sets(NamedTuple):
    """Row r holds the labels indices[bounds[r]:bounds[r + 1]], in any order and maybe repeated."""

    bounds: Array
    indices: Array
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.bounds) - 1, self.width

    def check(self, name: str) -> None:
        """Raises an error if a row points out of bounds."""
        bounds = self.bounds
        if bounds[0] < 0 or bounds[-1] > len(self.indices) or np.any(bounds[1:] < bounds[:-1]):
            raise _malformed(name, "its row pointers fall, or lie outside its entries")
        used = self.indices[bounds[0] : bounds[-1]]
        if np.any((used < 0) | (used >= self.width)):
            raise _malformed(name, f"a column index lies outside 0 to {self.width - 1}")

    def keeping(self, keep: Array) -> Sets:
        """Only the entries where `keep` is true. The rows must have passed `check`."""
        return Sets(np.concatenate([[0], np.cumsum(keep)])[self.bounds], self.indices[keep], self.width)


Indicators: TypeAlias = Array | Sets


def _malformed(name: str, reason: object) -> ValueError:
    return ValueError(f"{name} is malformed: {reason}. Build it again from valid data.")


def as_indicators(data: Data, name: str) -> Indicators:
    """A matrix of samples by labels. The values of a dense one are checked as it is counted."""
    matrix: Any = data if is_sparse(data) else as_array(data, name)
    if matrix.ndim != 2:
        raise ValueError(f"{name} has shape {matrix.shape}. Pass a 0/1 matrix of samples by labels.")
    return _sets_of_sparse(matrix, name) if is_sparse(data) else matrix


def ones_of(values: Array, name: str, first_row: int | None = None) -> Array:
    """Where values are 1, after a check that the others are 0. `first_row` places a block of a matrix."""
    if values.dtype.kind == "b":
        return np.not_equal(values.view(np.uint8), 0)
    if values.dtype.kind in "iuf":
        ones: Array = values == 1
        if ones.all() or np.count_nonzero(values != 0) == np.count_nonzero(ones):
            return ones
        valid = ones | (values == 0)
    else:
        valid = np.frompyfunc(lambda item: not is_missing(item) and item in (0, 1), 1, 1)(values).astype(bool)
        if valid.all():
            return values.astype(bool)
    place = np.argwhere(~valid)[0].tolist()
    where = "" if first_row is None else f" at row {first_row + place[0]}, column {place[1]}"
    raise ValueError(
        f"{name} holds {brief(values[tuple(place)])}{where}, but a multilabel matrix holds only 0 and 1. "
        "Threshold probabilities first, take the argmax of class scores, or use Counts for N-d masks."
    )


def _index_array(indices: Any, name: str) -> Array:
    array = np.asarray(indices)
    if array.ndim != 1 or array.dtype.kind not in "iu":
        raise _malformed(name, "its indices are not a flat array of integers")
    return np.require(array, np.int32 if array.dtype == np.int32 else np.int64, ["C", "A"])


def _sets_of_sparse(matrix: Any, name: str) -> Sets:
    if matrix.format != "csr":
        matrix = _to_csr(matrix, name)
    sets = Sets(_index_array(matrix.indptr, name), _index_array(matrix.indices, name), matrix.shape[1])
    if sets.shape != matrix.shape or sets.bounds[0] != 0 or matrix.data.shape != sets.indices.shape:
        raise _malformed(name, "its arrays do not fit its shape or each other")
    used = max(int(sets.bounds[-1]), 0)
    sets = sets._replace(indices=sets.indices[:used])
    ones = ones_of(matrix.data[:used], name)
    if ones.all():
        return sets
    sets.check(name)
    return sets.keeping(ones)


def _to_csr(matrix: Any, name: str) -> Any:
    """SciPy's conversions trust the indices and add up duplicates, so check first and convert as bool."""
    sparse = sys.modules["scipy.sparse"]
    try:
        if matrix.format in ("csc", "bsr"):
            matrix = type(matrix)((matrix.data, matrix.indices, matrix.indptr), shape=matrix.shape, copy=True)
            matrix.check_format(full_check=True)
            # SciPy skips this where the last pointer is 0, and takes differences, which can wrap around.
            if np.any(matrix.indptr[1:] < matrix.indptr[:-1]):
                raise ValueError("its pointers fall")
        elif matrix.format == "lil":
            lengths = [len(row) for row in matrix.rows]
            if len(lengths) != matrix.shape[0] or lengths != [len(row) for row in matrix.data]:
                raise ValueError("its rows and its values differ in length")
        elif matrix.format == "dia":
            matrix = sparse.dia_array((matrix.data, matrix.offsets), shape=matrix.shape)
        entries = matrix.tocoo()
        entries = sparse.coo_array((entries.data, (entries.row, entries.col)), shape=matrix.shape)
    except ValueError as error:
        raise _malformed(name, error) from error
    entries.data = ones_of(entries.data, name)
    return entries.tocsr()


def sets_of_dense(matrix: Array, name: str) -> Sets:
    step = max(1, (1 << 20) // matrix.shape[1])
    sizes, indices = [np.zeros(1, np.intp)], [np.empty(0, np.int64)]
    for start in range(0, len(matrix), step):
        ones = ones_of(matrix[start : start + step], name, start)
        sizes.append(np.count_nonzero(ones, axis=1))
        indices.append(np.flatnonzero(ones) % matrix.shape[1])
    return Sets(np.cumsum(np.concatenate(sizes)), np.concatenate(indices), matrix.shape[1])


def columns_of_ones(matrix: Indicators, name: str) -> Iterator[Array]:
    """Each column in turn, as a bool array."""
    if not isinstance(matrix, Sets):
        yield from ones_of(matrix, name, 0).T
        return
    matrix.check(name)
    order = np.argsort(matrix.indices)
    rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.bounds))[order]
    for own in np.split(rows, matrix.indices[order].searchsorted(np.arange(1, matrix.width))):
        column = np.zeros(matrix.shape[0], bool)
        column[own] = True
        yield column


def select_columns(matrix: Indicators, columns: Array, name: str) -> Indicators:
    """The given columns in the given order. A column may repeat."""
    if not isinstance(matrix, Sets):
        return matrix[:, columns]
    matrix.check(name)
    order = np.argsort(columns)
    first = columns[order].searchsorted(matrix.indices)
    copies = columns[order].searchsorted(matrix.indices, "right") - first
    starts = np.concatenate([[0], np.cumsum(copies)])
    places = np.arange(starts[-1]) + np.repeat(first - starts[:-1], copies)
    return Sets(starts[matrix.bounds], order[places], len(columns))


def as_label_lists(data: Data, name: str) -> tuple[Array, Column]:
    """Lists of labels as the bounds of the rows, and one column of all their labels."""
    data = pandas_values(only_column(data))
    if is_arrow_column(data):
        return lists_of_arrow(data, name)
    check_is_container(data, name)
    is_table = len(getattr(data, "shape", ())) > 1  # which would iterate over its columns
    rows = list(as_array(data, name) if is_table else data)
    for kind in set(map(type, rows)):
        if issubclass(kind, str | bytes | Mapping) or not hasattr(kind, "__len__"):
            position = list(map(type, rows)).index(kind)
            raise LabelError(
                f"{name} holds {brief(rows[position])} at position {position}. Each row must be a list of "
                "labels: write [label] for one, and [] for none."
            )
    bounds = np.cumsum(np.fromiter(chain([0], map(len, rows)), np.int64, len(rows) + 1))
    labels = as_column(list(chain.from_iterable(rows)), f"{name}, with its lists end to end,")
    if len(labels.shape) != 1:
        raise LabelError(f"{name} holds lists within its lists. Each row must be a flat list of labels.")
    return bounds, labels
