"""`recaudit serve` on a small disk of its own, which holds its temporary files too."""

import errno
import subprocess
import time
from pathlib import Path

import pytest

from tests.support.samples import as_csv, small_snapshot
from tests.support.servers import find_program, wait_for
from tests.support.service import RECAUDIT, Served


@pytest.fixture
def service(tmp_path):
    """The disk is mounted in a namespace that only the service lives in."""
    mount = f'mount -t tmpfs -o size=24m disk "{tmp_path}" && TMPDIR="{tmp_path}" exec "$@"'
    on_small_disk = [find_program("unshare"), "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    if subprocess.run([*on_small_disk, "true"], capture_output=True).returncode:
        pytest.skip("this system does not allow user namespaces")
    with Served(tmp_path, [*on_small_disk, *RECAUDIT], republish_seconds=1, lease_seconds=3) as served:
        served.ballast = Path(f"/proc/{served.process.pid}/root{tmp_path}/ballast")
        yield served


def fill(service):
    with service.ballast.open("ab", buffering=0) as ballast, pytest.raises(OSError) as raised:
        for _ in range(10_000):
            ballast.write(bytes(4096))
    assert raised.value.errno == errno.ENOSPC


def refused(response):
    return (response.status_code, response.json().get("code")) == (507, "disk_full")


def test_a_full_disk_gets_507_and_the_service_goes_on_once_there_is_room(service):
    files = as_csv(small_snapshot())
    first = service.audit(files)
    report = service.get(f"/v1/audits/{first['id']}/report")
    assert refused(service.http.post("/v1/files", content=bytes(30 * 2**20)))

    accepted = [service.post_audit(files).json()["id"] for _ in range(4)]
    # Long enough for every duty to come round, and for leases to run out.
    for _ in range(12):
        fill(service)
        assert refused(service.post_audit(as_csv(small_snapshot(seed=1))))
        assert service.get(f"/v1/audits/{first['id']}/report") == report
        time.sleep(0.5)
    fill(service)
    assert "disk" in service.get("/readyz")["down"]
    # Each of these is new to the request metrics, which lie on the same disk.
    for path in ("audits", "files", "snapshots", "monitors", "webhooks", "models", "alerts", "erasures"):
        for address in (f"/v1/{path}", f"/v1/{path}/none"):
            assert service.http.get(address).status_code < 500
    assert service.process.poll() is None

    service.ballast.unlink()
    for audit in map(service.finish, accepted):
        assert audit["status"] == "succeeded" or audit["error"]["code"] == "disk_full", audit
    assert service.audit(as_csv(small_snapshot(seed=1)))["status"] == "succeeded"
    wait_for(lambda: service.get("/readyz")["status"] == "ok", 30)
    assert service.process.poll() is None
