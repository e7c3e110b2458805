"""A job's counts under its options: which metrics it reports, and their values by class and by group."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._counts.classwise import ClasswiseCounts
from .._counts.grouped.counts import GroupedCounts
from .._counts.multilabel.counts import MultilabelCounts
from .._counts.ranks.counts import RankCounts
from .._counts.resampling import Interval
from .._counts.single_label.counts import Counts
from .._counts.spans.counts import SpanCounts
from .._counts.thresholds.counts import ThresholdCounts
from .._errors import listing, warn
from .._inputs.containers import as_labels
from .._inputs.labels import NO_LABELS, is_among, kind_of
from .._metrics.options import column_of_label
from .._metrics.scoring import parse_metric
from .._metrics.table import METRICS, Needs
from .._tables.inference import label_like
from .._types import Array

Columns: TypeAlias = dict[str, Array]

CONFIDENCE = 0.95
CLASS_SCORES = ("precision", "recall", "f1")
RATIOS = (*CLASS_SCORES, "jaccard")
AVERAGES = ("macro", "weighted", "micro")
MOST_LOOKED_OVER = 100_000
USUAL_RANKS = (1, 3, 5, 10, 20, 50, 100)


class Choices(NamedTuple):
    """The options that say how counts are scored. Labels are text, as typed."""

    threshold: float | None
    pos_label: str | None
    labels: Sequence[str]
    exclude_labels: Sequence[str]
    n_resamples: int


class Usual(NamedTuple):
    """The metrics that are reported unasked."""

    total: list[str]
    groups: list[str]
    intervals: list[str]

    def plus(self, other: Usual) -> Usual:
        return Usual(*(own + theirs for own, theirs in zip(self, other, strict=True)))


class Levels:
    """Counts of one type, added up in each way that a report needs."""

    def __init__(self, counts: Any, by: Sequence[str] = (), cluster: str | None = None) -> None:
        """Without a cluster, the counts' own keys are the groups'."""
        self.counts, self.by, self.cluster = counts, list(by), cluster

    def _by(self, names: Sequence[str]) -> Any:
        return self.counts.total(names[0] if len(names) == 1 else names)

    @cached_property
    def total(self) -> Any:
        return self.counts.total() if isinstance(self.counts, GroupedCounts) else self.counts

    @cached_property
    def groups(self) -> GroupedCounts[Any] | None:
        if self.cluster is None:
            return self.counts if isinstance(self.counts, GroupedCounts) else None
        return self._by(self.by) if self.by else None

    @cached_property
    def resampled(self) -> Any:
        """What gives the total's interval."""
        return self.total if self.cluster is None else self._by([self.cluster])

    def at(self, threshold: float) -> Levels:
        return Levels(self.counts.at(threshold), self.by, self.cluster)

    def by_group(self, names: Sequence[str], options: dict[str, Any], n_resamples: int | None) -> Columns:
        groups: Any = self.groups if n_resamples is None else self.counts
        keys = [f"key {name}" for name in groups._names]  # one may be named like a score
        if n_resamples is not None:
            options = options | {"confidence": CONFIDENCE, "n_resamples": n_resamples}
            options["clusters"] = self.cluster and f"key {self.cluster}"
        table = groups._renamed(keys).scores(names, **options)
        return {name: column for name, column in table.items() if name not in keys}


def warn_of_mistyped_ignore(total: Any, texts: Sequence[str]) -> None:
    """A label to ignore need not occur, but one that resembles a class that still counts is a slip."""
    if not texts or not isinstance(total, ClasswiseCounts) or len(total.labels) > MOST_LOOKED_OVER:
        return
    meant = {part.strip().casefold() for text in texts for part in (text, *text.split(","))}
    true = total.labels[total.support > 0].tolist()
    if alike := [label for label in true if str(label).strip().casefold() in meant]:
        advice = (
            "It takes tags. To leave out a type of entity, pass --exclude-label."
            if isinstance(total, SpanCounts)
            else "Write each label as the file does, with an --ignore of its own."
        )
        warn(f"--ignore names {listing(texts)}, yet the true labels {listing(alike)} still count. {advice}")


class Scorer:
    """Scores give two kinds of counts: those at each threshold, and those of labels at one."""

    def __init__(self, counted: Levels, choices: Choices) -> None:
        self.counted = self.decided = counted
        self.choices, self.has_scores = choices, isinstance(counted.total, ThresholdCounts)
        if counted.total.n_samples == 0:
            raise ValueError("The input has no rows to score.")
        if self.has_scores and choices.threshold is not None:
            self.decided = counted.at(choices.threshold)
        self.total = self.decided.total
        self.has_classes = isinstance(self.total, ClasswiseCounts)
        self.labels: Array = self.total.labels if self.has_classes else NO_LABELS
        if not self.has_classes and (choices.labels or choices.exclude_labels):
            raise ValueError("--label and --exclude-label choose among classes, and this report has none.")
        self.named = self._typed("--label", choices.labels, "counts as a class that scores 0")
        self.excluded = self._typed("--exclude-label", choices.exclude_labels, "changes nothing")
        self.ignored: Array | None = self.total._empty.ignore if self.has_classes else None

        self.positive = label_like(choices.pos_label or "1", self.labels)
        self.is_binary = isinstance(self.total, Counts) and len(self.labels) <= 2
        self.is_binary = self.is_binary and column_of_label(self.labels, self.positive) >= 0
        if self.has_scores:
            self.positive, self.is_binary = counted.total.pos_label, self.has_classes
            typed = choices.pos_label and label_like(
                choices.pos_label, as_labels([self.positive], "pos_label")
            )
            if choices.pos_label and typed != self.positive:
                raise ValueError(f"These scores are of the class {self.positive!r}, not of --pos-label.")
        elif choices.pos_label is not None:
            self._check_binary("--pos-label")

    def _typed(self, flag: str, texts: Sequence[str], consequence: str) -> Array | None:
        if not texts or not len(self.labels):
            return None
        values = list(dict.fromkeys(label_like(text, self.labels) for text in texts))
        fitting = [v for v in values if kind_of(as_labels([v], flag)) == kind_of(self.labels)]
        typed = as_labels(fitting, flag) if fitting else NO_LABELS
        unknown = [*(v for v in values if v not in fitting), *typed[~is_among(typed, self.labels)].tolist()]
        problem = f"{flag} names {listing(unknown)}, but the classes are {listing(self.labels)}."
        if flag == "--label" and (len(unknown) == len(values) or len(fitting) < len(values)):
            raise ValueError(problem)
        if unknown:
            warn(f"{problem} A label that never occurs {consequence}.")
        return typed if len(typed) else None

    def _check_binary(self, what: str) -> None:
        if not isinstance(self.total, Counts):
            raise ValueError(
                f"{what} is for one of two labels a row. Name a metric such as {self.usual.intervals[0]}."
            )
        if not self.is_binary:
            advice = (
                "Name the positive one with --pos-label (by default 1), or use an average such as f1_macro."
                if len(self.labels) <= 2
                else "Use an average such as f1_macro, which --label narrows to the classes that it names."
            )
            raise ValueError(
                f"{what} is for one of two classes, and there are {listing(self.labels)}. {advice}"
            )

    @cached_property
    def chosen(self) -> Array | None:
        """The `labels` option of every average."""
        if self.excluded is None:
            return self.named
        kept: Array = self.labels[~is_among(self.labels, self.excluded)]
        if len(kept) == 0:
            raise ValueError("--exclude-label leaves no class to average over.")
        return kept

    @cached_property
    def listed(self) -> Array:
        """The classes that get a row: those that occur, and those that --label adds."""
        added = NO_LABELS if self.named is None else self.named[~is_among(self.named, self.labels)]
        return np.concatenate([self.labels, added]) if len(added) else self.labels

    @cached_property
    def is_averaged(self) -> Array:
        """For each listed class."""
        averaged = np.ones(len(self.listed), bool)
        for labels, wanted in ((self.named, True), (self.excluded, False), (self.ignored, False)):
            if labels is not None:
                averaged &= is_among(self.listed, labels) == wanted
        return averaged

    @cached_property
    def usual(self) -> Usual:
        if isinstance(self.total, RankCounts):
            last = self.total.k
            ranks = [*(k for k in USUAL_RANKS if k < last), last]
            names = [name[:-1] for name, metric in METRICS.items() if metric.needs is Needs.RANKS]
            at_last = [f"{name}{last}" for name in names]
            return Usual([f"{name}{k}" for name in names for k in ranks], at_last, at_last)
        usual = self._usual_of_labels() if self.has_classes else Usual([], [], [])
        if self.has_scores:
            names = [name for name, metric in METRICS.items() if metric.needs is Needs.THRESHOLDS]
            usual = usual.plus(Usual(names, names, names))
        return usual

    def _usual_of_labels(self) -> Usual:
        averages = [f"{ratio}_{average}" for average in AVERAGES for ratio in RATIOS]
        macro = ["precision_macro", "recall_macro", "f1_macro"]
        if isinstance(self.total, SpanCounts):
            names = [f"{name}_{average}" for average in AVERAGES for name in CLASS_SCORES]
            return Usual(names, [*names[-3:], "f1_macro"], ["f1_micro", "f1_macro"])
        if isinstance(self.total, MultilabelCounts):
            # A sample's own score takes all its labels, so it has no place beside averages of some.
            samples = [f"{ratio}_samples" for ratio in RATIOS] if self.chosen is None else []
            intervals = ["f1_micro", *samples[2:3], "accuracy"] if self.chosen is None else ["f1_micro"]
            if self.decided.cluster or self.total._record().classes.by_sample:
                intervals.append("f1_macro")
            groups = ["accuracy", *macro, "f1_micro", *samples[2:3]]
            return Usual(["accuracy", "hamming_loss", *averages, *samples], groups, intervals)
        overall = ["accuracy", "balanced_accuracy", "matthews_corrcoef", "cohen_kappa"]
        return Usual(
            [*overall, *(RATIOS if self.is_binary else ()), *averages],
            ["accuracy", *macro, "f1_weighted", *(CLASS_SCORES if self.is_binary else ())],
            ["f1_macro", "accuracy"],
        )

    def _levels(self, name: str) -> Levels:
        """The counts that answer a metric."""
        scoring = parse_metric(name)
        if scoring.metric.needs is Needs.THRESHOLDS:
            return self.counted
        if self.has_scores and not self.has_classes:
            raise ValueError(
                f"{name} needs labels, not scores. Give the least positive score as --threshold."
            )
        if scoring.average == "binary" and self.has_classes:
            self._check_binary(name)
        if (
            scoring.average == "samples"
            and self.chosen is not None
            and isinstance(self.total, MultilabelCounts)
        ):
            raise ValueError(
                f"{name} takes all the labels that were counted, so it cannot go with --label or "
                "--exclude-label. Where each label has a column, choose them with --label-column."
            )
        return self.decided

    def _options(self, name: str) -> dict[str, Any]:
        scoring = parse_metric(name)
        if scoring.metric.needs is Needs.THRESHOLDS:
            return {}
        labels = self.chosen if scoring.takes_labels else None
        return {"labels": labels, "pos_label": self.positive, "zero_division": 0}

    def score(self, name: str) -> float:
        total = self._levels(name).total
        try:
            return float(total.score(name, **self._options(name)))
        except ValueError:
            if self.has_classes and not len(self.labels) and parse_metric(name).takes_labels:
                return math.nan  # a shard without any label must still be saved
            raise

    def interval(self, name: str) -> Interval:
        levels = self._levels(name)
        if levels.cluster is None and levels.total._record().weighted:
            raise ValueError(
                "An interval of weighted rows needs --cluster-col, with a row id if there is no cluster."
            )
        found: Interval = levels.resampled.interval(
            name, CONFIDENCE, self.choices.n_resamples, **self._options(name)
        )
        return found

    def _of_listed(self, values: Array, absent: float) -> Array:
        return np.append(values, np.full(len(self.listed) - len(values), absent, values.dtype))

    def by_class(self, name: str, undefined: float = 0) -> Array:
        if len(self.labels) == 0:
            return np.empty(0)
        return self._of_listed(self.total.score(name, average=None, zero_division=undefined), undefined)

    @cached_property
    def support(self) -> Array:
        return self._of_listed(self.total.support, 0) if self.has_classes else NO_LABELS

    def by_group(self, names: Sequence[str], interval: bool = False) -> Columns:
        """The columns of GroupedCounts.scores, but for the keys."""
        # Metrics that take the same counts and options are scored in one call.
        calls: dict[tuple[Levels, bool], list[str]] = {}
        for name in names:
            takes_labels = self.chosen is not None and parse_metric(name).takes_labels
            calls.setdefault((self._levels(name), takes_labels), []).append(name)
        table: Columns = {}
        for (levels, takes_labels), alike in calls.items():
            options = {"pos_label": self.positive, "zero_division": 0}
            if takes_labels:
                options |= {"labels": self.named, "exclude_labels": self.excluded}
            table |= levels.by_group(alike, options, self.choices.n_resamples if interval else None)
        return table
