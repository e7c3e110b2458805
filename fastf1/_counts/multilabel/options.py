"""The options of `count` for several labels a row."""

from dataclasses import replace

from ..._tables.options import (
    CLASSES,
    LABEL_COLUMNS,
    LABEL_SEPARATOR,
    LABELS,
    LONG,
    PADDING,
    SCORE,
    THRESHOLD,
    Option,
)
from ..._tables.request import CountType
from ..ranks.options import TOP_K
from ..thresholds.options import SCORES


def _load_task() -> type:
    from .task import MultilabelTask

    return MultilabelTask


MULTILABEL = CountType(
    Option("multilabel", "Several labels a row: one column a label, lists, or a .npy matrix.", False),
    [
        LABELS,
        CLASSES,
        LABEL_COLUMNS,
        LABEL_SEPARATOR,
        LONG,
        PADDING,
        SCORE,
        SCORES,
        THRESHOLD,
        replace(TOP_K, excludes=("threshold",)),
    ],
    _load_task,
    reads_lists=True,
    for_report=lambda needs: {"keep_samples": True} if needs.intervals_of_classes else {},
    context={"threshold": 0.5, "top_k": None},
)
