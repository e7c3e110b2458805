"""What to read of a table for each kind of counts, how to count a batch, and how to finish."""

from collections.abc import Sequence

from .._counts.tasks.base import Schema, Task
from .._errors import require
from .._tables.request import Request


def task_for(request: Request, sources: Sequence[Schema]) -> Task:
    """`sources` is one table with both sides, or the truth and then each model."""
    # Each is imported when used: plain labels in memory need no PyArrow, and in files little of it.
    if not (request.has_lists or request.scores):
        from .._counts.single_label.task import LabelTask

        return LabelTask(request, sources)
    require("pyarrow", "cli")
    from .._counts.multilabel.task import MultilabelTask
    from .._counts.ranks.task import RankTask
    from .._counts.spans.task import SpanTask
    from .._counts.thresholds.task import ScoreTask

    if request.multilabel:
        return MultilabelTask(request, sources)
    return (SpanTask if request.spans else RankTask if request.top_k else ScoreTask)(request, sources)
