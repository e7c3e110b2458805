"""Parquet. Each thread decodes row groups of its own, and text with few values stays in its dictionaries."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from ..._tables.arrow import Table, table_of, to_numpy
from .base import BATCH_ROWS, BATCH_VALUES, Block, Reader, Wanted
from .files import File
from .values import checked

READ_BYTES = 1 << 20
BATCH_BYTES = 1 << 25
# A column chunk that takes more than this for a value is not mostly codes of its dictionary.
MOST_CODE_BYTES = 3


class FileReader(Reader):
    def is_text(self, file: File) -> bool:
        return False

    def names(self, file: File) -> list[str]:
        return _metadata(file).schema.to_arrow_schema().names

    def blocks(self, file: File, wanted: Wanted) -> Iterator[Block]:
        metadata = _metadata(file)
        names = metadata.schema.to_arrow_schema().names
        stored = {name: names[index] for name, index in wanted.positions(names, file).items()}
        paths = [metadata.schema.column(index).path for index in range(metadata.num_columns)]
        own = set(stored.values())
        leaves = [index for index, path in enumerate(paths) if path in own or path.split(".")[0] in own]
        decoder, bytes_a_row = (
            _Decoder(file, metadata, stored, leaves, wanted),
            file.size / (metadata.num_rows or 1),
        )
        groups: list[int] = []
        rows, batches = 0, 0.0
        for index in range(metadata.num_row_groups):
            group = metadata.row_group(index)
            own_batches = decoder.batches_in(group)
            if groups and batches + own_batches > 1:
                yield Block(file, rows * bytes_a_row, decoder.read, groups)
                groups, rows, batches = [], 0, 0
            if own_batches > 2:  # too large to hold at once
                for batch in decoder.stream([index], int(group.num_rows / own_batches) + 1):
                    yield Block(file, batch.num_rows * bytes_a_row, decoder.checked, batch)
            elif group.num_rows:
                groups.append(index)
                rows, batches = rows + group.num_rows, batches + own_batches
        if groups:
            yield Block(file, rows * bytes_a_row, decoder.read, groups)


def _metadata(file: File) -> Any:
    with file.seekable() as stream:
        return pq.read_metadata(stream)


class _Decoder(NamedTuple):
    file: File
    metadata: Any
    stored: dict[str, str]  # each wanted column's name in the file
    leaves: list[int]  # the columns of values under those
    wanted: Wanted

    def batches_in(self, group: Any) -> float:
        chunks = [group.column(index) for index in self.leaves]
        values, size = sum(c.num_values for c in chunks), sum(c.total_uncompressed_size for c in chunks)
        return max(group.num_rows / BATCH_ROWS, values / BATCH_VALUES, size / BATCH_BYTES)

    def read(self, groups: list[int]) -> Table:
        (batch,) = self.stream(groups)
        return self.checked(batch)

    def stream(self, groups: list[int], rows: int | None = None) -> Iterator[Table]:
        """Spark's INT96 times run to the year 9999, which nanoseconds do not reach, but others have them."""
        if any(self.metadata.schema.column(index).physical_type == "INT96" for index in self.leaves):
            return map(_exact_times, self._decode(groups, rows, "us"), self._decode(groups, rows, "ns"))
        return self._decode(groups, rows, "ns")

    def checked(self, batch: Table) -> Table:
        return checked(
            table_of({name: batch[own] for name, own in self.stored.items()}), self.wanted, is_text=False
        )

    def _decode(self, groups: list[int], rows: int | None, int96_unit: str) -> Iterator[Table]:
        columns = list(dict.fromkeys(self.stored.values()))
        row_groups = list(map(self.metadata.row_group, groups))
        coded = [
            self.metadata.schema.column(index).path
            for index in self.leaves
            if all(_is_coded(group.column(index)) for group in row_groups)
        ]
        with self.file.seekable() as stream:
            source = pq.ParquetFile(
                stream,
                metadata=self.metadata,
                read_dictionary=[path for path in coded if path in columns],
                buffer_size=READ_BYTES,
                pre_buffer=False,
                page_checksum_verification=True,
                coerce_int96_timestamp_unit=int96_unit,
            )
            if rows is None:
                yield source.read_row_groups(groups, columns, use_threads=False)
            else:
                for batch in source.iter_batches(rows, groups, columns, use_threads=False):
                    yield pa.Table.from_batches([batch])


def _exact_times(micro: Table, nano: Table) -> Table:
    """Each column in microseconds, unless that loses something. Both sides of the test wrap alike."""

    def is_exact(coarse: Any, fine: Any) -> bool:
        coarse, fine = (to_numpy(column.cast(pa.int64())) for column in (coarse, fine))
        return bool((coarse * 1000 == fine).all())

    columns = zip(micro.column_names, micro.columns, nano.columns, strict=True)
    return table_of({name: a if a.type == b.type or is_exact(a, b) else b for name, a, b in columns})


def _is_coded(chunk: Any) -> bool:
    """PyArrow builds a dictionary from any plain pages, which is slow, and refuses to from DELTA ones."""
    return (
        chunk.physical_type == "BYTE_ARRAY"
        and any("DICTIONARY" in encoding for encoding in chunk.encodings)
        and not any("DELTA" in encoding for encoding in chunk.encodings)
        and chunk.total_uncompressed_size <= MOST_CODE_BYTES * chunk.num_values
    )
