"""Pairs the rows of tables that come in one order, as they stream by."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice

import numpy as np
import pyarrow as pa

from ..._tables.arrow import ArrowColumn, Table, side_by_side, to_numpy
from ..._tables.request import Policy
from .hashed import Join, Side
from .ids import INTEGERS, as_bytes
from .order import SharedColumn

SAMPLE_ROWS = 1 << 12


class UnequalLengths(ValueError):
    """One side ran out of rows before another."""


class OutOfOrder(Exception):
    """The sides do not have the same ids in the same order, each once."""


def by_position(
    sides: Sequence[Side], shared: Sequence[Sequence[SharedColumn]]
) -> Generator[Table, None, None]:
    """Each side's tables start with the columns that are `shared`, listed for each model."""
    for truth, *models in _in_step(sides):
        for columns, table in zip(shared, models, strict=True):
            for column, first, second in zip(columns, truth.columns, table.columns, strict=False):
                column.add(first, second)
        yield side_by_side([table.select(table.column_names[len(shared[0]) :]) for table in (truth, *models)])
    for column in chain(*shared):
        column.finish()


def start_alike(sides: Sequence[Side], n_ids: int) -> tuple[list[Side], bool]:
    """The same sides, and whether their first ids are equal. If not, nothing has been read in vain."""
    streams = [iter(side.tables) for side in sides]
    heads = [list(islice(stream, 1)) for stream in streams]
    rows = min(SAMPLE_ROWS, *(sum(map(len, head)) for head in heads))
    ids = [head[0].select(range(n_ids)).slice(0, rows) for head in heads if head]
    are_alike = all(_are_equal(*pair) for table in ids[1:] for pair in zip(ids[0], table, strict=True))
    tables = map(_resumed, heads, streams)
    return [Side(side.title, each) for side, each in zip(sides, tables, strict=True)], are_alike


def _resumed(head: list[Table], rest: Iterator[Table]) -> Iterator[Table]:
    while head:
        yield head.pop()
    yield from rest


def in_same_order(sides: Sequence[Side], n_ids: int) -> Iterator[Table]:
    """The join of sides that need no sorting, as most do. Raises OutOfOrder as soon as they turn out to."""
    last: int | None = None  # the last id, so long as all are integers that rise, which cannot repeat
    with closing(Join(1, n_ids, Policy())) as seen:
        try:
            for index, tables in enumerate(_in_step(sides, count_rest=False)):
                ids = tables[0].select(range(n_ids))
                for table in tables[1:]:
                    if not all(_are_equal(*pair) for pair in zip(ids, table, strict=False)):
                        raise OutOfOrder
                if n_ids == 1 and (index == 0 or last is not None) and _rises(ids.column(0), last):
                    last = ids.column(0)[-1].as_py()
                elif last is None:
                    seen.add(0, [ids])  # to be searched for repeats at the end
                else:
                    raise OutOfOrder
                yield side_by_side([table.select(table.column_names[n_ids:]) for table in tables])
        except UnequalLengths:
            raise OutOfOrder from None
        for _ in seen.tables():
            pass
    if seen.findings[0].repeated.number:
        raise OutOfOrder


def _rises(ids: ArrowColumn, last: int | None) -> bool:
    if ids.type != INTEGERS:
        return False
    values = to_numpy(ids)
    return (last is None or values[0] > last) and bool(np.all(values[1:] > values[:-1]))


def _are_equal(first: ArrowColumn, second: ArrowColumn) -> bool:
    if first.type != second.type:
        first, second = as_bytes(first), as_bytes(second)
    return bool(first.equals(second))


def _in_step(sides: Sequence[Side], count_rest: bool = True) -> Iterator[list[Table]]:
    """The next rows of every side, as many of each."""
    streams = [iter(side.tables) for side in sides]
    heads, rows = [pa.Table.from_arrays([], [])] * len(sides), 0
    while True:
        heads = [
            head if len(head) else next(stream, head) for head, stream in zip(heads, streams, strict=True)
        ]
        if not (step := min(map(len, heads))):
            break
        yield [head.slice(0, step) for head in heads]
        heads, rows = [head.slice(step) for head in heads], rows + step
    totals = [
        rows + len(head) + (sum(map(len, stream)) if count_rest else 0)
        for head, stream in zip(heads, streams, strict=True)
    ]
    for side, total in zip(sides, totals, strict=True):
        if total != totals[0]:
            raise UnequalLengths(
                f"{sides[0].title} has {totals[0]:,} rows and {side.title} has {total:,}, so they cannot be "
                "paired by position."
            )
