"""Random steps in a model's life. After each, every place must say what the test's own notes imply."""

import os
import random
from dataclasses import dataclass
from datetime import datetime, timedelta

import pytest

from recaudit_service.platform.database import now
from tests.support.watching import FEED, Watched, floor

SEEDS = range(int(os.environ.get("RECAUDIT_LIVES", 2)))
STEPS = 60 if "RECAUDIT_LIVES" in os.environ else 30
PERIOD = timedelta(days=3)


@dataclass
class Judged:
    id: str
    version: str
    made_at: datetime
    monitor: str | None
    coverage: float
    bound: float | None
    waived: bool

    @property
    def breaks(self):
        return self.bound is not None and self.coverage < self.bound


class Life:
    def __init__(self, service, seed):
        self.service, self.random = service, random.Random(seed)
        self.audits, self.waivers, self.dismissed = [], {}, set()
        self.model_bound = self.monitor = self.own_bound = self.stopped_at = self.fresh_at = None
        self.paused = self.run_failed = False
        self.created_at = {}
        self.add_monitor()
        self.run_new()

    def note(self, audit, coverage, monitor):
        bound = (self.own_bound if monitor else None) or self.model_bound
        made_at = datetime.fromisoformat(audit["data_as_of"])
        self.audits.append(
            Judged(audit["id"], audit["snapshot"], made_at, monitor, coverage, bound, self.is_waived)
        )
        self.created_at[audit["id"]] = now()

    @property
    def is_waived(self):
        return any(until > now() for until in self.waivers.values())

    def settings(self):
        self.own_bound = self.random.choice([None, 0.2, 0.7, 0.7])
        own = {"policy": floor(self.own_bound)} if self.own_bound else {}
        return own | {"expected_period_seconds": PERIOD.total_seconds()}

    def add_monitor(self):
        if not self.monitor:
            self.monitor, self.since = self.service.monitor(**self.settings()), now()
            self.paused, self.run_failed, self.fresh_at = False, False, None

    def edit_monitor(self):
        if self.monitor:
            self.service.http.put(
                self.monitor, json=self.service.settings(**self.settings())
            ).raise_for_status()

    def delete_monitor(self):
        if self.monitor:
            self.service.http.delete(self.monitor).raise_for_status()
            self.monitor, self.own_bound, self.stopped_at = None, None, now()

    def pause_or_resume(self):
        if self.monitor:
            self.service.http.post(
                f"{self.monitor}/{'resume' if self.paused else 'pause'}"
            ).raise_for_status()
            self.paused = not self.paused
            self.stopped_at, self.since = now() if self.paused else self.stopped_at, now()

    def run_new(self):
        if self.monitor:
            self.service.export(coverage := self.random.choice([0.1, 0.5, 0.9, 0.9]))
            self.note(self.service.run(self.monitor), coverage, self.monitor)
            self.run_failed, self.fresh_at = False, now()

    def run_broken(self):
        if self.monitor:
            (self.service.exports / "recommendations").unlink(missing_ok=True)
            assert self.service.run(self.monitor) is None
            self.run_failed = True

    def send(self):
        coverage = self.random.choice([0.1, 0.9, 0.9])
        self.note(self.service.send(coverage), coverage, None)

    def set_policy(self):
        self.model_bound = self.random.choice([None, 0.7, 0.7])
        address, http = f"{FEED}/policy", self.service.http
        (http.put(address, json=floor(0.7)) if self.model_bound else http.delete(address)).raise_for_status()

    def waive_or_withdraw(self):
        if self.is_waived:
            self.service.http.delete(f"{FEED}/waivers/{self.waivers.popitem()[0]}").raise_for_status()
        else:
            self.waivers = {self.service.waive(days=5): now() + timedelta(days=5)}

    def wait(self):
        self.service.wait(self.random.choice([0.7, 4.1]))

    def dismiss(self):
        for alert in self.service.alerts(state="firing"):
            self.service.http.post(f"/v1/alerts/{alert['id']}/resolve").raise_for_status()
        self.service.wait()
        assert self.service.alerts(state="firing") == []
        self.dismissed = set(self.alerts())

    def delete_audit(self):
        if len(self.audits) > 1 and not self.audits[-1].monitor:
            self.service.http.delete(f"/v1/audits/{self.audits.pop().id}").raise_for_status()

    def breaches(self):
        """The failing audits that still count: the monitor's last, and the pipeline's unless put right."""
        own = [each for each in self.audits if each.monitor and each.monitor == self.monitor][-1:]
        sent = [each for each in self.audits if not each.monitor and each.bound][-1:]
        for audit in list(sent):
            later = [
                each for each in self.audits[self.audits.index(audit) + 1 :] if each.monitor and each.bound
            ]
            if any(each.breaks or each.bound >= audit.bound for each in later):
                sent = []
        counted = own * bool(self.own_bound or self.model_bound) + sent * bool(self.model_bound)
        return [each for each in counted if each.breaks and not (each.waived and self.is_waived)]

    def alerts(self):
        kinds = {"waiver_ended" if each.waived else "policy_failed" for each in self.breaches()}
        if self.monitor and not self.paused:
            kinds |= {"audit_failed"} if self.run_failed else set()
            kinds |= {"no_new_snapshot"} if self.is_stale and self.since + PERIOD < now() else set()
        return kinds

    @property
    def is_stale(self):
        return (self.fresh_at or self.audits[-1].made_at) + PERIOD < now()

    def status(self):
        newest, breaches = self.audits[-1], self.breaches()
        if newest in breaches:
            return "fail"
        if self.monitor and not self.paused:
            if self.run_failed or self.is_stale:
                return "out_of_date"
        elif newest.monitor or self.stopped_at > self.created_at[newest.id]:
            return "not_monitored"
        if breaches:
            return "inconclusive"
        if not (self.own_bound or self.model_bound):
            return "no_policy"
        is_in_force = newest.monitor == self.monitor if newest.monitor else self.model_bound
        if not (newest.bound and is_in_force):
            return "not_judged"
        return "waived" if newest.breaks else "pass"


WEIGHTS = {
    Life.run_new: 6,
    Life.add_monitor: 3,
    Life.wait: 3,
    Life.waive_or_withdraw: 3,
    Life.send: 2,
    Life.pause_or_resume: 2,
    Life.edit_monitor: 2,
    Life.set_policy: 2,
    Life.run_broken: 1,
    Life.delete_monitor: 1,
    Life.dismiss: 1,
    Life.delete_audit: 1,
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("seed", "database"), [(seed, "postgresql" if seed % 2 else "sqlite") for seed in SEEDS]
)
def test_every_place_agrees_with_the_facts_after_each_step(seed, database, request, tmp_path, monkeypatch):
    url = request.getfixturevalue("postgres").new_database() if database == "postgresql" else ""
    service = Watched(tmp_path, monkeypatch, database_url=url)
    life, story = Life(service, seed), []
    for step in life.random.choices(list(WEIGHTS), list(WEIGHTS.values()), k=STEPS):
        story.append(step.__name__)
        before = {alert["id"] for alert in service.alerts(state="firing")}
        step(life)
        assert service.status() == life.status(), story
        alerts = service.alerts(limit=1000)
        firing = {alert["kind"] for alert in alerts if alert["state"] == "firing"}
        assert life.alerts() - life.dismissed <= firing <= life.alerts(), story
        for alert in alerts:
            if alert["state"] == "firing" and "breaches" in alert["details"]:
                found = {(each["audit"], each["value"]) for each in alert["details"]["breaches"]}
                assert found <= {(each.id, each.coverage) for each in life.breaches()}, story
            elif alert["id"] in before and alert["resolution"] == "recovered":
                assert step in (Life.run_new, Life.send), story
                failed = [each["bound"] for each in alert["details"].get("breaches", ())]
                assert all(life.audits[-1].coverage >= bound for bound in failed), story
    service.backend.database.engine.dispose()
