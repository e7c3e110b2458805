"""Builds the Cython kernels. Everything else is declared in pyproject.toml."""

import os
import re
import sys
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup

KERNELS = Path("fastf1/_kernels")
# One module holds Cython's own support code for all kernels, which halves the build and the wheel.
RUNTIME = "fastf1._kernels._cython"

# FASTF1_CHECKED=1 makes a build for debugging, whose typed views check every index.
checked = os.environ.get("FASTF1_CHECKED") == "1"
build_dir = Path("build/checked" if checked else "build/cython")
# The portable loops rely on the vectoriser, which GCC runs in full only at -O3.
# With sanitizers, that level is very slow to compile.
flags = [] if sys.platform == "win32" else ["-O1", "-g1"] if checked else ["-O3", "-g0"]


def files_read_by(source):
    """The .pxd files and headers of ours that a kernel reads, directly or through others.

    Cython's own search misses `from . cimport name`, and headers that other headers include.
    """
    found, unread = set(), [source, *KERNELS.glob(f"{source.stem}.pxd")]
    while unread:
        found.add(path := unread.pop())
        text = path.read_text(encoding="utf-8")
        names = re.findall(r'(?:extern from|#\s*include) "(\w+\.h)"', text)
        for module, members in re.findall(r"^from \.(\w*) cimport (.*)", text, re.MULTILINE):
            names += [f"{name}.pxd" for name in re.findall(r"\w+", module or members)]
        unread += {KERNELS / name for name in names if (KERNELS / name).exists()} - found
    return sorted(found)


def extension(source):
    read, translated = files_read_by(source), build_dir / source.with_suffix(".c")
    if translated.exists() and translated.stat().st_mtime < max(path.stat().st_mtime for path in read):
        translated.unlink()
    return Extension(
        f"fastf1._kernels.{source.stem}",
        [source.as_posix()],
        depends=[path.as_posix() for path in read if path.suffix == ".h"],
        include_dirs=[numpy.get_include(), KERNELS.as_posix()],
        define_macros=[
            ("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION"),
            ("NPY_TARGET_VERSION", "NPY_2_0_API_VERSION"),
        ],
        extra_compile_args=flags,
    )


setup(
    ext_modules=cythonize(
        [
            Extension(RUNTIME, [(KERNELS / "_cython.c").as_posix()], extra_compile_args=flags),
            *map(extension, sorted(KERNELS.glob("*.pyx"))),
        ],
        shared_utility_qualified_name=RUNTIME,
        build_dir=str(build_dir),
        compiler_directives={
            "language_level": 3,
            "boundscheck": checked,
            "initializedcheck": checked,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
            "freethreading_compatible": True,
            "show_performance_hints": not checked,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
