"""CoNLL files: a token a line, in columns split by spaces or tabs, and an empty line between sentences.

Each sentence is a row, and each column a list. The columns are named 1, 2, 3 and so on.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from statistics import mode

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._errors import RowError, brief
from ..._kernels.lines import line_offsets
from ..._tables.arrow import Table, bytes_of, from_numpy, strings, table_of, to_numpy
from .base import Block, Bytes, Reader, Wanted
from .files import File
from .lines import Lines, open_lines, with_line_feeds

_DOCUMENT_START = re.compile(rb"-DOCSTART-(?<![^\n]-DOCSTART-)[^\n]*")
_UP_TO_AN_EMPTY_LINE = re.compile(rb"(?s).*(?:\n[ \t\r]*\n|\r[ \t]*\r\n?)")


class FileReader(Reader):
    def names(self, file: File) -> list[str] | None:
        with open_lines(file) as lines:
            return _names(file, lines) or None

    def place(self, file: File, row: int) -> str:
        return f"Sentence {row} of {file}"

    def blocks(self, file: File, wanted: Wanted) -> Iterator[Block]:
        with open_lines(file) as lines:
            if not (names := _names(file, lines)):
                return
            read = partial(_sentences, len(names), wanted.positions(names, file))

            def cut(text: Bytes) -> int:
                match = _UP_TO_AN_EMPTY_LINE.match(text)
                return len(text) if lines.is_done else match.end() if match else 0

            for data in lines.blocks(cut):
                yield Block(file, lines.progress(), read, data)


def _without_marks(text: Bytes) -> bytes:
    return _DOCUMENT_START.sub(b"", with_line_feeds(text))


def _names(file: File, lines: Lines) -> list[str]:
    """As many as most of the first lines have fields."""
    file.check_is_text(lines.data)
    sample = _without_marks(lines.data[: 1 << 16]).split(b"\n")[:1000]
    width = mode([len(line.split()) for line in sample if line.strip()] or [0])
    return [str(number + 1) for number in range(width)]


def _sentences(width: int, positions: dict[str, int], data: Bytes) -> Table:
    data = _without_marks(data)
    lines = pc.ascii_trim_whitespace(strings(line_offsets(data), data))
    fields = pc.ascii_split_whitespace(lines)
    is_token = np.diff(bytes_of(lines)[0]) > 0
    offsets = to_numpy(fields.offsets)
    firsts, stops = offsets[:-1][is_token], offsets[1:][is_token]
    starts = np.flatnonzero(np.diff(np.flatnonzero(is_token), prepend=-2) > 1)

    def fault(line: int, problem: str) -> RowError:
        return RowError(int(starts.searchsorted(is_token[:line].sum(), "right")) - 1, problem)

    try:
        data.decode()
    except UnicodeDecodeError as error:
        raise fault(data.count(b"\n", 0, error.start), "is not UTF-8 text. Save the file in UTF-8.") from None
    if (is_short := stops - firsts < width).any():
        line = int(np.flatnonzero(is_token)[is_short.argmax()])
        text = brief(lines[line].as_py())
        raise fault(line, f"has the line {text}, where others have {width} columns. Fill it in.")
    bounds = from_numpy(np.append(starts, len(firsts)).astype(np.int32))
    # A word may hold a space, so the columns after it are counted from the end.
    places = (firsts if index == 0 < width - 1 else stops - (width - index) for index in positions.values())
    columns = [pa.ListArray.from_arrays(bounds, fields.values.take(from_numpy(place))) for place in places]
    return table_of(dict(zip(positions, columns, strict=True)))
