"""The report plan of the count types that have classes, and which of those classes its averages cover."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from .._errors import listing, warn
from .._inputs.containers import as_labels
from .._inputs.labels import NO_LABELS, is_among, kind_of
from .._metrics.scoring import check_needs, parse_metric
from .._tables.inference import label_like
from .._types import Array, Label
from .plan import Choices, ReportPlan

CLASS_METRICS = ("precision", "recall", "f1")
RATIOS = (*CLASS_METRICS, "jaccard")
AVERAGES = ("macro", "weighted", "micro")
AVERAGED_RATIOS = [f"{ratio}_{average}" for average in AVERAGES for ratio in RATIOS]
MACRO_METRICS = [f"{name}_macro" for name in CLASS_METRICS]
SECONDARY_METRICS = ("jaccard_weighted", "jaccard_micro")


def _folded(label: object) -> str:
    return unicodedata.normalize("NFKC", str(label)).strip().casefold()


class ClassSelection:
    """The classes that get a row in the report: those that occur, and those that `labels` adds."""

    metrics: Sequence[str] = CLASS_METRICS
    lead = "f1"  # the metric by which classes are the worst, or moved most

    def __init__(self, counts: Any, choices: Choices) -> None:
        self.counts, self.choices = counts, choices
        self.ignored: Array | None = counts._empty.ignore
        self.seen: Array = counts.labels
        self.named = self._typed("labels", choices.labels)
        self.excluded = self._typed("exclude_labels", choices.exclude_labels)

    def _typed(self, keyword: str, given: Sequence[Label]) -> Array | None:
        if not given or not len(self.seen):
            return None
        values = list(dict.fromkeys(label_like(label, self.seen) for label in given))
        fitting = [v for v in values if kind_of(as_labels([v], keyword)) == kind_of(self.seen)]
        typed = as_labels(fitting, keyword) if fitting else NO_LABELS
        unknown = [*(v for v in values if v not in fitting), *typed[~is_among(typed, self.seen)].tolist()]
        problem = f"`{keyword}=` names {listing(unknown)}, but the classes are {listing(self.seen)}."
        if keyword == "labels" and (len(unknown) == len(values) or len(fitting) < len(values)):
            raise ValueError(problem)
        if unknown and not self.choices.exact_labels:
            meant = {_folded(part) for label in unknown for part in (label, *str(label).split(","))}
            if alike := [c for c in self.seen.tolist() if _folded(c) in meant and c not in values]:
                raise ValueError(
                    f"`{keyword}=` names {listing(unknown)}, which no row has, and not {listing(alike)}. "
                    "Write each label as the data does, and on its own. If another class is meant, pass "
                    "`exact_labels=True`."
                )
        if unknown and keyword == "labels" and self.choices.zero_division is None:
            warn(f"{problem} A label that never occurs counts as a class that scores 0.")
        return typed if len(typed) else None

    @cached_property
    def chosen(self) -> Array | None:
        """The `labels` option of every average."""
        if self.excluded is None:
            return self.named
        kept: Array = self.seen[~is_among(self.seen, self.excluded)]
        if len(kept) == 0:
            raise ValueError("`exclude_labels=` leaves no class to average over.")
        return kept

    @cached_property
    def labels(self) -> Array:
        added = NO_LABELS if self.named is None else self.named[~is_among(self.named, self.seen)]
        return np.concatenate([self.seen, added]) if len(added) else self.seen

    @property
    def is_narrowed(self) -> bool:
        return bool(self.ignored is not None or self.choices.labels or self.choices.exclude_labels)

    @cached_property
    def is_averaged(self) -> Array:
        averaged = np.ones(len(self.labels), bool)
        for labels, wanted in ((self.named, True), (self.excluded, False), (self.ignored, False)):
            if labels is not None:
                averaged &= is_among(self.labels, labels) == wanted
        return averaged

    @cached_property
    def support(self) -> Array:
        return self.padded(self.counts.support, 0)

    def padded(self, values: Array, absent: float) -> Array:
        """Extends a value for each class that occurs to those that `labels` adds."""
        return np.append(values, np.full(len(self.labels) - len(values), absent, values.dtype))

    def scores(self, metric: str, fill: float) -> Array:
        if parse_metric(metric).ratio is None:
            raise ValueError(f"These counts give no {metric} of each class. Require it of all rows instead.")
        if len(self.seen) == 0:
            return np.empty(0)
        return self.padded(self.counts.score(metric, average=None, zero_division=fill), fill)

    def undefined(self) -> Iterator[str]:
        counts = self.counts
        if len(self.seen) == 0:
            yield "No row has any label, true or predicted, so the averages over classes are undefined."
        for is_absent, consequence in (
            (counts.tp + counts.fp == 0, "are never predicted, so their precision"),
            (counts.support == 0, "are never true, so their recall"),
        ):
            is_absent &= self.is_averaged[: len(is_absent)]
            if is_absent.any():
                yield f"Some classes {consequence} counts as 0: {listing(self.seen[is_absent])}."

    def notes(self) -> Iterator[str]:
        labels, averaged = self.labels, self.is_averaged
        if self.is_narrowed and averaged.all():
            yield f"The averages cover all {len(labels):,} classes."
        elif self.is_narrowed:
            share = f"{averaged.sum():,} of {len(labels):,}"
            inside, outside = listing(labels[averaged]), listing(labels[~averaged])
            yield f"The averages cover {share} classes: {inside}. Left out: {outside}."
        if self.ignored is not None:
            yield (
                f"Rows with the true label {listing(self.ignored)} are dropped. Predicting it is still a "
                "miss, and a false positive of the micro average."
            )


class ClassPlan(ReportPlan):
    classes: ClassSelection

    def __init__(self, counts: Any, choices: Choices) -> None:
        super().__init__(counts, choices)
        self.classes = ClassSelection(counts, choices)

    def options(self, metric: str) -> dict[str, Any]:
        scoring, options = parse_metric(metric), super().options(metric)
        if scoring.average == "binary":
            check_needs(scoring, *self.counts._empty.needs)  # no positive class would make up for that
            self.check_binary(metric)
        if scoring.takes_labels and self.classes.chosen is not None:
            options["labels"] = self.classes.chosen
        return options

    def undefined(self) -> Iterator[str]:
        return self.classes.undefined()

    def notes(self) -> Iterator[str]:
        return self.classes.notes()
