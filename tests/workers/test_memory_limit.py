import psutil
import pytest

from recaudit.core.memory import usable_memory
from recaudit_service.lifecycle.erasures.tables import Erasure
from recaudit_service.platform.settings import Settings
from recaudit_workers.jobs import shard
from recaudit_workers.runtime.job_limits import memory_limit, passed_limit
from recaudit_workers.runtime.lease import run_job

MIB = 2**20
NONE_IN_V1 = 2**63 - 4096


@pytest.mark.parametrize(
    ("membership", "files", "limit"),
    [
        ("0::/", {"memory.max": 512 * MIB}, 512 * MIB),
        ("0::/pods/one", {"pods/memory.max": 300 * MIB, "pods/one/memory.max": "max"}, 300 * MIB),
        ("4:memory:/docker/abc\n0::/", {"memory/memory.limit_in_bytes": 256 * MIB}, 256 * MIB),
        ("4:memory:/\n0::/", {"memory/memory.limit_in_bytes": NONE_IN_V1}, None),
        ("0::/", {"memory.max": "max"}, None),
        (None, {}, None),
    ],
    ids=["version 2", "a parent's", "version 1", "none in 1", "none in 2", "not Linux"],
)
def test_a_containers_limit_counts_where_it_is_below_the_machines_memory(tmp_path, membership, files, limit):
    contents = {f"sys/fs/cgroup/{name}": value for name, value in files.items()}
    for name, value in (contents | ({"proc/self/cgroup": membership} if membership else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{value}\n")
    assert usable_memory(tmp_path) == (limit or psutil.virtual_memory().total)


def test_the_default_limit_of_a_job_follows_the_container(monkeypatch):
    monkeypatch.setattr("recaudit.core.memory._cgroup_limits", lambda root: [10 * MIB])
    assert memory_limit(Settings()) == 8 * MIB
    assert passed_limit(Settings(), 0).code == "memory_limit_exceeded"


def test_the_stage_of_the_last_shard_is_dropped_when_another_kind_of_job_starts(service, monkeypatch):
    monkeypatch.setattr(shard, "load", lambda storage, key: key)
    storage, kept = service.backend.storage, []
    erasure_id = service.http.post("/v1/erasures", json={"user_ids": ["u1"]}).json()["id"]
    shard.stored_stage(storage, "stage")
    run_job(
        service.backend, Erasure, erasure_id, lambda _: kept.append(shard.stored_stage.cache_info().currsize)
    )
    assert kept == [0]
