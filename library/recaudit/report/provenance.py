"""The report's `provenance`."""

from typing import Any

from recaudit.core.records import Section

NOT_SIGNED_UP = "users_not_signed_up"
"""The code of a note that comparisons read."""


class InputDigest(Section):
    name: str
    sha256: str


class FileReading(Section, total=False):
    name: str
    format: str
    selected: str
    encoding: str
    header: bool
    separator: str | None
    layout: str
    columns: dict[str, str]
    unused: list[str]
    bias_columns: list[int]
    shape: list[int]
    rows: int


class RoleReading(Section):
    files: list[FileReading]
    rows: int
    rows_kept: int
    rows_dropped: dict[str, int]


class IdMatch(Section):
    side: str
    inputs: list[str]
    ids: list[int]
    matched: int


class Provenance(Section, total=False):
    """What it takes to get the same report again. `options` are the request's, with every default."""

    inputs: dict[str, list[InputDigest]]
    reading: dict[str, RoleReading]
    id_matches: list[IdMatch]
    options: dict[str, Any]
    window: dict[str, str]
    """The `start` and `end` that a log was read for."""
    serves_new_users: bool
    """Whether some users with no ratings have a list."""
    seed: int
    versions: dict[str, str]
    build: str
    """The release, and a hash of its source. Reports of 0.1.0 have none."""
