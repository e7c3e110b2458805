"""Measures fastf1 beside its peers, and exits with 1 if a target is missed.

The benchmark `few-classes` is the function `bench_few_classes`, in any module here, which yields its cases.
"""

import argparse
import importlib
import json
import re
import sys
from pathlib import Path

from .data import DISTRIBUTIONS, Workload
from .harness import run_case


def find_benchmarks():
    """Each benchmark's module, found in the text so that only those that run import their peers."""
    return {
        name.replace("_", "-"): path.stem
        for path in sorted(Path(__file__).parent.glob("*.py"))
        for name in re.findall(r"^def bench_(\w+)\(", path.read_text(encoding="utf-8"), re.MULTILINE)
    }


def load(name, module):
    return getattr(importlib.import_module(f".{module}", __package__), f"bench_{name.replace('-', '_')}")


def main():
    modules = find_benchmarks()
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(modules)} (default: all)")
    parser.add_argument("--distribution", nargs="+", choices=DISTRIBUTIONS, default=["uniform"])
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of rows")
    parser.add_argument("--seconds", type=float, default=1.5, help="time spent repeating each case")
    parser.add_argument("--quick", action="store_true", help="leave out the slow peers that no target names")
    parser.add_argument("--json", type=Path, help="write the times here, for benchmarks.chart")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in modules]:
        parser.error(f"there is no benchmark {unknown[0]}. The names are: {', '.join(modules)}")

    results, missed = {}, []
    for distribution in options.distribution:
        for name in options.names or modules:
            for case in load(name, modules[name])(Workload(distribution, options.scale)):
                case.title = f"{name}: {case.title}" + (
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
