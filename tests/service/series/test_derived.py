from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial
from itertools import count

import pytest
from sqlalchemy import update

from recaudit.core import build
from recaudit.gate.policy import selects
from recaudit_service.monitoring.monitors.pulls import run_digest
from recaudit_service.monitoring.monitors.tables import Monitor
from recaudit_service.platform.database import now
from recaudit_service.series import comparing, derived
from recaudit_service.series.tables import Derivation
from recaudit_service.uploads.snapshots.tables import Snapshot
from tests.support.gates import BY_GENDER, GOOD, GOOD_AGAIN, created, version
from tests.support.samples import as_csv


def counted_comparisons(monkeypatch):
    compare, calls = comparing.compare, []
    monkeypatch.setattr(
        comparing, "compare", lambda *arguments, **more: calls.append(1) or compare(*arguments, **more)
    )
    return calls


def test_many_requests_for_one_comparison_work_it_out_once(any_service, monkeypatch):
    old, new = any_service.audit(GOOD, model="a"), any_service.audit(GOOD_AGAIN, model="b")
    calls = counted_comparisons(monkeypatch)
    with ThreadPoolExecutor(6) as pool:
        first, *rest = pool.map(
            lambda _: any_service.get(f"/v1/audits/{new['id']}/comparison", baseline=old["id"]), range(6)
        )
    assert first["shared_users"] == 120 and rest == [first] * 5 and len(calls) == 1
    for days, times in ((6.9, 1), (7.1, 2)):
        with any_service.backend.database.write() as session:
            session.execute(update(Derivation).values(created_at=now() - timedelta(days)))
        derived.prune_derivations(any_service.backend)
        any_service.get(f"/v1/audits/{new['id']}/comparison", baseline=old["id"])
        assert len(calls) == times


def test_a_request_that_saw_the_work_undone_takes_the_result_of_one_that_overtook_it(service, monkeypatch):
    old, new = service.audit(GOOD, model="a"), service.audit(GOOD_AGAIN, model="b")
    calls, looks, overtaking = counted_comparisons(monkeypatch), count(1), []
    ask = partial(service.get, f"/v1/audits/{new['id']}/comparison", baseline=old["id"])

    def has_worker(*_):
        # The first look finds no job, and the second finds it queued.
        if next(looks) == 2:
            with ThreadPoolExecutor(1) as pool:
                overtaking.append(pool.submit(ask).result())
        return False

    monkeypatch.setattr(derived, "_has_worker", has_worker)
    assert [ask()] == overtaking and len(calls) == 1


@pytest.mark.parametrize("step", ["stored", "compare"])
def test_a_comparison_whose_baseline_is_deleted_meanwhile_is_a_404(service, monkeypatch, step):
    old, new = service.audit(GOOD, model="a"), service.audit(GOOD_AGAIN, model="b")
    real = getattr(comparing, step)

    def overtaken(*arguments, **more):
        service.http.delete(f"/v1/audits/{old['id']}")
        return real(*arguments, **more)

    monkeypatch.setattr(comparing, step, overtaken)
    response = service.http.get(f"/v1/audits/{new['id']}/comparison", params={"baseline": old["id"]})
    assert (response.status_code, response.json()["code"]) == (404, "baseline_removed")


def test_history_picks_in_sql_the_groups_that_a_rule_would(any_service):
    frames = version()
    frames["users"]["gender"] = frames["users"]["gender"].replace({"F": 'a", "zone": "b', "M": "ü\\"})
    frames["users"]["gen.er (%)"] = frames["users"]["zone"] = ["north", "north", None] * 40
    keys = ["gender", "zone", "gen.er (%)", ["gender", "zone"]]
    audit = any_service.audit(as_csv(frames), BY_GENDER | {"group_by": keys}, model="feed")
    rows = any_service.get(f"/v1/audits/{audit['id']}/report")["metrics"]
    for each in [*keys, "*"]:
        points = any_service.get("/v1/models/feed/history", each=each)["data"]
        expected = [
            (row["name"], row["group"], row["value"]) for row in rows if selects(each, {}, row["group"])
        ]
        assert expected and [(point["name"], point["group"], point["value"]) for point in points] == expected


def test_another_build_works_a_comparison_out_again_and_repeats_a_monitors_audit(service, monkeypatch):
    old, new = service.audit(GOOD, model="a"), service.audit(GOOD_AGAIN, model="b")
    calls = counted_comparisons(monkeypatch)
    monitor = created(service, "/v1/monitors", model="b", cron="@daily")

    def causes():
        service.get(f"/v1/audits/{new['id']}/comparison", baseline=old["id"])
        with service.backend.database.read() as session:
            snapshot = session.get(Snapshot, new["snapshot"])
            return len(calls), run_digest(session, session.get(Monitor, monitor["id"]), snapshot)

    first = causes()
    assert causes() == first
    monkeypatch.setattr(build, "BUILD", f"{build.RELEASE}+mended")
    worked_out, digest = causes()
    assert worked_out == 2 and digest != first[1]


def test_a_build_is_told_by_its_source_and_not_by_its_place(tmp_path):
    def digest(place, files):
        for name, text in files.items():
            (path := tmp_path / place / "package" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return build.source_digest([tmp_path / place / "package"])

    source = {"a.py": "1", "templates/b.html": "2"}
    assert digest("one", source) == digest("two", source | {"__pycache__/a.pyc": "3", "b/.a.py.swp": "4"})
    edits = [{}, {"a.py": "2"}, {"templates/b.html": "1"}, {"c.yaml": ""}, {"codes.toml": ""}]
    assert len({digest(str(n), source | edit) for n, edit in enumerate(edits)}) == len(edits)


def test_a_request_that_has_waited_too_long_is_told_to_ask_again(service, monkeypatch):
    audit = service.audit(GOOD)
    monkeypatch.setattr(derived, "LONGEST_WAIT_SECONDS", 0)
    answer = service.http.get(f"/v1/audits/{audit['id']}/report.html")
    assert (answer.status_code, answer.json()["code"]) == (503, "still_working")
