"""What one client's heavy work costs the API's memory and other clients' time, under `recaudit serve`."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil
from sqlalchemy import text

from benchmarks.harness import Figure, seconds_of
from recaudit_service.platform.database import Base, Database
from recaudit_service.tenancy.keys import SCOPES, add_key, new_secret
from tests.support.gates import GOOD
from tests.support.servers import wait_for
from tests.support.service import RemoteApi, Served

USERS, VERSIONS, GROUPS, ITEMS, AT_ONCE = 1_000_000, 100, 1000, 2000, 12


def run(scale: float) -> Iterator[Figure]:
    with TemporaryDirectory() as folder:
        service = Served(folder)
        service.command += ["--concurrency", "2"]
        with service:
            database = Database(f"sqlite:///{folder}/recaudit.db")
            yield from _history(service, database, max(2, int(VERSIONS * scale)))
            yield from _comparisons(service, int(USERS * scale))
            yield from _small_job(service, database, Path(folder))


def _version(users: int, seed: int) -> dict[str, bytes]:
    def pairs(seed: int) -> pd.DataFrame:
        first = np.random.default_rng(seed).zipf(1.3, (users, 1))
        items = (first + np.arange(5) * 7) % ITEMS
        frame = pd.DataFrame({"user_id": np.repeat(np.arange(users), 5), "item_id": items.ravel()})
        return frame.sample(frac=1.0 if seed else 0.8, random_state=0).sort_index()

    frames = {
        "ratings": pairs(0),
        "recommendations": pairs(seed).assign(rank=np.tile(np.arange(1, 6), users)),
        "items": pd.DataFrame({"item_id": range(ITEMS), "genres": [f"g{n % 12}" for n in range(ITEMS)]}),
        "users": pd.DataFrame({"user_id": range(users), "town": [f"t{n % GROUPS}" for n in range(users)]}),
    }
    return {role: frame.to_parquet(index=False) for role, frame in frames.items()}


def _watched(service: Served, work: Callable[[], object]) -> tuple[float, float, float]:
    """Its seconds, the MiB by which the API grew, and the longest that another client waited."""
    api = [
        p for p in psutil.Process(service.process.pid).children(True) if "gunicorn" in " ".join(p.cmdline())
    ]
    sizes, waits = [sum(p.memory_info().rss for p in api)], [0.0]
    with ThreadPoolExecutor(1) as pool:
        timed = pool.submit(seconds_of, work)
        while not timed.done():
            waits.append(seconds_of(lambda: service.get("/v1/audits", limit=1)))
            sizes.append(sum(p.memory_info().rss for p in api))
            time.sleep(0.05)
    return timed.result(), (max(sizes) - sizes[0]) / 2**20, max(waits)


def _history(service: Served, database: Database, versions: int) -> Iterator[Figure]:
    audit = service.audit(_version(30 * GROUPS, 1), {"group_by": ["town", "@activity"]}, model="feed")
    assert audit["status"] == "succeeded", audit
    with database.write() as session:
        for copy in range(versions - 1):
            for table, key in (("audits", "id"), ("metrics", "audit_id")):
                names = [f'"{column.name}"' for column in Base.metadata.tables[table].columns]
                values = ", ".join(":copy" if name == f'"{key}"' else name for name in names)
                insert = (
                    f"INSERT INTO {table} ({', '.join(names)}) SELECT {values} FROM {table} WHERE {key} = :id"
                )
                session.execute(text(insert), {"copy": f"aud_00{copy:06}", "id": audit["id"]})

    def read(each: str) -> None:
        with service.http.stream("GET", "/v1/models/feed/history", params={"each": each}) as response:
            for _ in response.raise_for_status().iter_raw():
                pass

    for each in ("@activity", "*"):
        seconds, grown, _ = _watched(service, partial(read, each))
        work = f"History of {versions} versions with {GROUPS:,} groups, `each={each}`"
        yield Figure(work, seconds, "s")
        yield Figure(f"{work}: growth of the API", grown, "MiB", at_most=100)


def _comparisons(service: Served, users: int) -> Iterator[Figure]:
    old, new = (service.audit(_version(users, seed), model=f"m{seed}")["id"] for seed in (1, 2))

    def compare() -> None:
        with ThreadPoolExecutor(AT_ONCE) as pool:
            list(
                pool.map(lambda _: service.get(f"/v1/audits/{new}/comparison", baseline=old), range(AT_ONCE))
            )

    seconds, grown, wait = _watched(service, compare)
    work = f"{AT_ONCE} requests for a comparison of {users:,} users"
    yield Figure(work, seconds, "s")
    yield Figure(f"{work}: growth of the API", grown, "MiB", at_most=100)
    yield Figure(f"{work}: another client's longest wait", wait, "s", at_most=1)


def _small_job(service: Served, database: Database, folder: Path) -> Iterator[Figure]:
    other, secret = RemoteApi(service.port), new_secret()
    with database.write() as session:
        add_key(session, secret, "other", "benchmark", SCOPES)
    other.http.headers["Authorization"] = f"Bearer {secret}"
    np.save(path := folder / "items.npy", np.random.default_rng(0).normal(size=(ITEMS, 64)))
    options = {"accessibility": {"items": ITEMS}}
    long = [service.post_audit({"item_embeddings": path}, options).json()["id"] for _ in range(2)]
    wait_for(lambda: all(service.get(f"/v1/audits/{each}")["status"] == "running" for each in long))
    time.sleep(3)
    for which in ("A small audit", "The next one"):
        work = f"{which}, from POST to its end, while another project's audits hold both workers"
        yield Figure(work, seconds_of(lambda: other.audit(GOOD)), "s")
