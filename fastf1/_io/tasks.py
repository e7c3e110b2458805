"""Starts the task that a request asks for."""

from collections.abc import Sequence

from .._counts.tasks.base import Schema, Task
from .._errors import missing_extra
from .._tables.request import Request


def task_class(request: Request) -> type[Task]:
    try:
        found: type[Task] = request.count_type.load_task()
    except ModuleNotFoundError as error:  # only plain labels in memory need no PyArrow
        raise ModuleNotFoundError(missing_extra(error, "cli"), name=error.name) from error
    return found


def task_for(request: Request, sources: Sequence[Schema]) -> Task:
    """`sources` is one table with both sides, or the truth and then each model."""
    return task_class(request)(request, sources)
