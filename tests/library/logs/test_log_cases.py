"""Small logs that once gave a wrong click rate, window or verdict."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from recaudit import InputError, audit
from recaudit.render.text import render_text
from tests.support.reading import warnings_of

H = "user_id,request_id,item_id,position,clicked"
EVENTS = "user_id,request_id,item_id,event_type"
ARMS = {"column": "arm", "control": "A"}
POLICY = {"rules": [{"metric": "click_rate", "max_worsening": 0.1, "unsure": "skip", "optional": True}]}


@pytest.fixture
def audited(tmp_path):
    def run(text, items=None, read=None, **options):
        (path := tmp_path / "log.csv").write_text(text.replace(" / ", "\n"))
        return audit(impressions=path, items=items, options=options | {"read": {"impressions": read or {}}})

    return run


@pytest.mark.parametrize(
    ("text", "rate", "impressions"),
    [
        (" / ".join([H, *(f"u,1,i{n},{n},{int(n == 15)}" for n in range(1, 21))]), 0.05, 20),
        (f"{H} / u,1,a,1,0 / u,2,b,11,1", 0.5, 2),
        (f"{H} / u,1,a,1,1 / u,1,a,2,0", 0.5, 2),
        (f"{EVENTS} / u,1,a,impression / u,1,b,impression / u,1,b,click", 0.5, 2),
        ("user_id,item_id,event / u,a,view / u,a,click / u,a,view / u,a,click / u,b,view / v,a,view", 0.5, 4),
        ("request_id,item_id,event / 1,a,view / 1,b,view / 1,b,click / 1,b,click", 0.5, 2),
        ("user_id,request_id,items / u,1,N1-1 N2-0 / v,2,N1-0 N2-0", 0.25, 4),
        ("user_id,request_id,items / u,1,N1:1 N2:0 / v,2,N1:0 N2:0", 0.25, 4),
        (f"{H} / u,1,a,1,1 / u,1,b,2,", 0.5, 2),
        (f"{H} / u,1,a,1,0 / u,1,b,2,0", 0, 2),
        ("user_id,uuid,items,clicked / u,e1,a b,a / u,e1,a b,a / u,e2,a b,", 0.25, 4),
        ("user_id,event_id,items,clicked / u,e1,a b,a / u,e1,a b,a / u,e2,a b,", 0.25, 4),
        ("user_id,timestamp,item_id,clicked / ,5,a,1 / ,5,a,0 / u,5,a,0 / <unk>,5,a,0", 0.25, 4),
    ],
)
def test_every_logged_row_counts_once(audited, text, rate, impressions):
    report = audited(text)
    assert (report.metric("click_rate").value, report.data["impressions"]) == (rate, impressions)


def test_items_outside_the_catalogue_count_toward_the_rate(audited):
    text = f"{H} / u,1,a,1,1 / u,1,b,2,0 / u,1,x,3,0 / v,2,c,1,1 / v,2,y,2,0"
    assert audited(text, {"item_id": list("abc")}).metric("click_rate").value == pytest.approx(0.4)


def test_impressions_alone_give_no_rate_of_zero(audited):
    report = audited(
        "user_id,item_id,event / ,a,impression / u,a,click", where={"impressions": {"event": "impression"}}
    )
    assert report.data["impressions"] == 1 and "click_rate" not in {row.name for row in report.metrics}


@pytest.mark.parametrize(
    ("text", "words", "read", "rate"),
    [
        (f"{H} / NULL,1,a,1,1 / NULL,2,b,1,0", '{"user_id": ["NULL"]}', {"null_values": ["NULL"]}, 0.5),
        (
            "user_id,item_id,label / u,a,1 / u,b,0",
            '{"clicked": "label"}',
            {"columns": {"clicked": "label"}},
            0.5,
        ),
        (
            "user_id,item_id,views,clicked / u,a,1000,1 / u,b,9,0",
            "ignore",
            {"ignore": ["views"]},
            0.5,
        ),
        (
            f"{EVENTS} / u,1,a,impression / u,1,b,impression / u,1,b,view",
            "events",
            {"events": {"column": "event_type", "shown": ["impression"], "clicked": ["view"]}},
            0.5,
        ),
        (
            "user_id,article_id,article_ids_inview,article_ids_clicked / u,,1|2|3,2 / v,9,1|2|4,4",
            '{"list": "article_ids_inview", "clicked": "article_ids_clicked"}',
            {"columns": {"list": "article_ids_inview", "clicked": "article_ids_clicked"}},
            1 / 3,
        ),
    ],
)
def test_a_refusals_advice_gives_the_right_rate(audited, text, words, read, rate):
    with pytest.raises(InputError) as raised:
        audited(text)
    assert words in raised.value.message
    assert audited(text, read=read).metric("click_rate").value == pytest.approx(rate)


@pytest.mark.parametrize(
    ("column", "shown", "clicked"),
    [
        ("se_action", "view", "select"),
        ("event", "Product Viewed", "Product Clicked"),
        ("kind", "show", "tap"),
    ],
)
def test_events_in_other_words_are_asked_about(audited, column, shown, clicked):
    text = f"user_id,request_id,item_id,{column} / u,1,a,{shown} / u,1,b,{shown} / u,1,b,{clicked}"
    events = {"column": column, "shown": [shown], "clicked": [clicked]}
    with pytest.raises(InputError, match=re.escape(json.dumps(events))):
        audited(text)
    assert audited(text, read={"events": events}).metric("click_rate").value == 0.5


def event_log(keys, shown, clicked, clicks_come_last=False):
    """Sixty users see five items each, and click one."""
    rows = [(user, f"i{(user + place) % 30}", shown) for user in range(60) for place in range(5)]
    rows += [(user, f"i{user % 30}", clicked) for user in range(60)]
    log = pd.DataFrame(rows, columns=["user_id", "item_id", "what"]).eval("request_id = user_id")
    log = log if clicks_come_last else log.sort_values("user_id", kind="stable")
    return log[[*keys, "item_id", "what"]]


@pytest.mark.parametrize("keys", [["user_id"], ["request_id"]])
@pytest.mark.parametrize(("shown", "clicked"), [("anzeige", "klick"), ("imp", "clk"), (1, 2)])
def test_events_in_any_words_are_known_by_the_rows_that_they_repeat(keys, shown, clicked):
    log = event_log(keys, shown, clicked)
    events = {"column": "what", "shown": [str(shown)], "clicked": [str(clicked)]}
    with pytest.raises(InputError, match=re.escape(json.dumps(events))):
        audit(impressions=log)
    report = audit(impressions=log, options={"read": {"impressions": {"events": events}}})
    assert report.metric("click_rate").value == pytest.approx(0.2)


@pytest.mark.parametrize("shown", ["impression", "view"])
def test_plain_events_are_read_though_the_first_rows_hold_no_click(tmp_path, shown):
    log = event_log(["user_id"], shown, "click", clicks_come_last=True)
    log.to_csv(tmp_path / "log.csv", index=False)
    for source in (tmp_path / "log.csv", [log[:300], log[300:]]):
        assert audit(impressions=source).metric("click_rate").value == pytest.approx(0.2)


def test_a_log_of_only_clicks_names_the_column_that_says_so(audited):
    text = "user_id,item_id,goal / u,a,click / u,b,click"
    with pytest.raises(InputError, match=r"By 'goal', all are clicks.*ignore"):
        audited(text)
    assert audited(text, read={"ignore": ["goal"]}).data["impressions"] == 2


def test_advice_names_no_click_that_no_word_shows(audited):
    with pytest.raises(InputError, match=re.escape('"shown": ["…"], "clicked": ["…"]')):
        audited(f"{EVENTS} / u,1,a,anzeige / u,1,a,klick")


def test_a_list_that_is_shown_again_on_another_device_is_no_click():
    devices = [(0, "phone"), (1, "phone"), (2, "phone"), (3, "web")]
    rows = [(u, f"i{u + n}", time, device) for u in range(20) for time, device in devices for n in range(3)]
    log = pd.DataFrame(rows, columns=["user_id", "item_id", "timestamp", "device"])
    assert audit(impressions=log).data["impressions"] == 240


@pytest.mark.parametrize(("items", "rate"), [("a_1 b_0", 0.5), ("a#0 b#1", 0.5), ("a-1 b-1", 1)])
def test_an_ending_that_may_be_a_click_or_part_of_the_id_is_asked_about(audited, items, rate):
    text, as_clicks = f"user_id,items / u,{items} / v,{items}", {"list": "items", "clicked": "items"}
    with pytest.raises(InputError, match=re.escape(json.dumps(as_clicks))):
        audited(text)
    assert audited(text, read={"columns": as_clicks}).metric("click_rate").value == rate
    as_ids = audited(text, {"item_id": items.split()}, {"columns": {"clicked": None}})
    assert as_ids.metric("coverage").value == 1


@pytest.mark.parametrize("names", ["event_date,event_time", "day,time"])
def test_a_time_of_day_finds_its_date(audited, names):
    text = f"{names},item_id,clicked / 2026-03-01,10:00,a,1 / 2026-03-01,15:00,a,0"
    window = {"start": "2026-03-01T09:00", "end": "2026-03-01T11:00"}
    assert audited(text, window=window).metric("click_rate").value == 1


TOTALS = {"columns": {"impression_count": "impressions"}}


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("user_id,item_id,impressions,clicks / u,a,1000,30 / u,b,1000,10", "impressions"),
        (
            "item_id,position,times_shown,clicks / a,1,100,1 / a,2,50,1 / a,2,50,2",
            "times_shown",
        ),
        ("item_id,pv,clicks / a,150,4 / b,0,0 / c,50,", "pv"),
        ("item_id,counts,clicks / a,150,4 / c,50,0", "counts"),
        ("item_id,views,click_count / a,50,1", "views"),
        ("user_id,date,item_id,n,clicked / u,2026-03-01,a,49,0 / u,2026-03-01,a,1,1", "n"),
    ],
)
def test_totals_are_refused_until_their_count_is_named(audited, text, column):
    with pytest.raises(InputError, match=f'"impression_count": "{column}"'):
        audited(text)
    report = audited(text, read={"columns": {"impression_count": column}})
    assert report.metric("click_rate").value == pytest.approx(0.02)


@pytest.mark.parametrize("days", [[], ["2026-03-01", "2026-03-02"]])
def test_a_row_for_each_item_shows_totals_whatever_their_count_is_called(days):
    totals = pd.DataFrame({"item_id": range(30), "anzahl": range(30)})
    totals = pd.concat([totals.assign(date=day) for day in days] or [totals], ignore_index=True)
    with pytest.raises(InputError, match='"impression_count": "anzahl"'):
        audit(impressions=totals)
    read = {"impressions": {"columns": {"impression_count": "anzahl"}}}
    assert audit(impressions=totals, options={"read": read}).data["impressions"] == totals["anzahl"].sum()


@pytest.mark.parametrize(
    ("text", "advice", "read"),
    [
        ("item_id,clicks / a,30 / b,10 / c,0", '{"clicked": "clicks"}', {"columns": {"clicked": "clicks"}}),
        ("item_id,CTR / a,0.03 / b,0.01 / c,0", '["CTR"]', {"ignore": ["CTR"]}),
        ("item_id,click_rate / a,3% / b,1% / c,0%", '["click_rate"]', {"ignore": ["click_rate"]}),
        ("user_id,item_id,n_clicks / u,a,3 / u,b,1 / v,a,0", '["n_clicks"]', {"ignore": ["n_clicks"]}),
    ],
)
def test_totals_of_clicks_alone_are_not_taken_for_impressions(audited, text, advice, read):
    with pytest.raises(InputError, match=f"how often.*{re.escape(advice)}"):
        audited(text)
    assert audited(text, read=read).data["impressions"] == 3


def test_totals_give_the_figures_of_their_impressions(monkeypatch):
    monkeypatch.setenv("RECAUDIT_PARTITION_ROWS", "64")
    random = np.random.default_rng(0)
    totals = pd.DataFrame({"item_id": range(40), "impressions": random.integers(2, 9, 40), "clicks": 2})
    rows = totals.loc[totals.index.repeat(totals["impressions"]), ["item_id"]]
    rows = rows.assign(clicked=rows.groupby("item_id").cumcount() < 2).reset_index(drop=True)
    short, long = (
        audit(impressions=totals, options={"read": {"impressions": TOTALS}}),
        audit(impressions=rows),
    )
    assert {row.name: row.value for row in short.metrics} == pytest.approx(
        {row.name: row.value for row in long.metrics}
    )


@pytest.mark.parametrize(
    ("row", "cause"), [("a,2,3", "more clicks"), ("a,2.5,1", "whole number"), ("a,1e11,1", "over the limit")]
)
def test_impossible_totals_are_refused(audited, row, cause):
    with pytest.raises(InputError, match=cause):
        audited(f"item_id,impressions,clicks / {row}", read=TOTALS)


def test_the_limit_on_totals_holds_across_files(monkeypatch):
    monkeypatch.setenv("RECAUDIT_MAX_COUNTED_IMPRESSIONS", "100")
    part = pd.DataFrame({"item_id": ["a"], "impressions": 60})
    with pytest.raises(InputError, match="is 120, over the limit"):
        audit(impressions=[part, part], options={"read": {"impressions": TOTALS}})


@pytest.mark.parametrize(
    ("pattern", "marker"),
    [("", "_temporary/0/part-1.csv"), ("", "part-1.csv"), ("/*", "_started_7"), ("/*/*.csv", "_temporary/0")],
)
def test_only_the_days_of_a_window_must_be_finished(tmp_path, pattern, marker):
    for day in (1, 10, 12):
        (folder := tmp_path / f"date=2026-03-{day:02}").mkdir()
        (folder / "part-0.csv").write_text(
            f"timestamp,item_id,clicked\n2026-03-{day:02}T09:00,a,{int(day == 10)}"
        )
    (unfinished := tmp_path / "date=2026-03-01" / marker).parent.mkdir(parents=True, exist_ok=True)
    unfinished.touch()

    def rate(**window):
        report = audit(impressions=f"{tmp_path}{pattern}", options={"window": window})
        return report.metric("click_rate").value

    assert (rate(start="2026-03-10", end="2026-03-11"), rate(last="1d")) == (1, 0)
    with pytest.raises(InputError, match=r"being written|no _committed_|is empty|0 bytes"):
        rate(start="2026-03-01", end="2026-03-02")


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        (f"{EVENTS} / u,1,a,impression / u,1,b,impression / u,7,b,click", "clicks_unmatched"),
        ("user_id,items,clicked / u,a b,c / v,a b,a", "clicks_unmatched"),
        ("user_id,date,item_id,clicked / u,2026-03-01,a,1 / u,2026-03-01,a,0", "repeated_impressions"),
    ],
)
def test_a_rate_that_may_be_wrong_is_withheld(audited, text, doubt):
    row = audited(text).metric("click_rate")
    assert (row.value, row.doubt) == (None, doubt)


@pytest.mark.parametrize(
    ("text", "read", "rate"),
    [
        (f"{H} / u,1,a,1, / u,1,b,2,", {}, 0),
        (f"{H} / u,1,a,1,1 / u,1,b,2,0 / v,2,a,1, / v,2,b,2,", {}, 0.25),
        ("user_id,items,clicked / u,a b, / v,a b,", {}, 0),
        ("user_id,items,clicked / u,a b,0 1 / v,a b,", {}, 0.25),
        ("item_id,impressions,clicks / a,10, / b,10,", TOTALS, 0),
        (f"{EVENTS} / u,1,a,x", {"events": {"column": "event_type", "shown": ["x"], "clicked": ["y"]}}, 0),
    ],
)
def test_clicks_that_may_not_have_been_joined_in_give_no_rate_until_the_user_says(audited, text, read, rate):
    row = audited(text, read=read).metric("click_rate")
    assert (row.value, row.doubt) == (None, "clicks_unknown")
    assert audited(text, read=read, accept_doubts=["clicks_unknown"]).metric("click_rate").value == rate


def test_blank_clicks_outside_the_window_raise_no_doubt(audited):
    text = "timestamp,item_id,clicked / 2026-03-01,a,1 / 2026-03-01,b,0 / 2026-03-02,a, / 2026-03-02,b,"
    assert (
        audited(text, window={"start": "2026-03-01", "end": "2026-03-02"}).metric("click_rate").value == 0.5
    )


@pytest.mark.parametrize(
    ("names", "cells"),
    [("timestamp", "20260302150000"), ("ts", "2026030215"), ("date,time", "2026-03-02,15:00:00"),
     ("date,hour", "20260302,15"), ("ts", "46083.625"), ("date,time", "2026-03-02,1772463600")],
)  # fmt: skip
def test_a_time_is_read_as_it_was_meant(audited, names, cells):
    report = audited(f"user_id,item_id,{names} / u,a,{cells}", window={"last": "1h"})
    assert report.provenance["window"]["end"].startswith("2026-03-02T15:00:00")


@pytest.mark.parametrize("wrong", ["2036-03-01", "2026-06-01"])
def test_a_wrong_clock_does_not_move_the_window(audited, wrong):
    text = " / ".join(
        ["user_id,item_id,timestamp", *(f"u,a,2026-03-0{day}" for day in range(1, 10)), f"v,a,{wrong}"]
    )
    with pytest.raises(InputError, match='"end": "2026-03-10T00:00:00Z"'):
        audited(text, window={"last": "7d"})
    assert audited(text, window={"last": "7d", "end": "2026-03-10T00:00:00Z"}).data["impressions"] == 7


def arm(name, users, clickers):
    users = list(users)
    clicked = np.arange(len(users)) < clickers
    return pd.DataFrame({"user_id": users, "item_id": "a", "arm": name, "clicked": clicked})


def judged(*parts, **arms):
    return audit(impressions=pd.concat(parts), options={"experiment": ARMS | arms, "policy": POLICY})


def test_anonymous_traffic_counts_in_its_arm():
    report = judged(arm("A", range(400), 200), arm("B", range(400, 500), 50), arm("B", [None] * 300, 0))
    assert [report.metric("click_rate", {"arm": name}).value for name in "AB"] == [0.5, 0.125]
    assert report.verdict == "fail"


def test_arms_of_unplanned_sizes_are_not_compared():
    parts = arm("A", range(400), 120), arm("B", range(400, 650), 120)
    report = judged(*parts)
    assert report.verdict == report.rules[0].result == "inconclusive"
    assert "experiment.split" in report.rules[0].message and "higher" not in render_text(report)
    assert {change.status for change in report.experiment.changes} == {"incomparable"} and report.to_html()
    assert judged(*parts, split={"A": 60, "B": 40}).verdict == "pass"
    with pytest.raises(InputError, match="a share to each arm"):
        judged(*parts, split={"A": 60, "C": 40})


@pytest.mark.parametrize(("shared", "verdict"), [(900, "inconclusive"), (15, "fail")])
def test_arms_are_compared_on_the_users_who_are_in_one(shared, verdict):
    both = [arm(name, range(1000, 1000 + shared), shared // 2) for name in "AB"]
    parts = arm("A", range(100), 50), arm("B", range(100, 200), 20), *both
    report = judged(*parts)
    assert [report.metric("click_rate", {"arm": name}).value for name in "AB"] == [0.5, 0.2]
    assert (report.verdict, report.experiment.users_in_several_arms) == (verdict, shared)
    by_request = judged(*parts, unit="request")
    assert "arms_overlap" not in warnings_of(by_request)
    assert by_request.metric("click_rate", {"arm": "B"}).value == (20 + shared // 2) / (100 + shared)


def test_a_log_is_its_own_catalogue():
    wide, narrow = arm("A", range(40), 0).assign(item_id=list("abcd") * 10), arm("B", range(40, 80), 0)
    report = judged(wide, narrow)
    assert [report.metric("coverage", {"arm": name}).value for name in "AB"] == [1, 0.25]
    assert [report.metric("gini", {"arm": name}).value for name in "AB"] == [0, 1]
    assert not [row for row in report.metrics if row.name == "coverage" and not row.group]


def test_an_experiments_report_opens_with_its_arms():
    report = judged(arm("B", range(400), 80), arm("A", range(400, 800), 200))
    opening = report.to_html().partition('id="verdict"')[2].partition("</dl>")[0]
    assert re.search(r"50(\.0+)?% · 20(\.0+)?%.*A · B", opening) and "35" not in opening
    assert "0.350" not in render_text(report)


@pytest.mark.parametrize(("k", "verdict"), [(1, "inconclusive"), (2, "pass")])
def test_a_click_rate_that_an_older_release_cut_at_k_is_not_compared(k, verdict):
    rows = [(user, user, item, place, place) for user in range(300) for place, item in enumerate("ab")]
    log, options = pd.DataFrame(rows, columns=H.split(",")), {"k": k, "policy": POLICY}
    baseline = audit(impressions=log, options=options)
    del baseline.provenance["build"]
    assert audit(impressions=log, options=options, baseline=baseline).verdict == verdict


@pytest.mark.parametrize("last", [63, 64, 127, 128, 300])
def test_a_deep_position_keeps_its_place_and_its_click(last):
    log = pd.DataFrame({"request_id": 1, "user_id": 1, "position": range(last + 1)})
    log = log.assign(item_id=log["position"] + 1000, clicked=log["position"] == last)
    report = audit(impressions=log[::-1], options={"k": last + 1})
    assert report.metric("click_rate").value == pytest.approx(1 / (last + 1))
    assert list(report.table("users")["items"][0]) == list(log["item_id"].astype(str))
