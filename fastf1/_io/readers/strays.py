"""Lines of text that are no samples, yet would parse as ones: a header over bare labels, or a row of sums."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ..._errors import brief
from ..._tables.numbers import SPACES
from .base import Block
from .files import Bytes, File
from .lines import SAMPLE_BYTES, with_line_feeds

SPACE = b"|".join(space.encode() for space in SPACES if space not in "\r\n")
_TOTALS = re.compile(rb'(?i)"?((?:grand )?totals?|sum):?"?[,;|\t][-\d.,;|\t" ]*')
_NUMBER = re.compile(rb"[-+.,\deE ]+")
_ABOVE_ONE = re.compile(rb'[" ]*([2-9]|\d\d+)[" ]*')  # a short file may not have shown its 0 or its 1 yet
_HEADER_WORDS = re.compile(
    rb'(?i)[\s"]*((y|true|gold|actual|expected|ground|pred(icted)?)[ _]?)?'
    rb"(label|class|classes|category|target|truth|pred(iction)?|true|answer|output|tag|sentiment|emotion|"
    rb'intent|topic|species|gold|actual|expected|predicted)?s?[\s"]*'
)
# Among this many lines, a real label is rarely both the first and the only one that never repeats.
MIN_LINES_TO_JUDGE = 20


def noting_gaps(blocks: Iterable[Block], with_gaps: list[File]) -> Iterator[Block]:
    """One label a line has no ids to show rows that slipped, so empty lines between labels are noted."""
    has_started = after_gap = False
    for block in blocks:
        text = with_line_feeds(block.data)
        if text.strip():
            inner = b"\n" * (1 + after_gap) + text.rstrip() if has_started else text.strip()
            if re.search(rb"\n(?:%s)*\n" % SPACE, inner):
                with_gaps.append(block.file)
            has_started = True
        after_gap = b"\n" in text[len(text.rstrip()) :].partition(b"\n")[2] or not text.strip()
        yield block


def without_header(file: File, blocks: Iterable[Block]) -> Iterator[Block]:
    """Refuses a first line that is unlike the others, and never comes again."""
    first: Bytes | None = None
    is_suspect = False
    for block in blocks:
        if first is None or is_suspect:
            text = with_line_feeds(block.data)
            if first is None and text.strip():
                first, _, text = text.lstrip(b"\n").partition(b"\n")
                is_suspect = _is_like_header(first, bytes(text[: 4 * SAMPLE_BYTES]).split(b"\n")[:-1])
            is_suspect = is_suspect and b"\n%s\n" % first not in b"\n" + text
        yield block._replace(is_entire_file=False)
    if first and is_suspect:
        raise ValueError(
            f"{file} starts with {brief(first.decode(errors='replace'))}, which looks like a header. Delete "
            "that line, or name it with `true=` or `pred=`. If it is a label, pass `header=False`."
        )


def _is_like_header(first: Bytes, others: Sequence[bytes]) -> bool:
    times = Counter(line for line in others if line.strip())
    numbers = sum(bool(_NUMBER.fullmatch(line)) for line in times)
    if not times or _NUMBER.fullmatch(first):
        return bool(times) and first == b"0" and not numbers  # pandas names a column without a name 0
    if numbers == len(times) or (len(first) > 1 and _HEADER_WORDS.fullmatch(first)):
        return True
    return times.total() >= MIN_LINES_TO_JUDGE and min(times.values()) > 2


def check_no_totals(file: File, tail: Bytes, separator: bytes, labels: Sequence[int]) -> None:
    """A spreadsheet's sums of numeric labels would pass for one more sample. `labels` are their columns."""
    end = tail.rstrip(b"\r\n " + separator)
    if 0 in labels or not (match := _TOTALS.fullmatch(end[max(end.rfind(b"\n"), end.rfind(b"\r")) + 1 :])):
        return
    *above, last = (line.split(separator) for line in end.splitlines())
    above = [row for row in above if len(row) >= len(last)]
    integers = [at for at in labels if at < len(last) and _ABOVE_ONE.fullmatch(last[at])]
    # The word may be a sample's text, among other words and with labels like theirs.
    is_among_words = any(row[0].strip(b'" ') and not _NUMBER.fullmatch(row[0].strip(b'" ')) for row in above)
    if not is_among_words or any(all(row[at] != last[at] for row in above) for at in integers):
        raise ValueError(
            f"The last row of {file} starts with {match[1].decode()!r}, and looks like the sums of the rows "
            "above. Delete it. If it is a sample, pass `exact_labels=True`."
        )
