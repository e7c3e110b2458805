"""Joins predictions to the truth on their ids. It takes tables and gives tables, in bounded memory.

This is a Grace hash join. Every side is split by the hashes of its ids, so that a partition holds all the
rows of its ids and can be joined and audited alone. One that is still too large is split again.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..._engine.threads import in_threads
from ..._tables.arrow import ArrowColumn, Table, concatenate, empty_table, from_numpy, unchunked
from ..._tables.request import Policy
from ..._types import Array
from .audit import Findings, audit
from .ids import describe, number, stack
from .partitions import PARTITIONS, Partitions, Run, in_runs, split

TASK_BYTES = 2 << 20  # small partitions are joined together, while their hash table still fits the cache
MAX_BYTES = 16 << 20  # of a partition that is joined in memory
MAX_LEVELS = 8


class Side(NamedTuple):
    """The truth or a model. Its tables start with the ids, and no other side has their other columns."""

    title: str
    tables: Iterable[Table]


def on_ids(sides: Sequence[Side], n_ids: int, policy: Policy) -> Iterator[Table]:
    """The joined rows. The first side is the truth. The audit comes last, so read to the end."""
    with closing(Join(len(sides), n_ids, policy)) as join:
        for index, side in enumerate(sides):
            join.add(index, side.tables)
        yield from join.tables()
    audit([side.title for side in sides], join.findings, policy)


class Join:
    """Takes the rows of every side, then gives the joined `tables`, and after those has its `findings`."""

    memory_share = 1.0

    def __init__(self, n_sides: int, n_ids: int, policy: Policy, outer: Join | None = None) -> None:
        self.findings = [Findings()] * n_sides
        self._n_ids, self._policy = n_ids, policy
        self._level: int = outer._level + 1 if outer else 0
        self._sides = [Partitions(0 if outer else self.memory_share) for _ in range(n_sides)]
        # Every partition must treat its columns alike, so these hold what the entire join has seen.
        self._schemas: list[dict[pa.Schema, None]] = outer._schemas if outer else [{} for _ in range(n_sides)]

    def close(self) -> None:
        for side in self._sides:
            side.close()

    def add(self, side: int, tables: Iterable[Table]) -> None:
        for run in in_threads(self._split, in_runs(tables)):
            self._schemas[side][run.schema] = None
            self._sides[side].add(run)

    def tables(self) -> Iterator[Table]:
        """The columns of all sides but the ids, with nulls where `missing_as` is to stand in."""
        sizes = np.sum([side.sizes for side in self._sides], axis=0)
        spans = _spans(sizes)
        large = [span for span in spans if sizes[span[0]] > MAX_BYTES and self._level < MAX_LEVELS]
        for table, findings in in_threads(
            self._join_in_memory, [span for span in spans if span not in large]
        ):
            self._note(findings)
            if table is not None:
                yield table
        for span in large:
            with closing(type(self)(len(self._sides), self._n_ids, self._policy, self)) as inner:
                for index, side in enumerate(self._sides):
                    inner.add(index, side.read(*span))
                yield from inner.tables()
            self._note(inner.findings)

    def _note(self, findings: Sequence[Findings]) -> None:
        self.findings = list(map(Findings.total, zip(self.findings, findings, strict=True)))

    def _split(self, table: Table) -> Run:
        if self._level:
            # No hash splits the rows of one id. The audit and the policy need only its first and last.
            codes, size = number(table.columns[: self._n_ids])
            if size < len(table):
                ends = np.union1d(_row_of_each(codes, size, "first"), _row_of_each(codes, size, "last"))
                table = table.take(from_numpy(ends))
        return split(table, self._n_ids, self._level)

    def _read(self, span: tuple[int, int]) -> list[list[Table]]:
        return [
            [*map(empty_table, schemas), *side.read(*span)]
            for schemas, side in zip(self._schemas, self._sides, strict=True)
        ]

    def _join_in_memory(self, span: tuple[int, int]) -> tuple[Table | None, list[Findings]]:
        sides = self._read(span)
        ids = [stack([table.column(index) for table in chain(*sides)]) for index in range(self._n_ids)]
        codes, size = number(ids)
        starts = np.cumsum([0, *(sum(map(len, tables)) for tables in sides)])
        rows, findings = list[Array](), []
        for start, stop in pairwise(starts.tolist()):
            row_of_id = _row_of_each(codes[start:stop], size, self._policy.repeated)
            rows.append(row_of_id)
            has, in_truth, repeated = row_of_id >= 0, rows[0] >= 0, row_of_id[:0]
            if np.count_nonzero(has) < stop - start:
                repeated = row_of_id[np.bincount(codes[start:stop], minlength=size) > 1]
            faults = start + repeated, rows[0][in_truth & ~has], start + row_of_id[has & ~in_truth]
            findings.append(Findings(*(describe(ids, faulty) for faulty in faults)))

        needed = rows if self._policy.missing_as is None else rows[:1]
        kept = np.logical_and.reduce([row_of_id >= 0 for row_of_id in needed])
        if not kept.any() or len(sides) == 1:
            return None, findings
        columns = {}
        for tables, row_of_id in zip(sides, rows, strict=True):
            row_of_id = row_of_id if kept.all() else row_of_id[kept]
            indices = from_numpy(row_of_id, None if row_of_id.min() >= 0 else row_of_id >= 0)
            for name in tables[0].column_names[self._n_ids :] if tables else ():
                columns[name] = column_of(tables, name).take(indices)
        return pa.Table.from_arrays(list(columns.values()), list(columns)), findings


def column_of(tables: Sequence[Table], name: str) -> ArrowColumn:
    return unchunked(concatenate([table[name] for table in tables]))


def _spans(sizes: Array) -> list[tuple[int, int]]:
    """Ranges of neighbouring partitions with rows: each one partition, or no more than TASK_BYTES."""
    edges, size = [0], 0.0
    for partition, added in enumerate(sizes.tolist()):
        if partition > edges[-1] and size + added > TASK_BYTES:
            edges.append(partition)
            size = 0
        size += added
    return [(first, last) for first, last in pairwise([*edges, PARTITIONS]) if sizes[first:last].any()]


def _row_of_each(codes: Array, size: int, which: str) -> Array:
    """The "last" row of each code, or else the first, and -1 for one that has none."""
    rows, order = np.full(size, -1), slice(None, None, 1 if which == "last" else -1)
    rows[codes[order]] = np.arange(len(codes))[order]  # the last value assigned stays
    return rows
