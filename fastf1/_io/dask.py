"""Dask: the kernels run on the partitions, and only counts travel, merged as a tree."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

import dask
import numpy as np

from .._counts.tasks.base import Total
from .._inputs.containers import check_same_shape, is_instance
from .._tables.columns import own_names
from .._tables.request import Request
from .._types import Data
from .batches import read
from .frames import Frame
from .join.audit import Findings, audit
from .opening import open_frame
from .tasks import task_for

FAN_IN = 8
_TITLES = ["The truth", "The table"]
_HASH, _ORDER = "fastf1 hash", "fastf1 order"

# The counts of some partitions, and what the audit found in each side of them.
_Part = tuple[Total, list[Findings]]


def count_dask(tables: Sequence[Data], request: Request) -> Any:
    """`tables` is one table with both sides, or the truth and then the predictions."""
    if request.apart:
        tables = _as_frames(tables, request)
    titles = _TITLES[-len(tables) :]
    columns = [dict.fromkeys(table if isinstance(table, Mapping) else table.columns) for table in tables]
    steps = _Steps(request, list(map(Frame, columns, titles)))
    wanted = steps.columns
    if request.apart:
        parts = _join_frames([table[names] for table, names in zip(tables, wanted, strict=True)], steps)
    elif isinstance(tables[0], Mapping):
        parts = _count_arrays({name: tables[0][name] for name in wanted[0]}, steps)
    else:
        partitions = tables[0][wanted[0]].to_delayed()
        parts = [
            dask.delayed(steps.count)(part, f" of partition {index}") for index, part in enumerate(partitions)
        ]
    while len(parts) > 1:
        parts = [
            dask.delayed(steps.add)(*parts[first : first + FAN_IN]) for first in range(0, len(parts), FAN_IN)
        ]
    total, findings = parts[0].compute()
    audit(titles[: len(findings)], findings, request.policy)
    return steps.task.finish(total)


class _Steps:
    """What the workers run. It hides the task from Dask, which would look in its strings for keys."""

    def __init__(self, request: Request, sources: Sequence[Frame]) -> None:
        self.task = task_for(request, sources)
        self.columns: list[list[Any]] = []  # those that each side needs, as it spells them
        for source, fields in zip(sources, self.task.fields, strict=True):
            wanted = [*request.ids, *(name for field in fields.values() for name in field.columns)]
            self.columns.append(list(dict.fromkeys(own_names(source.names, wanted, source.title))))

    def count(self, table: Data, place: str) -> _Part:
        task, source = self.task, open_frame(table, self.task.request, place=place)
        return Total.of(read(source, task.fields[0], task, lambda batch: task.count(batch, place))), []

    def count_chunks(self, place: str, *chunks: Any) -> _Part:
        return self.count(dict(zip(self.columns[0], chunks, strict=True)), place)

    def mark(self, frame: Any, side: int, partition_info: Any = None) -> Any:
        """Adds what the shuffle goes by, which is alike for ids that match, and the order that it loses."""
        from .join.ids import hashes_of
        from .pairing import id_fields

        number, request = partition_info["number"], self.task.request
        source = open_frame(frame, request, place=f" of partition {number} of {_TITLES[side].lower()}")
        fields = dict(zip(request.ids, id_fields(self.task), strict=True))
        hashes = [
            np.empty(0, np.uint64),
            *read(source, fields, self.task, lambda ids: hashes_of([*ids.values()])),
        ]
        return frame.assign(**{_HASH: np.concatenate(hashes), _ORDER: (number << 40) + np.arange(len(frame))})

    def join(self, *frames: Any) -> _Part:
        from .join.hashed import Join
        from .pairing import completed, id_fields, side_of

        task, request = self.task, self.task.request
        with closing(Join(len(frames), len(request.ids), request.policy)) as join:
            for index, (frame, title) in enumerate(zip(frames, _TITLES, strict=True)):
                source = open_frame(
                    frame.sort_values(_ORDER), request, title, f" of {title.lower()}, shuffled,"
                )
                join.add(index, side_of(source, task, index, id_fields(task)).tables)
            return Total.of(task.count(completed(table, task)) for table in join.tables()), join.findings

    def add(self, *parts: _Part) -> _Part:
        totals, findings = zip(*parts, strict=True)
        return Total.of(totals), list(map(Findings.total, zip(*findings, strict=True)))


def _as_frames(tables: Sequence[Data], request: Request) -> list[Any]:
    import dask.dataframe

    frames = [
        dask.dataframe.from_pandas(table) if is_instance(table, "pandas", "DataFrame") else table
        for table in tables
    ]
    if not (request.ids and all(isinstance(frame, dask.dataframe.DataFrame) for frame in frames)):
        raise ValueError(
            "On Dask, truth= takes two Dask or pandas data frames, and on= to join them. Put arrays that "
            "pair by position into one dict."
        )
    return frames


def _join_frames(frames: Sequence[Any], steps: _Steps) -> list[Any]:
    """Dask's own shuffle brings the rows of an id together. Each partition is then joined and audited."""
    n_partitions, sides = max(frame.npartitions for frame in frames), []
    for side, frame in enumerate(frames):
        meta = frame._meta.assign(**{_HASH: np.empty(0, np.uint64), _ORDER: np.empty(0, np.int64)})
        marked = frame.map_partitions(steps.mark, side, meta=meta)
        sides.append(marked.shuffle(_HASH, ignore_index=True, npartitions=n_partitions).to_delayed())
    return [dask.delayed(steps.join)(*partitions) for partitions in zip(*sides, strict=True)]


def _count_arrays(table: Mapping[str, Any], steps: _Steps) -> list[Any]:
    import dask.array

    request = steps.task.request
    arrays = {name: dask.array.asanyarray(column) for name, column in table.items()}
    model = max(arrays.values(), key=lambda array: array.npartitions)
    for name, array in arrays.items():
        # A row of labels or of scores must stay whole. Chunks are compared as text, as unknown sizes are NaN.
        axes = 1 if request.has_lists or request.scores else None
        chunks = (*model.chunks[:axes], *[-1] * len(array.shape[axes:] if axes else ()))
        if str(array.chunks[:axes]) != str(model.chunks[:axes]):
            check_same_shape(f"Column {name!r}", array.shape[:axes], "another", model.shape[:axes])
            arrays[name] = array.rechunk(chunks)
        elif axes:
            arrays[name] = array.rechunk(dict.fromkeys(range(1, array.ndim), -1))
    blocks = zip(*(array.to_delayed().ravel() for array in arrays.values()), strict=True)
    return [dask.delayed(steps.count_chunks)(f" of chunk {index}", *own) for index, own in enumerate(blocks)]
