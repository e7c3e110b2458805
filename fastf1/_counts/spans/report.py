"""The report of entities."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import Any

from ..class_plan import AVERAGES, CLASS_METRICS, ClassPlan
from ..plan import DefaultMetrics

_SIDES = {"y_true": "truth", "y_pred": "predictions"}


class SpanPlan(ClassPlan):
    unit = "sentences"

    @cached_property
    def defaults(self) -> DefaultMetrics:
        names = [f"{name}_{average}" for average in AVERAGES for name in CLASS_METRICS]
        return DefaultMetrics(names, [*names[-3:], "f1_macro"], ["f1_micro", "f1_macro"])

    def notes(self) -> Iterator[str]:
        yield from super().notes()
        for side, place in _SIDES.items():
            if found := self.counts.illegal_transitions(side):
                commonest = ", ".join(
                    f"{first} to {second} ({n:,})" for (first, second), n in islice(found.items(), 3)
                )
                yield (
                    f"Illegal transitions in the {place}, where strict and lenient scores differ: "
                    f"{sum(found.values()):,}. The commonest: {commonest}."
                )

    def details(self) -> dict[str, Any]:
        def listed(side: str) -> list[dict[str, Any]]:
            found = self.counts.illegal_transitions(side)
            return [{"from": first, "to": second, "n": n} for (first, second), n in found.items()]

        return {"illegal_transitions": {side: listed(side) for side in _SIDES}}
