"""The report of one label a row."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from ..._errors import listing
from ..._metrics.options import column_of_label
from ..._tables.inference import label_like
from ..._types import Label
from ..charts import Chart
from ..class_plan import (
    AVERAGED_RATIOS,
    CLASS_METRICS,
    MACRO_METRICS,
    RATIOS,
    SECONDARY_METRICS,
    ClassPlan,
)
from ..plan import DefaultMetrics
from .confusion import most_confused

MAX_CONFUSED_CLASSES = 12


class SingleLabelPlan(ClassPlan):
    @cached_property
    def positive(self) -> Label:
        """The positive label, given or by default, whether or not it is one of two classes."""
        return label_like(1 if self.choices.pos_label is None else self.choices.pos_label, self.classes.seen)

    @cached_property
    def pos_label(self) -> Label:
        labels, positive = self.classes.seen, self.positive
        return positive if len(labels) <= 2 and column_of_label(labels, positive) >= 0 else None

    def check_binary(self, what: str) -> None:
        labels = self.classes.seen
        # A shard or a day may well have no positive.
        lacks_positives = len(labels) == 1 and (self.choices.pos_label is not None or labels[0] in (0, -1))
        if self.pos_label is not None or lacks_positives:
            return
        if len(labels) > 2:
            advice = "Use an average such as f1_macro, which `labels=` narrows to the classes that it names."
        elif self.choices.pos_label is None:
            advice = "Name the positive one with `pos_label=`, or use an average such as f1_macro."
        else:
            advice = "Write it as the data does."
        raise ValueError(f"{what} is for one of two classes, and there are {listing(labels)}. {advice}")

    @cached_property
    def defaults(self) -> DefaultMetrics:
        is_binary = self.pos_label is not None
        overall = ["accuracy", "balanced_accuracy", "matthews_corrcoef", "cohen_kappa"]
        return DefaultMetrics(
            [*overall, *(RATIOS if is_binary else ()), *AVERAGED_RATIOS],
            ["accuracy", *MACRO_METRICS, "f1_weighted", *(CLASS_METRICS if is_binary else ())],
            ["f1_macro", "accuracy"],
            SECONDARY_METRICS,
        )

    def options(self, metric: str) -> dict[str, Any]:
        return super().options(metric) | {"pos_label": self.positive}

    def charts(self) -> list[Chart]:
        record = self.counts._record()
        return [most_confused(record, MAX_CONFUSED_CLASSES)] if record.pairs else []
