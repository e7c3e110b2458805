"""Everything that a job reports. Classes and groups stay in columns, as there may be millions.

An Evaluation is pickled as these records' fields, so a field keeps its name, and a new one has a default.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from .._counts.charts import Chart
from .._types import Array

Columns: TypeAlias = dict[str, Array]

CONFIDENCE = 0.95
# What a gate found in a row. It skips a class outside the averages, and what `allow_unmatched` leaves out.
MET, UNMET, TOO_SMALL, SKIPPED = range(4)


@dataclass(eq=False)
class Limits:
    """An interval for each row of a table. NaN where there is none."""

    low: Array
    high: Array
    trusted: Array
    p_value: Array | None = None  # of no change


@dataclass(eq=False)
class Measure:
    """One metric, for each row of a table."""

    values: Array
    greater_is_better: bool = True
    interval: Limits | None = None
    baseline: Array | None = None  # NaN for a new row
    paired: Limits | None = None  # of the change, where both models were scored on the same rows
    # For gates: the values and the baseline with NaN where they are undefined, though the report shows 0.
    strict: Array | None = None
    strict_baseline: Array | None = None
    # For gates under `significant`: limits of the change that hold for all the judged rows at once.
    # Those that are not trusted can fail a gate, but are of too few samples to pass it.
    simultaneous: Limits | None = None

    @property
    def change(self) -> Array:
        assert self.baseline is not None
        return self.values - self.baseline

    @property
    def ranked(self) -> Array:
        """What makes a row the worst."""
        return self.values if self.baseline is None else self.change

    def columns(self) -> Columns:
        columns = {"value": self.values}
        if self.interval:
            columns |= {end: getattr(self.interval, end) for end in ("low", "high", "trusted")}
        if self.baseline is not None:
            columns |= {"baseline": self.baseline, "change": self.change}
        if self.paired:
            columns |= {f"change_{end}": getattr(self.paired, end) for end in ("low", "high", "trusted")}
        if self.paired and self.paired.p_value is not None:
            columns["p_value"] = self.paired.p_value
        return columns


@dataclass(eq=False)
class Table:
    """The one row of the total, the classes, or the groups by some columns."""

    keys: Columns  # none for the total, and "label" for classes
    sizes: Columns  # n_samples, support or both
    measures: dict[str, Measure]
    gate_support: Array  # what `min_support` is compared with
    is_covered: Array | None = None  # by averages and gates, where an option chose among the classes
    baseline_samples: Array | None = None
    is_new: Array | None = None  # where there is a baseline
    gone: Table | None = None  # the rows that only the baseline has

    def __len__(self) -> int:
        return len(self.gate_support)


@dataclass(frozen=True)
class Requirement:
    metric: str
    operator: str
    bound: float
    is_relative: bool = False  # the bound is added to the baseline's score
    each: str | None = None  # "class" or "group"

    def __str__(self) -> str:
        if self.is_relative:
            return f"{self.metric}{self.operator}baseline{format(self.bound, '+') if self.bound else ''}"
        return f"{self.metric}{self.operator}{self.bound!r}"


@dataclass(eq=False)
class Verdict:
    requirement: Requirement
    outcomes: list[Array]  # for each row of each of `Summary.judged_by(requirement)`

    def count(self, *outcomes: int) -> int:
        return sum(int(np.isin(found, outcomes).sum()) for found in self.outcomes)

    @property
    def is_met(self) -> bool:
        """A gate that judged nothing has shown nothing."""
        return self.count(MET) > 0 and self.count(UNMET) == 0


@dataclass(eq=False)
class Drawings:
    """What only pictures and pages need, which is computed when one is asked for."""

    charts: list[Chart]
    baseline_charts: list[Chart]
    class_interval: Limits | None = None  # of `Summary.class_focus`, for the worst classes


@dataclass(eq=False)
class Summary:
    unit: str
    total: Table
    classes: Table
    groups: list[Table]  # with `slices`, by each column and then by all
    main: list[str]  # the metrics that were asked for, or else those that matter most
    secondary: list[str] = field(default_factory=list)  # those that only programs are given
    class_lead: str = "f1"
    ignored: Array | None = None
    notes: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)  # further keys of the JSON
    name: str = ""  # of the model, such as its file
    baseline_name: str = ""
    min_support: float = -math.inf
    is_significant: bool = False  # whether gates fail only beyond doubt
    verdicts: list[Verdict] = field(default_factory=list)
    drawings: Drawings | None = None

    @property
    def n_samples(self) -> int:
        return int(self.total.sizes["n_samples"][0])

    @property
    def has_baseline(self) -> bool:
        return self.total.is_new is not None

    @property
    def is_paired(self) -> bool:
        return any(measure.paired for measure in self.total.measures.values())

    @property
    def passed(self) -> bool:
        return all(verdict.is_met for verdict in self.verdicts)

    @property
    def class_focus(self) -> str:
        """The metric by which the page ranks classes: one that a gate judges, or else the lead."""
        gated = (v.requirement.metric for v in self.verdicts if v.requirement.each == "class")
        return next(gated, self.class_lead)

    def tables(self, each: str | None) -> list[Table]:
        return {None: [self.total], "class": [self.classes], "group": self.groups}[each]

    def judged_by(self, requirement: Requirement) -> list[Table]:
        tables = self.tables(requirement.each)
        return tables + [table.gone for table in tables if table.gone and requirement.is_relative]
