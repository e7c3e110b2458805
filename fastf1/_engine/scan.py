"""Feeds the rows of columns to accumulators, on as many threads as pay."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, Protocol, TypeVar

import numpy as np

from .._inputs.column import CONVERTED_ROWS, PACKED_ROWS, Column, aligned_slices, flat_slice
from .._inputs.encoders import ArrowText, Encoder, Text, is_packed
from .._types import Array
from .threads import check_stop, in_threads, share_rows

# Counters are 32 bits wide, so longer columns are counted in several segments.
MAX_SEGMENT_ROWS = 1 << 31
# The fewest rows that are worth a thread.
THREAD_ROWS = 1 << 19
THREAD_ROWS_OF_TEXT = 1 << 16
THREAD_ROWS_OF_BOOL = 1 << 22


class Accumulator(Protocol):
    def add(self, columns: Sequence[Array], weight: Array | None) -> None: ...
    def merge(self, other: Any, translations: Sequence[Array | None]) -> None: ...


_Accumulator = TypeVar("_Accumulator", bound=Accumulator)


def segments(columns: Sequence[Column]) -> Iterator[tuple[int, int]]:
    """Cuts the rows where any column changes its encoder."""
    size = columns[0].size
    cuts = {size, *range(0, size, MAX_SEGMENT_ROWS)}
    for column in columns:
        cuts.update(column.encoder_changes())
    return pairwise(sorted(cuts))


def weights_between(weights: Array | None, start: int, stop: int) -> Array | None:
    return None if weights is None else np.require(flat_slice(weights, start, stop), np.float64, ["C", "A"])


def scan(
    columns: Sequence[Column],
    weights: Array | None,
    rows: tuple[int, int],
    new_accumulator: Callable[[int], _Accumulator],
    shared: bool = False,
) -> tuple[_Accumulator, list[Encoder]]:
    """Counts one segment. Returns the accumulator, and the encoder that explains each column's keys.

    `new_accumulator` is told how many rows to expect. With `shared`, the columns' encoders match, and
    their text is numbered together.
    """
    encoders = [column.encoder_at(rows[0]) for column in columns]
    convert_weights = weights is not None and not (is_packed(weights) and weights.dtype == np.float64)
    max_rows = CONVERTED_ROWS if convert_weights else 4 * PACKED_ROWS
    shares = share_rows(*rows, max(_thread_rows(columns) // columns[-1].cost, 1), weights is not None)

    def count(parts: Iterable[tuple[int, int]]) -> tuple[_Accumulator, list[Encoder]]:
        thread_encoders = [encoder.for_thread() for encoder in encoders]
        if shared and isinstance(thread_encoders[0], Text):
            thread_encoders = [thread_encoders[0]] * len(thread_encoders)
        accumulator = new_accumulator((rows[1] - rows[0]) // len(shares))
        for start, stop in (each for part in parts for each in aligned_slices(columns, *part, max_rows)):
            check_stop()
            keys = [
                encoder.keys(column.values(start, stop))
                for encoder, column in zip(thread_encoders, columns, strict=True)
            ]
            accumulator.add(keys, weights_between(weights, start, stop))
        return accumulator, thread_encoders

    results = in_threads(count, shares)
    total, encoders = next(results)
    for accumulator, thread_encoders in results:
        total.merge(
            accumulator,
            [encoder.adopt(other) for encoder, other in zip(encoders, thread_encoders, strict=True)],
        )
    return total, encoders


def _thread_rows(columns: Sequence[Column]) -> int:
    firsts = [column.chunks[0].values for column in columns]
    kinds = {"U" if isinstance(values, ArrowText) else values.dtype.kind for values in firsts}
    if kinds & {"O", "T"}:  # these are read with the GIL held
        return MAX_SEGMENT_ROWS
    return (
        THREAD_ROWS_OF_TEXT if kinds & {"U", "S"} else THREAD_ROWS_OF_BOOL if kinds == {"b"} else THREAD_ROWS
    )
