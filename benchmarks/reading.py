"""Reading 50M ratings from CSV into a checked, merged and hashed snapshot, beside only parsing the file."""

import resource
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.harness import Figure, Ratio
from recaudit.inputs.formats.sources import as_sources
from recaudit.pipeline.options import Options
from recaudit.pipeline.reading import read_whole

RATINGS, USERS, ITEMS = 50_000_000, 1_000_000, 100_000
ROWS_AT_ONCE = 1_000_000
REPEATS = 2


def write_ratings(path: Path, scale: float) -> None:
    """In no order, as a log is, with skewed item popularity and so some repeated ratings."""
    random, rows = np.random.default_rng(0), int(RATINGS * scale)
    with path.open("wb") as file:
        for start in range(0, rows, ROWS_AT_ONCE):
            size = min(ROWS_AT_ONCE, rows - start)
            columns = {
                "user_id": random.integers(max(1, int(USERS * scale)), size=size),
                "item_id": (ITEMS * random.random(size) ** 3).astype(np.int64),
                "rating": pa.array([str(n / 2) for n in range(1, 11)]).take(random.integers(10, size=size)),
                "timestamp": random.integers(1_500_000_000, 1_700_000_000, size=size),
            }
            csv.write_csv(
                pa.table(columns), file, csv.WriteOptions(include_header=not start, quoting_style="none")
            )


def ours(path: Path) -> None:
    read_whole(as_sources({"ratings": path}), Options())


def pyarrow_alone(path: Path) -> None:
    table = csv.read_csv(path)
    for column in ("user_id", "item_id"):
        table[column].dictionary_encode()


def _measured(read: Callable[[Path], None], path: Path) -> tuple[float, float]:
    start = time.perf_counter()
    read(path)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - start, peak / 2**30


def run(scale: float) -> Iterator[Ratio | Figure]:
    # Each reading gets a new process, so that its peak of memory is its own.
    processes = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with TemporaryDirectory() as folder, processes:
        path = Path(folder, "ratings.csv")
        write_ratings(path, scale)
        rounds = [
            [processes.submit(_measured, read, path).result() for read in (ours, pyarrow_alone)]
            for _ in range(REPEATS)
        ]
    seconds, peer_seconds = (median(time for time, _ in readings) for readings in zip(*rounds, strict=True))
    work = f"Reading {RATINGS * scale / 1e6:g}M ratings from CSV"
    yield Ratio(work, seconds, "pyarrow's `read_csv`, then dictionary-encoding the ids", peer_seconds, 0.5)
    yield Figure(f"{work}, peak memory", max(our_round[0][1] for our_round in rounds), "GiB", at_most=4)
