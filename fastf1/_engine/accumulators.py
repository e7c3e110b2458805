"""Chooses the kernel. The labels are not known beforehand, so an accumulator starts small and makes room.

A kernel stops at the first block that it cannot hold. The accumulator looks at that block, moves its counts
to a kernel that can, and goes on from there: no row is read twice but for those few blocks.

    Matrix          a narrow range of keys: one increment a row
    Classes         a wider range, well filled: three counters a class
    HashedClasses   scattered keys
    Tuples          any columns, whose keys need not match
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._kernels.blocks import BLOCK_ROWS, key_range, without_keys
from .._kernels.counters import Misses
from .._kernels.hashing import HashedClasses, Tuples
from .._kernels.window import Classes, Matrix, Window
from .._types import Array

FIRST_BITS = 4
# With this many rows, a larger first matrix costs less than a move to it would.
MANY_ROWS = 1 << 18
# Past this side a matrix leaves the first-level cache. It is used further only where it saves other work:
# dropping ignored rows, keeping the misses, or hashing each pair of keys.
FAST_MATRIX_BITS = 6
USEFUL_MATRIX_BITS = 8
MAX_MATRIX_BITS = 11
# A window this small is used however few of its keys occur; a larger one needs one class in SPARSEST keys.
FREE_WINDOW_BITS = 15
SPARSEST = 16
# Where the rows outnumber the window, more classes are likely to come, so it may start emptier.
SPARSEST_SO_FAR = 128
MAX_WINDOW_BITS = 30
# The rows that are left when ignored ones are dropped should stay in the cache.
FILTERED_ROWS = 1 << 15


class Mistakes(NamedTuple):
    """Wrong predictions in any order, maybe repeated, as a kernel left them.

    The key of class number i is `keys[i]`, or `keys + i` where that is a number.
    """

    true: Array
    pred: Array
    weights: Array | None  # None where each counts once
    keys: Array | int

    def keys_of(self, classes: Array) -> Array:
        return classes.astype(np.int64) + self.keys if isinstance(self.keys, int) else self.keys[classes]

    def translated(self, translation: Array | None) -> Mistakes:
        if translation is None:
            return self
        true, pred = (translation[self.keys_of(side)] for side in (self.true, self.pred))
        return Mistakes(true, pred, self.weights, 0)


def _translated(keys: Array, translation: Array | None) -> Array:
    return keys if translation is None else translation[keys]


def _check_block(columns: Sequence[Array], row: int) -> list[int]:
    """The extreme keys of the block at `row`. Raises UnreadableLabel if it holds a value that is no key."""
    return [key for column in columns for key in key_range(column[row : row + BLOCK_ROWS])]


def _extremes(*arrays: Array) -> list[int]:
    return [int(key) for keys in arrays if len(keys) for key in (keys.min(), keys.max())]


class TableAccumulator:
    """One thread's rows and weights for each distinct tuple of keys."""

    def __init__(self, width: int, weighted: bool) -> None:
        self.table = Tuples(width, weighted)

    def add(self, columns: Sequence[Array], weight: Array | None, row: int = 0) -> None:
        while (row := self.table.count(tuple(columns), weight, row)) < len(columns[0]):
            _check_block(columns, row)
            self.table.reserve(BLOCK_ROWS)

    def merge(self, other: TableAccumulator, translations: Sequence[Array | None]) -> None:
        keys = map(_translated, other.table.keys(), translations)
        self.table.add(keys, other.table.rows(), other.table.weights())


def _first_matrix(rows: int, weighted: bool) -> Matrix:
    return Matrix(0, FAST_MATRIX_BITS if rows >= MANY_ROWS else FIRST_BITS, rows, weighted)


def _wider_matrix(old: Matrix, new_keys: list[int], max_bits: int, rows: int) -> Matrix | None:
    """A matrix with the old one's counts and room for the new keys, if the rows are worth one."""
    true, pred, counts = old.cells()
    low, bits = _wider_window(old, _extremes(true, pred), new_keys)
    if bits > max_bits or 1 << 2 * bits > max(4096, 4 * rows):
        return None
    wider = Matrix(low, bits, rows, old.counters.weighted)
    wider.add_cells(true, pred, counts)
    return wider


class CellAccumulator:
    """One thread's count of each pair of keys, over fewer than 2**32 rows. `rows` is how many to expect."""

    def __init__(self, rows: int, weighted: bool) -> None:
        self.rows, self.weighted = rows, weighted
        self.kernel: Matrix | TableAccumulator = _first_matrix(rows, weighted)

    def add(self, columns: Sequence[Array], weight: Array | None) -> None:
        true, pred = columns
        row = 0
        while isinstance(self.kernel, Matrix):
            if (row := self.kernel.count(true, pred, weight, row)) == len(true):
                return
            self._make_room(self.kernel, _check_block(columns, row))
        self.kernel.add(columns, weight, row)

    def cells(self) -> tuple[Array, Array, Array]:
        """The true key, the predicted key and the count of each cell that occurs."""
        if isinstance(self.kernel, Matrix):
            return self.kernel.cells()
        table = self.kernel.table
        true, pred = table.keys()
        weights = table.weights()
        return true, pred, table.rows() if weights is None else weights

    def merge(self, other: CellAccumulator, translations: Sequence[Array | None]) -> None:
        """Adds another thread's counts. A translation gives the key here of each key there."""
        if _merge_alike(self.kernel, other.kernel, translations):
            return
        true, pred, counts = other.cells()
        true, pred = _translated(true, translations[0]), _translated(pred, translations[1])
        if isinstance(self.kernel, Matrix) and not _holds(self.kernel, keys := _extremes(true, pred)):
            self._make_room(self.kernel, keys)
        self._add_cells(true, pred, counts)

    def _add_cells(self, true: Array, pred: Array, counts: Array) -> None:
        if isinstance(self.kernel, Matrix):
            self.kernel.add_cells(true, pred, counts)
        else:
            self.kernel.table.add([true, pred], 0 if self.weighted else counts, counts)

    def _make_room(self, old: Matrix, new_keys: list[int]) -> None:
        wider = _wider_matrix(old, new_keys, MAX_MATRIX_BITS, self.rows)
        self.kernel = wider or TableAccumulator(2, self.weighted)
        if not wider:
            self._add_cells(*old.cells())


class ClassAccumulator:
    """One thread's tp, fp and fn, over fewer than 2**32 rows of two columns whose keys match.

    `rows` is how many to expect. With `pairs` it keeps the mistakes too, from which the cells follow.
    Rows whose true key is among the `ignored` are left out.
    """

    __slots__ = ("ignored", "kernel", "misses", "rows", "taken", "weighted")

    def __init__(self, rows: int, weighted: bool, pairs: bool = False, ignored: Array | None = None) -> None:
        self.rows, self.weighted, self.ignored = rows, weighted, ignored
        self.kernel: Matrix | Classes | HashedClasses = _first_matrix(rows, weighted)
        self.misses = Misses(rows, weighted) if pairs else None
        self.taken: list[Mistakes] = []

    def add(self, columns: Sequence[Array], weight: Array | None) -> None:
        true, pred = columns
        row = 0
        while isinstance(self.kernel, Matrix):
            row = self.kernel.count(true, pred, weight, row)
            self._forget_ignored(self.kernel)
            if row == len(true):
                return
            new_keys = _check_block(columns, row)
            if wider := _wider_matrix(self.kernel, new_keys, self._max_matrix_bits(), self.rows):
                self.kernel = wider
            else:
                self._move_to_classes(new_keys, spare=2 * BLOCK_ROWS)
        if self.ignored is None:
            self._add_by_class(true, pred, weight, row)
            return
        for start in range(row, len(true), FILTERED_ROWS):
            stop = min(start + FILTERED_ROWS, len(true))
            self._add_by_class(*without_keys(true, pred, weight, start, stop, self.ignored), 0)

    def _max_matrix_bits(self) -> int:
        if self.misses is None:
            return FAST_MATRIX_BITS if self.ignored is None else USEFUL_MATRIX_BITS
        # With as many rows as cells, a matrix takes less memory than the misses may, and needs no sorting.
        return min(max(USEFUL_MATRIX_BITS, (self.rows.bit_length() - 1) // 2), MAX_MATRIX_BITS)

    def _forget_ignored(self, matrix: Matrix) -> None:
        for key in () if self.ignored is None else self.ignored.tolist():
            if _holds(matrix, [key]):
                matrix.forget(key)

    def _add_by_class(self, true: Array, pred: Array, weight: Array | None, row: int) -> None:
        while not isinstance(self.kernel, Matrix):
            if (row := self.kernel.count(true, pred, weight, row, self.misses)) == len(true):
                return
            self._move_to_classes(_check_block((true, pred), row), spare=2 * BLOCK_ROWS)

    def classes(self) -> tuple[Array, Array]:
        """The sorted keys that occur, and their rows of tp, fp and fn."""
        return self.kernel.classes()

    def mistakes(self) -> list[Mistakes]:
        """All the wrong predictions. No more rows may be added after this."""
        self._take_mistakes()
        return self.taken

    def _take_mistakes(self) -> None:
        """The misses are in the kernel's class numbers, so they are taken before it is replaced."""
        if self.misses is None:
            return
        if isinstance(self.kernel, Matrix):
            true, pred, counts = self.kernel.cells()
            wrong = true != pred
            low = self.kernel.low
            found = Mistakes(true[wrong] - low, pred[wrong] - low, counts[wrong], low)
        else:
            keys = self.kernel.low if isinstance(self.kernel, Classes) else self.kernel.keys()[0]
            found = Mistakes(*self.misses.take(), keys)
        if len(found.true):
            self.taken.append(found)

    def merge(self, other: ClassAccumulator, translations: Sequence[Array | None]) -> None:
        """Adds another thread's counts. A translation gives the key here of each key there."""
        mine, theirs = self.kernel, other.kernel
        is_added = _merge_alike(mine, theirs, translations)
        if not (is_added and isinstance(mine, Matrix)):
            self.taken += [mistakes.translated(translations[0]) for mistakes in other.mistakes()]
        if is_added:
            return
        keys, counts = _unordered_classes(theirs)
        keys = _translated(keys, translations[0])
        if isinstance(mine, Matrix) or (isinstance(mine, Classes) and not _holds(mine, _extremes(keys))):
            self._move_to_classes(_extremes(keys), 0, known=len(keys))
        assert not isinstance(self.kernel, Matrix)
        self.kernel.add_classes(keys, counts)

    def _move_to_classes(self, new_keys: list[int], spare: int, known: int = 0) -> None:
        """A window if the classes, of which `known` are to come, fill it well; else a table with room."""
        old = self.kernel
        keys, counts = _unordered_classes(old)
        low, bits = _wider_window(old, _extremes(keys), new_keys)
        free = min(1 << FREE_WINDOW_BITS, max(1024, SPARSEST * self.rows))
        found = max(len(keys), known)
        affordable = max(free, SPARSEST * found, min(SPARSEST_SO_FAR * found, self.rows // 2))
        fits_window = bits <= MAX_WINDOW_BITS and 1 << bits <= affordable
        if isinstance(old, HashedClasses) and not fits_window:
            del keys, counts  # views of the arrays that are about to be replaced
            old.reserve(spare)
            return
        self._take_mistakes()
        if fits_window:
            self.kernel = Classes(low, bits, self.rows, self.weighted)
        else:
            self.kernel = HashedClasses(self.weighted)
            self.kernel.reserve(len(keys) + spare)
        if len(keys):
            self.kernel.add_classes(keys, counts)


def _holds(window: Window, keys: list[int]) -> bool:
    return all(0 <= key - window.low < 1 << window.bits for key in keys)


def _merge_alike(mine: object, theirs: object, translations: Sequence[Array | None]) -> bool:
    """Adds the counters of a window of the same keys and layout, and says whether it was one."""
    if not (isinstance(mine, Window) and isinstance(theirs, Window) and type(mine) is type(theirs)):
        return False
    same_layout = (mine.low, mine.bits, mine.counters.lanes) == (
        theirs.low,
        theirs.bits,
        theirs.counters.lanes,
    )
    if is_alike := same_layout and all(translation is None for translation in translations):
        mine.counters.merge(theirs.counters)
    return is_alike


def _unordered_classes(kernel: Matrix | Classes | HashedClasses) -> tuple[Array, Array]:
    return (kernel.keys()[0], kernel.counters()) if isinstance(kernel, HashedClasses) else kernel.classes()


def _wider_window(old: object, counted: list[int], new_keys: list[int]) -> tuple[int, int]:
    """The low end and the bits of a window around the keys. It starts at 0 if that is nearly free."""
    low, high = min(counted + new_keys, default=0), max(counted + new_keys, default=0)
    # Each move at least doubles it, or labels that drift would move it again and again.
    bits = max((high - low).bit_length(), old.bits + 1 if isinstance(old, Window) and counted else 1)
    if low >= 0 and high.bit_length() <= max(bits, FAST_MATRIX_BITS):
        return 0, max(bits, high.bit_length())
    slack = ((1 << bits) - 1 - (high - low)) // 2
    return max(min(low - slack, 2**63 - (1 << bits)), -(2**63)), bits
