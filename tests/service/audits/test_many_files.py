"""A folder's many small parts are stored in batches."""

import io

import pytest
from sqlalchemy import event, func, select

from recaudit_service.platform.problems import ApiError
from recaudit_service.tenancy import quota
from recaudit_service.tenancy.tables import Project
from recaudit_service.uploads.files import store
from recaudit_service.uploads.files.pending_deletes import PendingDelete
from recaudit_service.uploads.files.tables import File
from tests.support.service import LocalService


def stored(backend, contents):
    with backend.database.read() as session:
        project = session.scalars(select(Project.id)).first()
    streams = ((f"part-{number}", io.BytesIO(content)) for number, content in enumerate(contents))
    return list(store.store_files(backend, project, streams))


def test_parts_share_the_checks_of_the_limit_and_equal_ones_a_file(any_service, monkeypatch):
    backend, checks, add_up = any_service.backend, [], quota.stored_bytes
    stored(backend, [b"3"])
    monkeypatch.setattr(quota, "stored_bytes", lambda *args: checks.append(1) or add_up(*args))
    monkeypatch.setattr(store, "FILES_AT_ONCE", 10)
    contents = [str(number).encode() for number in (0, 0, *range(1, 17), 0)]
    files = stored(backend, contents)
    assert len(checks) == 4
    assert [name for _, name in files] == [f"part-{number}" for number in range(19)]
    for (file, _), content in zip(files, contents, strict=True):
        with backend.storage.open(file.storage_key) as kept:
            assert kept.read() == content
    with backend.database.read() as session:
        uses = dict(session.execute(select(File.id, File.expected_uses)).all())
        assert not session.scalar(select(func.count(PendingDelete.id)))
    assert len(uses) == len(backend.storage.sizes("files")) == 17
    assert [uses[files[number][0].id] for number in (0, 2, 4)] == [3, 1, 2]


def test_parts_that_together_pass_the_limit_leave_nothing(tmp_path):
    backend = LocalService(tmp_path, max_storage_bytes=150).backend
    with pytest.raises(ApiError, match="store 200 bytes"):
        stored(backend, [b"a" * 100, b"b" * 100])
    assert not backend.storage.sizes("files")


def test_statements_do_not_grow_with_a_snapshots_parts(tmp_path):
    """Each one keeps SQLite's only write lock for longer."""
    service, statements = LocalService(tmp_path), []
    database = service.backend.database
    parts = [{"file": file.id} for file, _ in stored(service.backend, [b"%d" % n for n in range(100)])]
    event.listen(database.engine, "before_cursor_execute", lambda *args: statements.append(args[2]))
    made = service.http.post("/v1/snapshots", json={"model": "many", "inputs": {"ratings": parts}})
    assert [part["file"] for part in made.json()["inputs"]["ratings"]] == [part["file"] for part in parts]
    assert service.http.delete(made.headers["Location"]).status_code == 204
    assert len(statements) < 60 and not service.backend.storage.sizes("files")
