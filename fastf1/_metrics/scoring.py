"""A metric with its options: how its name is read, and how it is computed from the counts of classes."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from enum import Enum
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._errors import invalid_parameter, listing
from .._inputs.containers import as_labels
from .._inputs.labels import is_among
from .._types import Array
from . import formulas
from .formulas import Ratio
from .options import check_choice, class_weights, fill_value, find_classes, positive_class, take_classes
from .table import METRICS, Metric, Needs

# The averages that give one number. None gives one a class.
OneAverage: TypeAlias = str | Mapping[Any, float]
Average: TypeAlias = OneAverage | None

AVERAGES = ("binary", "micro", "macro", "weighted", "samples", None)
SINGLE_LABEL_NEEDS = Needs.RATIO, Needs.CLASSES, Needs.TWO_CLASSES, Needs.OUTCOMES
SCORE_NEEDS = Needs.THRESHOLDS, Needs.LOSSES
# The averages that a name may end in, for each kind of metric that scores one class.
_NAMED_AVERAGES: dict[Enum, tuple[str, ...]] = {
    Needs.RATIO: ("micro", "macro", "weighted", "samples"),
    Needs.THRESHOLDS: ("micro", "macro", "weighted"),
}
_ALIASES = {"roc_auc_ovr": "roc_auc_macro", "roc_auc_ovr_weighted": "roc_auc_weighted"}


def averaged(
    ratio: Ratio,
    counts: Array,
    average: Average,
    fill: float,
    weights: Array | None = None,
    present: Array | None = None,
) -> tuple[Any, bool]:
    """A score over the classes of `counts`, and whether any part of it was undefined.

    `weights` are the user's own. Classes that are not `present` take no part.
    """
    if average == "micro":
        counts, present = formulas.pooled(counts), None
    scores, undefined = formulas.class_scores(ratio, counts, fill)
    if present is not None:
        np.copyto(scores, math.nan, where=~present)
        undefined = undefined if undefined is not None and (undefined & present).any() else None
    if average is not None:
        scores = formulas.mean(scores, formulas.support(counts) if average == "weighted" else weights)
    return scores, undefined is not None


def averaged_by_sample(
    ratio: Ratio, outcomes: Array, weights: Array, rows: Array, fill: float
) -> tuple[Any, bool]:
    scores, undefined = formulas.class_scores(ratio, outcomes, fill)
    return formulas.mean(scores, weights, rows), undefined is not None


class _Default(int):
    def __reduce__(self) -> str:
        return "DEFAULT_POS_LABEL"


# Counts that have a positive class of their own must tell this 1 from a 1 that the caller asked for.
DEFAULT_POS_LABEL = _Default(1)


class Scoring(NamedTuple):
    """A metric and its options. The last three fields are set by `over`, for one set of classes."""

    name: str  # as the user wrote it
    metric: Metric
    average: Average = None
    pos_label: Any = 1
    fill: float = 0.0
    k: int | None = None  # of a name such as precision@5
    columns: Array | None = None  # the classes that are scored, if not all; -1 for one that never occurs
    weights: Array | None = None  # of those, in the average
    averaged: Array | None = None  # which of those the average takes, if some are ignored labels

    @property
    def ratio(self) -> Ratio | None:
        """None for a metric that is no average of class scores."""
        return self.metric.formula if self.metric.needs is Needs.RATIO else None

    @property
    def takes_average(self) -> bool:
        """Whether its formula scores one class."""
        return self.metric.needs in _NAMED_AVERAGES

    @property
    def takes_fill(self) -> bool:
        """Whether `zero_division` gives the value of what is undefined."""
        return self.ratio is not None or (self.takes_average and self.average != "binary")

    @property
    def is_per_class(self) -> bool:
        return self.takes_average and self.average is None

    @property
    def is_pooled(self) -> bool:
        """Whether it needs no classes, only each sample's hits and misses."""
        return self.metric.needs is Needs.OUTCOMES or (self.average == "micro" and self.columns is None)

    @property
    def takes_labels(self) -> bool:
        return self.takes_average and self.average not in ("binary", "samples")

    def over(self, labels: Array, chosen: Array | None = None, ignore: Array | None = None) -> Scoring:
        """The same for counts of the given sorted labels, averaged over `chosen` if not over all.

        A label in `ignore` is never true, so it could only score 0: no mean of class scores takes it.
        """
        if self.metric.needs is Needs.TWO_CLASSES:
            if len(labels) != 2 and not (len(labels) == 1 and self.metric.formula is formulas.specificity):
                raise ValueError(f"{self.name} needs exactly 2 classes, but there are {len(labels):,}.")
            (positive,) = positive_class(labels, self.pos_label)
            negative = next((column for column in range(len(labels)) if column != positive), -1)
            return self._replace(columns=np.array([negative, positive]))
        if not self.takes_average:
            return self
        if self.average == "binary":
            return self._replace(columns=positive_class(labels, self.pos_label))
        classes, kept = labels if chosen is None else chosen, None
        if ignore is not None and self.average not in ("micro", None):
            ignored = is_among(classes, ignore)
            kept = ~ignored if ignored.any() and not ignored.all() else None
        if not isinstance(self.average, Mapping):
            columns = None if chosen is None else find_classes(labels, chosen, "labels")
            return self._replace(columns=columns, averaged=kept)
        weights, named = class_weights(self.average), as_labels(list(self.average), "average")
        columns, needed = find_classes(labels, named, "average"), classes if kept is None else classes[kept]
        if len(forgotten := needed[~is_among(needed, named)]):
            raise ValueError(f"average has no weight for {listing(forgotten)}. Give 0 to leave a class out.")
        counted = weights > 0 if chosen is None else (weights > 0) & is_among(named, chosen)
        if ignore is not None:
            counted &= ~is_among(named, ignore)
        if not counted.any():
            raise ValueError(f"average gives 0 to all of labels: {listing(needed)}. Give one more weight.")
        return self._replace(columns=columns[counted], weights=weights[counted])

    def evaluate(self, counts: Array, present: Array | None = None) -> tuple[Any, bool]:
        """The score and whether any of it was undefined. Classes named by an option are always present."""
        counts = take_classes(counts, self.columns)
        if self.metric.needs is Needs.OUTCOMES:
            return self.apply(*formulas.single_label_outcomes(counts))
        if self.ratio is None:
            return self.apply(counts)
        present = present if self.columns is None else None
        if self.averaged is not None:
            present = self.averaged if present is None else present & self.averaged
        return averaged(self.ratio, counts, self.average, self.fill, self.weights, present)

    def evaluate_samples(
        self, outcomes: Array, weights: Array, rows: Array, n_labels: Array | int
    ) -> tuple[Any, bool]:
        """The same from each (tp, fp, fn) that samples have, for a pooled metric or a samples average."""
        if self.ratio is None:
            return self.apply(outcomes, weights, np.maximum(n_labels, 1))
        if self.average == "samples":
            return averaged_by_sample(self.ratio, outcomes, weights, rows, self.fill)
        totals = np.stack([(weights * row).sum(axis=-1, keepdims=True) for row in outcomes])
        return averaged(self.ratio, totals, "micro", self.fill)

    def apply(self, *counts: Any) -> tuple[Any, bool]:
        """The formula of a metric that is no average of class scores, and whether it was undefined."""
        score = self.metric.formula(*counts)
        return score, bool(np.isnan(score).any())


def ratio_scoring(ratio: Ratio, average: Average, pos_label: Any, zero_division: Any) -> Scoring:
    if not isinstance(average, Mapping):
        check_choice("average", average, AVERAGES)
    name = ratio.title.lower()
    return Scoring(name, Metric(name, ratio, Needs.RATIO), average, pos_label, fill_value(zero_division))


def beta_of(name: str) -> float | None:
    """The beta of a name such as "f2"."""
    return float(name[1:]) if re.fullmatch(r"f[0-9]+(\.[0-9]+)?", name) else None


def _find_metric(name: str) -> Metric | None:
    beta = beta_of(name)
    return METRICS.get(name) if beta is None else Metric(name, formulas.f_beta(beta), Needs.RATIO)


def parse_metric(
    name: Any, average: Average = "binary", pos_label: Any = DEFAULT_POS_LABEL, zero_division: Any = "warn"
) -> Scoring:
    """A metric named as scikit-learn names its scorers. `average` serves a name that does not give one."""
    pattern = r"([^@]+?)(?:_(micro|macro|weighted|samples)|@([1-9][0-9]{0,8}))?"
    match = re.fullmatch(pattern, _ALIASES.get(name, name)) if isinstance(name, str) else None
    bare, named_average, k = match.groups() if match else ("", None, None)
    metric = _find_metric(f"{bare}@k" if k else bare)
    if metric is None or named_average not in (None, *_NAMED_AVERAGES.get(metric.needs, ())):
        raise invalid_parameter("metric", name, metric_names())
    if average != "binary" and (named_average or metric.needs not in _NAMED_AVERAGES):
        raise ValueError(f"{name} takes no average. To give one, name a bare score such as 'f1'.")
    if metric.needs is Needs.THRESHOLDS:
        if not isinstance(average, Mapping):
            check_choice("average", average, ("binary", *_NAMED_AVERAGES[metric.needs], None))
        # An area of 0 would say that the model is always wrong, so unasked, an undefined one is left out.
        fill = fill_value(math.nan if zero_division == "warn" else zero_division)
        return Scoring(name, metric, named_average or average, pos_label, fill)
    if metric.needs is not Needs.RATIO:
        return Scoring(name, metric, None, pos_label, fill_value(zero_division), int(k) if k else None)
    pos_label = 1 if pos_label is DEFAULT_POS_LABEL else pos_label
    scoring = ratio_scoring(metric.formula, named_average or average, pos_label, zero_division)
    return scoring._replace(name=name, metric=metric)


def metric_names() -> str:
    ratios, areas = ([name for name in METRICS if METRICS[name].needs is needs] for needs in _NAMED_AVERAGES)
    return (
        f"{', '.join(ratios)} or another F-beta such as f2, alone or with _micro, _macro, _weighted or "
        f"_samples; {' or '.join(areas)}, alone or with _micro, _macro or _weighted; or "
        + ", ".join(name for name in METRICS if name not in ratios + areas)
    )


def check_needs(scoring: Scoring, *held: Enum) -> None:
    if scoring.metric.needs not in held:
        raise ValueError(f"{scoring.name} needs {scoring.metric.needs.value}.")


def check_single_label(scoring: Scoring) -> None:
    check_needs(scoring, *SINGLE_LABEL_NEEDS)
    if scoring.average == "samples":
        raise ValueError("The samples average is for several labels a sample. Use micro, macro or weighted.")


def check_takes_labels(scoring: Scoring, labels: Any) -> None:
    if labels is not None and not scoring.takes_labels:
        raise ValueError(f"labels has no meaning for {scoring.name} with average={scoring.average!r}.")


def check_one_number(scoring: Scoring) -> None:
    if scoring.is_per_class:
        raise ValueError("This needs one score, not one for each class. For one class, weigh the others 0.")


def single_score(scoring: Scoring) -> Scoring:
    """Refuses all but one number from one label a sample."""
    check_single_label(scoring)
    check_one_number(scoring)
    return scoring
