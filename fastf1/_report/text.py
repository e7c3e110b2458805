"""A summary as text for a terminal."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Sequence

from .._counts.report import printable
from .grids import Grid, classes_grid, group_metrics, groups_grid, metrics_grid, moved_grid
from .sentences import DOUBT_NOTE, finding, paired_sentence, verdict_sentence
from .summary import Summary

# Past this many classes or groups, text shows only the worst.
MAX_ROWS, WORST_ROWS = 200, 50


def _width(text: str) -> int:
    """In a terminal's cells."""
    wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)
    return len(text) + wide - sum(unicodedata.category(letter) in ("Mn", "Me") for letter in text)


def _table(grid: Grid, with_title: bool = False) -> str:
    widths = [max(map(_width, column)) for column in zip(grid.header, *grid.rows, *grid.footer, strict=True)]

    def line(row: Sequence[str]) -> str:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = (cell + gaps[i] if i < grid.n_names else gaps[i] + cell for i, cell in enumerate(row))
        return "   ".join(cells).rstrip()

    rule = " ".join("-" * (width + (i > 0) + (i < len(widths) - 1)) for i, width in enumerate(widths))
    heading = [grid.note] if grid.note else [f"{grid.title}:"] if with_title else []
    footer = ["", *map(line, grid.footer)] if grid.footer else []
    return "\n".join([*heading, line(grid.header), rule, *map(line, grid.rows), *footer, ""])


def _rows_to_show(n_rows: int) -> int:
    return MAX_ROWS if n_rows <= MAX_ROWS else WORST_ROWS


def _lines(*lines: str) -> str:
    return "".join(f"{printable(line)}\n" for line in lines)


def summary_as_text(summary: Summary) -> Iterator[str]:
    parts, grids, averaged = [], [], set[str]()

    def add(grid: Grid, with_title: bool = False) -> None:
        if grid.rows:
            grids.append(grid)
            parts.append(_table(grid, with_title))

    if summary.is_paired:
        if summary.baseline_name or summary.name:  # data frames have none
            parts.append(_lines(f"A: {summary.baseline_name}", f"B: {summary.name}"))
    elif len(summary.classes):
        add(classes := classes_grid(summary, _rows_to_show(len(summary.classes))))
        averaged = {f"{name}_{row[0].split()[0]}" for name in classes.header for row in classes.footer}
    if summary.notes:
        parts.append(_lines(*summary.notes))
    names = [
        name
        for name, measure in summary.total.measures.items()
        if measure.baseline is not None or measure.interval or name not in averaged | {*summary.secondary}
    ]
    add(metrics_grid(summary, summary.main if summary.is_paired else names, True).without_empty_columns())
    add(moved_grid(summary), with_title=True)
    if summary.groups:
        n_rows, metrics = _rows_to_show(sum(map(len, summary.groups))), group_metrics(summary)
        if any(table.is_new is not None for table in summary.groups):
            for metric in metrics:
                add(groups_grid(summary, metric, n_rows), with_title=True)
        else:
            add(groups_grid(summary, metrics[0], n_rows, all_metrics=True))
    if any(grid.is_doubtful for grid in grids):
        parts.append(_lines(DOUBT_NOTE))
    if summary.is_paired:
        parts.append(_lines(paired_sentence(summary)))
    if summary.verdicts:
        gates = (
            f"{'met' if v.is_met else 'unmet':5}  {v.requirement}{'' if v.requirement.each else ': it'} "
            + finding(v, summary)
            for v in summary.verdicts
        )
        parts.append(
            _lines(f"{'Passed' if summary.passed else 'Failed'}. {verdict_sentence(summary)}", *gates)
        )
    yield "\n".join(parts)
