"""The options of `count` for rankings."""

from dataclasses import replace

from ..._metrics.options import check_count
from ..._tables.options import CLASSES, LABEL_COLUMNS, LABEL_SEPARATOR, LONG, PADDING, SCORE, Option
from ..._tables.request import CountType
from ..thresholds.options import SCORES


def _check_top_k(keyword: str, value: object) -> None:
    check_count(keyword, value, 1)


TOP_K = Option(
    "top_k", "Score the first K labels of rankings.", check=_check_top_k, metavar="K", flag_type=int
)
TIES = Option(
    "ties",
    "Give labels with equal scores the mean over their orders, or rank the first one first.",
    "average",
    choices=("average", "first"),
    needs=("scores", "score"),
)
INVERSE_PROPENSITY = Option("inverse_propensity", None)


def _load_task() -> type:
    from .task import RankTask

    return RankTask


RANKS = CountType(
    TOP_K,
    [
        SCORES,
        replace(CLASSES, needs=("scores",)),
        LABEL_COLUMNS,
        LABEL_SEPARATOR,
        LONG,
        PADDING,
        SCORE,
        TIES,
        INVERSE_PROPENSITY,
    ],
    _load_task,
    reads_lists=True,
)
