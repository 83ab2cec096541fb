"""What an operator's commands do before the service is up."""

import subprocess
import sys

from tests.support.cluster import Cluster
from tests.support.servers import free_port, wait_for
from tests.support.service import RECAUDIT

DECLARE_EACH_LINE = """
import sys
from recaudit_service.platform.broker import Broker
for url in sys.stdin:
    Broker(url.strip()).declare()
    print("declared", flush=True)
"""


def test_several_hosts_may_migrate_at_once_and_nothing_starts_before(tmp_path, postgres):
    with Cluster(tmp_path, data_dir=tmp_path, database_url=postgres.new_database()) as cluster:
        early = cluster.run("worker")
        assert early.returncode and "recaudit migrate" in early.stderr
        command = [*RECAUDIT, "migrate"]
        hosts = [subprocess.Popen(command, env=cluster.environment, cwd=tmp_path) for _ in range(2)]
        assert [host.wait() for host in hosts] == [0, 0]
        assert "No scheduler" in cluster.run("health", "scheduler").stderr
        cluster.start("scheduler")
        wait_for(lambda: cluster.run("health", "scheduler").returncode == 0, 60)


def test_several_processes_may_create_the_embedded_queue_at_once(tmp_path):
    command = [sys.executable, "-c", DECLARE_EACH_LINE]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as first, subprocess.Popen(command, **pipes) as second:
        for attempt in range(20):
            for host in (first, second):
                print(f"sqla+sqlite:///{tmp_path}/{attempt}/broker.db", file=host.stdin, flush=True)
            assert [host.stdout.readline() for host in (first, second)] == ["declared\n"] * 2


def test_a_process_that_starts_without_its_database_exits_and_names_the_cause(tmp_path):
    with Cluster(tmp_path, database_url=f"postgresql://postgres@127.0.0.1:{free_port()}/none") as cluster:
        result = cluster.run("api")
    assert result.returncode and "The database is unavailable" in result.stderr
    assert "Traceback" not in result.stderr
