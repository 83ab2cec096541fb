"""Lets rows wait in memory, and not on scratch, while this process has some to spare."""

import threading
import weakref

from recaudit.pipeline.sizing import spare_bytes

# The collector may give bytes back in a thread that holds the lock.
_lock, _taken = threading.RLock(), list[int]()


def may_keep(holder: object, size: int) -> bool:
    """If so, `size` bytes are taken for as long as `holder` lives."""
    spare = spare_bytes()
    with _lock:
        if sum(_taken) + size > spare:
            return False
        _taken.append(size)
    weakref.finalize(holder, _give_back, size)
    return True


def _give_back(size: int) -> None:
    with _lock:
        _taken.remove(size)
