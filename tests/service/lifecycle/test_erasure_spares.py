"""An erasure takes an id where it stands for a user, and harms nothing that is only called the same."""

import pytest

from tests.service.lifecycle.test_erasures import erase, removed
from tests.support.decisions import Team
from tests.support.gates import BY_GENDER, version
from tests.support.samples import as_csv

pytestmark = pytest.mark.slow
CHANGE = {"rules": [{"metric": "stereotyping", "each": "*", "max_worsening": 0.3}]}


def named(frames, **names):
    return {role: frame.replace(names) for role, frame in frames.items()}


@pytest.mark.parametrize("stored", [True, False], ids=["with user rows", "without"])
def test_a_group_that_is_called_as_the_user_keeps_its_name_and_its_rules(service, stored):
    def files(seed, user):
        frames = named(version(seed), u7=user)
        frames["users"]["device"] = ["mobile", "mobile", "desktop", "mobile web"] * 30
        return as_csv(frames)

    rule = {"metric": "stereotyping", "group": {"device": "mobile"}, "max_worsening": 0.9}
    service.http.put("/v1/models/feed/policy", json={"rules": [rule]}).raise_for_status()
    options = {"k": 5, "group_by": ["device"], "store_user_rows": stored}
    first = service.audit(files(0, "mobile"), options, model="feed")
    before = service.get(f"/v1/audits/{first['id']}/report")
    receipt = erase(service, "mobile")
    assert set(removed(receipt)) == {"ratings.csv", "recommendations.csv", "users.csv"}
    assert (receipt["ids_replaced"], receipt["columns_spared"]) == ([], ["device"])
    assert service.get(f"/v1/audits/{first['id']}/report") == before
    if stored:
        rows = service.get(f"/v1/audits/{first['id']}/users", limit=1000)["data"]
        assert len(rows) == 119 and "mobile" not in {row["user_id"] for row in rows}
    after = service.audit(files(2, "another"), options, model="feed")
    assert after["verdict"] == "pass"
    assert removed(erase(service, "mobile")) == {}


@pytest.mark.parametrize("shared", ["B00SHARED1", "123456789012"])
def test_an_item_that_shares_the_users_id_keeps_it_and_its_files(service, shared):
    frames = named(version(), u7=shared)
    for frame in frames.values():
        if "item_id" in frame:
            frame["item_id"] = frame["item_id"].astype(str).replace({"5": shared})
    frames["items"]["title"] = "Film " + frames["items"]["item_id"]
    audit = service.audit(as_csv(frames), BY_GENDER)
    kept = [f"/v1/audits/{audit['id']}/{part}" for part in ("report", "items")]
    before, rows = list(map(service.get, kept)), service.get(f"/v1/audits/{audit['id']}/users", limit=1000)
    receipt = erase(service, shared)
    assert "items.csv" not in removed(receipt) and receipt["user_rows_removed"] == [audit["id"]]
    assert list(map(service.get, kept)) == before
    others = [row for row in rows["data"] if row["user_id"] != shared]
    assert service.get(f"/v1/audits/{audit['id']}/users", limit=1000)["data"] == others


@pytest.mark.parametrize(
    ("user", "column", "values", "is_theirs"),
    [
        ("mobile", "curator", ["mobile", "u1", "u2", "u3", "u4"], True),
        ("mobile", "notes", ["mobile", "fine", "fine", "fine", "fine"], True),
        ("mobile", "extra", ["asked for by mobile", "a", "b", "c", "d"], True),
        ("mobile", "shelf", ["mobile|games", "home", "garden", "toys", "toys"], False),
        ("mobile", "mobile", [1, 0, 1, 0, 0], False),
        ("u7", "curator", ["u7", "u1", "u2", "u3", "u4"], True),
        ("25", "minutes", [25, 30, 41, 18, 60], False),
        ("25", "curator", [25, *range(0, 120, 2)][:50], True),
    ],
)
def test_a_column_of_items_counts_if_it_mostly_holds_users_or_is_free_text(
    service, user, column, values, is_theirs
):
    ids = {f"u{n}": str(n) for n in range(120)} if user.isdigit() else {"u7": user}
    frames = named(version(), **ids)
    frames["users"]["device"] = ["mobile", "desktop"] * 60
    frames["items"][column] = values * (50 // len(values))
    service.audit(as_csv(frames), BY_GENDER)
    assert ("items.csv" in removed(erase(service, user))) == is_theirs


@pytest.mark.parametrize(
    ("user", "columns", "is_theirs"),
    [
        ("Toy", {"title": "Toy Story (1995)", "overview": "Sequel to Toy Story"}, False),
        ("lighthouse", {"description": "A lighthouse keeper's last winter"}, False),
        ("Collins", {"authors": "Suzanne Collins, Jo Smith", "original_title": "Michael Collins"}, False),
        ("Toy", {"title": "Toy Story (1995)", "notes": "Toy asked for this one"}, True),
        ("Toy", {"title": "Toy Story (1995)", "description": "Sent in by Toy"}, True),
        ("quillfeather", {"description": "With thanks to quillfeather"}, True),
        ("quillfeather", {"title": "Summer mix by quillfeather"}, True),
        ("jane_92", {"title": "The jane_92 mix"}, True),
    ],
)
def test_a_word_of_an_items_title_or_description_is_not_the_user(service, user, columns, is_theirs):
    frames = named(version(users=30), u7=user)
    for column, text in columns.items():
        frames["items"][column] = [text, *(f"Another one, no. {n}" for n in range(49))]
    audit = service.audit(as_csv(frames), {"k": 5})
    kept = [f"/v1/audits/{audit['id']}/{part}" for part in ("report", "items")]
    before, receipt = list(map(service.get, kept)), erase(service, user)
    assert ("items.csv" in removed(receipt)) == is_theirs and "ratings.csv" in removed(receipt)
    if not is_theirs:
        assert list(map(service.get, kept)) == before and set(columns) <= set(receipt["columns_spared"])
    elif "title" not in columns or "Story" not in columns["title"]:
        assert user not in str(list(map(service.get, kept)))


def test_a_catalogue_that_no_audit_has_read_keeps_its_titles_too(service):
    for name, content in {
        "movies.csv": b"movieId,title\n1,Toy Story (1995)\n2,Heat (1995)\n",
        "reviews.csv": b"userId,movieId,review\na,1,Toy lent it to me\n",
    }.items():
        service.http.post("/v1/files", params={"name": name}, content=content).raise_for_status()
    assert list(removed(erase(service, "Toy"))) == ["reviews.csv"]


@pytest.mark.parametrize(("scopes", "verdict"), [([], "inconclusive"), (["approve"], "pass")])
def test_an_unapproved_erasure_from_the_baseline_does_not_turn_a_failure_into_a_pass(
    tmp_path, scopes, verdict
):
    team = Team(tmp_path, {"rules": [CHANGE["rules"][0] | {"max_worsening": 0.06, "unsure": "skip"}]}, True)
    frames, harmed = version(), [f"u{n}" for n in range(0, 28, 2)]
    assert team.send(as_csv(frames))["verdict"] == "inconclusive"
    lists, narrow = frames["recommendations"].copy(), version(narrow=True)["recommendations"]
    lists[lists["user_id"].isin(harmed)] = narrow[narrow["user_id"].isin(harmed)]
    worse = as_csv(frames | {"recommendations": lists})
    assert team.send(worse)["verdict"] == "fail"

    pipeline, team.http = team.http, team.client(team.new_key(scopes=["read", "write", "users", *scopes]))
    erase(team, *harmed)
    team.http = pipeline
    again = team.send(worse)
    assert again["verdict"] == verdict
    assert ("took users from the baseline" in str(team.report(again)["caveats"])) == (not scopes)
    if not scopes:
        without = {role: f[~f["user_id"].isin(harmed)] if "user_id" in f else f for role, f in frames.items()}
        assert team.send(as_csv(without))["verdict"] == "pass"


def test_a_label_that_is_left_only_in_a_report_gets_an_alias(service):
    frames = version()
    frames["users"]["device"] = ["mobile", "desktop"] * 60
    audit = service.audit(as_csv(frames), {"k": 5, "group_by": ["device"], "store_user_rows": False})
    assert "users.csv" in removed(erase(service, "u10"))
    assert erase(service, "mobile")["ids_replaced"] == [audit["id"]]
