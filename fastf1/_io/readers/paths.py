"""From paths, globs, folders and URLs to the files that they stand for, in order."""

from __future__ import annotations

import errno
import glob
import os
import re
import stat
from collections.abc import Iterable, Iterator
from functools import cache
from urllib.parse import unquote

from ..._errors import listing, warn
from .files import File, Pipe, reading

WILDCARD = re.compile(r"[*?[]")
_UNFINISHED = re.compile(r"(^|/)(_temporary|\.(spark|hive)-staging[^/]*)(/|$)|\._COPYING_$")
_LEFTOVERS = ("._COPYING_", ".inprogress", ".tmp", ".crc", "_$folder$")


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
        return File(path, status.st_size) if stat.S_ISREG(status.st_mode) else Pipe(path)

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


def find_files(patterns: Iterable[str | os.PathLike[str]]) -> list[File]:
    """Each file once, since one that came twice would count twice. Nothing is read from a pipe."""
    given = _in_order([os.fspath(pattern).replace(os.sep, "/") for pattern in patterns])
    if not given:
        raise ValueError("The list of files is empty.")
    stores: dict[bool, tuple[Disk, _Tables]] = {}
    found: dict[str, File] = {}
    passed_over = []
    for pattern in given:
        if (is_remote := pattern.startswith("s3://")) not in stores:
            store = _open_store(pattern)
            stores[is_remote] = store, _Tables(store)
        store, tables = stores[is_remote]
        with reading(repr(pattern)):
            named = Pipe("-") if pattern == "-" else store.file(pattern)
            if named and named.is_pipe:
                files = [named]
            elif named and len(given) == 1:
                files = [named]
                tables.warn_of(named)
            elif len(given) > 1 and _UNFINISHED.search(pattern):  # a match of a glob that the shell expanded
                files = []
                passed_over.append(pattern)
            elif named:
                files = [named] if tables.is_committed(named) else []
                passed_over += [] if files else [pattern]
            else:
                files = list(filter(tables.is_committed, _matches(store, pattern)))
                if not files:
                    raise FileNotFoundError(errno.ENOENT, "No file is there or matches", pattern)
        for file in files:
            key = file.name if file.is_pipe else store.identity(file, tables.folder_of(file))
            if found.setdefault(key, file) is not file:
                raise ValueError(f"{file} is given twice, so it would count twice.")
    if passed_over:
        message = f"Their writer has not finished {listing(passed_over, 3)}"
        if not found:
            raise ValueError(f"{message}. Name one file alone to read it all the same.")
        warn(f"{message}, so those files are left out.")
    return list(found.values())


def _open_store(pattern: str) -> Disk:
    if not pattern.startswith("s3://"):
        return Disk()
    from .s3 import S3

    return S3(pattern)


def is_bookkeeping(name: str) -> bool:
    return name.startswith(("_", ".")) or name.endswith(_LEFTOVERS)  # such as _SUCCESS and _temporary


def _matches(store: Disk, pattern: str) -> list[File]:
    """Bookkeeping is passed over unless the pattern spells it out."""
    if not pattern.startswith("s3://") and re.match(r"[a-z][a-z0-9]+://", pattern):
        raise ValueError(f"{pattern!r} cannot be read: of URLs, only s3:// is. Pipe it to standard input.")
    spelled = set(pattern.split("/"))

    def is_data(file: File) -> bool:
        *folders, name = file.name.split("/")
        hidden = (folder for folder in folders if folder not in spelled and is_bookkeeping(folder))
        # A partition's column may start with an underscore.
        return (name in spelled or not is_bookkeeping(name)) and all("=" in folder for folder in hidden)

    files = {file.name: file for file in store.search(pattern) if is_data(file)}
    for file in files.values():
        if file.is_pipe:
            raise ValueError(f"{file} is not a regular file. To read a pipe, name it.")
    return [files[name] for name in sorted(files, key=_natural)]


def _natural(path: str) -> tuple[list[str | int], str]:
    """Sorts part.2 before part.10, and a folder's files together."""
    pieces = re.split(r"([0-9]+)", path.replace("/", "\0"))
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], path


def _in_order(paths: list[str]) -> list[str]:
    """Paths stay as they are given, unless they are numbered parts as a shell sorts them: 1, 10, 2."""
    if len({re.sub(r"[0-9]+", "0", path) for path in paths}) != 1:
        return paths
    # Most locales pass over punctuation.
    orders = sorted(paths), sorted(paths, key=lambda path: re.sub(r"[\W_]", "", path))
    return sorted(paths, key=_natural) if paths in orders else paths


class _Tables:
    """Knows the folders whose log, and not their listing, says which files hold the rows."""

    def __init__(self, store: Disk) -> None:
        self._store = store
        self._real_folder = cache(store.real_folder)
        self._logs: dict[str, tuple[str, set[str]] | None] = {}

    def folder_of(self, file: File) -> str:
        return self._real_folder(os.path.dirname(file.name))

    def is_committed(self, file: File) -> bool:
        folder = self.folder_of(file)
        if (log := self._log_of(folder)) is None:
            return True
        root, listed = log
        return f"{folder}/{os.path.basename(file.name)}"[len(root) + 1 :] in listed

    def warn_of(self, file: File) -> None:
        """One file that is named alone is read, whatever the log says."""
        try:
            if not self.is_committed(file):
                warn(f"{file} is not among the files that its Spark stream has committed.")
        except ValueError as refusal:
            warn(f"{file} counts as it is, but {refusal}")

    def _log_of(self, folder: str) -> tuple[str, set[str]] | None:
        """The root of the Spark stream that a folder is part of, and the files that it has committed."""
        if folder not in self._logs:
            self._refuse_table(folder)
            parent = folder.rpartition("/")[0]
            if self._store.is_folder(f"{folder}/_spark_metadata"):
                self._logs[folder] = folder, set(self._committed(f"{folder}/_spark_metadata"))
            else:
                self._logs[folder] = None if parent in ("", "s3:/") else self._log_of(parent)
        return self._logs[folder]

    def _refuse_table(self, folder: str) -> None:
        store = self._store
        if store.is_folder(f"{folder}/_delta_log"):
            kind = "a Delta"
        elif store.is_folder(f"{folder}/.hoodie"):
            kind = "a Hudi"
        elif any(name.endswith(".metadata.json") for name in store.children(f"{folder}/metadata")):
            kind = "an Iceberg"
        else:
            return
        raise ValueError(
            f"{folder!r} is {kind} table, whose files include deleted rows. Pass a reader of it."
        )

    def _committed(self, log: str) -> Iterator[str]:
        """Paths from the stream's root. The log has them in full, but the folder may have been moved."""
        import json

        for name in self._store.children(log):
            if not re.fullmatch(r"[0-9]+(\.compact)?", name) or not (
                file := self._store.file(f"{log}/{name}")
            ):
                continue
            with file.open() as stream:
                _version, *lines = stream.read().splitlines() or [b""]
            try:
                paths = [unquote(json.loads(line)["path"]).split("/") for line in lines if line]
            except (ValueError, KeyError, TypeError):
                raise ValueError(f"{file} is not a log of a Spark stream's files.") from None
            for parts in paths:
                yield from ("/".join(parts[start:]) for start in range(len(parts)))
