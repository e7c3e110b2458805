"""What a task gives for a batch, and how those add up."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from ..._engine.records import add_part
from ..._tables.checks import Labels, Layout


class Total(NamedTuple):
    """The counts of some rows, before their labels are typed and checked."""

    counts: Any = None  # anything that adds up with +
    form: str | None = None  # what the rows were found to hold, such as "3 scores"; all must agree
    labels: Labels | None = None  # as text, for the checks, where the counts do not keep them as typed
    layout: Layout = Layout.NONE
    n_dropped: int = 0  # rows whose true label stands for a missing value
    advice: str = "Write all of them in one way."  # where the forms differ

    @classmethod
    def of(cls, parts: Iterable[Total]) -> Total:
        counts, form, labels, layout, n_dropped = None, None, list[Labels](), Layout.NONE, 0
        advice = cls._field_defaults["advice"]
        for part in parts:
            advice = part.advice if part.form else advice
            if part.form and part.form != (form := form or part.form):
                raise ValueError(f"Some rows look like {form}, and others like {part.form}. {advice}")
            if part.counts is not None:
                counts = part.counts if counts is None else counts + part.counts
            if part.labels is not None:
                labels = add_part(labels, part.labels, Labels.union)
            layout |= part.layout
            n_dropped += part.n_dropped
        return cls(counts, form, Labels.union(labels) if labels else None, layout, n_dropped, advice)
