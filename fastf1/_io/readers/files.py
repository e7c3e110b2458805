"""A file, wherever it lies: its bytes, its format and its compression."""

from __future__ import annotations

import io
import mmap
import os
import re
import select
import sys
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import IO, Any, TypeAlias
from urllib.parse import unquote

from ..._counts.fileformat import MAGIC
from ..._engine.threads import check_stop
from ..._inputs.containers import is_instance
from ..._tables.columns import stored_names
from ..spill import SpillFile

Bytes: TypeAlias = bytes | bytearray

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
    ".npz": "npz",
}
# For names that do not tell: Hive writes Parquet without a suffix, and a pipe has none.
_SIGNATURES = {
    "parquet": rb"PAR1[\x00-\x09\x0e-\x1f]",
    "npy": rb"\x93NUMPY",
    "jsonlines": rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"[^"]*"\s*:',
}
# What we do not read, by suffix and by first bytes, so that the error can say what a file is.
_OTHER_FORMATS = {
    "compressed with xz": ((".xz", ".lzma"), rb"\xfd7zXZ"),
    "compressed with Snappy": ((".snappy", ".sz"), rb"\xff\x06\x00\x00sNaPpY"),
    "compressed with Deflate": ((".deflate",), None),
    "an Excel workbook": ((".xlsx", ".xlsm", ".xls"), None),
    "a zip archive": ((".zip",), rb"PK\x03\x04"),
    "a Feather (Arrow IPC) file": ((".feather", ".arrow", ".arrows", ".ipc"), rb"ARROW1\0|FEA1|\xff{4}"),
    "an ORC file": ((".orc",), None),
    "an Avro file": ((".avro",), rb"Obj\x01"),
    "a pickle": ((".pkl", ".pickle"), rb"\x80[\x02-\x05]"),
}
WAKE_SECONDS = 0.1  # a thread that waits for input looks this often whether Ctrl-C was pressed
# As much of a pipe is kept as finding its format and its header can take.
_PIPE_HEAD_BYTES = 1 << 23


class File:
    """A local file. `name` is its path as the user would write it."""

    is_pipe = False

    def __init__(self, name: str, size: int, version: object = None) -> None:
        self.name, self.size, self._version = name, size, version
        self._copy: SpillFile | None = None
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
        return self.partitions[stored_names(self.partitions, [name], str(self))[0]]

    def open(self) -> IO[bytes]:
        """Its bytes as they are stored, from the start."""
        return open(self.name, "rb")

    def seekable(self) -> Any:
        """A new stream, which PyArrow can read at any position."""
        import pyarrow as pa

        return pa.OSFile(self.name)

    def mapped(self) -> mmap.mmap:
        """A map of a copy: if a mapped file is truncated, the process is killed.

        Pages that were read count as ours while the map lasts.
        """
        return mmap.mmap(self.keep_copy().fileno(), 0, access=mmap.ACCESS_READ)

    def keep_copy(self) -> IO[bytes]:
        if self._copy is None:
            copy = SpillFile()
            weakref.finalize(self, copy.close)
            with self.open() as stream:
                while data := stream.read(1 << 20):
                    copy.write(data)
            self._copy = copy
        return self._copy.stream

    def check_unchanged(self) -> None:
        if self._has_changed():
            raise ValueError(
                f"{self} was changed, replaced or removed while it was being read. Count it again once its "
                "writer has finished."
            )

    def _has_changed(self) -> bool:
        try:
            return version_of(os.stat(self.name)) != self._version
        except FileNotFoundError:
            return True

    @cached_property
    def compression(self) -> str | None:
        if self._codec != "lz4" and (self._codec or self._format):
            return self._codec
        with self.open() as stream:
            start = stream.read(16)
        found = next((codec for codec, (_, magic) in _COMPRESSIONS.items() if re.match(magic, start)), None)
        if self._codec and not found:
            raise self._unsupported("not in lz4's frame format, but perhaps in Hadoop's, as Spark writes it")
        return found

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

                with pa.CompressedInputStream(self._buffered(stored), self.compression) as stream:
                    yield stream, stored

    def _buffered(self, stream: IO[bytes]) -> IO[bytes]:
        """For a decompressor, which reads a little at a time."""
        return stream

    def check_is_text(self, head: Bytes) -> None:
        if head.startswith(MAGIC):
            raise ValueError(f"{self} holds saved counts, not rows. Use fastf1 merge or fastf1.load.")
        try:
            head.decode()
            is_text = b"\0" not in head
        except UnicodeDecodeError as error:  # the head may end within a character
            is_text = error.reason == "unexpected end of data" and len(head) > 1000
        if is_text:
            return
        for description, (suffixes, magic) in _OTHER_FORMATS.items():
            if self.suffix in suffixes or (magic and re.match(magic, head)):
                raise self._unsupported(description)
        raise ValueError(f"{self} is not UTF-8 text, or holds NUL bytes. Save it as CSV in UTF-8.")

    def _unsupported(self, description: str) -> ValueError:
        return ValueError(
            f"{self} is {description}, which cannot be read. Save it as Parquet, or as CSV or JSON Lines "
            "that is plain or compressed with gzip or zstd."
        )


def version_of(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns


class Pipe(File):
    """Standard input, or another stream that can be read only once."""

    is_pipe = True

    def __init__(self, name: str) -> None:
        super().__init__(name, 0)
        self._is_spent = False

    def __str__(self) -> str:
        return "standard input" if self.name == "-" else repr(self.name)

    @cached_property
    def _start(self) -> tuple[Bytes, IO[bytes]]:
        if self.name == "-" and sys.stdin is None:
            raise ValueError("Standard input is closed.")
        stream = sys.stdin.buffer if self.name == "-" else super().open()
        if self.name != "-":
            weakref.finalize(self, stream.close)
        head = bytearray(_PIPE_HEAD_BYTES)
        del head[_fill(memoryview(head), stream) :]
        return head, stream

    @property
    def is_empty(self) -> bool:
        return not self._start[0]

    def open(self) -> IO[bytes]:
        if self._is_spent and self._copy is None:
            raise ValueError(f"{self} cannot be read twice. Write it to a file first.")
        return io.BufferedReader(_Replay(self))

    def seekable(self) -> Any:
        import pyarrow as pa

        return pa.BufferReader(self.mapped())

    def _has_changed(self) -> bool:
        return False

    def read_at(self, position: int, buffer: memoryview) -> int:
        if self._copy is not None:
            self._copy.stream.seek(position)
            return _fill(buffer, self._copy.stream)
        head, stream = self._start
        if position < len(head):
            data = memoryview(head)[position : position + len(buffer)]
            buffer[: len(data)] = data
            return len(data)
        if len(head) < _PIPE_HEAD_BYTES:
            return 0
        self._is_spent = True
        return _fill(buffer, stream)


def _fill(buffer: memoryview, stream: Any) -> int:
    """Reads until the buffer is full or the stream ends. Ctrl-C wakes no thread but the main one."""
    filled = 0
    with buffer:
        while filled < len(buffer):
            with suppress(
                OSError, ValueError
            ):  # Windows cannot wait on a pipe, nor anyone on a stream in memory
                while not select.select([stream], [], [], WAKE_SECONDS)[0]:
                    check_stop()
            if not (count := stream.readinto1(buffer[filled:])):
                break
            filled += count
    return filled


class _Replay(io.RawIOBase):
    def __init__(self, pipe: Pipe) -> None:
        self._pipe, self._position = pipe, 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        count = self._pipe.read_at(self._position, memoryview(buffer))
        self._position += count
        return count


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
