"""A summary or a comparison as text, JSON or CSV. Labels stay text in each."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from .._counts.report import printable
from .summary import AVERAGES, CLASS_SCORES

# Past this many classes or groups, text shows only the worst.
MOST_ROWS, WORST_ROWS = 200, 50


def as_json(content: dict[str, Any]) -> str:
    return json.dumps(content, allow_nan=False) + "\n"


def _csv(rows: Iterable[Sequence[Any]]) -> str:
    def as_text(cell: Any) -> Any:
        if not isinstance(cell, str):
            return cell
        cell = printable(cell)
        return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell  # else a formula

    out = io.StringIO()
    # All text is quoted, as a spreadsheet may also split at the semicolons in a label.
    csv.writer(out, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerows(
        map(as_text, row) for row in rows
    )
    return out.getvalue()


def summary_as_csv(summary: dict[str, Any]) -> str:
    """One row a number."""
    keys = list(summary["groups"][0]["key"]) if summary["groups"] else []
    no_key = [None] * len(keys)

    def rows() -> Iterator[list[Any]]:
        yield ["scope", "label", "metric", "value", *(f"by_{key}" for key in keys)]
        limits = {
            f"{name}_{end}": value
            for name, ends in summary.get("intervals", {}).items()
            for end, value in ends.items()
        }
        for name, value in ({"n_samples": summary["n_samples"]} | summary["metrics"] | limits).items():
            yield ["all", None, name, value, *no_key]
        for row in summary["classes"]:
            yield from (
                ["class", row["label"], name, row[name], *no_key] for name in (*CLASS_SCORES, "support")
            )
        for group in summary["groups"]:
            for name, value in (
                {size: group[size] for size in ("n_samples", "support")} | group["metrics"]
            ).items():
                yield ["group", None, name, value, *group["key"].values()]

    return _csv(rows())


def _score(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.4f}"


def _amount(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:,.2f}"


def _table(header: Sequence[str], *sections: Iterable[Sequence[Any]], names: int = 1) -> str:
    table = Table(
        box=box.Box("    \n    \n -  \n    \n    \n    \n    \n    \n", ascii=True),
        show_edge=False,
        pad_edge=False,
    )
    for index, title in enumerate(header):
        table.add_column(Text(printable(title)), justify="left" if index < names else "right", no_wrap=True)
    for section in sections:
        for row in section:
            table.add_row(*(Text(printable(cell)) for cell in row))
        table.add_section()
    out = io.StringIO()
    Console(file=out, width=1 << 20, color_system=None, force_jupyter=False).print(table)
    return "".join(line.rstrip() + "\n" for line in out.getvalue().splitlines())


def _worst(rows: list[Any], order: Any, what: str) -> tuple[list[Any], str]:
    if len(rows) <= MOST_ROWS:
        return rows, ""
    note = f"The {WORST_ROWS} {what} with the lowest F1, of {len(rows):,}. JSON and CSV list them all.\n"
    return sorted(rows, key=order)[:WORST_ROWS], note


def summary_as_text(summary: dict[str, Any]) -> str:
    metrics, intervals = summary["metrics"], summary.get("intervals", {})
    averages = [average for average in (*AVERAGES, "samples") if f"f1_{average}" in metrics]
    classes, note = _worst(summary["classes"], lambda row: (row["f1"], -row["support"]), "classes")
    by_class = _table(
        ["class", *CLASS_SCORES, "support"],
        (
            [row["label"], *(_score(row[name]) for name in CLASS_SCORES), _amount(row["support"])]
            for row in classes
        ),
        (
            [f"{average} avg", *(_score(metrics[f"{name}_{average}"]) for name in CLASS_SCORES), ""]
            for average in averages
        ),
    )
    in_table = {f"{name}_{average}" for name in CLASS_SCORES for average in averages}
    rows = [["samples", _amount(summary["n_samples"]), ""]]
    for name, value in metrics.items():
        if name in intervals:
            rows.append([name, _score(value), " to ".join(map(_score, intervals[name].values()))])
        elif name not in in_table and name not in ("jaccard_weighted", "jaccard_micro"):
            rows.append([name, _score(value), ""])
    width = 3 if intervals else 2
    parts = [
        note + by_class,
        _table(["metric", "value", "95% interval"][:width], (row[:width] for row in rows)),
    ]
    if summary["groups"]:
        groups, note = _worst(summary["groups"], lambda group: group["metrics"]["f1_macro"] or 0, "groups")
        lines = (
            [*g["key"].values(), _amount(g["n_samples"]), *map(_score, g["metrics"].values())] for g in groups
        )
        header = [*groups[0]["key"], "samples", *groups[0]["metrics"]]
        parts.append(note + _table(header, lines, names=len(groups[0]["key"])))
    return "\n".join(parts)


def comparison_as_csv(result: dict[str, Any]) -> str:
    return _csv([list(result), list(result.values())])


def comparison_as_text(result: dict[str, Any], names: Sequence[str]) -> str:
    limits = f"{result['low']:+.4f} to {result['high']:+.4f}"
    table = _table(
        ["", result["metric"]],
        ([f"{side.upper()}: {name}", _score(result[side])] for side, name in zip("ab", names, strict=True)),
        [
            ["B - A", f"{result['difference']:+.4f}"],
            ["95% interval", limits],
            ["p-value", _score(result["p_value"])],
        ],
    )
    verdict = (
        "B scores higher"
        if result["low"] > 0
        else "A scores higher"
        if result["high"] < 0
        else "No clear difference"
    )
    return f"{table}\n{verdict} on these {result['n_samples']:,} samples.\n"
