"""The report as one picture, drawn with Matplotlib. It has the page's parts, so every option shows in it."""

from __future__ import annotations

import io
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._counts.charts import Confusions, Curve
from .._errors import require
from .._integrations.fonts import drawable
from .._integrations.plots import add_legend, draw_confusions, short_names
from .grids import Grid
from .outline import Outline
from .summary import Summary

N_COLUMNS, PANEL_WIDTH, PANEL_HEIGHT = 3, 6, 4.6
MODEL_COLOUR, BASELINE_COLOUR, UNMET_COLOUR = "#2458d3", "#d98a1f", "#b4231c"


def _draw_grid(grid: Grid, outline: Outline, ax: Any) -> None:
    """A dot for each row, with its interval. That of a paired change is drawn from the baseline's dot."""
    value, low, high, baseline, change_low, change_high = np.array(grid.spreads, float).T
    low, high = np.where(np.isnan(low), [baseline + change_low, baseline + change_high], [low, high])
    rows = np.arange(len(value))
    ax.hlines(rows, low, high, color=MODEL_COLOUR, linewidth=2, alpha=0.5)
    if not np.isnan(baseline).all():
        ax.plot(baseline, rows, "s", color=BASELINE_COLOUR, label=outline.baseline)
    ax.plot(value, rows, "o", color=MODEL_COLOUR, label=outline.model)
    names, style = short_names(", ".join(row[: grid.n_names]) for row in grid.rows)
    for text, row in zip(ax.set_yticks(rows, names, **style), grid.rows, strict=True):
        if row[-1] == "unmet":
            text.label1.set(color=UNMET_COLOUR, weight="bold")
    ax.set(title=grid.title, ylim=(len(rows) - 0.5, -0.5), xlabel=grid.note.partition(". ")[0])
    ax.locator_params(axis="x", nbins=5)
    ax.grid(axis="x", alpha=0.3)
    if outline.summary.has_baseline:
        add_legend(ax, "best")


def _draw_curve(curve: Curve, baseline: Any, outline: Outline, ax: Any) -> None:
    if curve.guide:
        ax.plot(curve.x_range, curve.guide, color="grey", linestyle="--", linewidth=1)
    for shown, colour, name in (
        (baseline, BASELINE_COLOUR, outline.baseline),
        (curve, MODEL_COLOUR, outline.model),
    ):
        if shown:
            ax.plot(shown.x, shown.y, "-" if shown.is_continuous else ".-", color=colour, label=name)
        if shown and shown.marked:
            ax.plot(*shown.marked, "o", color=colour)
    ax.set(title=curve.title, xlabel=curve.x_name, ylabel=curve.y_name, ylim=(-0.01, 1.01))
    ax.grid(alpha=0.3)
    if baseline:
        add_legend(ax, "best")


def summary_as_picture(summary: Summary, kind: str) -> bytes:
    outline, panels = Outline(summary), list[Callable[[Any], Any]]()
    grids = [outline.main, *outline.groups, *outline.classes]
    panels += [partial(_draw_grid, grid, outline) for grid in grids if grid.rows]
    for chart, before in outline.figures:
        if isinstance(chart, Curve):
            panels.append(partial(_draw_curve, chart, before, outline))
            continue
        if isinstance(before, Confusions):
            panels.append(partial(draw_confusions, before, whose=f": {outline.baseline}"))
        panels.append(partial(draw_confusions, chart, whose=f": {outline.model}" if before else ""))
    n_columns, n_rows = min(len(panels), N_COLUMNS) or 1, -(-len(panels) // N_COLUMNS) or 1
    size = PANEL_WIDTH * n_columns, PANEL_HEIGHT * n_rows + 0.5
    figure = require("matplotlib.figure", "plot").Figure(size, layout="constrained")
    for place, draw in enumerate(panels):
        draw(figure.add_subplot(n_rows, n_columns, place + 1))
    gates = (f"{gate.condition} for {gate.scope}: {gate.status}" for gate in outline.gates)
    lines, style = drawable([" ".join([f"{outline.title}.", *outline.verdict]), *gates])
    figure.suptitle("\n".join(lines), **style)
    picture = io.BytesIO()
    figure.savefig(picture, format=kind)
    return picture.getvalue()
