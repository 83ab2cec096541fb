"""The API's memory while it takes a large upload."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from tempfile import TemporaryFile

import httpx
import psutil

from benchmarks._service import production_api
from benchmarks.harness import Figure


def run(scale: float) -> Iterator[Figure]:
    size = int(2 * 2**30 * scale)
    with production_api() as (api, _), TemporaryFile() as file:
        file.truncate(size)
        forms: dict[str, Callable[[], httpx.Response]] = {
            "as a raw body": lambda: api.http.post("/v1/files", content=file),
            "in a form": lambda: api.http.post("/v1/audits", files={"ratings": file}),
        }
        server = psutil.Process(api.processes["api"].pid)
        for form, upload in forms.items():
            # New bytes, or the second upload would be recognised and not stored.
            os.pwrite(file.fileno(), os.urandom(16), 0)
            rise = _memory_rise([server, *server.children()], upload)
            yield Figure(
                f"Rise in the API's memory for {size / 2**30:.2g} GiB {form}",
                rise / 2**20,
                "MiB",
                at_most=100,
            )


def _memory_rise(processes: list[psutil.Process], upload: Callable[[], httpx.Response]) -> int:
    def resident() -> int:
        return sum(process.memory_info().rss for process in processes)

    before = peak = resident()
    with ThreadPoolExecutor(1) as pool:
        sent = pool.submit(upload)
        while not wait([sent], 0.01).done:
            peak = max(peak, resident())
    sent.result().raise_for_status()
    return peak - before
