"""Divides the reading into parts that any machine can take. They follow from the data, not the cores."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from recaudit.core.errors import InputError
from recaudit.inputs.formats.files import is_one_table
from recaudit.inputs.formats.sources import Source, Sources, is_spark_frame
from recaudit.inputs.role_table import ROLES
from recaudit.inputs.roles.impressions import LogSettings
from recaudit.inputs.window import DAY, Span, day_of, time_at, written
from recaudit.pipeline.engines.steps import Part, Partitions
from recaudit.pipeline.sizing import partition_rows
from recaudit.pipeline.splitting.ledger import Ledger
from recaudit.pipeline.splitting.step import Read

LOG, VECTORS = "impressions", "user_embeddings"
MOST_PARTS = 256
"""Of a role. Every partition reads from every part."""
ROWS_A_LABELLED_USER = 8
"""Checking a user's labels takes as long as so many ratings."""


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
            self.step.check_spellings(ledgers[role].absorb([found]))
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
        settings = LogSettings(self.step.grouped.names, None, None, "ratings" not in self.step.roles)
        if window := self.step.options.window:
            span = window.span(window.end or self._after_newest(sources))
            settings, sources = (
                replace(settings, span=span),
                [each for each in sources if span.needs(each.name)],
            )
        self.step = replace(self.step, log=settings)
        if sources and (first := self._glance(LOG, sources[0]).log):
            self.step = replace(self.step, log=replace(settings, context=first.context))
        return sources

    def _after_newest(self, sources: list[Source]) -> datetime:
        """Looks at the dated folders from the newest back, until some have rows."""
        days = [day_of(source.name) for source in sources]
        dated: list[datetime | None] = [*sorted({day for day in days if day}, reverse=True)]
        for newest in dated or [None]:
            late = [source for source, day in zip(sources, days, strict=True) if day in (None, newest)]
            found = self._look(replace(self.step, purpose="scan"), list(self._parts(LOG, late))).log
            if found and found.times:
                return time_at(found.times[1] + 1)
        # Read in earnest, they will say why they have no rows.
        return max(filter(None, days), default=time_at(0)) + DAY

    def _read_around(self, span: Span, sources: list[Source], ledger: Ledger) -> None:
        """Reads the period before the window if its clicks are wanted, and the days of stray rows."""
        near, left = (
            [each for each in sources if span.needs(each.name) == is_near] for is_near in (True, False)
        )
        has_profiles = (
            self.step.log.looks_back and ledger.layouts and ledger.layout.has >= {"user", "clicked"}
        )
        needed = span.doubled if has_profiles else span
        self._read({LOG: [source for source in left if needed.needs(source.name)]}, {LOG: ledger})
        if ledger.log and ledger.log.has_strays:
            # Folders are cut by local days, so the window reaches into their neighbours.
            left = [source for source in left if not needed.needs(source.name)]
            self._read({LOG: [source for source in left if needed.needs(source.name, DAY)]}, {LOG: ledger})
        times = ledger.log.times if ledger.log else ()
        if ledger.rows_kept or (near and not times):
            return
        if days := sorted(filter(None, (day_of(source.name) for source in sources))):
            held = f"Its folders are dated {days[0]:%Y-%m-%d} to {days[-1]:%Y-%m-%d}."
        else:
            held = f"Its rows run from {written(time_at(times[0]))} to {written(time_at(times[1]))}."
        raise InputError("empty_input", f"impressions has no rows in the window {span}. {held}")
