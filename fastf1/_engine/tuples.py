"""Counts the distinct rows of several columns: groups with their labels, or the answers of two models."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .._inputs.column import Column, explain_unreadable
from .._kernels.blocks import UnreadableLabel
from .._types import Array
from .accumulators import TableAccumulator
from .encoding import encode, factorise
from .pairs import check_sums
from .records import ContingencyTable, add_part, make_table, merge_tables
from .scan import scan, segments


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
        check_sums(table.amounts, weights)
    return table


def tuples_of_totals(columns: Sequence[Column], rows: Array, weights: Array | None) -> ContingencyTable:
    """The table of tuples that were counted elsewhere. One that stands for no rows is left out."""
    encoded = [encode([column]) for column in columns]
    labels, codes = [own for own, _ in encoded], [own for _, (own,) in encoded]
    table = make_table(labels, codes, rows, None if weights is None else weights.astype(np.float64))
    return table if table.rows.all() else table.keeping(table.rows > 0)
