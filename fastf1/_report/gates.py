"""Gates: conditions such as f1_macro>=0.9 on the total, on each class or on each group.

A gate reads the values of a summary, and computes none.
"""

from __future__ import annotations

import math
import re
from typing import Any

import numpy as np

from .._errors import brief
from .._metrics.scoring import parse_metric
from .._types import Array
from .summary import MET, SKIPPED, TOO_SMALL, UNMET, Measure, Requirement, Summary, Table, Verdict

_NUMBER = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_CONDITION = re.compile(
    rf"([A-Za-z][A-Za-z0-9_.@]*) *(>=|<=|>|<) *(?:([-+]?{_NUMBER})|(?i:baseline)(?: *([-+] *{_NUMBER}))?)"
)
# A score that is exactly the bound must not fail by its last bit.
ROUNDING = 1e-12
_EXAMPLES = {None: "f1_macro>=0.9", "class": "recall>=0.5", "group": "f1_macro>=0.8"}


def parse_requirement(text: Any, each: str | None = None) -> Requirement:
    given = f"`require{f'_each_{each}' if each else ''}={brief(text)}`"
    match = _CONDITION.fullmatch(text.strip()) if isinstance(text, str) else None
    if not match:
        raise ValueError(
            f"{given} is not a condition. Write a metric, one of >=, >, <= and <, and a number or "
            f"baseline-0.01, in quotes: '{_EXAMPLES[each]}'."
        )
    name, operator, number, offset = match.groups()
    bound = float(number or (offset or "0").replace(" ", ""))
    scoring = parse_metric(name.lower())
    if each == "class" and scoring.average != "binary":
        raise ValueError(f"{given} needs a score that one class has, such as precision, recall or f1.")
    low, high = scoring.metric.range
    if not (math.isfinite(bound) and (low <= bound <= high if number else abs(bound) < high - low)):
        raise ValueError(f"{given} is out of range: {name} lies from {low:g} to {high:g}.")
    return Requirement(scoring.name, operator, bound, not number, each)


def margins(requirement: Requirement, values: Any) -> Any:
    """How far values, or for a relative gate changes, lie on the right side of the bound."""
    return values - requirement.bound if requirement.operator.startswith(">") else requirement.bound - values


def gated_values(requirement: Requirement, table: Table) -> Array:
    """What the bound applies to. NaN where it is undefined."""
    measure = table.measures[requirement.metric]
    assert measure.strict is not None
    return measure.strict - measure.strict_baseline if requirement.is_relative else measure.strict


def _holds(requirement: Requirement, values: Array) -> Array:
    """An undefined value meets nothing."""
    margin: Array = margins(requirement, values)
    return margin >= -ROUNDING if requirement.operator.endswith("=") else margin > ROUNDING


def _allowing_for_noise(requirement: Requirement, measure: Measure, plain: Array) -> Array:
    """`plain` has the outcomes by the values alone. A row fails only where its limits bear that out."""
    limits, baseline = measure.simultaneous, measure.strict_baseline
    assert limits and baseline is not None and measure.strict is not None
    at_best = limits.high if requirement.operator.startswith(">") else limits.low
    can_pass = limits.trusted & ~np.isnan(at_best + measure.strict + baseline)
    if requirement.each is None:  # the total is not held to more than it would be without an interval
        can_pass |= plain == MET
    # Where only B has no score at all, there is no interval that could excuse it.
    is_broken = (~_holds(requirement, at_best) & ~np.isnan(at_best)) | np.isnan(measure.values)
    is_broken &= (plain == UNMET) & ~np.isnan(baseline)
    return np.select([is_broken, can_pass], [UNMET, MET], TOO_SMALL).astype(np.int8)


def judge(requirement: Requirement, summary: Summary, allow_unmatched: bool) -> Verdict:
    def outcomes(table: Table) -> Array:
        measure, values = table.measures[requirement.metric], gated_values(requirement, table)
        found = np.where(_holds(requirement, values), MET, UNMET).astype(np.int8)
        if summary.is_significant and requirement.is_relative and measure.simultaneous:
            found = _allowing_for_noise(requirement, measure, found)
        if requirement.each:
            found[table.gate_support < summary.min_support] = TOO_SMALL
        if requirement.each and requirement.is_relative and allow_unmatched:
            assert measure.strict_baseline is not None
            is_gone = table.is_new is None
            found[np.isnan(measure.strict_baseline) | is_gone] = SKIPPED
        if table.is_covered is not None:
            found[~table.is_covered] = SKIPPED
        return found

    return Verdict(requirement, [*map(outcomes, summary.judged_by(requirement))])
