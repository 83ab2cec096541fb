"""Searches one upload for some users. It runs in a child process, so it is given files and no store."""

import json
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import pandas as pd
from pyarrow import parquet
from pydantic import ValidationError

from recaudit.core.errors import InputError
from recaudit.inputs.formats.parts import tables_of
from recaudit.inputs.formats.sources import Source
from recaudit.inputs.formats.spellings import count_known
from recaudit.inputs.options import InputOptions, ReadOptions
from recaudit.inputs.reading import Reading
from recaudit.inputs.role_table import ROLES, Role
from recaudit.inputs.roles.read import user_ids_in
from recaudit_service.lifecycle.erasures import sightings
from recaudit_service.lifecycle.erasures.contents import Contents
from recaudit_service.lifecycle.erasures.ids import ErasedUsers, Meanings
from recaudit_service.lifecycle.erasures.receipt import Reason
from recaudit_service.lifecycle.erasures.sightings import Sighting

UNREADABLE = (InputError, FileNotFoundError, ValidationError)


@dataclass(frozen=True)
class Use:
    """One way in which a file has been used."""

    role: Role
    name: str
    options: str = "{}"
    id_files: tuple[tuple[Role, str, str], ...] = ()
    """The role, name and storage key of the files that name an array's rows and columns."""


@dataclass(frozen=True)
class Wanted:
    """The users, in a form that is cheap to send for each of thousands of files."""

    erasure_id: str
    ids_file: Path
    meanings: str = "{}"

    @property
    def users(self) -> ErasedUsers:
        return _users(self)


@lru_cache(maxsize=1)
def _users(wanted: Wanted) -> ErasedUsers:
    ids = json.loads(wanted.ids_file.read_bytes())
    return ErasedUsers(ids, wanted.erasure_id, Meanings.model_validate_json(wanted.meanings))


@dataclass(frozen=True)
class Upload:
    key: str
    uses: set[Use]
    paths: dict[str, Path]
    """Of this file and of its `id_files`, by storage key."""
    scratch: Path

    def sightings(self, wanted: Wanted) -> list[Sighting]:
        found = []
        for name, reading in self._readings():
            with suppress(*UNREADABLE):
                found += sightings.in_upload(name, self.paths[self.key], reading, wanted.users)
        return sightings.merged(found)

    def as_audits_read(self, wanted: Wanted, seen: list[Sighting]) -> tuple[Reason | None, set[int] | None]:
        """Finds the users that a file implies too, as an array's rows. Also gives the sightings of users."""
        readings = []
        for use in (use for use in self.uses if ROLES[use.role].has_user_ids):
            with suppress(*UNREADABLE):
                known = self._user_ids(use)
                readings.append((known.isin(wanted.users.ids).any(), sightings.holding_users(seen, known)))
        if not readings:
            return "unreadable", None
        of_users = {place for _, places in readings for place in places}
        return "holds_users" if any(holds for holds, _ in readings) else None, of_users

    def in_any_part(self, wanted: Wanted, understood: bool) -> Reason | None:
        readable = False
        for name, reading in self._readings() or [("", Reading("ratings", ReadOptions(), self.scratch))]:
            with suppress(*UNREADABLE):
                path = self.paths[self.key]
                if Contents(wanted.users, reading, path.stat().st_size, understood).hold_users(name, path):
                    return "holds_users"
                readable = True
        return None if readable else "unreadable"

    def has_known_columns(self) -> bool:
        for name, reading in self._readings():
            with suppress(*UNREADABLE):
                tables = tables_of([Source(name, self.paths[self.key])], reading)
                return all(count_known(table.names, reading.options) for table in tables)
        return False

    def _readings(self) -> list[tuple[str, Reading]]:
        ways = {}
        for use in self.uses:
            with suppress(ValidationError):
                options = InputOptions.model_validate_json(use.options).read.get(use.role, ReadOptions())
                reading = Reading(use.role, options, self.scratch, only_ids=True)
                ways[use.role, use.name, options.model_dump_json()] = use.name, reading
        return list(ways.values())

    def _user_ids(self, use: Use) -> pd.Index:
        sources: dict[Role, list[Source]] = {}
        for role, name, key in [(use.role, use.name, self.key), *use.id_files]:
            sources.setdefault(role, []).append(Source(name, self.paths[key]))
        return user_ids_in(sources, use.role, InputOptions.model_validate_json(use.options))


def sightings_in_output(path: Path, wanted: Wanted) -> list[Sighting]:
    return sightings.in_output(path, wanted.users)


def users_among(path: Path, seen: list[Sighting]) -> set[int]:
    """The sightings that mostly hold the users of an audit's table."""
    return sightings.holding_users(
        seen, pd.Index(parquet.read_table(path, columns=["user_id"])[0].to_pandas())
    )
