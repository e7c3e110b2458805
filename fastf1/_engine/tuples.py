"""Counts the distinct rows of several columns: groups with their labels, or the answers of two models."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._inputs.column import Column, explain_unreadable
from .._inputs.containers import as_column
from .._kernels.blocks import UnreadableLabel
from .._types import Array
from .accumulators import TableAccumulator
from .encoding import encode, factorise, stored_integers
from .pairs import check_sums
from .records import ContingencyTable, add_part, make_table, merge_tables, sum_duplicates, unite_sorted
from .scan import scan, segments
from .sweep import joined_weights
from .threads import in_threads

# Sorting beats hashing past about 200,000 tuples. Then twice the first rows hold nearly twice the tuples.
MIN_PROBED_ROWS, MAX_PROBED_ROWS = 1 << 13, 1 << 16
MIN_DISTINCT_SHARE, MIN_GROWTH = 0.2, 1.86
# A long tail hides more tuples than that. With equally common ones, the growth is under 1 plus their share.
MIN_TAIL_SHARE, MIN_TAIL_GROWTH = 0.4, 1.1


def group_of_tuples(codes: Sequence[Array]) -> Array:
    """Numbers the runs of equal keys in columns that are in order."""
    starts = np.any([np.diff(column, prepend=-1) != 0 for column in codes], axis=0)
    return np.cumsum(starts) - 1


def count_tuples(columns: Sequence[Column], weights: Array | None) -> ContingencyTable:
    if columns[0].size == 0:
        return tuples_of_totals(columns, np.empty(0, np.int64), None)
    parts: list[ContingencyTable] = []
    try:
        for rows in segments(columns):
            accumulator, encoders = scan(
                columns, weights, rows, lambda _: TableAccumulator(len(columns), weights is not None)
            )
            counted = accumulator.table
            labels, codes = zip(*map(factorise, counted.keys(), encoders), strict=True)
            parts = add_part(
                parts, make_table(labels, codes, counted.rows(), counted.weights()), merge_tables
            )
    except UnreadableLabel:
        explain_unreadable(columns)
    table = merge_tables(parts)
    if weights is not None:
        check_sums(table.counts, weights)
    return table


def are_mostly_distinct(columns: Sequence[Column]) -> bool:
    """Whether so few rows repeat that `CodedRows` counts them faster than `count_tuples`."""
    n_rows = min(columns[0].size // 4, MAX_PROBED_ROWS)
    if n_rows < MIN_PROBED_ROWS:
        return False
    n_rows = min(n_rows, next(segments(columns))[1])

    def n_distinct(stop: int) -> int:
        return len(scan(columns, None, (0, stop), lambda _: TableAccumulator(len(columns), False))[0].table)

    try:
        if (share := (found := n_distinct(n_rows)) / n_rows) <= MIN_DISTINCT_SHARE:
            return False
        growth = found / n_distinct((n_rows + 1) // 2)
    except UnreadableLabel:
        explain_unreadable(columns)
    return growth > MIN_GROWTH or (share > MIN_TAIL_SHARE and growth > MIN_TAIL_GROWTH + share)


class CodedRows(NamedTuple):
    """Rows that are yet to be counted, in few bytes. Row i holds labels[c][codes[c][i]] in column c.

    Until rows are joined, a column of integers has None for its labels, and its values for its codes.
    """

    labels: list[Any]  # for each column, sorted
    codes: list[Array]
    weights: Array | None

    @property
    def size(self) -> int:
        return len(self.codes[0])

    @classmethod
    def of(cls, columns: Sequence[Column], weights: Array | None) -> CodedRows:
        labels, codes = map(list, zip(*map(_narrowed, columns), strict=True))
        if weights is not None:
            weights = weights.astype(np.float64)
            check_sums(weights, weights)
        return cls(labels, codes, weights)

    @classmethod
    def join(cls, parts: Sequence[CodedRows]) -> CodedRows:
        columns = zip(*(zip(part.labels, part.codes, strict=True) for part in parts), strict=True)
        labels, codes = map(list, zip(*in_threads(_joined, columns), strict=True))
        weights = joined_weights([part.weights for part in parts], (part.size for part in parts))
        return cls(labels, codes, weights)

    def counted(self) -> ContingencyTable:
        """Rows without weights are packed into one word each, and the words are sorted."""
        widths = [(len(labels) - 1).bit_length() for labels in self.labels]
        if self.weights is not None or sum(widths) > 64:
            return self._counted_plainly()
        words: Array = np.zeros(self.size, np.uint32 if sum(widths) <= 32 else np.uint64)
        for width, column in zip(widths, self.codes, strict=True):
            words <<= width
            words |= column
        words.sort()
        is_bound = np.ones(self.size + 1, bool)
        np.not_equal(words[1:], words[:-1], out=is_bound[1:-1])
        words, codes = words[is_bound[:-1]], []
        bounds = np.flatnonzero(is_bound)
        rows = np.subtract(bounds[1:], bounds[:-1], out=bounds[:-1])  # here memory is at its peak
        for width in reversed(widths):
            codes.append(
                np.bitwise_and(words, (1 << width) - 1, np.empty(len(words), np.int32), casting="unsafe")
            )
            words >>= width
        return ContingencyTable(self.labels, codes[::-1], rows, None)

    def _counted_plainly(self) -> ContingencyTable:
        weights = [] if self.weights is None else [self.weights]
        with np.errstate(over="ignore", invalid="ignore"):
            codes, (rows, *sums) = sum_duplicates(self.codes, np.ones(self.size, np.int64), *weights)
        for total, given in zip(sums, weights, strict=True):
            check_sums(total, given)
        return ContingencyTable(
            self.labels, [column.astype(np.int32) for column in codes], rows, next(iter(sums), None)
        )


def _narrowed(column: Column) -> tuple[Array | None, Array]:
    if (values := stored_integers(column)) is None:
        return _encoded(column)
    return None, values.astype(np.min_scalar_type(min(int(values.min()), -int(values.max()) - 1)))


def _encoded(column: Column) -> tuple[Array, Array]:
    labels, (codes,) = encode([column])
    return labels, codes.view(np.uint32).astype(np.min_scalar_type(len(labels)), copy=False)


def _joined(parts: Sequence[tuple[Array | None, Array]]) -> tuple[Array, Array]:
    if all(labels is None for labels, _ in parts):
        return _encoded(as_column(np.concatenate([values for _, values in parts]), ""))
    coded = [_encoded(as_column(codes, "")) if labels is None else (labels, codes) for labels, codes in parts]
    labels, places = unite_sorted([labels for labels, _ in coded])
    narrow = np.min_scalar_type(len(labels))
    return labels, np.concatenate(
        [at.astype(narrow)[codes] for at, (_, codes) in zip(places, coded, strict=True)]
    )


def tuples_of_totals(columns: Sequence[Column], rows: Array, weights: Array | None) -> ContingencyTable:
    """The table of tuples that were counted elsewhere. One that stands for no rows is left out."""
    encoded = [encode([column]) for column in columns]
    labels, codes = [found for found, _ in encoded], [found for _, (found,) in encoded]
    table = make_table(labels, codes, rows, None if weights is None else weights.astype(np.float64))
    return table if table.rows.all() else table.keeping(table.rows > 0)
