"""The options of `count` for entities."""

from ..._tables.options import CLASSES, IGNORE, LABEL_SEPARATOR, LABELS, Option
from ..._tables.request import CountType

SCHEME = Option("scheme", "With --spans, be strict: IOB1, IOB2, IOE1, IOE2, IOBES or BILOU.", metavar="NAME")


def _load_task() -> type:
    from .task import SpanTask

    return SpanTask


SPANS = CountType(
    Option("spans", "Score whole entities, from CoNLL files or from lists of tags.", False),
    [SCHEME, IGNORE, LABELS, CLASSES, LABEL_SEPARATOR],
    _load_task,
    reads_lists=True,
    reads_sentences=True,
    for_report=lambda needs: {"keep_samples": True} if needs.intervals else {},
)
