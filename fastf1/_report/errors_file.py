"""The file of the rows that a model gets wrong. It is the only output that holds rows."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from .._inputs.labels import objects
from .._io.mistakes import RANK
from .._tables.arrow import Table
from .writers import CHUNK_ROWS, csv_lines


def check_replaceable(path: Path) -> None:
    """A slip in the arguments, such as a forgotten name, must not put errors in the place of data."""
    if not path.is_file() or path.stat().st_size == 0:
        return
    with path.open("rb") as file:
        is_ours = file.read(len(RANK) + 3).lstrip(b"{").startswith(f'"{RANK}"'.encode())
        if path.suffix.lower() == ".parquet":
            import pyarrow.parquet as pq

            try:
                is_ours = pq.read_schema(file).names[:1] == [RANK]
            except pa.ArrowException:
                is_ours = False
    if not is_ours:
        raise ValueError(f"{str(path)!r} holds something other than errors, so it is not replaced.")


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=_as_text)


def _as_text(value: object) -> str:
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def _plain(value: object) -> object:
    """What strict JSON holds, with lists left as they are."""
    if isinstance(value, float) and value - value != 0:
        return None if value != value else str(value)
    return value if value is None or isinstance(value, str | int | float | list | dict) else _as_text(value)


def content(table: Table, path: Path) -> Iterator[bytes]:
    kind = path.suffix.lower()
    if kind == ".parquet":
        import pyarrow.parquet as pq

        pq.write_table(table, buffer := pa.BufferOutputStream())
        yield buffer.getvalue()
        return
    if kind == ".csv":
        yield from map(str.encode, csv_lines(table.column_names))
    for batch in table.to_batches(CHUNK_ROWS):
        columns = [[*map(_plain, column.to_pylist())] for column in batch.columns]
        if kind == ".jsonl":
            rows = (dict(zip(table.column_names, row, strict=True)) for row in zip(*columns, strict=True))
            yield "".join(f"{_as_json(row)}\n" for row in rows).encode()
        elif len(batch):
            cells = ([_as_json(v) if isinstance(v, list | dict) else v for v in column] for column in columns)
            yield from map(str.encode, csv_lines([*map(objects, cells)]))
