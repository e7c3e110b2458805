"""Dense multilabel input, a block of samples at a time, as a matrix of bytes with a column for each label.

The labels lie along one axis, and every place along the others is a sample: a row, or a pixel of a mask.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from .._kernels.cells import reach_thresholds, read_cells
from .._kernels.ranking import rank_dense
from .._types import Array
from .indicators import Sets, not_binary, ones_of
from .labels import is_missing
from .scores import Scores, readable

UNKNOWN = 2  # the byte of a cell that is left out


class Cells(ABC):
    """`shape` is that of the whole as a matrix, and `itemsize` what a cell takes in the input."""

    shape: tuple[int, int]
    itemsize = 1
    ignore: float | None = None

    def reach(self, start: int, max_rows: int) -> int:
        """The end of the longest block from `start` that can be read with little copying."""
        return start + max_rows

    @abstractmethod
    def block(self, start: int, stop: int) -> Array:
        """A new matrix of 0, 1 and UNKNOWN."""

    def as_matrix(self) -> Array:
        """The same for all the samples."""
        blocks, start = [], 0
        while start < self.shape[0]:
            blocks.append(self.block(start, start := self.reach(start, self.shape[0] - start)))
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)

    def unchecked(self, start: int, stop: int) -> Array:
        """The same, or bytes where they lie. Whoever finds one above 1 asks for the `block`."""
        return self.block(start, stop)


class _Arrays(Cells):
    """Arrays that follow one another along the first axis."""

    def __init__(self, chunks: Sequence[Array], axis: int) -> None:
        self.axis, self.itemsize = axis, chunks[0].itemsize
        self.chunks = [chunk if axis == chunk.ndim - 1 else np.moveaxis(chunk, axis, -1) for chunk in chunks]
        self.firsts = [0, *accumulate(math.prod(chunk.shape[:-1]) for chunk in self.chunks)]
        self.shape = self.firsts[-1], self.chunks[0].shape[-1]

    def reach(self, start: int, max_rows: int) -> int:
        end = min(start + max_rows, self.firsts[bisect_right(self.firsts, start)])
        # Samples of two images lie apart, so a block stays within one unless they are small.
        for size in accumulate(reversed(self.chunks[0].shape[1:-1]), int.__mul__):
            if 16 * size >= max_rows:
                return min(end, (start // size + 1) * size)
        return end

    def values(self, start: int, stop: int) -> Array:
        index = bisect_right(self.firsts, start) - 1
        return _samples_between(self.chunks[index], start - self.firsts[index], stop - self.firsts[index])


def _samples_between(array: Array, start: int, stop: int) -> Array:
    if array.ndim == 2:
        return array[start:stop]
    size = math.prod(array.shape[1:-1])
    first, last = start // size, (stop - 1) // size
    around = array[first] if first == last else array[first : last + 1].reshape(-1, array.shape[-1])
    return _samples_between(around, start - first * size, stop - first * size)


class Binary(_Arrays):
    """An array of 0 and 1, in which `ignore` marks the unknown cells."""

    def __init__(self, array: Array, name: str, axis: int = 1, ignore: float | None = None) -> None:
        super().__init__([array], axis)
        self.name, self.ignore = name, ignore

    def unchecked(self, start: int, stop: int) -> Array:
        if self.ignore is None and self.chunks[0].dtype.char in "?bB":
            return self.values(start, stop).view(np.uint8)
        return self.block(start, stop)

    def block(self, start: int, stop: int) -> Array:
        values = self.values(start, stop)
        if values.dtype.kind == "b":
            return ones_of(values, self.name).view(np.uint8)
        values = values.astype(np.float32) if values.dtype.char == "e" else values
        if values.dtype.kind in "iuf" and values.itemsize <= 8:
            cells = read_cells(values, self.ignore if _can_hold(values.dtype, self.ignore) else None)
            if cells is not None:
                return cells
        cells = np.fromiter(map(self._byte, values.flat), np.int8).reshape(values.shape)
        for sample, label in np.argwhere(cells < 0)[:1]:
            place = [*np.unravel_index(start + sample, self.chunks[0].shape[:-1])]
            place.insert(self.axis, label)
            raise not_binary(self.name, values[sample, label], tuple(map(int, place)))
        return cells.view(np.uint8)

    def _byte(self, value: object) -> int:
        if is_missing(value):
            return UNKNOWN if self.ignore != self.ignore else -1
        return int(value == 1) if value in (0, 1) else UNKNOWN if value == self.ignore else -1


def _can_hold(dtype: np.dtype[np.generic], value: float | None) -> bool:
    if value is None or dtype.kind == "f":
        return True
    return value % 1 == 0 and np.iinfo(dtype.str).min <= value <= np.iinfo(dtype.str).max


class Thresholded(_Arrays):
    """Whether each score reaches a threshold: the only one, or that of its label."""

    def __init__(self, scores: Scores, axis: int, thresholds: Array) -> None:
        super().__init__(scores.chunks if axis else [scores.to_numpy()], axis)
        self.scores, self.thresholds = scores, finite_below(scores, thresholds)

    def block(self, start: int, stop: int) -> Array:
        cells = reach_thresholds(readable(self.values(start, stop)), self.thresholds)
        return self.scores.explain_nan() if cells is None else cells


def finite_below(scores: Scores, thresholds: Array) -> Array:
    """Thresholds at the precision of the scores, which a masked score of -inf never reaches."""
    lowest = np.finfo(np.float64 if scores.dtype.itemsize > 4 else np.float32).min
    return np.maximum(scores.rounded(thresholds), lowest)


class TopRanked(_Arrays):
    """Whether each score is among the k greatest of its sample."""

    def __init__(self, scores: Scores, axis: int, k: int) -> None:
        super().__init__(scores.chunks if axis else [scores.to_numpy()], axis)
        self.scores, self.k = scores, min(k, self.shape[1])

    def block(self, start: int, stop: int) -> Array:
        bounds, columns = rank_dense(readable(self.values(start, stop)), self.k) or self.scores.explain_nan()
        return Sparse(Sets(bounds, columns, self.shape[1])).block(0, stop - start)


class Sparse(Cells):
    """Sets that have passed their `check`, to go beside dense input."""

    def __init__(self, sets: Sets) -> None:
        self.sets, self.shape = sets, sets.shape

    def block(self, start: int, stop: int) -> Array:
        bounds, indices, width = self.sets.between(start, stop)
        cells = np.zeros((stop - start, width), np.uint8)
        places = np.arange(0, cells.size, width).repeat(np.diff(bounds)) + indices[bounds[0] : bounds[-1]]
        cells.reshape(-1)[places] = 1
        return cells
