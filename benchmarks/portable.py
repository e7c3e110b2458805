"""The portable loops, which are all that Arm gets. FASTF1_SIMD=baseline chooses them for any benchmark."""

from dataclasses import replace

from fastf1._kernels import simd

from .arrays import integers
from .data import M
from .harness import Target
from .scores import greatest_case, logits


def bench_portable_loops(workload):
    chosen = simd.selected()
    simd.select("baseline")
    try:
        targets = [Target("read", 2, threads=1)]
        yield integers("int64, 1,000 classes", *workload.labels(10 * M, 1000), 1000, targets)
        for n, k in [(2 * M, 7), (400_000, 130)]:
            true, scores = logits(workload, n, k)
            case = greatest_case(f"{len(true):,} x {k} float32", true, scores, -1)
            yield replace(case, targets=[Target("read", 2)])
    finally:
        simd.select(chosen)
