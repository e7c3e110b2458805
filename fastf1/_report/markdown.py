"""The page as Markdown, for a pull request. The user's text goes in code spans, where nothing is a link."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import numpy as np

from .._counts.charts import Confusions, Curve
from .._counts.report import printable
from .grids import Grid, label_text, size_text
from .outline import Figure, Outline
from .summary import Summary
from .writers import plain

# Where a curve from 0 to 1 is read off, as a pull request shows no inline picture.
_CURVE_STOPS = (0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9)
_QUOTED = re.compile(r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")


def _code(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " * (not text or text[0] in "` " or text[-1] in "` ")
    return f"{fence}{padding}{text}{padding}{fence}"


def _prose(sentence: str) -> str:
    """A sentence of ours, which quotes labels as Python does."""
    pieces = _QUOTED.split(printable(sentence))
    return "".join(
        _code(piece) if place % 2 else re.sub(r"[\\`*\[\]<>&~$!#@]|(?<!\w)_|_(?!\w)", r"\\\g<0>", piece)
        for place, piece in enumerate(pieces)
    )


def _table(header: Sequence[str], rows: Sequence[Sequence[str]], n_left: int = 1) -> str:
    rule = [":--" if place < n_left else "--:" for place in range(len(header))]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (header, rule, *rows)
    )


def _grid(grid: Grid) -> Iterator[str]:
    def cells(row: Sequence[str]) -> list[str]:
        scores = ("**unmet**" if cell == "unmet" else _prose(cell) for cell in row[grid.n_names :])
        return [*map(_code, row[: grid.n_names]), *scores]

    yield _table([*map(_prose, grid.header)], [*map(cells, grid.rows)], grid.n_names)
    if grid.note:
        yield _prose(grid.caption)


def _curve(figure: Figure, outline: Outline) -> Iterator[str]:
    curve = figure.chart
    assert isinstance(curve, Curve)
    stops = _CURVE_STOPS if curve.is_continuous else curve.x
    rows = [
        [name, *(f"{y:.3f}" for y in np.interp(stops, shown.x, shown.y))]
        for name, shown in ((outline.baseline, figure.baseline), (outline.model, curve))
        if isinstance(shown, Curve)
    ]
    yield f"### {_prose(curve.title)}"
    yield _table([_prose(f"{curve.y_name} at {curve.x_name}"), *(f"{x:.2g}" for x in stops)], rows)


def _confusions(chart: Confusions, whose: str) -> Iterator[str]:
    names = [_code(label_text(label)) for label in plain(chart.labels)]
    header = ["true, by predicted", *names, "all others"][: 1 + chart.matrix.shape[1]]
    yield f"### {chart.title}{whose}"
    yield _table(
        header, [[name, *map(size_text, row)] for name, row in zip(names, chart.matrix, strict=True)]
    )


def _blocks(outline: Outline) -> Iterator[str]:
    summary = outline.summary
    yield f"# {outline.title}{f': {outline.status.lower()}' if outline.status else ''}"
    if outline.verdict:
        yield f"**{_prose(' '.join(outline.verdict))}**"
    sources = (f"{role}: {_code(printable(name))}" for role, name in outline.sources)
    yield " · ".join([*sources, f"{summary.n_samples:,} {summary.unit}"])
    if gates := outline.gates:
        yield "## Requirements"
        rows = [[f"**{g.status}**", _code(g.condition), g.scope, _prose(g.finding)] for g in gates]
        yield _table(["result", "requirement", "for", "finding"], rows, 4)
    if outline.main.rows:
        yield "## Metrics"
        yield from _grid(outline.main)
    for grid in (*outline.groups, *outline.classes):
        yield f"## {_prose(grid.title)}"
        yield from _grid(grid)
    for figure in outline.figures:
        if isinstance(figure.chart, Curve):
            yield from _curve(figure, outline)
            continue
        if isinstance(figure.baseline, Confusions):
            yield from _confusions(figure.baseline, f": {outline.baseline}")
        yield from _confusions(figure.chart, f": {outline.model}" if figure.baseline else "")
    if outline.others.rows:
        yield "## Other metrics"
        yield from _grid(outline.others)
    if notes := outline.notes:
        yield "## Notes"
        yield "\n".join(f"- {_prose(note)}" for note in notes)


def summary_as_markdown(summary: Summary) -> Iterator[str]:
    yield "\n\n".join(_blocks(Outline(summary))) + "\n"
