"""What to read of a table for each kind of counts, how to count a batch, and how to finish."""

from collections.abc import Sequence

from ..._errors import require
from ..request import Request
from .base import Schema, Task


def task_for(request: Request, sources: Sequence[Schema]) -> Task:
    """`sources` is one table with both sides, or the truth and then each model."""
    # Each is imported when used: plain labels in memory need no PyArrow, and in files little of it.
    if not (request.has_lists or request.scores):
        from .labels import LabelTask

        return LabelTask(request, sources)
    require("pyarrow", "cli")
    from .multilabel import MultilabelTask
    from .ranks import RankTask
    from .scores import ScoreTask
    from .spans import SpanTask

    if request.multilabel:
        return MultilabelTask(request, sources)
    return (SpanTask if request.spans else RankTask if request.top_k else ScoreTask)(request, sources)
