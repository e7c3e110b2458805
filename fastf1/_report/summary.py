"""Everything that a job reports. Classes and groups stay in columns, as there may be millions."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .._counts.grouped.keys import runs_of_keys
from .._counts.ranks.counts import RankCounts
from .._counts.resampling import Interval
from .._counts.spans.counts import SpanCounts
from .._errors import UndefinedMetricWarning, listing, warn
from .._inputs.labels import concatenate, kind_of
from .._tables.inference import as_text
from .._types import Array
from .requirements import Requirement
from .scoring import CLASS_SCORES, Columns, Scorer

MOST_MOVED = 10


class Verdict(NamedTuple):
    """What a gate found. The arrays describe what failed: classes, groups, or the total."""

    requirement: Requirement
    judged: int
    keys: Columns
    scores: Array
    baselines: Array

    @property
    def is_met(self) -> bool:
        """A gate that judged nothing has shown nothing."""
        return self.judged > 0 and len(self.scores) == 0


class Baseline(NamedTuple):
    n_samples: int
    metrics: dict[str, float]
    changes: dict[str, float]
    moved: Columns  # the classes whose F1 changed most


class Wanted(NamedTuple):
    metrics: Sequence[str]
    requirements: Sequence[Requirement]
    min_support: float
    interval: bool

    @property
    def names(self) -> list[str]:
        required = (own.metric for own in self.requirements if own.each != "class")
        return list(dict.fromkeys([*self.metrics, *required]))


@dataclass
class Summary:
    n_samples: int
    metrics: dict[str, float]
    classes: Columns  # label, the scores, and support
    is_averaged: Array | None  # for each class, where an option chose among them
    ignored: Array | None
    threshold: float | None
    unshown: set[str]  # metrics that text leaves out
    keys: Columns = field(default_factory=dict)
    groups: Columns = field(default_factory=dict)  # the other columns of GroupedCounts.scores
    group_metrics: list[str] = field(default_factory=list)
    group_intervals: list[str] = field(default_factory=list)
    illegal: dict[str, dict[tuple[str, str], int]] = field(default_factory=dict)  # transitions, by side
    intervals: dict[str, Interval] = field(default_factory=dict)
    baseline: Baseline | None = None
    verdicts: list[Verdict] = field(default_factory=list)


def summarise(scorer: Scorer, baseline: Scorer | None, wanted: Wanted) -> Summary:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UndefinedMetricWarning)  # the output shows them as null
        summary = _scores(scorer, wanted)
        if baseline:
            summary.baseline = _changes(summary, scorer, baseline, wanted)
        summary.verdicts = [_judge(r, summary, scorer, baseline, wanted) for r in wanted.requirements]
    return summary


def _scores(scorer: Scorer, wanted: Wanted) -> Summary:
    usual, asked = scorer.usual, wanted.names
    required = [own.metric for own in wanted.requirements if own.each == "class"]
    if required and not scorer.has_classes:
        raise ValueError("--require-each-class needs classes, and this report has none.")
    by_class = {name: scorer.by_class(name) for name in dict.fromkeys([*CLASS_SCORES, *required])}
    is_narrowed = scorer.ignored is not None or scorer.choices.labels or scorer.choices.exclude_labels
    summary = Summary(
        scorer.total.n_samples,
        {name: scorer.score(name) for name in dict.fromkeys([*usual.total, *asked])},
        {"label": scorer.listed, **by_class, "support": scorer.support},
        scorer.is_averaged if is_narrowed else None,
        scorer.ignored,
        scorer.choices.threshold if scorer.has_scores else None,
        {"jaccard_weighted", "jaccard_micro"} - {*asked},
    )
    if scorer.has_classes:
        _warn_of_undefined(scorer)
    if isinstance(scorer.total, RankCounts) and (ranks := scorer.total._record().hits).n_true[0] == 0:
        warn(f"{ranks.rows[0]:,} of {summary.n_samples:,} rows have no true label. They score 0.")
    if isinstance(scorer.total, SpanCounts):
        summary.illegal = {side: scorer.total.illegal_transitions(side) for side in ("y_true", "y_pred")}
    if wanted.interval:
        summary.intervals = {name: scorer.interval(name) for name in asked or usual.intervals}
    if (groups := scorer.counted.groups) is not None:
        summary.keys = groups._key_columns()
        summary.group_metrics = list(dict.fromkeys([*usual.groups, *asked, *summary.intervals]))
        # Groups of the clusters' own column hold one cluster each, so there is nothing to resample.
        summary.group_intervals = [] if scorer.counted.cluster in summary.keys else list(summary.intervals)
        others = [name for name in summary.group_metrics if name not in summary.group_intervals]
        summary.groups = scorer.by_group(others) | scorer.by_group(summary.group_intervals, interval=True)
    return summary


def _warn_of_undefined(scorer: Scorer) -> None:
    total = scorer.total
    if len(scorer.labels) == 0:
        warn("No row has any label, true or predicted, so the averages over classes say nothing.")
    for absent, consequence in (
        (total.tp + total.fp == 0, "are never predicted, so their precision"),
        (total.support == 0, "are never true, so their recall"),
    ):
        absent &= scorer.is_averaged[: len(absent)]
        if absent.any():
            warn(f"Some classes {consequence} counts as 0: {listing(total.labels[absent])}.")


@contextmanager
def about_baseline() -> Iterator[None]:
    """Keeps what is said of the baseline from passing for something about the job's own rows."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except ValueError as error:
        raise ValueError(f"The baseline cannot be used. {error}") from error


def _places(keys: Sequence[Array], among: Sequence[Array]) -> Array:
    """Where each row of distinct keys is among others, or -1. A number matches the text that spells it."""
    size, joined = len(keys[0]), []
    if size == 0 or len(among[0]) == 0:
        return np.full(size, -1)
    for own, theirs in zip(keys, among, strict=True):
        is_alike = kind_of(own) == kind_of(theirs)
        joined.append(concatenate([own, theirs] if is_alike else [as_text(own), as_text(theirs)]))
    _, order, bounds = runs_of_keys(joined)
    pairs, places = bounds[:-1][np.diff(bounds) == 2], np.full(size, -1)
    places[order[pairs]] = order[pairs + 1] - size
    return places


def _changes(summary: Summary, scorer: Scorer, baseline: Scorer, wanted: Wanted) -> Baseline:
    with about_baseline():
        kinds = [type(own.total).__name__ for own in (baseline, scorer)]
        if kinds[0] != kinds[1]:
            raise ValueError(f"It holds {kinds[0]}, and this job gives {kinds[1]}.")
        relative = {own.metric for own in wanted.requirements if own.is_relative}
        known = {
            *baseline.usual.total,
            *wanted.metrics,
            *relative,
            *(set(wanted.names) - {*scorer.usual.total}),
        }
        before = {name: baseline.score(name) for name in summary.metrics if name in known}
        f1_before = baseline.by_class("f1")
    ignored = [[] if own.ignored is None else sorted(as_text(own.ignored)) for own in (baseline, scorer)]
    if ignored[0] != ignored[1]:
        warn(f"The baseline ignores {listing(ignored[0]) or 'no label'}, unlike this job.")

    places = _places([scorer.listed], [baseline.listed])
    is_gone = baseline.is_averaged.copy()
    is_gone[places[places >= 0]] = False
    for labels, where in (
        (scorer.listed[(places < 0) & scorer.is_averaged], "this job"),
        (baseline.listed[is_gone], "the baseline"),
    ):
        if len(labels):
            warn(
                f"Some classes are only in {where}, so averages differ in what they cover: {listing(labels)}."
            )
    both = np.flatnonzero((places >= 0) & scorer.is_averaged & (scorer.support >= wanted.min_support))
    change = summary.classes["f1"][both] - f1_before[places[both]]
    top = np.argsort(-np.abs(change), kind="stable")[: min(MOST_MOVED, np.count_nonzero(change))]
    moved = {name: summary.classes[name][both[top]] for name in ("label", "f1")}
    moved |= {"baseline": f1_before[places[both[top]]], "change": change[top]}
    moved["support"] = scorer.support[both[top]]
    changes = {name: summary.metrics[name] - value for name, value in before.items()}
    return Baseline(baseline.total.n_samples, before, changes, moved)


def _judge(
    requirement: Requirement, summary: Summary, scorer: Scorer, baseline: Scorer | None, wanted: Wanted
) -> Verdict:
    name, keys = requirement.metric, Columns()
    if requirement.each == "class":
        keys, scores = {"label": scorer.listed}, scorer.by_class(name, math.nan)
        judged = scorer.is_averaged & (scorer.support >= wanted.min_support)
    elif requirement.each == "group":
        keys, scores = summary.keys, summary.groups[name]
        judged = summary.groups["support"] >= wanted.min_support
    else:
        scores, judged = np.array([summary.metrics[name]]), np.ones(1, bool)

    before = np.full(len(scores), math.nan)
    if requirement.is_relative:
        assert baseline
        with about_baseline():
            before = _scores_before(requirement, baseline, keys)
        if requirement.each and (lacking := np.count_nonzero(judged & np.isnan(before))):
            warn(f"{requirement} skips {lacking:,} of {judged.sum():,}, which have no score in the baseline.")
            judged &= ~np.isnan(before)
    failed = np.flatnonzero(judged & ~requirement.is_met(scores, before))
    keys = {column: values[failed] for column, values in keys.items()}
    return Verdict(requirement, int(judged.sum()), keys, scores[failed], before[failed])


def _scores_before(requirement: Requirement, baseline: Scorer, keys: Columns) -> Array:
    """The baseline's score for each of `keys`, or NaN."""
    name, groups = requirement.metric, baseline.counted.groups
    if requirement.each is None:
        return np.array([baseline.score(name)])
    if requirement.each == "class":
        among, scores = [baseline.listed], baseline.by_class(name, math.nan)
    elif groups is None or groups._key_columns().keys() != keys.keys():
        raise ValueError(f"--require-each-group needs it to be saved by {listing(list(keys))} too.")
    else:
        among, scores = [*map(groups._key_columns().__getitem__, keys)], baseline.by_group([name])[name]
    return np.append(scores, math.nan)[_places(list(keys.values()), among)]
