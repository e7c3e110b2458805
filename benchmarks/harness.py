"""Runs one case: checks the results, times every contender in turn, and compares with the targets."""

import gc
import importlib.util
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

import fastf1

OURS = {1: "fastf1 (1 thread)", 2: "fastf1 (2 threads)"}


class Target(NamedTuple):
    """Our time on `threads` is at most `max_ratio` times that of `reference`, plus `slack` seconds."""

    reference: str
    max_ratio: float
    threads: int = 2
    slack: float = 0

    def describe(self, ratio):
        if self.slack:
            limit = f"{self.max_ratio:g}x plus {1e6 * self.slack:g} us"
            return f"{ratio:.2f}x {self.reference} (target at most {limit})"
        if self.max_ratio >= 0.81:
            return f"{ratio:.2f}x {self.reference} (target at most {self.max_ratio:g}x)"
        return f"{1 / ratio:.1f}x faster than {self.reference} (target {1 / self.max_ratio:.3g}x)"


def faster(reference, times, threads=2):
    return Target(reference, 1 / times, threads)


@dataclass
class Case:
    """`peers` return what `ours` does. `yardsticks` are only timed, and `checks` only compared."""

    title: str
    ours: Callable
    peers: dict[str, Callable]
    targets: list[Target]
    yardsticks: dict[str, Callable] = field(default_factory=dict)
    slow_peers: dict[str, Callable] = field(default_factory=dict)
    checks: dict[str, Callable] = field(default_factory=dict)
    max_bytes: float | None = None
    tolerance: float = 1e-9


def installed(peers):
    """The peers whose package, the first word of the name, is there."""
    modules = {"scikit-learn": "sklearn"}
    packages = {name: name.split()[0].lower() for name in peers}
    return {n: f for n, f in peers.items() if importlib.util.find_spec(modules.get(packages[n], packages[n]))}


def timed(function):
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def best_times(ours, others, seconds):
    """The best time of each. They take turns, a call each: none finds the caches as it left them,
    and a noisy spell hits them all."""
    best = dict.fromkeys([*OURS.values(), *others], np.inf)
    deadline, rounds = time.perf_counter() + seconds, 0
    while rounds < 2 or time.perf_counter() < deadline:
        rounds += 1
        for threads, our_name in OURS.items():
            fastf1.set_num_threads(threads)
            for name, function in ({our_name: ours} | others).items():
                best[name] = min(best[name], timed(function)[0])
    return best


def peak_bytes(function):
    gc.collect()
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def check(case, name, result, expected):
    if isinstance(expected, str):
        assert result == expected, f"{case.title}: {name} disagrees"
    else:
        tolerance = max(case.tolerance, 1e-5 if name.startswith("torch") else 0)  # they work in float32
        np.testing.assert_allclose(result, expected, atol=tolerance, rtol=0, err_msg=f"{case.title}: {name}")


def run_case(case, seconds, slow):
    """Prints the case, and returns its times and whether it met every target."""
    expected, times = case.ours(), {}
    for threads, name in OURS.items():
        fastf1.set_num_threads(threads)
        check(case, name, case.ours(), expected)
    for name, function in (case.peers | case.checks).items():
        check(case, name, function(), expected)
    for name, function in (installed(case.slow_peers) if slow else {}).items():
        first, result = timed(function)
        check(case, name, result, expected)
        times[name] = first if first > 3 else min(timed(function)[0] for _ in range(3))
    times = best_times(case.ours, case.peers | case.yardsticks, seconds) | times
    print(f"{case.title}\n    ms: " + ", ".join(f"{name} {1e3 * t:,.4g}" for name, t in times.items()))

    outcomes = []
    for target in case.targets:
        ours, theirs = times[OURS[target.threads]], times[target.reference]
        met = ours <= target.max_ratio * theirs + target.slack
        outcomes.append((met, f"{target.threads} thread(s): {target.describe(ours / theirs)}"))
    if case.max_bytes:
        peak = peak_bytes(case.ours)
        outcomes.append(
            (peak <= case.max_bytes, f"peak {peak / 1e6:.2f} MB (target {case.max_bytes / 1e6:.3g})")
        )
    for met, line in outcomes:
        print(f"    {'ok  ' if met else 'MISS'} {line}", flush=True)
    return times, all(met for met, _ in outcomes)
