"""The files that a job writes: checked before it starts, and then written whole or not at all."""

from __future__ import annotations

import os
import signal
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NoReturn

from .._counts.fileformat import atomic_writer
from .._errors import invalid_parameter, require

PAGES = (".html", ".md")
TABLES = (".parquet", ".csv", ".jsonl")
PICTURES = (".png", ".svg", ".pdf")


def output_path(keyword: str, given: Any, suffixes: Sequence[str] = ()) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise invalid_parameter(keyword, given, "the name of a file")
    path = Path(given)
    if str(path) in (".", "-") or path.parts[0] == "s3:" or path.is_dir():
        raise ValueError(f"`{keyword}=` needs the name of a local file, which can then be copied.")
    if suffixes and path.suffix.lower() not in suffixes:
        raise ValueError(f"`{keyword}={str(path)!r}` must end in one of {', '.join(suffixes)}.")
    if not path.parent.is_dir():
        raise ValueError(f"{str(path)!r} cannot be written, as there is no folder {str(path.parent)!r}.")
    if suffixes and path.suffix.lower() in PICTURES:
        require("matplotlib", "plot")
    return path


def paths_in(table: Any) -> list[str]:
    """The paths, globs and folders that an argument names, or none if it is a table or counts."""
    given = table if isinstance(table, list | tuple) else [table]
    return [os.fspath(path) for path in given if isinstance(path, str | os.PathLike)]


def check_distinct(outputs: Sequence[Path], inputs: Iterable[Any]) -> None:
    """Refuses to write one file twice, or over an input."""
    taken = [os.path.realpath(path) for path in outputs]
    clashes = [path for place, path in enumerate(outputs) if taken[place] in taken[:place]]
    if existing := [path for path in outputs if path.exists()]:
        from .._io.readers.paths import find_files

        for given in inputs:
            local = [path for path in paths_in(given) if not path.startswith("s3://")]
            files = [file.name for file in find_files(local) if not file.is_pipe] if local else []
            clashes += [path for path in existing if any(map(path.samefile, files))]
    if clashes:
        raise ValueError(f"{str(clashes[0])!r} is already a file of this job. Write to another.")


def write_together(contents: Mapping[Path, Iterable[bytes]]) -> None:
    """No file is replaced before all are on disk."""
    with unwinding_on_sigterm(), ExitStack() as stack:
        for path, chunks in contents.items():
            file = stack.enter_context(atomic_writer(path))
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())


@contextmanager
def unwinding_on_sigterm() -> Iterator[None]:
    """Lets a block remove its drafts. Elsewhere SIGTERM just ends the process, even in a blocked read."""

    def stop(number: int, _: object) -> NoReturn:
        raise SystemExit(128 + number)

    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
