"""Measures each row of docs/performance.md. Exits with 1 if a target is missed."""

import argparse
import json
import sys
from pathlib import Path

from . import arrays, decisions, tables
from .data import DISTRIBUTIONS, Workload
from .harness import run_case

ROWS = {
    name[-1].upper(): function
    for module in (arrays, tables, decisions)
    for name, function in vars(module).items()
    if name.startswith("row_")
}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "rows", nargs="?", default="".join(ROWS), help="letters of rows, such as ABG (default: all)"
    )
    parser.add_argument("--distribution", nargs="+", choices=DISTRIBUTIONS, default=["uniform"])
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of rows")
    parser.add_argument("--seconds", type=float, default=1.5, help="time spent repeating each case")
    parser.add_argument("--quick", action="store_true", help="leave out the slow peers that no target names")
    parser.add_argument("--json", type=Path, help="write the times here, for benchmarks.chart")
    options = parser.parse_args()

    results, missed = {}, []
    for distribution in options.distribution:
        for row in options.rows.upper():
            for case in ROWS[row](Workload(distribution, options.scale)):
                case.title = f"{row}: {case.title}" + (
                    "" if distribution == "uniform" else f" ({distribution})"
                )
                results[case.title], met = run_case(case, options.seconds, slow=not options.quick)
                missed += [] if met else [case.title]
    if options.json:
        options.json.write_text(json.dumps(results, indent=1))
    print("Missed: " + "; ".join(missed) if missed else "Every target holds.")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
