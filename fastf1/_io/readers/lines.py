"""Cuts a stream of text into blocks of whole records."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from .base import BLOCK_BYTES, HEAD_BYTES
from .files import Bytes, File

BOM = b"\xef\xbb\xbf"
MAX_RECORD_BYTES = 1 << 25
MAX_LINES = 1 << 19  # in a block, roughly: a parsed row takes far more memory than "1,0"
SAMPLE_BYTES = 1 << 14


class Lines:
    """The text of an open file. `data` is what has been read and not yet given out."""

    def __init__(self, file: File, stream: Any, stored: Any) -> None:
        self._file, self._stream, self._stored = file, stream, stored
        self._counted = 0
        self.data, self.is_done = bytearray(), False
        self._read(min(HEAD_BYTES, file.size + 1) if file.size and stream is stored else HEAD_BYTES)
        self._line_bytes = SAMPLE_BYTES // (self.data.count(b"\n", 0, SAMPLE_BYTES) + 1) + 1
        if self.data.startswith(BOM):
            del self.data[: len(BOM)]

    def read_more(self) -> None:
        if len(self.data) > MAX_RECORD_BYTES:
            raise ValueError(f"{self._file} has a row of more than {MAX_RECORD_BYTES >> 20} MB.")
        self._read(max(min(BLOCK_BYTES, MAX_LINES * self._line_bytes), len(self.data)))

    def _read(self, size: int) -> None:
        end = len(self.data)
        data = bytearray(end + size)
        data[:end] = self.data
        while end < len(data) and not self.is_done:
            count = self._stream.readinto(memoryview(data)[end:])
            end, self.is_done = end + count, not count
        del data[end:]
        self.data = data

    def progress(self) -> int:
        """The stored bytes that have been read since this was last asked."""
        before, self._counted = self._counted, min(self._stored.tell(), self._file.size)
        return self._counted - before

    def blocks(self, cut: Callable[[Bytes], int] = len) -> Iterator[Bytes]:
        """Each ends with a line end. `cut` is given whole lines, and says where their last record ends."""
        while self.data or not self.is_done:
            block, self.data = self.data, bytearray()
            if not self.is_done:
                self._give_back(block, block.rfind(b"\n") + 1 or block.rfind(b"\r") + 1)
            elif not block.endswith((b"\n", b"\r")):
                block += b"\n"
            if block:
                self._give_back(block, cut(block))
            if block:
                yield block
            if not self.is_done:
                self.read_more()

    def _give_back(self, block: bytearray, end: int) -> None:
        """Shortens a block in place, as a copy would cost a tenth of parsing it."""
        self.data[:0] = block[end:]
        del block[end:]


@contextmanager
def open_lines(file: File) -> Iterator[Lines]:
    with file.contents() as (stream, stored):
        yield Lines(file, stream, stored)


def with_line_feeds(text: Bytes) -> Bytes:
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text
