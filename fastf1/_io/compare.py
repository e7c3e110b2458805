"""Counts two models whose predictions lie in tables, through the same path as `count`."""

from collections.abc import Iterator, Sequence
from typing import Any

from .._counts.tasks.pairing import Pair, Pairing
from .._counts.tasks.total import Total
from .._progress import progress
from .._tables.request import Request
from .._types import Data
from .opening import open_sources
from .rows import is_distributed, over_rows, with_tables_read
from .tasks import task_for


def count_pair(
    tables: Sequence[Data],
    request: Request,
    by: Sequence[str],
    cluster: str | None,
    has_intervals: bool,
    finder: Any = None,
) -> Pair:
    """`tables` are the truth and each model's predictions. A MistakeFinder keeps B's wrong rows."""
    if is_distributed(tables):
        raise ValueError(
            "A comparison pairs the rows in one process, so it takes no Dask or Spark table. Pass the files "
            "that hold them. Or `count` each model there, and `evaluate` B with A as its `baseline=`, which "
            "gives the changes and gates without their intervals."
        )
    unit = cluster or request.weight  # without clusters, only rows of one weight are alike
    request = with_tables_read(request).replace(
        by=list(dict.fromkeys([*by, *([unit] if unit else [])])) or None, shows_rows=finder is not None
    )
    with progress("Counting") as work:
        sources = open_sources(tables, request, work)
        task, load = task_for(request, sources), request.count_type.load_pairing
        pairing = (load() if load else Pairing)(task, by, cluster, has_intervals)
        totals = (finder.over_rows if finder else over_rows)(task, sources, pairing.count, _add_up)
        if not totals or totals[0].counts is None:
            raise ValueError("There are no rows to compare.")
        pair = pairing.finish(totals)
    return pair._replace(counts=[counts._with_context(**request.context) for counts in pair.counts])


def _add_up(parts: Iterator[list[Total]]) -> list[Total]:
    totals = next(parts, [])
    for part in parts:
        totals = [Total.of(alike) for alike in zip(totals, part, strict=False)]
    return totals
