"""Temporary folders that are removed even when their process is killed, as they hold users' data."""

import fcntl
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

LOCKING_SECONDS = 10
"""A younger folder may not have been locked yet."""


@contextmanager
def scratch_folder(root: Path) -> Iterator[str]:
    root.mkdir(parents=True, exist_ok=True)
    with (
        TemporaryDirectory(dir=root, ignore_cleanup_errors=True) as holder,
        Path(holder, "lock").open("w") as lock,
    ):
        fcntl.flock(lock, fcntl.LOCK_EX)
        Path(holder, "files").mkdir()
        yield str(Path(holder, "files"))


def remove_abandoned(root: Path) -> None:
    """Removes the folders whose lock no process holds."""
    for holder in root.glob("tmp*/"):
        with suppress(OSError):
            if time.time() - holder.stat().st_mtime > LOCKING_SECONDS:
                with (holder / "lock").open("a") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(holder)
