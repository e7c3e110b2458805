"""Dask: the kernels run on the partitions, and only counts travel, merged as a tree."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

import dask
import numpy as np

from .._counts.tasks.base import Total
from .._inputs.containers import check_same_shape, is_instance
from .._tables.columns import stored_names
from .._tables.request import Request
from .._types import Data
from .batches import check_not_indicators, read
from .engines import TITLES, count_joined, prediction_type, schemas
from .frames import Frame
from .join.audit import Findings, audit
from .opening import open_frame
from .tasks import hinting_at_scores, task_for

FAN_IN = 8
_HASH, _ORDER = "fastf1 hash", "fastf1 order"

# The counts of some partitions, and what the audit found in each side of them.
_Part = tuple[Total, list[Findings]]


def count_dask(tables: Sequence[Data], request: Request) -> Any:
    """`tables` is one table with both sides, or the truth and then the predictions."""
    if request.apart:
        tables = [_as_frame(table, request.ids) for table in tables]
    columns = [table if isinstance(table, Mapping) else table.columns for table in tables]
    steps = _Steps(request, schemas(request, columns))
    wanted = steps.columns
    if request.apart:
        parts = _join_frames([table[names] for table, names in zip(tables, wanted, strict=True)], steps)
    elif isinstance(tables[0], Mapping):
        check_not_indicators(steps.task, [Frame(tables[0])])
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
    with hinting_at_scores(steps.task):
        total, findings = parts[0].compute()
    audit(TITLES[: len(findings)], findings, request.policy)
    return steps.task.finish(total)


class _Steps:
    """What the workers run. It hides the task from Dask, which would look in its strings for keys."""

    def __init__(self, request: Request, sources: Sequence[Frame]) -> None:
        self.task, self.prediction_type = task_for(request, sources), None
        self.columns: list[list[Any]] = []  # those that each side needs, as it spells them
        for source, fields in zip(sources, self.task.fields, strict=True):
            wanted = [*request.ids, *(name for field in fields.values() for name in field.columns)]
            stored = stored_names(source.names, list(map(source.column_of, wanted)), source.title)
            self.columns.append(list(dict.fromkeys(stored)))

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
        source = open_frame(frame, request, place=f" of partition {number} of {TITLES[side].lower()}")
        fields = dict(zip(request.ids, id_fields(self.task), strict=True))
        hashes = [
            np.empty(0, np.uint64),
            *read(source, fields, self.task, lambda ids: hashes_of([*ids.values()])),
        ]
        return frame.assign(**{_HASH: np.concatenate(hashes), _ORDER: (number << 40) + np.arange(len(frame))})

    def join(self, *frames: Any) -> _Part:
        from .join.hashed import Join
        from .pairing import id_fields, side_of

        task, request = self.task, self.task.request
        with closing(Join(len(frames), len(request.ids), request.policy)) as join:
            for index, (frame, title) in enumerate(zip(frames, TITLES, strict=True)):
                source = open_frame(
                    frame.sort_values(_ORDER), request, title, f" of {title.lower()}, shuffled,"
                )
                join.add(index, side_of(source, task, index, id_fields(task)).tables)
            batches = ({role: table[role] for role in table.column_names} for table in join.tables())
            total = Total.of(count_joined(task.count, batch, task, self.prediction_type) for batch in batches)
            return total, join.findings

    def add(self, *parts: _Part) -> _Part:
        totals, findings = zip(*parts, strict=True)
        return Total.of(totals), list(map(Findings.total, zip(*findings, strict=True)))


def _as_frame(table: Data, ids: Sequence[str]) -> Any:
    """A side of a join as a Dask frame, whose ids are columns."""
    import dask.dataframe

    is_pandas = is_instance(table, "pandas", "DataFrame")
    if not (ids and (is_pandas or isinstance(table, dask.dataframe.DataFrame))):
        raise ValueError(
            "On Dask, `truth=` takes two Dask or pandas data frames, and `on=` to join them. Put arrays that "
            "pair by position into one dict."
        )
    index_names = (table if is_pandas else table._meta).index.names
    if any(name in index_names and name not in table.columns for name in ids):
        table = table.reset_index()
    if not is_pandas:
        return table
    # Left to itself, Dask would sort the rows by their index, and turn objects of any type into text.
    with dask.config.set({"dataframe.convert-string": False}):
        return dask.dataframe.from_pandas(table.reset_index(drop=True), npartitions=1)


def _first_row(frame: Any) -> Any:
    heads = (partition.head(1) for partition in frame.partitions)
    return next((head for head in heads if len(head)), frame._meta)


def _join_frames(frames: Sequence[Any], steps: _Steps) -> list[Any]:
    """Dask's own shuffle brings the rows of an id together. Each partition is then joined and audited."""
    if steps.task.request.missing_as is not None:
        steps.prediction_type = prediction_type(steps.task, _first_row(frames[1]))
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
        axes = 1 if request.reads_lists else None
        chunks = (*model.chunks[:axes], *[-1] * len(array.shape[axes:] if axes else ()))
        if str(array.chunks[:axes]) != str(model.chunks[:axes]):
            check_same_shape(f"Column {name!r}", array.shape[:axes], "another", model.shape[:axes])
            arrays[name] = array.rechunk(chunks)
        elif axes:
            arrays[name] = array.rechunk(dict.fromkeys(range(1, array.ndim), -1))
    blocks = zip(*(array.to_delayed().ravel() for array in arrays.values()), strict=True)
    return [dask.delayed(steps.count_chunks)(f" of chunk {at}", *chunks) for at, chunks in enumerate(blocks)]
