"""The table of precision, recall, F1 and support, as text, as a dict and as HTML."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple, TypeAlias

from .._errors import listing
from .._inputs.containers import check_is_container
from .._metrics import formulas
from .._metrics.formulas import Ratio
from .._types import Array, Data

HEADERS = ("precision", "recall", "f1-score", "support")
RATIOS = (formulas.PRECISION, formulas.RECALL, formulas.F1)
MAX_HTML_CLASSES = 100

Row: TypeAlias = tuple[Any, float, float, float, float]


def printable(label: object) -> str:
    """A label as text that cannot move a terminal's cursor or break a line."""
    text = str(label)
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def names_of_classes(classes: Array, target_names: Data) -> list[str]:
    if isinstance(target_names, Mapping):
        if unnamed := [label for label in classes.tolist() if label not in target_names]:
            raise ValueError(f"target_names has no name for {listing(unnamed)}.")
        target_names = [target_names[label] for label in classes.tolist()]
    check_is_container(target_names, "target_names")
    if len(target_names) != len(classes):
        raise ValueError(
            f"There are {len(target_names):,} target_names for {len(classes):,} classes: {listing(classes)}."
            " Pass labels, to say which class each name belongs to, or a mapping of label to name."
        )
    names = list(map(str, target_names))
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise ValueError(f"target_names gives {listing(repeated)} to several classes. Tell them apart.")
    return names


class Report(NamedTuple):
    names: Sequence[Any]
    columns: list[Array]  # one for each header
    summaries: list[Row]

    def classes(self) -> Iterator[Row]:
        return zip(self.names, *(column.tolist() for column in self.columns), strict=False)

    def as_text(self, digits: int) -> str:
        width = max(max(map(len, self.names), default=0), len("weighted avg"), digits)
        line = f"%{width}s  %9.{digits}f %9.{digits}f %9.{digits}f %9s\n"
        accuracy = f"%{width}s  {'':19} %9.{digits}f %9s\n"
        return "".join(
            chain(
                [" " * (width + 1), *(f" {header:>9}" for header in HEADERS), "\n\n"],
                map(line.__mod__, self.classes()),
                ["\n"],
                (
                    accuracy % (row[0], *row[3:]) if row[0] == "accuracy" else line % row
                    for row in self.summaries
                ),
            )
        )

    def as_dict(self) -> dict[Any, Any]:
        reserved = {"accuracy", *(row[0] for row in self.summaries)}
        report: dict[Any, Any] = {}
        for name, precision, recall, f1, support in self.classes():
            key = name
            while key in reserved or (key is not name and key in self.names):
                key = f"{key} (class)"
            report[key] = {
                "precision": precision,
                "recall": recall,
                "f1-score": f1,
                "support": float(support),
            }
        for name, *values in self.summaries:
            report[name] = (
                values[0] if name == "accuracy" else dict(zip(HEADERS, map(float, values), strict=True))
            )
        return report

    def as_html(self, digits: int) -> str:
        from html import escape

        def table_rows(rows: Iterable[Row]) -> str:
            # A notebook would typeset $x$.
            return "".join(
                f"<tr><th>{escape(name).replace('$', '<span>$</span>')}</th>"
                + "".join(f"<td>{score:.{digits}f}</td>" for score in scores)
                + f"<td>{support:,.12g}</td></tr>"
                for name, *scores, support in rows
            )

        head = "".join(f"<th>{header}</th>" for header in ("", *HEADERS))
        first = self._replace(columns=[column[:MAX_HTML_CLASSES] for column in self.columns])
        body = table_rows(islice(first.classes(), MAX_HTML_CLASSES))
        if len(self.names) > MAX_HTML_CLASSES:
            body += f'<tr><td colspan="5">and {len(self.names) - MAX_HTML_CLASSES:,} more classes</td></tr>'
        return (
            f'<table class="tex2jax_ignore mathjax_ignore"><thead><tr>{head}</tr></thead>'
            f"<tbody>{body}</tbody><tfoot>{table_rows(self.summaries)}</tfoot></table>"
        )


def make_report(
    names: Sequence[Any],
    support: Array,
    score: Callable[[Ratio, str | None], Any],
    averages: Sequence[str],
) -> Report:
    """`score` gives a ratio under an average, and warns as its caller would.

    Among `averages`, "accuracy" is the micro average where that is the same.
    """
    columns = [*(score(ratio, None) for ratio in RATIOS), support]
    summaries: list[Row] = []
    for average in averages:
        name, average = ("accuracy", "micro") if average == "accuracy" else (f"{average} avg", average)
        precision, recall, f1 = (score(ratio, average) for ratio in RATIOS)
        summaries.append((name, precision, recall, f1, support.sum().item()))
    return Report(names, columns, summaries)


class ReportText(str):
    """A report that prints as text and shows as a table in a notebook."""

    html: str

    def _repr_html_(self) -> str:
        return self.html

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return str, (str(self),)
