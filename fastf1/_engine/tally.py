"""The result of counting single labels, and how results add up. A tally never changes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from .._inputs.labels import NO_LABELS, unite
from .._types import Array

# Whole counts stay in int64 while their total is under this, and go on in float64 beyond.
MOST_WHOLE = 2.0**63 * (1 - 2.0**-40)


class Cells(NamedTuple):
    """The (true, predicted) pairs that occur, as indices of labels, in order and each once."""

    true: Array
    pred: Array
    counts: Array


class Tally(NamedTuple):
    labels: Array  # sorted
    counts: Array  # rows of tp, fp and fn, one column a label
    cells: Cells | None
    n_samples: int
    weighted: bool

    @property
    def size(self) -> int:
        return len(self.labels) + (len(self.cells.counts) if self.cells else 0)

    def astype(self, dtype: type) -> Tally:
        cells = self.cells and self.cells._replace(counts=self.cells.counts.astype(dtype))
        return self._replace(counts=self.counts.astype(dtype), cells=cells)


EMPTY = Tally(NO_LABELS, np.empty((3, 0), np.int64), Cells(NO_LABELS, NO_LABELS, NO_LABELS), 0, False)


def magnitude(counts: Array) -> float:
    """The total of rows of tp, fp and fn, with no weight cancelling another."""
    return float(np.abs(counts[::2]).sum(dtype=np.float64))


def sum_by(index: Array, values: Array, length: int) -> Array:
    """Like np.bincount, but exact for integers."""
    sums = np.zeros(length, values.dtype)
    np.add.at(sums, index, values)
    return sums


def sum_duplicates(columns: Sequence[Array], *values: Array) -> tuple[list[Array], list[Array]]:
    """The distinct rows of columns of indices, in order, and the sum of each array of values over them."""
    key = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        span = int(column.max(initial=0)) + 1
        if (int(key.max(initial=0)) + 1) * span >= 2**63:
            key = np.unique(key, return_inverse=True)[1]
        key = key * span + column
    if np.all(key[1:] > key[:-1]):
        return list(columns), list(values)
    distinct, inverse = np.unique(key, return_inverse=True)
    example = np.empty(len(distinct), np.intp)
    example[inverse] = np.arange(len(key))
    return [column[example] for column in columns], [sum_by(inverse, v, len(distinct)) for v in values]


def margins(true: Array, pred: Array, counts: Array, n_classes: int) -> Array:
    """Rows of tp, fp and fn from cells."""
    missed = np.where(true == pred, 0, counts)
    sums = [(true, counts - missed), (pred, missed), (true, missed)]
    return np.stack([sum_by(index, values, n_classes) for index, values in sums])


def tally_of_cells(labels: Array, cells: Cells, n_samples: int, weighted: bool) -> Tally:
    """Takes cells in any order, maybe repeated."""
    (true, pred), (counts,) = sum_duplicates(cells[:2], cells.counts)
    return Tally(
        labels, margins(true, pred, counts, len(labels)), Cells(true, pred, counts), n_samples, weighted
    )


def keep_cells(tally: Tally, keep: Array) -> Tally:
    """The tally of some of the cells, over the labels that those name."""
    assert tally.cells
    true, pred, counts = (array[keep] for array in tally.cells)
    named = np.zeros(len(tally.labels), bool)
    named[true] = named[pred] = True
    place = np.cumsum(named) - 1
    n_samples = tally.n_samples if tally.weighted else int(counts.sum())
    return tally_of_cells(
        tally.labels[named], Cells(place[true], place[pred], counts), n_samples, tally.weighted
    )


def merge_classes(labels: Sequence[Array], counts: Sequence[Array]) -> tuple[Array, list[Array], Array]:
    """The united labels, where each part's labels are among them, and the summed counts."""
    if all(other.dtype == labels[0].dtype and np.array_equal(other, labels[0]) for other in labels[1:]):
        united, places = labels[0], [np.arange(len(labels[0]))] * len(labels)
    else:
        united, places = unite(labels)
    whole = all(part.dtype.kind == "i" for part in counts) and sum(map(magnitude, counts)) < MOST_WHOLE
    total = np.zeros((3, len(united)), np.int64 if whole else np.float64)
    for place, part in zip(places, counts, strict=True):
        for row, values in zip(total, part, strict=True):
            np.add.at(row, place, values.astype(total.dtype, copy=False))
    return united, places, total


def merge(tallies: Sequence[Tally]) -> Tally:
    """Adds tallies whose labels are of one kind. Cells are kept if all have them."""
    if len(tallies) < 2:
        return tallies[0] if tallies else EMPTY
    labels, places, counts = merge_classes([t.labels for t in tallies], [t.counts for t in tallies])
    moved = [
        (place[t.cells.true], place[t.cells.pred], t.cells.counts.astype(counts.dtype, copy=False))
        for t, place in zip(tallies, places, strict=True)
        if t.cells
    ]
    cells = None
    if len(moved) == len(tallies):
        true, pred, amounts = map(np.concatenate, zip(*moved, strict=True))
        (true, pred), (amounts,) = sum_duplicates([true, pred], amounts)
        cells = Cells(true, pred, amounts)
    return Tally(labels, counts, cells, sum(t.n_samples for t in tallies), any(t.weighted for t in tallies))


class _Sized(Protocol):
    @property
    def size(self) -> int: ...


_Part = TypeVar("_Part", bound=_Sized)


def pile_up(pile: Sequence[_Part], part: _Part, add: Callable[[Sequence[_Part]], _Part]) -> list[_Part]:
    """Adds a part to a pile of unmerged ones that halve in size.

    Merging costs as much as the larger side, so merging each small batch into millions of classes at
    once would take time quadratic in the data.
    """
    parts = [*pile, part]
    while len(parts) > 1 and parts[-2].size <= max(2 * parts[-1].size, 1024):
        parts[-2:] = [add(parts[-2:])]
    return parts
