"""Measures fastf1 beside its peers, a row of workloads at a time. Exits with 1 if a target is missed."""

import argparse
import importlib
import json
import re
import sys
from pathlib import Path

from .data import DISTRIBUTIONS, Workload
from .harness import run_case


def find_rows():
    """The module of each `row_<letters>` function. Only the rows that run import their peers."""
    rows = {
        letters.upper(): path.stem
        for path in Path(__file__).parent.glob("*.py")
        for letters in re.findall(r"^def row_([a-z]+)\(", path.read_text(encoding="utf-8"), re.MULTILINE)
    }
    return {row: rows[row] for row in sorted(rows, key=lambda row: (len(row), row))}


def main():
    modules = find_rows()
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", type=str.upper, help=f"any of {' '.join(modules)} (default: all)")
    parser.add_argument("--distribution", nargs="+", choices=DISTRIBUTIONS, default=["uniform"])
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of rows")
    parser.add_argument("--seconds", type=float, default=1.5, help="time spent repeating each case")
    parser.add_argument("--quick", action="store_true", help="leave out the slow peers that no target names")
    parser.add_argument("--json", type=Path, help="write the times here, for benchmarks.chart")
    options = parser.parse_args()
    if unknown := [row for row in options.rows if row not in modules]:
        parser.error(f"there is no row {unknown[0]}. Separate rows with spaces, as in: A E AA")

    results, missed = {}, []
    for distribution in options.distribution:
        for row in options.rows or modules:
            cases = getattr(importlib.import_module(f".{modules[row]}", __package__), f"row_{row.lower()}")
            for case in cases(Workload(distribution, options.scale)):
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
