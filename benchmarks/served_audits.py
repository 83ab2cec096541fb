"""Whole audits through the API of a real `recaudit serve`."""

import json
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import numpy as np
import psutil
import pyarrow as pa
from pyarrow import csv, parquet

from benchmarks.embeddings import grown_users, item_vectors
from tests.support.samples import as_csv, small_snapshot
from tests.support.service import Served


@dataclass(frozen=True)
class Run:
    seconds: float
    """From the worker's claim to the stored report."""
    peak_gib: float
    """The most that any one of the service's processes held."""
    stages: dict[str, float]
    report: dict


def write_vectors(path: Path, ids: np.ndarray, vectors: np.ndarray) -> Path:
    features = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
    parquet.write_table(pa.table({"id": ids, "features": features}), path)
    return path


def write_grown_snapshot(folder: Path, users: int, items: int) -> dict[str, Path]:
    """CSV ratings, 50 a user, and Parquet embeddings grown from explicit ALS in 64 dimensions."""
    vectors, ratings = grown_users("explicit ALS", users, items, 64)
    raters, rated = ratings.nonzero()
    table = pa.table({"user_id": raters, "item_id": rated, "rating": ratings.data.astype(np.int8)})
    csv.write_csv(table, folder / "ratings.csv")
    catalog = item_vectors("explicit ALS", items, 64)
    return {
        "ratings": folder / "ratings.csv",
        "user_embeddings": write_vectors(folder / "users.parquet", np.arange(users), vectors),
        "item_embeddings": write_vectors(folder / "items.parquet", np.arange(items), catalog),
    }


@contextmanager
def warm_service(workers: int = 1, **settings: object) -> Iterator[Served]:
    """Its workers have had a small audit each, so kernels are loaded."""
    with TemporaryDirectory() as folder:
        service = Served(folder, sweep_seconds=5, **settings)
        service.command += ["--concurrency", str(workers)]
        with service:
            for posted in [service.post_audit(as_csv(small_snapshot())) for _ in range(2 * workers)]:
                service.finish(posted.json()["id"])
            yield service


def timed_audit(service: Served, files: dict[str, Path], options: dict | None = None) -> Run:
    # A model of its own, so that no earlier audit is a baseline to compare with.
    fields = {"model": uuid4().hex, "options": json.dumps(options or {})}
    with ExitStack() as stack:
        parts = {role: stack.enter_context(path.open("rb")) for role, path in files.items()}
        posted = service.http.post("/v1/audits", files=parts, data=fields)
    audit, peak, stages = posted.raise_for_status().json(), 0, {}
    processes = psutil.Process(service.process.pid).children(recursive=True)
    while audit["status"] in ("queued", "running"):
        start = time.perf_counter()
        for _ in range(20):
            time.sleep(0.05)
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, *(process.memory_info().rss for process in processes))
        audit = service.get(f"/v1/audits/{audit['id']}")
        stage = audit["progress"]["stage"]
        stages[stage] = stages.get(stage, 0) + time.perf_counter() - start
    assert audit["status"] == "succeeded", audit["error"]
    started, finished = (datetime.fromisoformat(audit[time]) for time in ("started_at", "finished_at"))
    report = service.get(f"/v1/audits/{audit['id']}/report")
    return Run((finished - started).total_seconds(), peak / 2**30, stages, report)
