"""Finds where the last complete row of some delimited text ends, and which way its fields are quoted.

PyArrow's parser accepts any quotes: after one that is never closed, it takes rows for text without a word.
So it is given only what these checks have passed.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import Literal

import numpy as np

from ..._types import Array
from .files import Bytes

Quoting = Literal[
    "none",
    "literal",  # a quote is a character like any other, unless it wraps a whole field of one line
    "standard",  # RFC 4180
    "doubled",  # the same, but with spaces around quoted fields, or quotes within the others
    "escaped",  # with backslashes, as Spark writes
]

_QUOTE, _LF, _CR = b'"\n\r'
_QUOTED = {
    "doubled": rb'"[^"]*(?:""[^"]*)*"',
    "escaped": rb'"[^"\\]*(?:\\.[^"\\]*)*"',
}


def complete_rows(
    lines: Bytes, separator: bytes, width: int, is_last: bool, has_escapes: Callable[[], bool]
) -> tuple[int, Quoting]:
    """The length of the rows that are complete and well formed. If the first is not, that is 0.

    `has_escapes` is asked where the rows can be read both with and without backslashes as escapes.
    """
    if _QUOTE not in lines:
        return len(lines), "none"
    text = np.frombuffer(lines, np.uint8)
    if separator == b"\t" and _has_one_row_a_line(text, width):
        # The last line could still be the start of a quoted field, which the next block would show.
        return len(lines) if is_last else lines.rfind(b"\n", 0, -1) + 1 or lines.rfind(
            b"\r", 0, -2
        ) + 1, "literal"
    standard = _end_by_parity(text, separator[0])
    doubled = standard or _end_by_grammar(lines, separator, "doubled")
    if b"\\" in lines and (b'\\"' in lines or (b"\\\\" in lines and has_escapes())):
        escaped = _end_by_grammar(lines, separator, "escaped")
        if escaped > doubled or (escaped == doubled and has_escapes()):
            return escaped, "escaped"
    return doubled, "standard" if standard else "doubled"


def shows_escapes(lines: Bytes, separator: bytes) -> tuple[int, bool | None]:
    """The length of the complete rows, and whether they can be read only with escapes or only without."""
    if _QUOTE not in lines:
        return len(lines), None
    doubled = _end_by_parity(np.frombuffer(lines, np.uint8), separator[0])
    if doubled and b'\\"' not in lines and b'""' not in lines:
        return doubled, None
    doubled = doubled or _end_by_grammar(lines, separator, "doubled")
    escaped = _end_by_grammar(lines, separator, "escaped")
    return max(doubled, escaped), None if escaped == doubled else escaped > doubled


def _line_ends(text: Array) -> Array:
    return (text == _LF) | (text == _CR)


def _has_one_row_a_line(text: Array, width: int) -> bool:
    ends = np.flatnonzero(_line_ends(text))
    tabs = np.diff(np.flatnonzero(text == ord("\t")).searchsorted(ends), prepend=0)
    return bool(((tabs == width - 1) | (np.diff(ends, prepend=-1) == 1)).all())


def _end_by_parity(text: Array, separator: int) -> int:
    """As `_end_by_grammar` where each quote opens or closes a field or is doubled, and else 0."""
    quotes = np.flatnonzero(text == _QUOTE)
    is_border = np.zeros(256, bool)
    is_border[[separator, _QUOTE, _LF, _CR]] = True
    # The text ends with a line end, which also stands in for what precedes its first byte.
    if not (
        is_border.take(text.take(quotes[::2] - 1)).all() and is_border.take(text.take(quotes[1::2] + 1)).all()
    ):
        return 0
    if len(quotes) % 2 == 0:
        return len(text)
    ends = np.flatnonzero(_line_ends(text))
    outside = ends[quotes.searchsorted(ends) % 2 == 0]
    return int(outside[-1]) + 1 if len(outside) else 0


def _end_by_grammar(lines: Bytes, separator: bytes, quoting: Quoting) -> int:
    rows, end = _rows(separator, quoting), 0
    while match := rows.match(lines, end):
        end = match.end()
    return end


@cache
def _rows(separator: bytes, quoting: Quoting) -> re.Pattern[bytes]:
    """A few at a time, since the matcher keeps a note of each."""
    parts = {b"s": re.escape(separator), b"quoted": _QUOTED[quoting]}
    field = rb' *(?:%(quoted)s *|[^ "%(s)s\r\n][^%(s)s\r\n]*|)' % parts
    return re.compile(rb"(?:%s(?:%s%s)*[\r\n]){1,100}" % (field, parts[b"s"], field), re.DOTALL)


def as_standard(rows: Bytes, separator: bytes, quoting: Quoting) -> Bytes:
    """PyArrow would keep the spaces, and take a backslash outside quotes for an escape too."""

    def rewritten(match: re.Match[bytes]) -> bytes:
        if quoting == "doubled":
            return match[1]
        return re.sub(rb'\\(["\\])', lambda escape: b'""' if escape[1] == b'"' else b"\\", match[1])

    if quoting not in _QUOTED:
        return rows
    return re.sub(rb"(?s)(?<![^%s\r\n]) *(%s) *" % (re.escape(separator), _QUOTED[quoting]), rewritten, rows)
