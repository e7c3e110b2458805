"""A file, wherever it lies: its bytes, its format and its compression."""

from __future__ import annotations

import io
import mmap
import os
import re
import sys
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property
from typing import IO, Any
from urllib.parse import unquote

from ..._counts.fileformat import MAGIC
from ..._inputs.containers import is_instance
from ..._tables.columns import own_names
from .base import Bytes

_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_COMPRESSIONS = {
    "gzip": (".gz", rb"\x1f\x8b"),
    "zstd": (".zst", rb"\x28\xb5\x2f\xfd"),
    "bz2": (".bz2", rb"BZh\d(1AY&SY|\x17rE8P)"),
    "lz4": (".lz4", rb"\x04\x22\x4d\x18"),
}
_CODECS = {suffix: codec for codec, (suffix, _) in _COMPRESSIONS.items()}
_FORMATS = {
    **dict.fromkeys([".csv", ".tsv"], "delimited"),
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], "jsonlines"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    ".npy": "npy",
}
# For names that do not tell: Hive writes Parquet without a suffix, and a pipe has none.
_SIGNATURES = {
    "parquet": rb"PAR1[\x00-\x09\x0e-\x1f]",
    "npy": rb"\x93NUMPY",
    "jsonlines": rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"[^"]*"\s*:',
}
# As much of a pipe is kept as finding its format and its header can take.
_PIPE_HEAD_BYTES = 1 << 23


class File:
    """A local file. `name` is its path as the user would write it."""

    is_local, is_pipe = True, False

    def __init__(self, name: str, size: int) -> None:
        self.name, self.size = name, size
        self._copy: IO[bytes] | None = None
        stem, suffix = os.path.splitext(name.lower())
        self._codec = _CODECS.get(suffix)
        self.suffix = os.path.splitext(stem)[1] if self._codec else suffix
        self._format = _FORMATS.get(self.suffix)

    def __str__(self) -> str:
        return repr(self.name)

    @property
    def is_empty(self) -> bool:
        return self.size == 0

    @cached_property
    def partitions(self) -> dict[str, str]:
        """The columns that its folders give, as in day=monday/part-0.parquet."""
        folders = os.path.dirname(self.name).replace(os.sep, "/").split("/") if "=" in self.name else []
        pairs = (folder.partition("=") for folder in folders if "=" in folder)
        return {unquote(name): "" if value == _NO_PARTITION else unquote(value) for name, _, value in pairs}

    def partition(self, name: str) -> str:
        return self.partitions[own_names(self.partitions, [name], str(self))[0]]

    def open(self) -> IO[bytes]:
        """Its bytes as they are stored, from the start."""
        return open(self.name, "rb")

    def seekable(self) -> Any:
        """A stream of its own, which PyArrow can read at any position."""
        import pyarrow as pa

        return pa.OSFile(self.name) if self.is_local else pa.BufferReader(self.mapped())

    def mapped(self) -> mmap.mmap:
        """Its bytes in memory. Pages that were read count as ours while the map lasts."""
        with self.open() if self.is_local else nullcontext(self.keep_copy()) as stream:
            return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)

    def keep_copy(self) -> IO[bytes]:
        """A local copy. It has no name, so nothing stays behind however the process ends."""
        if self._copy is None:
            import shutil
            import tempfile

            copy = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, copy.close)
            with self.open() as stream:
                shutil.copyfileobj(stream, copy, 1 << 20)
            copy.flush()
            self._copy = copy
        return self._copy

    @cached_property
    def compression(self) -> str | None:
        if self._codec or self._format:
            return self._codec
        with self.open() as stream:
            start = stream.read(16)
        return next((codec for codec, (_, magic) in _COMPRESSIONS.items() if re.match(magic, start)), None)

    @cached_property
    def format(self) -> str:
        """The module that reads it."""
        if self._format:
            return self._format
        with reading(self), self.contents() as (stream, _):
            start = stream.read(1024)
        return next((name for name, magic in _SIGNATURES.items() if re.match(magic, start)), "delimited")

    @contextmanager
    def contents(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """Its bytes without compression, and the stream under them. A checksum is checked at the end."""
        with self.open() as stored:
            if self.compression is None:
                yield stored, stored
            else:
                import pyarrow as pa

                with pa.CompressedInputStream(stored, self.compression) as stream:
                    yield stream, stored

    def check_is_text(self, head: Bytes) -> None:
        if head.startswith(MAGIC):
            raise ValueError(f"{self} holds saved counts, not rows. Use fastf1 merge or fastf1.load.")
        try:
            head.decode()
            is_text = b"\0" not in head
        except UnicodeDecodeError as error:  # the head may end within a character
            is_text = error.reason == "unexpected end of data" and len(head) > 1000
        if not is_text:
            raise ValueError(
                f"{self} is not UTF-8 text, or holds NUL bytes. Save another encoding or a workbook as CSV "
                "in UTF-8."
            )


class Pipe(File):
    """Standard input, or another stream that can be read only once."""

    is_local, is_pipe = False, True

    def __init__(self, name: str) -> None:
        super().__init__(name, 0)
        self._is_spent = False

    def __str__(self) -> str:
        return "standard input" if self.name == "-" else repr(self.name)

    @cached_property
    def _start(self) -> tuple[bytes, IO[bytes]]:
        if self.name == "-" and sys.stdin is None:
            raise ValueError("Standard input is closed.")
        stream = sys.stdin.buffer if self.name == "-" else super().open()
        if self.name != "-":
            weakref.finalize(self, stream.close)
        return stream.read(_PIPE_HEAD_BYTES), stream

    @property
    def is_empty(self) -> bool:
        return not self._start[0]

    def open(self) -> IO[bytes]:
        if self._is_spent and self._copy is None:
            raise ValueError(f"{self} cannot be read twice. Write it to a file first.")
        return io.BufferedReader(_Replay(self))

    def read_at(self, position: int, size: int) -> bytes:
        if self._copy is not None:
            self._copy.seek(position)
            return self._copy.read(size)
        head, stream = self._start
        if position < len(head):
            return head[position : position + size]
        if len(head) < _PIPE_HEAD_BYTES:
            return b""
        self._is_spent = True
        return stream.read(size)


class _Replay(io.RawIOBase):
    def __init__(self, pipe: Pipe) -> None:
        self._pipe, self._position = pipe, 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._pipe.read_at(self._position, len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


@contextmanager
def reading(what: object) -> Iterator[None]:
    """Names the file in the errors of the system and of PyArrow."""
    try:
        yield
    except Exception as error:
        is_theirs = isinstance(error, OSError) or is_instance(error, "pyarrow", "ArrowException")
        if not is_theirs or isinstance(error, MemoryError) or getattr(error, "filename", None):
            raise
        reason = "; ".join(line.strip()[:300] for line in str(error).splitlines() if line.strip())
        if re.search("ACCESS_DENIED|SIGNATURE_DOES_NOT_MATCH|INVALID_ACCESS_KEY_ID", reason):
            reason += " Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE."
        raise ValueError(f"{what} cannot be read: {reason}") from error
