"""Dask: the kernels run on the partitions, and only counts travel, merged as a tree."""

from collections.abc import Mapping, Sequence
from typing import Any

import dask

from .._inputs.containers import check_same_shape
from .request import Part, Request, own_names

FAN_IN = 8


def count_dask(table: Any, request: Request) -> Part:
    parts = (_count_arrays if isinstance(table, Mapping) else _count_frame)(table, _Steps(request))
    while len(parts) > 1:
        groups = (parts[first : first + FAN_IN] for first in range(0, len(parts), FAN_IN))
        parts = [dask.delayed(_Steps(request).add)(*group) for group in groups]
    return parts[0].compute()


class _Steps:
    """The tasks. They hide the request from Dask, which would look in its strings for keys of the graph."""

    def __init__(self, request: Request) -> None:
        self.request = request

    def count_partition(self, index: int, frame: Any) -> Part:
        names = own_names(frame.columns, self.request.columns)
        return self.request.count_batch([frame[name] for name in names], f" of partition {index}")

    def count_chunk(self, index: int, *chunks: Any) -> Part:
        return self.request.count_batch(chunks, f" of chunk {index}")

    def add(self, *parts: Part) -> Part:
        return self.request.add(parts)


def _count_frame(frame: Any, steps: _Steps) -> Sequence[Any]:
    partitions = frame[list(dict.fromkeys(own_names(frame.columns, steps.request.columns)))].to_delayed()
    return [dask.delayed(steps.count_partition)(index, part) for index, part in enumerate(partitions)]


def _count_arrays(table: Mapping[str, Any], steps: _Steps) -> Sequence[Any]:
    import dask.array

    names = own_names(table, steps.request.columns)
    arrays = [dask.array.asanyarray(table[name]) for name in names]
    model = max(arrays, key=lambda array: array.npartitions)
    for index, (name, array) in enumerate(zip(names, arrays, strict=True)):
        if str(array.chunks) != str(model.chunks):  # as text, since unknown sizes are NaN
            check_same_shape(f"Column {name!r}", array.shape, "another", model.shape)
            arrays[index] = array.rechunk(model.chunks)
    chunks = zip(*(array.to_delayed().ravel() for array in arrays), strict=True)
    return [dask.delayed(steps.count_chunk)(index, *own) for index, own in enumerate(chunks)]
