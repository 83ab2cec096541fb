"""What an operator's commands do before the service is up."""

import subprocess

from tests.support.cluster import Cluster
from tests.support.servers import free_port, wait_for
from tests.support.service import RECAUDIT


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


def test_a_process_that_starts_without_its_database_exits_and_names_the_cause(tmp_path):
    with Cluster(tmp_path, database_url=f"postgresql://postgres@127.0.0.1:{free_port()}/none") as cluster:
        result = cluster.run("api")
    assert result.returncode and "The database is unavailable" in result.stderr
    assert "Traceback" not in result.stderr
