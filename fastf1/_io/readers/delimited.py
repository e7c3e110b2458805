"""CSV, TSV and one label a line. PyArrow parses each block, and every value stays text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from ..._errors import RowError, brief, warn
from ..._kernels.lines import line_offsets
from ..._kernels.text import Vocabulary
from ..._tables.arrow import Table, bytes_of, table_of, whole
from ..._tables.numbers import SPACES
from .base import Block, Bytes, Options, Reader, Wanted
from .files import File
from .header import NO_SEPARATOR, Layout, find_layout
from .lines import MOST_RECORD_BYTES, SAMPLE_BYTES, Lines, open_lines, with_line_feeds
from .quoting import Quoting, as_standard, whole_rows
from .values import checked, repeated

_TOTALS = re.compile(rb'(?i)"?((?:grand )?totals?|sum):?"?[,;|\t][-\d.,;|\t" ]*')
_SPACE = b"|".join(space.encode() for space in SPACES if space not in "\r\n")
_HEADER_WORDS = (
    r"(?i)\s*((y|true|gold|pred(icted)?)[ _]?)?(label|class|target|truth|pred(iction)?|true)?s?\s*"
)


class FileReader(Reader):
    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._last: Layout | None = None
        self._headless: set[File] = set()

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
            parser = _Parser(layout, wanted.positions(layout.names, file), wanted, "none")
            blocks = _blocks(file, lines, parser)
            if not layout.has_header:
                self._headless.add(file)
            is_list = layout.separator == NO_SEPARATOR and not (layout.has_header or parser.keeps_empty_lines)
            yield from self._audited(file, blocks) if is_list else blocks

    def _audited(self, file: File, blocks: Iterable[Block]) -> Iterator[Block]:
        """One label a line has no ids to show rows that slipped, nor a name to show a header."""
        first: Bytes | None = None
        is_alone, has_more, are_numbers, after_gap = True, False, True, False
        for block in blocks:
            text = with_line_feeds(block.data)
            if text.strip():
                inner = text.strip() if first is None else b"\n" * (1 + after_gap) + text.rstrip()
                if re.search(rb"\n(?:%s)*\n" % _SPACE, inner):
                    self.options.with_gaps.append(file)
                if first is None:
                    first, _, text = text.lstrip(b"\n").partition(b"\n")
                has_more = has_more or bool(text.strip())
                is_alone = is_alone and b"\n%s\n" % first not in b"\n" + text
                are_numbers = are_numbers and is_alone and not text.translate(None, b"-+.,0123456789eE \n")
            after_gap = b"\n" in text[len(text.rstrip()) :].partition(b"\n")[2] or not block.data.strip()
            if self.options.header and first and has_more and is_alone and are_numbers:
                _check_first_line(file, first, among_numbers=True, is_final=False)
            yield block._replace(is_whole=False)
        if self.options.header and first and has_more and is_alone:
            _check_first_line(file, first, are_numbers, is_final=True)


def _check_first_line(file: File, line: Bytes, among_numbers: bool, is_final: bool) -> None:
    label = line.decode(errors="replace")
    if re.fullmatch(r"[-+.,\deE ]+", label):
        return
    if among_numbers or (len(label) > 1 and re.fullmatch(_HEADER_WORDS, label)):
        raise ValueError(
            f"{file} starts with {brief(label)}, which looks like a header. Name it with --true-col or "
            "--pred-col, or remove that line. If it is a label, pass --no-header."
        )
    if is_final:
        warn(f"{brief(label)} is only on the first line of {file}. It counts as a label, not as a header.")


def _blocks(file: File, lines: Lines, parser: _Parser) -> Iterator[Block]:
    separator, width = parser.layout.separator.encode(), len(parser.layout.names)
    quoting: Quoting | None = "none"

    def cut(text: Bytes) -> int:
        nonlocal quoting
        end, quoting = whole_rows(text, separator, width, lines.is_done)
        if end or not (lines.is_done or len(text) > MOST_RECORD_BYTES // 2):
            return end
        # Without its quotes, a TSV file's fault is a line of another length, which the parser reports.
        quoting = "literal" if separator == b"\t" else None
        return len(text)

    is_first = True
    for data in lines.blocks(cut):
        is_whole = is_first and lines.is_done and not lines.data
        read = _refuse_quotes if quoting is None else replace(parser, quoting=quoting)
        yield Block(file, lines.progress(), read, data, is_whole)
        is_first = False
        if lines.is_done and not lines.data and width > len(parser.positions):
            _warn_of_totals(file, data, separator)


def _warn_of_totals(file: File, last_block: Bytes, separator: bytes) -> None:
    """A spreadsheet's sums of numeric labels would pass for one more pair of them."""
    tail = last_block[-1000:].rstrip(b"\r\n " + separator).splitlines()[1:]
    if tail and (match := _TOTALS.fullmatch(tail[-1])):
        warn(f"The last row of {file} starts with {match[1].decode()!r}. If it holds sums, remove it.")


def _refuse_quotes(data: Bytes) -> Table:
    line = data[:200].decode(errors="replace").splitlines()[0]
    raise RowError(
        0, f"has a quote that is not closed where its field ends: {brief(line)}. Double it, or close it."
    )


@dataclass(frozen=True)
class _Parser:
    """Turns whole rows into a batch. Equal parsers can read their blocks as one."""

    layout: Layout
    positions: dict[str, int]
    wanted: Wanted
    quoting: Quoting

    @property
    def keeps_empty_lines(self) -> bool:
        """With one column, an empty line is an empty list."""
        return (
            len(self.layout.names) == 1 and self.positions.keys() <= self.wanted.optional - self.wanted.spare
        )

    def __call__(self, data: Bytes) -> Table:
        data = as_standard(data, self.layout.separator.encode(), self.quoting)
        with suppress(pa.ArrowInvalid, RowError):
            batch = self._of_distinct_lines(data) if _has_few_distinct_lines(data) else None
            return self._checked(self._parse(data)) if batch is None else batch
        return self._of_untidy_rows(data)

    def _of_untidy_rows(self, data: Bytes) -> Table:
        """Reads a block that has failed: passes over rows such as ",,", and words the first real fault."""
        separator = self.layout.separator.encode()
        empty_row = rb'(?<![^\r\n])(?:%s|%s|"")+(?=[\r\n])' % (_SPACE, re.escape(separator))
        data = re.sub(empty_row, b"", data)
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
        return table_of({name: repeated(whole(rows[name]), codes) for name in self.positions})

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
                ignore_empty_lines=not self.keeps_empty_lines,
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
        columns = [whole(column) for column in batch.columns[:2]]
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
    if not len(column) or not (bytes_of(whole(column))[1] == ord('"')).any():
        return column
    import pyarrow.compute as pc

    inner = pc.utf8_slice_codeunits(column, 1, -1)
    is_doubled = pc.match_substring_regex(column, r'^"([^"]|"")*"$')
    column = pc.if_else(is_doubled, pc.replace_substring(inner, '""', '"'), column)
    is_escaped = pc.and_not(pc.match_substring_regex(column, r'^"([^"\\]|\\.)*"$'), is_doubled)
    if not pc.any(is_escaped).as_py():
        return column
    return pc.if_else(is_escaped, pc.replace_substring_regex(inner, r'\\(["\\])', r"\1"), column)
