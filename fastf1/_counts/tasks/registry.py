"""The count types that `count` and the command can reach. A new one is added to the list."""

from typing import Any

from ..._tables.request import Request
from ..multilabel.options import MULTILABEL
from ..ranks.options import RANKS
from ..scores.options import PER_CLASS
from ..single_label.options import SINGLE_LABEL
from ..spans.options import SPANS
from ..thresholds.options import THRESHOLDS

COUNT_TYPES = [SINGLE_LABEL, MULTILABEL, THRESHOLDS, RANKS, SPANS, PER_CLASS]


def request_for(**keywords: Any) -> Request:
    return Request(keywords, COUNT_TYPES)
