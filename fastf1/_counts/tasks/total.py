"""What a task gives for a batch, and how those add up."""

from __future__ import annotations

from collections.abc import Iterable, Set
from typing import Any, NamedTuple

from ..._tables.checks import Layout


class Seen(NamedTuple):
    """What the checks of labels need, where the counts do not keep it."""

    true: Set[Any] = frozenset()
    predicted: Set[Any] = frozenset()
    layout: Layout = Layout.NONE


class Total(NamedTuple):
    """The counts of some rows, before their labels are typed and checked."""

    counts: Any = None  # anything that adds up with +
    form: str | None = None  # what the rows were found to hold, such as "3 scores"; all must agree
    seen: Seen = Seen()
    n_dropped: int = 0  # rows whose true label stands for a missing value

    @classmethod
    def of(cls, parts: Iterable[Total]) -> Total:
        counts, form, n_dropped = None, None, 0
        true, predicted, layout = set[Any](), set[Any](), Layout.NONE
        for part in parts:
            if part.form and part.form != (form := form or part.form):
                raise ValueError(
                    f"Some rows look like {form}, and others like {part.form}. Write all of them in one way."
                )
            if part.counts is not None:
                counts = part.counts if counts is None else counts + part.counts
            true |= part.seen.true
            predicted |= part.seen.predicted
            layout |= part.seen.layout
            n_dropped += part.n_dropped
        return cls(counts, form, Seen(true, predicted, layout), n_dropped)
