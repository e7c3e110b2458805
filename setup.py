"""Builds the Cython kernels. Everything else is declared in pyproject.toml."""

import os
import re
import sys
from pathlib import Path

import numpy
from Cython.Build import cythonize
from Cython.Build.Dependencies import create_dependency_tree
from setuptools import Extension, setup

KERNELS = Path("fastf1/_kernels")

# FASTF1_CHECKED=1 makes a build for debugging, whose typed views check every index.
checked = os.environ.get("FASTF1_CHECKED") == "1"


def headers_of(source):
    """Our headers that a kernel includes. Cython alone misses those that another header includes."""
    unread, headers = [*map(Path, create_dependency_tree().all_dependencies(str(source)))], set()
    while unread:
        names = re.findall(
            r'(?:extern from|#\s*include) "(\w+\.h)"', unread.pop().read_text(encoding="utf-8")
        )
        found = {KERNELS / name for name in names if (KERNELS / name).exists()} - headers
        headers |= found
        unread += found
    return sorted(header.as_posix() for header in headers)


extensions = [
    Extension(
        f"fastf1._kernels.{source.stem}",
        [source.as_posix()],
        depends=headers_of(source),
        include_dirs=[numpy.get_include(), KERNELS.as_posix()],
        define_macros=[
            ("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION"),
            ("NPY_TARGET_VERSION", "NPY_2_0_API_VERSION"),
        ],
        # The portable loops rely on the vectoriser, which GCC runs in full only at -O3.
        extra_compile_args=[] if sys.platform == "win32" else ["-O3", "-g" if checked else "-g0"],
    )
    for source in sorted(KERNELS.glob("*.pyx"))
]

setup(
    ext_modules=cythonize(
        extensions,
        build_dir="build/checked" if checked else "build/cython",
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
