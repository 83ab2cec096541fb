"""What benchmarks share: timing in turns, result rows, real data, and peers in their own environment.

A benchmark is a module of this package with `run(scale: float) -> Iterator[Ratio | Figure]`. At `scale` 1
it does the work that the docs report; a smaller scale shrinks it for a quick try.
"""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

from recaudit.core.cores import thread_count
from recaudit.core.kernels.threads import single_threaded_blas

ROOT = Path(__file__).parent.parent
RELEASE = "cbaa24c"
HEADER = "| Work | recaudit | Beside | Peer | Ratio | Target |\n|---|---|---|---|---|---|"


class MissingInputError(Exception):
    """A benchmark cannot run on this machine; the message says what it needs."""


@dataclass(frozen=True)
class Ratio:
    """The product's and a peer's seconds for the same work. `target` is the least ratio wanted."""

    work: str
    seconds: float
    peer: str
    peer_seconds: float
    target: float | None = None

    def cells(self) -> list[str]:
        ratio = self.peer_seconds / self.seconds
        goal = "" if self.target is None else _goal(f"≥ {self.target:,g}×", ratio >= self.target)
        times = [f"{_rounded(seconds)} s" for seconds in (self.seconds, self.peer_seconds)]
        return [self.work, times[0], self.peer, times[1], f"{_rounded(ratio)}×", goal]


@dataclass(frozen=True)
class Figure:
    """A reading with no peer, such as seconds, GiB or requests a second."""

    work: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None

    def cells(self) -> list[str]:
        goal = ""
        if self.at_most is not None:
            goal = _goal(f"≤ {self.at_most:,g} {self.unit}", self.value <= self.at_most)
        elif self.at_least is not None:
            goal = _goal(f"≥ {self.at_least:,g} {self.unit}", self.value >= self.at_least)
        return [self.work, f"{_rounded(self.value)} {self.unit}", "", "", "", goal]


def _goal(text: str, met: bool) -> str:
    return text if met else f"{text}, **missed**"


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def in_turns(*timers: Callable[[], float], repeats: int = 3) -> list[float]:
    """The median of the seconds that each gives. A slow spell of the machine hits all alike."""
    rounds = [[timer() for timer in timers] for _ in range(repeats)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def medians(*contenders: Callable[[], object], repeats: int = 3, warm_up: bool = True) -> list[float]:
    """Each contender's median seconds, timed in turns."""
    if warm_up:
        for work in contenders:
            work()
    return in_turns(*(partial(seconds_of, work) for work in contenders), repeats=repeats)


@contextmanager
def one_thread() -> Iterator[None]:
    """For peers that cannot use more."""
    with mock.patch.dict(os.environ, RECAUDIT_THREADS="1"), single_threaded_blas():
        yield


def real_data(name: str) -> Path:
    """A data set's folder under `RECAUDIT_TEST_DATA`."""
    folder = Path(os.environ.get("RECAUDIT_TEST_DATA", ""), name)
    if not folder.is_dir():
        raise MissingInputError(f"set RECAUDIT_TEST_DATA to a folder that holds {name}")
    return folder


@contextmanager
def released_library() -> Iterator[dict[str, str]]:
    """The environment in which a new process imports the last release's library."""
    with TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE, "library"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        yield {"PYTHONPATH": f"{folder}/library", "NUMBA_CACHE_DIR": f"{folder}/kernels"}


def run_peer(script: str, *arguments: object) -> str:
    """Runs `peers/SCRIPT.py` in the peers' environment on our number of threads, and returns its output."""
    python = ROOT / ".venv-peers/bin/python"
    if not python.exists():
        raise MissingInputError("run `make bench`, which installs the peers")
    command = [python, ROOT / f"benchmarks/peers/{script}.py", *arguments]
    settings = {"OMP_NUM_THREADS": str(thread_count()), "DO_NOT_TRACK": "1"}
    return subprocess.check_output([str(part) for part in command], env=os.environ | settings, text=True)
