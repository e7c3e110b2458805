"""A summary or a comparison as JSON or CSV. Labels stay text in each.

Rows are written from columns, a chunk at a time, and a number that repeats in a chunk is spelled once.
"""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, groupby
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._counts.report import printable
from .._inputs.labels import objects
from .._types import Array
from .summary import Summary, Verdict

CHUNK_ROWS = 1 << 15

# The pieces of a row: text that every row has, and columns.
_Template: TypeAlias = Sequence[str | Array]


def plain(column: Array) -> list[Any]:
    """Values that JSON holds."""
    if column.dtype.kind in "mM":
        return column.astype(str).tolist()
    values: list[Any] = column.tolist()
    if column.dtype.kind == "f" and not np.isfinite(column).all():
        return [value if math.isfinite(value) else None for value in values]
    if values and isinstance(values[0], bytes):
        return [value.decode(errors="backslashreplace") for value in values]
    return values


def _rows(template: _Template, spell: Callable[[list[Any]], list[str]]) -> Iterator[str]:
    def spelled(column: Array) -> list[str]:
        if column.dtype.kind == "O":
            return spell(plain(column))
        distinct, places = np.unique(column, return_inverse=True)
        return objects(spell(plain(distinct)))[places].tolist()

    row: list[Any] = []
    for is_text, run in groupby(template, lambda piece: isinstance(piece, str)):
        pieces: list[Any] = list(run)
        row += ["".join(pieces)] if is_text else pieces
    columns = {id(piece): piece for piece in row if not isinstance(piece, str)}
    n_rows = len(next(iter(columns.values())))
    for start in range(0, n_rows, CHUNK_ROWS):
        texts = {key: spelled(column[start : start + CHUNK_ROWS]) for key, column in columns.items()}
        pieces = row * min(CHUNK_ROWS, n_rows - start)
        for place, piece in enumerate(row):
            if id(piece) in texts:
                pieces[place :: len(row)] = texts[id(piece)]
        yield "".join(pieces)


class _Each(NamedTuple):
    """A JSON list with an item for each row of the columns in `shape`: a column, or nested dicts of them."""

    shape: Any


def _json_values(values: list[Any]) -> list[str]:
    return json.dumps(values, separators=("\n", ":"))[1:-1].split("\n")


def _json_pieces(content: Any) -> Iterator[Any]:
    if isinstance(content, Mapping):
        yield "{"
        for place, (name, value) in enumerate(content.items()):
            yield f"{', ' * bool(place)}{json.dumps(name)}: "
            yield from _json_pieces(value)
        yield "}"
    elif isinstance(content, _Each):
        rows = _rows([", ", *_json_pieces(content.shape)], _json_values)
        yield from chain(["[", next(rows, "").removeprefix(", ")], rows, ["]"])
    elif isinstance(content, list):
        yield "["
        for place, item in enumerate(content):
            yield from chain([", " * bool(place)], _json_pieces(item))
        yield "]"
    elif isinstance(content, np.ndarray):
        yield content
    else:
        yield "null" if isinstance(content, float) and not math.isfinite(content) else json.dumps(content)


def as_json(content: Mapping[str, Any]) -> Iterator[str]:
    return chain(_json_pieces(content), ["\n"])


def doubt_of(result: Any) -> dict[str, bool]:
    return {} if result.trusted else {"trusted": False}


def _limits(summary: Summary) -> dict[str, dict[str, Any]]:
    return {
        name: {"low": own.low, "high": own.high, **doubt_of(own)} for name, own in summary.intervals.items()
    }


def _group_limits(summary: Summary) -> dict[str, dict[str, Array]]:
    ends = ("low", "high", "trusted")
    return {name: {end: summary.groups[f"{name}_{end}"] for end in ends} for name in summary.group_intervals}


def _verdict(verdict: Verdict) -> dict[str, Any]:
    requirement = verdict.requirement
    content = {"require": str(requirement), "metric": requirement.metric, "met": verdict.is_met}
    if requirement.each:
        failed: dict[str, Any] = {"key": verdict.keys} if requirement.each == "group" else {**verdict.keys}
        failed |= {"value": verdict.scores} | (
            {"baseline": verdict.baselines} if requirement.is_relative else {}
        )
        content |= {"each": requirement.each, "judged": verdict.judged, "failed": _Each(failed)}
    return content


def summary_as_json(summary: Summary) -> Iterator[str]:
    content = {
        "n_samples": summary.n_samples,
        "metrics": summary.metrics,
        "classes": _Each(summary.classes),
        "groups": [],
    }
    if summary.keys:
        group = {"key": summary.keys, **{name: summary.groups[name] for name in ("n_samples", "support")}}
        group["metrics"] = {name: summary.groups[name] for name in summary.group_metrics}
        content["groups"] = _Each(
            group | ({"intervals": _group_limits(summary)} if summary.group_intervals else {})
        )
    if summary.threshold is not None:
        content["threshold"] = summary.threshold
    if summary.is_averaged is not None:
        content["averaged_labels"] = _Each(summary.classes["label"][summary.is_averaged])
    if summary.ignored is not None:
        content["ignored_labels"] = _Each(summary.ignored)
    if summary.illegal:
        content["illegal_transitions"] = {
            side: [{"from": first, "to": second, "n": n} for (first, second), n in found.items()]
            for side, found in summary.illegal.items()
        }
    if summary.intervals:
        content["intervals"] = _limits(summary)
    if summary.baseline:
        n_samples, metrics, changes, moved = summary.baseline
        content["baseline"] = {
            "n_samples": n_samples,
            "metrics": metrics,
            "changes": changes,
            "moved": _Each(moved),
        }
    if summary.verdicts:
        content["requirements"] = [*map(_verdict, summary.verdicts)]
    return as_json(content)


def _csv_cell(value: Any) -> str:
    """All text is quoted, as a spreadsheet may also split at the semicolons in a label."""
    if value is None or value != value:
        return '""'
    if not isinstance(value, str):
        return str(value)
    text = printable(value).replace('"', '""')
    return f'"\'{text}"' if text.lstrip().startswith(("=", "+", "-", "@")) else f'"{text}"'  # else a formula


def _csv_lines(*lines: Sequence[Any]) -> Iterator[str]:
    """Where some cells are columns, the lines come once for each row of those."""
    template: list[Any] = []
    for line in lines:
        for cell in line:
            template += [cell if isinstance(cell, np.ndarray) else _csv_cell(cell), ","]
        template[-1] = "\n"
    if all(isinstance(piece, str) for piece in template):
        return iter(["".join(template)])
    return _rows(template, lambda values: [*map(_csv_cell, values)])


def _flat(limits: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """The column of values holds only numbers, so `trusted` is 0 or 1."""
    return {f"{name}_{end}": value * 1 for name, ends in limits.items() for end, value in ends.items()}


def summary_as_csv(summary: Summary) -> Iterator[str]:
    """One row a number."""
    no_key = [None] * len(summary.keys)

    def lines(scope: str, label: Any, values: Mapping[str, Any], key: Any = no_key) -> Iterator[str]:
        return _csv_lines(*([scope, label, name, value, *key] for name, value in values.items()))

    yield from _csv_lines(["scope", "label", "metric", "value", *(f"by_{key}" for key in summary.keys)])
    yield from lines(
        "all", None, {"n_samples": summary.n_samples} | summary.metrics | _flat(_limits(summary))
    )
    classes = dict(summary.classes)
    if summary.is_averaged is not None:
        classes["averaged"] = summary.is_averaged * 1
    yield from lines("class", classes.pop("label"), classes)
    if summary.keys:
        values = {name: summary.groups[name] for name in ("n_samples", "support", *summary.group_metrics)}
        yield from lines("group", None, values | _flat(_group_limits(summary)), summary.keys.values())
    if baseline := summary.baseline:
        for scope, totals in (
            ("baseline", {"n_samples": baseline.n_samples} | baseline.metrics),
            ("change", baseline.changes),
        ):
            yield from lines(scope, None, totals)
            yield from lines(scope, baseline.moved["label"], {"f1": baseline.moved[scope]})


def comparison_as_csv(result: Mapping[str, Any]) -> Iterator[str]:
    return _csv_lines(list(result), list(result.values()))
