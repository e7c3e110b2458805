"""Parquet. Each thread decodes row groups of its own, and text with few values stays in its dictionaries."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..._tables.arrow import Table, field_at, from_numpy, nested_paths, table_of, to_numpy
from ..._tables.columns import Wanted
from .base import BATCH_ROWS, BATCH_VALUES, Block, Reader, positions_of
from .files import File
from .values import checked

READ_BYTES = 1 << 20
BATCH_BYTES = 1 << 25
# A column chunk that takes more than this for a value is not mostly codes of its dictionary.
MAX_CODE_BYTES = 3


class FileReader(Reader):
    def is_text(self, file: File) -> bool:
        return False

    def names(self, file: File) -> list[str]:
        metadata = _metadata(file)
        return [*metadata.schema.to_arrow_schema().names, *_range_indexes(metadata)]

    def nested_names(self, file: File) -> list[str]:
        return list(nested_paths(_metadata(file).schema.to_arrow_schema()))

    def blocks(self, file: File, wanted: Wanted) -> Iterator[Block]:
        metadata = _metadata(file)
        decoder, bytes_a_row = _Decoder(file, metadata, wanted), file.size / (metadata.num_rows or 1)
        groups: list[int] = []
        first_row, rows, batches = 0, 0, 0.0
        for index in range(metadata.num_row_groups):
            group = metadata.row_group(index)
            group_batches = decoder.batches_in(group)
            if groups and batches + group_batches > 1:
                yield Block(file, rows * bytes_a_row, partial(decoder.read, first_row), groups)
                groups, first_row, rows, batches = [], first_row + rows, 0, 0
            if group_batches > 2:  # too large to hold at once
                for batch in decoder.stream([index], int(group.num_rows / group_batches) + 1):
                    yield Block(file, len(batch) * bytes_a_row, partial(decoder.checked, first_row), batch)
                    first_row += len(batch)
            elif group.num_rows:
                groups.append(index)
                rows, batches = rows + group.num_rows, batches + group_batches
        if groups:
            yield Block(file, rows * bytes_a_row, partial(decoder.read, first_row), groups)


def _metadata(file: File) -> Any:
    with file.seekable() as stream:
        return pq.read_metadata(stream)


def _range_indexes(metadata: Any) -> dict[str, range]:
    """pandas stores an index of evenly spaced integers only as its start, its stop and its step."""
    if b'"range"' not in (metadata.metadata or {}).get(b"pandas", b""):
        return {}
    schema = metadata.schema.to_arrow_schema()
    indexes = {
        str(index["name"]): range(index["start"], index["stop"], index["step"])
        for index in json.loads(metadata.metadata[b"pandas"]).get("index_columns", ())
        if isinstance(index, dict) and index["name"] is not None and index["name"] not in schema.names
    }
    # A tool that filters the rows may copy the note all the same.
    return {name: values for name, values in indexes.items() if len(values) == metadata.num_rows}


class _Decoder:
    def __init__(self, file: File, metadata: Any, wanted: Wanted) -> None:
        self.file, self.metadata, self.wanted = file, metadata, wanted
        schema, self._ranges = metadata.schema.to_arrow_schema(), _range_indexes(metadata)
        nested = {name: path for name, path in nested_paths(schema).items() if name not in schema.names}
        paths = [*((name,) for name in (*schema.names, *self._ranges)), *nested.values()]
        positions = positions_of(wanted, [*schema.names, *self._ranges, *nested], file)
        self._paths = {name: paths[index] for name, index in positions.items()}
        stored = (".".join(path) for path in self._paths.values() if path[0] not in self._ranges)
        self._columns = list(dict.fromkeys(stored))
        chosen = set(self._columns)
        self._leaves = [  # the columns of values under those
            index
            for index in range(metadata.num_columns)
            if _is_under(metadata.schema.column(index).path, chosen)
        ]

    def batches_in(self, group: Any) -> float:
        chunks = [group.column(index) for index in self._leaves]
        values, size = sum(map(_wide_values, chunks)), sum(map(_decoded_size, chunks))
        return max(group.num_rows / BATCH_ROWS, values / BATCH_VALUES, size / BATCH_BYTES)

    def read(self, first_row: int, groups: list[int]) -> Table:
        (batch,) = self.stream(groups)
        return self.checked(first_row, batch)

    def stream(self, groups: list[int], rows: int | None = None) -> Iterator[Table]:
        """Spark's INT96 times run to the year 9999, which nanoseconds do not reach, but others have them."""
        if any(self.metadata.schema.column(index).physical_type == "INT96" for index in self._leaves):
            return map(_exact_times, self._decode(groups, rows, "us"), self._decode(groups, rows, "ns"))
        return self._decode(groups, rows, "ns")

    def checked(self, first_row: int, batch: Table) -> Table:
        columns = {}
        for name, (stored, *fields) in self._paths.items():
            if stored in self._ranges:
                index = self._ranges[stored][first_row : first_row + len(batch)]
                columns[name] = from_numpy(np.arange(index.start, index.stop, index.step))
            else:
                columns[name] = field_at(batch[stored], fields)
        return checked(table_of(columns), self.wanted, is_text=False)

    def _decode(self, groups: list[int], rows: int | None, int96_unit: str) -> Iterator[Table]:
        columns, row_groups = self._columns, list(map(self.metadata.row_group, groups))
        coded = [
            self.metadata.schema.column(index).path
            for index in self._leaves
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


def _is_under(path: str, columns: set[str]) -> bool:
    parts = path.split(".")
    return any(".".join(parts[: end + 1]) in columns for end in range(len(parts)))


def _wide_values(chunk: Any) -> int:
    """Numbers of 4 bytes count as half, since a row group that is too large is decoded on one thread."""
    values: int = chunk.num_values
    is_flat = "." not in chunk.path_in_schema
    return values // 2 if is_flat and chunk.physical_type in ("BOOLEAN", "INT32", "FLOAT") else values


def _decoded_size(chunk: Any) -> int:
    """A dictionary stores a long text once, but it is read into every row unless it stays coded."""
    size: int = chunk.total_uncompressed_size
    if chunk.physical_type != "BYTE_ARRAY" or _is_coded(chunk):
        return size
    if (known := chunk.statistics) is None or not known.has_min_max:
        return size
    return max(size, chunk.num_values * min(len(known.min_raw), len(known.max_raw)))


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
        and chunk.total_uncompressed_size <= MAX_CODE_BYTES * chunk.num_values
    )
