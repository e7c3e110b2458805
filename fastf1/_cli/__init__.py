"""The command line."""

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
    sys.exit(run(sys.argv[1:]))
