import re
from types import SimpleNamespace

import pandas as pd
import pytest

from recaudit.gate.catalogues import catalogue_mismatch
from recaudit.render.html import wording
from recaudit_service.pages import models
from tests.support.pages import Visitor, text_of
from tests.support.samples import as_csv, small_snapshot
from tests.support.service import LocalService

pytestmark = pytest.mark.slow

POLICY = {"rules": [{"metric": "coverage", "min": 0.5}, {"metric": "novelty", "each": "gender", "max": 9}]}


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    """The model `feed`, whose versions 1 and 3 pass and whose version 2 fails. Version 1 came last."""
    service = LocalService(tmp_path_factory.mktemp("watched"))
    service.http.put("/v1/models/feed/policy", json=POLICY).raise_for_status()
    service.versions = {}
    for version in (2, 3, 1):
        frames = small_snapshot(version)
        if version == 2:
            frames["user_embeddings"].iloc[:, 1:] = 0.5
        service.versions[version] = service.audit(
            as_csv(frames),
            {"group_by": ["gender"], "k": 3},
            model="feed",
            version=f"v{version}",
            data_as_of=f"2024-05-0{version}T00:00:00Z",
        )
    assert [service.versions[version]["verdict"] for version in (1, 2, 3)] == ["pass", "fail", "pass"]
    return service


@pytest.fixture
def visitor(watched):
    return Visitor(watched, watched.key)


def value(service, version, metric, group=None):
    rows = service.get(f"/v1/audits/{service.versions[version]['id']}/report")["metrics"]
    return next(row["value"] for row in rows if (row["name"], row["group"]) == (metric, group or {}))


def test_an_empty_project_is_told_how_to_start(service):
    visitor = Visitor(service, service.key)
    assert "No models yet" in visitor.read("/") and "Add a monitor" in visitor.read("/monitors")


def test_models_show_the_newest_version_and_not_the_last_upload(watched, visitor):
    figures = " ".join(wording.number(value(watched, 3, metric), metric) for metric in models.LISTED_METRICS)
    assert f"feed Version v3 · 3 May 2024, 00:00 UTC Pass {figures}" in visitor.read("/")


def test_a_models_charts_run_through_its_versions_with_the_policys_bounds(watched, visitor):
    page = visitor.get("/models/feed").text
    charts = {
        text_of(chart).split()[0]: text_of(chart) for chart in re.findall(r"(?s)<figure.*?</figure>", page)
    }
    assert "at least 50% v1 v2 v3" in charts["Coverage"] and "at most 9 v1 v2 v3" in charts["Novelty"]
    assert f"F {value(watched, 3, 'novelty', {'gender': 'F'}):.3f}" in charts["Novelty"]
    assert "at least" not in charts["Gini"]
    assert "Policy failed" in text_of(page) and "Resolved" in text_of(page)


def test_a_bound_is_not_drawn_across_groups_that_it_does_not_judge(visitor):
    page = visitor.read("/models/feed", metric="novelty", by="@activity", versions=2)
    assert "at most 9 v2" not in page and "Policy: at most 9 by gender." in page
    assert "v2 v3 Overall" in page and "v1" not in page


def test_two_audits_stand_side_by_side_with_the_previous_good_one_as_default(watched, visitor):
    address = f"/audits/{watched.versions[3]['id']}/compare"
    assert "What changed from version v1" in visitor.read(address)
    page = visitor.read(address, baseline=watched.versions[2]["id"])
    before, after = (wording.number(value(watched, version, "coverage"), "coverage") for version in (2, 3))
    assert "feed v2 Fail" in page and "feed v3 Pass" in page
    assert re.search(rf"Coverage {before} {after} \+\S+ pt Better", page)
    assert "What changed from version v3" in visitor.read(f"/audits/{watched.versions[1]['id']}/compare")


def test_another_projects_models_and_baselines_are_absent(watched):
    key = watched.new_key("other")
    files = {"item_embeddings": as_csv(small_snapshot())["item_embeddings"]}
    watched.http, own = watched.client(key), watched.http
    audit_id, watched.http = watched.audit(files)["id"], own
    outsider = Visitor(watched, key)
    assert "feed" not in outsider.read("/") + outsider.read(f"/audits/{audit_id}/compare")
    assert outsider.get("/models/feed").status_code == 404
    assert outsider.get(f"/audits/{audit_id}/compare?baseline={watched.versions[1]['id']}").status_code == 404


def test_a_comparison_opens_with_who_was_hurt_and_warns_when_it_runs_backwards(watched, visitor):
    old, new = (watched.versions[version]["id"] for version in (1, 2))
    page = visitor.read(f"/audits/{new}/compare", baseline=old)
    assert re.search("from version v1 Hurt most: .* went from", page) and "runs backwards" not in page
    assert re.search(r"For \d+ shared users", page)
    backwards = visitor.get(f"/audits/{old}/compare", params={"baseline": new}).text
    assert "runs backwards" in backwards and f'/audits/{new}/compare?baseline={old}">Swap' in backwards


def test_books_are_not_compared_with_films_that_have_the_same_ids(watched, visitor):
    frames = small_snapshot()
    frames["items"]["title"] = [f"Novel {number}" for number in range(len(frames["items"]))]
    books = watched.audit(as_csv(frames), {"k": 3}, model="books")["id"]
    page = visitor.read(f"/audits/{books}/compare", baseline=watched.versions[1]["id"])
    assert "These cannot be compared" in page and "“Film 0” before and “Novel 0” after" in page
    assert "Better" not in page and "Worse" not in page
    assert f"books unnamed · {wording.moment(watched.get(f'/v1/audits/{books}')['data_as_of'])}" in (
        visitor.read(f"/audits/{watched.versions[1]['id']}/compare")
    )


def test_a_report_does_not_set_books_against_a_baseline_of_films(watched, visitor):
    frames = small_snapshot()
    frames["items"]["title"] = [f"Novel {number}" for number in range(len(frames["items"]))]
    options = {"k": 3, "policy": {"rules": [{"metric": "gini", "max": 0.01}]}}
    books = watched.audit(as_csv(frames), options, model="novels", baseline=watched.versions[1]["id"])["id"]
    for page in (
        visitor.read(f"/audits/{books}"),
        text_of(watched.http.get(f"/v1/audits/{books}/report.html").text),
    ):
        assert "its baseline cannot be compared" in page and "“Film 0” before and “Novel 0” after" in page
        assert "Better" not in page and "Worse" not in page and "of each list changed" not in page


@pytest.mark.parametrize(
    ("before", "after", "is_refused"),
    [
        ("Harbour{n} (1995)", "Meadow{n} (1995)", True),
        ("Harbour{n}, Season 1 1995", "Meadow{n}, Season 1 1995", True),
        ("Harbour{n}, The", "The Harbour{n} (1995)", False),
        ("Up {n}", "UP {n} (2009)", False),
    ],
)
def test_titles_are_unrelated_though_they_share_a_year_or_a_common_word(before, after, is_refused):
    def side(title):
        items = pd.DataFrame({"item_id": range(99), "title": [title.format(n=n) for n in range(99)]})
        return SimpleNamespace(table=lambda *_: items)

    assert bool(catalogue_mismatch(side(after), side(before))) == is_refused
