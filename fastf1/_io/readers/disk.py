"""The local file system, and what any other store of files must answer."""

import glob
import os
import stat
from collections.abc import Iterator

from .files import File, Pipe, version_of

_LEFTOVERS = ("._COPYING_", ".inprogress", ".tmp", ".crc", "_$folder$")


def is_bookkeeping(name: str) -> bool:
    return name.startswith(("_", ".")) or name.endswith(_LEFTOVERS)  # such as _SUCCESS and _temporary


class Disk:
    """Where files lie. Paths have forward slashes."""

    def file(self, path: str) -> File | None:
        """The file of exactly this name, if there is one."""
        try:
            status = os.stat(path)
        except OSError:
            if os.path.lexists(path):  # a broken link is a part that is missing
                raise
            return None
        if stat.S_ISDIR(status.st_mode):
            return None
        return File(path, status.st_size, version_of(status)) if stat.S_ISREG(status.st_mode) else Pipe(path)

    def search(self, pattern: str) -> Iterator[File]:
        """The files in a folder, or in what a glob matches."""
        for match in [pattern] if os.path.isdir(pattern) else glob.glob(pattern, recursive=True):
            yield from self._under(match.replace(os.sep, "/"))

    def _under(self, path: str) -> Iterator[File]:
        if file := self.file(path):
            yield file
            return
        for name in os.listdir(path):
            if "=" in name or not is_bookkeeping(name):
                yield from self._under(f"{path.rstrip('/')}/{name}")

    def children(self, folder: str) -> list[str]:
        """The names in a folder, or none if it cannot be listed."""
        try:
            return os.listdir(folder)
        except OSError:
            return []

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def real_folder(self, folder: str) -> str:
        return os.path.realpath(folder).replace(os.sep, "/")

    def identity(self, file: File, real_folder: str) -> str:
        is_link = os.path.islink(file.name)
        return os.path.realpath(file.name) if is_link else f"{real_folder}/{os.path.basename(file.name)}"
