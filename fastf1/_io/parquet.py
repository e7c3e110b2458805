"""Parquet files. Each thread decodes its own row groups, and text stays in its dictionaries."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._engine.threads import check_stop, in_threads
from .._errors import require
from .._inputs.arrow import slices_of
from .memory import BATCH_ROWS, gathered
from .paths import File
from .progress import Progress
from .request import Part, Request, matching_columns, own_names
from .spelling import whole_numbers
from .sql import reading

# A task is whole row groups of about this many rows.
TASK_ROWS = 1 << 20
READ_BYTES = 1 << 20


class _Task(NamedTuple):
    file: File
    metadata: Any
    row_groups: list[int]
    first_row: int
    rows: int


def count_parquet(files: Sequence[File], request: Request, progress: Progress) -> Part:
    partitions = _typed_partitions(files)

    def count(task: _Task) -> Part:
        with reading(str(task.file)):
            part = request.add(_count_batches(task, request, partitions[task.file]))
        progress.done += task.file.size * task.rows / max(task.metadata.num_rows, 1)
        return part

    return request.add(in_threads(count, (task for file in files for task in _tasks(file)), ahead=8))


def _typed_partitions(files: Sequence[File]) -> dict[File, dict[str, Any]]:
    """Each file's partition values: numbers, for a name whose values all are."""
    partitions: dict[File, dict[str, Any]] = {file: file.partitions for file in files}
    for name in {name for own in partitions.values() for name in own}:
        holders = [own for own in partitions.values() if name in own]
        numbers = whole_numbers([own[name] for own in holders])
        for index, own in enumerate(holders):
            own[name] = (own[name] or None) if numbers is None else numbers[index]
    return partitions


def _tasks(file: File) -> Iterator[_Task]:
    with reading(str(file)):
        metadata = require("pyarrow.parquet", "cli").read_metadata(file.path)
    groups, first_row, rows = [], 0, 0
    for index in range(metadata.num_row_groups):
        groups.append(index)
        rows += metadata.row_group(index).num_rows
        if rows >= TASK_ROWS:
            yield _Task(file, metadata, groups, first_row, rows)
            groups, first_row, rows = [], first_row + rows, 0
    if groups or first_row == 0:  # even an empty file must have the columns
        yield _Task(file, metadata, groups, first_row, rows)


def _count_batches(task: _Task, request: Request, partitions: dict[str, Any]) -> Iterator[Part]:
    parquet, pyarrow = require("pyarrow.parquet", "cli"), require("pyarrow", "cli")
    schema = task.metadata.schema.to_arrow_schema()
    partitions = {
        name: value for name, value in partitions.items() if not matching_columns(schema.names, name)
    }
    names = own_names([*schema.names, *partitions], request.columns, str(task.file))
    stored = [name for name in dict.fromkeys(names) if name not in partitions]
    flat = [name for name in stored if not pyarrow.types.is_nested(schema.field(name).type)]
    options = {
        "read_dictionary": flat,
        "buffer_size": READ_BYTES,
        "pre_buffer": False,
        "page_checksum_verification": True,
    }
    with parquet.ParquetFile(task.file.path, metadata=task.metadata, **options) as source:
        # One row group at a time, as each has dictionaries of its own.
        batches = (
            chunk
            for group in task.row_groups
            for batch in source.iter_batches(BATCH_ROWS, [group], stored, use_threads=False)
            for chunk in slices_of(batch)
        )
        first_row = task.first_row
        for columns, rows in gathered(batches, stored):
            check_stop()
            data: dict[str, Any] = dict(zip(stored, columns, strict=True))
            data |= {name: np.broadcast_to(value, rows) for name, value in partitions.items()}
            yield request.count_batch([data[name] for name in names], f" of {task.file}", first_row)
            first_row += rows
