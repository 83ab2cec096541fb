from datetime import timedelta

import pytest
from sqlalchemy import update

from recaudit_service.pages import upload_reading
from recaudit_service.pages.tables import SignIn
from recaudit_service.platform.database import now
from tests.support.pages import Visitor, text_of
from tests.support.samples import as_csv, small_snapshot

pytestmark = pytest.mark.slow

FILES = {role: (f"{role}.csv", content) for role, content in as_csv(small_snapshot()).items()}
ODD = {
    "ratings": ("r.csv", b"who,what,rating\nann,x,5\nann,y,3\nbob,x,4\nbob,z,2\n"),
    "items": ("i.csv", b"item_id,title\nx,Ex\ny,Why\nz,Zed\n"),
}


def test_the_second_step_shows_the_files_and_starts_one_audit_as_set(audited, visitor):
    review = visitor.submit("/upload", FILES | {"holdout": ("", b"")}, model="feed")
    assert "Items Understood items.csv" in text_of(review.text) and "Film 0" in review.text
    assert 'name="group_by" value="gender"' in review.text and f'value="{audited.audit_id}"' in review.text
    fields = {"model": " feed ", "version": "", "group_by": ["gender"], "k": "5", "options": '{"seed": 3}'}
    fields |= {"min_group_size": "10", "baseline": audited.audit_id, "data_as_of": "2024-05-01T10:30"}
    page, again = (visitor.submit(review.url.path, action="start", **fields) for _ in range(2))
    assert "Waiting for a worker" in page.text and again.url == page.url
    audit = audited.finish(page.url.path.removeprefix("/audits/"))
    assert (audit["model"], audit["version"], audit["data_as_of"]) == ("feed", None, "2024-05-01T10:30:00Z")
    assert audit["options"] == {"k": 5, "seed": 3, "group_by": ["gender"], "min_group_size": 10}
    assert "What changed from version 1" in visitor.read(page.url)


def test_every_missing_column_is_named_at_once_and_picked_from_a_list(audited, visitor):
    refused = visitor.upload(ODD)
    assert refused.status_code == 422 and "no column was found for user id, or item id" in text_of(
        refused.text
    )
    assert "ann x 5" in text_of(refused.text) and '<option value="=who">' in refused.text
    picked = {"column.ratings.user_id": "=who", "column.ratings.item_id": "=what"}
    started = visitor.submit(refused.url.path, action="start", **picked)
    read = audited.get(f"/v1{started.url.path}")["options"]["read"]
    assert read == {"ratings": {"columns": {"user_id": "who", "item_id": "what"}}}


def test_columns_besides_ids_are_named_in_the_same_refusal(visitor):
    files = {
        "ratings": ("r.csv", b"who,what,how\n1,7,5\n1,8,3\n"),
        "recommendations": ("l.csv", b"user_id,what,place\nann,x,1\nann,y,2\n"),
        "users": FILES["users"],
    }
    text = text_of(
        visitor.upload(files, options='{"feedback": "explicit", "group_by": ["city", "plan"]}').text
    )
    assert "Ratings : no column was found for user id, or item id, or rating." in text
    assert "Recommendations : no column was found for item id, or rank." in text
    assert "group by “city”, “plan”, which no" in text


def test_a_header_that_was_taken_for_a_row_can_still_be_picked_from(visitor):
    refused = visitor.upload({"ratings": ("r.csv", b"kund,vara,ort\nann,x,Lund\nbo,y,Ystad\n")})
    assert "If its first line is a header" in refused.text and '<option value="=kund">' in refused.text
    picked = {"column.ratings.user_id": "=kund", "column.ratings.item_id": "=vara"}
    assert "Ratings Understood" in text_of(visitor.submit(refused.url.path, **picked).text)


def test_a_log_needs_no_user_ids_and_its_arms_segments_and_window_are_picked(audited, visitor):
    log = {"impressions": ("log.csv", b"what,rank,arm,market,click\nx,1,old,SE,0\ny,1,new,DE,1\n")}
    refused = visitor.upload(log, window="7d")
    assert "no column was found for item id, or timestamp." in text_of(refused.text)
    assert "Found: rank" in refused.text and '<option value="market">' in refused.text
    fields = {"column.impressions.item_id": "=what", "arms": "arm", "split_by": "market", "action": "start"}
    assert 'id="control-fault"' in visitor.submit(refused.url.path, **fields).text
    started = visitor.submit(refused.url.path, control="old", **fields)
    options = audited.get(f"/v1{started.url.path}")["options"]
    assert (options["experiment"], options["split_by"]) == ({"column": "arm", "control": "old"}, "market")


def test_a_logs_doubts_are_cured_by_its_fields(audited, visitor):
    rows = "".join(f"{n % 20},{n},x,{'new' if n > 89 else 'old'}\n" for n in range(100))
    address = visitor.submit(
        "/upload", {"impressions": ("l.csv", f"user_id,request_id,item_id,arm\n{rows}")}
    ).url.path
    fields = {"arms": "arm", "control": "old", "unit": "request"}
    assert "further from the plan" in visitor.submit(address, **fields).text
    for name, wrong in (("shares", "90/10"), ("shares", "old: 1, new: 0"), ("timezone", "Mars")):
        assert f'id="{name}-fault"' in visitor.submit(address, **fields, **{name: wrong}).text
    fields |= {"shares": "old: 90%, new: 10 %", "timezone": "Europe/Berlin"}
    assert "further from the plan" not in visitor.submit(address, **fields).text
    options = audited.get(f"/v1{visitor.submit(address, action='start', **fields).url.path}")["options"]
    assert options["timezone"] == "Europe/Berlin"
    assert options["experiment"] == {
        "column": "arm",
        "control": "old",
        "split": {"old": 90, "new": 10},
        "unit": "request",
    }


def test_each_file_of_a_log_can_be_an_arm(audited, visitor):
    def arm(name, first, clickers):
        rows = (f"{first + n},{first + n},x,1,{int(n < clickers)}\n" for n in range(40))
        return "impressions", (name, "user_id,request_id,item_id,position,clicked\n" + "".join(rows))

    review = visitor.submit("/upload", [arm("bts.csv", 0, 30), arm("random.csv", 100, 10)])
    assert '<option value="random">' in review.text
    started = visitor.submit(review.url.path, control_file="random", action="start")
    audited.finish(started.url.path.rpartition("/")[2])
    rows = audited.get(f"/v1{started.url.path}/report")["metrics"]
    rates = {row["group"].get("log_file"): row["value"] for row in rows if row["name"] == "click_rate"}
    assert (rates["bts"], rates["random"]) == (0.75, 0.25)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"options": "{seed: 1"}, "is not valid JSON"),
        ({"options": "[]"}, "must be an object"),
        ({"options": '{"sede": 1}'}, "sede: This name is not known"),
        ({"options": '{"k": 3}', "k": "4"}, "k is set both"),
        ({"k": "0"}, "List length This should be greater than"),
        ({"model": "a/b"}, "Name A name has up to 200 characters. It cannot hold a slash"),
    ],
)
def test_a_refusal_stands_beside_its_field_and_keeps_files_and_settings(visitor, fields, cause):
    page = visitor.upload({"ratings": FILES["ratings"]}, version="typed", **fields)
    assert page.status_code == 422 and cause in text_of(page.text)
    assert 'value="typed"' in page.text and "ratings.csv" in page.text


def test_a_forgotten_file_is_added_in_the_second_step(visitor):
    assert "Choose at least one file" in visitor.submit("/upload", {"holdout": ("", b"")}).text
    review = visitor.submit("/upload", {"items": FILES["items"], "users": FILES["users"]})
    assert "Send at least one of" in review.text
    page = text_of(visitor.submit(review.url.path, {"ratings": FILES["ratings"]}, drop="users").text)
    assert "Ratings Understood" in page and "users.csv" not in page and "Send at least" not in page


@pytest.mark.parametrize("mark", ["|", "::"])
def test_a_users_file_with_no_header_is_named_and_grouped_by(audited, visitor, mark):
    rows = "".join(f"{n}|{20 + n % 9}|{'FM'[n % 2]}|writer|{85711 + n}\n" for n in range(1, 41))
    ratings = "user_id,item_id\n" + "".join(f"{n},i{n % 7}\n{n},j\n" for n in range(1, 41))
    files = {"ratings": ("r.csv", ratings.encode()), "users": ("users.dat", rows.replace("|", mark).encode())}
    review = visitor.submit("/upload", files)
    assert review.text.count('name="names.users.all"') == 5
    assert "Add a users file" not in review.text and 'name="group_by" value="writer"' not in review.text
    assert ('name="group_by" value="occupation"' in review.text) == (mark == "::")
    names = {"names.users.all": ["user_id", "age", "sex", "", ""]}
    assert 'name="group_by" value="sex"' in visitor.submit(review.url.path, **names).text
    started = visitor.submit(review.url.path, action="start", group_by="sex", **names)
    report = audited.get(f"/v1/audits/{audited.finish(started.url.path[8:])['id']}/report")
    assert {"group": {"sex": "F"}, "size": 20}.items() <= next(
        entry for entry in report["groups"] if entry["group"] == {"sex": "F"}
    ).items()


def test_lists_are_split_by_a_column_of_users_and_a_control_is_offered(audited, visitor):
    review = visitor.submit("/upload", FILES)
    assert 'name="split_by"' in review.text
    started = visitor.submit(review.url.path, action="start", split_by="gender")
    assert audited.get(f"/v1{started.url.path}")["options"] == {"split_by": "gender"}
    log = {"impressions": ("log.csv", b"item_id,rank,arm\nx,1,old\ny,1,new\n")}
    assert '<option value="new"><option value="old">' in visitor.submit("/upload", log).text


def test_a_replaced_file_is_read_afresh_and_started_in_one_press(visitor):
    address = visitor.submit("/upload", ODD).url.path
    picked = {"column.ratings.user_id": "=who", "column.ratings.item_id": "=what"}
    clean = {"ratings": ("r.csv", ODD["ratings"][1].replace(b"who,what", b"user_id,item_id"))}
    assert "Waiting for a worker" in visitor.submit(address, clean, action="start", **picked).text


def test_a_cancelled_audit_can_be_started_again(visitor):
    address = visitor.submit("/upload", FILES).url.path
    first = visitor.submit(address, action="start").url.path
    visitor.submit(f"{first}/cancel")
    again, double = (visitor.submit(address, action="start") for _ in range(2))
    assert first != again.url.path == double.url.path and "Waiting for a worker" in again.text


def test_large_files_still_offer_their_columns(visitor, monkeypatch):
    monkeypatch.setattr(upload_reading, "MOST_INSPECTED_BYTES", 10)
    page = visitor.submit("/upload", FILES).text
    assert "These files are large" in page and 'name="group_by" value="gender"' in page


def test_only_the_key_that_sent_the_files_sees_their_rows(audited, visitor):
    address = visitor.submit("/upload", ODD).url.path
    assert Visitor(audited, audited.new_key()).get(address).status_code == 404


def test_an_upload_outlasts_its_sign_in_but_starts_nothing_without_a_new_one(service):
    def expire(ago):
        with service.backend.database.write() as session:
            session.execute(update(SignIn).values(expires_at=now() - ago))

    visitor = Visitor(service, service.key)
    expire(timedelta(minutes=1))
    asked = visitor.submit("/upload", FILES, model="late")
    assert "Your files and settings are kept" in asked.text
    assert visitor.submit(asked.url.params["next"], action="start", model="later").url.path == "/sign-in"
    assert service.get("/v1/audits")["data"] == []
    assert 'value="later"' in visitor.submit(asked.url, key=service.key).text
    expire(timedelta(hours=3))
    assert "what you sent was not saved" in visitor.submit("/upload", FILES).text


def test_files_are_parsed_in_another_process_under_a_limit(audited, visitor, monkeypatch):
    monkeypatch.setattr(upload_reading, "inspect_inputs", None)
    assert "Film 0" in visitor.submit("/upload", FILES).text
    monkeypatch.setattr(upload_reading, "MOST_MEMORY_BYTES", 2**28)
    review = visitor.submit("/upload", {"ratings": ("r.json", b"[" + b"{}," * 10**7 + b"{}]")})
    assert review.status_code == 200 and "took over 268,435,456 bytes of memory" in review.text
