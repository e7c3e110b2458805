"""The intervals and p-values of the changes in a comparison: in total, by group and by class."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from .._counts.differences import Difference
from .._counts.grouped.choice import ClassChoice
from .._counts.paired import Paired
from .._counts.plan import ReportPlan
from .._counts.resampling import MIN_CLASS_ROWS, MIN_RESAMPLES, Bootstrap
from .._engine.threads import in_threads
from .._errors import warn
from .._inputs.labels import is_among
from .._metrics.scoring import Scoring, parse_metric
from .._progress import progress
from .._types import Array
from .baseline import places_of
from .summary import CONFIDENCE, Limits, Requirement, Summary, Table

MAX_CLASS_VALUES = 1 << 23  # resamples times classes, so very many classes get fewer resamples


class _Change(NamedTuple):
    """Of one row of a table, or of several at once."""

    difference: Difference = Difference(math.nan, math.nan, math.nan, math.nan, math.nan, math.nan, math.inf)
    trusted: Any = False
    is_large: Any = False  # enough for a gate to pass it


def add_changes(
    summary: Summary,
    paired: Paired,
    plan: ReportPlan,
    by: Sequence[str],
    significant: Sequence[Requirement],
    n_resamples: int,
) -> None:
    """Fills in `paired`, and `simultaneous` for the gates that are to be `significant`."""
    tests, gates = _Tests(paired, plan, n_resamples), [gate for gate in significant if gate.is_relative]
    changes = {
        None: [{name: [tests.of_total(summary.total, name)] for name in summary.main}],
        "group": [
            tests.of_groups(table, [*map(by.index, table.keys)], summary.main) for table in summary.groups
        ],
        "class": [
            {
                gate.metric: tests.of_classes(summary.classes, gate.metric)
                for gate in gates
                if gate.each == "class"
            }
        ],
    }
    for each, found in changes.items():
        tables = summary.tables(each)
        for name in found[0] if found else ():
            for table, rows in zip(tables, found, strict=True):
                table.measures[name].paired = _limits(rows[name])
            if any((gate.each, gate.metric) == (each, name) for gate in gates):
                n_intervals = sum(_n_intervals(table, name, summary.min_support) for table in tables)
                for table, rows in zip(tables, found, strict=True):
                    table.measures[name].simultaneous = _simultaneous(rows[name], *np.maximum(n_intervals, 1))
    if not all(change.trusted for found in changes["group"] for rows in found.values() for change in rows):
        warn(
            "In some groups, the interval of a change cannot be trusted, for too few samples, clusters or "
            "disagreements. It is marked so, or missing in the smallest groups."
        )


def _limits(changes: Sequence[_Change]) -> Limits:
    rows = [(each.low, each.high, trusted, each.p_value) for each, trusted, _ in changes]
    low, high, trusted, p_value = map(np.hstack, zip(*rows, strict=True))
    return Limits(low, high, trusted & ~np.isnan(low), p_value)


def _simultaneous(changes: Sequence[_Change], n_trusted: int, n_intervals: int) -> Limits:
    """Doubtful limits are so wide that they seldom fail a gate, so the trusted ones do not allow for them."""
    rows = []
    for each, trusted, is_large in changes:
        ends = each.widened(CONFIDENCE, n_trusted), each.beyond_doubt(CONFIDENCE, n_intervals)
        rows.append((*np.where(trusted, *ends), is_large))
    return Limits(*map(np.hstack, zip(*rows, strict=True)))


def _n_intervals(table: Table, name: str, min_support: float) -> Array:
    """How many of those that a gate looks at are trusted, and how many there are."""
    paired = table.measures[name].paired
    assert paired
    is_gated = table.gate_support >= (min_support if table.keys else 0)
    if table.is_covered is not None:
        is_gated &= table.is_covered
    return np.count_nonzero([paired.trusted & is_gated, ~np.isnan(paired.low) & is_gated], axis=1)


class _Tests:
    def __init__(self, paired: Paired, plan: ReportPlan, n_resamples: int) -> None:
        self.paired, self.plan, self.n_resamples = paired, plan, n_resamples
        self._at = cache(paired.at)

    def _view(self, name: str) -> Paired:
        threshold = self.plan.threshold_for(name)
        return self.paired if threshold is None else self._at(threshold)

    def _test(self, paired: Paired, scoring: Scoring, choice: ClassChoice, warns: bool = False) -> _Change:
        bootstrap = Bootstrap(CONFIDENCE, self.n_resamples, 0, warns, is_paired=True)
        difference = paired.difference(scoring, choice, bootstrap)
        return _Change(difference, not bootstrap.doubts, not bootstrap.is_too_small)

    def _test_part(self, paired: Paired, scoring: Scoring, choice: ClassChoice) -> _Change:
        try:
            return self._test(paired, scoring, choice)
        except ValueError:  # the total has taken the options, so this part is too small to have the score
            return _Change()

    def _scoring(self, name: str) -> tuple[Scoring, ClassChoice]:
        options, classes = self.plan.options(name), self.plan.classes
        is_narrowed = options.pop("labels", None) is not None
        return parse_metric(name, **options), ClassChoice(
            classes.named, None, classes.excluded
        ) if is_narrowed else ClassChoice()

    def of_total(self, table: Table, name: str) -> _Change:
        if np.isnan(table.measures[name].change).any():
            return _Change()
        return self._test(self._view(name), *self._scoring(name), warns=True)

    def of_groups(self, table: Table, columns: list[int], names: Sequence[str]) -> dict[str, list[_Change]]:
        changes, scorings = (
            {name: [_Change()] * len(table) for name in names},
            {name: self._scoring(name) for name in names},
        )

        def tasks() -> Iterator[tuple[int, Paired, list[str]]]:
            """The metrics of one view share each group, and so its sorted scores."""
            for threshold in dict.fromkeys(map(self.plan.threshold_for, names)):
                alike = [name for name in names if self.plan.threshold_for(name) == threshold]
                keys, groups = self._view(alike[0]).groups(columns)
                for row, group in zip(places_of(keys, list(table.keys.values())), groups, strict=True):
                    if table.sizes["n_samples"][row] >= MIN_CLASS_ROWS:
                        yield row, group, alike

        def test(task: tuple[int, Paired, list[str]]) -> None:
            row, group, alike = task
            for name in alike:
                changes[name][row] = self._test_part(group, *scorings[name])

        with progress("Comparing groups") as work:
            for _ in in_threads(test, tasks()):
                work.advance()
        return changes

    def of_classes(self, table: Table, name: str) -> list[_Change]:
        labels, scoring = table.keys["label"], parse_metric(name, None, zero_division=self.plan.choices.fill)
        if scoring.ratio is None:  # an area is resampled as an average, here over one class
            alone = (ClassChoice(label) for label in labels[:, np.newaxis])
            return [
                self._test_part(self.paired, parse_metric(name, "macro", zero_division=math.nan), choice)
                for choice in alone
            ]
        n_resamples = min(self.n_resamples, max(MAX_CLASS_VALUES // len(table), MIN_RESAMPLES))
        bootstrap = Bootstrap(CONFIDENCE, n_resamples, 0, warns=False, is_paired=True)
        difference = self._view(name).difference(scoring, ClassChoice(labels), bootstrap)
        is_common = table.sizes["support"] > 0
        for rare in bootstrap.rare_classes:
            is_common &= ~is_among(labels, rare)
        trusted, is_large = not bootstrap.doubts, not bootstrap.is_too_small
        return [_Change(difference, is_common & trusted, is_common & is_large)]
