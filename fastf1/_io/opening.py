"""Opens what the user passed, files or a frame, as a source of batches."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from .._errors import require, warn
from .._inputs.containers import is_instance
from .._progress import Progress
from .._tables.request import Request
from .._types import Data
from .frames import Frame

if TYPE_CHECKING:
    from .source import Source

AnySource: TypeAlias = "Frame | Source"


def is_paths(table: Data) -> bool:
    return all(isinstance(path, str | os.PathLike) for path in _as_list(table))


def _as_list(table: Data) -> Sequence[Any]:
    return table if isinstance(table, list | tuple) else [table]


def open_sources(tables: Sequence[Data], request: Request, work: Progress) -> list[AnySource]:
    """`tables` is one table with both sides, or the truth and then each model."""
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
    frames = {at: table for at, table in enumerate(tables) if is_instance(table, "pandas", "DataFrame")}
    indexes = [frame.index for frame in frames.values()]
    for index in () if request.ids else indexes[1:]:
        if not index.equals(indexes[0]) and len(index) == len(indexes[0]) and index.isin(indexes[0]).all():
            warn(
                "The rows are paired by position, but the frames have the same index in different orders. To "
                "pair them by it, give it a name and pass that as on=."
            )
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

        hints = [*request.ids, *labels, *request.keys, *request.chosen_columns]
        return Source(
            _as_list(table),
            hints,
            header=request.header,
            bare=bare,
            conll=request.reads_sentences,
            reread=bool(request.ids),
            progress=work,
        )
    is_column = (
        hasattr(table, "shape")
        and not hasattr(table, "columns")
        and not getattr(getattr(table, "dtype", None), "names", None)
    )
    return open_frame({bare: table} if bare and is_column else table, request, title)


def open_frame(table: Data, request: Request, title: str = "The table", place: str = "") -> Frame:
    if not (request.apart or request.reads_lists):
        return Frame(table, title, place)
    require("pyarrow", "cli")
    from .arrow_frames import ArrowFrame

    return ArrowFrame(table, title, place or (f" of {title.lower()}" if request.apart else ""))
