"""After an erasure, the id is in no byte of the database or storage."""

import gzip
import io
import unicodedata
import zipfile

import numpy as np
import pandas as pd
import pytest

from recaudit.inputs.role_table import ROLES
from recaudit_service.lifecycle.erasures import outputs
from recaudit_service.lifecycle.erasures.ids import ErasedUsers, names_users
from recaudit_service.lifecycle.erasures.tables import Erasure
from recaudit_service.tenancy.tables import Project
from recaudit_workers.jobs.erasure import run_erasure_job
from recaudit_workers.runtime.lease import run_job
from tests.service.lifecycle.test_erasures import erase, removed
from tests.support.gates import BY_GENDER, GOOD, POLICY, created, post_snapshot, version
from tests.support.samples import as_csv, small_snapshot
from tests.support.service import LocalService
from tests.support.traces import files_that_hold, folder_of

USER = "zoë-quillfeather"
DECOMPOSED = unicodedata.normalize("NFD", USER)


def written(write):
    write(file := io.BytesIO())
    return file.getvalue()


def zipped(**members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(f"{name}.csv", content)
    return file.getvalue()


def workbook(frame):
    with pd.ExcelWriter(file := io.BytesIO()) as book:
        version()["items"].to_excel(book, sheet_name="items", index=False)
        frame.to_excel(book, sheet_name="notes", index=False)
    return file.getvalue()


FORMATS = {
    "csv": lambda frame: frame.to_csv(index=False).encode(),
    "utf-16": lambda frame: frame.to_csv(index=False).encode("utf-16"),
    "json": lambda frame: frame.to_json(orient="records").encode(),
    "parquet": lambda frame: frame.to_parquet(),
    "nested": lambda frame: frame.assign(note=frame["note"].map(lambda one: [{"who": one}])).to_parquet(),
    "gzip": lambda frame: gzip.compress(frame.to_csv(index=False).encode()),
    "zip": lambda frame: zipped(ratings=GOOD["ratings"], other=frame.to_csv(index=False)),
    "npz": lambda frame: written(lambda file: np.savez_compressed(file, who=frame["note"].to_numpy(str))),
    "xlsx": workbook,
}


def with_note(note):
    return pd.DataFrame({"user_id": ["a", "b"], "item_id": ["x", "y"], "note": ["nothing", note]})


@pytest.mark.slow
@pytest.mark.parametrize("role", ROLES)
def test_a_column_that_no_role_reads_is_searched_in_every_role(service, tmp_path, role):
    files = GOOD | as_csv({"item_embeddings": small_snapshot()["item_embeddings"]})
    post_snapshot(service, files | {role: FORMATS["csv"](with_note(DECOMPOSED))})
    assert files_that_hold(tmp_path, USER)
    assert list(removed(erase(service, USER))) == [f"{role}.csv"]
    assert files_that_hold(tmp_path, USER) == []


@pytest.mark.slow
@pytest.mark.parametrize("others", [0, 200])
def test_every_format_is_searched_for_few_ids_and_for_many(service, tmp_path, others):
    for name, write in FORMATS.items():
        for label, note in {"with": f"asked by {DECOMPOSED}.", "without": f"{USER}s"}.items():
            parts = {"ratings": ("r", GOOD["ratings"]), "items": (f"{name} {label}", write(with_note(note)))}
            service.http.post("/v1/snapshots", files=parts).raise_for_status()
    receipt = erase(service, USER, *(f"someone-{n}" for n in range(others)))
    assert removed(receipt) == {f"{name} with": "holds_users" for name in FORMATS}


def test_a_decomposed_id_loses_only_its_own_rows_and_comparisons_stay_paired(service, tmp_path):
    def named(seed):
        return as_csv({role: frame.replace({"u7": DECOMPOSED}) for role, frame in version(seed).items()})

    service.audit(named(0), BY_GENDER, model="feed")
    erase(service, DECOMPOSED)
    assert files_that_hold(tmp_path, USER) == []
    after = service.audit(as_csv(version(2)), BY_GENDER, model="feed")
    comparison = service.get(f"/v1/audits/{after['id']}/comparison")
    assert comparison["shared_users"] == 119
    assert all(each["paired"] for each in comparison["changes"] if each["name"] == "stereotyping")


@pytest.mark.slow
@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_an_id_that_became_a_group_or_a_version_gets_an_alias(request, tmp_path, database):
    url = request.getfixturevalue("postgres").new_database() if database == "postgresql" else ""
    service = LocalService(tmp_path, database_url=url, allow_private_webhooks=True)
    created(service, "/v1/webhooks", url="http://127.0.0.1/never-sent")
    frames = version(1, narrow=True)
    frames["users"] = frames["users"].replace({"F": USER, "M": "u1"})
    audit = service.audit(as_csv(frames), BY_GENDER | {"policy": POLICY}, model="feed", version=f"for {USER}")
    address = f"/v1/audits/{audit['id']}"
    assert USER in service.http.get(f"{address}/report.html").text
    before = service.get(f"{address}/report")

    assert erase(service, USER)["ids_replaced"] == [audit["id"]]
    assert files_that_hold(tmp_path, USER) == []
    if url:
        assert files_that_hold(folder_of(url), USER) == []
    after = service.get(f"{address}/report")
    assert [row["value"] for row in after["metrics"]] == [row["value"] for row in before["metrics"]]
    (alias,) = {row["group"].get("gender") for row in after["metrics"]} - {None, "u1"}
    assert len(service.get(f"{address}/users", group=f"gender={alias}")["data"]) == 60
    assert service.get("/v1/models/feed/history", group=f"gender={alias}")["data"]
    assert USER not in service.http.get(f"{address}/report.html").text
    service.backend.database.engine.dispose()


def test_what_deleted_rows_and_an_earlier_releases_erasure_left_in_sqlite_is_cleared(service, tmp_path):
    audit = service.audit({"ratings": b"nonsense"}, version=USER)
    service.http.delete(f"/v1/audits/{audit['id']}")
    with service.backend.database.write() as session:
        project_id = session.query(Project).one().id
        session.add(Erasure(id="era_1", project_id=project_id, user_ids=[DECOMPOSED], users=1, receipt={}))
    assert files_that_hold(tmp_path, USER) == ["recaudit.db-wal"]
    run_job(service.backend, Erasure, "era_1", run_erasure_job)
    assert service.get("/v1/erasures/era_1")["status"] == "succeeded"
    assert files_that_hold(tmp_path, USER) == []


@pytest.mark.slow
def test_a_number_counts_in_columns_of_users_and_anywhere_in_a_file_whose_audit_failed(service):
    items = version()["items"]
    service.audit(GOOD)
    service.audit(
        GOOD | {"items": items.assign(uploaded_by=777, user_count=888).to_csv(index=False).encode()}
    )
    assert removed(erase(service, 17, 888)) == {}
    assert removed(erase(service, 777)) == {"items.csv": "holds_users"}
    failed = service.audit({"ratings": b"user_id,item_id\na,4242\n"}, {"group_by": ["absent"]})
    assert failed["status"] == "failed"
    assert removed(erase(service, 4242)) == {"ratings.csv": "holds_users"}


@pytest.mark.parametrize("user", [USER, "4242"])
@pytest.mark.slow
def test_other_users_rows_lose_an_id_in_any_column(service, user):
    users = version()["users"].assign(referrer=[user, "9"] * 60)
    audit = service.audit(GOOD | as_csv({"users": users}), BY_GENDER | {"group_by": ["referrer"]})
    erase(service, user)
    rows = service.get(f"/v1/audits/{audit['id']}/users", limit=1000)["data"]
    groups = service.get(f"/v1/audits/{audit['id']}/report")["groups"]
    assert len(rows) == 120 and repr(user) not in str([rows, groups]) and "erased-" in str(groups)


@pytest.mark.slow
def test_two_erasures_of_one_table_do_not_undo_each_other(service, monkeypatch):
    audit, rewrite, pending = service.audit(GOOD), outputs.rewrite, ["u11"]

    def overtaken(*arguments):
        changed = rewrite(*arguments)
        if changed and pending:
            erase(service, pending.pop())
        return changed

    monkeypatch.setattr(outputs, "rewrite", overtaken)
    erase(service, "u10")
    left = {row["user_id"] for row in service.get(f"/v1/audits/{audit['id']}/users", limit=1000)["data"]}
    assert left == {f"u{n}" for n in range(120)} - {"u10", "u11"}


def test_one_damaged_table_does_not_stop_an_erasure(service, tmp_path):
    damaged, sound = service.audit(GOOD), service.audit(GOOD)
    next(tmp_path.rglob(f"{damaged['id']}/*/users.parquet")).write_text("cut short")
    receipt = erase(service, "u10")
    assert removed(receipt)["users.parquet"] == "unreadable" and receipt["user_rows_removed"] == [sound["id"]]
    assert service.http.get(f"/v1/audits/{damaged['id']}/users").json()["code"] == "removed_by_erasure"


def test_a_user_named_like_one_of_the_services_words_breaks_no_report(service):
    audit = service.audit(GOOD, BY_GENDER | {"policy": POLICY})
    before = service.get(f"/v1/audits/{audit['id']}/report")
    erase(service, "pass", "users", "value", "max", "coverage", "gender", "exact")
    assert service.get(f"/v1/audits/{audit['id']}/report") == before


def test_only_whole_ids_are_replaced():
    users = ErasedUsers(["ada", "123456789", "17"], "era_abcdef")
    assert users.hidden("adam, 0.123456789, 17 users") == "adam, 0.123456789, 17 users"
    assert users.hidden("by_ada; referrer = 17.") == "by_erased-abcdef-0; referrer = erased-abcdef-2."
    assert all(map(names_users, ["userId", "referrer_id", "group:friend", "created_by"]))
    assert not any(map(names_users, ["user_age", "n_users", "item_id"]))
