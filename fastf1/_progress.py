"""A line on stderr that shows how far long work has come, where stderr is a terminal."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

BAR_WIDTH = 30
REDRAW_SECONDS = 0.1
_delay = 2.0  # work that ends sooner shows nothing
_line = threading.Lock()  # held by the outermost work, which alone is shown


class Progress:
    """Work of `total` steps, such as bytes or resamples. Any thread may report steps.

    There is no drawing thread: the line moves when the work does. A total of 0 is an unknown one.
    """

    def __init__(self, title: str = "", total: float = 0, shown: bool = False) -> None:
        self.total, self._done = total, 0.0
        self._title, self._shown, self._width = title, shown, 0
        self._started = time.monotonic()
        self._due = self._started + _delay
        self._lock = threading.Lock()

    def advance(self, steps: float = 1) -> None:
        if not self._shown:
            return
        with self._lock:
            self._done += steps
            if self._shown and (now := time.monotonic()) >= self._due:
                self._due = now + REDRAW_SECONDS
                self._draw(f"{self._title} {self._bar()}{now - self._started:.0f} s")

    def _bar(self) -> str:
        if not self.total:
            return ""
        share = min(self._done / self.total, 1)
        return f"[{'#' * int(share * BAR_WIDTH):.<{BAR_WIDTH}}] {int(share * 100)}%, "

    def _draw(self, text: str) -> None:
        with suppress(OSError):  # the work goes on if the terminal is gone
            sys.stderr.write(f"\r{text:<{self._width}}\r")
            sys.stderr.flush()
        self._width = len(text)

    def _erase(self) -> None:
        with self._lock:
            self._shown = False
            if self._width:
                self._draw("")


@contextmanager
def progress(title: str, total: float = 0) -> Iterator[Progress]:
    """Shows the work of a `with` block once it has lasted a while, and erases the line after it."""
    is_terminal = getattr(sys.stderr, "isatty", bool)()  # under pythonw, stderr is None
    if not (is_terminal and _line.acquire(blocking=False)):
        yield Progress()
        return
    work = Progress(title, total, shown=True)
    try:
        work.advance(0)
        yield work
    finally:
        work._erase()
        _line.release()


def show_at_once() -> None:
    """For the command, which has the terminal to itself."""
    global _delay
    _delay = 0.0
