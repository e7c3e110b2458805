"""Chooses the instruction set of the vector loops, once, at import."""

import os


cdef extern from "loops_dispatch.h":
    const Loops loops_baseline
    const Loops* detect_avx2()

cdef const Loops* avx2 = detect_avx2()


def available():
    """The instruction sets that this machine runs, the best one last."""
    return ("baseline",) if avx2 == NULL else ("baseline", "avx2")


def selected():
    return "avx2" if loops == avx2 else "baseline"


def select(name):
    global loops
    if name not in available():
        raise ValueError(f"FASTF1_SIMD={name!r} is not available. Unset it, or use one of {available()}.")
    loops = avx2 if name == "avx2" else &loops_baseline


select(os.environ.get("FASTF1_SIMD", "").lower() or available()[len(available()) - 1])
