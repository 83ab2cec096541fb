"""A generated shop as Parquet files, and whole audits of it in a process of their own."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

ITEMS, GENRES, COUNTRIES, USERS_A_FILE = 100_000, 20, 32, 250_000
RATED, LISTED, HELD_OUT = 50, 10, 2
ROLES = ("ratings", "recommendations", "holdout", "users", "items")
OPTIONS = {"group_by": ["country"]}


def write_shop(folder: Path, users: int) -> dict[str, Path]:
    """Ids are integers, and ratings are in random order within each file."""
    random = np.random.default_rng(0)
    for role in ROLES:
        (folder / role).mkdir(parents=True)

    def write(role: str, part: int, **columns: object) -> None:
        parquet.write_table(pa.table(columns), folder / role / f"part-{part:05}.parquet")

    first, second = random.integers(GENRES, size=(2, ITEMS))
    write(
        "items",
        0,
        item_id=np.arange(ITEMS),
        genres=[f"g{a}|g{b}" for a, b in zip(first, second, strict=True)],
    )
    names, drawn = random.permutation(ITEMS), RATED + LISTED
    for part, start in enumerate(range(0, users, USERS_A_FILE)):
        ids = np.arange(start, min(users, start + USERS_A_FILE))
        # Popularity has a long tail, and adding the place makes a user's items distinct.
        ranks = np.sort(
            (random.random((len(ids), drawn)) ** 3 * (ITEMS - drawn)).astype(np.int32)
        ) + np.arange(drawn)
        items = names[random.permuted(ranks, axis=1)]
        order = random.permutation(len(ids) * RATED)
        stars = random.integers(1, 6, len(order)).astype(np.float64)
        write(
            "ratings",
            part,
            user_id=ids.repeat(RATED)[order],
            item_id=items[:, :RATED].ravel()[order],
            rating=stars,
        )
        places = np.tile(np.arange(1, LISTED + 1), len(ids))
        write(
            "recommendations", part, user_id=ids.repeat(LISTED), item_id=items[:, RATED:].ravel(), rank=places
        )
        held = np.column_stack([items[:, -1], random.integers(ITEMS, size=len(ids))])
        is_taken = (held[:, 1] == held[:, 0]) | (items[:, :RATED] == held[:, 1:]).any(axis=1)
        held[:, 1] = np.where(is_taken, items[:, -2], held[:, 1])
        write("holdout", part, user_id=ids.repeat(HELD_OUT), item_id=held.ravel())
        countries = np.array([f"c{n}" for n in range(COUNTRIES)])[random.integers(COUNTRIES, size=len(ids))]
        write("users", part, user_id=ids, country=countries)
    return {role: folder / role for role in ROLES}


@dataclass(frozen=True)
class Job:
    seconds: float
    """From the start of the process to its end."""
    peak_gib: float
    values: dict[str, float]


# A process inherits its parent's peak of memory, so a small one starts the job.
WATCH = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run_job(command: Sequence[object], **environment: str) -> Job:
    """The command prints its numbers as JSON."""
    start = time.perf_counter()
    printed = subprocess.check_output(
        [sys.executable, "-c", WATCH, *map(str, command)], env=os.environ | environment
    )
    numbers, _, peak_kib = printed.strip().rpartition(b"\n")
    return Job(time.perf_counter() - start, int(peak_kib) / 2**20, json.loads(numbers))


AUDIT = """
import json, sys, recaudit
report = recaudit.audit(**json.loads(sys.argv[1]))
overall = {row.name: row.value for row in report.metrics if not row.group}
print(json.dumps(overall | {"rows": len(report.metrics)}))
"""


def run_audit(files: dict[str, Path], options: dict, **environment: str) -> Job:
    return run_job(
        [sys.executable, "-c", AUDIT, json.dumps(files | {"options": options}, default=str)], **environment
    )
