"""One simulated log, written as teams write theirs, gives the simulation's own numbers."""

import json
import re
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from recaudit import InputError, audit

ZONE, K, LENGTH = "Asia/Tokyo", 4, 6
START, END = (pd.Timestamp(f"2026-03-0{day}", tz=ZONE) for day in (3, 6))
OPTIONS = {
    "k": K,
    "timezone": ZONE,
    "window": {"start": "2026-03-03", "end": "2026-03-06"},
    "experiment": {"column": "arm", "control": "A"},
}
REQUEST = ["request_id", "user_id", "arm", "timestamp"]


def simulated(seed, requests=300):
    """Eight days of lists that are longer than `K`, and hold some items that the catalogue lacks."""
    random = np.random.default_rng(seed)
    users = random.integers(80, size=requests)
    seconds = np.sort(random.choice(8 * 24 * 60, requests, replace=False)) * 60
    heads = pd.DataFrame(
        {
            "request_id": np.arange(requests) + 1,
            "user_id": [f"u{user}" for user in users],
            "arm": np.where(users % 2, "B", "A"),
            "timestamp": pd.Timestamp("2026-03-01", tz=ZONE) + pd.to_timedelta(seconds, "s"),
        }
    )
    log = heads.loc[heads.index.repeat(LENGTH)].reset_index(drop=True)
    items = np.concatenate([random.choice(30, LENGTH, replace=False) for _ in users])
    return log.assign(
        item_id=[f"N{item}" for item in items],
        position=np.tile(np.arange(LENGTH) + 1, requests),
        clicked=(random.random(len(log)) < np.where(log.arm == "A", 0.2, 0.3)).astype(int),
    )


def by_request(log, **columns):
    rows = log.groupby(REQUEST, sort=False, dropna=False)
    return pd.DataFrame({name: rows.apply(make) for name, make in columns.items()}).reset_index()


def shown(rows):
    return "|".join(rows.item_id)


def chosen(rows):
    return "|".join(rows.item_id[rows.clicked == 1])


def events(log, words=("impression", "click"), **of_clicks):
    clicks = log[log.clicked == 1].assign(event_type=words[1], position=None)
    clicks = clicks.assign(timestamp=clicks.timestamp + pd.Timedelta(seconds=20), **of_clicks)
    both = pd.concat([log.assign(event_type=words[0]), clicks]).drop(columns="clicked")
    return both.sort_values("timestamp", kind="stable")


def twice(rows):
    return pd.concat([rows, rows.sample(frac=0.3, random_state=0)])


def nameless(log, word):
    return log.assign(user_id=log.user_id.where(log.request_id % 4 > 0, word))


def timed(form):
    return lambda log: log.assign(timestamp=log.timestamp.dt.strftime(form))


def objects(rows):
    return json.dumps([{"item_id": r.item_id, "is_order": bool(r.clicked)} for r in rows.itertuples()])


FORMS = {
    "a row an impression": lambda log: log.sample(frac=1, random_state=0),
    "no request ids": lambda log: log.drop(columns="request_id"),
    "positions from 0 in one arm": lambda log: log.assign(position=log.position - (log.arm == "B")),
    "a label": lambda log: log.rename(columns={"clicked": "label"}),
    "a row a request": lambda log: by_request(log, items=shown, clicked=chosen),
    "clicks within the list": lambda log: by_request(
        log, impressions=lambda rows: " ".join(rows.item_id + "-" + rows.clicked.astype(str))
    ),
    "objects": lambda log: by_request(log, items=objects),
    "the page's own item beside the list": lambda log: by_request(
        log, article_id=lambda rows: "N1", article_ids_inview=shown, article_ids_clicked=chosen
    ),
    "events": events,
    "events with no request": lambda log: events(log, request_id=None),
    "events with other names": lambda log: events(log, ("view", "tap")),
    "lists and events": lambda log: pd.concat(
        [
            by_request(log, items=shown).assign(event_type="ranking"),
            events(log).query("event_type == 'click'"),
        ]
    ).drop(columns="position"),
    "redelivered rows": twice,
    "redelivered events": lambda log: twice(events(log)),
    "rows redelivered a second later": lambda log: (
        pd.concat([log, log[::3].assign(timestamp=log.timestamp + pd.Timedelta(seconds=1))])
        .drop(columns="request_id")
        .reset_index(names="event_id")
    ),
    "redelivered lists": lambda log: twice(by_request(log, items=shown, clicked=chosen)).rename(
        columns={"request_id": "event_id"}
    ),
    "blank users": lambda log: nameless(log, None),
    "blank users in events": lambda log: events(nameless(log, None)),
    "NULL users": lambda log: nameless(log, "NULL"),
    "local times": timed("%Y-%m-%d %H:%M:%S"),
    "digits": timed("%Y%m%d%H%M%S"),
    "UTC": lambda log: log.assign(
        timestamp=log.timestamp.dt.tz_convert("UTC").dt.strftime("%Y-%m-%dT%H:%MZ")
    ),
    "seconds and milliseconds": lambda log: log.assign(
        timestamp=log.timestamp.dt.as_unit("s").astype("int64") * np.where(log.request_id % 2, 1, 1000)
    ),
    "date and time": lambda log: log.assign(
        date=log.timestamp.dt.strftime("%Y-%m-%d"), time=log.timestamp.dt.strftime("%I:%M:%S %p")
    ).drop(columns="timestamp"),
}


def following_advice(options, **inputs):
    """The audit, after doing what a refusal says first."""
    try:
        return audit(**inputs, options=options)
    except InputError as error:
        name, start = re.search(r"(?i)set options.read.impressions.(\w+) to (.*)", error.message).groups()
        value = json.JSONDecoder().raw_decode(start)[0]
        return audit(**inputs, options=options | {"read": {"impressions": {name: value}}})


def check(source, log, options=OPTIONS):
    items = pd.DataFrame({"item_id": [f"N{item}" for item in range(26)]})
    report = following_advice(options, impressions=source, items=items)
    inside = log[(log.timestamp >= START) & (log.timestamp < END)]
    assert report.data["impressions"] == len(inside)
    for arm, rows in inside.groupby("arm"):
        assert report.metric("click_rate", {"arm": arm}).value == pytest.approx(rows.clicked.mean())
    listed = inside[(inside.position <= K) & inside.item_id.isin(items.item_id)].item_id.value_counts()
    assert report.table("items").set_index("item_id").list_count.reindex(listed.index).tolist() == [*listed]


@pytest.mark.parametrize(("seed", "form"), list(enumerate(FORMS)))
def test_every_form_gives_the_simulations_numbers(tmp_path, monkeypatch, seed, form):
    log = simulated(seed)
    FORMS[form](log).to_csv(tmp_path / "log.csv", index=False)
    if seed % 2 == 0:
        monkeypatch.setenv("RECAUDIT_PARTITION_ROWS", "1000")
    check(tmp_path / "log.csv", log)


@pytest.mark.parametrize("form", ["a row an impression", "events"])
def test_late_rows_in_later_folders_are_read(tmp_path, form):
    rows = FORMS[form](log := simulated(0))
    delay = pd.to_timedelta(np.where(rows.request_id % 5 == 0, 3, 0), "D")
    for day, own in rows.groupby((rows.timestamp + delay).dt.strftime("%Y-%m-%d").to_numpy()):
        (tmp_path / f"date={day}").mkdir()
        own.to_parquet(tmp_path / f"date={day}" / "part-0.parquet")
    check(tmp_path, log)


def test_a_files_name_can_be_the_arm(tmp_path):
    for arm, rows in (log := simulated(1)).groupby("arm"):
        rows.drop(columns="arm").to_csv(tmp_path / f"{arm}.csv.gz", index=False)
    check(tmp_path, log, OPTIONS | {"read": {"impressions": {"file_column": "arm"}}})


def test_clicks_may_come_in_a_file_of_their_own(tmp_path):
    rows = events(log := simulated(2))
    rows[rows.event_type == "impression"].drop(columns="event_type").to_parquet(tmp_path / "shown.parquet")
    clicks = rows.loc[rows.event_type == "click", ["user_id", "item_id", "timestamp"]]
    clicks.to_csv(tmp_path / "clicks.csv", index=False)
    check(tmp_path, log, OPTIONS | {"read": {"impressions": {"file_column": "event"}}})


def test_a_window_of_local_days_is_stored_in_utc():
    report = audit(impressions=simulated(0), options=OPTIONS)
    start = pd.Timestamp(report.provenance["window"]["start"])
    assert start.astimezone(ZoneInfo(ZONE)) == START and start.hour == 15
