"""Makes one row of all the rows of an id, for tables that have one row for each id and label."""

from collections.abc import Iterator
from contextlib import closing

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._tables.arrow import ArrowColumn, Table, decoded, from_numpy, is_list, table_of, to_numpy
from ..._tables.request import Policy
from ..._types import Array
from .audit import Findings
from .hashed import Join, Side, column_of
from .ids import describe, number, stack
from .partitions import Run, split


def gathered(side: Side, n_ids: int) -> Iterator[Table]:
    """The lists of an id follow each other in the order of its rows. Its other columns must not vary."""
    with closing(_Gather(1, n_ids, Policy())) as gather:
        gather.add(0, side.tables)
        yield from gather.tables()
    if (varying := gather.findings[0].repeated).number:
        raise ValueError(
            f"{side.title} has rows that differ in their weight or their group for {varying}. Give all the "
            "rows of an id the same."
        )


class _Gather(Join):
    """It partitions as a join of one side does, and so takes as little memory."""

    memory_share = 0.25  # the join that it feeds holds rows meanwhile

    def _split(self, table: Table) -> Run:
        return split(table, self._n_ids, self._level)

    def _join_in_memory(self, span: tuple[int, int]) -> tuple[Table, list[Findings]]:
        (tables,) = self._read(span)
        names = tables[0].column_names
        ids = [stack([table.column(index) for table in tables]) for index in range(self._n_ids)]
        codes, size = number(ids)
        order = np.argsort(codes.astype(np.min_scalar_type(size)), kind="stable")
        bounds = np.concatenate([[0], np.cumsum(np.bincount(codes))])
        firsts = order[bounds[:-1]]
        columns, varies = [column.take(from_numpy(firsts)) for column in ids], np.zeros(size, bool)
        for name in names[self._n_ids :]:
            column = decoded(column_of(tables, name))
            if is_list(column.type):
                columns.append(_end_to_end(column.take(from_numpy(order)), bounds))
                continue
            columns.append(column.take(from_numpy(firsts)))
            if not pa.types.is_null(column.type):
                values = to_numpy(pc.dictionary_encode(column, null_encoding="encode").indices)
                varies[codes[values != values[firsts][codes]]] = True
        return table_of(dict(zip(names, columns, strict=True))), [Findings(describe(ids, firsts[varies]))]


def _end_to_end(lists: ArrowColumn, bounds: Array) -> ArrowColumn:
    """One list of the items of each range of lists. A null list has none."""
    lengths = to_numpy(pc.list_value_length(lists).fill_null(0))
    offsets = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])[bounds]
    kind = pa.large_list(lists.type.value_field)
    return pa.LargeListArray.from_arrays(from_numpy(offsets), lists.flatten(), kind)
