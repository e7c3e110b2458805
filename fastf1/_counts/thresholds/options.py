"""The options of `count` for scores."""

from ..._tables.options import CLASSES, THRESHOLD, Option
from ..._tables.request import CountType
from ..single_label.options import SINGLE_LABEL

SCORES = Option(
    "scores",
    "The predictions are scores: a number a row, a list a row, a 2-D .npy, or --pred-col 'p_*'.",
    False,
)
DECIMALS = Option(
    "decimals", "With --scores, round them, which bounds the memory.", metavar="N", flag_type=int
)
LOGITS = Option("logits", "With --scores, read them as logits, not probabilities, for the losses.", False)


def _load_pairing() -> type:
    from .pairing import ScorePairing

    return ScorePairing


def _load_task() -> type:
    from .task import ScoreTask

    return ScoreTask


THRESHOLDS = CountType(
    SCORES,
    [*SINGLE_LABEL.options, THRESHOLD, CLASSES, DECIMALS, LOGITS],
    _load_task,
    reads_lists=True,
    for_report=lambda _: {"threshold": None},  # every threshold is counted, and the report takes one
    load_pairing=_load_pairing,
)
