import io
import re
import zipfile
from datetime import timedelta
from html import unescape

import pytest

from recaudit_service.pages import decisions
from recaudit_service.platform.database import now
from tests.support.pages import Visitor, text_of
from tests.support.samples import as_csv, small_snapshot
from tests.support.service import LocalService

pytestmark = pytest.mark.slow

STRICT = {"rules": [{"metric": "gini", "max": 0.01}]}
LOOSE = "# Agreed in May\nrules:\n  - {metric: gini, max: 0.99}\n"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    service = LocalService(tmp_path_factory.mktemp("decided"))
    service.http.put("/v1/models/feed/policy", json=STRICT).raise_for_status()
    service.ids = [
        service.audit(as_csv(small_snapshot(n)), {"k": 3}, model="feed", version=f"v{n}")["id"]
        for n in (1, 2)
    ]
    return service


@pytest.fixture
def visitor(service):
    return Visitor(service, service.key)


@pytest.mark.parametrize(
    ("text", "faults"),
    [
        (
            "rules:\n  - metric: gini\n    max: high\n    mxa: 1\n",
            [
                "Line 3, “max: high”: This should be a valid number",
                "Line 4, “mxa: 1”: The name “mxa” is not known",
            ],
        ),
        (
            "rules:\n  - {metric: gini, max: 1}\n  - {metric: gini}\n",
            ["Line 3, “- {metric: gini}”: A rule needs"],
        ),
        ("rules:\n  - metric: gini\n max: 1\n", ["Line 3, “max: 1”: This is not valid YAML"]),
        (
            "rules:\n- {metric: covrage, min: 0}\n- {metric: gini, max: 1}\n- {max: 1}\n- {metric: gini}",
            ["is not a metric. The nearest: coverage. Line 4, “- {max: 1}”: “metric” is needed. Line 5"],
        ),
        (
            '{"rules": [\n\t{"metric": "gini"},\n\t"gini"]}',
            ["Line 2, ", 'Line 3, “"gini"]}”: This should have'],
        ),
        ("rules:\n- {metric: gini, max: 1, max: 2}", ["given twice in the part that starts on line 2"]),
        ("", ["YAML or JSON with a list named rules"]),
    ],
)
def test_a_policys_faults_are_told_by_line(visitor, text, faults):
    refused = visitor.submit("/models/feed/policy", action="save", policy=text)
    assert refused.status_code == 422 and text in unescape(refused.text)
    for fault in faults:
        assert fault in text_of(refused.text)


def test_a_policy_is_previewed_on_past_versions_then_saved_as_written(service, visitor):
    preview = text_of(visitor.submit("/models/feed/policy", action="preview", policy=LOOSE).text)
    assert "v2 Fail Pass v1 Fail Pass" in preview and service.get("/v1/models/feed/policy") == STRICT
    saved = visitor.submit("/models/feed/policy", action="save", policy=LOOSE, reason="Too strict")
    assert f"\n{LOOSE}</textarea>" in saved.text
    assert service.get("/v1/models/feed/policy")["rules"][0]["max"] == 0.99
    assert "Saved version 2 of the policy . “Too strict”" in visitor.read("/models/feed/events")
    assert "has no policy" in visitor.submit("/models/feed/policy", action="remove").text
    assert "metric: stereotyping" in visitor.read("/models/feed/policy", starter="")


def test_versions_are_paged_accepted_and_pinned(service, visitor, monkeypatch):
    monkeypatch.setattr(decisions, "VERSIONS_A_PAGE", 1)
    address = "/models/feed/versions"
    older = re.search(r'href="([^"]+)">Older versions', visitor.get(address).text)[1]
    assert "v1" in visitor.read(older) and "v1" not in visitor.read(address)
    assert "Give a reason" in visitor.submit(address, action="accept", audit=service.ids[1]).text
    visitor.submit(address, action="accept", audit=service.ids[1], reason="Meant")
    assert service.get(f"/v1/audits/{service.ids[1]}")["accepted"]["reason"] == "Meant"
    assert "pinned to feed v1" in text_of(visitor.submit(address, action="pin", audit=service.ids[0]).text)
    visitor.submit(address, action="unpin")
    assert service.get("/v1/models/feed")["baseline"] is None


def test_a_waiver_is_added_once_and_withdrawn(service, visitor):
    address = "/models/feed/waivers"
    fields = {"metric": "stereotyping", "group": '{"@activity": "low"}', "reason": "Known", "limit": "0.9"}
    assert 'id="until-fault"' in visitor.submit(address, until="2001-01-01", **fields).text
    for _ in range(2):
        page = visitor.submit(address, until=f"{now() + timedelta(days=9):%Y-%m-%d}", **fields)
    (waiver,) = service.get(f"/v1{address}")["data"]
    assert "Stereotyping for activity = low, while no worse than 0.9 Known Active" in text_of(page.text)
    assert "Withdrawn" in visitor.submit(f"{address}/{waiver['id']}/withdraw").text


def test_the_evidence_is_downloaded_for_whole_days(service, visitor):
    today = f"{now():%Y-%m-%d}"
    archive = visitor.get("/models/feed/evidence", params={"since": "", "until": today})
    assert any(service.ids[1] in name for name in zipfile.ZipFile(io.BytesIO(archive.content)).namelist())
