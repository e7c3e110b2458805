"""--require: conditions such as f1_macro>=0.9."""

import math
import re
from typing import NamedTuple

from .._errors import brief
from .._metrics.scoring import parse_metric

_CONDITION = re.compile(
    r"([A-Za-z][A-Za-z0-9_.]*) *(>=|<=|>|<) *([-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
)
# A score that is exactly the bound must not fail by its last bit.
ROUNDING = 1e-12


class Requirement(NamedTuple):
    metric: str
    operator: str
    bound: float

    def __str__(self) -> str:
        return f"{self.metric}{self.operator}{self.bound!r}"

    def is_met(self, score: float) -> bool:
        """An undefined score meets nothing."""
        margin = score - self.bound if self.operator.startswith(">") else self.bound - score
        return margin >= -ROUNDING if self.operator.endswith("=") else margin > ROUNDING


def parse_requirement(text: str) -> Requirement:
    match = _CONDITION.fullmatch(text.strip())
    if not match:
        raise ValueError(
            f"--require {brief(text)} is not a condition. Write a metric, one of >=, >, <= and <, and a "
            "number, in quotes for the shell: 'f1_macro>=0.9'."
        )
    requirement = Requirement(match[1].lower(), match[2], float(match[3]))
    low, high = parse_metric(requirement.metric).metric.range
    if not (low <= requirement.bound <= high and math.isfinite(requirement.bound)):
        raise ValueError(
            f"--require {brief(text)} is out of range: {match[1]} lies from {low:g} to {high:g}."
        )
    return requirement
