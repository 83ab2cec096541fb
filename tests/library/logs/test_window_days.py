"""A window that holds one bad day."""

from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest

from recaudit import audit
from recaudit.studies.shop import Shop

SHOP, FIRST, BAD_DAY = Shop(600), datetime(2026, 3, 1, tzinfo=UTC), 4
LOG = pd.concat([SHOP.day(FIRST + timedelta(day), is_broken=day == BAD_DAY) for day in range(7)])
RULE = {"metric": "miscalibration", "each": "*", "unsure": "skip"}


def window(last_day, bound, baseline=None, **options):
    usual = {
        "window": {"last": "3d", "end": FIRST + timedelta(last_day + 1)},
        "policy": {"rules": [RULE | bound]},
    }
    beside = {"items": SHOP.items(), "users": SHOP.users(), "ratings": SHOP.ratings()}
    options = usual | {"group_by": [["market", "age"]]} | options
    return audit(impressions=LOG, **beside, options=options, baseline=baseline)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"group_by": ["market"]}, {"split_by": "market", "group_by": ["age"]}])
def test_the_day_and_the_cause_stay_right_while_the_day_is_in_the_window(options, monkeypatch):
    monkeypatch.setenv("RECAUDIT_PARTITION_ROWS", "30000")
    bound = {"max_worsening": 0.05, "search": 2}
    clean = window(2, bound, **options)
    for last_day in (4, 6):
        cause = window(last_day, bound, clean, **options).causes[0]
        assert cause.group == cause.by_day[0].group == {"market": "SE", "age": "55+"}
        assert [day.day for day in cause.by_day[0].days if day.at_fault] == ["2026-03-05"]
        assert len(cause.by_day[0].days) == 3 and "on 2026-03-05" in cause.lines[0]
        assert cause.categories[0].name.lower() == "garden" and cause.categories[0].after > 0.3


def test_a_days_value_is_that_of_an_audit_of_the_day_and_needs_no_baseline():
    (by_day,) = window(6, {"max": 0.1}).causes[0].by_day
    alone = window(4, {"max": 1}, window={"last": "1d", "end": FIRST + timedelta(5)})
    assert by_day.days[0].value == pytest.approx(alone.metric("miscalibration", by_day.group).value)
    (of_cell,) = window(6, {"max": 0.1, "search": 2}, group_by=["market"]).causes[0].by_day
    assert of_cell.message == by_day.message
