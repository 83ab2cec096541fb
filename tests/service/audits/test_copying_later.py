import pytest

from recaudit_service.uploads.snapshots import create
from tests.support.service import LocalService


@pytest.fixture
def export(tmp_path):
    (folder := tmp_path / "exports/lists").mkdir(parents=True)
    for part in range(3):
        (folder / f"part-{part}.csv").write_text(f"user_id,item_id,rank\nu{part},a,1\nu{part},b,2\n")
    return folder


@pytest.mark.parametrize(("source", "most_parts"), [({"copy": "later"}, 1000), ({}, 2)])
@pytest.mark.slow
def test_a_worker_copies_what_is_there_when_it_starts(source, most_parts, export, tmp_path, monkeypatch):
    monkeypatch.setattr(create, "PARTS_IN_A_REQUEST", most_parts)
    service = LocalService(tmp_path / "data", uri_prefixes=[str(export)])
    posted = service.http.post(
        "/v1/audits", json={"inputs": {"recommendations": {"uri": str(export), **source}}}
    )
    assert posted.status_code == 202 and not service.backend.storage.sizes("files")
    (export / "part-3.csv").write_text("user_id,item_id,rank\nlate,a,1\n")
    audit = service.finish(posted.json()["id"])
    assert service.get(f"/v1/audits/{audit['id']}/report")["data"]["users"] == 4
    parts = service.get("/v1/snapshots")["data"][0]["inputs"]["recommendations"]
    assert len(parts) == 4 and all(part["file"] for part in parts)


def test_a_uri_that_may_not_be_read_is_refused_at_once(export, tmp_path):
    inputs = {"recommendations": {"uri": str(export), "copy": "later"}}
    refused = LocalService(tmp_path / "data").http.post("/v1/audits", json={"inputs": inputs})
    assert refused.json()["code"] == "uri_not_allowed"
