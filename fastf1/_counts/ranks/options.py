"""The options of `count` for rankings."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from ..._metrics.options import check_count, check_positive
from ..._tables.options import CLASSES, LABEL_COLUMNS, LABEL_SEPARATOR, LONG, PADDING, SCORE, Option
from ..._tables.request import CountType, Request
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
)


def _read_train_labels(request: Request, count: Callable[..., Any]) -> Request:
    from .training import with_propensity

    return with_propensity(request, count)


INVERSE_PROPENSITY = Option("inverse_propensity", None)
TRAIN_LABELS = Option(
    "train_labels",
    "The training set's labels, laid out as the true ones are, for psp@k and psndcg@k.",
    excludes=("inverse_propensity",),
    metavar="FILE",
    read=_read_train_labels,
)
_parameter = partial(Option, check=check_positive, needs=("train_labels",), metavar="X", flag_type=float)
PROPENSITY_A = _parameter("propensity_a", "The exponent A of the propensity model.", 0.55)
PROPENSITY_B = _parameter("propensity_b", "The offset B of the propensity model.", 1.5)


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
        TRAIN_LABELS,
        PROPENSITY_A,
        PROPENSITY_B,
    ],
    _load_task,
    reads_lists=True,
    context={"ties": TIES.default},
)
