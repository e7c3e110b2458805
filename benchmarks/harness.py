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


class Target(NamedTuple):
    """Our time on `threads` is at most `most` times that of `reference`."""

    reference: str
    most: float
    threads: int = 2

    def describe(self, ratio):
        if self.most >= 0.81:
            return f"{ratio:.2f}x {self.reference} (target at most {self.most:g}x)"
        return f"{1 / ratio:.1f}x faster than {self.reference} (target {1 / self.most:.3g}x)"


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
    most_bytes: float | None = None
    tolerance: float = 1e-9


def installed(peers):
    """The peers whose package, the first word of the name, is there."""
    modules = {"scikit-learn": "sklearn"}
    packages = {name: name.split()[0].lower() for name in peers}
    return {n: f for n, f in peers.items() if importlib.util.find_spec(modules.get(packages[n], packages[n]))}


def on_threads(threads, function):
    def run():
        fastf1.set_num_threads(threads)
        return function()

    return run


def best_times(functions, seconds):
    """The best time of each. They take turns, so a noisy spell hits them all."""
    best, repeats = dict.fromkeys(functions, np.inf), dict.fromkeys(functions, 1)
    deadline, rounds = time.perf_counter() + seconds, 0
    while rounds < 3 or time.perf_counter() < deadline:
        rounds += 1
        for name, function in functions.items():
            for _ in range(2 if best[name] < 0.1 else 1):  # the first run warms the cache
                start = time.perf_counter()
                for _ in range(repeats[name]):
                    function()
                best[name] = min(best[name], (time.perf_counter() - start) / repeats[name])
            repeats[name] = max(1, int(0.002 / best[name]))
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
    ours = {f"fastf1 ({n} thread{'s' * (n > 1)})": on_threads(n, case.ours) for n in (1, 2)}
    expected, times = case.ours(), {}
    for name, function in (
        ours | case.peers | case.checks | (installed(case.slow_peers) if slow else {})
    ).items():
        start = time.perf_counter()
        check(case, name, function(), expected)
        if name in case.slow_peers:
            first = time.perf_counter() - start
            times[name] = first if first > 3 else best_times({name: function}, 0)[name]
    times = best_times(ours | case.peers | case.yardsticks, seconds) | times
    print(f"{case.title}\n    ms: " + ", ".join(f"{name} {1e3 * t:,.4g}" for name, t in times.items()))

    outcomes = []
    for target in case.targets:
        ratio = times[list(ours)[target.threads - 1]] / times[target.reference]
        outcomes.append((ratio <= target.most, f"{target.threads} thread(s): {target.describe(ratio)}"))
    if case.most_bytes:
        peak = peak_bytes(on_threads(2, case.ours))
        outcomes.append(
            (peak <= case.most_bytes, f"peak {peak / 1e6:.2f} MB (target {case.most_bytes / 1e6:.3g})")
        )
    for met, line in outcomes:
        print(f"    {'ok  ' if met else 'MISS'} {line}", flush=True)
    return times, all(met for met, _ in outcomes)
