"""Chooses the instruction set of the vector loops, once, at import."""

import os


cdef extern from "loops_dispatch.h":
    SimdLevel detect_level()
    const Loops* loops_at(SimdLevel level)

cdef tuple names = ("baseline", "avx2", "avx512")[:detect_level() + 1]


def available():
    """The instruction sets that this machine runs, the best one last."""
    return names


def selected():
    return names[level]


def select(name):
    """For import and for tests: no kernel may be running."""
    global level, loops
    if name not in names:
        raise ValueError(f"FASTF1_SIMD={name!r} is not available. Unset it, or use one of {names}.")
    level = <SimdLevel><int>names.index(name)
    loops = loops_at(level)


select(os.environ.get("FASTF1_SIMD", "").lower() or names[len(names) - 1])
