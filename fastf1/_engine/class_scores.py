"""The scores of every class, for its curves: rows as they came, and counts at each distinct score.

A row's float32 score takes 4 bytes, and a distinct one 20. So rows are counted only where that saves memory.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from .._inputs.cells import UNKNOWN
from .._types import Array
from .class_rows import ClassRows, join_class_rows
from .one_vs_rest import sum_areas_by_column
from .sorting import sum_areas
from .sweep import DistinctScores, count_rows, merge_distinct_scores
from .threads import check_stop, in_threads

_Result = TypeVar("_Result")

MIN_ROWS_FOR_THREADS = 1 << 13  # with fewer in a column, threads would only wait for each other's Python
# Rows, and the share of them that may be distinct. The first look is quick, and rules out full precision.
SAMPLES = (1 << 12, 0.95), (1 << 18, 1 / 8)


class ClassScores(NamedTuple):
    """A sample is in one part or the other."""

    rows: ClassRows | None = None
    counted: tuple[DistinctScores, ...] = ()  # of each column against the rest

    @property
    def size(self) -> int:
        return (0 if self.rows is None else self.rows.scores.size) + sum(each.size for each in self.counted)

    def has_few_distinct(self) -> bool:
        """Whether counting the rows would save memory, to judge by one column."""
        scores = np.empty(0) if self.rows is None else self.rows.scores[:, 0]
        return all(len(np.unique(scores[:n])) < share * min(n, len(scores)) for n, share in SAMPLES)

    def pooled(self, columns: Sequence[int], decimals: int | None) -> DistinctScores:
        """The counts of one column, or of the cells of several together."""
        parts = [self.counted[column] for column in columns] if self.counted else []
        if self.rows is not None:
            parts.append(count_rows(self.rows.pooled(np.array(columns, np.intp)), decimals))
        return _merge(parts)

    def each_column(self, work: Callable[[int], _Result]) -> list[_Result]:
        width = len(self.counted) if self.rows is None else self.rows.scores.shape[1]

        def run(column: int) -> _Result:
            check_stop()
            return work(column)

        is_small = self.size < MIN_ROWS_FOR_THREADS * width
        return list(map(run, range(width)) if is_small else in_threads(run, range(width), width))

    def without_rows(self, decimals: int | None) -> ClassScores:
        if self.rows is None:
            return self
        return ClassScores(None, tuple(self.each_column(lambda column: self.pooled([column], decimals))))

    def reordered(self, order: Array) -> ClassScores:
        counted = tuple(self.counted[column] for column in order) if self.counted else ()
        return ClassScores(self.rows and self.rows.reordered(order), counted)

    def plain_rows(self, decimals: int | None) -> ClassRows | None:
        """The rows, if their areas can be summed without counts."""
        rows = self.rows
        return rows if rows and rows.weights is None and not self.counted and decimals is None else None


def sum_areas_of_columns(rows: ClassRows) -> Array:
    """What `sum_areas` gives for each column of rows without weights."""
    if rows.true.ndim == 1:
        return sum_areas_by_column(rows.true, rows.scores)
    if rows.true.max() < UNKNOWN:
        return sum_areas_by_column(rows.true.view(bool), rows.scores)
    return np.array(ClassScores(rows).each_column(lambda column: sum_pooled_areas(rows, [column])))


def sum_pooled_areas(rows: ClassRows, columns: Sequence[int]) -> tuple[float, float, float, float]:
    cells = rows.pooled(np.array(columns, np.intp))
    return sum_areas(cells.is_second, cells.scores) if cells.size else (0.0, 0.0, 0.0, 0.0)


def add_class_scores(parts: Sequence[ClassScores]) -> ClassScores:
    rows = [part.rows for part in parts if part.rows is not None]
    columns = zip(*(part.counted for part in parts if part.counted), strict=True)
    return ClassScores(join_class_rows(rows) if rows else None, tuple(map(_merge, columns)))


def _merge(parts: Sequence[DistinctScores]) -> DistinctScores:
    """In pairs, so that many parts of one size cost no more than a sort. A column may have no known cell."""
    parts = [part for part in parts if part.n_samples]
    while len(parts) > 2:
        parts = [merge_distinct_scores(parts[start : start + 2]) for start in range(0, len(parts), 2)]
    return merge_distinct_scores(parts)
