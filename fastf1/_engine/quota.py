"""The CPU quota of a container. It shows all the host's CPUs, but threads past its quota are stalled."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache


def _read(*parts: str) -> str:
    with open(os.path.join(*parts), encoding="utf-8", errors="surrogateescape") as file:
        return file.read()


def _quotas(root: str) -> Iterator[float]:
    """The limit of each control group that holds this process, in cgroup v1 or v2."""
    for line in _read(root, "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        # A parent's limit binds too, and a container may see its own group as the top one.
        names = group.split("/")
        for depth in range(len(names)):
            folder = os.path.join(root, "sys/fs/cgroup", "cpu" if controllers else "", *names[: depth + 1])
            files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
            with suppress(OSError):
                quota, period = (word for name in files for word in _read(folder, name).split())
                if quota not in ("max", "-1"):
                    yield int(quota) / int(period)


@cache
def cpu_quota(root: str = "/") -> int | None:
    """The quota in CPUs, rounded up, or None if there is none. It is read once."""
    try:
        return math.ceil(min(_quotas(root)))
    except (OSError, ValueError):  # not Linux, no limit, or files of another form
        return None
