"""Reads the columns of a task's fields from a source."""

from __future__ import annotations

from collections.abc import Callable, Generator, Mapping
from typing import TypeVar

from .._counts.tasks.base import Batch, Field, Task
from .._types import Data
from .opening import AnySource

_Result = TypeVar("_Result")


def read(
    source: AnySource, fields: Mapping[str, Field], task: Task, work: Callable[[Batch], _Result]
) -> Generator[_Result, None, None]:
    """The result of `work` on each batch of the source, in their order."""

    request, reads_lists = task.request, task.request.reads_lists

    def decode(columns: Mapping[str, Data]) -> _Result:
        return work(
            {role: field.decode(*(columns[name] for name in field.columns)) for role, field in fields.items()}
        )

    def names(is_wanted: Callable[[Field], bool]) -> list[str]:
        return list(
            dict.fromkeys(name for field in fields.values() if is_wanted(field) for name in field.columns)
        )

    return source.map(
        decode,
        names(lambda field: True),
        names(lambda field: field.is_number),
        names(lambda field: field.is_optional),
        matrix=reads_lists,
        spare=names(lambda field: field.is_spare),
        ahead=1 if request.apart or reads_lists else 4,  # a join gets whole rows, not their counts
    )
