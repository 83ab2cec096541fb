"""Reads each role on its own, before any is compared with another."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from recaudit.core.limits import check_limit
from recaudit.data.snapshot import WordVectors
from recaudit.inputs.formats.sources import Sources
from recaudit.inputs.options import ROLES, ReadOptions, Role
from recaudit.inputs.reading import Reading
from recaudit.inputs.roles.embeddings import Rows, read_biases, read_embeddings
from recaudit.inputs.roles.interactions import Interactions, read_interactions
from recaudit.inputs.roles.labels import Labels, read_items, read_users
from recaudit.inputs.roles.lists import Lists, read_lists
from recaudit.inputs.roles.row_ids import RowIds, read_id_list
from recaudit.inputs.roles.words import read_word_vectors
from recaudit.pipeline.options import Options
from recaudit.report.schema import ReportWarning

ID_ROLES: tuple[Role, ...] = ("user_ids", "item_ids")
EMBEDDING_ROLES: tuple[Role, ...] = ("item_embeddings", "user_embeddings")
INTERACTION_ROLES: tuple[Role, ...] = ("holdout", "ratings")


@dataclass
class Inputs:
    readings: dict[Role, Reading]
    row_ids: RowIds = field(default_factory=RowIds)
    users: Labels | None = None
    items: Labels | None = None
    item_embeddings: Rows | None = None
    user_embeddings: Rows | None = None
    item_biases: Rows | None = None
    recommendations: Lists | None = None
    ratings: Interactions | None = None
    holdout: Interactions | None = None
    word_vectors: WordVectors | None = None

    def has_ids(self) -> bool:
        """Whether any input names its users or items."""
        tables = (self.users, self.items, self.recommendations, self.row_ids.given)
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


@contextmanager
def read_inputs(sources: Sources, options: Options) -> Iterator[Inputs]:
    """Small inputs go first, so that their faults show at once. Unpacked files last until the block ends."""
    with TemporaryDirectory(prefix="recaudit-") as scratch:
        readings = {
            role: Reading(role, options.read.get(role, ReadOptions()), Path(scratch))
            for role in ROLES
            if role in sources
        }
        read = Inputs(readings)
        if "users" in sources:
            read.users = _read_grouped_users(sources, readings["users"], options)
        if "items" in sources:
            read.items = read_items(sources["items"], readings["items"], options.item_attributes)
        for role in ID_ROLES:
            if role in sources:
                read.row_ids.given[readings[role].side] = read_id_list(sources[role], readings[role])
        for role in EMBEDDING_ROLES:
            if role in sources:
                listed = read.row_ids.given.get(readings[role].side)
                setattr(read, role, read_embeddings(sources[role], readings[role], listed))
        if "item_biases" in sources:
            read.item_biases = read_biases(sources["item_biases"], readings["item_biases"])
        if "recommendations" in sources:
            read.recommendations = read_lists(sources["recommendations"], readings["recommendations"])
        if "word_vectors" in sources:
            read.word_vectors = read_word_vectors(sources["word_vectors"], readings["word_vectors"])
        for role in INTERACTION_ROLES:
            if role in sources:
                setattr(
                    read,
                    role,
                    read_interactions(sources[role], readings[role], read.row_ids, options.feedback),
                )
        yield read


def _read_grouped_users(sources: Sources, reading: Reading, options: Options) -> Labels:
    parts = [part for entry in options.group_by for part in (entry if isinstance(entry, list) else [entry])]
    plain = {part for part in parts if isinstance(part, str)}
    binned = {part.column for part in parts if not isinstance(part, str)}
    users = read_users(sources["users"], reading, sorted(plain | binned), binned)
    for name in sorted(plain & set(users.single)):
        check_limit(
            "max_groups", len(users.single[name]["value"].unique()), f"The number of groups by {name}"
        )
    return users
