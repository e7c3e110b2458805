"""Matrices of samples by labels: dense or sparse, of 0 and 1 or of scores."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, NoReturn, TypeAlias

import numpy as np

from .._errors import brief
from .._types import Array, Data
from .containers import as_array, as_numbers, is_sparse
from .labels import LIST_ADVICE, is_missing
from .scores import Scores, nan_score, read_class_scores, read_scores


class Sets(NamedTuple):
    """Row r holds the labels indices[bounds[r]:bounds[r + 1]], in any order and maybe repeated."""

    bounds: Array
    indices: Array
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.bounds) - 1, self.width

    def check_bounds(self, name: str) -> None:
        bounds = self.bounds
        if bounds[0] < 0 or bounds[-1] > len(self.indices) or np.any(bounds[1:] < bounds[:-1]):
            raise _malformed(name, "its row pointers fall, or lie outside its entries")

    def check(self, name: str) -> None:
        """Raises an error if a row points out of bounds."""
        self.check_bounds(name)
        used = self.indices[self.bounds[0] : self.bounds[-1]]
        if len(used) and (used.min() < 0 or used.max() >= self.width):
            raise _malformed(name, f"a column index lies outside 0 to {self.width - 1}")

    def between(self, start: int, stop: int) -> Sets:
        return Sets(self.bounds[start : stop + 1], self.indices, self.width)

    def first(self, k: int) -> Sets:
        """Only the first k entries of each row. The rows must have passed `check`."""
        sizes = np.diff(self.bounds)
        if sizes.max(initial=0) <= k:
            return self
        kept = np.minimum(sizes, k)
        keep = np.tile([True, False], len(sizes)).repeat(np.stack([kept, sizes - kept], axis=1).ravel())
        used = self.indices[self.bounds[0] : self.bounds[-1]]
        return Sets(np.concatenate([[0], np.cumsum(kept)]), used[keep], self.width)

    def keeping(self, keep: Array) -> Sets:
        """Only the entries where `keep` is true. The rows must have passed `check`."""
        return Sets(np.concatenate([[0], np.cumsum(keep)])[self.bounds], self.indices[keep], self.width)


def end_to_end(parts: Sequence[Sets]) -> Sets:
    sizes = np.concatenate([[0], *(part.bounds[1:] - part.bounds[:-1] for part in parts)])
    indices = np.concatenate([part.indices[part.bounds[0] : part.bounds[-1]] for part in parts])
    return Sets(np.cumsum(sizes), indices, parts[0].width)


class SparseScores(NamedTuple):
    """The scores that a sparse matrix stores, one an entry. No other label is ever predicted."""

    entries: Sets
    values: Scores

    @property
    def shape(self) -> tuple[int, int]:
        return self.entries.shape

    def reaching(self, thresholds: Array) -> Sets:
        """The entries whose score is at least the threshold: the only one, or that of its label."""
        values = self.values.to_numpy()
        if np.isnan(values).any():
            self.explain_nan()
        return self.entries.keeping(values >= thresholds[self.entries.indices if len(thresholds) > 1 else 0])

    def position(self, entry: int) -> tuple[int, int]:
        return int(self.entries.bounds.searchsorted(entry, "right")) - 1, int(self.entries.indices[entry])

    def explain_nan(self) -> NoReturn:
        for entry in np.flatnonzero(np.isnan(self.values.to_numpy()))[:1]:
            raise nan_score(self.values.name, self.position(entry))
        self.values.explain_nan()


Indicators: TypeAlias = Array | Sets


def _malformed(name: str, reason: object) -> ValueError:
    return ValueError(f"{name} is malformed: {reason}. Build it again from valid data.")


def as_indicators(data: Data, name: str) -> Indicators:
    """A matrix of samples by labels. The values of a dense one are checked as it is counted."""
    if isinstance(data, Sets):
        return data
    matrix: Any = data if is_sparse(data) else as_array(data, name)
    if matrix.ndim != 2:
        raise ValueError(f"{name} has shape {matrix.shape}. Pass a 0/1 matrix of samples by labels.")
    return sets_of_sparse(matrix, name) if is_sparse(data) else matrix


def as_label_scores(data: Data, name: str = "y_score") -> Scores | SparseScores:
    """A score for each label of each sample, or for those that a sparse matrix stores."""
    if isinstance(data, SparseScores):
        return data
    if not is_sparse(data):
        return read_class_scores(data, name)
    matrix = _to_csr(data, name, as_numbers)
    entries, values = _entries(matrix, name)
    entries.check(name)
    if not matrix.has_canonical_format:  # a cell that is stored twice holds the sum
        matrix = matrix.copy()
        matrix.sum_duplicates()
        entries, values = _entries(matrix, name)
    return SparseScores(entries, read_scores(values, name))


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
        valid = np.reshape([not is_missing(item) and item in (0, 1) for item in values.flat], values.shape)
        if valid.all():
            return values.astype(bool)
    first, *others = np.argwhere(~valid)[0].tolist()
    raise not_binary(
        name, values[(first, *others)], () if first_row is None else (first_row + first, *others)
    )


def not_binary(name: str, value: object, place: tuple[int, ...]) -> ValueError:
    where = (
        " at row {}, column {}".format(*place) if len(place) == 2 else f" at position {place}" * bool(place)
    )
    advice = "Threshold probabilities first, take the argmax of class scores, or use Counts for N-d masks."
    if isinstance(value, str | bytes):
        advice = LIST_ADVICE
    elif name == "y_true" and place and (is_missing(value) or value in (-1, -100, 255)):
        marker = "np.nan" if is_missing(value) else brief(value)
        advice = f"If it marks unknown cells, leave them out with MultilabelCounts(ignore={marker})."
    return ValueError(
        f"{name} holds {brief(value)}{where}, but a multilabel matrix holds only 0 and 1. {advice}"
    )


def _index_array(indices: Any, name: str) -> Array:
    array = np.asarray(indices)
    if array.ndim != 1 or array.dtype.kind not in "iu":
        raise _malformed(name, "its indices are not a flat array of integers")
    return np.require(array, np.int32 if array.dtype == np.int32 else np.int64, ["C", "A"])


def _entries(matrix: Any, name: str) -> tuple[Sets, Array]:
    """The places and the values of what a CSR matrix stores."""
    sets = Sets(_index_array(matrix.indptr, name), _index_array(matrix.indices, name), matrix.shape[1])
    if sets.shape != matrix.shape or sets.bounds[0] != 0 or matrix.data.shape != sets.indices.shape:
        raise _malformed(name, "its arrays do not fit its shape or each other")
    used = max(int(sets.bounds[-1]), 0)
    return sets._replace(indices=sets.indices[:used]), matrix.data[:used]


def sets_of_sparse(matrix: Any, name: str) -> Sets:
    sets, values = _entries(_to_csr(matrix, name, ones_of), name)
    ones = values if values.dtype == bool else ones_of(values, name)
    if ones.all():
        return sets
    sets.check(name)
    return sets.keeping(ones)


def _to_csr(matrix: Any, name: str, convert: Callable[[Array, str], Array]) -> Any:
    """SciPy's conversions trust the indices and add up duplicates, so check and `convert` values first."""
    if matrix.ndim != 2:
        raise ValueError(f"{name} has shape {matrix.shape}. Pass a matrix of samples by labels.")
    if matrix.format == "csr":
        return matrix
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
    entries.data = convert(entries.data, name)
    return entries.tocsr()


def sets_of_dense(matrix: Array, name: str, first_row: int = 0) -> Sets:
    rows, width = matrix.shape
    step = max(1, (1 << 20) // width)
    places = [np.empty(0, np.int64)]
    for start in range(0, rows, step):
        ones = ones_of(matrix[start : start + step], name, first_row + start)
        places.append(np.flatnonzero(ones) + start * width)
    found, firsts = np.concatenate(places), np.arange(rows + 1) * width
    bounds = found.searchsorted(firsts)
    return Sets(bounds, found - firsts[:-1].repeat(np.diff(bounds)), width)


def columns_of_ones(matrix: Indicators, name: str) -> Iterator[Array]:
    """Each column in turn, as a bool array."""
    if not isinstance(matrix, Sets):
        yield from ones_of(matrix, name, 0).T
        return
    matrix.check(name)
    order = np.argsort(matrix.indices)
    rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.bounds))[order]
    for ones in np.split(rows, matrix.indices[order].searchsorted(np.arange(1, matrix.width))):
        column = np.zeros(matrix.shape[0], bool)
        column[ones] = True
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
