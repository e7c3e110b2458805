"""Feeds the rows of columns to counters, on as many threads as pay."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, Protocol, TypeVar

import numpy as np

from .._inputs.codebooks import ArrowText, Codebook, Text, is_packed
from .._inputs.column import CONVERTED_ROWS, PACKED_ROWS, Column, aligned_slices, flat_slice
from .._types import Array
from .threads import check_stop, in_threads, share_rows

# Counters are 32 bits wide, so longer columns are counted in several stretches.
MOST_STRETCH_ROWS = 1 << 31
# The least rows that are worth a thread.
THREAD_ROWS = 1 << 19
THREAD_ROWS_OF_TEXT = 1 << 16
THREAD_ROWS_OF_BOOL = 1 << 22


class Counter(Protocol):
    def add(self, columns: Sequence[Array], weight: Array | None) -> None: ...
    def absorb(self, other: Any, translations: Sequence[Array | None]) -> None: ...


_Counter = TypeVar("_Counter", bound=Counter)


def stretches(columns: Sequence[Column]) -> Iterator[tuple[int, int]]:
    """Cuts the rows where any column changes its codebook."""
    size = columns[0].size
    cuts = {size, *range(0, size, MOST_STRETCH_ROWS)}
    for column in columns:
        cuts.update(column.codebook_changes())
    return pairwise(sorted(cuts))


def weights_between(weights: Array | None, start: int, stop: int) -> Array | None:
    return None if weights is None else np.require(flat_slice(weights, start, stop), np.float64, ["C", "A"])


def scan(
    columns: Sequence[Column],
    weights: Array | None,
    rows: tuple[int, int],
    new_counter: Callable[[int], _Counter],
    shared: bool = False,
) -> tuple[_Counter, list[Codebook]]:
    """Counts one stretch. Returns the counter, and the codebook that explains each column's keys.

    `new_counter` is told how many rows to expect. With `shared`, the columns' codebooks match, and
    their text is numbered together.
    """
    codebooks = [column.codebook_at(rows[0]) for column in columns]
    convert_weights = weights is not None and not (is_packed(weights) and weights.dtype == np.float64)
    most = CONVERTED_ROWS if convert_weights else 4 * PACKED_ROWS
    shares = share_rows(*rows, _thread_rows(columns), weights is not None)

    def count(parts: Iterable[tuple[int, int]]) -> tuple[_Counter, list[Codebook]]:
        own = [codebook.for_thread() for codebook in codebooks]
        if shared and isinstance(own[0], Text):
            own = [own[0]] * len(own)
        counter = new_counter((rows[1] - rows[0]) // len(shares))
        for start, stop in (piece for part in parts for piece in aligned_slices(columns, *part, most)):
            check_stop()
            keys = [book.keys(column.values(start, stop)) for book, column in zip(own, columns, strict=True)]
            counter.add(keys, weights_between(weights, start, stop))
        return counter, own

    results = in_threads(count, shares)
    total, books = next(results)
    for counter, own in results:
        total.absorb(counter, [book.adopt(other) for book, other in zip(books, own, strict=True)])
    return total, books


def _thread_rows(columns: Sequence[Column]) -> int:
    firsts = [column.pieces[0].values for column in columns]
    kinds = {"U" if isinstance(values, ArrowText) else values.dtype.kind for values in firsts}
    if kinds & {"O", "T"}:  # these are read with the GIL held
        return MOST_STRETCH_ROWS
    return (
        THREAD_ROWS_OF_TEXT if kinds & {"U", "S"} else THREAD_ROWS_OF_BOOL if kinds == {"b"} else THREAD_ROWS
    )
