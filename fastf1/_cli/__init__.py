"""The command line."""

import os
import sys

from .._errors import missing_extra
from .._progress import show_at_once
from .terminal import tell


def main() -> None:
    try:
        from .commands import run
    except ModuleNotFoundError as error:
        tell("error", missing_extra(error, "cli"))
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
    show_at_once()
    if (status := run(sys.argv[1:])) == 130:
        os._exit(status)  # PyArrow would wait at exit for a stalled read. All that was printed is flushed.
    sys.exit(status)
