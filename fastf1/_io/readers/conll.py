"""CoNLL files: a token a line, in columns split by spaces or tabs, and an empty line between sentences.

Each sentence is a row, and each column a list. Without a header, the columns are named 1, 2, 3 and so on.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from statistics import mode
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._errors import RowError, brief
from ..._kernels.lines import line_offsets
from ..._tables.arrow import ArrowColumn, Table, bytes_of, from_numpy, strings, table_of, to_numpy
from ..._tables.columns import Wanted, plain_name
from .base import Block, Reader, positions_of
from .files import Bytes, File
from .lines import Lines, open_lines, with_line_feeds

_DOCUMENT_START = re.compile(rb"-DOCSTART-(?<![^\n]-DOCSTART-)[^\n]*")
_HASH_LINE = re.compile(rb"#(?<![^\n]#)(?=[#\s]|[\w:.-]+ ?=|id\s)[^\n]*\n?")  # but for plain hashtags
_METADATA = re.compile(rb"#+[ \t]*(?:[\w:.-]+ ?=|id\s)")
_TAG = re.compile(rb"O|_|[BIELSUM](?:-.+)?")
_UP_TO_AN_EMPTY_LINE = re.compile(rb"(?s).*(?:\n[ \t\r]*\n|\r[ \t]*\r\n?)")


class _Layout(NamedTuple):
    names: list[str]
    header: bytes = b""

    @property
    def has_tabs(self) -> bool:
        """Whether tabs alone split the columns, so that a field may be empty or hold spaces."""
        return b"\t" in self.header


class FileReader(Reader):
    def names(self, file: File) -> list[str] | None:
        with open_lines(file) as lines:
            return self._layout(file, lines).names or None

    def place(self, file: File, row: int) -> str:
        return f"Sentence {row} of {file}"

    def blocks(self, file: File, wanted: Wanted) -> Iterator[Block]:
        with open_lines(file) as lines:
            if not (layout := self._layout(file, lines)).names:
                return
            read = partial(_sentences, layout, positions_of(wanted, layout.names, file), wanted)

            def cut(text: Bytes) -> int:
                match = _UP_TO_AN_EMPTY_LINE.match(text)
                return len(text) if lines.is_done else match.end() if match else 0

            for data in lines.blocks(cut):
                yield Block(file, lines.progress(), read, data)

    def _layout(self, file: File, lines: Lines) -> _Layout:
        """A first line that names a wanted column is a header. Otherwise most lines give the width."""
        file.check_is_text(lines.data)
        head = _without_marks(lines.data[: 1 << 16]).split(b"\n")
        tokens = (line for line in head if line.strip() and not line.startswith(b"#"))
        sample = list(islice(tokens, 1000)) or [line for line in head if line.strip()]
        if not sample:
            return _Layout([])
        first = sample[0].rstrip()
        names = first.decode(errors="replace").split("\t" if b"\t" in first else None)
        hints = {plain_name(hint) for hint in self.options.hints if not hint.isdecimal()}
        if self.options.header and not hints.isdisjoint(map(plain_name, names)):
            return _Layout(names, first)
        return _Layout([str(number + 1) for number in range(mode(len(line.split()) for line in sample))])


def _without_marks(text: Bytes) -> bytes:
    return _DOCUMENT_START.sub(b"", with_line_feeds(text))


def _is_comment(line: bytes, width: int) -> bool:
    """A token may be # or a hashtag too, but its line has the others' width, or at least ends with a tag."""
    fields = line.split()
    has_tag, is_metadata = bool(_TAG.fullmatch(fields[-1])), bool(_METADATA.match(line))
    if len(fields) == width:
        return is_metadata and not has_tag
    return is_metadata or (not fields[0].strip(b"#") and not has_tag)


def _tokens_only(data: Bytes, layout: _Layout) -> bytes:
    text = _without_marks(data)
    if layout.header:
        header = re.escape(layout.header)
        text = re.sub(rb"%s(?<![^\n]%s)[ \t]*\n" % (header, header), b"\n", text)
    return _HASH_LINE.sub(lambda line: b"" if _is_comment(line[0], len(layout.names)) else line[0], text)


def _sentences(layout: _Layout, positions: dict[str, int], wanted: Wanted, data: Bytes) -> Table:
    data, width = _tokens_only(data, layout), len(layout.names)
    lines = strings(line_offsets(data), data)
    lines = pc.ascii_rtrim_whitespace(lines) if layout.has_tabs else pc.ascii_trim_whitespace(lines)
    fields = pc.split_pattern(lines, "\t") if layout.has_tabs else pc.ascii_split_whitespace(lines)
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
    tags = [index for name, index in positions.items() if name not in wanted.spare]
    if (is_short := stops - firsts < (max(tags) + 1 if layout.has_tabs else width)).any():
        line = int(np.flatnonzero(is_token)[is_short.argmax()])
        text = brief(lines[line].as_py())
        raise fault(line, f"has the line {text}, where others have {width} columns. Fill it in.")
    bounds = from_numpy(np.append(starts, len(firsts)).astype(np.int32))
    columns = {}
    for name, index in positions.items():
        if layout.has_tabs or index == 0 < width - 1:
            places = np.minimum(firsts + index, stops - 1)
        else:  # a word may hold a space, so the columns after it are counted from the end
            places = stops - (width - index)
        values = fields.values.take(from_numpy(places))
        columns[name] = pa.ListArray.from_arrays(bounds, _with_o(values) if name in wanted.labels else values)
    return table_of(columns)


def _with_o(tags: ArrowColumn) -> ArrowColumn:
    """CoNLL writes _ for a field that holds nothing, which for a tag is O."""
    offsets, text = bytes_of(tags)
    ones = offsets[:-1][np.diff(offsets) == 1]
    if not len(blanks := ones[text[ones] == ord("_")]):
        return tags
    text = text.copy()
    text[blanks] = ord("O")
    return strings(offsets, text)
