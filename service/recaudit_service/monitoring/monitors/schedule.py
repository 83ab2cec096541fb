"""Cron expressions in a time zone."""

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

_zones = cache(available_timezones)


def _times(cron: str, after: datetime) -> CronSim:
    return CronSim(SHORTHANDS.get(cron, cron), after)


def next_run(cron: str, timezone: str, after: datetime) -> datetime:
    times = (time.astimezone(UTC) for time in _times(cron, after.astimezone(ZoneInfo(timezone))))
    # In the hour that comes twice when clocks go back, the first answer may lie in the past.
    return next(time for time in times if time > after)


@lru_cache(4096)
def default_period(cron: str) -> timedelta:
    """Twice the schedule's longest pause. A frequent schedule is taken to poll for a daily model."""
    pauses = (later - earlier for earlier, later in pairwise(islice(_times(cron, ANY_MONDAY), 200)))
    return max(SHORTEST_DEFAULT_PERIOD, 2 * max(pauses, default=timedelta()))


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
