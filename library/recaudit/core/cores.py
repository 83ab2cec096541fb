"""How many threads to use. `docker run --cpus` and Kubernetes' limits set the control group's quota."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path


def thread_count() -> int:
    """`RECAUDIT_THREADS`, else the cores that this process may use, within any CPU quota."""
    return max(1, int(os.environ.get("RECAUDIT_THREADS") or _allowed_cores()))


@cache
def _allowed_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, cpu_quota() or cores)


def cpu_quota(root: Path = Path("/")) -> int | None:
    """The tightest quota of the group and those above it, rounded up to whole cores, if any."""
    quotas = []
    for folder in _groups(root):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            # With no quota, version 2 says "max" and version 1 says −1.
            with suppress(OSError, ValueError):
                quota, period = map(int, " ".join((folder / name).read_text() for name in names).split())
                quotas += [math.ceil(quota / period)] if quota > 0 else []
    return min(quotas, default=None)


def _groups(root: Path) -> Iterator[Path]:
    """A container sees its own group at the top of the mount, whatever path the kernel names."""
    try:
        lines = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return
    for _, controllers, path in (line.split(":", 2) for line in lines):
        if not controllers or "cpu" in controllers.split(","):
            group, mount = Path(path.lstrip("/")), root / "sys/fs/cgroup" / ("cpu" if controllers else "")
            yield from (mount / folder for folder in (group, *group.parents))
