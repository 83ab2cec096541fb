import pytest

from tests.support.pages import HOSTILE, Visitor
from tests.support.samples import as_csv, small_snapshot
from tests.support.service import LocalService

TITLES = [HOSTILE, "Matrix, The (1999)", "Matrix Reloaded, The (2003)", "Amélie (2001)", "Twin", "Twin"]


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    """A service with one finished audit, whose id is `audit_id`. Its pool leaves out five items."""
    service, frames = LocalService(tmp_path_factory.mktemp("audited")), small_snapshot()
    frames["items"].loc[: len(TITLES) - 1, "title"] = TITLES
    frames["users"].loc[0, "gender"] = "the only one"
    options = {"group_by": ["gender"], "accessibility": {"items": [f"i{n}" for n in range(25)]}}
    service.audit_id = service.audit(as_csv(frames), options, model="films", version="1")["id"]
    return service


@pytest.fixture
def visitor(audited):
    return Visitor(audited, audited.key)
