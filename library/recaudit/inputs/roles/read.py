"""Reads each role on its own, before any is compared with another."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, cast, get_args

import pandas as pd
import pyarrow as pa

from recaudit.core.errors import InputError
from recaudit.core.notes import ReportWarning
from recaudit.data.probes import Probes
from recaudit.data.snapshot import WordVectors
from recaudit.inputs.columns.ids import Ids, as_index, row_numbers
from recaudit.inputs.formats.folders import is_named_for
from recaudit.inputs.formats.sources import Source, Sources
from recaudit.inputs.options import InputOptions, ReadOptions
from recaudit.inputs.reading import Reading
from recaudit.inputs.role_table import ROLES, Kind, Role
from recaudit.inputs.roles.batches import naming_wrong_role
from recaudit.inputs.roles.embeddings import Rows, read_biases, read_embeddings
from recaudit.inputs.roles.impressions import read_log_users
from recaudit.inputs.roles.interactions import Interactions, read_interactions
from recaudit.inputs.roles.items import read_items
from recaudit.inputs.roles.labels import Labels
from recaudit.inputs.roles.lists import Lists, read_lists
from recaudit.inputs.roles.probes import read_probes
from recaudit.inputs.roles.row_ids import RowIds, read_id_list
from recaudit.inputs.roles.users import read_users
from recaudit.inputs.roles.words import read_word_vectors


class GroupColumns(NamedTuple):
    """The columns that the audit groups by, as they are or in bins."""

    plain: frozenset[str] = frozenset()
    binned: frozenset[str] = frozenset()

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(sorted(self.plain | self.binned))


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
    impressions: Ids | None = None
    """Only its users: a log is never held whole."""
    ratings: Interactions | None = None
    holdout: Interactions | None = None
    word_vectors: WordVectors | None = None
    probes: Probes | None = None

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

    def accounts(self) -> dict[str, Any]:
        return {role: reading.account() for role, reading in self.readings.items()}

    def warnings(self) -> list[ReportWarning]:
        return [
            ReportWarning(code=code, message=message, count=count)
            for reading in self.readings.values()
            for (code, message), count in reading.warnings.items()
        ]


def new_readings(
    roles: Collection[str], options: InputOptions, scratch: Path, only_ids: bool = False
) -> dict[Role, Reading]:
    return {
        role: Reading(
            role,
            options.read.get(role, ReadOptions()),
            scratch,
            frozenset(roles),
            options.where.get(role, {}),
            only_ids,
            options.split_by,
        )
        for role in ROLES
        if role in roles
    }


@contextmanager
def read_inputs(
    sources: Sources, options: InputOptions, only_ids: bool = False, roles: frozenset[str] = frozenset()
) -> Iterator[Inputs]:
    """Reads each role whole, the small kinds first. Unpacked files last until the block ends.

    `roles` are those that came besides.
    """
    with TemporaryDirectory(prefix="recaudit-") as scratch:
        readings = new_readings(roles | set(sources), options, Path(scratch), only_ids)
        read = Inputs({role: readings[role] for role in sources}, RowIds(by_number=options.row_number_ids))
        for role in sorted(read.readings, key=lambda role: get_args(Kind).index(ROLES[role].kind)):
            with naming_wrong_role(reading := read.readings[role]):
                if reading.spec.kind == "ids":
                    read.row_ids.given[reading.side] = read_id_list(sources[role], reading)
                else:
                    setattr(read, role, _read_role(sources[role], reading, read.row_ids, options))
        yield read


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


def _read_role(sources: list[Source], reading: Reading, row_ids: RowIds, options: InputOptions) -> object:
    match reading.spec.kind:
        case "labels" if reading.side == "user":
            return read_users(sources, reading, (), ())
        case "labels":
            return read_items(sources, reading, options.item_attributes)
        case "vectors":
            return read_embeddings(sources, reading, row_ids.given.get(reading.side))
        case "biases":
            return read_biases(sources, reading)
        case "lists":
            return read_lists(sources, reading, row_ids)
        case "log":
            return read_log_users(sources, reading)
        case "probes":
            return read_probes(sources, reading)
        case "words":
            return read_word_vectors(sources, reading)
        case "interactions":
            return read_interactions(sources, reading, row_ids, options.feedback)
    raise NotImplementedError(f"No reader of {reading.spec.kind}")


def user_ids_in(sources: Sources, role: Role, options: InputOptions) -> pd.Index:
    """The distinct users in the files of one role, those in rows that an audit would drop included."""
    given = options.read.get(role, ReadOptions())
    only_ids = given.model_copy(update={"columns": {**given.columns, "timestamp": None}})
    wanted = {name: sources[name] for name in sources if name == role or ROLES[name].kind == "ids"}
    lenient = InputOptions(
        read={**options.read, role: only_ids}, feedback="explicit", row_number_ids=options.row_number_ids
    )
    with read_inputs(wanted, lenient, only_ids=True) as read:
        return as_index(read.users_in(role))
