"""What a job shows while it runs: progress and warnings, both on stderr."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from .._counts.report import printable
from .._io.progress import Progress


def tell(kind: str, message: object) -> None:
    print(f"fastf1: {kind}: {printable(message)}", file=sys.stderr)


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Shows each warning once, as one line without a place in the code."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            yield
        finally:
            for message in dict.fromkeys(str(warning.message) for warning in caught):
                tell("warning", message)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    progress = Progress()

    def draw() -> Table:
        row, fraction = Table.grid(padding=(0, 1)), progress.fraction()
        row.add_row("Counting", ProgressBar(1, fraction, width=40), f"{fraction:.0%}")
        return row

    if not sys.stderr.isatty():
        yield progress
        return
    with Live(console=Console(stderr=True), get_renderable=draw, transient=True, redirect_stdout=False):
        yield progress
