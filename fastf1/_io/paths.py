"""From paths, globs and folders to the files that they stand for."""

import errno
import glob
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import unquote

from .._counts.fileformat import MAGIC

_COMPRESSIONS = {".gz": "gzip", ".zst": "zstd"}
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


class File(NamedTuple):
    path: Path
    size: int
    format: Literal["parquet", "npy", "json", "csv"]
    compression: str | None

    def __str__(self) -> str:
        return repr(str(self.path))

    @property
    def partitions(self) -> dict[str, str]:
        """The columns that its folders give, as in day=monday/part-0.parquet."""
        pairs = (folder.partition("=") for folder in self.path.parent.parts if "=" in folder)
        return {unquote(name): "" if value == _NO_PARTITION else unquote(value) for name, _, value in pairs}


def find_paths(patterns: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """Regular files, each once: one that came twice would count twice."""
    found: dict[str, Path] = {}
    for pattern in (os.fspath(given) for given in patterns):
        matches = [pattern] if os.path.lexists(pattern) else sorted(glob.glob(pattern, recursive=True))
        if matches != [pattern]:
            matches = [match for match in matches if not _is_bookkeeping(os.path.basename(match))]
        paths = dict.fromkeys(path for match in matches for path in _files_under(Path(match)))
        if not paths:
            raise FileNotFoundError(errno.ENOENT, "No file is there or matches", pattern)
        for path in paths:
            if found.setdefault(os.path.realpath(path), path) is not path:
                raise ValueError(f"{str(path)!r} is given twice, so it would count twice.")
            if not path.is_file():
                raise ValueError(f"{str(path)!r} is not a regular file. Write a pipe to a file first.")
    if not found:
        raise ValueError("The list of files is empty.")
    return list(found.values())


def _is_bookkeeping(name: str) -> bool:
    return name.startswith(("_", ".")) and "=" not in name  # such as _SUCCESS and .crc files


def _files_under(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    if (path / "_delta_log").is_dir():
        raise ValueError(
            f"{str(path)!r} is a Delta table, whose files include deleted rows. Pass a reader of it."
        )
    for child in sorted(path.iterdir()):
        if not _is_bookkeeping(child.name):
            yield from _files_under(child)


def find_files(patterns: Iterable[str | os.PathLike[str]]) -> list[File]:
    return [_identify(path) for path in find_paths(patterns)]


def _identify(path: Path) -> File:
    with path.open("rb") as file:
        start = file.read(len(MAGIC))
    if start == MAGIC:
        raise ValueError(f"{str(path)!r} holds saved counts, not rows. Use fastf1 merge or fastf1.load.")
    name, size = Path(path.name.lower()), path.stat().st_size
    # Hive writes Parquet without a suffix.
    if name.suffix in (".parquet", ".pq") or (start.startswith(b"PAR1") and name.suffix != ".csv"):
        return File(path, size, "parquet", None)
    compression = _COMPRESSIONS.get(name.suffix)
    suffix = name.with_suffix("").suffix if compression else name.suffix
    if suffix in (".json", ".jsonl", ".ndjson"):
        return File(path, size, "json", compression)
    return File(path, size, "npy" if name.suffix == ".npy" else "csv", compression)
