"""Nothing that leaves a project names a small group."""

import json

import pytest
from sqlalchemy import select

from recaudit_service.monitoring.webhooks.tables import Delivery
from tests.support.decisions import opened
from tests.support.gates import created, version
from tests.support.samples import as_csv
from tests.support.service import LocalService

pytestmark = pytest.mark.slow
SECRETS = ("Quillfeather", "Okonkwo", "Two people")


def households(seed, small, narrow=False):
    frames = version(seed, narrow)
    frames["users"]["home"] = [small, "flat", small, "flat", *["house", "flat"] * 58]
    return as_csv(frames)


def outside(service, audit):
    """All that has left, or may."""
    with service.backend.database.read() as session:
        messages = json.dumps(session.scalars(select(Delivery.payload)).all())
    link = service.http.post(f"/v1/audits/{audit['id']}/share-links").json()
    files = opened(service.http.get("/v1/models/feed/evidence").content)
    return {name: str(content) for name, content in files.items()} | {
        "webhooks": messages,
        "metrics": service.http.get("/metrics").text,
        "link": service.client().get(link["url"]).text if "url" in link else link["code"],
    }


def send(tmp_path, options, rule):
    service = LocalService(tmp_path, allow_private_webhooks=True)
    created(service, "/v1/webhooks", url="http://127.0.0.1/never-sent")
    policy = {
        "rules": [{"metric": "stereotyping", "each": each} | rule for each in ("*", ["home", "gender"])]
    }
    options |= {"k": 5, "group_by": ["home", "gender", ["home", "gender"]], "policy": policy}
    options["group_names"] = {"home": {"Okonkwo": "Two people", "house": "Owners"}}
    first = service.audit(households(0, "Quillfeather"), options, model="feed")
    audit = service.audit(households(1, "Okonkwo", narrow=True), options, model="feed", baseline=first["id"])
    inside = service.http.get(f"/v1/audits/{audit['id']}/report").text
    assert audit["verdict"] == "fail" and all(secret in inside for secret in SECRETS)
    left = outside(service, audit)
    assert [(name, secret) for name, text in left.items() for secret in SECRETS if secret in text] == []
    return left, audit


def test_a_group_under_min_group_size_is_not_named(tmp_path):
    left, audit = send(tmp_path, {}, {"max": 0.6, "max_worsening": 0.3})
    assert "Owners" in left["link"] and "'home': 'house'" in left[f"reports/{audit['id']}.json"]


def test_nor_is_one_of_two_users_that_a_low_min_group_size_has_measured(tmp_path):
    left, audit = send(tmp_path, {"min_group_size": 1}, {"min": 1000, "max_gap": 0.9, "max_worsening": 0.9})
    assert left["link"] == "groups_too_small" and f"reports/{audit['id']}.json" not in left
    assert "a small group" in left["webhooks"] and "home=house" in left["metrics"]


def test_nor_is_one_that_only_the_baseline_measured(service):
    options = {"k": 5, "group_by": ["home"]}
    service.audit(households(0, "Quillfeather"), options | {"min_group_size": 1}, model="feed")
    audit = service.audit(households(1, "house"), options, model="feed")
    assert "Quillfeather" in service.http.get(f"/v1/audits/{audit['id']}/report").text
    left = outside(service, audit)
    assert "house" in left["link"] and [name for name, text in left.items() if "Quillfeather" in text] == []
