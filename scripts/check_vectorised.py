"""Fails unless GCC and Clang turn each loop that is marked /* vectorised */ into NEON instructions.

It compiles the kernels to assembly for Arm, whose line table says which line each instruction came from.
It needs clang, gcc-aarch64-linux-gnu and the environment of scripts/test.
"""

import re
import subprocess
import sys
import sysconfig
from collections import defaultdict
from pathlib import Path

import numpy

ROOT = Path(__file__).parents[1]
KERNELS = Path("fastf1/_kernels")
COMPILERS = {
    "GCC": ["aarch64-linux-gnu-gcc", "-g1"],
    "Clang": ["clang", "--target=aarch64-linux-gnu", "-gline-tables-only"],
}
FLAGS = [
    *("-O3", "-w", "-fwrapv", "-fPIC", "-DNDEBUG", "-DNPY_TARGET_VERSION=NPY_2_0_API_VERSION"),
    *(f"-I{folder}" for folder in (KERNELS, numpy.get_include(), sysconfig.get_path("include"))),
]
# Arithmetic on a vector of several lanes. Scalar code also moves, fills and selects in these registers.
NEON = re.compile(r"\t(?!mov|dup|ins|ld|st|bi[ft]|bsl)\w+\tv\d+\.(16b|8h|4s|2d)\b")


def output_of(*command):
    return subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout


def marked_lines():
    """Maps each header's name and line in a marked statement to its mark, by indentation."""
    marks = {}
    for header in (ROOT / KERNELS).glob("*.h"):
        lines = header.read_text(encoding="utf-8").splitlines()
        indents = [len(line) - len(line.lstrip()) for line in lines]
        for first in (index for index, line in enumerate(lines) if "/* vectorised */" in line):
            stop = next(index for index in range(first + 1, len(lines)) if indents[index] <= indents[first])
            marks |= {(header.name, index + 1): f"{header.name}:{first + 1}" for index in range(first, stop)}
    return marks


def copies_in(assembly, marks):
    """Yields each mark with a function that has code from its lines, and whether any of that is NEON."""
    files, function, mark, found = {}, None, None, defaultdict(bool)
    for line in assembly.splitlines():
        if match := re.match(r'\t\.file\s+(\d+) .*"([^"]+)"', line):
            files[match[1]] = Path(match[2]).name
        elif match := re.match(r"\t\.loc\s+(\d+) (\d+)", line):
            mark = marks.get((files[match[1]], int(match[2])))
        elif match := re.match(r"([A-Za-z_][\w.]*):", line):
            function, mark = match[1], None
        elif mark and re.match(r"\t\w", line):
            found[mark, function] |= bool(NEON.match(line))
    return found.items()


def main():
    output_of(sys.executable, "setup.py", "--quiet", "--name")  # translates to C, unless scripts/test has
    marks, faults = marked_lines(), []
    headers = {header for header, _ in marks}
    sources = [
        source
        for source in (f"build/cython/{KERNELS}/{path.stem}.c" for path in (ROOT / KERNELS).glob("*.pyx"))
        if headers & set(re.findall(r"_kernels/(\w+\.h)", output_of("gcc", *FLAGS, "-MM", source)))
    ]
    for name, compiler in COMPILERS.items():
        unseen = set(marks.values())
        for source in sources:
            for (mark, function), is_neon in copies_in(
                output_of(*compiler, *FLAGS, "-S", "-o-", source), marks
            ):
                unseen.discard(mark)
                if not is_neon:
                    faults.append(f"{mark}: {name} did not vectorise this in {function}.")
        faults += [f"{mark}: {name} made no code of this." for mark in sorted(unseen)]
    if faults or not marks:
        sys.exit("\n".join(faults) or "No loop is marked.")
    print(f"GCC and Clang vectorise all {len(set(marks.values()))} marked loops for NEON.")


if __name__ == "__main__":
    main()
