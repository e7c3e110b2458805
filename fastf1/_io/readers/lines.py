"""Cuts a stream of text into blocks of whole records."""

from collections.abc import Callable, Iterator
from typing import IO

from .base import BLOCK_BYTES
from .files import File

BOM = b"\xef\xbb\xbf"
MOST_RECORD_BYTES = 1 << 25


def with_line_feeds(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


class Lines:
    """The text of an open file. `data` is what has been read and not yet given out."""

    def __init__(self, file: File, stream: IO[bytes], stored: IO[bytes]) -> None:
        self._file, self._stream, self._stored = file, stream, stored
        self._counted = 0
        self.data, self.is_done = b"", False
        self.read_more(min(BLOCK_BYTES, file.size + 1) if file.size and stream is stored else BLOCK_BYTES)
        self.data = self.data.removeprefix(BOM)

    def read_more(self, size: int = BLOCK_BYTES) -> None:
        if len(self.data) > MOST_RECORD_BYTES:
            raise ValueError(f"{self._file} has a row of more than {MOST_RECORD_BYTES >> 20} MB.")
        more = self._stream.read(size)
        self.is_done = len(more) < size and not (rest := self._stream.read(size))
        self.data += more if self.is_done or len(more) == size else more + rest

    def progress(self) -> int:
        """The stored bytes that have been read since this was last asked."""
        before, self._counted = self._counted, min(self._stored.tell(), self._file.size)
        return self._counted - before

    def blocks(self, cut: Callable[[bytes], int] = len, size: int = BLOCK_BYTES) -> Iterator[bytes]:
        """Each ends with a line end. `cut` is given whole lines, and says where their last record ends."""
        while self.data or not self.is_done:
            if self.is_done and not self.data.endswith((b"\n", b"\r")):
                self.data += b"\n"
            lines = self.data[
                : None if self.is_done else (self.data.rfind(b"\n") + 1 or self.data.rfind(b"\r") + 1)
            ]
            if end := lines and cut(lines):
                self.data = self.data[end:]
                yield lines[:end]
            if not self.is_done:
                self.read_more(max(size, len(self.data)))
