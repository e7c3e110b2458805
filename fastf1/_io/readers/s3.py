"""Objects in S3, or in a store that speaks its protocol, through PyArrow's file system."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import IO, Any

from pyarrow import fs

from .files import File, reading
from .paths import WILDCARD, Disk

_SCHEME = "s3://"


class S3File(File):
    is_local = False

    def __init__(self, system: Any, info: Any) -> None:
        super().__init__(_SCHEME + info.path, info.size)
        self._system, self._path = system, info.path

    def open(self) -> IO[bytes]:
        return self.seekable()

    def seekable(self) -> Any:
        return self._system.open_input_file(self._path)


class S3(Disk):
    """The keys come from where the AWS SDK looks for them."""

    def __init__(self, url: str) -> None:
        endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
        region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
        with reading(repr(url)):
            if not (region or endpoint):
                region = fs.resolve_s3_region(_key(url).partition("/")[0])
            self._system = fs.S3FileSystem(endpoint_override=endpoint, region=region, request_timeout=60)

    def file(self, path: str) -> File | None:
        info = self._system.get_file_info(_key(path))
        return S3File(self._system, info) if info.is_file else None

    def search(self, pattern: str) -> Iterator[File]:
        parts = _key(pattern).split("/")
        fixed = next((index for index, part in enumerate(parts) if WILDCARD.search(part)), len(parts))
        selector = fs.FileSelector("/".join(parts[:fixed]), allow_not_found=True, recursive=True)
        for info in self._system.get_file_info(selector):
            if info.is_file and _lies_in(info.path.split("/")[fixed:], parts[fixed:]):
                yield S3File(self._system, info)

    def children(self, folder: str) -> list[str]:
        try:
            infos = self._system.get_file_info(fs.FileSelector(_key(folder), allow_not_found=True))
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
