"""Cron expressions in a time zone."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache
from itertools import islice, pairwise
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator

from recaudit_service.platform.fields import Text

SHORTHANDS = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}
SHORTEST_DEFAULT_PERIOD = timedelta(days=2)
ANY_MONDAY = datetime(2024, 1, 1, tzinfo=UTC)
SECOND = timedelta(seconds=1)
DAYS_LOOKED_AT = 400

_zones = cache(available_timezones)


def _times(cron: str, after: datetime) -> CronSim:
    return CronSim(SHORTHANDS.get(cron, cron), after)


def next_run(cron: str, timezone: str, after: datetime) -> datetime:
    times = (time.astimezone(UTC) for time in _times(cron, after.astimezone(ZoneInfo(timezone))))
    # In the hour that comes twice when clocks go back, the first answer may lie in the past.
    return next(time for time in times if time > after)


def upcoming(cron: str, timezone: str, first: datetime, count: int) -> list[datetime]:
    times = [first]
    with suppress(StopIteration):
        while len(times) < count:
            times.append(next_run(cron, timezone, times[-1]))
    return times


def day_note(cron: str) -> str | None:
    """A warning for the schedule that people most often misread."""
    _, _, day, _, weekday = SHORTHANDS.get(cron, cron).split()
    if day.startswith("*") or weekday.startswith("*"):
        return None
    return (
        f"It runs when the day of the month is {day} or the weekday is {weekday}, not only when both hold. "
        "For a month's first Monday, write * as the day and 1#1 as the weekday."
    )


@lru_cache(4096)
def default_period(cron: str) -> timedelta:
    """Twice the schedule's longest pause. A frequent schedule is taken to poll for a daily model."""
    # Every day that it runs on has the same times, so days and times are looked at apart.
    minute, hour, *days = SHORTHANDS.get(cron, cron).split()
    dates = islice(CronSim(" ".join(["0", "0", *days]), ANY_MONDAY), DAYS_LOOKED_AT)
    between_days = max((later - earlier for earlier, later in pairwise(dates)), default=timedelta())
    daily = f"{minute} {hour} * * *"
    first = next(CronSim(daily, ANY_MONDAY - SECOND))
    last = next(CronSim(daily, ANY_MONDAY + timedelta(days=1), reverse=True))
    return max(SHORTEST_DEFAULT_PERIOD, 2 * (between_days - (last - first)))


def _check_cron(cron: str) -> str:
    # Tools disagree on whether a sixth field is seconds or years.
    if cron not in SHORTHANDS and len(cron.split()) != 5:
        raise ValueError(
            f"expected five fields (minute hour day month weekday) or one of {', '.join(SHORTHANDS)}"
        )
    try:
        next(_times(cron, ANY_MONDAY))
    except CronSimError as error:
        raise ValueError(str(error)) from None
    except StopIteration:
        raise ValueError("this schedule never comes round") from None
    return cron


def _check_zone(name: str) -> str:
    if name not in _zones():
        raise ValueError("expected an IANA time zone, such as Europe/Stockholm")
    return name


Cron = Annotated[Text, AfterValidator(_check_cron)]
Zone = Annotated[Text, AfterValidator(_check_zone)]
