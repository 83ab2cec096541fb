"""How much memory this process may use, and what it keeps."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import numpy as np
import psutil

# By the controllers that /proc/self/cgroup names: none in version 2.
LIMIT_FILES = {"": ("", "memory.max"), "memory": ("memory", "memory.limit_in_bytes")}


def usable_memory(root: Path = Path("/")) -> int:
    """The machine's memory in bytes, or the container's limit where that is lower."""
    return min([psutil.virtual_memory().total, *_cgroup_limits(root)])


def keep_freed_memory() -> None:
    """Spares each partition's arrays the faults of fresh pages.

    glibc returns freed blocks to the system at once, until it has seen a larger one freed (mallopt(3), on
    the dynamic threshold). This shows it nearly the largest that counts. No page of the block is touched.
    """
    np.empty(31 * 2**20, np.uint8)


def _cgroup_limits(root: Path) -> Iterator[int]:
    """The limits of this process's group and of those above it, which all apply."""
    memberships = root / "proc/self/cgroup"
    for line in memberships.read_text().splitlines() if memberships.exists() else ():
        _, controllers, path = line.split(":", 2)
        group = PurePosixPath(path.lstrip("/"))
        for controller in LIMIT_FILES.keys() & controllers.split(","):
            mount, name = LIMIT_FILES[controller]
            for folder in (group, *group.parents):
                # A container sees only some of the folders, and "max" means no limit.
                with suppress(OSError, ValueError):
                    yield int((root / "sys/fs/cgroup" / mount / folder / name).read_text())
