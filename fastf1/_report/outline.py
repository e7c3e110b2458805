"""What the page holds, in order, whether it is written as HTML or as Markdown."""

from __future__ import annotations

from typing import NamedTuple

from .._counts.charts import Chart
from .grids import Grid, group_metrics, groups_grid, metrics_grid, worst_classes_grid
from .sentences import DOUBT_NOTE, finding, paired_sentence, verdict_sentence
from .summary import CONFIDENCE, TOO_SMALL, UNMET, Summary

MAX_GROUPS, MAX_FURTHER_GROUPS, MAX_CLASSES = 12, 5, 15


class Gate(NamedTuple):
    status: str  # "met", "unmet" or "too small"
    condition: str
    scope: str
    finding: str


class Figure(NamedTuple):
    """A chart of the model, and the same of the baseline."""

    chart: Chart
    baseline: Chart | None


class Outline:
    def __init__(self, summary: Summary) -> None:
        assert summary.drawings
        self.summary, self.drawings = summary, summary.drawings
        self.title = "Model comparison" if summary.has_baseline else "Model evaluation"
        self.model, self.baseline = ("B", "A") if summary.is_paired else ("this model", "baseline")
        self.status = ("Passed" if summary.passed else "Failed") if summary.verdicts else ""
        self.main = metrics_grid(summary, summary.main).without_empty_columns()
        others = [name for name in summary.total.measures if name not in (*summary.main, *summary.secondary)]
        self.others = metrics_grid(summary, others).without_empty_columns()
        self.groups: list[Grid] = []
        for place, metric in enumerate(group_metrics(summary) if summary.groups else []):
            is_gated = any(v.requirement.metric == metric and v.requirement.each for v in summary.verdicts)
            n_rows = MAX_GROUPS if is_gated or place == 0 else MAX_FURTHER_GROUPS
            self.groups.append(groups_grid(summary, metric, n_rows))
        self.classes = [worst_classes_grid(summary, MAX_CLASSES)] if len(summary.classes) else []

    @property
    def sources(self) -> list[tuple[str, str]]:
        summary = self.summary
        named = [(self.baseline, summary.baseline_name), (self.model, summary.name)]
        return [(role, name) for role, name in named if name]

    @property
    def verdict(self) -> list[str]:
        summary = self.summary
        return [
            *([verdict_sentence(summary)] if summary.verdicts else []),
            *([f"Overall: {paired_sentence(summary)}"] if summary.is_paired else []),
        ]

    @property
    def gates(self) -> list[Gate]:
        """The unmet first."""
        gates = []
        for verdict in sorted(self.summary.verdicts, key=lambda verdict: verdict.is_met):
            gate, is_small = verdict.requirement, verdict.count(TOO_SMALL) and not verdict.count(UNMET)
            status = "met" if verdict.is_met else "too small" if is_small else "unmet"
            scope = f"each {gate.each}" if gate.each else f"all {self.summary.unit}"
            gates.append(Gate(status, str(gate), scope, f"It {finding(verdict, self.summary)}"))
        return gates

    @property
    def figures(self) -> list[Figure]:
        def kind(chart: Chart) -> object:
            return getattr(chart, "x_name", None), getattr(chart, "y_name", None)

        before = {kind(chart): chart for chart in self.drawings.baseline_charts}
        return [Figure(chart, before.get(kind(chart))) for chart in self.drawings.charts]

    @property
    def notes(self) -> list[str]:
        summary, notes = self.summary, list(self.summary.notes)
        if summary.is_paired:
            notes.append(
                f"Both models were scored on the same {summary.unit}. A change is called better or worse "
                f"only where its {CONFIDENCE:.0%} interval leaves out zero."
            )
        elif summary.has_baseline:
            notes.append("Changes from the baseline are not tested, so a small one may be chance.")
        if summary.is_significant:
            notes.append(
                "A requirement on the change fails only where the data show it to be broken, allowing for "
                "the number of groups that it judges."
            )
        if any(grid.is_doubtful for grid in (self.main, self.others, *self.groups, *self.classes)):
            notes.append(DOUBT_NOTE)
        return notes
