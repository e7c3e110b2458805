"""The options of `count` for one label a row, which is what it counts unasked."""

from ..._tables.options import IGNORE, LABELS, Option
from ..._tables.request import CountType

# On very many classes the pairs take most of the time, so the command keeps them only where it needs them.
PAIRS = Option("pairs", None, True)
FLATTEN = Option("flatten", "Score each element of 2-D arrays of 0 and 1, as in masks.", False)


def _load_pairing() -> type:
    from .pairing import LabelPairing

    return LabelPairing


def _load_task() -> type:
    from .task import LabelTask

    return LabelTask


SINGLE_LABEL = CountType(
    None,
    [IGNORE, LABELS, PAIRS, FLATTEN],
    _load_task,
    for_report=lambda needs: {"pairs": needs.pairs},
    load_pairing=_load_pairing,
)
