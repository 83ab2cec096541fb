import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import httpx
import pytest
from pyarrow import parquet

from recaudit_service.audits.tables import Audit
from recaudit_service.platform.outages import StorageUnavailable
from recaudit_service.platform.scratch import remove_abandoned, scratch_folder
from recaudit_service.platform.storage import open_storage
from recaudit_workers.runtime.lease import run_job
from tests.support.samples import as_csv, small_snapshot
from tests.support.servers import S3, wait_for
from tests.support.service import LocalService


@pytest.fixture(scope="module")
def s3():
    with S3() as server, pytest.MonkeyPatch.context() as patch:
        for name, value in server.environment.items():
            patch.setenv(name, value)
        yield server


@pytest.fixture(params=["folder", "s3"])
def storage(request, tmp_path):
    return open_storage(
        request.getfixturevalue("s3").new_bucket() if request.param == "s3" else str(tmp_path)
    )


def put(storage, key, content):
    with storage.scratch() as scratch:
        Path(scratch, "file").write_bytes(content)
        storage.put(Path(scratch, "file"), key)


@pytest.mark.slow
def test_a_file_of_several_parts_comes_back_whole(storage, tmp_path):
    content = os.urandom(17 * 2**20)
    put(storage, "a/big", content)
    assert storage.local_path("a/big", tmp_path).read_bytes() == content
    with storage.open("a/big") as file:
        file.seek(-5, os.SEEK_END)
        assert file.read() == content[-5:]


def test_deleting_a_prefix_spares_keys_that_only_start_like_it(storage):
    for key in ("a/1/x", "a/1/y/z", "a/10/x", "a/1.parquet", "a/1.parquet.old"):
        put(storage, key, b"")
    storage.delete("a/1")
    storage.delete("a/1.parquet")
    storage.delete("never/there")
    assert storage.sizes("a") == {"a/10/x": 0, "a/1.parquet.old": 0}
    assert storage.exists("a/10/x") and not storage.exists("a/1")


def test_a_missing_file_is_not_an_outage(storage, tmp_path):
    storage.check()
    with pytest.raises(FileNotFoundError):
        storage.open("absent")
    with pytest.raises(FileNotFoundError):
        storage.local_path("absent", tmp_path)


def test_without_its_bucket_the_service_answers_503(s3, tmp_path):
    service = LocalService(tmp_path, storage_url="s3://never-made/recaudit")
    response = service.http.post("/v1/files", content=b"x")
    assert (response.status_code, response.json()["code"]) == (503, "storage_unavailable")
    assert "storage" in service.http.get("/readyz").json()["detail"]
    assert service.get("/v1/files")["data"] == []
    with pytest.raises(StorageUnavailable):
        service.backend.storage.check()


def test_an_outage_in_a_read_is_told_from_a_broken_file_and_costs_the_audit_no_attempt(s3, tmp_path):
    service = LocalService(tmp_path, storage_url=s3.new_bucket())
    audit_id = service.post_audit(as_csv(small_snapshot())).json()["id"]
    storage = service.backend.storage

    def work(lease):
        with storage.open(next(iter(storage.sizes("files")))) as file:
            s3.stop()
            restart.start()
            parquet.read_table(file)

    def once_missed():
        wait_for(lambda: checks)
        s3.start()
        httpx.put(f"{s3.endpoint}/{service.backend.settings.storage_url.split('/')[2]}", trust_env=False)

    restart, checks, check = threading.Thread(target=once_missed), [], storage.check

    def counted_check():
        try:
            check()
        finally:
            checks.append(1)

    storage.check = counted_check
    run_job(service.backend, Audit, audit_id, work)
    restart.join()
    with service.backend.database.read() as session:
        audit = session.get(Audit, audit_id)
    assert (audit.status, audit.lost_attempts) == ("queued", 0)


def test_a_killed_process_loses_its_scratch_folder_and_a_live_one_keeps_it(tmp_path):
    killed = (
        "import os, pathlib, sys; from recaudit_service.platform.scratch import scratch_folder\n"
        f"with scratch_folder(pathlib.Path(sys.argv[1])): os.kill(os.getpid(), {signal.SIGKILL:d})"
    )
    subprocess.run([sys.executable, "-c", killed, tmp_path])
    with scratch_folder(tmp_path) as live:
        assert len(list(tmp_path.iterdir())) == 2
        for folder in tmp_path.iterdir():
            os.utime(folder, (0, 0))
        remove_abandoned(tmp_path)
        assert list(tmp_path.iterdir()) == [Path(live).parent]
