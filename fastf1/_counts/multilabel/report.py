"""The report of several labels a row."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from ..._metrics.scoring import parse_metric
from ..class_plan import AVERAGED_RATIOS, MACRO_METRICS, RATIOS, SECONDARY_METRICS, ClassPlan
from ..plan import DefaultMetrics


class MultilabelPlan(ClassPlan):
    compared = ("f1_macro",)

    @cached_property
    def defaults(self) -> DefaultMetrics:
        # A sample's score takes all its labels, so it has no place beside averages of some.
        has_all_labels = self.classes.chosen is None
        by_sample = [f"{ratio}_samples" for ratio in RATIOS] if has_all_labels else []
        main = ["f1_micro", "f1_samples", "accuracy"] if has_all_labels else ["f1_micro"]
        if self.choices.has_clusters or self.counts._record().classes.by_sample:
            main.append("f1_macro")
        return DefaultMetrics(
            ["accuracy", "hamming_loss", *AVERAGED_RATIOS, *by_sample],
            ["accuracy", *MACRO_METRICS, "f1_micro", *by_sample[2:3]],
            main,
            SECONDARY_METRICS,
        )

    def options(self, metric: str) -> dict[str, Any]:
        if parse_metric(metric).average == "samples" and self.classes.chosen is not None:
            raise ValueError(
                f"{metric} takes all the labels that were counted, so it cannot go with `labels=` or "
                "`exclude_labels=`. Where each label has a column, choose them with `label_columns=`."
            )
        return super().options(metric)

    def undefined(self) -> Iterator[str]:
        yield from super().undefined()
        if self.classes.chosen is not None or len(self.classes.seen) == 0:
            return
        for name, side in (("f1", "true or predicted"), ("precision", "predicted"), ("recall", "true")):
            if len({self.counts.score(f"{name}_samples", zero_division=fill) for fill in (0, 1)}) > 1:
                yield (
                    f"{name}_samples is ill-defined for the samples with no {side} label, which score 0. "
                    "Pass `zero_division=1` to score them 1, or `zero_division=0` to say so."
                )
                return
