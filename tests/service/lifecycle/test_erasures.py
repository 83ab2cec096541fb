import io
import zipfile
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

from recaudit_service.audits.tables import Audit
from recaudit_service.lifecycle.erasures.search import Search
from recaudit_service.lifecycle.erasures.tables import Erasure
from recaudit_workers.jobs.audit import run_audit_job
from recaudit_workers.jobs.erasure import run_erasure_job
from recaudit_workers.runtime.lease import run_job
from tests.support.samples import as_csv, small_snapshot
from tests.support.traces import files_that_hold

USER = "ada-lovelace"
WITH_USER = {role: frame.replace({"u7": USER}) for role, frame in small_snapshot().items()}
WITHOUT_USER = as_csv(small_snapshot(seed=1))


def request_erasure(service, *user_ids):
    response = service.http.post("/v1/erasures", json={"user_ids": user_ids})
    assert response.status_code == 202, response.text
    return response.json()["id"]


def erase(service, *user_ids):
    run_job(service.backend, Erasure, erasure_id := request_erasure(service, *user_ids), run_erasure_job)
    erasure = service.get(f"/v1/erasures/{erasure_id}")
    assert erasure["status"] == "succeeded", erasure
    return erasure["receipt"]


def removed(receipt):
    return {file["name"]: file["reason"] for file in receipt["files_removed"]}


def keys_that_hold(service, user):
    def text(key):
        with service.backend.storage.open(key) as file:
            content = file.read()
        with suppress(pa.ArrowInvalid):
            return str(parquet.read_table(io.BytesIO(content)).to_pydict())
        return str(content)

    return [key for key in service.backend.storage.sizes("") if user in text(key)]


@pytest.mark.slow
def test_an_erasure_purges_what_holds_the_user_and_nothing_else(any_service):
    service = any_service
    given = service.audit(as_csv(WITH_USER))
    trained = service.audit(as_csv({"ratings": WITH_USER["ratings"]}))
    other = service.audit(WITHOUT_USER)
    report = service.get(f"/v1/audits/{given['id']}/report")
    holding, everything = keys_that_hold(service, USER), set(service.backend.storage.sizes(""))
    assert len(holding) == 6
    paths = (f"/v1/audits/{given['id']}/users", f"/v1/audits/{trained['id']}/embeddings/users")
    tables = {path: service.get(path)["data"] for path in paths}

    receipt = erase(service, USER)
    uploads = {key for key in holding if key.startswith("files/")}
    assert set(service.backend.storage.sizes("")) == everything - uploads
    assert keys_that_hold(service, USER) == []
    assert removed(receipt) == dict.fromkeys(
        ["ratings.csv", "users.csv", "user_embeddings.csv"], "holds_users"
    )
    assert receipt["user_rows_removed"] == [given["id"], trained["id"]]
    assert service.get(f"/v1/audits/{given['id']}/report") == report
    for path, before in tables.items():
        others = [row for row in before if row["user_id"] != USER]
        assert service.get(path)["data"] == others and len(others) == len(before) - 1
    assert service.get(f"/v1/audits/{other['id']}/users")["data"]
    assert service.audit(WITHOUT_USER, model="default")["status"] == "succeeded"
    assert USER not in service.http.get("/v1/erasures").text
    with service.backend.database.read() as session:
        assert session.query(Erasure).one().user_ids is None


def test_the_ids_of_an_erasure_wait_in_storage_alone_and_go_when_it_ends(service, tmp_path):
    assert service.http.post("/v1/erasures", json={"user_ids": [USER] * 100_001}).status_code == 422
    erasure_id = request_erasure(service, USER)
    (held,) = files_that_hold(tmp_path, USER)
    assert "recaudit.db" not in held and keys_that_hold(service, USER)
    run_job(service.backend, Erasure, erasure_id, run_erasure_job)
    assert files_that_hold(tmp_path, USER) == []


def test_an_erasure_leaves_other_projects_alone(service):
    service.audit(as_csv(WITH_USER))
    holding = keys_that_hold(service, USER)
    service.http = service.client(service.new_key("other"))
    assert erase(service, USER)["files_searched"] == 0
    assert keys_that_hold(service, USER) == holding


@pytest.mark.slow
def test_an_audit_that_is_running_stores_nothing_after_an_erasure(service):
    audit_id = service.post_audit(as_csv(WITH_USER)).json()["id"]
    receipts = []

    def erased_before_saving(lease):
        def progress(stage, fraction):
            if stage == "saving" and not receipts:
                receipts.append(erase(service, USER))

        lease.progress = progress
        run_audit_job(lease)

    run_job(service.backend, Audit, audit_id, erased_before_saving)
    assert receipts[0]["audits_stopped"] == [audit_id] and keys_that_hold(service, USER) == []
    assert service.get(f"/v1/audits/{audit_id}")["error"]["code"] == "input_removed"


@pytest.mark.slow
@pytest.mark.parametrize("ids_are_gone", [False, True])
def test_an_array_is_purged_with_the_file_that_names_its_rows(service, ids_are_gone, monkeypatch):
    array = io.BytesIO()
    np.save(array, WITH_USER["user_embeddings"].drop(columns="user_id").to_numpy())
    files = as_csv({"item_embeddings": WITH_USER["item_embeddings"]})
    files |= {
        "user_ids": "\n".join(WITH_USER["users"]["user_id"]).encode(),
        "user_embeddings": array.getvalue(),
    }
    service.post_audit(files)
    assert removed(erase(service, "someone else")) == {}
    if ids_are_gone:
        with monkeypatch.context() as patch:  # As if a worker had died between the two files.
            only_ids = lambda _, each, *__: "holds_users" if each.file.name == "user_ids.csv" else None  # noqa: E731
            patch.setattr(Search, "_reason", only_ids)
            erase(service, USER)
    erase(service, USER)
    assert [file["name"] for file in service.get("/v1/files")["data"]] == ["item_embeddings.csv"]


def test_files_are_read_with_their_audits_options_and_numbers_match_text(service):
    options = {"read": {"ratings": {"columns": {"user_id": "who", "item_id": "what"}}}}
    service.post_audit({"ratings": b"what;who\n1;7.0\n2;007\n"}, options)
    assert removed(erase(service, 1, "07")) == {}
    assert removed(erase(service, " 7.0")) == {"ratings.csv": "holds_users"}
    assert service.http.post("/v1/erasures", json={"user_ids": [9007199254740993.0]}).status_code == 422


def test_a_file_that_cannot_be_searched_is_purged(service):
    service.http.post("/v1/files?name=broken", content=b"PAR1" + USER.encode())
    service.http.post("/v1/files?name=clean", content=WITHOUT_USER["ratings"])
    service.http.post("/v1/files?name=items", content=WITHOUT_USER["items"])
    assert removed(erase(service, USER)) == {"broken": "unreadable"}


def test_an_error_that_quotes_the_user_is_withheld(service):
    vectors = WITH_USER["user_embeddings"].copy()
    vectors.loc[vectors["user_id"] == USER, "d0"] = np.inf
    audit = service.audit(as_csv(WITH_USER | {"user_embeddings": vectors}))
    assert USER in audit["error"]["detail"]
    assert erase(service, USER)["errors_withheld"] == [audit["id"]]
    assert USER not in service.http.get("/v1/audits").text


def test_the_longest_id_that_an_audit_takes_is_erased(service):
    longest = "x" * 1024
    audit = service.audit(as_csv({role: frame.replace({USER: longest}) for role, frame in WITH_USER.items()}))
    assert erase(service, longest)["user_rows_removed"] == [audit["id"]]
    assert "MAX_ID_LENGTH" in service.http.post("/v1/erasures", json={"user_ids": [longest + "x"]}).text


@pytest.mark.slow
def test_a_receipt_counts_what_a_worker_did_before_it_died(service, monkeypatch):
    audit, storage = service.audit(as_csv(WITH_USER)), service.backend.storage
    erasure_id, put = request_erasure(service, USER), storage.put

    def dying(path, key):
        put(path, key)
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(storage, "put", dying)
        run_job(service.backend, Erasure, erasure_id, run_erasure_job)
    run_job(service.backend, Erasure, erasure_id, run_erasure_job)
    receipt = service.get(f"/v1/erasures/{erasure_id}")["receipt"]
    assert (receipt["files_searched"], len(receipt["files_removed"])) == (5, 3)
    assert receipt["user_rows_removed"] == [audit["id"]] and receipt["complete"]


@pytest.mark.slow
def test_an_upload_too_large_for_memory_is_searched_in_parts_or_named(service, monkeypatch):
    rows = b"".join(b'{"user_id":"u%d","item_id":"i","a":[[],[],[],[]]},' % n for n in range(450_000))
    large = b"[" + rows[:-1] + b"]"
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("ratings.json", large)
    for name, content in {"large.json": large, "large.zip": packed.getvalue()}.items():
        service.http.post("/v1/files", params={"name": name}, content=content)
    service.audit(as_csv({"ratings": WITH_USER["ratings"]}))
    monkeypatch.setattr("recaudit_workers.jobs.erasure.memory_limit", lambda _: 300 * 2**20)
    assert removed(erase(service, USER)) == {"ratings.csv": "holds_users", "large.zip": "too_large"}
