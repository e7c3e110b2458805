"""Rows, split by the hashes of their ids into partitions that wait in memory and then on disk."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..._kernels.partition import order_by_hash
from ..._tables.arrow import ArrowColumn, Table, decoded, from_numpy, to_numpy, unchunked
from ..._types import Array
from ..spill import SpillFile
from .ids import hashes_of

BITS = 7
PARTITIONS = 1 << BITS
RUN_BYTES = 8 << 20  # rows are split this many at a time, so that each partition's share is worth a write
MEMORY_BYTES = 48 << 20  # of one side; the rows after those spill


class Run(NamedTuple):
    """Rows in the order of their partitions: partition p has bounds[p] to bounds[p + 1]."""

    table: Table
    bounds: Array
    schema: Any  # as the rows came, before their integers were narrowed


def in_runs(tables: Iterable[Table]) -> Iterator[Table]:
    """The same rows in tables of about RUN_BYTES."""
    waiting, size = list[Table](), 0
    for table in tables:
        if waiting and (size + table.nbytes > RUN_BYTES or table.schema != waiting[0].schema):
            yield pa.concat_tables(waiting)
            waiting, size = [], 0
        if table.nbytes > RUN_BYTES:
            step = -(-len(table) // -(-table.nbytes // RUN_BYTES))
            yield from (table.slice(start, step) for start in range(0, len(table), step))
        elif len(table):
            waiting.append(table)
            size += table.nbytes
    if waiting:
        yield pa.concat_tables(waiting)


def split(table: Table, n_ids: int, level: int) -> Run:
    """The ids are the first columns. Rows of one id stay in their order."""
    columns = [unchunked(column) for column in table.columns]
    for index, column in enumerate(columns):
        # Each partition would carry its own copy of a dictionary.
        if not pa.types.is_dictionary(column.type) or len(column.dictionary) * PARTITIONS * 8 > len(column):
            columns[index] = decoded(column)
    order, bounds = order_by_hash(hashes_of(columns[:n_ids]), level, BITS)
    schema = pa.schema(zip(table.column_names, (column.type for column in columns), strict=True))
    columns[n_ids:] = map(_narrowed, columns[n_ids:])
    return Run(pa.Table.from_arrays(columns, table.column_names).take(from_numpy(order)), bounds, schema)


def _narrowed(column: ArrowColumn) -> ArrowColumn:
    """Classes mostly come as int64 and fit in a byte, which nearly halves a side with integer ids."""
    if column.type != pa.int64() or column.null_count:
        return column
    values = to_numpy(column)
    return from_numpy(values.astype(np.min_scalar_type(min(int(values.min()), -int(values.max()) - 1))))


class Partitions:
    """One side of a join, which may hold that `share` of MEMORY_BYTES."""

    def __init__(self, share: float) -> None:
        self.sizes = np.zeros(PARTITIONS)  # in bytes
        self._memory, self._held = share * MEMORY_BYTES, list[Run]()
        self._spilled: list[Array] = []  # for each run, where its partitions lie in the file
        self._file: SpillFile | None = None
        self._lock = threading.Lock()

    def close(self) -> None:
        if self._file:
            self._file.close()

    def add(self, run: Run) -> None:
        self.sizes += np.diff(run.bounds) * (run.table.nbytes / len(run.table))
        if self.sizes.sum() > self._memory:
            self._spill(run)
        else:
            self._held.append(run)

    def _spill(self, run: Run) -> None:
        self._file = self._file or SpillFile()
        sink, places = pa.BufferOutputStream(), [0]
        for start, stop in pairwise(run.bounds.tolist()):
            if stop > start:
                _write(run.table.slice(start, stop - start), sink)
            places.append(sink.tell())
        self._spilled.append(np.array(places) + self._file.stream.tell())
        self._file.write(sink.getvalue())

    def read(self, first: int, last: int) -> Iterator[Table]:
        """The partitions first to last, run by run. Several threads may read, once nothing more is added."""
        for table, bounds, _ in self._held:
            yield table.slice(bounds[first], bounds[last] - bounds[first])
        for places in self._spilled:
            assert self._file
            data = pa.allocate_buffer(int(places[last] - places[first]))
            with self._lock:
                self._file.stream.seek(places[first])
                self._file.stream.readinto(data)  # type: ignore[attr-defined]
            source = pa.BufferReader(data)
            while source.tell() < data.size:
                yield pa.ipc.open_stream(source).read_all()


def spooled(tables: Iterable[Table]) -> Iterator[Table]:
    """The same tables, all read into a temporary file before the first is given."""
    with closing(SpillFile()) as file:
        count = 0
        for table in tables:
            _write(table, sink := pa.BufferOutputStream())
            file.write(sink.getvalue())
            count += 1
        file.stream.seek(0)
        for _ in range(count):
            yield pa.ipc.open_stream(pa.PythonFile(file.stream, "r")).read_all()


def _write(table: Table, sink: Any) -> None:
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
