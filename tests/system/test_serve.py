import subprocess

import pytest

from tests.support.samples import as_csv, small_snapshot
from tests.support.service import RECAUDIT, Served, environment


@pytest.mark.soak
def test_reports_outlive_a_restart(tmp_path):
    for role, content in as_csv(small_snapshot()).items():
        (tmp_path / f"{role}.csv").write_bytes(content)
    with Served(tmp_path / "data") as service:
        submitted = subprocess.run(
            [*RECAUDIT, "submit", "--ratings", "ratings.csv", "--items", "items.csv", "--wait"],
            env=environment(url=service.url, api_key=service.key),
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert submitted.returncode == 0 and "delta_gap" in submitted.stdout, submitted.stderr
        address = f"/v1/audits/{service.get('/v1/audits')['data'][0]['id']}/report"
        report = service.get(address)
        service.stop()
        assert service.process.returncode == 0
        service.start()
        assert service.get(address) == report


@pytest.mark.soak
def test_movielens_is_audited_on_redis_and_postgresql(tmp_path, real_data, postgres, redis_server):
    folder = real_data / "ml-latest-small"
    with Served(tmp_path, database_url=postgres.new_database(), broker_url=redis_server.url) as service:
        audit = service.audit({"ratings": folder / "ratings.csv", "items": folder / "movies.csv"})
        report = service.get(f"/v1/audits/{audit['id']}/report")
    assert report["data"] == {"users": 610, "items": 9742, "ratings": 100836}
    assert report["accessibility"]["pairs"] == 79800
