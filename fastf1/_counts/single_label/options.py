"""The options of `count` for one label a row, which is what it counts unasked."""

from ..._tables.options import IGNORE, LABELS, Option
from ..._tables.request import CountType

PAIRS = Option("pairs", None, True)  # the command knows when it needs them
FLATTEN = Option("flatten", "Score each element of 2-D arrays of 0 and 1, as in masks.", False)


def _load_task() -> type:
    from .task import LabelTask

    return LabelTask


SINGLE_LABEL = CountType(None, [IGNORE, LABELS, PAIRS, FLATTEN], _load_task)
