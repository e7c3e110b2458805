"""From paths, globs, folders and URLs to the files that they stand for, in order."""

from __future__ import annotations

import errno
import os
import re
from collections.abc import Iterable

from ..._errors import listing
from .commits import Commits
from .disk import Disk, is_bookkeeping
from .files import File, Pipe, reading

_UNFINISHED = re.compile(r"(^|/)(_temporary|\.(spark|hive)-staging[^/]*)(/|$)|\._COPYING_$")


def find_files(patterns: Iterable[str | os.PathLike[str]]) -> list[File]:
    """Each file once, since one that came twice would count twice. Nothing is read from a pipe."""
    given = _in_order([os.fspath(pattern).replace(os.sep, "/") for pattern in patterns])
    if not given:
        raise ValueError("The list of files is empty.")
    stores: dict[str | None, tuple[Disk, Commits]] = {}
    found: dict[str, File] = {}
    for pattern in given:
        with reading(repr(pattern)):
            if (bucket := pattern.split("/")[2] if pattern.startswith("s3://") else None) not in stores:
                store = _open_store(bucket)
                stores[bucket] = store, Commits(store)
            store, commits = stores[bucket]
            files = _files_of(pattern, store, commits, is_alone=len(given) == 1)
        for file in files:
            key = file.name if file.is_pipe else store.identity(file, commits.folder_of(file))
            if found.setdefault(key, file) is not file:
                raise ValueError(f"{file} is given twice, so it would count twice.")
    if not found:
        raise ValueError(
            f"Their writer has not committed {listing(given, 3)}, or has replaced them. To count such a file "
            "all the same, copy it to another folder."
        )
    return list(found.values())


def _open_store(bucket: str | None) -> Disk:
    if bucket is None:
        return Disk()
    from .s3 import S3

    return S3(bucket)


def _files_of(pattern: str, store: Disk, commits: Commits, is_alone: bool) -> list[File]:
    """A glob that the shell has expanded gives the same files as one that it has not."""
    named = Pipe("-") if pattern == "-" else store.file(pattern)
    if named and named.is_pipe:
        return [named]
    if not is_alone and _UNFINISHED.search(pattern):
        return []
    if named:
        return [named] if commits.is_live(named, is_alone) else []
    if not (files := list(filter(commits.is_live, _matches(store, pattern)))):
        raise FileNotFoundError(errno.ENOENT, "No file is there or matches", pattern)
    return files


def _matches(store: Disk, pattern: str) -> list[File]:
    """Bookkeeping is skipped unless the pattern spells it out."""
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
    # Most locales ignore punctuation.
    orders = sorted(paths), sorted(paths, key=lambda path: re.sub(r"[\W_]", "", path))
    return sorted(paths, key=_natural) if paths in orders else paths
