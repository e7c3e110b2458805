"""Curves and intervals as inline SVG. Their colours come from the page's style."""

from __future__ import annotations

import math
from collections.abc import Sequence
from html import escape

import numpy as np

from .._counts.charts import Curve
from .grids import Spread

SIDE, LEFT, TOP, RIGHT, BOTTOM = 220, 44, 8, 12, 40
STRIP_WIDTH, STRIP_HEIGHT, STRIP_MARGIN = 124, 16, 6


def _line(kind: str, x1: float, y1: float, x2: float, y2: float) -> str:
    return f'<line class="{kind}" x1="{x1:.1f}" y1="{y1:.1f}" x2="{x2:.1f}" y2="{y2:.1f}"/>'


def _dot(kind: str, x: float, y: float, radius: float) -> str:
    return f'<circle class="{kind}" cx="{x:.1f}" cy="{y:.1f}" r="{radius}"/>'


def _text(x: float, y: float, text: str, anchor: str = "middle", more: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"{more}>{escape(text)}</text>'


def curve_svg(curve: Curve, baseline: Curve | None) -> str:
    first, last = curve.x_range

    def place(x: float, y: float) -> tuple[float, float]:
        return LEFT + SIDE * (x - first) / (last - first), TOP + SIDE * (1 - y)

    parts, shares = [], np.linspace(0, 1, 5)
    for y in shares:
        left, height = place(first, y)
        parts += [
            _line("rule", left, height, *place(last, y)),
            _text(left - 6, height + 3.5, f"{y:g}", "end"),
        ]
    ticks = first + shares * (last - first)
    for x in np.unique(ticks.round()) if last - first > 1 or first else ticks:
        parts += [_line("rule", *place(x, 0), *place(x, 1)), _text(place(x, 0)[0], TOP + SIDE + 14, f"{x:g}")]
    parts.append(_text(LEFT + SIDE / 2, TOP + SIDE + 32, curve.x_name))
    parts.append(_text(-TOP - SIDE / 2, 10, curve.y_name, more=' transform="rotate(-90)"'))
    if curve.guide:
        parts.append(_line("guide", *place(first, curve.guide[0]), *place(last, curve.guide[1])))
    for kind, shown in (("before", baseline), ("now", curve)):
        if shown is None:
            continue
        points = [place(x, y) for x, y in zip(shown.x, shown.y, strict=True) if x <= last and y == y]
        path = " ".join(dict.fromkeys(f"{x:.1f},{y:.1f}" for x, y in points))
        parts.append(f'<polyline class="{kind}" points="{path}"/>')
        parts += [_dot(kind, *point, 2.5) for point in points if not shown.is_continuous]
        if shown.marked:
            parts.append(_dot(f"{kind} marked", *place(*shown.marked), 4.5))
    size = f"{LEFT + SIDE + RIGHT} {TOP + SIDE + BOTTOM}"
    return f'<svg viewBox="0 0 {size}" role="img" aria-label="{escape(curve.title)}">{"".join(parts)}</svg>'


def strips(spreads: Sequence[Spread]) -> list[str]:
    """For each row a dot and its interval, on one scale. With a baseline they show the change, around 0."""
    value, low, high, baseline, change_low, change_high = np.array(spreads, float).reshape(-1, 6).T
    is_change = not np.isnan(baseline).all()
    if is_change:
        value, low, high = value - baseline, change_low, change_high
    numbers = np.concatenate([value, low, high])
    numbers = numbers[np.isfinite(numbers)]
    last = np.abs(numbers).max(initial=1e-9) if is_change else numbers.max(initial=1)
    first = -last if is_change else numbers.min(initial=0)
    middle = STRIP_HEIGHT / 2

    def place(x: float) -> float:
        return float(STRIP_MARGIN + (STRIP_WIDTH - 2 * STRIP_MARGIN) * (x - first) / (last - first))

    def strip(value: float, low: float, high: float) -> str:
        parts = [_line("track", place(first), middle, place(last), middle)]
        if is_change:
            parts.append(_line("zero", place(0), 0, place(0), STRIP_HEIGHT))
        if math.isfinite(low + high):
            parts.append(_line("span", place(low), middle, place(high), middle))
        elif math.isfinite(value):
            parts.append(_line("stem", place(0), middle, place(value), middle))
        if math.isfinite(value):
            parts.append(_dot("point", place(value), middle, 3.5))
        return f'<svg viewBox="0 0 {STRIP_WIDTH} {STRIP_HEIGHT}" aria-hidden="true">{"".join(parts)}</svg>'

    return list(map(strip, value, low, high))
