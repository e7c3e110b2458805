"""Finds the header and the separator of delimited text."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice
from typing import NamedTuple

from ..._tables.columns import plain_name
from ..._tables.numbers import SPACES
from .base import Options
from .files import Bytes, File

MAX_TITLE_LINES = 100
# In the order in which they win a tie: text and numbers hold commas, and lists hold bars.
SEPARATORS = "\t;,|"
NO_SEPARATOR = "\x1f"
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


class Layout(NamedTuple):
    top: bytes  # the header and all above it
    names: list[str]
    separator: str

    @property
    def has_header(self) -> bool:
        return bool(self.top)

    @property
    def is_padded(self) -> bool:
        """Whether a space follows each separator of the header, as people type them."""
        header = self.top.rstrip(b"\r\n").splitlines()[-1:]
        return any(0 < line.count(f"{self.separator} ".encode()) == len(self.names) - 1 for line in header)


def find_layout(file: File, head: Bytes, options: Options) -> Layout | None:
    """The header is the first of the lines that have the most hints for fields. An empty file has none."""
    file.check_is_text(head)
    raw = [line[0] for line in islice(_LINE.finditer(head), MAX_TITLE_LINES + 20)]
    lines = [line.decode(errors="ignore") for line in raw]
    filled = [index for index, line in enumerate(lines) if line.strip(f'"{SEPARATORS}{SPACES}')]
    if not filled:
        if head.strip(f'"{SEPARATORS}{SPACES}'.encode()):
            raise ValueError(f"{file} starts with more than {MAX_TITLE_LINES} empty lines. Remove them.")
        return None
    ends = [0, *accumulate(map(len, raw))]
    if options.header and (best := max(_candidates(lines, filled, options.hints), default=None)):
        *_, stop, names, separator = best
        return Layout(bytes(head[: ends[stop]]), names, separator if len(names) > 1 else NO_SEPARATOR)
    separator = _even_separator([lines[index] for index in filled])
    names, length = _fields(lines[filled[0] :], separator)
    if not options.header:
        return Layout(b"", [str(number + 1) for number in range(len(names))], separator)
    if separator == NO_SEPARATOR:
        if sum(plain_name(hint) in plain_name(names[0]) for hint in set(options.hints)) > 1:
            raise ValueError(
                f"{file} cannot be read: its rows do not split into columns at commas, semicolons, tabs or "
                "bars. Look for another separator, or an unclosed quote."
            )
        if options.bare:
            return Layout(b"", [options.bare], separator)
    return Layout(bytes(head[: ends[filled[0] + length]]), names, separator)


def _candidates(
    lines: Sequence[str], filled: Sequence[int], hints: Sequence[str]
) -> Iterator[tuple[int, int, int, int, list[str], str]]:
    """Each way to split a line that gives a hint, or a name like y_true_cat, led by its rank."""
    plain = {plain_name(hint) for hint in hints}
    for index in filled:
        line = plain_name(lines[index]).replace('""', '"')
        if index > MAX_TITLE_LINES or not any(hint.partition("\n")[0] in line for hint in plain):
            continue
        for separator in SEPARATORS:
            names, length = _fields(lines[index:], separator)
            plain_names = set(map(plain_name, names))
            # A line that does not split also starts with its first name, and a label may by chance.
            prefixes = [
                name for name in plain_names if len(names) > 1 and not re.search(f"[{SEPARATORS}]", name)
            ]
            found = sum(
                hint in plain_names or any(name.startswith(f"{hint}_") for name in prefixes) for hint in plain
            )
            if found and (len(names) > 1 or _may_stand_alone(index, filled, lines)):
                yield found, len(names), -index, index + length, names, separator


def _may_stand_alone(index: int, filled: Sequence[int], lines: Sequence[str]) -> bool:
    """Below a few lines, a name by itself is a label among labels, and no header under titles."""
    above = [lines[other] for other in filled if other < index]
    return not set(above) & set(lines[index + 1 :])


def _fields(lines: Sequence[str], separator: str) -> tuple[list[str], int]:
    """Those of the first row, and the number of lines that it takes."""
    reader = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=True)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return [field.strip(' "') for field in lines[0].rstrip("\r\n").split(separator)], 1


def _even_separator(lines: Sequence[str]) -> str:
    """The separator that splits the most of these lines as it splits the first, if that is nearly all."""

    def evenness(separator: str) -> float:
        if separator not in lines[0]:
            return 0
        if len({line.count(separator) for line in lines}) == 1 and len(_fields(lines, separator)[0]) > 1:
            return 1
        widths, start = [], 0
        while start < len(lines):
            fields, length = _fields(lines[start:], separator)
            widths.append(len(fields))
            start += length
        return widths.count(widths[0]) / len(widths) if widths[0] > 1 else 0

    best = max(SEPARATORS, key=evenness)
    return best if evenness(best) > 0.9 or (best == "\t" and evenness(best)) else NO_SEPARATOR
