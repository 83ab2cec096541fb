"""Work of every kind for a cluster, and the faults that are thrown at it meanwhile."""

import signal
import socket
import uuid
from contextlib import closing
from datetime import timedelta

import httpx
import psutil
import redis
from sqlalchemy import select, update

from recaudit_service.audits.tables import Audit
from recaudit_service.monitoring.monitors.tables import Monitor
from recaudit_service.platform.database import now
from recaudit_service.platform.jobs import UNFINISHED, job_kinds
from tests.support.gates import created
from tests.support.samples import as_csv, small_snapshot
from tests.support.servers import wait_for

# The last has enough rows to be split into partitions, and enough pairs to be split into shards.
SNAPSHOTS = [as_csv(small_snapshot(seed, items=items)) for seed, items in enumerate([12, 12, 30])]
# A split audit is dozens of jobs, so a long run has one in ten.
TURNS = [2, 0, 1, 2, 0, 1, *[0, 1] * 7]
OPTIONS = {"k": 3, "group_by": ["gender"]}


def new_model():
    """A model's first report has no comparison, which would depend on the order in which audits end."""
    return uuid.uuid4().hex


class Storm:
    """Posts audits, monitors and erasures while it breaks things. Each fault is a method."""

    def __init__(self, cluster, postgres, broker, backend):
        self.cluster, self.postgres, self.broker, self.backend = cluster, postgres, broker, backend
        self.accepted, self.monitors = {}, {}
        """The snapshot of each audit and each monitor, as an index into `SNAPSHOTS`."""
        self.leavers, self.erasures = {}, []
        """The audit of each user who is to be erased, and the erasures asked for so far."""

    def post(self, count=1):
        for _ in range(count):
            variant = TURNS[len(self.accepted) % len(TURNS)]
            response = self.cluster.post_audit(SNAPSHOTS[variant], OPTIONS, model=new_model())
            assert response.status_code == 202, response.text
            self.accepted[response.json()["id"]] = variant

    def add_a_monitor(self):
        """One whose time has just come."""
        variant, model = len(self.monitors) % len(SNAPSHOTS), new_model()
        folder = self.cluster.folder / "exports" / model
        folder.mkdir(parents=True)
        for role, content in SNAPSHOTS[variant].items():
            (folder / f"{role}.csv").write_bytes(content)
        inputs = {path.stem: {"uri": str(path)} for path in folder.iterdir()}
        settings = {"model": model, "cron": "0 0 29 2 *", "options": OPTIONS, "inputs": inputs}
        monitor_id = created(self.cluster, "/v1/monitors", **settings)["id"]
        self.monitors[monitor_id] = variant
        self.make_due(Monitor.id == monitor_id)

    def make_due(self, *conditions):
        with self.backend.database.write() as session:
            session.execute(
                update(Monitor).where(*conditions).values(next_run_at=now() - timedelta(seconds=1))
            )

    def add_a_leaver(self):
        user = f"leaver-{uuid.uuid4().hex}"
        files = {
            role: content.replace(b"\nu7,", f"\n{user},".encode()) for role, content in SNAPSHOTS[2].items()
        }
        assert user.encode() in files["ratings"]
        self.leavers[user] = self.cluster.post_audit(files, OPTIONS, model=new_model()).json()["id"]

    def erase_the_leavers(self):
        """Their audits may be queued, running or finished."""
        for user in list(self.leavers)[len(self.erasures) :]:
            response = self.cluster.http.post("/v1/erasures", json={"user_ids": [user]})
            self.erasures.append(response.raise_for_status().json()["id"])

    def is_calm(self):
        waiting = [select(kind.id).where(kind.status.in_(UNFINISHED)) for kind in job_kinds()]
        due = select(Monitor.id).where(Monitor.next_run_at <= now())
        # In one statement, since one kind of job ends by queueing another.
        with self.backend.database.read() as session:
            return session.scalar(due.union_all(*waiting).limit(1)) is None

    def audits(self, *conditions):
        with self.backend.database.read() as session:
            return session.scalars(select(Audit).where(*conditions)).all()

    def catch_at_work(self):
        """Freezes a worker while it holds an audit, and returns its name and the audit."""

        def caught():
            if not self.audits(Audit.status.in_(UNFINISHED)):
                self.post()
            for name in ("worker", "worker-2"):
                if self._holding(name):
                    self.cluster.signal(name, signal.SIGSTOP)
                    if audit := self._holding(name):
                        return name, audit
                    self.cluster.signal(name, signal.SIGCONT)
            return None

        return wait_for(caught, pause=0.02)

    def _holding(self, name):
        starts = [event for event in self.cluster.events(name) if event["event"].startswith("Started aud_")]
        for start in starts[-1:]:
            held = (
                Audit.id == start["audit_id"],
                Audit.attempt == start["attempt"],
                Audit.status == "running",
            )
            return next(iter(self.audits(*held)), None)
        return None

    def kill_a_worker(self):
        name, _ = self.catch_at_work()
        self.cluster.kill(name)
        (self.cluster.folder / f"{name}.log").unlink()
        self._restart(name, "celery")

    def _restart(self, name, module):
        self.cluster.start(name)
        # It exits if its first check finds the database down, and nothing here would start it again.
        wait_for(lambda: module in psutil.Process(self.cluster.processes[name].pid).cmdline())

    def freeze_a_worker_past_its_lease(self):
        name, audit = self.catch_at_work()
        wait_for(lambda: self.audits(Audit.id == audit.id, Audit.status.not_in(UNFINISHED)))
        self.cluster.signal(name, signal.SIGCONT)

    def kill_a_scheduler(self):
        self.add_a_monitor()
        self.cluster.kill("scheduler")
        self._restart("scheduler", "recaudit_workers.scheduler")

    def flush_redis(self):
        self.post()
        redis.Redis.from_url(self.broker.url).flushall()

    def freeze_redis(self):
        self.broker.process.send_signal(signal.SIGSTOP)
        self.post(2)
        self.broker.process.send_signal(signal.SIGCONT)

    def restart_redis(self):
        self.broker.stop()
        self.post()
        self.broker.start()

    def restart_postgresql(self):
        name, _ = self.catch_at_work()
        self.postgres.stop()
        self.cluster.signal(name, signal.SIGCONT)
        assert self.cluster.post_audit(SNAPSHOTS[0]).json()["code"] == "database_unavailable"
        self.postgres.start()

    def kill_the_api_in_an_upload(self):
        head = f"POST /v1/files HTTP/1.1\r\nHost: api\r\nAuthorization: Bearer {self.cluster.key}\r\n"
        with closing(socket.create_connection(("127.0.0.1", self.cluster.port))) as connection:
            connection.sendall(f"{head}Content-Length: {2**23}\r\n\r\n".encode() + bytes(2**22))
            scratch = self.backend.storage.scratch_root
            wait_for(lambda: any(path.stat().st_size for path in scratch.rglob("*.upload")), ignoring=OSError)
            self.cluster.kill("api")
        self.cluster.start("api")
        wait_for(lambda: self.cluster.http.get("/healthz"), ignoring=httpx.TransportError)

    FAULTS = (
        kill_the_api_in_an_upload,
        kill_a_worker,
        kill_a_scheduler,
        flush_redis,
        freeze_redis,
        restart_redis,
        restart_postgresql,
        freeze_a_worker_past_its_lease,
    )
