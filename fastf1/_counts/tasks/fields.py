"""Finds the columns of a table that play each role."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from ..._errors import listing
from ..._tables.columns import matching_columns, plain_name
from ..._tables.request import Request
from ..._types import Data


class Schema(Protocol):
    """What a task may ask of a table before its rows are read."""

    title: str
    is_files: bool

    @property
    def names(self) -> Sequence[Any]: ...

    def has(self, name: str) -> bool: ...

    def is_text(self, name: str) -> bool:
        """Whether a column comes as text that has yet to get its type."""

    def is_bfloat16(self, name: str) -> bool: ...

    def sparse_width(self, name: str) -> int | None:
        """The number of labels, if a column is the rows of a sparse matrix."""


def _unchanged(column: Data) -> Data:
    return column


class Field(NamedTuple):
    """The columns of a source that play one role, and what makes one column of them."""

    columns: list[str]
    decode: Callable[..., Data] = _unchanged
    is_number: bool = False
    is_optional: bool = False  # an empty cell is no fault
    is_spare: bool = False  # nor is a file without the column


def free_columns(source: Schema, request: Request) -> list[str]:
    """Those that no option gives another role."""
    names = [str(name) for name in source.names]
    taken = [*request.ids, *request.keys, *filter(None, [request.weight, request.score])]
    used = {index for name in taken for index in matching_columns(names, name)}
    return [name for index, name in enumerate(names) if index not in used and name.strip()]


def starred_columns(source: Any, side: str, request: Request) -> dict[str, str] | None:
    """For a name such as "p_*", each class that the star stands for, and its column. None for other names."""
    name: str = getattr(request, side)
    if name.count("*") != 1 or source.has(name):
        return None

    def matching(name: str) -> dict[str, str]:
        pattern = re.compile("(.+)".join(map(re.escape, name.strip().split("*"))), re.IGNORECASE | re.DOTALL)
        matches = ((pattern.fullmatch(column.strip()), column) for column in free_columns(source, request))
        return {column: match[pattern.groups] for match, column in matches if match}

    # A column that fits both sides belongs to the one that spells more of it out.
    other: str = request.true if side == "pred" else request.pred
    taken = matching(other) if "*" not in other or len(other) > len(name) else {}
    columns = [(label, column) for column, label in matching(name).items() if column not in taken]
    if not columns:
        raise ValueError(
            f"{source.title} has no column like {name!r}. Its columns are: {listing(source.names, 40)}."
        )
    if len(dict(columns)) < len(columns):
        raise ValueError(f"{source.title} has two columns like {name!r} for one class. Rename one.")
    if source.is_files and (prefix := plain_name(name.partition("*")[0])) and not request.label_columns:
        source.refuse_later_columns(prefix)
    return dict(columns)


def column_of(source: Schema, side: str, request: Request) -> str:
    """The column of the side "true" or "pred". Without a header, it need not be named."""
    name: str = getattr(request, side)
    if not source.is_files or source.has(name):
        return name
    free, may_be_unnamed = free_columns(source, request), request.reads_sentences or not request.header
    if not (may_be_unnamed and side not in request.given and all(map(str.isdecimal, free))):
        hints = {
            "scores": " For one column of scores a class, pass `scores=True`." * ("*" in name),
            "multilabel": " If each label has a column, pass `multilabel=True`.",
            "header": " If the first line is a row, pass `header=False`.",
            "truth": " For files of one label a line, name the true one with `truth=`."
            * (len(source.names) == 1),
        }
        raise ValueError(
            f"{source.title} has no column {name!r}. Its columns are: {listing(source.names, 40) or 'none'}. "
            f"Name the column with `{side}=`."
            + "".join(hint for option, hint in hints.items() if option not in request.given)
        )
    if request.apart and free:
        return free[-1]
    if len(free) == 2 or (request.reads_sentences and len(free) > 2):
        return free[-2 if side == "true" else -1]
    raise ValueError(
        f"{source.title} has the columns {listing(source.names, 40)}. Say which hold the labels, with "
        "`true=` and `pred=`."
    )


def holder_of(sources: Sequence[Schema], name: str, request: Request) -> int:
    """Keys and weights come from the truth if it has them, and otherwise from the first model."""
    if len(sources) == 1 or sources[0].has(name):
        return 0
    if request.missing_as is not None and request.ids:
        raise ValueError(f"With `missing_as=`, the column {name!r} must be in {sources[0].title}.")
    return 1
