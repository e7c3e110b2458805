"""CSV, TSV and one label a line. PyArrow parses each block, and every value stays text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from ..._errors import RowError, brief
from ..._kernels.lines import line_offsets
from ..._kernels.text import Vocabulary
from ..._tables.arrow import Table, bytes_of, table_of, unchunked
from ..._tables.columns import Wanted
from ..._tables.gaps import find_gaps
from .base import Block, Options, Reader, positions_of
from .dialect import Dialect
from .files import Bytes, File
from .header import NO_SEPARATOR, Layout, find_layout
from .lines import MAX_RECORD_BYTES, SAMPLE_BYTES, Lines, open_lines
from .quoting import Quoting, as_standard, complete_rows
from .strays import SPACE, check_no_totals, noting_gaps, without_header
from .values import checked, repeated


class FileReader(Reader):
    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._last: Layout | None = None
        self._headless: set[File] = set()
        self._dialect = Dialect(options)

    def _layout(self, file: File, lines: Lines) -> Layout | None:
        """Parts of one table start alike, and finding a header takes longer than reading a small part."""
        last = self._last
        if not (last and last.top.endswith((b"\n", b"\r")) and lines.data.startswith(last.top)):
            self._last = find_layout(file, lines.data, self.options)
        return self._last

    def names(self, file: File) -> list[str] | None:
        with open_lines(file) as lines:
            layout = self._layout(file, lines)
        return None if layout is None else layout.names

    def place(self, file: File, row: int) -> str:
        return super().place(file, row) + ("" if file in self._headless else " (not counting the header)")

    def blocks(self, file: File, wanted: Wanted) -> Iterator[Block]:
        with open_lines(file) as lines:
            if (layout := self._layout(file, lines)) is None:
                return
            del lines.data[: len(layout.top)]
            parser = _Parser(layout, positions_of(wanted, layout.names, file), wanted, "none")
            blocks = self._blocks(file, lines, parser)
            if not layout.has_header:
                self._headless.add(file)
            if layout.separator == NO_SEPARATOR and not layout.has_header:  # one label a line
                blocks = without_header(file, blocks) if self.options.header else blocks
                blocks = blocks if parser.keeps_empty_rows else noting_gaps(blocks, self.options.with_gaps)
            yield from blocks

    def _blocks(self, file: File, lines: Lines, parser: _Parser) -> Iterator[Block]:
        separator, width = parser.layout.separator.encode(), len(parser.layout.names)
        quoting: Quoting | None = "none"

        def cut(text: Bytes) -> int:
            nonlocal quoting
            end, quoting = complete_rows(text, separator, width, lines.is_done, self._dialect.has_escapes)
            if quoting == "escaped" and file.is_pipe:
                self._dialect.note_escapes(file)
            if end or not (lines.is_done or len(text) > MAX_RECORD_BYTES // 2):
                return end
            # Without its quotes, a TSV file's fault is a line of another length, which the parser reports.
            quoting = "literal" if separator == b"\t" else None
            return len(text)

        labels = [index for name, index in parser.positions.items() if name in parser.wanted.labels]
        is_first, tail = True, b""
        for data in lines.blocks(cut):
            is_entire_file = is_first and lines.is_done and not lines.data
            read = _refuse_quotes if quoting is None else replace(parser, quoting=quoting)
            is_first, tail = False, (tail + data[-SAMPLE_BYTES:])[-SAMPLE_BYTES:]
            yield Block(file, lines.progress(), read, data, is_entire_file)
        if not self.options.exact_labels:
            check_no_totals(file, tail, separator, labels)


def _refuse_quotes(data: Bytes) -> Table:
    line = data[:200].decode(errors="replace").splitlines()[0]
    raise RowError(
        0, f"has a quote that is not closed where its field ends: {brief(line)}. Double it, or close it."
    )


@dataclass(frozen=True)
class _Parser:
    """Turns complete rows into a batch. Equal parsers can read their blocks as one."""

    layout: Layout
    positions: dict[str, int]
    wanted: Wanted
    quoting: Quoting

    @property
    def keeps_empty_rows(self) -> bool:
        """In a file of labels alone, which may be empty, nothing else would show such a sample."""
        may_be_empty = self.wanted.optional & self.wanted.labels
        return len({self.positions.get(name) for name in may_be_empty} - {None}) == len(self.layout.names)

    def __call__(self, data: Bytes) -> Table:
        data = as_standard(data, self.layout.separator.encode(), self.quoting)
        with suppress(pa.ArrowInvalid, RowError):
            batch = self._of_distinct_lines(data) if _has_few_distinct_lines(data) else None
            batch = self._checked(self._parse(data)) if batch is None else batch
            if not (self._may_have_empty_rows(batch) and self._empty_row.search(data)):
                return batch
        return self._of_untidy_rows(data)

    def _may_have_empty_rows(self, batch: Table) -> bool:
        """Where some column must be filled, they have failed its check."""
        if self.keeps_empty_rows or not self.positions.keys() <= self.wanted.optional:
            return False
        return all(find_gaps(column, is_text=True) is not None for column in batch.columns)

    @property
    def _empty_row(self) -> re.Pattern[bytes]:
        separator = re.escape(self.layout.separator.encode())
        return re.compile(rb'(?<![^\r\n])(?:%s|%s|"")+(?=[\r\n])' % (SPACE, separator))

    def _of_untidy_rows(self, data: Bytes) -> Table:
        """Reads a block that has failed: skips rows such as ",,", and words the first real fault."""
        if not self.keeps_empty_rows:
            data = self._empty_row.sub(b"", data)
        try:
            data.decode()
        except UnicodeDecodeError as error:
            row = len(re.findall(rb"[^\r\n][\r\n]", data[: error.start]))
            raise RowError(row, "is not UTF-8 text. Save the file in UTF-8.") from None
        batch, ragged = self._with_ragged_rows(data)
        shortened = {
            text.encode(): text[: expected - found].encode()
            for expected, found, _, text in ragged
            if found > expected and text.endswith(self.layout.separator * (found - expected))
        }
        if shortened:  # rows that only end with spare separators
            data = re.sub(rb"[^\r\n]+", lambda line: shortened.get(bytes(line[0]), line[0]), data)
            batch, ragged = self._with_ragged_rows(data)
        batch = self._checked(batch.slice(0, ragged[0].number - 1) if ragged else batch)
        if ragged:
            expected, found, _, text = ragged[0]
            raise RowError(
                batch.num_rows,
                f"has {found} field{'s' * (found > 1)} where the first line has {expected}: {brief(text)}. "
                "Mend that row.",
            )
        return batch

    def _with_ragged_rows(self, data: Bytes) -> tuple[Table, list[Any]]:
        """The rows that have the header's length, and the others."""
        ragged = []

        def note(row: Any) -> str:
            ragged.append(row)
            return "skip"

        return self._parse(data, note), ragged

    def _of_distinct_lines(self, data: Bytes) -> Table | None:
        """Parses each distinct line once. That gives nothing if some line is not exactly one row."""
        text, vocabulary = np.frombuffer(data, np.uint8), Vocabulary()
        offsets = line_offsets(data)
        codes = vocabulary.encode_offsets(offsets, text)
        distinct = b"".join(vocabulary.decode(np.arange(len(vocabulary)), True))
        if offsets[-1] < len(text) or distinct.count(b"\r") > distinct.count(b"\r\n"):
            return None
        rows = self._checked(self._parse(distinct))
        if rows.num_rows < len(vocabulary):
            return None
        return table_of({name: repeated(unchunked(rows[name]), codes) for name in self.positions})

    def _parse(self, data: Bytes, on_ragged_row: Any = None) -> Table:
        names = [str(index) for index in range(len(self.layout.names))]
        chosen = [names[index] for index in self.positions.values()]
        is_quoted = self.quoting not in ("none", "literal")
        batch = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
            csv.ParseOptions(
                delimiter=self.layout.separator,
                quote_char=is_quoted and '"',
                newlines_in_values=is_quoted,
                ignore_empty_lines=len(names) > 1 or not self.keeps_empty_rows,
                invalid_row_handler=on_ragged_row,
            ),
            csv.ConvertOptions(
                check_utf8=not data.isascii(),
                column_types=dict.fromkeys(chosen, pa.string()),
                include_columns=list(dict.fromkeys(chosen)),
            ),
        )
        columns = [_unquoted(batch[name]) if self.quoting == "literal" else batch[name] for name in chosen]
        if self.layout.is_padded:
            import pyarrow.compute as pc

            columns = [pc.ascii_ltrim(column, " ") for column in columns]
        return table_of(dict(zip(self.positions, columns, strict=True)))

    def _checked(self, batch: Table) -> Table:
        if self.layout.has_header and batch.num_rows and (row := self._repeated_header(batch)) is not None:
            checked(batch.slice(0, row), self.wanted, is_text=True)
            raise RowError(row, "repeats the header. Remove it, or pass the files one by one.")
        return checked(batch, self.wanted, is_text=True)

    def _repeated_header(self, batch: Table) -> int | None:
        """Files that were joined with cat have one, perhaps after a byte order mark."""
        names = [self.layout.names[index].lstrip() for index in self.positions.values()][:2]
        columns = [unchunked(column) for column in batch.columns[:2]]
        rows: Any = slice(None)
        for column, name in zip(columns, names, strict=True):
            offsets, text = bytes_of(column)
            for back, byte in enumerate(name.encode()[::-1], 1):
                found = np.flatnonzero(text.take(offsets[1:][rows] - back, mode="clip") == byte)
                rows = found if isinstance(rows, slice) else rows[found]
                if not len(rows):
                    return None
        for row in np.arange(batch.num_rows)[rows].tolist():
            if [column[row].as_py().lstrip(" \ufeff") for column in columns] == names:
                return row
        return None


def _has_few_distinct_lines(data: Bytes) -> bool:
    """A file of labels alone has, and finding equal lines takes a third of the time of parsing them."""
    if len(data) < 8 * SAMPLE_BYTES:
        return False
    sample = bytes(data[:SAMPLE_BYTES]).split(b"\n")
    return 3 * len(set(sample)) < len(sample)


def _unquoted(column: Any) -> Any:
    """Takes the quotes off the values that are quoted as a whole, as R, pandas and Spark write them."""
    if not len(column) or not (bytes_of(unchunked(column))[1] == ord('"')).any():
        return column
    import pyarrow.compute as pc

    inner = pc.utf8_slice_codeunits(column, 1, -1)
    is_doubled = pc.match_substring_regex(column, r'^"([^"]|"")*"$')
    column = pc.if_else(is_doubled, pc.replace_substring(inner, '""', '"'), column)
    is_escaped = pc.and_not(pc.match_substring_regex(column, r'^"([^"\\]|\\.)*"$'), is_doubled)
    if not pc.any(is_escaped).as_py():
        return column
    return pc.if_else(is_escaped, pc.replace_substring_regex(inner, r'\\(["\\])', r"\1"), column)
