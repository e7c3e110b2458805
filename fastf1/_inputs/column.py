"""A column of labels from any container: pieces of memory, each with its codebook."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any, Literal, NoReturn

import numpy as np

from .._errors import LabelError
from .._kernels.blocks import UnreadableLabel
from .codebooks import ArrowText, Codebook, Piece, Text, is_packed
from .labels import bad_label

# Rows in one call of a kernel. Converted rows should stay in the cache; the others only need to come
# back to Python often enough for Ctrl-C.
CONVERTED_ROWS = 1 << 16
PACKED_ROWS = 1 << 21


def flat_slice(values: Any, start: int, stop: int) -> Any:
    """Elements start to stop in C order, copying no more than those."""
    if isinstance(values, ArrowText):
        return values.between(start, stop)
    if values.ndim == 1:
        return values[start:stop]
    step = values[0].size
    first, last = start // step, (stop - 1) // step
    if first == last:
        return flat_slice(values[first], start - first * step, stop - first * step)
    head = flat_slice(values[first], start - first * step, step)
    tail = flat_slice(values[last], 0, stop - last * step)
    return np.concatenate([head, values[first + 1 : last].reshape(-1), tail], dtype=values.dtype)


class Column:
    """`name` is the argument that messages blame. `order` is how `shape` was flattened."""

    __slots__ = ("ends", "name", "order", "pieces", "shape", "size")

    def __init__(
        self,
        name: str,
        pieces: Sequence[Piece],
        shape: tuple[int, ...] | None = None,
        order: Literal["C", "F"] = "C",
    ) -> None:
        self.name = name
        self.pieces = [piece for piece in pieces if piece.values.size]
        self.ends = list(accumulate([piece.values.size for piece in self.pieces]))
        self.size = self.ends[-1] if self.ends else 0
        self.shape = (self.size,) if shape is None else shape
        self.order = order

    def codebook_at(self, row: int) -> Codebook:
        return self.pieces[bisect_right(self.ends, row)].codebook

    def codebook_changes(self) -> list[int]:
        """The rows at which another codebook takes over."""
        neighbours = zip(self.ends, self.pieces, self.pieces[1:], strict=False)
        return [end for end, before, after in neighbours if before.codebook is not after.codebook]

    def reach(self, row: int) -> int:
        """The end of the longest slice from `row` that one call of a kernel should take."""
        index = bisect_right(self.ends, row)
        values, codebook = self.pieces[index]
        if isinstance(values, ArrowText) or isinstance(codebook, Text) or not is_packed(values):
            return min(self.ends[index], row + CONVERTED_ROWS)
        return min(self.ends[index], row + PACKED_ROWS * (4 if values.itemsize == 1 else 1))

    def values(self, start: int, stop: int) -> Any:
        """The stored values of rows that lie in one piece."""
        index = bisect_right(self.ends, start)
        first = self.ends[index - 1] if index else 0
        return flat_slice(self.pieces[index].values, start - first, stop - first)

    def position(self, row: int) -> int | tuple[int, ...]:
        if len(self.shape) < 2:
            return row
        return tuple(int(index) for index in np.unravel_index(row, self.shape, self.order))

    def check(self) -> None:
        """Raises an error for the first value that is no label."""
        for start, stop in aligned_slices([self], 0, self.size):
            codebook, values = self.codebook_at(start).for_thread(), self.values(start, stop)
            try:
                codebook.check(codebook.keys(values))
            except UnreadableLabel as unreadable:
                (index,) = unreadable.args
                row = start + index
                raise bad_label(self.name, self.position(row), codebook.value(values, index)) from None


def aligned_slices(
    columns: Sequence[Column], start: int, stop: int, most: int = 1 << 62
) -> Iterator[tuple[int, int]]:
    """Cuts rows into slices of up to `most` that lie in one piece of every column."""
    while start < stop:
        end = min(stop, start + most, *[column.reach(start) for column in columns])
        yield start, end
        start = end


def explain_unreadable(columns: Sequence[Column]) -> NoReturn:
    """Kernels only signal a bad label. This finds the first one, whichever thread met which."""
    for column in columns:
        column.check()
    names = " or ".join(column.name for column in columns)
    raise LabelError(f"{names} changed while it was being counted. Pass a copy that nothing writes to.")
