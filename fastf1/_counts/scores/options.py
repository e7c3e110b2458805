"""The options of `count` for a score for each class or label."""

from dataclasses import replace
from typing import Any

from ..._metrics.scoring import SCORE_NEEDS, parse_metric
from ..._tables.options import LABEL_COLUMNS, LABEL_SEPARATOR, PADDING, Option
from ..._tables.request import CountType, ReportNeeds
from ..multilabel.options import MULTILABEL
from ..thresholds.options import SCORES, THRESHOLDS


def _load_task() -> Any:
    from .task import per_class_task

    return per_class_task


def _is_implied(needs: ReportNeeds) -> bool:
    """Scores of labels give their areas unasked, unless the counts must go with saved MultilabelCounts."""
    given = {keyword for keyword, value in needs.options.items() if value is not None and value is not False}
    if "scores" not in given or given & {"top_k", "spans", "long", "score"}:
        return False
    if "logits" in given or ("multilabel" in given and ("decimals" in given or not needs.is_stored)):
        return True
    return any(parse_metric(name).metric.needs in SCORE_NEEDS for name in needs.metrics)


def _for_report(needs: ReportNeeds) -> dict[str, Any]:
    keywords = {} if needs.options.get("multilabel") else THRESHOLDS.for_report(needs)
    return {**keywords, **({"keep_samples": True} if needs.intervals else {})}


assert MULTILABEL.selector
PER_CLASS = CountType(
    Option(
        "per_class",
        "With --scores, keep the scores of every class or label, for its ROC AUC and the losses.",
        False,
        needs=("scores",),
    ),
    [
        SCORES,
        *THRESHOLDS.options,
        MULTILABEL.selector,
        *(replace(option, needs=("multilabel",)) for option in (LABEL_COLUMNS, LABEL_SEPARATOR, PADDING)),
    ],
    _load_task,
    reads_lists=True,
    for_report=_for_report,
    context={"threshold": None},
    is_implied=_is_implied,
    load_pairing=THRESHOLDS.load_pairing,
)
