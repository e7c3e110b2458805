"""`python -m fastf1`, the same as the command `fastf1`."""

from ._cli import main

if __name__ == "__main__":
    main()
