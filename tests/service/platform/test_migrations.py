import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from click.testing import CliRunner
from sqlalchemy import select, text

from recaudit_service.audits.tables import Audit
from recaudit_service.cli import main
from recaudit_service.platform.database import Base, now
from recaudit_service.platform.jobs import claim
from recaudit_service.platform.migrate import alembic_config
from recaudit_workers.runtime.sweeper import sweep_jobs
from tests.support.samples import as_csv, small_snapshot
from tests.support.servers import find_program
from tests.support.service import LocalService

FILES = as_csv(small_snapshot())
PARTS = ("", "/report", "/pairs?format=parquet", "/users?format=csv", "/certificate?item=i1&item=i2")


def answers(service, key, audit_id):
    responses = [service.client(key).get(f"/v1/audits/{audit_id}{part}") for part in PARTS]
    return [response.raise_for_status().content for response in responses]


def all_rows(service):
    with service.backend.database.read() as session:
        tables = Base.metadata.tables.items()
        return {
            name: session.execute(select(table).order_by(*table.primary_key)).all() for name, table in tables
        }


def verify(service):
    settings = service.backend.settings
    places = {"RECAUDIT_DATA_DIR": str(settings.data_dir), "RECAUDIT_DATABASE_URL": settings.database_url}
    return CliRunner().invoke(main, ["verify"], env=places)


def test_the_migrations_form_one_chain():
    assert len(ScriptDirectory.from_config(alembic_config(None)).get_heads()) == 1


def test_the_migrations_make_the_schema_of_the_models(any_service):
    with any_service.backend.database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_a_newer_schema_does_not_take_the_service_out_of_rotation(service):
    with service.backend.database.write() as session:
        session.execute(text("DELETE FROM alembic_version"))
    assert "recaudit migrate" in service.http.get("/readyz").json()["detail"]
    with service.backend.database.write() as session:
        session.execute(text("INSERT INTO alembic_version VALUES ('9999')"))
    assert service.http.get("/readyz").status_code == 200


@pytest.fixture
def restore(request, tmp_path):
    """Backs a service up and restores it elsewhere, by the steps in docs/operations.md."""

    def copy(service):
        settings, folder, url = service.backend.settings, tmp_path / "restored", ""
        folder.mkdir()
        if service.backend.database.engine.name == "postgresql":
            url = request.getfixturevalue("postgres").new_database()
            dump = subprocess.check_output(
                [find_program("pg_dump"), "--format=custom", settings.database_url]
            )
            subprocess.run(
                [find_program("pg_restore"), "--no-owner", "--dbname", url], input=dump, check=True
            )
        else:
            with closing(sqlite3.connect(settings.data_dir / "recaudit.db")) as live:
                live.execute("VACUUM INTO ?", [str(folder / "recaudit.db")])
        shutil.copytree(settings.storage_url, folder / "storage")
        return LocalService(folder, database_url=url)

    return copy


@pytest.mark.slow
def test_a_backup_restores_whole_and_its_unfinished_audits_run(any_service, restore):
    done, queued = any_service.audit(FILES)["id"], any_service.post_audit(FILES).json()["id"]
    running = claim(any_service.backend, Audit, any_service.post_audit(FILES).json()["id"]).id
    with any_service.backend.database.write() as session:
        session.get(Audit, running).lease_expires_at = now()
    expected = answers(any_service, any_service.key, done)
    rows, restored = all_rows(any_service), restore(any_service)
    shutil.rmtree(any_service.backend.settings.storage_url)
    restored_rows = all_rows(restored)
    restored_rows["api_keys"].pop()  # The test service adds a key of its own.
    restored_rows["events"].pop()
    assert restored_rows == rows
    assert answers(restored, any_service.key, done) == expected
    sweep_jobs(restored.backend)
    assert [restored.finish(each)["status"] for each in (queued, running)] == ["succeeded"] * 2
    assert verify(restored).exit_code == 0
    assert verify(any_service).exit_code == 2 and done in verify(any_service).output
