"""The service, as real processes or inside the test's own."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from recaudit_service.app import create_app
from recaudit_service.audits.tables import Audit
from recaudit_service.platform.database import Database
from recaudit_service.platform.migrate import migrate, needs_migrating
from recaudit_service.platform.settings import Settings
from recaudit_service.tenancy.keys import SCOPES, add_key, new_secret
from recaudit_service.wiring import connect
from recaudit_workers.jobs.audit import run_audit_job
from recaudit_workers.runtime.lease import run_job
from tests.support.servers import free_port, wait_for

RECAUDIT = [sys.executable, "-m", "recaudit_service"]
KEY = "a-key-for-tests-only"


def environment(**settings):
    """The test's environment with only these `RECAUDIT_…` settings."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("RECAUDIT_")}
    return inherited | {f"RECAUDIT_{name.upper()}": str(value) for name, value in settings.items()}


@cache
def migrated_sqlite():
    """The bytes of an empty database. Migrating one for every test would take longer than most tests."""
    with TemporaryDirectory() as folder:
        database = Database(f"sqlite:///{folder}/empty.db")
        migrate(database)
        database.engine.dispose()
        return Path(folder, "empty.db").read_bytes()


class Api:
    """What both kinds of service offer. `http` is an httpx client that sends the key."""

    def post_audit(self, files, options=None, headers=None, **fields):
        """`files` maps roles to paths or to contents."""
        parts = {
            role: (part.name, part.read_bytes()) if isinstance(part, Path) else (f"{role}.csv", part)
            for role, part in files.items()
        }
        data = fields | ({"options": json.dumps(options)} if options else {})
        return self.http.post("/v1/audits", files=parts, data=data, headers=headers)

    def audit(self, files, options=None, **fields):
        """Posts an audit and returns it once it has ended."""
        response = self.post_audit(files, options, **fields)
        assert response.status_code == 202, response.text
        return self.finish(response.json()["id"])

    def get(self, path, **params):
        response = self.http.get(path, params=params)
        assert response.status_code == 200, response.text
        return response.json()


class LocalService(Api):
    """The real app, database and job code in this process. Jobs run when `finish` is called."""

    def __init__(self, data_dir, **settings):
        urls = {"database_url": "", "broker_url": "", "storage_url": ""}
        self.backend = connect(Settings(data_dir=data_dir, **(urls | settings)))
        url = self.backend.database.engine.url
        if url.get_backend_name() == "sqlite" and not Path(url.database).exists():
            Path(url.database).write_bytes(migrated_sqlite())
        if needs_migrating(self.backend.database):
            migrate(self.backend.database)
        self.backend.broker.declare()
        self.app = create_app(self.backend)
        self.key = self.new_key()
        self.http = self.client(self.key)

    def new_key(self, project="default", scopes=SCOPES):
        secret = new_secret()
        with self.backend.database.write() as session:
            add_key(session, secret, project, "test", scopes)
        return secret

    def client(self, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(
            transport=httpx.WSGITransport(self.app), base_url="http://localhost", headers=headers
        )

    def finish(self, audit_id):
        run_job(self.backend, Audit, audit_id, run_audit_job)
        return self.get(f"/v1/audits/{audit_id}")


class RemoteApi(Api):
    def __init__(self, port):
        self.port, self.key, self.url = port, KEY, f"http://127.0.0.1:{port}"
        headers = {"Authorization": f"Bearer {KEY}"}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)

    def finish(self, audit_id):
        wait_for(lambda: self.get(f"/v1/audits/{audit_id}")["status"] not in ("queued", "running"), 400)
        return self.get(f"/v1/audits/{audit_id}")


class Served(RemoteApi):
    """`recaudit serve` in a process group of its own."""

    def __init__(self, data_dir, command=RECAUDIT, **settings):
        super().__init__(free_port())
        self.data_dir = Path(data_dir)
        self.command = [*command, "serve", "--port", str(self.port)]
        self.environment = environment(
            **{"data_dir": data_dir, "api_key": KEY, "sweep_seconds": 0.3} | settings
        )

    def start(self):
        self.data_dir.mkdir(parents=True, exist_ok=True)
        self.process = subprocess.Popen(
            self.command, env=self.environment, cwd=self.data_dir, start_new_session=True
        )

        def ready():
            assert self.process.poll() is None, "the service stopped"
            return self.http.get("/healthz").is_success

        wait_for(ready, ignoring=httpx.TransportError)

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(60)
        finally:
            self.kill()

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
