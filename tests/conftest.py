import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

from recaudit.core.codes import DOUBTS, NOTES
from recaudit.core.notes import Notes
from tests.support.servers import Postgres, Redis
from tests.support.service import LocalService

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def only_known_warnings():
    """Catches the codes that are put together as the audit runs, which tests/test_codes.py cannot see."""
    warn = Notes.warn

    def checked(notes, code, count, message):
        assert code in NOTES or code in DOUBTS, f"Add {code} to core/codes.toml"
        warn(notes, code, count, message)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Notes, "warn", checked)
        yield


@pytest.fixture(scope="module", autouse=True)
def frozen_heap():
    """Walking the libraries' and earlier tests' objects again and again would take a fifth of the time."""
    gc.enable()
    gc.collect()
    gc.freeze()


def pytest_collection():
    """Importing every test makes many objects and little garbage."""
    gc.disable()


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("RECAUDIT_TEST_DATA"):
        pytest.skip("RECAUDIT_TEST_DATA does not name the folder with ml-latest-small and goodbooks")
    return Path(os.environ["RECAUDIT_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def redis_server():
    with Redis() as server:
        yield server


@pytest.fixture
def service(tmp_path):
    return LocalService(tmp_path)


@pytest.fixture(params=["sqlite", "postgresql"])
def any_service(request, tmp_path):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else ""
    service = LocalService(tmp_path, database_url=url)
    yield service
    service.backend.database.engine.dispose()


SERVER_FIXTURES = {"postgres", "redis_server", "s3", "browser"}
SLOW_FOLDERS = {"compat", "lifecycle", "pages", "workers"}


def pytest_collection_modifyitems(items):
    """Marks the tests that `make test-fast` leaves out. Long ones go first, so no worker ends alone."""
    items.sort(key=lambda item: (item.path.parent.name != "system", "service" not in item.path.parts))
    for item in items:
        parameters = getattr(item, "callspec", None) and item.callspec.params.values()
        on_server = any(
            isinstance(value, str) and value in ("postgresql", "s3") for value in parameters or ()
        )
        if on_server or SERVER_FIXTURES & set(item.fixturenames) or item.path.parent.name == "system":
            item.add_marker(pytest.mark.server)
        if "real_data" in item.fixturenames or item.path.parent.name in SLOW_FOLDERS:
            item.add_marker(pytest.mark.slow)
