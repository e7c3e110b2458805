"""The tables that people read, as cells of text. The terminal, the page and the picture show these."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from .._counts.class_plan import AVERAGES
from .._counts.report import printable
from .._types import Array
from .exports import moved_classes
from .sentences import DOUBT, INTERVAL, direction, key_of, rows_of, score_text
from .summary import TOO_SMALL, UNMET, Limits, Measure, Summary, Table

MIN_SPREAD_ROWS = 50
_STATUSES = {UNMET: "unmet", TOO_SMALL: "too small"}


class Spread(NamedTuple):
    """A row's numbers, for a picture. NaN where there is none."""

    value: float
    low: float
    high: float
    baseline: float
    change_low: float
    change_high: float


@dataclass(eq=False)
class Grid:
    title: str
    header: list[str]
    rows: list[list[str]]
    n_names: int = 1  # the first columns hold the user's text
    footer: list[list[str]] = field(default_factory=list)
    note: str = ""  # on the rows that are not shown
    spreads: list[Spread] = field(default_factory=list)
    values: Array | None = None  # by which the rows are the worst, for those that are not shown too

    @property
    def caption(self) -> str:
        """The worst of thousands say little of the rest, so the page adds how all are spread."""
        known = np.empty(0) if self.values is None else self.values[np.isfinite(self.values)]
        if len(known) < MIN_SPREAD_ROWS:
            return self.note
        low, middle, high = np.quantile(known, [0.1, 0.5, 0.9])
        return f"{self.note} The median is {middle:.4f}, and four in five lie from {low:.4f} to {high:.4f}."

    @property
    def is_doubtful(self) -> bool:
        return any(cell.startswith(DOUBT) for row in self.rows for cell in row[self.n_names :])

    def without_empty_columns(self) -> Grid:
        body = self.rows + self.footer
        kept = [i for i in range(len(self.header)) if i < self.n_names or any(row[i] for row in body)]
        self.header = [self.header[i] for i in kept]
        self.rows, self.footer = (
            [[row[i] for i in kept] for row in rows] for rows in (self.rows, self.footer)
        )
        return self


def size_text(value: float) -> str:
    return f"{value:,}" if isinstance(value, int | np.integer) else f"{value:,.2f}"


def limits_text(limits: Limits | None, row: int, form: str = ".4f") -> str:
    if limits is None:
        return ""
    if math.isnan(limits.low[row] + limits.high[row]):
        return "none"
    return (
        f"{'' if limits.trusted[row] else DOUBT + ' '}{limits.low[row]:{form}} to {limits.high[row]:{form}}"
    )


def p_value_text(limits: Limits | None, row: int) -> str:
    if limits is None or limits.p_value is None or math.isnan(p_value := limits.p_value[row]):
        return ""
    return f"{'' if limits.trusted[row] else DOUBT + ' '}{'<0.0001' if p_value < 1e-4 else f'{p_value:.4f}'}"


def _measure_header(summary: Summary, value: str) -> list[str]:
    if summary.is_paired:
        return ["B", INTERVAL, "A", "B - A", INTERVAL, "p-value", ""]
    return [value, INTERVAL, "baseline", "change", INTERVAL, "p-value", ""]


def _measure_cells(summary: Summary, table: Table, measure: Measure, row: int, status: str = "") -> list[str]:
    is_gone = table.is_new is None and measure.baseline is not None
    cells = ["gone" if is_gone else score_text(measure.values[row]), limits_text(measure.interval, row)]
    if measure.baseline is None:
        return [*cells, "", "", "", "", status]
    if table.is_new is not None and table.is_new[row]:
        return [*cells, "new", "", "", "", status]
    return [
        *cells,
        score_text(measure.baseline[row]),
        "" if is_gone else score_text(measure.values[row] - measure.baseline[row], "+.4f"),
        limits_text(measure.paired, row, "+.4f"),
        p_value_text(measure.paired, row),
        status or ("" if summary.is_paired and not measure.paired else direction(measure, row)),
    ]


def _spread(measure: Measure, row: int) -> Spread:
    def ends(limits: Limits | None) -> tuple[float, float]:
        return (math.nan, math.nan) if limits is None else (limits.low[row], limits.high[row])

    before = math.nan if measure.baseline is None else measure.baseline[row]
    return Spread(measure.values[row], *ends(measure.interval), before, *ends(measure.paired))


def metrics_grid(summary: Summary, names: Sequence[str], with_samples: bool = False) -> Grid:
    total = summary.total
    rows = [[name, *_measure_cells(summary, total, total.measures[name], 0)] for name in names]
    if with_samples:
        rows.insert(0, [summary.unit, size_text(summary.n_samples), *[""] * 6])
        if total.baseline_samples is not None:
            before = int(total.baseline_samples[0])
            rows[0][3:5] = size_text(before), "" if summary.is_paired else f"{summary.n_samples - before:+,}"
    spreads = [_spread(total.measures[name], 0) for name in names]
    return Grid("Metrics", ["metric", *_measure_header(summary, "value")], rows, spreads=spreads)


def _outcomes(summary: Summary, each: str, tables: Sequence[Table], metric: str | None) -> Array:
    """For each row, UNMET if it fails a gate on the metric, or on any; else TOO_SMALL if one found it so."""
    found = {id(table): np.zeros(len(table), np.int8) for table in tables}
    for outcome in (TOO_SMALL, UNMET):
        for verdict in summary.verdicts:
            gate = verdict.requirement
            if gate.each == each and metric in (None, gate.metric):
                for table, outcomes in zip(summary.judged_by(gate), verdict.outcomes, strict=True):
                    if id(table) in found:
                        found[id(table)][outcomes == outcome] = outcome
    return np.concatenate(list(found.values()))


def _worst(tables: Sequence[Table], metric: str, outcomes: Array, summary: Summary, n_rows: int) -> Array:
    """Those that fail a gate come first, and those too small to judge last. Of equals, the largest leads."""

    def merit(table: Table) -> Array:
        measure = table.measures.get(metric)
        if measure is None:
            return np.full(len(table), math.nan)
        return measure.ranked if measure.greater_is_better else -measure.ranked

    support = np.concatenate([table.gate_support for table in tables])
    is_small = (outcomes == TOO_SMALL) | (support < summary.min_support)
    # arctan keeps the order within ±2, so that steps of 4 keep the three kinds of row apart.
    ranks = np.nan_to_num(np.arctan(np.concatenate([*map(merit, tables)])), nan=1.9)
    ranks += 4 * np.where(outcomes == UNMET, -1, is_small)
    places = np.arange(len(ranks))
    if len(ranks) > n_rows:
        places = np.flatnonzero(ranks <= np.partition(ranks, n_rows)[n_rows])
    return places[np.lexsort([-support[places], ranks[places]])[:n_rows]]


def _note(n_shown: int, n_rows: int, what: str, metric: str, by_change: bool) -> str:
    if n_shown >= n_rows:
        return ""
    order = f"change in {metric}" if by_change else metric
    return f"The {n_shown} {what} with the worst {order}, of {n_rows:,}. JSON and CSV list them all."


def label_text(value: object) -> str:
    return "(missing)" if value is None else printable(value)


def _group_names(summary: Summary, table: Table, row: int) -> list[str]:
    key = key_of(table, row)
    if len(summary.groups) == 1:
        return [*map(label_text, key.values())]
    return [", ".join(f"{printable(column)}={label_text(value)}" for column, value in key.items())]


def group_metrics(summary: Summary) -> list[str]:
    """Those that gates judge, and then the main ones."""
    gated = [v.requirement.metric for v in summary.verdicts if v.requirement.each == "group"]
    return [name for name in dict.fromkeys(gated + summary.main) if name in summary.groups[0].measures]


def groups_grid(summary: Summary, metric: str, n_rows: int, all_metrics: bool = False) -> Grid:
    """The worst groups in one metric, with all that is known of it, or else with every metric's value."""
    ranked = [
        table for table in summary.groups if table.measures[metric].baseline is not None
    ] or summary.groups
    gone = [table.gone for table in summary.groups if table.gone and metric in table.gone.measures]
    tables = summary.groups + gone
    outcomes = _outcomes(summary, "group", tables, None if all_metrics else metric)
    places = _worst(tables, metric, outcomes, summary, n_rows)
    names = list(map(printable, summary.groups[0].keys)) if len(summary.groups) == 1 else ["slice"]
    columns = _measure_header(summary, metric)
    if all_metrics:
        columns = [*(cell for name in tables[0].measures for cell in (name, INTERVAL)), ""]
    grid = Grid(f"{metric} by group, the worst first", [*names, summary.unit, *columns], [], len(names))
    for (table, row), outcome in zip(rows_of(tables, places), outcomes[places].tolist(), strict=True):
        measure, status = table.measures[metric], _STATUSES.get(outcome, "")
        cells = _measure_cells(summary, table, measure, row, status)
        if all_metrics:
            cells = [
                *(c for m in table.measures.values() for c in _measure_cells(summary, table, m, row)[:2]),
                status,
            ]
        grid.rows.append(
            [*_group_names(summary, table, row), size_text(table.sizes["n_samples"][row]), *cells]
        )
        grid.spreads.append(_spread(measure, row))
    by_change = ranked[0].measures[metric].baseline is not None
    grid.note = _note(len(places), len(outcomes), "groups", metric, by_change)
    grid.values = np.concatenate([table.measures[metric].ranked for table in ranked])
    return grid.without_empty_columns()


def _class_cells(classes: Table, row: int, names: Sequence[str]) -> list[str]:
    scores = (
        score_text(classes.measures[name].values[row]) if name in classes.measures else "" for name in names
    )
    return [label_text(key_of(classes, row)["label"]), *scores]


def classes_grid(summary: Summary, n_rows: int) -> Grid:
    """Every score of the classes, in their order if all fit, above the averages."""
    classes, lead, totals = summary.classes, summary.class_lead, summary.total.measures
    names, rows = list(classes.measures), np.arange(len(classes))
    if len(classes) > n_rows:
        alone = Table(classes.keys, {}, {lead: Measure(classes.measures[lead].values)}, classes.gate_support)
        rows = _worst([alone], lead, np.zeros(len(classes)), summary, n_rows)
    grid = Grid("Classes", ["class", *names, "support"], [])
    grid.rows = [
        [*_class_cells(classes, row, names), size_text(classes.sizes["support"][row])]
        for row in rows.tolist()
    ]
    for average in (*AVERAGES, "samples"):
        means = [totals.get(f"{name}_{average}") for name in names]
        if any(means):
            grid.footer.append([f"{average} avg", *(score_text(m.values[0]) if m else "" for m in means), ""])
    grid.note = _note(len(rows), len(classes), "classes", lead, False)
    return grid


def worst_classes(summary: Summary, n_rows: int) -> tuple[list[Table], Array, Array]:
    """The tables of classes, the places of the worst that averages cover, and what gates found there."""
    classes = summary.classes
    tables = [classes, *([classes.gone] if classes.gone else [])]
    outcomes = _outcomes(summary, "class", tables, None)
    left_out = np.empty(0) if classes.is_covered is None else np.flatnonzero(~classes.is_covered)
    places = _worst(tables, summary.class_focus, outcomes, summary, n_rows + len(left_out))
    places = places[~np.isin(places, left_out)][:n_rows]
    return tables, places, outcomes[places]


def worst_classes_grid(summary: Summary, n_rows: int) -> Grid:
    classes, lead = summary.classes, summary.class_focus
    others = [name for name in classes.measures if name != lead]
    header = _measure_header(summary, lead)
    if summary.is_paired:
        header[0], header[2] = f"{lead} of B", f"{lead} of A"
    grid = Grid(f"{lead} by class, the worst first", ["class", "support", *others, *header], [])
    tables, places, outcomes = worst_classes(summary, n_rows)
    for (table, row), outcome in zip(rows_of(tables, places), outcomes.tolist(), strict=True):
        measure = table.measures[lead]
        if table is classes and summary.drawings:
            measure = replace(measure, interval=summary.drawings.class_interval)
        label, *scores = _class_cells(table, row, others)
        cells = _measure_cells(summary, table, measure, row, _STATUSES.get(outcome, ""))
        scores = scores if table is classes else [""] * len(scores)
        grid.rows.append([label, size_text(table.sizes["support"][row]), *scores, *cells])
        grid.spreads.append(_spread(measure, row))
    n_classes = sum(len(t) if t.is_covered is None else int(t.is_covered.sum()) for t in tables)
    grid.note = _note(len(places), n_classes, "classes", lead, summary.has_baseline)
    values = classes.measures[lead].ranked
    grid.values = values if classes.is_covered is None else values[classes.is_covered]
    return grid.without_empty_columns()


def moved_grid(summary: Summary) -> Grid:
    classes, lead = summary.classes, summary.class_lead
    title = f"The classes whose {'F1' if lead == 'f1' else lead} moved most"
    grid = Grid(title, ["class", *_measure_header(summary, lead)[:-1], "support"], [])
    for row in moved_classes(summary):
        cells = _measure_cells(summary, classes, classes.measures[lead], row)[:-1]
        grid.rows.append([*_class_cells(classes, row, []), *cells, size_text(classes.sizes["support"][row])])
    return grid.without_empty_columns()
