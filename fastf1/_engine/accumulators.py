"""Chooses the kernel. The labels are not known beforehand, so an accumulator starts small and makes room.

A kernel stops at the first block that it cannot hold. The accumulator looks at that block, moves its counts
to a kernel that can, and goes on from there: no row is read twice but for those few blocks.

    Matrix          a narrow range of keys: one increment a row
    Classes         a wider range, well filled: three counters a class
    HashedClasses   scattered keys
    Tuples          cells that are wanted, of a matrix too large to hold
"""

from __future__ import annotations

from collections.abc import Sequence

from .._kernels.blocks import BLOCK_ROWS, key_range
from .._kernels.hashing import HashedClasses, Tuples
from .._kernels.window import Classes, Matrix, Window
from .._types import Array

FIRST_BITS = 4
# With this many rows, a larger first matrix costs less than a move to it would.
MANY_ROWS = 1 << 18
# Past this side a matrix leaves the cache, and is used only where its cells are wanted.
FAST_MATRIX_BITS = 6
MOST_MATRIX_BITS = 11
# A window this small is used however few of its keys occur; a larger one needs one class in SPARSEST keys.
FREE_WINDOW_BITS = 15
SPARSEST = 16
# Where the rows outnumber the window, more classes are likely to come, so it may start emptier.
SPARSEST_SO_FAR = 128
MOST_WINDOW_BITS = 30
# Lanes keep a repeating class from stalling the loop, while they fit in the cache.
MOST_COUNTERS_IN_LANES = 1 << 16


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

    def absorb(self, other: TableAccumulator, translations: Sequence[Array | None]) -> None:
        keys = map(_translated, other.table.keys(), translations)
        self.table.add(keys, other.table.rows(), other.table.weights())


class PairAccumulator:
    """One thread's counts of fewer than 2**32 pairs of keys. `rows` is how many to expect."""

    __slots__ = ("kernel", "pairs", "rows", "weighted")

    def __init__(self, rows: int, pairs: bool, weighted: bool) -> None:
        self.rows, self.pairs, self.weighted = rows, pairs, weighted
        self.kernel: Matrix | Classes | HashedClasses | TableAccumulator
        bits = FAST_MATRIX_BITS if rows >= MANY_ROWS else FIRST_BITS
        self.kernel = Matrix(0, bits, self._lanes(1 << 2 * bits), weighted)

    def add(self, columns: Sequence[Array], weight: Array | None) -> None:
        true, pred = columns
        row = 0
        while not isinstance(self.kernel, TableAccumulator):
            row = self.kernel.count(true, pred, weight, row)
            if row == len(true):
                return
            self._make_room(_check_block(columns, row))
        self.kernel.add(columns, weight, row)

    def classes(self) -> tuple[Array, Array]:
        """The sorted keys that occur, and their rows of tp, fp and fn."""
        assert not isinstance(self.kernel, TableAccumulator)
        return self.kernel.classes()

    def cells(self) -> tuple[Array, Array, Array]:
        """The true key, the predicted key and the count of each cell that occurs."""
        if isinstance(self.kernel, Matrix):
            return self.kernel.cells()
        assert isinstance(self.kernel, TableAccumulator)
        table = self.kernel.table
        true, pred = table.keys()
        weights = table.weights()
        return true, pred, table.rows() if weights is None else weights

    def absorb(self, other: PairAccumulator, translations: Sequence[Array | None]) -> None:
        """Adds another thread's counts. A translation gives the key here of each key there."""
        mine, theirs = self.kernel, other.kernel
        same_keys = all(translation is None for translation in translations)
        if same_keys and _layout(mine) and _layout(mine) == _layout(theirs):
            assert isinstance(mine, Window) and isinstance(theirs, Window)
            mine.counters.absorb(theirs.counters)
        elif self.pairs:
            true, pred, counts = other.cells()
            true, pred = _translated(true, translations[0]), _translated(pred, translations[1])
            if not self._holds(_extremes(true, pred)):
                self._make_room(_extremes(true, pred))
            self._add_cells(true, pred, counts)
        else:
            keys, counts = _unordered_classes(theirs)
            keys = _translated(keys, translations[0])
            if isinstance(mine, Matrix) or not self._holds(_extremes(keys)):
                self._move_to_classes(_extremes(keys), 0, known=len(keys))
            assert isinstance(self.kernel, Classes | HashedClasses)
            self.kernel.add_classes(keys, counts)

    def _holds(self, keys: list[int]) -> bool:
        kernel = self.kernel
        return not isinstance(kernel, Window) or all(0 <= key - kernel.low < 1 << kernel.bits for key in keys)

    def _add_cells(self, true: Array, pred: Array, counts: Array) -> None:
        if isinstance(self.kernel, Matrix):
            self.kernel.add_cells(true, pred, counts)
        else:
            assert isinstance(self.kernel, TableAccumulator)
            self.kernel.table.add([true, pred], 0 if self.weighted else counts, counts)

    def _lanes(self, counters: int) -> int:
        return 4 if counters <= MOST_COUNTERS_IN_LANES and 16 * counters <= self.rows else 1

    def _wider_window(self, counted: Array, new_keys: list[int]) -> tuple[int, int]:
        # Each move at least doubles it, or labels that drift would move it again and again.
        least_bits = self.kernel.bits + 1 if isinstance(self.kernel, Window) and len(counted) else 1
        return _window(new_keys + _extremes(counted), least_bits)

    def _make_room(self, new_keys: list[int]) -> None:
        """Moves to a kernel that holds what is counted and the new keys."""
        old = self.kernel
        if isinstance(old, Matrix):
            low, bits = self._wider_window(old.classes()[0], new_keys)
            if self.pairs or bits <= FAST_MATRIX_BITS:
                if bits <= MOST_MATRIX_BITS and 1 << 2 * bits <= max(4096, 4 * self.rows):
                    self.kernel = Matrix(low, bits, self._lanes(1 << 2 * bits), self.weighted)
                else:
                    self.kernel = TableAccumulator(2, self.weighted)
                self._add_cells(*old.cells())
                return
        self._move_to_classes(new_keys, spare=2 * BLOCK_ROWS)

    def _move_to_classes(self, new_keys: list[int], spare: int, known: int = 0) -> None:
        """A window if the classes, of which `known` are to come, fill it well; else a table with room."""
        old = self.kernel
        keys, counts = _unordered_classes(old)
        low, bits = self._wider_window(keys, new_keys)
        free = min(1 << FREE_WINDOW_BITS, max(1024, SPARSEST * self.rows))
        found = max(len(keys), known)
        affordable = max(free, SPARSEST * found, min(SPARSEST_SO_FAR * found, self.rows // 2))
        if bits <= MOST_WINDOW_BITS and 1 << bits <= affordable:
            self.kernel = Classes(low, bits, self._lanes(3 << bits), self.weighted)
        elif isinstance(old, HashedClasses):
            del keys, counts  # views of the arrays that are about to be replaced
            old.reserve(spare)
            return
        else:
            self.kernel = HashedClasses(self.weighted)
            self.kernel.reserve(len(keys) + spare)
        self.kernel.add_classes(keys, counts)


def _layout(kernel: object) -> tuple[object, ...]:
    if not isinstance(kernel, Window):
        return ()
    return type(kernel), kernel.low, kernel.bits, kernel.counters.lanes


def _unordered_classes(kernel: Matrix | Classes | HashedClasses | TableAccumulator) -> tuple[Array, Array]:
    assert not isinstance(kernel, TableAccumulator)
    return (kernel.keys()[0], kernel.counters()) if isinstance(kernel, HashedClasses) else kernel.classes()


def _window(keys: list[int], least_bits: int) -> tuple[int, int]:
    """The low end and the bits of a window around the keys. It starts at 0 if that is nearly free."""
    low, high = min(keys, default=0), max(keys, default=0)
    bits = max((high - low).bit_length(), least_bits)
    if low >= 0 and high.bit_length() <= max(bits, FAST_MATRIX_BITS):
        return 0, max(bits, high.bit_length())
    slack = ((1 << bits) - 1 - (high - low)) // 2
    return max(min(low - slack, 2**63 - (1 << bits)), -(2**63)), bits
