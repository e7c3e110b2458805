"""What the batches of single labels add up to.

Where few rows of a batch repeat, its counts are larger than its rows, and merging them takes longer than
counting did. So such rows wait, in few bytes, to be counted with those of other batches.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

import numpy as np

from ..._engine.records import ContingencyTable, add_part, merge_tables
from ..._engine.tuples import CodedRows, are_mostly_distinct, count_tuples
from ..._inputs.column import Column
from ..._inputs.encoders import INTEGERS, Chunk
from ..._types import Array
from .record import LabelRecord

if TYPE_CHECKING:
    from typing_extensions import Self

MAX_UNCOUNTED_ROWS = 1 << 23  # of 6 to 8 bytes each, and 25 while they are counted
# Rows wait if a sample of them has so many classes, over so wide a range: see the benchmark class-report.
PROBED_ROWS, MIN_PROBED_CLASSES, MIN_PROBED_RANGE = 1 << 12, 1 << 10, 1 << 15

_Part = TypeVar("_Part", ContingencyTable, LabelRecord)


@dataclass(frozen=True)
class _Tally(ABC, Generic[_Part]):
    parts: Sequence[_Part] = ()  # halving in size
    rows: Sequence[Any] = ()  # yet to be counted

    @staticmethod
    @abstractmethod
    def _count(rows: Sequence[Any]) -> _Part: ...

    @staticmethod
    @abstractmethod
    def _merge(parts: Sequence[_Part], /) -> _Part: ...

    def _flushed(self) -> Sequence[_Part]:
        return add_part(self.parts, self._count(self.rows), self._merge) if self.rows else self.parts

    def total(self) -> _Part:
        return self._merge(self._flushed())

    def __reduce__(self) -> tuple[Any, ...]:
        """Workers send counts, not rows."""
        return type(self), (self._flushed(),)

    def __add__(self, other: Self) -> Self:
        parts = self.parts
        for part in other.parts:
            parts = add_part(parts, part, self._merge)
        both = replace(self, parts=parts, rows=[*self.rows, *other.rows])
        return type(self)(both._flushed()) if sum(r.size for r in both.rows) > MAX_UNCOUNTED_ROWS else both


class CellTally(_Tally[ContingencyTable]):
    """Of the tuples of the keys, the true label and each prediction."""

    _merge = staticmethod(merge_tables)

    @classmethod
    def of(cls, columns: Sequence[Column], weights: Array | None) -> CellTally:
        if are_mostly_distinct(columns):
            return cls(rows=[CodedRows.of(columns, weights)])
        return cls([count_tuples(columns, weights)])

    @staticmethod
    def _count(rows: Sequence[CodedRows]) -> ContingencyTable:
        return CodedRows.join(rows).counted()


class _Pairs(NamedTuple):
    true: Array
    pred: Array
    empty: LabelRecord  # which has the settings

    @property
    def size(self) -> int:
        return len(self.true)


class ClassTally(_Tally[LabelRecord]):
    """Of each class's counts, which is quicker."""

    _merge = staticmethod(LabelRecord.sum)

    @classmethod
    def of(cls, true: Column, pred: Column, weights: Array | None, empty: LabelRecord) -> ClassTally:
        if weights is None and _are_integers(true) and _are_integers(pred) and _has_many_classes(true):
            return cls(rows=[_Pairs(_narrow_copy(true), _narrow_copy(pred), empty)])
        return cls([empty.count(true, pred, weights)])

    @staticmethod
    def _count(rows: Sequence[_Pairs]) -> LabelRecord:
        true = Column("The true labels", [Chunk(some.true, INTEGERS) for some in rows])
        pred = Column("The predictions", [Chunk(some.pred, INTEGERS) for some in rows])
        return rows[0].empty.count(true, pred, None)


def _are_integers(column: Column) -> bool:
    """Those hold no fault, which would have to be found while its row is known."""
    return type(column) is Column and all(
        encoder is INTEGERS and values.dtype.kind != "f" and values.ndim == 1
        for values, encoder in column.chunks
    )


def _has_many_classes(column: Column) -> bool:
    if column.size < PROBED_ROWS:
        return False
    values = column.chunks[0].values
    probed = np.sort(values[:: len(values) // PROBED_ROWS + 1])
    is_wide = int(probed[-1]) - int(probed[0]) > MIN_PROBED_RANGE
    return is_wide and int(np.count_nonzero(np.diff(probed))) > MIN_PROBED_CLASSES


def _narrow_copy(column: Column) -> Array:
    chunks = [chunk.values for chunk in column.chunks]
    fits = all(values.min() >= -(2**31) and values.max() < 2**31 for values in chunks)
    return np.concatenate(chunks, dtype=np.int32 if fits else np.int64)
