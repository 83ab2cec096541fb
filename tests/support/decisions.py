"""A gated model, with a pipeline's key and a reviewer's."""

import hashlib
import io
import json
import zipfile
from datetime import UTC, datetime, timedelta

from sqlalchemy import update

from recaudit_service.series.decision_tables import Waiver
from recaudit_service.series.waivers import expire_waivers
from recaudit_service.tenancy.tables import Project
from tests.support.gates import BY_GENDER
from tests.support.service import LocalService

LEVEL = {"rules": [{"metric": "stereotyping", "each": "gender", "max": 0.6}]}
FEED = "/v1/models/feed"


def in_days(days):
    return (datetime.now(UTC) + timedelta(days=days)).isoformat()


def waiver(**terms):
    usual = {
        "metric": "stereotyping",
        "group": {"gender": "F"},
        "reason": "A fix is due.",
        "until": in_days(9),
    }
    return usual | terms


def opened(content):
    """The files of an evidence archive, once its manifest has been checked."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    hashes = json.loads(files.pop("manifest.json"))["sha256"]
    assert hashes == {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    return {
        name: json.loads(data) if name.endswith(".json") else data.decode() for name, data in files.items()
    }


class Team(LocalService):
    """`http` is the pipeline."""

    def __init__(self, folder, policy=LEVEL, approvals=False):
        super().__init__(folder, allow_private_webhooks=True)
        self.reviewer = self.client(self.new_key(scopes=["read", "approve"]))
        self.reviewer.put(f"{FEED}/policy", json=policy).raise_for_status()
        with self.backend.database.write() as session:
            session.execute(update(Project).values(require_approval=approvals))

    def send(self, files, options=None, **fields):
        return self.audit(files, BY_GENDER | (options or {}), **{"model": "feed"} | fields)

    def report(self, audit):
        return self.get(f"/v1/audits/{audit['id']}/report")

    def waive(self, **terms):
        return self.reviewer.post(f"{FEED}/waivers", json=waiver(**terms)).raise_for_status().json()

    def let_waivers_end(self):
        with self.backend.database.write() as session:
            session.execute(update(Waiver).filter_by(ended_at=None).values(until=datetime.now(UTC)))
        expire_waivers(self.backend)

    def firing(self):
        return [alert["kind"] for alert in self.get("/v1/alerts", state="firing")["data"]]

    def events(self, **filters):
        return self.get("/v1/events", **filters)["data"][::-1]
