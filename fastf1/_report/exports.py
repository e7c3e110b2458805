"""A summary for programs: as JSON, as CSV, as a data frame's columns and as a flat dict."""

from __future__ import annotations

import math
import re
import zlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from .._types import Array
from .summary import MET, TOO_SMALL, UNMET, Columns, Limits, Summary, Table, Verdict
from .writers import Each, as_json, csv_lines, plain

MAX_MOVED = 10
MAX_NAME_PART = 30  # MLflow takes names of up to 250 characters


def moved_classes(summary: Summary) -> Array:
    """The rows of the classes whose lead metric changed most."""
    classes = summary.classes
    if not len(classes) or not summary.has_baseline:
        return np.empty(0, np.intp)
    sizes = np.nan_to_num(np.abs(classes.measures[summary.class_lead].change))
    is_shown = (sizes > 0) & (classes.gate_support >= summary.min_support)
    rows = np.flatnonzero(is_shown if classes.is_covered is None else is_shown & classes.is_covered)
    return rows[np.argsort(-sizes[rows], kind="stable")[:MAX_MOVED]]


def _moved(summary: Summary) -> Columns:
    classes, lead, rows = summary.classes, summary.class_lead, moved_classes(summary)
    columns = dict(classes.keys)
    if len(rows):
        scores = classes.measures[lead].columns()
        columns |= {lead: scores["value"], "baseline": scores["baseline"], "change": scores["change"]}
    return {name: column[rows] for name, column in (columns | classes.sizes).items()}


def _scores(table: Table, is_total: bool) -> tuple[dict[str, Any], dict[str, Any]]:
    """The metrics, and what is known of their spread and their change."""
    take: Callable[[Any], Any] = (lambda column: column.item()) if is_total else (lambda column: column)

    def ends(limits: Limits) -> dict[str, Any]:
        found = {name: take(column) for name, column in vars(limits).items() if column is not None}
        return {name: value for name, value in found.items() if value is not True}

    measures = table.measures.items()
    more: dict[str, Any] = {"intervals": {name: ends(m.interval) for name, m in measures if m.interval}}
    if table.is_new is not None:
        known = [(name, m) for name, m in measures if m.baseline is not None]
        more["baseline"] = {
            "n_samples": take(table.baseline_samples),
            "metrics": {name: take(m.baseline) for name, m in known},
            "changes": {name: take(m.change) for name, m in known},
        }
        if paired := {name: ends(m.paired) for name, m in known if m.paired}:
            more["baseline"]["paired"] = paired
    return {name: take(m.values) for name, m in measures}, {key: more[key] for key in more if more[key]}


def _group(table: Table) -> dict[str, Any]:
    metrics, more = _scores(table, is_total=False)
    return {"key": table.keys, **table.sizes, "metrics": metrics, **more}


def _identity(table: Table, rows: Any, each: str) -> dict[str, Any]:
    keys = {name: column[rows] for name, column in table.keys.items()}
    return {"key": keys} if each == "group" else keys


def _verdict(verdict: Verdict, summary: Summary) -> dict[str, Any]:
    gate = verdict.requirement
    content = {"require": str(gate), "metric": gate.metric, "met": verdict.is_met}
    if gate.each is None:
        return content | ({"too_small": True} if verdict.count(TOO_SMALL) else {})
    failed, too_small = [], []
    for table, outcomes in zip(summary.judged_by(gate), verdict.outcomes, strict=True):
        rows, measure = outcomes == UNMET, table.measures[gate.metric]
        assert measure.strict is not None
        failed.append(_identity(table, rows, gate.each) | {"value": measure.strict[rows]})
        if gate.is_relative:
            assert measure.strict_baseline is not None
            unmatched = "gone" if table.is_new is None else np.array([None, "new"])[table.is_new[rows] * 1]
            failed[-1] |= {"baseline": measure.strict_baseline[rows], "unmatched": unmatched}
        too_small.append(_identity(table, outcomes == TOO_SMALL, gate.each))
    content |= {"each": gate.each, "judged": verdict.count(MET, UNMET), "failed": Each(*failed)}
    return content | ({"too_small": Each(*too_small)} if verdict.count(TOO_SMALL) else {})


def _class_columns(classes: Table) -> Columns:
    return {name: measure.values for name, measure in classes.measures.items()} | classes.sizes


def summary_as_json(summary: Summary) -> Iterator[str]:
    classes, (metrics, more) = summary.classes, _scores(summary.total, is_total=True)
    content = {
        "n_samples": summary.n_samples,
        "metrics": metrics,
        "classes": Each(classes.keys | _class_columns(classes)),
        "groups": Each(*map(_group, summary.groups)),
    }
    if classes.is_covered is not None:
        content["averaged_labels"] = Each(classes.keys["label"][classes.is_covered])
    if summary.ignored is not None:
        content["ignored_labels"] = Each(summary.ignored)
    if summary.has_baseline:
        more["baseline"]["moved"] = Each(_moved(summary))
    if summary.verdicts:
        more["requirements"] = [_verdict(verdict, summary) for verdict in summary.verdicts]
        more["passed"] = summary.passed
    return as_json(content | summary.details | more)


def _key_names(summary: Summary) -> list[str]:
    return list(summary.groups[-1].keys) if summary.groups else []


def _numbers(table: Table) -> Columns:
    """Each number of a row under a name of its own, such as f1_macro_low. `trusted` is 0 or 1."""
    return table.sizes | {
        name if part == "value" else f"{name}_{part}": column * 1 if column.dtype == bool else column
        for name, measure in table.measures.items()
        for part, column in measure.columns().items()
    }


def summary_as_csv(summary: Summary) -> Iterator[str]:
    """One row a number."""
    key_names, classes = _key_names(summary), summary.classes

    def lines(scope: str, label: Any, values: Mapping[str, Any], keys: Any = None) -> Iterator[str]:
        key = [(keys or {}).get(name) for name in key_names]
        return csv_lines(*([scope, label, name, value, *key] for name, value in values.items()))

    def flat(limits: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
        return {f"{name}_{end}": value * 1 for name, ends in limits.items() for end, value in ends.items()}

    metrics, more = _scores(summary.total, is_total=True)
    yield from csv_lines(["scope", "label", "metric", "value", *(f"by_{name}" for name in key_names)])
    yield from lines(
        "all", None, {"n_samples": summary.n_samples} | metrics | flat(more.get("intervals", {}))
    )
    covered = {} if classes.is_covered is None else {"averaged": classes.is_covered * 1}
    yield from lines("class", classes.keys["label"], _class_columns(classes) | covered)
    for table in summary.groups:
        yield from lines("group", _slice_name(table, summary), _numbers(table), table.keys)
    if baseline := more.get("baseline"):
        moved = _moved(summary)
        for scope, totals in (
            ("baseline", {"n_samples": baseline["n_samples"]} | baseline["metrics"]),
            ("change", baseline["changes"] | flat(baseline.get("paired", {}))),
        ):
            yield from lines(scope, None, totals)
            if len(moved["label"]):
                yield from lines(scope, moved["label"], {summary.class_lead: moved[scope]})
    for verdict in summary.verdicts:
        gate = verdict.requirement
        yield from lines("requirement", str(gate), {f"met_{gate.each or 'all'}": int(verdict.is_met)})


def _slice_name(table: Table, summary: Summary) -> str | None:
    """Tells a column that a slice lacks from one in which its key is null."""
    return ",".join(table.keys) if len(summary.groups) > 1 else None


def _scopes(summary: Summary) -> list[tuple[str, Table]]:
    return [("all", summary.total), ("class", summary.classes), *(("group", t) for t in summary.groups)]


def summary_as_columns(summary: Summary) -> dict[str, Any]:
    """A row for each metric of the total, of each class and of each group."""
    names: dict[str, list[Any]] = {"scope": [], "label": []}
    names |= {f"by_{name}": [] for name in _key_names(summary)} | {"metric": []}
    parts, keys = [], dict[str, list[Any]]()
    for scope, table in _scopes(summary):
        if scope == "class":
            keys = {"label": list(map(str, plain(table.keys["label"])))}
        else:
            keys = {f"by_{name}": plain(column) for name, column in table.keys.items()}
            keys["label"] = [_slice_name(table, summary) if table.keys else None] * len(table)
        for metric, measure in table.measures.items():
            keys |= {"scope": [scope] * len(table), "metric": [metric] * len(table)}
            for name, column in names.items():
                column += keys.get(name, [None] * len(table))
            parts.append(measure.columns() | table.sizes)
    numbers = dict.fromkeys(["value", *(name for part in parts for name in part)])
    return names | {
        name: np.concatenate([[], *(p.get(name, np.full(len(p["value"]), math.nan)) for p in parts)])
        for name in numbers
    }


def _name_part(value: object) -> str:
    """Text in the characters that MLflow takes. A checksum keeps apart those that it changes."""
    text = str(value)
    safe = re.sub(r"[^\w-]", "_", text)[:MAX_NAME_PART]
    return text if safe == text != "" else f"{safe}-{zlib.crc32(text.encode(errors='surrogatepass')):08x}"


def summary_as_flat_dict(summary: Summary) -> dict[str, float]:
    flat = {"passed": float(summary.passed)} if summary.verdicts else {}
    for scope, table in _scopes(summary):
        prefixes = [""] if scope == "all" else [f"{scope}."] * len(table)
        for name, column in table.keys.items():
            column_part = f"{_name_part(name)}." if scope == "group" else ""
            keys = zip(prefixes, plain(column), strict=True)
            prefixes = [f"{prefix}{column_part}{_name_part(key)}." for prefix, key in keys]
        for name, column in _numbers(table).items():
            values = zip(prefixes, column.tolist(), strict=True)
            flat |= {prefix + name.replace("@", "_at_"): float(v) for prefix, v in values if v == v}
    return flat
