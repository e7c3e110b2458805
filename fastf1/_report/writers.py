"""Writes JSON and CSV. Labels stay text in each.

Rows are written from columns, a chunk at a time, and a number that repeats in a chunk is spelled once.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, groupby
from typing import Any, TypeAlias

import numpy as np

from .._counts.report import printable
from .._inputs.labels import objects
from .._types import Array

CHUNK_ROWS = 1 << 15

# The pieces of a row: text that every row has, and columns.
_Template: TypeAlias = Sequence[str | Array]


def plain(column: Array) -> list[Any]:
    """Values that JSON holds."""
    if column.dtype.kind in "mM":
        return column.astype(str).tolist()
    values: list[Any] = column.tolist()
    if column.dtype.kind == "f" and not np.isfinite(column).all():
        return [value if math.isfinite(value) else None for value in values]
    if column.dtype.kind == "O" and not set(map(type, values)) <= {str, int, type(None)}:
        return [*map(_plain_object, values)]
    return values


def _plain_object(value: Any) -> Any:
    """Bytes, or a key among missing ones."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return value if value is None or isinstance(value, str | int) else plain(np.array([value]))[0]


def _rows(template: _Template, spell: Callable[[list[Any]], list[str]]) -> Iterator[str]:
    def spelled(column: Array) -> list[str]:
        if column.dtype.kind == "O":
            return spell(plain(column))
        distinct, places = np.unique(column, return_inverse=True)
        return objects(spell(plain(distinct)))[places].tolist()

    row: list[Any] = []
    for is_text, run in groupby(template, lambda piece: isinstance(piece, str)):
        pieces: list[Any] = list(run)
        row += ["".join(pieces)] if is_text else pieces
    columns = {id(piece): piece for piece in row if not isinstance(piece, str)}
    n_rows = len(next(iter(columns.values())))
    for start in range(0, n_rows, CHUNK_ROWS):
        texts = {key: spelled(column[start : start + CHUNK_ROWS]) for key, column in columns.items()}
        pieces = row * min(CHUNK_ROWS, n_rows - start)
        for place, piece in enumerate(row):
            if id(piece) in texts:
                pieces[place :: len(row)] = texts[id(piece)]
        yield "".join(pieces)


class Each:
    """A JSON list with an item for each row of each shape: a column, or nested dicts of columns."""

    def __init__(self, *shapes: Any) -> None:
        self.shapes = shapes


def _json_values(values: list[Any]) -> list[str]:
    return json.dumps(values, separators=("\n", ":"))[1:-1].split("\n")


def _json_pieces(content: Any) -> Iterator[Any]:
    if isinstance(content, Mapping):
        yield "{"
        for place, (name, value) in enumerate(content.items()):
            yield f"{', ' * bool(place)}{json.dumps(name)}: "
            yield from _json_pieces(value)
        yield "}"
    elif isinstance(content, Each):
        templates = ([", ", *_json_pieces(shape)] for shape in content.shapes)
        rows = chain.from_iterable(_rows(template, _json_values) for template in templates)
        yield from chain(["[", next(rows, "").removeprefix(", ")], rows, ["]"])
    elif isinstance(content, list):
        yield "["
        for place, item in enumerate(content):
            yield from chain([", " * bool(place)], _json_pieces(item))
        yield "]"
    elif isinstance(content, np.ndarray):
        yield content
    else:
        yield "null" if isinstance(content, float) and not math.isfinite(content) else json.dumps(content)


def as_json(content: Mapping[str, Any]) -> Iterator[str]:
    return chain(_json_pieces(content), ["\n"])


def _csv_cell(value: Any) -> str:
    """All text is quoted, as a spreadsheet may also split at the semicolons in a label."""
    if value is None or value != value:
        return '""'
    if not isinstance(value, str):
        return str(value)
    text = printable(value).replace('"', '""')
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not re.fullmatch(r"-[0-9.]+", text)
    return f'"\'{text}"' if is_formula else f'"{text}"'


def csv_lines(*lines: Sequence[Any]) -> Iterator[str]:
    """Where some cells are columns, the lines come once for each row of those."""
    template: list[Any] = []
    for line in lines:
        for cell in line:
            template += [cell if isinstance(cell, np.ndarray) else _csv_cell(cell), ","]
        template[-1] = "\n"
    if all(isinstance(piece, str) for piece in template):
        return iter(["".join(template)])
    return _rows(template, lambda values: [*map(_csv_cell, values)])
