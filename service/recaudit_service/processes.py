"""The command lines of the service's three processes, and a supervisor for running them together."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import httpx

from recaudit_service.platform.migrate import migrate
from recaudit_service.tenancy.keys import ensure_first_key
from recaudit_service.wiring import connect

STOP_SECONDS = 30


def api_command(host: str, port: int, workers: int = 1) -> list[str]:
    return [
        *(sys.executable, "-m", "gunicorn", "--config", "python:recaudit_service.gunicorn_settings"),
        *("--bind", f"[{host}]:{port}" if ":" in host else f"{host}:{port}", "--workers", str(workers)),
    ]


def worker_command(concurrency: int = 1) -> list[str]:
    return [
        *(sys.executable, "-m", "celery", "--quiet", "--app", "recaudit_workers.tasks", "worker"),
        *("--concurrency", str(concurrency), "--without-gossip", "--without-mingle", "--without-heartbeat"),
    ]


def scheduler_command() -> list[str]:
    return [sys.executable, "-m", "recaudit_workers.scheduler"]


class ServiceStopped(Exception):
    """One of the service's processes ended by itself."""


class Service:
    def __init__(self, url: str, key: str) -> None:
        self.url, self.key = url, key
        self.processes: dict[str, subprocess.Popen[bytes]] = {}

    def check(self) -> None:
        for name, process in self.processes.items():
            if process.poll() is not None:
                raise ServiceStopped(
                    f"The {name} stopped with code {process.returncode}; see its messages above."
                )

    def wait_until_ready(self) -> None:
        """Asks with the key, so that another service on the same port is not taken for this one."""
        while True:
            self.check()
            with suppress(httpx.TransportError):
                headers = {"Authorization": f"Bearer {self.key}"}
                answer = httpx.get(f"{self.url}/v1/audits?limit=1", headers=headers, trust_env=False)
                if answer.status_code in (200, 403, 429):
                    return
            time.sleep(0.2)

    def watch(self) -> None:
        while True:
            self.check()
            time.sleep(0.5)

    def stop(self) -> None:
        for process in self.processes.values():
            process.terminate()
        deadline = time.monotonic() + STOP_SECONDS
        for process in self.processes.values():
            try:
                process.wait(max(0, deadline - time.monotonic()))
            except subprocess.TimeoutExpired:
                process.kill()


@contextmanager
def running_service(host: str, port: int, concurrency: int = 1) -> Iterator[Service]:
    backend = connect()
    migrate(backend.database)
    backend.broker.declare()
    service = Service(
        f"http://{'127.0.0.1' if host == '0.0.0.0' else host}:{port}", ensure_first_key(backend)
    )
    commands = {
        "API": api_command(host, port),
        "worker": worker_command(concurrency),
        "scheduler": scheduler_command(),
    }
    environment = {"RECAUDIT_LOG_LEVEL": "warning", **os.environ, "C_FORCE_ROOT": "1"}
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        for name, command in commands.items():
            service.processes[name] = subprocess.Popen(command, env=environment)
        service.wait_until_ready()
        yield service
    finally:
        service.stop()
