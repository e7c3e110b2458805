"""A summary, a failed gate or a comparison, as text for people."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from .._counts.report import printable
from .._errors import brief, listing
from .._metrics.scoring import parse_metric
from .._types import Array
from .formats import plain
from .scoring import AVERAGES, CLASS_SCORES, CONFIDENCE, Columns
from .summary import Summary, Verdict

# Past this many classes or groups, text shows only the worst.
MOST_ROWS, WORST_ROWS = 200, 50
MOST_FAILURES = 10
INTERVAL = f"{CONFIDENCE:.0%} interval"
DOUBT = "?"
DOUBT_NOTE = f"An interval marked {DOUBT} rests on too few samples to be trusted."


def _score(value: float | None, form: str = ".4f") -> str:
    return "undefined" if value is None or math.isnan(value) else format(value, form)


def _amount(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:,.2f}"


def _limits(low: float | None, high: float | None, trusted: bool, form: str = ".4f") -> str:
    if low is None or high is None:
        return "none"
    return f"{'' if trusted else DOUBT + ' '}{low:{form}} to {high:{form}}"


def _width(text: str) -> int:
    """In a terminal's cells."""
    wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)
    return len(text) + wide - sum(unicodedata.category(letter) in ("Mn", "Me") for letter in text)


def _table(header: Sequence[str], *sections: Iterable[Sequence[Any]], names: int = 1) -> str:
    """The first `names` columns are aligned left."""
    head, *body = ([[*map(printable, row)] for row in rows] for rows in ([header], *sections))
    every = [row for rows in (head, *body) for row in rows]
    widths = [max(map(_width, column)) for column in zip(*every, strict=True)]

    def lines(rows: list[list[str]]) -> Iterator[str]:
        for row in rows:
            gaps = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
            cells = (cell + gaps[i] if i < names else gaps[i] + cell for i, cell in enumerate(row))
            yield "   ".join(cells).rstrip() + "\n"

    rule = " ".join("-" * (width + (i > 0) + (i < len(widths) - 1)) for i, width in enumerate(widths))
    return "".join([*lines(head), rule, "\n", "\n".join("".join(lines(rows)) for rows in body if rows)])


def _shown(scores: Array, support: Array, what: str, by: str) -> tuple[Array, str]:
    """The rows to show, and a note if they are not all."""
    if len(scores) <= MOST_ROWS:
        return np.arange(len(scores)), ""
    scores = np.nan_to_num(scores)
    rows = np.flatnonzero(scores <= np.partition(scores, WORST_ROWS)[WORST_ROWS])
    note = f"The {WORST_ROWS} {what} with the lowest {by}, of {len(scores):,}. JSON and CSV list them all.\n"
    return rows[np.lexsort([-support[rows], scores[rows]])[:WORST_ROWS]], note


def _records(columns: Columns, rows: Any) -> Iterator[dict[str, Any]]:
    cells = (plain(column[rows]) for column in columns.values())
    return (dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True))


def _unit(summary: Summary) -> str:
    return "sentences" if summary.illegal else "samples"


def _classes(summary: Summary, averages: Sequence[str]) -> str:
    classes, metrics = summary.classes, summary.metrics
    names = [name for name in classes if name not in ("label", "support")]
    rows, note = _shown(classes["f1"], classes["support"], "classes", "F1")
    by_class = (
        [row["label"], *(_score(row[name]) for name in names), _amount(row["support"])]
        for row in _records(classes, rows)
    )
    means = (
        [
            f"{average} avg",
            *(_score(metrics[f"{n}_{average}"]) if n in CLASS_SCORES else "" for n in names),
            "",
        ]
        for average in averages
    )
    return note + _table(["class", *names, "support"], by_class, means)


def _notes(summary: Summary) -> Iterator[str]:
    if summary.threshold is not None:
        yield f"A score from {summary.threshold} up is positive."
    if summary.is_averaged is not None:
        labels, averaged = summary.classes["label"], summary.is_averaged
        if averaged.all():
            yield f"The averages cover all {len(labels):,} classes."
        else:
            inside, outside = listing(labels[averaged]), listing(labels[~averaged])
            share = f"{averaged.sum():,} of {len(labels):,}"
            yield f"The averages cover {share} classes: {inside}. Left out: {outside}."
    if summary.ignored is not None:
        yield (
            f"Rows with the true label {listing(summary.ignored)} are dropped. Predicting it is still a "
            "miss, and a false positive of the micro average."
        )
    for found, place in zip(summary.illegal.values(), ("truth", "predictions"), strict=False):
        if found:
            commonest = ", ".join(
                f"{first} to {second} ({n:,})" for (first, second), n in islice(found.items(), 3)
            )
            yield (
                f"Illegal transitions in the {place}, where strict and lenient scores differ: "
                f"{sum(found.values()):,}. The commonest: {commonest}."
            )


def _verdict_of_change(name: str, change: float) -> str:
    if not abs(change) > 1e-12:
        return ""
    return "better" if (change > 0) == parse_metric(name).metric.greater_is_better else "worse"


def _metrics(summary: Summary, shown_already: set[str]) -> str:
    baseline, intervals = summary.baseline, summary.intervals
    header, first = ["metric", "value"], [_unit(summary), _amount(summary.n_samples)]
    if intervals:
        header, first = [*header, INTERVAL], [*first, ""]
    if baseline:
        header += ["baseline", "change", ""]
        first += [_amount(baseline.n_samples), f"{summary.n_samples - baseline.n_samples:+,}", ""]
    rows = [first]
    for name, value in summary.metrics.items():
        if name in shown_already and not (baseline or name in intervals):
            continue
        row = [name, _score(value)]
        if intervals:
            row.append(_limits(own.low, own.high, own.trusted) if (own := intervals.get(name)) else "")
        if baseline and name in baseline.metrics:
            change = baseline.changes[name]
            row += [_score(baseline.metrics[name]), _score(change, "+.4f"), _verdict_of_change(name, change)]
        rows.append(row + [""] * (len(header) - len(row)))
    return _table(header, rows)


def _moved(moved: Columns) -> str:
    rows = (
        [
            row["label"],
            _score(row["f1"]),
            _score(row["baseline"]),
            f"{row['change']:+.4f}",
            _amount(row["support"]),
        ]
        for row in _records(moved, slice(None))
    )
    return "The classes whose F1 moved most:\n" + _table(
        ["class", "f1", "baseline", "change", "support"], rows
    )


def _groups(summary: Summary) -> tuple[str, bool]:
    """The table, and whether it holds an interval that cannot be trusted."""
    groups, names = summary.groups, summary.group_metrics
    lead = "f1_macro" if "f1_macro" in names else names[0]  # a usual one, and none of those is a loss
    rows, note = _shown(groups[lead], groups["support"], "groups", "F1" if lead == "f1_macro" else lead)
    header, lines = [*summary.keys, _unit(summary)], []
    for name in names:
        header += [name, INTERVAL] if name in summary.group_intervals else [name]
    for key, row in zip(_records(summary.keys, rows), _records(groups, rows), strict=True):
        lines.append([*key.values(), _amount(row["n_samples"])])
        for name in names:
            lines[-1].append(_score(row[name]))
            if name in summary.group_intervals:
                lines[-1].append(_limits(*(row[f"{name}_{end}"] for end in ("low", "high", "trusted"))))
    is_doubtful = any(cell.startswith(DOUBT) for line in lines for cell in line[len(summary.keys) :])
    return note + _table(header, lines, names=len(summary.keys)), is_doubtful


def summary_as_text(summary: Summary) -> Iterator[str]:
    parts, shown_already = [], set()
    if len(summary.classes["label"]):
        averages = [own for own in (*AVERAGES, "samples") if f"f1_{own}" in summary.metrics]
        parts.append(_classes(summary, averages))
        shown_already = {f"{name}_{average}" for name in CLASS_SCORES for average in averages}
    if notes := "".join(f"{printable(note)}\n" for note in _notes(summary)):
        parts.append(notes)
    parts.append(_metrics(summary, shown_already | summary.unshown))
    if summary.baseline and len(summary.baseline.moved["label"]):
        parts.append(_moved(summary.baseline.moved))
    is_doubtful = not all(interval.trusted for interval in summary.intervals.values())
    if summary.keys:
        table, in_groups = _groups(summary)
        parts.append(table)
        is_doubtful |= in_groups
    yield "\n".join([*parts, f"{DOUBT_NOTE}\n"] if is_doubtful else parts)


def failure(verdict: Verdict) -> str:
    """Names what failed a gate, the furthest from it first."""
    requirement, scores = verdict.requirement, verdict.scores

    def value(row: int) -> str:
        before = f", against {_score(verdict.baselines[row], '.10g')}" if requirement.is_relative else ""
        return _score(scores[row], ".10g") + before

    if requirement.each is None:
        return f"{requirement}: it is {value(0)}{' in the baseline' * requirement.is_relative}."
    plural = "classes" if requirement.each == "class" else "groups"
    if verdict.judged == 0:
        return f"{requirement}: none of the {plural} could be judged. See --min-support and the warnings."
    margins = scores - verdict.baselines if requirement.is_relative else scores
    rows = np.argsort(margins if requirement.operator.startswith(">") else -margins, kind="stable")
    rows, named = rows[:MOST_FAILURES], []
    for row, key in zip(rows, _records(verdict.keys, rows), strict=True):
        name = (
            brief(key["label"])
            if plural == "classes"
            else " ".join(f"{c}={brief(v)}" for c, v in key.items())
        )
        named.append(f"{name} ({value(row)})")
    more = f" and {len(scores) - len(rows):,} more, which JSON lists" if len(scores) > len(rows) else ""
    return f"{requirement} fails in {len(scores):,} of {verdict.judged:,} {plural}: {', '.join(named)}{more}."


def comparison_as_text(result: Mapping[str, Any], names: Sequence[str]) -> Iterator[str]:
    trusted = result.get("trusted", True)
    table = _table(
        ["", result["metric"]],
        ([f"{side.upper()}: {name}", _score(result[side])] for side, name in zip("ab", names, strict=True)),
        [
            ["B - A", f"{result['difference']:+.4f}"],
            [INTERVAL, _limits(result["low"], result["high"], trusted, "+.4f")],
            ["p-value", f"{'' if trusted else DOUBT + ' '}{_score(result['p_value'])}"],
        ],
    )
    verdict = "No clear difference"
    if result["low"] > 0 or result["high"] < 0:
        is_gain = parse_metric(result["metric"]).metric.greater_is_better
        verdict = f"{'B' if result['low'] > 0 else 'A'} scores higher{'' if is_gain else ', which is worse,'}"
    yield f"{table}\n{verdict} on these {result['n_samples']:,} samples.\n"
    if not trusted:
        yield f"{DOUBT_NOTE}\n"
