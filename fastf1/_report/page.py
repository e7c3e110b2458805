"""The report as one HTML page, with no script and nothing from outside."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from html import escape
from importlib.resources import files

from .._counts.charts import Confusions, Curve, short_number
from .._counts.report import printable
from .._version import __version__
from .grids import Grid, label_text, limits_text, p_value_text, size_text
from .outline import Figure, Outline
from .sentences import INTERVAL, direction, meaning, score_text
from .summary import Summary
from .svg import curve_svg, strips
from .writers import plain

MAX_LABEL_LENGTH, MAX_AXIS_LABEL_LENGTH = 80, 16
MAX_ROOMY_CLASSES = 6
MAX_STRIP_TEXT = 90  # characters in a row; beside more, a picture would not fit
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def _text(text: str) -> str:
    """A notebook would typeset $x$."""
    return escape(printable(text)).replace("$", "<span>$</span>")


def _label(text: str, max_length: int = MAX_LABEL_LENGTH) -> str:
    """The user's text. A long one loses its middle, and shows whole under the pointer."""
    if len(text) <= max_length:
        return f"<bdi>{_text(text)}</bdi>"
    half = max_length // 2
    return f'<bdi title="{escape(text[:1000])}">{_text(text[:half])}…{_text(text[1 - half :])}</bdi>'


def _slug(status: str) -> str:
    return status.replace(" ", "-")


def _tag(status: str) -> str:
    return f'<span class="tag {_slug(status)}">{status}</span>' if status else ""


def _table(head: str, rows: Sequence[str], kind: str = "") -> str:
    body = "\n".join(rows)
    table = f'<table class="{kind}"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
    return f'<div class="scroll">{table}</div>'


def _grid(grid: Grid) -> str:
    widths = (
        min(max(map(len, column)), 26) for column in zip(grid.header, *grid.rows, strict=True)
    )  # names wrap
    with_strips = sum(widths) <= MAX_STRIP_TEXT
    n_names, has_status = grid.n_names, grid.header[-1] == "" and len(grid.header) > grid.n_names
    scores = slice(n_names, -1 if has_status else None)
    head = "".join(f'<th class="left">{_text(name)}</th>' for name in grid.header[:n_names])
    head += "".join(f"<th>{_text(name)}</th>" for name in grid.header[scores])
    rows = []
    for row, strip in zip(grid.rows, strips(grid.spreads), strict=True):
        status = row[-1] if has_status else ""
        cells = [
            *(f'<td class="left">{_label(name)}</td>' for name in row[:n_names]),
            *(f"<td>{_text(cell)}</td>" for cell in row[scores]),
            f'<td class="strip">{strip}</td>' * with_strips,
            f"<td>{_tag(status)}</td>" * has_status,
        ]
        rows.append(f'<tr class="{_slug(status)}">{"".join(cells)}</tr>')
    is_change = any(spread.baseline == spread.baseline for spread in grid.spreads)
    table = _table(head + "<th></th>" * (with_strips + has_status), rows, "changes" * is_change)
    return table + (f'<p class="soft">{_text(grid.caption)}</p>' if grid.note else "")


def _card(name: str, outline: Outline) -> str:
    measure, change, status, lines = outline.summary.total.measures[name], "", "", []
    if measure.baseline is not None:
        change, status = f"<small>{score_text(measure.change[0], '+.4f')}</small>", direction(measure, 0)
        lines.append(f"{outline.model}, against {score_text(measure.baseline[0])} for {outline.baseline}")
    if measure.interval:
        lines.append(f"{INTERVAL} {limits_text(measure.interval, 0)}")
    if measure.paired:
        lines.append(f"{INTERVAL} of the change {limits_text(measure.paired, 0, '+.4f')}")
        lines.append(f"p-value {p_value_text(measure.paired, 0)}")
    return "".join(
        [
            f'<div class="card {status}"><p class="name">{_text(name)}{_tag(status)}</p>',
            f'<p class="value">{score_text(measure.values[0])}{change}</p>',
            *(f'<p class="soft">{_text(line)}</p>' for line in lines),
            f'<p class="soft meaning">{meaning(name)}.</p>' if meaning(name) else "",
            "</div>",
        ]
    )


def _confusions(chart: Confusions, whose: str) -> str:
    labels = [*map(label_text, plain(chart.labels))]
    names = [_label(label, MAX_AXIS_LABEL_LENGTH) for label in labels]
    columns = [*names, "<bdi>(all others)</bdi>"][: chart.matrix.shape[1]]
    is_dense, rows = len(columns) > MAX_ROOMY_CLASSES, []
    spell = short_number if is_dense else size_text
    for row, (name, counts, shares) in enumerate(zip(names, chart.matrix, chart.shares, strict=True)):
        cells = []
        for column, (count, share) in enumerate(zip(counts, shares, strict=True)):
            colour = "36,88,211" if row == column else "200,50,40"
            strength = 0.85 * max(share, 0) ** 0.7
            style = f"background:rgba({colour},{strength:.2f}){';color:#fff' * bool(strength > 0.6)}"
            cells.append(f'<td style="{style}">{spell(count)}</td>' if count else "<td>·</td>")
        rows.append(f"<tr><th>{name}</th>{''.join(cells)}</tr>")
    is_upright = max(map(len, labels)) > (3 if is_dense else 48 // len(columns))
    head = "".join(f"<th>{name}</th>" for name in ("", *columns))
    table = _table(head, rows, f"matrix{' dense' * is_dense}{' upright' * is_upright}")
    return f"<figure><figcaption>{chart.title}{whose}</figcaption>{table}</figure>"


def _figures(figures: Sequence[Figure], outline: Outline) -> Iterator[str]:
    curves, matrices = [], []
    for chart, before in figures:
        if isinstance(chart, Curve):
            picture = curve_svg(chart, before if isinstance(before, Curve) else None)
            curves.append(f"<figure><figcaption>{_text(chart.title)}</figcaption>{picture}</figure>")
            continue
        if isinstance(before, Confusions):
            matrices.append(_confusions(before, f": {outline.baseline}"))
        matrices.append(_confusions(chart, f": {outline.model}" if before else ""))
    if curves:
        legend = [
            f'<span class="key before">{outline.baseline}</span>',
            f'<span class="key">{outline.model}</span>',
        ]
        legend = legend if outline.drawings.baseline_charts else []
        if any(getattr(chart, "marked", None) for chart, _ in figures):
            legend.append("<span>A large dot marks the threshold.</span>")
        yield f'<h2>Curves</h2><p class="sources soft">{"".join(legend)}</p>'
        yield f'<div class="figures curves">{"".join(curves)}</div>'
    if matrices:
        yield '<h2>Confusions</h2><p class="soft">A row is a true class, and a column a predicted one.</p>'
        yield f'<div class="figures matrices">{"".join(matrices)}</div>'


def _sections(outline: Outline) -> Iterator[str]:
    summary = outline.summary
    sources = "".join(
        f"<span>{role}: <b>{_label(printable(name))}</b></span>" for role, name in outline.sources
    )
    sources += f"<span><b>{summary.n_samples:,}</b> {summary.unit}</span>"
    if (threshold := summary.details.get("threshold")) is not None:
        sources += f"<span>threshold <b>{threshold}</b></span>"
    yield f"<h1>{outline.title}</h1>"
    yield f'<p class="sources">{sources}</p>'
    if outline.verdict:
        status = f"<strong>{outline.status}</strong>" if outline.status else ""
        sentences = "<br>".join(map(_text, outline.verdict))
        yield f'<div class="verdict {outline.status.lower()}">{status}<p>{sentences}</p></div>'
    if gates := outline.gates:
        rows = [
            f"<tr><td>{_tag(gate.status)}</td><td><code>{_text(gate.condition)}</code></td><td>{gate.scope}</td>"
            f'<td class="left finding">{_text(gate.finding)}</td></tr>'
            for gate in gates
        ]
        head = "".join(
            f'<th class="left">{name}</th>' for name in ("result", "requirement", "for", "finding")
        )
        yield f"<h2>Requirements</h2>{_table(head, rows, 'gates')}"
    if summary.main:
        cards = "".join(_card(name, outline) for name in summary.main)
        yield f'<h2>Metrics</h2><div class="cards">{cards}</div>'
    for heading, grids in (("Slices", outline.groups), ("Classes", outline.classes)):
        yield f"<h2>{heading}</h2>" * bool(grids)
        yield from (f"<h3>{_text(grid.title)}</h3>{_grid(grid)}" for grid in grids)
    yield from _figures(outline.figures, outline)
    if outline.others.rows:
        yield f"<h2>Other metrics</h2>{_grid(outline.others)}"
    if notes := outline.notes:
        yield f"<h2>Notes</h2><ul>{''.join(f'<li>{_text(note)}</li>' for note in notes)}</ul>"
    yield f'<footer class="soft">fastf1 {__version__}</footer>'


def summary_as_fragment(summary: Summary) -> str:
    """The page's content, whose style leaves a notebook around it alone."""
    style = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    content = "\n".join(_sections(Outline(summary)))
    return (
        f'<style>\n{style}</style>\n<div class="fastf1 tex2jax_ignore mathjax_ignore">\n{content}\n</div>\n'
    )


def summary_as_html(summary: Summary) -> Iterator[str]:
    status = f": {'passed' if summary.passed else 'failed'}" if summary.verdicts else ""
    yield (
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>Model report{status}</title>\n</head>\n"
        f'<body style="margin:0;background:#fff">\n{summary_as_fragment(summary)}</body>\n</html>\n'
    )
