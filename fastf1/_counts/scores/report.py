"""The report of a score for each class or label: that of the predicted labels, the areas and the losses."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from ..._errors import listing
from ..._metrics import curves
from ..._metrics.scoring import SCORE_NEEDS, parse_metric
from ..._metrics.table import Needs
from ..._types import Array, Label
from ..charts import Chart, Curve
from ..class_plan import AVERAGES, CLASS_METRICS, ClassPlan, ClassSelection
from ..plan import Choices, DefaultMetrics, ReportPlan
from ..thresholds.report import AREAS, LOSSES, calibration_chart

FALSE_POSITIVE_RATES = np.linspace(0, 1, 201) ** 2  # closest where a good curve is steepest


class ScoreClasses(ClassSelection):
    def __init__(self, counts: Any, choices: Choices, has_labels: bool) -> None:
        super().__init__(counts, choices)
        self.has_areas = counts._empty.options.curves
        self.metrics = [*CLASS_METRICS * has_labels, *AREAS * self.has_areas]
        self.lead = "f1" if has_labels else "roc_auc"

    def scores(self, metric: str, fill: float) -> Array:
        if metric not in AREAS:
            return super().scores(metric, fill)
        fill = math.nan if self.choices.zero_division is None else fill
        return self.padded(self.counts.score(metric, average=None, zero_division=fill), fill)

    def undefined(self) -> Iterator[str]:
        if not self.has_areas:
            return
        if (is_undefined := np.isnan(self.scores("roc_auc", math.nan)) & self.is_averaged).any():
            yield (
                "Some classes have no positive or no negative rows, so the averages leave out their "
                f"undefined areas: {listing(self.labels[is_undefined])}."
            )


class ScorePlan(ClassPlan):
    def __init__(self, counts: Any, choices: Choices) -> None:
        ReportPlan.__init__(self, counts, choices)
        self.record, self.decided = counts._record(), None
        self.compared = ["f1_macro"] * self.record.options.multilabel
        self.threshold = self.record.options.threshold
        if self.record.sums.decided:
            labels = counts.decided()
            self.decided = labels._report_plan()(labels, choices)
        self.classes = ScoreClasses(counts, choices, self.decided is not None)

    def check_choices(self) -> None:
        if self.choices.threshold not in (None, self.threshold):
            raise ValueError(
                "These counts were made with another threshold or with none, and cannot take a new one. "
                + ("Count again with it." if self.record.options.multilabel else "The top class decides.")
            )
        super().check_choices()

    @property
    def pos_label(self) -> Label:
        return self.decided.pos_label if self.decided and len(self.record.listed) == 2 else None

    def check_binary(self, what: str) -> None:
        if self.decided and not self.record.options.multilabel:
            return self.decided.check_binary(what)
        return super().check_binary(what)

    @cached_property
    def defaults(self) -> DefaultMetrics:
        record, options = self.record, self.record.options
        total, groups, main, secondary = self.decided.defaults if self.decided else ([], [], [], ())
        # Rows that add up to 1 are probabilities. Scores of labels may merely lie from 0 to 1.
        are_probabilities = options.logits or (not options.multilabel or options.threshold is None)
        losses = LOSSES * (are_probabilities and record.has_losses)
        areas = AREAS * options.curves
        binary, macro = areas * (self.pos_label is not None), [f"{area}_macro" for area in areas]
        # A micro average sorts all the scores together, so it waits until it is asked for.
        averaged = [f"{area}_{average}" for average in AVERAGES[:2] for area in areas]
        has_intervals = self.choices.has_clusters or record.has_all_rows or not main
        return DefaultMetrics(
            [*total, *binary, *averaged, *losses],
            [*groups, *macro, *losses[:1]],
            [*main, *macro[:1] * has_intervals] or losses[:1],
            secondary,
        )

    def options(self, metric: str) -> dict[str, Any]:
        scoring, fill = parse_metric(metric), self.choices.zero_division
        if scoring.metric.needs not in SCORE_NEEDS:
            return self.decided.options(metric) if self.decided else {}
        if scoring.metric.needs is Needs.LOSSES:
            return {}
        if scoring.average != "binary":
            return super().options(metric) | {"zero_division": math.nan if fill is None else fill}
        if len(self.record.listed) != 2 or self.record.options.multilabel or not self.decided:
            return {}  # which the counts refuse, and name the averages
        self.check_binary(metric)
        return {"pos_label": self.decided.positive}

    def undefined(self) -> Iterator[str]:
        yield from self.decided.undefined() if self.decided else ()
        yield from super().undefined()

    def charts(self) -> list[Chart]:
        charts = self._roc_curve() if self.record.options.curves else []
        if self.record.has_losses:
            outcome = "true labels" if self.record.options.multilabel else "right top classes"
            charts.append(calibration_chart(self.counts, outcome))
        return charts + (self.decided.charts() if self.decided else [])

    def _roc_curve(self) -> list[Chart]:
        def heights(column: int) -> Array | None:
            counts = self.record.of_column(column).binary()
            if not (self.classes.is_averaged[column] and counts.positives.any() and counts.negatives.any()):
                return None
            return np.interp(FALSE_POSITIVE_RATES, *curves.roc_curve(counts, drop_intermediate=False)[:2])

        found = [each for each in self.record.scores.each_column(heights) if each is not None]
        names = "ROC curve, the mean of the classes", "false positive rate", "true positive rate"
        return [Curve(*names, FALSE_POSITIVE_RATES, np.mean(found, axis=0), guide=(0, 1))] if found else []
