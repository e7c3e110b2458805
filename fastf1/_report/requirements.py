"""Gates: conditions such as f1_macro>=0.9 on the total, on each class or on each group."""

from __future__ import annotations

import math
import re
from typing import Any, NamedTuple

from .._errors import brief
from .._metrics.scoring import parse_metric

_NUMBER = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_CONDITION = re.compile(
    rf"([A-Za-z][A-Za-z0-9_.@]*) *(>=|<=|>|<) *(?:([-+]?{_NUMBER})|(?i:baseline)(?: *([-+] *{_NUMBER}))?)"
)
# A score that is exactly the bound must not fail by its last bit.
ROUNDING = 1e-12
_EXAMPLES = {None: "f1_macro>=0.9", "class": "recall>=0.5", "group": "f1_macro>=0.8"}


class Requirement(NamedTuple):
    metric: str
    operator: str
    bound: float
    is_relative: bool = False  # the bound is added to the baseline's score
    each: str | None = None  # "class" or "group"

    def __str__(self) -> str:
        if self.is_relative:
            return f"{self.metric}{self.operator}baseline{format(self.bound, '+') if self.bound else ''}"
        return f"{self.metric}{self.operator}{self.bound!r}"

    def is_met(self, score: Any, baseline: Any = 0.0) -> Any:
        """Takes numbers or arrays. An undefined score meets nothing."""
        bound = baseline + self.bound if self.is_relative else self.bound
        margin = score - bound if self.operator.startswith(">") else bound - score
        return margin >= -ROUNDING if self.operator.endswith("=") else margin > ROUNDING


def parse_requirement(text: str, each: str | None = None) -> Requirement:
    given = f"--require{f'-each-{each}' if each else ''} {brief(text)}"
    match = _CONDITION.fullmatch(text.strip())
    if not match:
        raise ValueError(
            f"{given} is not a condition. Write a metric, one of >=, >, <= and <, and a number or "
            f"baseline-0.01, in quotes for the shell: '{_EXAMPLES[each]}'."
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
