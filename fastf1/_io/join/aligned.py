"""Pairs the rows of tables that come in one order, as they stream by."""

from collections.abc import Iterator, Sequence
from contextlib import closing

import numpy as np
import pyarrow as pa

from ..._errors import brief, warn
from ..._tables.arrow import ArrowColumn, Table, side_by_side, to_numpy
from ..._tables.request import Policy
from .hashed import Join, Side
from .ids import INTEGERS, as_bytes, readable


class UnequalLengths(ValueError):
    """One side ran out of rows before another."""


class OutOfOrder(Exception):
    """The sides do not have the same ids in the same order, each once."""


def by_position(sides: Sequence[Side], shared: Sequence[str], advice: str) -> Iterator[Table]:
    """Each side's tables start with the `shared` columns, as ids. They agree if the rows line up."""
    rows, differs = 0, False
    for truth, *models in _in_step(sides):
        for side, table in zip(sides[1:], models, strict=True):
            for name, first, second in zip(shared, truth.columns, table.columns, strict=False):
                if not differs and (row := _first_difference(first, second)) is not None:
                    differs = True
                    values = (
                        brief(readable(as_bytes(ids[row : row + 1])[0].as_py())) for ids in (first, second)
                    )
                    warn(
                        f"The rows are paired by position, but {sides[0].title} and {side.title} both have a "
                        f"column {name!r}, which differs: row {rows + row + 1:,} has {' and '.join(values)}. "
                        + advice
                    )
        rows += len(truth)
        yield side_by_side([table.select(table.column_names[len(shared) :]) for table in (truth, *models)])


def in_same_order(sides: Sequence[Side], n_ids: int) -> Iterator[Table]:
    """The join of sides that need no sorting, as most do. Raises OutOfOrder as soon as they turn out to."""
    last: int | None = None  # the last id, so long as all are integers that rise, which cannot repeat
    with closing(Join(1, n_ids, Policy())) as seen:
        try:
            for index, tables in enumerate(_in_step(sides, count_rest=False)):
                ids = tables[0].select(range(n_ids))
                for table in tables[1:]:
                    if any(_first_difference(*pair) is not None for pair in zip(ids, table, strict=False)):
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


def _first_difference(first: ArrowColumn, second: ArrowColumn) -> int | None:
    if first.type != second.type:
        first, second = as_bytes(first), as_bytes(second)
    if first.equals(second):
        return None
    low, high = 0, len(first)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if first[low:middle].equals(second[low:middle]) else (low, middle)
    return low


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
