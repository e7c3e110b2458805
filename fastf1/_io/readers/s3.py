"""Objects in S3, or in a store that speaks its protocol, through PyArrow's file system."""

from __future__ import annotations

import io
import os
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from fnmatch import fnmatchcase
from typing import IO, Any, TypeVar

from pyarrow import fs

from ..._engine.threads import check_stop
from .disk import Disk
from .files import WAKE_SECONDS, File

_Result = TypeVar("_Result")

_SCHEME = "s3://"
_WILDCARD = re.compile(r"[*?[]")
_OTHER_REGION = re.compile(r"(?:bucket is located in|is wrong; expecting) '([\w-]+)'")
BUFFER_BYTES = 1 << 22


def _interruptible(request: Callable[..., _Result], *arguments: Any) -> _Result:
    """Nothing interrupts the AWS SDK, so it runs on a thread that Ctrl-C can leave behind."""
    outcome: Future[_Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(request(*arguments))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    while not wait([outcome], WAKE_SECONDS).done:
        check_stop()
    return outcome.result()


class _ObjectStream(io.RawIOBase):
    """Each read is one request for a range of bytes."""

    def __init__(self, stream: Any) -> None:
        self._stream, self._position = stream, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._stream.size())[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        left = max(self._stream.size() - self._position, 0)
        size = left if size < 0 else min(size, left)
        data: bytes = _interruptible(self._stream.read_at, size, self._position) if size else b""
        self._position += len(data)
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


class S3File(File):
    """Its version is the ETag that it has when first opened: a listing's times are whole seconds."""

    def __init__(self, system: Any, info: Any) -> None:
        super().__init__(_SCHEME + info.path, info.size)
        self._system, self._path = system, info.path

    def _request(self) -> tuple[Any, object]:
        stream = _interruptible(self._system.open_input_file, self._path)
        return stream, (stream.size(), stream.metadata().get("ETag"))

    def open(self) -> IO[bytes]:
        stream, version = self._request()
        self._version = self._version or version
        return _ObjectStream(stream)  # type: ignore[return-value]

    def seekable(self) -> Any:
        return self.open()

    def _buffered(self, stream: Any) -> IO[bytes]:
        return io.BufferedReader(stream, BUFFER_BYTES)

    def _has_changed(self) -> bool:
        try:
            return self._version is not None and self._request()[1] != self._version
        except FileNotFoundError:
            return True


class S3(Disk):
    """One bucket. The keys come from where the AWS SDK looks for them."""

    def __init__(self, bucket: str) -> None:
        self._endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
        region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
        self._connect(region if region or self._endpoint else _interruptible(fs.resolve_s3_region, bucket))

    def _connect(self, region: str | None) -> None:
        self._system = fs.S3FileSystem(endpoint_override=self._endpoint, region=region, request_timeout=60)

    def _info(self, target: Any) -> Any:
        """A bucket in another region answers by naming it."""
        try:
            return _interruptible(self._system.get_file_info, target)
        except OSError as error:
            if not (region := _OTHER_REGION.search(str(error))):
                raise
        self._connect(region[1])
        return _interruptible(self._system.get_file_info, target)

    def file(self, path: str) -> File | None:
        if path.endswith("/"):
            return None
        try:
            info = self._info(_key(path))
        except OSError as error:
            if "ACCESS_DENIED" in str(error) and self.is_folder(path):
                return None  # keys that may read out/* may not ask whether out is an object
            raise
        return S3File(self._system, info) if info.is_file else None

    def search(self, pattern: str) -> Iterator[File]:
        parts = _key(pattern).split("/")
        fixed = next((index for index, part in enumerate(parts) if _WILDCARD.search(part)), len(parts))
        if fixed < len(parts) and self.is_folder(pattern):
            fixed = len(parts)
        selector = fs.FileSelector("/".join(parts[:fixed]), allow_not_found=True, recursive=True)
        for info in self._info(selector):
            if info.is_file and _lies_in(info.path.split("/")[fixed:], parts[fixed:]):
                yield S3File(self._system, info)

    def children(self, folder: str) -> list[str]:
        try:
            infos = self._info(fs.FileSelector(_key(folder), allow_not_found=True))
        except OSError as error:
            if "ACCESS_DENIED" in str(error):  # keys are often limited to a prefix under this one
                return []
            raise
        return [info.base_name for info in infos]

    def is_folder(self, path: str) -> bool:
        return bool(self.children(path))

    def real_folder(self, folder: str) -> str:
        return folder

    def identity(self, file: File, real_folder: str) -> str:
        return file.name


def _key(url: str) -> str:
    return url.removeprefix(_SCHEME).rstrip("/")


def _lies_in(path: Sequence[str], pattern: Sequence[str]) -> bool:
    """Whether a glob matches a path or one of its folders."""
    if not pattern or not path:
        return not pattern
    if pattern[0] == "**":
        return _lies_in(path, pattern[1:]) or _lies_in(path[1:], pattern)
    return fnmatchcase(path[0], pattern[0]) and _lies_in(path[1:], pattern[1:])
