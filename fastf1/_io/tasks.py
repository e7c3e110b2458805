"""Starts the task that a request asks for."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from .._counts.tasks.base import Schema, Task
from .._errors import LabelError, missing_extra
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


@contextmanager
def hinting_at_scores(task: Task) -> Iterator[None]:
    """A fraction among the predictions is most likely a score."""
    try:
        yield
    except LabelError as error:
        name, _, value = error.culprit or ("", None, None)
        if (
            name.startswith(task.name(task.preds[0]))
            and isinstance(value, float | np.floating)
            and value % 1 > 0
        ):
            error.args = (f"{error} To count scores as they are, pass `scores=True`.",)
        raise
