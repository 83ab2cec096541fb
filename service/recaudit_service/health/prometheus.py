"""The page that Prometheus scrapes."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client import Metric, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from recaudit_service.health.load import load_metrics
from recaudit_service.health.model_gauges import model_gauges
from recaudit_service.health.requests import SECONDS
from recaudit_service.platform.backend import Backend

TEXT_FORMAT = "text/plain; version=0.0.4; charset=utf-8"


@dataclass(frozen=True)
class _Page:
    backend: Backend
    project_id: str

    def collect(self) -> Iterator[Metric]:
        if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
            yield from MultiProcessCollector(None).collect()  # type: ignore[no-untyped-call]
        else:
            yield from SECONDS.collect()
        with self.backend.database.read() as session:
            yield from load_metrics(self.backend, session)
            yield from model_gauges(session, self.project_id)


def exposition(backend: Backend, project_id: str) -> bytes:
    return generate_latest(_Page(backend, project_id))
