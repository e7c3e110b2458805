"""The counts of each sample, kept in a form that costs little until they are resampled or saved."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .._inputs.indicators import Sets, end_to_end, sets_of_dense
from .._types import Array
from .records import ClassCounts, ContingencyTable, DeferredTable, rank_values


def with_samples(record: ClassCounts, build: Callable[[], ContingencyTable], n_cells: int) -> ClassCounts:
    """The record with a `by_sample` that is built when it is read. `n_cells` is what it counts for."""
    return record._replace(by_sample=DeferredTable([build], n_cells))


class Bits(NamedTuple):
    """A block of true and predicted cells, packed in the order of its memory."""

    start: int
    shape: tuple[int, ...]
    packed: list[tuple[Array, bool]]  # for each side, with whether that is a label at a time

    @staticmethod
    def of(start: int, true: Array, pred: Array) -> Bits:
        sides = [(side, side.strides[0] < side.strides[1]) for side in (true, pred)]
        packed = [
            (np.packbits(side.T, axis=1) if by_label else np.packbits(side), by_label)
            for side, by_label in sides
        ]
        return Bits(start, true.shape, packed)

    def side(self, index: int) -> Array:
        bits, by_label = self.packed[index]
        if by_label:
            return np.unpackbits(bits, axis=1, count=self.shape[0]).T
        return np.unpackbits(bits, count=self.shape[0] * self.shape[1]).reshape(self.shape)


def sets_of_bits(blocks: Sequence[Bits]) -> tuple[Sets, Sets]:
    """The true and the predicted sets that `count_cells` kept."""
    ordered = sorted(blocks, key=lambda block: block.start)
    true, pred = ([sets_of_dense(block.side(side), "") for block in ordered] for side in (0, 1))
    return end_to_end(true), end_to_end(pred)


def table_by_sample(true: Sets, pred: Sets, labels: Array | None) -> ContingencyTable:
    """What ClassCounts.by_sample holds. `labels` are those of the columns, unless their numbers are."""
    numbers = np.arange(true.shape[0])
    samples = np.concatenate([numbers.repeat(np.diff(side.bounds)) for side in (true, pred)])
    indices = [side.indices[side.bounds[0] : side.bounds[-1]] for side in (true, pred)]
    columns, codes = rank_values(np.concatenate(indices, dtype=np.int64))
    # A word is a sample, a column, and whether it is predicted. Sorting puts a hit's two words together.
    shift = len(columns).bit_length()
    words = (samples << shift | codes) << 1
    words[len(indices[0]) :] |= 1
    words.sort()
    is_bound = np.ones(len(words) + 1, bool)
    np.greater(words[1:] ^ words[:-1], 1, out=is_bound[1:-1])
    bounds = np.flatnonzero(is_bound)
    firsts, lasts = words[bounds[:-1]], words[bounds[1:] - 1]
    planes, cells = (firsts & 1) + 2 * (~lasts & 1), firsts >> 1
    names, codes = columns if labels is None else labels[columns], cells & (1 << shift) - 1
    table = ContingencyTable(
        [numbers, names, np.arange(3)], [cells >> shift, codes, planes], np.ones(len(cells), np.int64), None
    )
    return table if np.all(names[1:] > names[:-1]) else table.rebuilt(table.labels, table.codes)
