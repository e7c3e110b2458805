"""The command line."""

import sys

from .._errors import missing_extra


def main() -> None:
    try:
        from .commands import run
    except ModuleNotFoundError as error:
        print(f"fastf1: {missing_extra(error, 'cli')}", file=sys.stderr)
        sys.exit(2)
    sys.exit(run(sys.argv[1:]))
