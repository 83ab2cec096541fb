"""A span of time, and the files of a date-partitioned folder that it needs."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, TypeAdapter, model_validator

from recaudit.core.records import StrictModel
from recaudit_client.folders import HIDDEN

EPOCH, MICROSECOND, DAY = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1), timedelta(days=1)
A_DAY = DAY // MICROSECOND
UNITS = {"h": timedelta(hours=1), "d": DAY, "w": 7 * DAY}
# Only folders count, and only under these names: run_date=… or a dated file may hold any days' rows.
DATED_FOLDER = re.compile(
    r"(?i)/(?:(?:date|dt|ds|day|event_?date|log_?date)=(\d{4})-?(\d\d)-?(\d\d)"
    r"|year=(\d{4})/month=(\d\d?)/day=(\d\d?)|(\d{4})[-/](\d\d)[-/](\d\d))(?=/)"
)


def _in_utc(time: datetime) -> datetime:
    if not 1900 < time.year < 9000:
        raise ValueError("the year is out of range")
    return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)


Time = Annotated[datetime, AfterValidator(_in_utc)]


@dataclass(frozen=True)
class Span:
    start: datetime
    end: datetime

    def __str__(self) -> str:
        return f"{written(self.start)} to {written(self.end)}"

    @property
    def doubled(self) -> "Span":
        """With the equal period before it."""
        return Span(self.start - min(self.end - self.start, self.start - EPOCH.replace(year=1)), self.end)

    def needs(self, name: str, slack: timedelta = timedelta(0)) -> bool:
        day = day_of(name)
        return day is None or (day - slack < self.end and day + DAY + slack > self.start)


class Window(StrictModel):
    start: Time | None = None
    end: Time | None = Field(None, description="Excluded. With `last`, the default is `data_as_of`.")
    last: str | None = Field(None, pattern=r"^[1-9]\d{0,2}[hdw]$", examples=["7d"])

    @model_validator(mode="after")
    def _is_one_span(self) -> Self:
        if bool(self.last) == bool(self.start) or (self.start and not self.end):
            raise ValueError("give start and end, or last")
        if self.start and self.end and self.start >= self.end:
            raise ValueError("start must be before end")
        return self

    @property
    def length(self) -> timedelta | None:
        """Of a window that moves."""
        return int(self.last[:-1]) * UNITS[self.last[-1]] if self.last else None

    def span(self, default_end: datetime) -> Span:
        end = self.end or default_end
        return Span(self.start or end - (self.length or DAY), end)

    def needed_files(self, names: list[str], looks_back: bool) -> list[str]:
        """Less those of dated folders over a day outside it. With no end, it ends at the newest part."""
        parts = (name for name in names if not (name.endswith("/") or HIDDEN.search(name)))
        span = self.span(max(filter(None, (day_of(f"/{name}") for name in parts)), default=EPOCH))
        span = Span((span.doubled if looks_back else span).start, self.end or EPOCH.replace(year=9000))
        return [name for name in names if span.needs(f"/{name}", DAY)]


def in_zone(window: Any, zone: str) -> Any:
    """A window as a caller gave it, with this zone for the times that have none."""
    if not isinstance(window, dict) or zone == "UTC":
        return window
    ends = {
        end: TypeAdapter(datetime).validate_python(window[end]) for end in ("start", "end") if window.get(end)
    }
    return window | {end: time.replace(tzinfo=time.tzinfo or ZoneInfo(zone)) for end, time in ends.items()}


def day_of(name: str) -> datetime | None:
    """The day that a file's folders name."""
    if not (found := DATED_FOLDER.findall(name)):
        return None
    year, month, day = map(int, filter(None, found[-1]))
    try:
        return datetime(year, month, day, tzinfo=UTC) if 1900 < year < 9000 else None
    except ValueError:
        return None


def microseconds(time: datetime) -> int:
    return (time - EPOCH) // MICROSECOND


def time_at(count: int) -> datetime:
    return EPOCH + int(count) * MICROSECOND


def written(time: datetime) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ")
