"""Evaluation: a report and the verdict of its gates."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from .._counts.charts import Confusions, Curve
from .._metrics.options import check_choice
from .._pickling import PickledByName
from . import exports
from .outputs import PAGES, PICTURES, output_path, write_together
from .sentences import failure
from .summary import Drawings, Limits, Measure, Requirement, Summary, Table, Verdict

_RECORDS: dict[str, type] = {
    record.__name__: record
    for record in (Confusions, Curve, Drawings, Limits, Measure, Requirement, Summary, Table, Verdict)
}
# How our own exports start. Any other file with such a name may be somebody's data.
_EXPORTS = {".json": b'{"n_samples": ', ".csv": b'"scope","label","metric","value"'}


class Evaluation(PickledByName):
    """What `evaluate` returns: a report, and whether its requirements are met.

    It prints as the command's text, shows as a page in a notebook, and pickles. It holds no row.

    Examples
    --------
    >>> counts = fastf1.Counts().update(["cat", "hen", "hen"], ["cat", "hen", "cat"])
    >>> fastf1.evaluate(counts, require="accuracy>=0.6")
    <Evaluation of 3 samples: passed>
    """

    _summary: Summary
    _draw: Callable[[], Drawings] | None

    def __init__(self) -> None:
        raise TypeError("An Evaluation comes from fastf1.evaluate or fastf1.evaluate_tables.")

    @classmethod
    def _of(cls, summary: Summary, draw: Callable[[], Drawings] | None) -> Evaluation:
        evaluation = cls.__new__(cls)
        evaluation._summary, evaluation._draw = summary, draw
        return evaluation

    def _drawn(self) -> Summary:
        """Curves take a sweep over every score, so they wait until a page or a picture needs them."""
        if draw := self._draw:
            self._summary.drawings, self._draw = draw(), None
        return self._summary

    @property
    def passed(self) -> bool:
        """Whether every requirement is met. The command then exits with 0.

        >>> fastf1.evaluate(fastf1.Counts().update([0, 1, 1], [0, 1, 0]), require="recall>=0.9").passed
        False
        """
        return self._summary.passed

    @property
    def failures(self) -> list[str]:
        """A sentence on each requirement that is not met.

        >>> fastf1.evaluate(fastf1.Counts().update([0, 1, 1], [0, 1, 0]), require="recall>=0.9").failures
        ['recall>=0.9: it is 0.5.']
        """
        summary = self._summary
        return [failure(verdict, summary) for verdict in summary.verdicts if not verdict.is_met]

    def to_dict(self) -> dict[str, Any]:
        """The command's JSON, in which an undefined score is None.

        Returns
        -------
        dict

        Examples
        --------
        >>> fastf1.evaluate(fastf1.Counts().update([0, 1, 1], [0, 1, 0])).to_dict()["metrics"]["recall"]
        0.5
        """
        import json

        return dict(json.loads("".join(self.render("json"))))

    def to_columns(self) -> dict[str, Any]:
        """A table that pandas, Polars and Arrow take, with a row for each metric of each scope.

        Returns
        -------
        dict of columns
            "scope" ("all", "class" or "group"), "label" (as text), "by_" and each group column, "metric",
            "value", "n_samples" and "support". Intervals add "low", "high" and "trusted", a baseline adds
            "baseline" and "change", and a paired comparison adds "change_low", "change_high",
            "change_trusted" and "p_value". A number that a row lacks is NaN.

        Examples
        --------
        >>> columns = fastf1.evaluate(fastf1.Counts().update([0, 1, 1, 1], [0, 1, 1, 0])).to_columns()
        >>> columns["scope"][0], columns["metric"][0], float(columns["value"][0])
        ('all', 'accuracy', 0.75)
        """
        return exports.summary_as_columns(self._summary)

    def to_flat_dict(self) -> dict[str, float]:
        """Each number under a name that MLflow's `log_metrics` accepts. Undefined ones are left out.

        Returns
        -------
        dict
            With names such as "precision_at_1", "f1_macro_change", "class.cat.recall" and
            "group.country.de.f1". A label with other characters than letters, digits, _ and - has them
            replaced, and gets a checksum that keeps it apart.

        Examples
        --------
        >>> counts = fastf1.RankCounts(k=1).update([["a"], ["b"]], [["a"], ["a"]])
        >>> fastf1.evaluate(counts).to_flat_dict()["precision_at_1"]
        0.5
        """
        return exports.summary_as_flat_dict(self._summary)

    def render(self, format: str = "text") -> Iterator[str]:
        """The report in pieces, so that one of millions of groups need not be held whole.

        Parameters
        ----------
        format : {"text", "json", "csv", "html", "md"}, default "text"

        Returns
        -------
        iterator of str

        Examples
        --------
        >>> "".join(fastf1.evaluate(fastf1.Counts().update([0, 1], [0, 1])).render("md")).splitlines()[0]
        '# Model evaluation'
        """
        check_choice("format", format, ("text", "json", "csv", "html", "md"))
        if format == "html":
            from .page import summary_as_html

            return summary_as_html(self._drawn())
        if format == "md":
            from .markdown import summary_as_markdown

            return summary_as_markdown(self._drawn())
        if format == "text":
            from .text import summary_as_text

            return summary_as_text(self._summary)
        return (exports.summary_as_json if format == "json" else exports.summary_as_csv)(self._summary)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the report, whole or not at all, in the format that the name ends in.

        Parameters
        ----------
        path : str or path
            A page (.html or .md), a picture (.png, .svg or .pdf), or .json or .csv. A .json or .csv file
            that exists already must be a report or be empty.

        Examples
        --------
        >>> fastf1.evaluate(fastf1.Counts().update([0, 1], [0, 1])).save("page.html")
        """
        target = output_path("path", path, (*PAGES, *PICTURES, *_EXPORTS))
        if (start := _EXPORTS.get(target.suffix.lower())) and target.is_file():
            with target.open("rb") as file:
                if file.read(len(start)) not in (start, b""):
                    raise ValueError(
                        f"{str(target)!r} is no report, so it is not replaced. Write to another."
                    )
        write_together({target: self._content(target)})

    def _content(self, path: Path) -> Iterable[bytes]:
        kind = path.suffix.lower()
        if kind in PICTURES:
            from .picture import summary_as_picture

            return [summary_as_picture(self._drawn(), kind[1:])]
        return (piece.encode(errors="backslashreplace") for piece in self.render(kind[1:]))

    def __str__(self) -> str:
        return "".join(self.render()).removesuffix("\n")

    def __repr__(self) -> str:
        summary = self._summary
        status = f": {'passed' if self.passed else 'failed'}" if summary.verdicts else ""
        return f"<Evaluation of {summary.n_samples:,} {summary.unit}{status}>"

    def _repr_html_(self) -> str:
        from .page import summary_as_fragment

        return summary_as_fragment(self._drawn())

    def __getstate__(self) -> Any:
        return _packed(self._drawn())

    def __setstate__(self, state: Any) -> None:
        self._summary, self._draw = _unpacked(state), None


def _packed(value: Any) -> Any:
    """Records as tuples of a name and fields, so that a pickle names no private class."""
    if dataclasses.is_dataclass(value):
        return type(value).__name__, _packed(vars(value))
    if isinstance(value, dict):
        return {key: _packed(item) for key, item in value.items()}
    return [*map(_packed, value)] if isinstance(value, list | tuple) else value


def _unpacked(value: Any) -> Any:
    if isinstance(value, tuple):
        return _RECORDS[value[0]](**_unpacked(value[1]))
    if isinstance(value, dict):
        return {key: _unpacked(item) for key, item in value.items()}
    return [*map(_unpacked, value)] if isinstance(value, list) else value
