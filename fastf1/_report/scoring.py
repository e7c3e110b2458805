"""Scores counts as their report plan says: in total, by class and by group."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from .._counts.grouped.counts import GroupedCounts
from .._counts.plan import Choices, ReportPlan
from .._counts.resampling import MIN_CLASS_ROWS
from .._inputs.labels import NO_LABELS
from .._metrics.scoring import parse_metric
from .._types import Array
from .summary import CONFIDENCE, Columns, Limits, Measure, Table

_ENDS = ("low", "high", "trusted")


def key_names(counts: Any) -> list[str]:
    return list(counts._names) if isinstance(counts, GroupedCounts) else []


def total_by(counts: Any, names: Sequence[str]) -> Any:
    """The counts grouped by some of their key columns, or by none."""
    if list(names) == key_names(counts):
        return counts
    return counts.total(names[0] if len(names) == 1 else list(names) or None)


def _measure(name: str, values: Any) -> Measure:
    return Measure(np.atleast_1d(values), parse_metric(name).metric.greater_is_better)


class Scorer:
    """`strict` names the metrics that gates take, which must tell an undefined score from a 0."""

    def __init__(self, counts: Any, choices: Choices, cluster: str | None = None) -> None:
        self.counts, self.choices, self.cluster = counts, choices, cluster
        self._views: dict[tuple[float | None, tuple[str, ...]], Any] = {}

    @cached_property
    def plan(self) -> ReportPlan:
        total = self.view(None, [])
        plan: ReportPlan = total._report_plan()(total, self.choices)
        plan.check_choices()
        return plan

    def view(self, threshold: float | None, by: Sequence[str]) -> Any:
        """The counts by some columns, or the labels that they give at a threshold."""
        key = threshold, tuple(by)
        if key not in self._views:
            if threshold is None:
                self._views[key] = total_by(self.counts, by)
            elif not by or list(by) == key_names(self.counts):
                self._views[key] = self.view(None, by).at(threshold)
            else:  # counts of labels add up faster than those of scores
                self._views[key] = total_by(self.view(threshold, key_names(self.counts)), by)
        return self._views[key]

    @property
    def _gate_fill(self) -> float:
        """For a gate an undefined score is NaN, unless the user has said what it is."""
        return math.nan if self.choices.zero_division is None else self.choices.zero_division

    def _for_gates(self, options: dict[str, Any]) -> dict[str, Any]:
        return options | {"zero_division": self._gate_fill} if "zero_division" in options else options

    def _score(self, name: str, options: dict[str, Any]) -> float:
        classes = self.plan.classes
        try:
            return float(self.view(self.plan.threshold_for(name), []).score(name, **options))
        except ValueError:
            if classes and not len(classes.labels) and parse_metric(name).takes_labels:
                return math.nan  # a shard without any label must still be saved
            raise

    def total(
        self,
        names: Sequence[str],
        strict: Collection[str],
        intervals: Collection[str] = (),
        n_resamples: int = 0,
    ) -> Table:
        measures = {}
        for name in names:
            options = self.plan.options(name)
            measures[name] = measure = _measure(name, self._score(name, options))
            if name in strict:
                is_undefined = math.isnan(self._score(name, self._for_gates(options)))
                measure.strict = np.where(is_undefined, math.nan, measure.values)
            if name in intervals:
                self._check_resampling()
                counts = self.view(self.plan.threshold_for(name), [self.cluster] if self.cluster else [])
                found = counts.interval(name, CONFIDENCE, n_resamples, **options)
                measure.interval = Limits(*(np.array([getattr(found, end)]) for end in _ENDS))
        n_samples = np.array([self.plan.counts.n_samples])
        return Table({}, {"n_samples": n_samples}, measures, n_samples)

    @property
    def is_weighted(self) -> bool:
        return bool(self.view(None, [])._record().weighted)

    def _check_resampling(self) -> None:
        if self.cluster is None and self.is_weighted:
            raise ValueError(
                "An interval of weighted rows needs `cluster=`, with a row id if there is no cluster."
            )

    def classes(self, strict: Collection[str]) -> Table:
        classes, fill = self.plan.classes, self.choices.fill
        if classes is None and strict:
            raise ValueError("`require_each_class=` needs classes, and this report has none.")
        if classes is None:
            return no_classes()
        names = dict.fromkeys([*classes.metrics, *strict])
        measures = {name: _measure(name, classes.scores(name, fill)) for name in names}
        for name in strict:
            measures[name].strict = classes.scores(name, self._gate_fill)
        is_covered = classes.is_averaged if classes.is_narrowed else None
        support = classes.support
        return Table({"label": classes.labels}, {"support": support}, measures, support, is_covered)

    def groups(
        self,
        by: Sequence[str],
        names: Sequence[str],
        strict: Collection[str],
        has_min_support: bool,
        intervals: Collection[str] = (),
        n_resamples: int = 0,
    ) -> Table:
        # Groups of the clusters' own column hold one cluster each, so there is nothing to resample.
        resampled = [] if self.cluster in by else [name for name in names if name in intervals]
        columns = self._group_columns(by, [name for name in names if name not in resampled])
        columns |= self._group_columns(by, resampled, n_resamples=n_resamples)
        with_nan = self._group_columns(by, list(strict), for_gates=True)
        measures = {name: _measure(name, columns[name]) for name in names}
        for name in resampled:
            measures[name].interval = Limits(*(columns[f"{name}_{end}"] for end in _ENDS))
        for name in strict:
            is_undefined = np.isnan(with_nan[name]) | (columns["support"] == 0)
            measures[name].strict = np.where(is_undefined, math.nan, columns[name])
        groups = self.view(None, by)
        support = self.plan.gate_support(_with_safe_keys(groups)) if has_min_support else None
        sizes = {name: columns[name] for name in ("n_samples", "support")}
        return Table(groups._key_columns(), sizes, measures, sizes["support"] if support is None else support)

    def _group_columns(
        self, by: Sequence[str], names: Sequence[str], n_resamples: int = 0, for_gates: bool = False
    ) -> Columns:
        """Metrics that take the same counts and options are scored in one call."""
        calls: dict[tuple[Any, ...], tuple[list[str], dict[str, Any]]] = {}
        for name in names:
            options = self._for_gates(self.plan.options(name)) if for_gates else self.plan.options(name)
            if (
                "labels" in options
            ):  # a group's averages skip the classes that it lacks, unless they are named
                options |= {"labels": self.plan.classes.named, "exclude_labels": self.plan.classes.excluded}
            calls.setdefault((self.plan.threshold_for(name), *options), ([], options))[0].append(name)
        columns: Columns = {}
        for (threshold, *_), (alike, options) in calls.items():
            keys = list(by)
            if n_resamples:
                options |= {"confidence": CONFIDENCE, "n_resamples": n_resamples}
            if n_resamples and self.cluster:
                keys.append(self.cluster)
                options["clusters"] = f"key {self.cluster}"
            columns |= _with_safe_keys(self.view(threshold, keys)).scores(alike, **options)
        return columns

    def class_interval(self, metric: str, rows: Array, n_resamples: int) -> Limits | None:
        """For some classes. It takes rows to be independent."""
        classes = self.plan.classes
        if self.cluster is not None or self.is_weighted or not len(rows) or not parse_metric(metric).ratio:
            return None
        options = {"average": None, "labels": classes.labels[rows], "zero_division": 0}
        found = classes.counts.interval(metric, CONFIDENCE, n_resamples, **options)
        low, high = np.full((2, len(classes.labels)), math.nan)
        low[rows], high[rows] = found.low, found.high
        return Limits(low, high, classes.support >= MIN_CLASS_ROWS)


def no_classes() -> Table:
    return Table({"label": NO_LABELS}, {"support": np.empty(0)}, {}, np.empty(0))


def _with_safe_keys(groups: Any) -> Any:
    """A key column may be named like a score."""
    return groups._renamed([f"key {name}" for name in key_names(groups)])
