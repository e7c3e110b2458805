"""The report of one score a row: the metrics over all thresholds, and those of the labels at one."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from ..._errors import brief
from ..._inputs.containers import as_labels
from ..._metrics.scoring import SCORE_NEEDS, parse_metric
from ..._tables.inference import label_like
from ..._types import Array, Label
from ..charts import Chart, Curve, thinned
from ..plan import Choices, DefaultMetrics, ReportPlan
from ..single_label.report import SingleLabelPlan

AREAS = ["roc_auc", "average_precision"]
LOSSES = ["log_loss", "brier_score", "calibration_error"]


class ThresholdPlan(ReportPlan):
    def __init__(self, counts: Any, choices: Choices) -> None:
        super().__init__(counts, choices)
        self.threshold, self.decided = choices.threshold, None
        if self.threshold is not None:
            self.decided = _DecidedPlan(counts.at(self.threshold), choices._replace(pos_label=self.pos_label))
            self.classes = self.decided.classes

    @property
    def pos_label(self) -> Label:
        return self.counts.pos_label

    def check_binary(self, what: str) -> None:
        if label_like(self.choices.pos_label, as_labels([self.pos_label], "pos_label")) != self.pos_label:
            raise ValueError(f"These scores are of the class {brief(self.pos_label)}, not of {what}.")

    @cached_property
    def defaults(self) -> DefaultMetrics:
        # Scores from 0 to 1 need not be probabilities, so their losses wait until they are asked for.
        record = self.counts._record()
        shown = AREAS + LOSSES * (record.logits and record.has_losses)
        leading = [name for name in shown if name in (*AREAS, "log_loss")]
        if self.decided is None:
            return DefaultMetrics(shown, shown, leading)
        total, groups, main, secondary = self.decided.defaults
        return DefaultMetrics(total + shown, groups + shown, main + leading, secondary)

    def threshold_for(self, metric: str) -> float | None:
        return None if parse_metric(metric).metric.needs in SCORE_NEEDS else self.threshold

    def options(self, metric: str) -> dict[str, Any]:
        if parse_metric(metric).metric.needs in SCORE_NEEDS:
            return {}
        if self.decided is None:
            raise ValueError(
                f"{metric} needs labels, not scores. Give the least positive score as `threshold=`."
            )
        return self.decided.options(metric)

    def gate_support(self, groups: Any) -> Array:
        """The rarer class: a thousand negatives say little of a ranking with two positives."""
        # Where every row is predicted positive, accuracy is the share of positives.
        all_positive = groups.at(-math.inf).scores("accuracy")
        share = np.nan_to_num(all_positive["accuracy"])
        rarer: Array = np.round(np.minimum(share, 1 - share) * all_positive["support"], 6)
        return rarer

    def undefined(self) -> Iterator[str]:
        return self.decided.undefined() if self.decided else iter(())

    def notes(self) -> Iterator[str]:
        if self.decided:
            yield f"A score from {self.threshold} up is positive."
            yield from self.decided.notes()

    def details(self) -> dict[str, Any]:
        return {"threshold": self.threshold} if self.decided else {}

    def charts(self) -> list[Chart]:
        counts, charts = self.counts, list[Chart]()
        if counts.positives.any() and counts.negatives.any():
            charts += self._curves()
        if counts._record().has_losses:
            charts.append(calibration_chart(counts, "positives"))
        return charts + (self.decided.charts() if self.decided else [])

    def _curves(self) -> list[Curve]:
        fpr, tpr, _ = self.counts.roc_curve(drop_intermediate=False)
        precision, recall, _ = self.counts.precision_recall_curve()
        # Each precision holds down to the next recall: the area under these steps is average precision.
        steps = np.repeat(recall[::-1], 2)[1:-1], np.repeat(precision[-2::-1], 2)
        roc = Curve(
            "ROC curve", "false positive rate", "true positive rate", *thinned(fpr, tpr), guide=(0, 1)
        )
        chance = (precision[0], precision[0])
        pr = Curve("Precision-recall curve", "recall", "precision", *thinned(*steps), guide=chance)
        if self.decided:
            labels = self.decided.counts
            at = labels.labels.tolist().index(self.pos_label)
            tp, fp, fn, tn = (float(count[at]) for count in (labels.tp, labels.fp, labels.fn, labels.tn))
            roc.marked = fp / (fp + tn), tp / (tp + fn)
            pr.marked = (tp / (tp + fn), tp / (tp + fp)) if tp + fp else None
        return [roc, pr]


class _DecidedPlan(SingleLabelPlan):
    """The labels that a threshold gives have a positive class even where no row has it."""

    @cached_property
    def pos_label(self) -> Label:
        return self.choices.pos_label


def calibration_chart(counts: Any, outcome: str) -> Curve:
    observed, predicted = counts.calibration_curve()
    names = "Calibration", "predicted probability", f"share of {outcome}"
    return Curve(*names, predicted, observed, guide=(0, 1), is_continuous=False)
