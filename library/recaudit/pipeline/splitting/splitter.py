"""Divides the reading into parts that any machine can take. They follow from the data, not the cores."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path

from recaudit.core.errors import InputError
from recaudit.inputs.formats.files import is_one_table
from recaudit.inputs.formats.sources import Source, Sources, is_spark_frame
from recaudit.inputs.role_table import ROLES
from recaudit.inputs.roles.impressions import LogSettings
from recaudit.inputs.window import A_DAY, DAY, Span, day_of, time_at, written
from recaudit.pipeline.engines.steps import Part, Partitions
from recaudit.pipeline.sizing import partition_rows
from recaudit.pipeline.splitting.ledger import Ledger, LogFacts
from recaudit.pipeline.splitting.step import Read

LOG, VECTORS = "impressions", "user_embeddings"
MOST_PARTS = 256
"""Of a role. Every partition reads from every part."""
ROWS_A_LABELLED_USER = 8
"""Checking a user's labels takes as long as so many ratings."""
SHORTEST_GAP, STRAY_SHARE = 7 * DAY, 0.1


@dataclass
class Splitter:
    step: Read
    partitions: Partitions
    rows_in: Callable[[Source], int]

    def split(self, sources: Sources) -> dict[str, Ledger]:
        """Each role's ledger. The partitions hold its rows."""
        ledgers = {role: Ledger() for role in sources}
        now = dict(sources)
        # Vectors may have other ids than `user_ids` only if that names a matrix, which other roles show.
        later = {VECTORS: now.pop(VECTORS)} if VECTORS in now and "user" in self.step.row_ids.given else {}
        if LOG in sources:
            now[LOG] = self._plan_log(sources[LOG])
        self._read(now, ledgers)
        self._read(later, ledgers)
        if span := self.step.log.span:
            self._read_around(span, sources[LOG], ledgers[LOG])
        return ledgers

    def _read(self, sources: Sources, ledgers: dict[str, Ledger]) -> None:
        parts = [
            part for role in sources for part in self._parts(role, sources[role], ledgers[role].next_file)
        ]
        for role, found in self._answers(self.step, parts):
            self.step.check_size(ledgers[role].absorb([found]))
            self.step.row_ids.matrix_sides |= found.row_ids.matrix_sides

    def _answers(self, step: Read, parts: list[Part]) -> Iterator[tuple[str, Ledger]]:
        return self.partitions.read(step, parts) if parts else iter(())

    def _look(self, step: Read, parts: list[Part]) -> Ledger:
        return Ledger().absorb([found for _, found in self._answers(step, parts)])

    def _glance(self, role: str, source: Source) -> Ledger:
        return self._look(replace(self.step, purpose="glance"), [Part(role, [source], 0, 0, True)])

    def _parts(self, role: str, sources: list[Source], first_file: int = 0) -> Iterator[Part]:
        """Each has a partition's rows at least."""
        sizes, frames = list(map(self.rows_in, sources)), [is_spark_frame(source.data) for source in sources]
        if any(frames) and len(sources) > 1:
            message = f"{role} takes one Spark DataFrame. Join its parts with unionByName."
            raise InputError("invalid_input", message)
        if not (any(frames) or (len(sources) > 1 and self._are_independent(role, sources))):
            yield from [Part(role, sources, sum(sizes), first_file)] if sources else []
            return
        weight = ROWS_A_LABELLED_USER if ROLES[role].kind == "labels" else 1
        enough, first, rows = max(partition_rows() / weight, sum(sizes) / MOST_PARTS), 0, 0
        for last, size in enumerate(sizes, 1):
            if (rows := rows + size) >= enough or last == len(sources):
                yield Part(role, sources[first:last], rows, first_file + first, True)
                first, rows = last, 0

    def _are_independent(self, role: str, sources: list[Source]) -> bool:
        """Whether each is one table that can be read without the others."""
        options = self.step.options
        if not all(isinstance(source.data, Path) and is_one_table(source.data) for source in sources):
            return False
        if role != VECTORS:
            return not (ROLES[role].kind == "labels" and options.where.get(role))
        if "user" in self.step.row_ids.given or (role in options.read and options.read[role].padding_row):
            return False
        first = self._glance(role, sources[0])
        return bool(first.layouts) and not first.is_matrix

    def _plan_log(self, sources: list[Source]) -> list[Source]:
        """Settles the window, and how lists are told apart. Returns the files of the window's days."""
        options = self.step.options
        settings = LogSettings(
            self.step.grouped.names, None, None, "ratings" not in self.step.roles, options.timezone
        )
        if window := options.window:
            self.step = replace(self.step, log=settings)
            span = window.span(window.end or self._after_newest(sources, window.length or DAY))
            settings, sources = (
                replace(settings, span=span),
                [each for each in sources if span.needs(each.name)],
            )
        self.step = replace(self.step, log=settings)
        if sources and (first := self._glance(LOG, sources[0]).log):
            self.step = replace(self.step, log=replace(settings, context=first.context))
        return sources

    def _after_newest(self, sources: list[Source], length: timedelta) -> datetime:
        """Looks at the dated folders from the newest back, until two have rows or some lie near the last."""
        days = [day_of(source.name) for source in sources]
        dated = sorted({day for day in days if day}, reverse=True)
        scan = replace(self.step, purpose="scan", log=replace(self.step.log, counts_days=True))
        found, gap = LogFacts([]), max(length, SHORTEST_GAP)
        for number in range(max(len(dated), 1)):
            wanted = [*dated[number : number + 1], *([] if number else [None])]
            late = [source for source, day in zip(sources, days, strict=True) if day in wanted]
            had_rows = bool(found.times)
            found += self._look(scan, list(self._parts(LOG, late))).log or LogFacts([])
            stands_apart = number + 1 < len(dated) and dated[number] - dated[number + 1] > gap
            if had_rows or (found.times and not stands_apart):
                break
        if not found.times:
            # Read in earnest, they will say why they have no rows.
            return max(dated, default=time_at(0)) + DAY
        _refuse_stray_times(found.days, gap)
        return time_at(found.times[1] + 1)

    def _read_around(self, span: Span, sources: list[Source], ledger: Ledger) -> None:
        """Reads the period before the window if its clicks are wanted, and the days of stray rows."""
        near, left = (
            [each for each in sources if span.needs(each.name) == is_near] for is_near in (True, False)
        )
        while more := [source for source in left if self._may_hold_rows(source, span, ledger)]:
            self._read({LOG: more}, {LOG: ledger})
            read = set(map(id, more))
            left = [source for source in left if id(source) not in read]
        times = ledger.log.times if ledger.log else ()
        if ledger.rows_kept or (near and not times):
            return
        if days := sorted(filter(None, (day_of(source.name) for source in sources))):
            held = f"Its folders are dated {days[0]:%Y-%m-%d} to {days[-1]:%Y-%m-%d}."
        else:
            held = f"Its rows run from {written(time_at(times[0]))} to {written(time_at(times[1]))}."
        raise InputError("empty_input", f"impressions has no rows in the window {span}. {held}")

    def _may_hold_rows(self, source: Source, span: Span, ledger: Ledger) -> bool:
        """By what the folders that have been read show."""
        facts, settings, day = ledger.log or LogFacts([]), self.step.log, day_of(source.name)
        has_profiles = settings.looks_back and ledger.layouts and ledger.layout.has >= {"user", "clicked"}
        # Folders may be cut by local days, and a click may come after midnight.
        overlaps = facts.days_late or facts.days_early or facts.has_events or settings.zone != "UTC"
        if (span.doubled if has_profiles else span).needs(source.name, DAY * bool(overlaps)):
            return True
        return (facts.days_late if day and day > span.start else facts.days_early) > 1


def _refuse_stray_times(rows_by_day: dict[int, int], gap: timedelta) -> None:
    """One wrong clock would otherwise make its own rows the whole window."""
    days, rows, late = sorted(rows_by_day, reverse=True), sum(rows_by_day.values()), 0
    for day, before in pairwise(days):
        late += rows_by_day[day]
        if late > max(1, STRAY_SHARE * rows) and time_at(day * A_DAY) < datetime.now(UTC) + DAY:
            return
        if (day - before) * DAY > gap:
            end = written(time_at((before + 1) * A_DAY))
            window = json.dumps({"end": end})
            raise InputError(
                "stray_time",
                f"The newest rows of impressions ({late:,}) date from {time_at(day * A_DAY):%Y-%m-%d}, "
                f"long after the others, so a clock may be wrong. To end with the others, add {window} to "
                "options.window.",
            )
