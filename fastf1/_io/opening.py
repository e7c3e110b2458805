"""Opens what the user passed, files or a frame, as a source of batches."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from .._errors import require
from .._inputs.alignment import check_row_order, is_reordered
from .._inputs.containers import is_instance
from .._progress import Progress
from .._tables.columns import matching_columns
from .._tables.request import Request
from .._types import Data
from .frames import Frame, known_names

if TYPE_CHECKING:
    from .source import Source

AnySource: TypeAlias = "Frame | Source"


def is_paths(table: Data) -> bool:
    return all(isinstance(path, str | os.PathLike) for path in _as_list(table))


def _as_list(table: Data) -> Sequence[Any]:
    return table if isinstance(table, list | tuple) else [table]


def open_sources(tables: Sequence[Data], request: Request, work: Progress) -> list[AnySource]:
    """`tables` is one table with both sides, or the truth and then each model."""
    for table in () if request.by_position else tables:
        if isinstance(table, Mapping):
            check_row_order(**{str(name): column for name, column in table.items()})
    if not request.apart:
        return [open_source(tables[0], request, [request.true, request.pred], "The table", work)]
    truth, *models = _with_indexes(tables, request)
    titles = ["The table"] if len(models) == 1 else [f"The table of model {name}" for name in "ab"]
    return [
        open_source(truth, request, [request.true], "The truth", work),
        *(
            open_source(model, request, [request.pred], title, work)
            for model, title in zip(models, titles, strict=True)
        ),
    ]


def _with_indexes(tables: Sequence[Data], request: Request) -> list[Data]:
    """pandas may keep the ids in an index, which `on` can name and which pairing by position would ignore."""
    indexes = [table.index for table in tables if is_instance(table, "pandas", "DataFrame", "Series")]
    for index in () if request.ids or request.by_position else indexes[1:]:
        if is_reordered(index, indexes[0]):
            raise ValueError(
                "The frames have the same index in different orders. To pair rows by it, name it and pass "
                "that as `on=`. Otherwise pass `by_position=True`."
            )
    frames = {at: table for at, table in enumerate(tables) if is_instance(table, "pandas", "DataFrame")}
    for at, table in enumerate(tables if request.ids else ()):
        if is_instance(table, "pandas", "Series"):
            frames[at] = table.to_frame(request.pred if at else request.true)
    for at, frame in frames.items():
        if levels := [
            name for name in request.ids if name in frame.index.names and name not in frame.columns
        ]:
            frames[at] = frame.reset_index(levels)
    return [frames.get(at, table) for at, table in enumerate(tables)]


def open_source(table: Data, request: Request, labels: list[str], title: str, work: Progress) -> AnySource:
    bare = labels[0] if request.apart and not request.ids else None
    if is_paths(table):
        require("pyarrow", "cli")
        from .source import Source

        hints = [
            *request.ids,
            *labels,
            *request.keys,
            *request.chosen_columns,
            *filter(None, [request.score]),
        ]
        return Source(
            _as_list(table),
            hints,
            header=request.header,
            bare=bare,
            conll=request.reads_sentences,
            reread=bool(request.ids),
            exact_labels=request.exact_labels,
            progress=work,
        )
    is_column = (
        hasattr(table, "shape")
        and not hasattr(table, "columns")
        and not getattr(getattr(table, "dtype", None), "names", None)
    )
    return open_frame({bare: table} if bare and is_column else table, request, title)


def open_frame(table: Data, request: Request, title: str = "The table", place: str = "") -> Frame:
    has_gaps = request.missing_as is not None or request.extra == "drop"
    needs_arrow = request.apart or request.count_type.reads_lists or request.shows_rows or has_gaps
    if not (needs_arrow or _may_name_fields(table, request)):
        return Frame(table, title, place)
    require("pyarrow", "cli")
    from .arrow_frames import ArrowFrame

    return ArrowFrame(table, title, place or (f" of {title.lower()}" if request.apart else ""))


def _may_name_fields(table: Data, request: Request) -> bool:
    """Whether a name such as doc.label is not plainly that of a column."""
    names = [request.true, request.pred, request.weight or "", *request.keys]
    if not (dotted := [name for name in names if "." in name]):
        return False
    known = known_names(table)
    return known is None or not all(matching_columns(known, name) for name in dotted)
