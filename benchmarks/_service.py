"""The API as it runs in production, on a PostgreSQL and a Redis of its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import pytest

from benchmarks.harness import MissingInputError
from tests.support.cluster import Cluster
from tests.support.servers import Postgres, Redis, find_program, wait_for
from tests.support.service import LocalService


@contextmanager
def production_api() -> Iterator[tuple[Cluster, LocalService]]:
    """`recaudit api`, and the same service in this process, which runs audits in place of a worker."""
    try:
        for program in ("postgres", "redis-server"):
            find_program(program)
    except (pytest.skip.Exception, pytest.fail.Exception) as missing:
        raise MissingInputError(str(missing)) from None
    with TemporaryDirectory() as folder, Postgres() as postgres, Redis() as redis:
        settings = {
            "database_url": postgres.new_database(),
            "broker_url": redis.url,
            "storage_url": f"{folder}/storage",
            "max_requests_per_minute": 10**9,
        }
        local = LocalService(Path(folder), **settings)
        with Cluster(folder, **settings) as cluster:
            cluster.start("api")
            wait_for(lambda: cluster.http.get("/v1/audits").is_success, ignoring=httpx.TransportError)
            yield cluster, local
