"""Parses users' files in a child process, which is ended when it passes a limit on memory or time.

The child serves one call at a time. It is kept for a while, since it takes seconds to start.
"""

import math
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar, cast

import psutil

Result = TypeVar("Result")
IDLE_SECONDS = 60
POLL_SECONDS = 0.02
KEPT_BYTES = 2**29
"""A child that holds more after a call is not kept."""


class TooHeavy(Exception):
    """The call passed a limit, or crashed its process. The message says which, as in: "took over 60 s"."""


class _Child:
    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-P", "-m", __name__, str(theirs.fileno())]
            self.process = psutil.Popen(command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()])
        self.connection = Connection(ours.detach())

    def held_bytes(self) -> int:
        with suppress(psutil.Error):
            memory = self.process.memory_info()
            return int(memory.rss - getattr(memory, "shared", 0))
        return 0

    def call(self, request: Any, memory_bytes: int, seconds: float, tick: Callable[[], None]) -> Any:
        deadline = time.monotonic() + seconds
        self.connection.send(request)
        while not self.connection.poll(POLL_SECONDS):
            tick()
            if self.held_bytes() > memory_bytes:
                raise TooHeavy(f"took over {memory_bytes:,} bytes of memory")
            if time.monotonic() > deadline:
                raise TooHeavy(f"took over {seconds:,g} s")
        return self.connection.recv()

    def end(self) -> None:
        with suppress(psutil.Error):
            self.process.kill()
        self.process.wait()
        self.connection.close()


_one_at_a_time = threading.Lock()
_idle: list[_Child] = []


def isolated(
    work: Callable[[], Result],
    scratch: Path,
    memory_bytes: int,
    seconds: float = math.inf,
    tick: Callable[[], None] = lambda: None,
) -> Result:
    """`work()`, which must pickle. Its temporary files go to `scratch`. `tick` may raise to end it."""
    with _one_at_a_time:
        # A kept child may have left meanwhile, and a first death may be no fault of the work's.
        for _ in range(len(_idle) + 2):
            child = _idle.pop() if _idle else _Child()
            try:
                error, result = child.call((work, scratch), memory_bytes, seconds, tick)
            except (EOFError, ConnectionError):
                child.end()
            except BaseException:
                child.end()
                raise
            else:
                _keep(child)
                if isinstance(error, MemoryError):
                    raise TooHeavy("took more memory than there is")
                if error:
                    raise error
                return cast(Result, result)
    raise TooHeavy("ended the process that did it")


def _keep(child: _Child) -> None:
    if child.held_bytes() > KEPT_BYTES:
        child.end()
    else:
        _idle.append(child)


def _serve(connection: Connection) -> None:
    # A signal to the whole group is the parent's to act on.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_follow_parent, args=[os.getppid()], daemon=True).start()
    with suppress(EOFError, ConnectionError):
        while connection.poll(IDLE_SECONDS):
            connection.send(_outcome(*connection.recv()))


def _outcome(work: Callable[[], Any], scratch: Path) -> tuple[Exception | None, Any]:
    tempfile.tempdir = str(scratch)
    try:
        return None, work()
    except Exception as error:
        return error, None


def _follow_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
