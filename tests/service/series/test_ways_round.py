"""Ways to ship a bad version after a good one, and ways in which a gate could stick."""

from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import update

from recaudit import Report
from recaudit.gate.policy import parse_policy
from recaudit_service.audits.tables import Audit
from recaudit_service.lifecycle.expiry import apply_retention
from recaudit_service.series.verdicts import judged_again
from tests.support.audiences import OPTIONS, platform
from tests.support.samples import as_csv
from tests.support.service import LocalService

pytestmark = pytest.mark.slow
GOOD, GOOD_AGAIN = (as_csv(platform(seed, range(300))) for seed in (0, 1))
BAD = as_csv(platform(2, range(300), "device == 'tv'"))
LOOSE = {"rules": [{"metric": "coverage", "min": 0.01}]}
SEARCHED = {"metric": "miscalibration", "each": "*", "search": 2, "unsure": "skip"}
POLICY = {"rules": [SEARCHED | {"max_worsening": 0.05}]}
START = datetime.now(UTC) - timedelta(days=40)


class Feed:
    """Sends a version a day."""

    def __init__(self, service, policy=POLICY):
        self.service, self.day, self.policy = service, 0, policy

    def post(self, files, options=None, **fields):
        self.day += 1
        usual = {
            "model": "feed",
            "version": f"v{self.day}",
            "data_as_of": (START + timedelta(self.day)).isoformat(),
        }
        response = self.service.post_audit(
            files, OPTIONS | {"policy": self.policy} | (options or {}), **usual | fields
        )
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def send(self, files, options=None, **fields):
        return self.service.finish(self.post(files, options, **fields))

    def report(self, audit):
        return Report.model_validate(self.service.get(f"/v1/audits/{audit['id']}/report"))

    def accept(self, audit, reason="Meant."):
        return self.service.http.post(f"/v1/audits/{audit['id']}/accept", json={"reason": reason})

    def alerts(self):
        return self.service.get("/v1/alerts", state="firing")["data"]


def test_the_same_bad_version_fails_twice_and_its_alert_ends_with_a_good_one(service):
    feed = Feed(service)
    assert [feed.send(files)["verdict"] for files in (GOOD, BAD, BAD)] == ["inconclusive", "fail", "fail"]
    (alert,) = feed.alerts()
    assert "device = tv" in alert["message"] and "of each list changed" in alert["message"]
    assert feed.send(GOOD_AGAIN)["verdict"] == "pass" and feed.alerts() == []


def test_a_version_waits_for_the_one_before_it(service):
    feed = Feed(service)
    good, bad = feed.post(GOOD), feed.post(BAD)
    assert service.finish(bad)["status"] == "queued"
    assert [service.finish(each)["verdict"] for each in (good, bad)] == ["inconclusive", "fail"]


def test_no_way_of_sending_a_bad_version_makes_it_the_baseline(service):
    feed = Feed(service)
    good, failed = feed.send(GOOD), feed.send(BAD)
    assert (good["verdict"], feed.send(BAD, model="fede")["verdict"]) == ("inconclusive", "inconclusive")
    assert "Nothing to compare with. This version becomes the baseline." in feed.report(good).caveats
    for fields in (
        {"version": "v1", "data_as_of": (START + timedelta(1.5)).isoformat()},
        {"version": "v1"},
        {"data_as_of": START.isoformat()},
        {"data_as_of": (START - timedelta(400)).isoformat()},
    ):
        report = feed.report(feed.send(BAD, **fields))
        assert (report.verdict, report.comparison.baseline) == ("fail", good["id"])
    for options in ({"k": 4}, {"policy": None}, {"policy": LOOSE}, {"min_group_size": 200}):
        feed.send(BAD, options)
    assert feed.send(BAD, baseline=failed["id"])["verdict"] == "pass"
    last = feed.send(BAD)
    assert (last["verdict"], feed.report(last).comparison.baseline) == ("fail", good["id"])
    with service.backend.database.read() as session:
        audit = session.get(Audit, last["id"])
    assert judged_again(service.backend, audit, parse_policy(POLICY)).rules == feed.report(last).rules


def test_a_first_version_that_fails_is_no_baseline(service):
    feed = Feed(service, {"rules": [*POLICY["rules"], SEARCHED | {"max": 0.3}]})
    bad, good = (feed.report(feed.send(files)) for files in (BAD, GOOD))
    assert bad.verdict == "fail" and "Nothing to compare with." in bad.caveats
    assert (good.verdict, good.comparison) == ("inconclusive", None)
    assert feed.send(GOOD_AGAIN)["verdict"] == "pass"


def test_nor_is_one_whose_figures_a_doubt_withheld(service):
    feed = Feed(service)
    leaked = GOOD | {"holdout": as_csv({"rows": platform(0, range(300))["ratings"].iloc[::2]})["rows"]}
    doubtful, good = (feed.report(feed.send(files)) for files in (leaked, GOOD))
    assert doubtful.metric("ndcg").doubt and "Nothing to compare with." in doubtful.caveats
    assert good.comparison is None and feed.send(GOOD_AGAIN)["verdict"] == "pass"


def test_a_new_name_with_no_policy_is_told_of_the_nearest_that_has_one(service):
    def mistyped(**fields):
        return service.get(f"/v1/audits/{feed.send(GOOD, **fields)['id']}/summary")["mistyped"]

    feed = Feed(service, None)
    assert mistyped(model="search") is None
    for name in ("ads", "home-feed"):
        service.http.put(f"/v1/models/{name}/policy", json=LOOSE).raise_for_status()
    assert all("'home-feed'" in mistyped(model="home-fede", version="a") for _ in range(2))
    assert mistyped(model="home-feed") is None and mistyped(model="search") is None


def test_small_steps_fail_by_drift(service):
    feed = Feed(service, {"rules": [SEARCHED | {"max_worsening": 0.05, "max_drift": 0.05}]})
    for day in range(30):
        audit = feed.send(as_csv(platform(0, range(300), f"user_id % 75 < {day}")))
        if day and audit["verdict"] != "pass":
            break
    assert day > 1 and [(rule.drift, rule.result) for rule in feed.report(audit).rules] == [
        (False, "pass"),
        (True, "fail"),
    ]
    assert {breach["drift"] for breach in feed.alerts()[0]["details"]["breaches"]} == {True}
    feed.accept(audit)
    assert feed.send(as_csv(platform(0, range(300), f"user_id % 75 <= {day}")))["verdict"] == "pass"


def test_a_month_needs_a_person_only_for_the_change_that_was_meant(service):
    feed, verdicts, options = Feed(service, "starter"), [], {}
    edited = parse_policy("starter").model_dump(exclude_unset=True)
    edited["rules"] += LOOSE["rules"]
    for day in range(0, 36, 3):
        feed.day = day
        ids = [*range(4 * day, 300 + 4 * day), *range(2000, 2400 if day >= 9 else 0)]
        options |= {15: {"policy": edited}, 21: {"k": 8}}.get(day, {})
        audit = feed.send(as_csv(platform(day, ids, k=options.get("k", 5))), options)
        verdicts.append(audit["verdict"])
        if day == 0:
            # As the first release left it.
            with service.backend.database.write() as session:
                session.execute(update(Audit).values(rules_digest=None, verdict="pass"))
        if day == 21:
            accepted = feed.accept(audit, "Longer lists.").json()
            assert (accepted["verdict"], accepted["accepted"]["reason"]) == ("inconclusive", "Longer lists.")
    assert verdicts == ["inconclusive"] + ["pass"] * 6 + ["inconclusive"] + ["pass"] * 4
    assert feed.report(audit).comparison.baseline_version == "v31"


def test_accepting_a_failure_moves_the_baseline_and_ends_its_alert(service):
    feed = Feed(service)
    _, bad = feed.send(GOOD), feed.send(BAD)
    assert [feed.accept(bad, reason).status_code for reason in (" ", "a\0", "A trade-off.")] == [
        422,
        422,
        200,
    ]
    assert feed.accept(bad, "Again.").json()["accepted"]["reason"] == "A trade-off."
    assert feed.alerts() == [] and feed.send(BAD)["verdict"] == "pass"
    assert feed.accept({"id": feed.post(GOOD)}).status_code == 409


def test_an_alert_names_the_group_that_fails_now_and_when_it_began(service):
    feed = Feed(service)
    feed.send(GOOD)
    for harmed in ("device == 'tv'", "device != 'phone'", "device == 'web'"):
        feed.send(as_csv(platform(2, range(300), harmed)))
    (alert,) = feed.alerts()
    assert "device = web" in alert["message"] and "device = tv" not in alert["message"]
    assert "It began with version v3." in alert["message"]


def test_a_cell_that_fired_is_judged_again_though_the_quantiles_move(service):
    feed = Feed(service, {"rules": [SEARCHED | {"max": 0.3}]})
    cell = feed.report(feed.send(as_csv(platform(0, range(300), "age >= 60")))).rules[0].group
    older = platform(1, range(300))
    older["users"]["age"] += 3
    (rule,) = feed.report(feed.send(as_csv(older))).rules
    assert [check.result for check in rule.checks if check.group == cell] == ["pass"] and feed.alerts() == []


def test_retention_spares_the_baseline_and_the_anchor(tmp_path):
    service = LocalService(tmp_path, retention_days=1)
    feed = Feed(service)
    feed.day = 30
    audits = [feed.send(files) for files in (GOOD, GOOD_AGAIN, GOOD, BAD, BAD)]
    with service.backend.database.write() as session:
        session.execute(update(Audit).values(finished_at=START))
    apply_retention(service.backend)
    kept = [service.http.get(f"/v1/audits/{audit['id']}/users").status_code for audit in audits]
    assert kept == [200, 410, 200, 410, 200]
