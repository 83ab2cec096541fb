"""Reads each role on its own, before any is compared with another."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, cast, get_args

import pandas as pd
import pyarrow as pa

from recaudit.core.errors import InputError
from recaudit.core.limits import check_limit
from recaudit.core.notes import ReportWarning
from recaudit.data.snapshot import WordVectors
from recaudit.inputs.columns.ids import Ids, as_index, row_numbers
from recaudit.inputs.formats.folders import is_named_for
from recaudit.inputs.formats.sources import Source, Sources
from recaudit.inputs.meaning.likeness import explained
from recaudit.inputs.options import InputOptions, ReadOptions
from recaudit.inputs.reading import Reading
from recaudit.inputs.role_table import ROLES, Kind, Role
from recaudit.inputs.roles.embeddings import Rows, read_biases, read_embeddings
from recaudit.inputs.roles.impressions import LogIds, read_log_ids
from recaudit.inputs.roles.interactions import Interactions, read_interactions
from recaudit.inputs.roles.items import read_items
from recaudit.inputs.roles.labels import Labels
from recaudit.inputs.roles.lists import Lists, read_lists
from recaudit.inputs.roles.row_ids import RowIds, read_id_list
from recaudit.inputs.roles.users import read_users
from recaudit.inputs.roles.words import read_word_vectors


class GroupColumns(NamedTuple):
    """The columns of `users` that the audit groups by, as they are or in bins."""

    plain: frozenset[str] = frozenset()
    binned: frozenset[str] = frozenset()


@dataclass
class Inputs:
    """A field for each role, under the role's name."""

    readings: dict[Role, Reading]
    row_ids: RowIds = field(default_factory=RowIds)
    users: Labels | None = None
    items: Labels | None = None
    item_embeddings: Rows | None = None
    user_embeddings: Rows | None = None
    item_biases: Rows | None = None
    recommendations: Lists | None = None
    impressions: LogIds | None = None
    ratings: Interactions | None = None
    holdout: Interactions | None = None
    word_vectors: WordVectors | None = None

    def users_in(self, role: Role) -> pa.Array:
        """The distinct users in the files of a role that has user ids."""
        listed = self.row_ids.given.get("user")
        match getattr(self, role, listed):
            case Ids() as ids:
                return ids.names
            case Labels() as labels:
                return labels.ids()
            case Rows() as rows:
                named = listed if rows.ids is None else rows.ids
                return row_numbers(0, len(rows.values)) if named is None else named.names
            case pairs:
                return cast(Interactions | Lists, pairs).users.names

    def has_ids(self) -> bool:
        """Whether any input names its users or items."""
        tables = (self.users, self.items, self.recommendations, self.impressions, self.row_ids.given)
        arrays = (self.item_embeddings, self.user_embeddings, self.item_biases)
        return (
            any(tables)
            or any(rows and rows.ids is not None for rows in arrays)
            or any(rows and not rows.is_matrix for rows in (self.ratings, self.holdout))
        )

    def accounts(self) -> dict[str, Any]:
        return {role: reading.account() for role, reading in self.readings.items()}

    def warnings(self) -> list[ReportWarning]:
        return [
            ReportWarning(code=code, message=message, count=count)
            for reading in self.readings.values()
            for (code, message), count in reading.warnings.items()
        ]


def new_readings(
    sources: Sources, options: InputOptions, scratch: Path, only_ids: bool = False
) -> dict[Role, Reading]:
    return {
        role: Reading(
            role,
            options.read.get(role, ReadOptions()),
            scratch,
            frozenset(sources),
            options.where.get(role, {}),
            only_ids,
        )
        for role in ROLES
        if role in sources
    }


@contextmanager
def read_inputs(
    sources: Sources, options: InputOptions, grouped: GroupColumns, only_ids: bool = False
) -> Iterator[Inputs]:
    """Small kinds go first, so that their faults show at once. Unpacked files last until the block ends."""
    with TemporaryDirectory(prefix="recaudit-") as scratch:
        read = Inputs(
            new_readings(sources, options, Path(scratch), only_ids), RowIds(by_number=options.row_number_ids)
        )
        for role in sorted(read.readings, key=lambda role: get_args(Kind).index(ROLES[role].kind)):
            with naming_wrong_role(reading := read.readings[role]):
                if reading.spec.kind == "ids":
                    read.row_ids.given[reading.side] = read_id_list(sources[role], reading)
                else:
                    setattr(read, role, _read_role(sources[role], reading, read.row_ids, options, grouped))
        check_holdout_is_its_own(read.readings)
        yield read


@contextmanager
def naming_wrong_role(reading: Reading) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise explained(error, reading.opened) from None
    finally:
        reading.opened = None


def check_holdout_is_its_own(readings: dict[Role, Reading]) -> None:
    """A folder's ratings.csv may be a holdout, but not if it is the ratings too."""
    ratings, holdout = (readings[role].files if role in readings else [] for role in ("ratings", "holdout"))
    rated = {(file["name"], file["rows"]) for file in ratings}
    for file in holdout:
        name, (folder, _, member) = file["name"], file["name"].partition("/")
        is_borrowed = folder and is_named_for("ratings", member) and not is_named_for("holdout", name)
        if (
            is_borrowed
            and {(name, file["rows"]), (member, file["rows"])} & rated
            and not readings["holdout"].where
        ):
            raise InputError(
                "missing_file",
                f"{folder} has no file for holdout, such as holdout.csv; {member!r} is the ratings.",
            )


def _read_role(
    sources: list[Source], reading: Reading, row_ids: RowIds, options: InputOptions, grouped: GroupColumns
) -> object:
    match reading.spec.kind:
        case "labels" if reading.side == "user":
            return _read_grouped_users(sources, reading, grouped)
        case "labels":
            return read_items(sources, reading, options.item_attributes)
        case "vectors":
            return read_embeddings(sources, reading, row_ids.given.get(reading.side))
        case "biases":
            return read_biases(sources, reading)
        case "lists":
            return read_lists(sources, reading, row_ids)
        case "log":
            return read_log_ids(sources, reading)
        case "words":
            return read_word_vectors(sources, reading)
        case "interactions":
            return read_interactions(sources, reading, row_ids, options.feedback)
    raise NotImplementedError(f"No reader of {reading.spec.kind}")


def _read_grouped_users(sources: list[Source], reading: Reading, grouped: GroupColumns) -> Labels:
    users = read_users(sources, reading, sorted(grouped.plain | grouped.binned), grouped.binned)
    for name in sorted(grouped.plain & set(users.single)):
        check_limit(
            "max_groups", len(users.single[name]["value"].unique()), f"The number of groups by {name}"
        )
    return users


def user_ids_in(sources: Sources, role: Role, options: InputOptions) -> pd.Index:
    """The distinct users in the files of one role, those in rows that an audit would drop included."""
    given = options.read.get(role, ReadOptions())
    only_ids = given.model_copy(update={"columns": {**given.columns, "timestamp": None}})
    wanted = {name: sources[name] for name in sources if name == role or ROLES[name].kind == "ids"}
    lenient = InputOptions(
        read={**options.read, role: only_ids}, feedback="explicit", row_number_ids=options.row_number_ids
    )
    with read_inputs(wanted, lenient, GroupColumns(), only_ids=True) as read:
        return as_index(read.users_in(role))
