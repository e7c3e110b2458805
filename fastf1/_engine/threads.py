"""Threads that last for one call. A pool that outlived it would hang a forked child."""

import _thread
import numbers
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, pairwise
from typing import Any, Generic, TypeVar

from .._errors import invalid_parameter
from .quota import cpu_quota

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")

# Counting is bound by memory well before this, and each thread has counters of its own.
MAX_DEFAULT_THREADS = 8
# Sums of floats are cut by the number of rows alone, into at most this many parts.
MAX_WEIGHTED_PARTS = 8

_chosen: int | None = None
_team = threading.local()  # `.stop` is an Event while this thread works beside others


class _Stopped(Exception):
    """Ends a worker whose caller has failed or was interrupted."""


class _Shared(Generic[_Task]):
    """Gives each item to one of several threads. Without the GIL, a plain iterator may give it to two."""

    def __init__(self, items: Iterable[_Task]) -> None:
        self.items = deque(items)

    def __iter__(self) -> Iterator[_Task]:
        with suppress(IndexError):
            while True:
                yield self.items.popleft()


def set_num_threads(n: int | None) -> None:
    """Set the maximum number of threads that one call may use.

    Parameters
    ----------
    n : int or None
        None restores the default.

    Examples
    --------
    >>> fastf1.set_num_threads(1)
    >>> fastf1.get_num_threads()
    1
    >>> fastf1.set_num_threads(None)
    """
    global _chosen
    if n is not None and (isinstance(n, bool) or not isinstance(n, numbers.Integral) or n < 1):
        raise invalid_parameter("n", n, "an integer from 1 up, or None for the default")
    _chosen = None if n is None else int(n)


def get_num_threads() -> int:
    """Return the maximum number of threads that one call may use.

    Returns
    -------
    int
        The first of: the last `set_num_threads`, FASTF1_NUM_THREADS, and the number of CPUs that this
        process may run on. That number is at most 8, its container's CPU quota, and OMP_NUM_THREADS, which
        joblib and Dask set in their workers.

    Examples
    --------
    >>> fastf1.get_num_threads() >= 1
    True
    """
    if _chosen is not None:
        return _chosen
    if setting := os.environ.get("FASTF1_NUM_THREADS", "").strip():
        if not setting.isdecimal() or int(setting) < 1:
            raise invalid_parameter("FASTF1_NUM_THREADS", setting, "an integer from 1 up")
        return int(setting)
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(
        cpus, MAX_DEFAULT_THREADS, cpu_quota() or cpus, (outermost.isdecimal() and int(outermost)) or cpus
    )


def usable_threads() -> int:
    return 1 if getattr(_team, "stop", None) else get_num_threads()


def check_stop() -> None:
    """Long work calls this between steps. Ctrl-C reaches only the main thread, which passes it on."""
    stop = getattr(_team, "stop", None)
    if stop and stop.is_set():
        raise _Stopped


def share_rows(start: int, stop: int, min_rows: int, weighted: bool) -> Sequence[Iterable[tuple[int, int]]]:
    """The ranges of rows for each of several counters, which get `min_rows` or more: about a millisecond.

    Integer counts add up in any order, so their threads draw from one queue, and a slow core takes less.
    """
    max_parts = (stop - start) // min_rows
    if weighted and max_parts > 1:
        n_parts = min(1 << max_parts.bit_length() - 1, MAX_WEIGHTED_PARTS)
        return [[part] for part in _cut(start, stop, n_parts)]
    threads = 1 if max_parts < 2 else min(max_parts, usable_threads())
    if threads == 1:
        return [[(start, stop)]]
    # Each part costs a turn with the GIL, so they start long. Short ones at the end even the threads out.
    bounds = [start]
    while (left := stop - bounds[-1]) > 0:
        bounds.append(bounds[-1] + min(left, max(left // (2 * threads), min_rows // 2, 1)))
    return [_Shared(pairwise(bounds))] * threads


def _cut(start: int, stop: int, parts: int) -> list[tuple[int, int]]:
    return list(pairwise(start + (stop - start) * part // parts for part in range(parts + 1)))


def in_threads(work: Callable[[_Task], _Result], tasks: Iterable[_Task], ahead: int = 1) -> Iterator[_Result]:
    """Yields the result of each task in the order of the tasks, holding at most `ahead` results a thread."""
    waiting = iter(tasks)
    threads = 1 if isinstance(tasks, list) and len(tasks) == 1 else usable_threads()
    while wave := list(islice(waiting, threads * ahead if threads > 1 else 1)):
        results = _together(work, wave, min(threads, len(wave))) if len(wave) > 1 else [work(wave[0])]
        while results:
            yield results.pop(0)  # holding on to it would keep its counters alive


def _together(work: Callable[[_Task], _Result], tasks: Sequence[_Task], threads: int) -> list[_Result]:
    stop, queue = threading.Event(), _Shared(range(len(tasks)))
    results: list[Any] = [None] * len(tasks)
    errors: dict[int, Exception] = {}

    def run(done: threading.Event) -> None:
        try:
            _team.stop = stop
            for index in queue:
                try:
                    results[index] = work(tasks[index])
                except Exception as error:
                    errors[index] = error
                if errors:
                    break
        finally:
            _team.stop = None
            done.set()

    started = []
    try:
        with suppress(RuntimeError):  # the system has no more threads to give
            for done in (threading.Event() for _ in range(threads - 1)):
                # Thread.start would wait for the thread to wake, which can take a tenth of the call.
                _thread.start_new_thread(run, (done,))
                started.append(done)
        run(threading.Event())
        for done in started:
            done.wait()
    finally:
        stop.set()
        for done in started:
            done.wait()
    if errors:
        raise errors[min(errors)]
    return results
