"""Work of every kind for a cluster, and the faults that are thrown at it meanwhile."""

import signal
import socket
import uuid
from contextlib import closing
from datetime import timedelta

import httpx
import psutil
import redis
from sqlalchemy import select, text, update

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
WORKERS, SCHEDULERS = ("worker", "worker-2"), ("scheduler", "scheduler-2")
MARKS = ("Started ", "Left ", "Dropped ")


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

    def post(self, count=1, variant=None):
        for _ in range(count):
            chosen = TURNS[len(self.accepted) % len(TURNS)] if variant is None else variant
            response = self.cluster.post_audit(SNAPSHOTS[chosen], OPTIONS, model=new_model())
            assert response.status_code == 202, response.text
            self.accepted[response.json()["id"]] = chosen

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
            for name in WORKERS:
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
        self._kill(self.catch_at_work()[0])

    def kill_a_worker_in_a_shard(self):
        def caught():
            if not self.audits(Audit.status.in_(UNFINISHED)):
                self.post(variant=2)
            for name in WORKERS:
                self.cluster.signal(name, signal.SIGSTOP)
                jobs = [
                    each["event"] for each in self.cluster.events(name) if each["event"].startswith(MARKS)
                ]
                if jobs and jobs[-1].startswith("Started shd_"):
                    return name
                self.cluster.signal(name, signal.SIGCONT)
            return None

        self._kill(wait_for(caught, pause=0.02))

    def kill_a_worker_that_judges(self):
        self._kill_waiting_for("waivers", "ACCESS EXCLUSIVE", WORKERS, self.post)

    def kill_a_worker_that_saves(self):
        """Its files are in storage, and its report is not committed."""
        self._kill_waiting_for("reports", "SHARE", WORKERS, self.post)

    def kill_a_worker_that_erases(self):
        """It has removed the uploads and rewritten the tables."""
        self.add_a_leaver()
        self.cluster.finish(list(self.leavers.values())[-1])
        self._kill_waiting_for("derivations", "SHARE", WORKERS, self.erase_the_leavers)

    def kill_a_scheduler_that_starts_a_run(self):
        self._kill_waiting_for("monitor_runs", "SHARE", SCHEDULERS, self.add_a_monitor)

    def kill_every_scheduler(self):
        """A run comes due, and an audit is sent, while there is none."""
        for name in SCHEDULERS:
            self.cluster.kill(name)
        self.add_a_monitor()
        self.post()
        for name in SCHEDULERS:
            self._restart(name, "recaudit_workers.scheduler")

    def _kill_waiting_for(self, table, mode, names, cause):
        """A step takes milliseconds, so a lock holds a process still where that step uses the table."""
        waiting = text(
            "SELECT client_port FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE NOT granted "
            "AND relation = to_regclass(:table) AND mode IN ('AccessShareLock', 'RowExclusiveLock')"
        )

        def caught():
            with self.backend.database.read() as session:
                ports = set(session.scalars(waiting, {"table": table}))
            return next((name for name in names if ports & self._ports_of(name)), None)

        with self.backend.database.engine.begin() as holder:
            holder.exec_driver_sql(f"LOCK TABLE {table} IN {mode} MODE")
            cause()
            name = wait_for(caught, ignoring=psutil.NoSuchProcess)
            self.cluster.signal(name, signal.SIGKILL)
        self._kill(name)

    def _ports_of(self, name):
        leader = psutil.Process(self.cluster.processes[name].pid)
        processes = [leader, *leader.children(recursive=True)]
        return {each.laddr.port for process in processes for each in process.net_connections("tcp")}

    def _kill(self, name):
        self.cluster.kill(name)
        (self.cluster.folder / f"{name}.log").unlink()
        self._restart(name, "celery" if name in WORKERS else "recaudit_workers.scheduler")

    def _restart(self, name, module):
        self.cluster.start(name)
        # It exits if its first check finds the database down, and nothing here would start it again.
        wait_for(lambda: module in psutil.Process(self.cluster.processes[name].pid).cmdline())

    def freeze_a_worker_past_its_lease(self):
        name, audit = self.catch_at_work()
        wait_for(lambda: self.audits(Audit.id == audit.id, Audit.status.not_in(UNFINISHED)))
        self.cluster.signal(name, signal.SIGCONT)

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
        kill_a_scheduler_that_starts_a_run,
        flush_redis,
        restart_postgresql,
        freeze_a_worker_past_its_lease,
    )
    SOAK_FAULTS = (
        freeze_redis,
        restart_redis,
        kill_a_worker_that_saves,
        kill_a_worker_in_a_shard,
        kill_a_worker_that_judges,
        kill_a_worker_that_erases,
        kill_every_scheduler,
    )
