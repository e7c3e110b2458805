"""What Dask and Spark share."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .._counts.tasks.base import Batch, Task, Total
from .._tables.request import Request
from .._types import Data
from .batches import completed, over_kept_rows, read
from .frames import Frame
from .opening import open_frame

TITLES = ["The truth", "The table"]


def schemas(request: Request, columns: Sequence[Iterable[Any]]) -> list[Frame]:
    """Frames of names alone: of one table with both sides, or of the truth and then of the predictions."""
    titles = TITLES[-len(columns) :]
    return [
        open_frame(dict.fromkeys(names), request, title) for names, title in zip(columns, titles, strict=True)
    ]


def prediction_type(task: Task, first_row: Data) -> Any:
    """The Arrow type of the predictions once they are read, or None if their table has no first row.

    `missing_as` must take that type in every partition of a join, also in one without a prediction.
    """
    fields = {"pred0": task.fields[1]["pred0"]}
    found = list(read(open_frame(first_row, task.request), fields, task, lambda batch: batch["pred0"].type))
    return found[0] if found else None


def count_joined(count: Callable[[Batch], Total], batch: Batch, task: Task, kind: Any) -> Total:
    """`kind` is from `prediction_type`."""
    import pyarrow as pa

    if "pred0" not in batch:
        batch = {**batch, "pred0": pa.nulls(len(batch["true"]), kind)}
    return Total.of(over_kept_rows(count, completed(batch, task), task))
