"""The Compose stack's commands as plain processes, each with its own folders and log."""

import json
import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx
import yaml

from tests.support.servers import free_port, wait_for
from tests.support.service import KEY, RECAUDIT, RemoteApi, environment

COMPOSE = Path(__file__).parents[2] / "docker" / "compose.yaml"


class Cluster(RemoteApi):
    """Processes are named `api`, `scheduler`, `worker`, `worker-2` and so on."""

    prefix = ()
    """A command that each is started through."""

    def __init__(self, folder, extra_environment=None, **settings):
        super().__init__(free_port())
        self.folder, self.processes = Path(folder), {}
        defaults = {"api_key": KEY, "sweep_seconds": 0.3, "republish_seconds": 1, "threads": 1}
        self.environment = environment(**defaults | settings) | (extra_environment or {})

    def _place(self, name, **settings):
        folder = self.folder / name
        folder.mkdir(parents=True, exist_ok=True)
        own = {f"RECAUDIT_{setting.upper()}": str(value) for setting, value in settings.items()}
        return {"cwd": folder, "env": self.environment | own | {"TMPDIR": str(folder)}}

    def _command(self, name):
        words = yaml.safe_load(COMPOSE.read_text())["services"][name.partition("-")[0]]["command"]
        return [*self.prefix, *RECAUDIT] + [
            {"0.0.0.0": "127.0.0.1", "8000": str(self.port)}.get(word, word) for word in words
        ]

    def run(self, *arguments):
        return subprocess.run([*RECAUDIT, *arguments], **self._place("shell"), capture_output=True, text=True)

    def migrate(self):
        subprocess.run(self._command("migrate"), **self._place("shell"), check=True)

    def start(self, *names, **settings):
        for name in names:
            place = self._place(name, **settings)
            with (self.folder / f"{name}.log").open("a") as log:
                self.processes[name] = subprocess.Popen(
                    self._command(name), **place, stdout=log, stderr=log, start_new_session=True
                )

    def wait_until_ready(self):
        wait_for(lambda: self.http.get("/readyz").json()["status"] == "ok", ignoring=httpx.TransportError)

    def signal(self, name, number):
        """Signals a process and its children."""
        with suppress(ProcessLookupError):
            os.killpg(self.processes[name].pid, number)

    def kill(self, name):
        self.signal(name, signal.SIGKILL)
        self.processes.pop(name).wait()

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def events(self, name):
        whole_lines = self.log(name).split("\n")[:-1]
        return [json.loads(line) for line in whole_lines if line.startswith("{")]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for name in list(self.processes):
            self.kill(name)
