"""The standard streams, which may be full or closed."""

import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

from .._counts.report import printable


def _abandon(stream: IO[str]) -> None:
    """Python flushes the standard streams at exit, and changes the exit status if that fails again."""
    with suppress(OSError), open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


def write_stderr(text: str) -> None:
    """A message that cannot be written changes neither the result nor the exit status."""
    if sys.stderr is None:
        return
    try:
        sys.stderr.write(text)
        sys.stderr.flush()
    except OSError:
        _abandon(sys.stderr)


def tell(kind: str, message: object) -> None:
    write_stderr(f"fastf1: {kind}: {printable(message)}\n")


def print_result(chunks: Iterable[str]) -> None:
    if sys.stdout is None:
        return
    encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
    try:
        for chunk in chunks:
            sys.stdout.buffer.write(chunk.encode(encoding, "backslashreplace"))
        sys.stdout.buffer.flush()
    except OSError as error:
        _abandon(sys.stdout)
        if not isinstance(error, BrokenPipeError):  # which is what `| head` gives
            raise OSError(f"The result cannot be printed: {error.strerror}.") from error


@contextmanager
def plain_warnings(reword: Callable[[str], str]) -> Iterator[None]:
    """Shows each warning once, as one line without a place in the code."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            yield
        finally:
            for message in dict.fromkeys(str(warning.message) for warning in caught):
                tell("warning", reword(message))
