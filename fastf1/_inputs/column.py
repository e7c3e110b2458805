"""A column of labels from any container: chunks of memory, each with its encoder."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any, Literal, NoReturn

import numpy as np

from .._errors import LabelError, changed_input
from .._kernels.blocks import UnreadableLabel
from .._types import Array
from .encoders import INTEGERS, ArrowText, Chunk, Encoder, Text, is_packed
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

    __slots__ = ("chunks", "ends", "name", "order", "shape", "size")
    cost = 1  # of reading a row, in plain labels

    def __init__(
        self,
        name: str,
        chunks: Sequence[Chunk],
        shape: tuple[int, ...] | None = None,
        order: Literal["C", "F"] = "C",
    ) -> None:
        self.name = name
        self.chunks = [chunk for chunk in chunks if chunk.values.size]
        self.ends = list(accumulate([chunk.values.size for chunk in self.chunks]))
        self.size = self.ends[-1] if self.ends else 0
        self.shape = (self.size,) if shape is None else shape
        self.order = order

    def encoder_at(self, row: int) -> Encoder:
        return self.chunks[bisect_right(self.ends, row)].encoder

    def encoder_changes(self) -> list[int]:
        """The rows at which another encoder takes over."""
        neighbours = zip(self.ends, self.chunks, self.chunks[1:], strict=False)
        return [end for end, before, after in neighbours if before.encoder is not after.encoder]

    def reach(self, row: int) -> int:
        """The end of the longest slice from `row` that one call of a kernel should take."""
        index = bisect_right(self.ends, row)
        values, encoder = self.chunks[index]
        if isinstance(values, ArrowText) or isinstance(encoder, Text) or not is_packed(values):
            return min(self.ends[index], row + CONVERTED_ROWS)
        return min(self.ends[index], row + PACKED_ROWS * (4 if values.itemsize == 1 else 1))

    def values(self, start: int, stop: int) -> Any:
        """The stored values of rows that lie in one chunk."""
        index = bisect_right(self.ends, start)
        first = self.ends[index - 1] if index else 0
        return flat_slice(self.chunks[index].values, start - first, stop - first)

    def integers(self) -> Array | None:
        """All the labels as they lie, if they are one array of numbers that are their own keys."""
        is_plain = type(self) is Column and len(self.chunks) == 1 and self.chunks[0].encoder is INTEGERS
        return self.chunks[0].values if is_plain else None

    def position(self, row: int) -> int | tuple[int, ...]:
        if len(self.shape) < 2:
            return row
        return tuple(int(index) for index in np.unravel_index(row, self.shape, self.order))

    def check(self) -> None:
        """Raises an error for the first value that is no label."""
        for start, stop in aligned_slices([self], 0, self.size):
            encoder, values = self.encoder_at(start).for_thread(), self.values(start, stop)
            try:
                encoder.check(encoder.keys(values))
            except UnreadableLabel as unreadable:
                (index,) = unreadable.args
                row = start + index
                raise bad_label(self.name, self.position(row), encoder.value(values, index)) from None


def aligned_slices(
    columns: Sequence[Column], start: int, stop: int, max_rows: int = 1 << 62
) -> Iterator[tuple[int, int]]:
    """Cuts rows into slices of up to `max_rows` that lie in one chunk of every column."""
    while start < stop:
        end = min(stop, start + max_rows, *[column.reach(start) for column in columns])
        yield start, end
        start = end


def explain_unreadable(columns: Sequence[Column]) -> NoReturn:
    """Kernels only signal a bad label. This finds the first one, whichever thread met which."""
    for column in columns:
        column.check()
    names = " or ".join(column.name for column in columns)
    raise LabelError(changed_input(names))
