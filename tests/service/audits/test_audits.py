import io

import numpy as np
import pandas as pd
import pytest

from tests.support.samples import as_csv, small_snapshot

SNAPSHOT = small_snapshot()
FILES = as_csv(SNAPSHOT)


def test_an_audit_is_accepted_then_reported(any_service):
    response = any_service.post_audit(FILES, {"k": 3, "group_by": ["gender"]}, model="feed", version="42")
    audit, address = response.json(), response.headers["Location"]
    assert (response.status_code, audit["status"], audit["version"]) == (202, "queued", "42")
    assert any_service.http.get(f"{address}/report").status_code == 409
    assert any_service.finish(audit["id"])["status"] == "succeeded"
    report = any_service.get(f"{address}/report")
    assert report["data"] == {"users": 90, "items": 30, "ratings": len(SNAPSHOT["ratings"])}
    defined = {definition["name"] for definition in any_service.get("/v1/metric-definitions")["data"]}
    assert {row["name"] for row in report["metrics"]} <= defined


def test_a_stored_snapshot_is_audited_from_files_and_rows(any_service):
    http = any_service.http
    first, again = (http.post("/v1/files?name=r.csv", content=FILES["ratings"]).json() for _ in range(2))
    assert first == again
    inputs = {
        "ratings": {"file": first["id"]},
        "item_embeddings": {"rows": SNAPSHOT["item_embeddings"].to_dict("records")},
    }
    snapshot = http.post(
        "/v1/snapshots", json={"model": "feed", "labels": {"market": "se"}, "inputs": inputs}
    ).json()
    audit = any_service.finish(http.post("/v1/audits", json={"snapshot": snapshot["id"]}).json()["id"])
    assert (audit["status"], audit["model"]) == ("succeeded", "feed")
    assert [
        len(any_service.get("/v1/audits", label=label)["data"]) for label in ("market=se", "market=no")
    ] == [1, 0]
    assert http.delete(f"/v1/snapshots/{snapshot['id']}").status_code == 409


def test_an_idempotency_key_returns_the_first_audit(any_service):
    headers = {"Idempotency-Key": "once"}
    assert len({any_service.post_audit(FILES, headers=headers).json()["id"] for _ in range(2)}) == 1
    assert any_service.post_audit(FILES, {"k": 2}, headers).json()["code"] == "idempotency_key_reused"


def test_audits_are_paged_newest_first(any_service):
    ids = [any_service.post_audit(FILES).json()["id"] for _ in range(3)]
    first = any_service.get("/v1/audits", limit=2)
    last = any_service.get("/v1/audits", limit=2, cursor=first["next_cursor"])
    assert [audit["id"] for audit in first["data"] + last["data"]] == ids[::-1] and last[
        "next_cursor"
    ] is None


@pytest.mark.slow
def test_a_cancelled_audit_never_runs_and_a_deleted_one_is_gone(any_service):
    audit_id = any_service.post_audit(FILES).json()["id"]
    any_service.http.post(f"/v1/audits/{audit_id}/cancel")
    assert any_service.finish(audit_id)["status"] == "cancelled"
    done = f"/v1/audits/{any_service.audit(FILES)['id']}"
    assert any_service.http.post(f"{done}/cancel").status_code == 409
    assert any_service.http.delete(done).status_code == 204
    assert any_service.http.get(f"{done}/report").status_code == 404


def test_pairs_are_filtered_paged_and_downloaded(service):
    pairs = f"/v1/audits/{service.audit(FILES)['id']}/pairs"
    whole = pd.read_parquet(io.BytesIO(service.http.get(pairs, params={"format": "parquet"}).content))
    assert (
        len(whole)
        == len(pd.read_csv(io.BytesIO(service.http.get(pairs, params={"format": "csv"}).content)))
        == 435
    )
    rows, cursor = [], 0
    while cursor is not None:
        page = service.get(pairs, exact=False, limit=150, cursor=cursor)
        rows, cursor = rows + page["data"], page["next_cursor"]
    assert [(row["item_a"], row["item_b"]) for row in rows] == list(
        whole.loc[~whole["exact"], ["item_a", "item_b"]].itertuples(index=False, name=None)
    )
    assert len(service.get(pairs, item="i3")["data"]) == 29


def test_a_witness_from_the_api_ranks_its_pair_first(service):
    address = f"/v1/audits/{service.audit(FILES)['id']}"
    pair = service.get(f"{address}/pairs", exact=True)["data"][0]
    certificate = service.get(f"{address}/certificate", item=[pair["item_a"], pair["item_b"]])
    scores = SNAPSHOT["item_embeddings"].set_index("item_id") @ np.array(certificate["witness"])
    assert set(scores.nlargest(2).index) == {pair["item_a"], pair["item_b"]}
    assert service.http.get(f"{address}/certificate?item=nope").json()["code"] == "unknown_item"


def test_user_rows_need_their_scope(service):
    users = f"/v1/audits/{service.audit(FILES, {'k': 2, 'group_by': ['gender']})['id']}/users"
    rows = service.get(users, group="gender=F")["data"]
    assert len(rows) == 45 and all(row["groups"]["gender"] == "F" and len(row["items"]) == 2 for row in rows)
    assert service.client(service.new_key(scopes=["read"])).get(users).status_code == 403


def test_a_formula_in_a_title_stays_text_in_csv(service):
    files = FILES | as_csv({"items": SNAPSHOT["items"].assign(title="=1+1")})
    download = service.http.get(f"/v1/audits/{service.audit(files)['id']}/items?format=csv")
    assert set(pd.read_csv(io.BytesIO(download.content))["title"]) == {"'=1+1"}


@pytest.mark.parametrize(
    ("request_", "status", "named"),
    [
        ({"json": {"options": {"kk": 1}}}, 422, "options.kk"),
        ({"json": {"options": {"k": 5000}}}, 422, "RECAUDIT_MAX_K"),
        ({"json": {}}, 422, "ratings"),
        ({"json": {"inputs": {"ratings": {"file": "absent"}}}}, 404, "absent"),
        ({"content": "{", "headers": {"Content-Type": "application/json"}}, 400, "not valid JSON"),
        ({"files": {"rating": b"x"}}, 422, "'rating' is not an input role"),
        ({"files": {"ratings": b"x"}, "data": {"options": "k=1"}}, 400, "options"),
    ],
)
def test_a_bad_request_gets_a_problem_that_names_the_cause(service, request_, status, named):
    response = service.http.post("/v1/audits", **request_)
    assert (response.status_code, response.headers["Content-Type"]) == (status, "application/problem+json")
    assert named in response.json()["detail"]


@pytest.mark.parametrize("content", [b"", b"PAR1broken", b"user_id,item_id,rating\n1,2,good\n"])
def test_a_malformed_file_fails_the_audit_by_name(service, content):
    audit = service.audit({"ratings": content})
    assert (audit["status"], audit["error"]["status"]) == ("failed", 422)
    assert "ratings.csv" in audit["error"]["detail"]
