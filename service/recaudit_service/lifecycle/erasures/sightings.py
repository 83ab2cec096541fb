"""Finds what else an erased id is the name of. A user may be called `mobile`, or share an id with an item.

A sighting is a column in which an id stands. It holds users if its other values are mostly users' ids too.
If not, the id is a label or an item there, and must stay.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from pyarrow import parquet

from recaudit.inputs.formats.parts import tables_of
from recaudit.inputs.formats.sources import Source
from recaudit.inputs.formats.spellings import KNOWN, count_known, plain, spellings_of
from recaudit.inputs.formats.table import Table
from recaudit.inputs.formats.text import Values, as_labels, decoded
from recaudit.inputs.reading import Reading
from recaudit.report.outputs import LIST_COLUMNS
from recaudit_service.lifecycle.erasures.contents import column_holds, leaves_of, table_batches
from recaudit_service.lifecycle.erasures.ids import (
    ErasedUsers,
    Meanings,
    column_key,
    is_remark,
    is_short,
    names_users,
)
from recaudit_service.lifecycle.erasures.wording import Wording, is_plain_word

Kind = Literal["items", "labels", "wording", "prose"]
HEADER = "(header)"
BATCH_ROWS = 2**20
SAMPLED = 500
SHARED_ROWS = 5
"""A value on this many rows looks like a label."""
FEW_NUMBERS = 20
_DESCRIPTION = re.compile(r".*(text|description|summary)s?")
_ENTRY = re.compile(r"""[^|,;\[\]"']+""")
_SHORT_LABEL = re.compile(r"[^\s@/]+( [^\s@/]+)?")
_NAMELESS = re.compile(r"|ids?|column\d+|unnamed\d*|indexlevel\d|header")
_ITEM_OUTPUTS = ("item_id", "blockers", *LIST_COLUMNS)
_PEOPLE = spellings_of("provider", "authors", "artists")


@dataclass
class Sighting:
    column: str
    kind: Kind
    ids: set[str]
    others: set[str] = field(default_factory=set)
    """A sample of the column's other values."""
    is_shared: bool = False
    """Whether it labels several users."""

    def holds_users(self, known: pd.Index) -> bool:
        if not self.others:
            return not self.is_shared and not all(map(is_short, self.ids))
        share = pd.Index(list(self.others)).isin(known).mean()
        if share < 0.5 or not all(re.fullmatch(r"[0-9]{1,8}", value) for value in self.others):
            return bool(share >= 0.5)
        # Where users are numbered 1, 2, 3 and so on, every age and count is some user's id.
        ids = pd.to_numeric(known[known.str.fullmatch(r"[0-9]{1,18}")]).to_numpy()
        values = np.array(
            [int(value) for value in {*self.others, *self.ids} if re.fullmatch(r"[0-9]{1,18}", value)]
        )
        among = np.count_nonzero((ids >= values.min()) & (ids <= values.max()))
        is_no_chance = among < 0.1 * (np.ptp(values) + 1)
        spans_them = len(values) >= FEW_NUMBERS and share >= 0.9 and among >= 0.8 * len(ids)
        return bool(is_no_chance or spans_them)


def merged(sightings: Iterable[Sighting]) -> list[Sighting]:
    """One for each name of a column, and kind."""
    found: dict[tuple[str, Kind], Sighting] = {}
    for each in sightings:
        first = found.setdefault((column_key(each.column), each.kind), each)
        first.ids |= each.ids
        first.others |= each.others if len(first.others) < SAMPLED else set()
        first.is_shared |= each.is_shared
    return list(found.values())


def holding_users(sightings: list[Sighting], known: pd.Index) -> set[int]:
    """The places of the labels that are users."""
    return {n for n, each in enumerate(sightings) if each.kind == "labels" and each.holds_users(known)}


def meanings_of(sightings: list[Sighting], of_users: set[int], users: ErasedUsers) -> Meanings:
    spared = [each for n, each in enumerate(sightings) if each.kind != "prose" and n not in of_users]
    spared = [each for each in spared if each.ids & set(users.distinct.ids)]
    other_names = {one for each in spared for one in each.ids}

    def named(chosen: Iterable[Sighting]) -> list[str]:
        keys = {column_key(each.column) for each in chosen if not users.distinct.finds(each.column)}
        return sorted(key for key in keys if not _NAMELESS.fullmatch(key))

    return Meanings(
        other_names=[place for place, one in enumerate(users.ids) if one in other_names],
        user_columns=named(sightings[n] for n in of_users),
        prose_columns=named(each for each in sightings if each.kind == "prose" and each.ids & other_names),
        spared_columns=sorted({users.hidden(each.column.rpartition(":")[2])[:80] for each in spared}),
    )


def in_upload(name: str, path: Path, reading: Reading, users: ErasedUsers) -> list[Sighting]:
    return merged(
        each for table in tables_of([Source(name, path)], reading) for each in _in_table(table, users)
    )


def in_output(path: Path, users: ErasedUsers) -> list[Sighting]:
    """Of an audit's table of users or of items."""
    with parquet.ParquetFile(path) as file:
        worded = [each.name for each in file.schema_arrow if "string" in str(each.type)]
        wording = Wording(is_catalogue="user_id" not in worded)
        worded.sort(key=lambda name: not wording.names_items(column_key(name)))
        return merged(
            sighting
            for batch in file.iter_batches(BATCH_ROWS, columns=worded)
            for name, values in zip(worded, batch.columns, strict=True)
            if not names_users(name)
            for sighting in _in_column(
                name, values, users, wording, name in _ITEM_OUTPUTS, "user_id" in worded
            )
        )


def _in_table(table: Table, users: ErasedUsers) -> Iterator[Sighting]:
    spec, told = table.reading.spec, {plain(name or ""): ours for ours, name in table.told.items()}
    if table.is_array and len(table.names) > 1:
        return
    if count_known(table.names, table.reading.options):
        names = [name for name in table.names if name in users.ids or plain(name) in KNOWN]
        if ids := set(users.distinct.matches("\n".join(names))):
            yield Sighting(HEADER, "labels", ids, set(table.names[:SAMPLED]) - ids, is_shared=True)
    keys = [column_key(name) for name in table.names]
    columns = [
        n
        for n, key in enumerate(keys)
        if n not in table.hidden and not names_users(table.names[n]) and told.get(key) != "user_id"
        # Only the ids of embeddings are worth reading.
        if spec.kind not in ("vectors", "words") or n < 2 or key in KNOWN or key in told
    ]
    has_items = bool(spellings_of("item_id") & set(keys)) and not any(map(names_users, table.names))
    wording = Wording(
        is_catalogue=table.reading.role == "items" or (has_items and "user_id" not in table.told)
    )
    columns.sort(key=lambda n: not wording.names_items(told.get(keys[n], keys[n])))
    for arrays in table_batches(table, columns):
        for n, values in zip(columns, arrays, strict=True):
            is_nameless = bool(_NAMELESS.fullmatch(keys[n]))
            of_items = keys[n] in spellings_of("item_id", "list") or told.get(keys[n]) in ("item_id", "list")
            of_items |= keys[n] == "id" and not spec.has_user_ids
            # A number says little by itself.
            may_count = spec.kind in ("labels", "log") and not is_nameless
            numbers = may_count and (keys[n] not in KNOWN or keys[n] in _PEOPLE)
            labels_users = table.reading.role in ("users", "impressions")
            yield from _in_column(
                table.names[n], values, users, wording, of_items, labels_users, numbers, told.get(keys[n])
            )


def _in_column(
    name: str,
    values: Values,
    users: ErasedUsers,
    wording: Wording,
    of_items: bool,
    labels_users: bool,
    numbers: bool = True,
    read_as: str | None = None,
) -> Iterator[Sighting]:
    finder = users.every if numbers and not of_items else users.distinct
    if not column_holds(values, finder):
        return
    counts: dict[str, int] = {}
    for leaf in leaves_of(decoded(values)):
        counted = pc.value_counts(leaf)
        for cell, count in zip(
            as_labels(counted.field(0)).to_pylist(), counted.field(1).to_pylist(), strict=True
        ):
            counts[cell or ""] = counts.get(cell or "", 0) + count
    erased, key = set(finder.ids), column_key(name)
    labels, others = Sighting(name, "items" if of_items else "labels", set()), []
    in_text: set[str] = set()
    for cell, count in counts.items():
        entries = {cell, *map(str.strip, _ENTRY.findall(cell))} if len(cell.split()) <= 2 else {cell}
        found = (entries & erased) | set(users.distinct.matches(cell))
        if not found:
            others += [cell] if cell else []
        elif of_items or (
            not (is_remark(key) or _DESCRIPTION.fullmatch(key))
            and (found <= entries or (count >= SHARED_ROWS and _SHORT_LABEL.fullmatch(cell)))
        ):
            labels.ids |= found
            labels.is_shared |= labels_users and count >= SHARED_ROWS
        else:
            in_text |= found
    if words := wording.own_words(read_as or key, counts, in_text):
        yield Sighting(name, "wording", words)
    # A title may hold its item's id, as "Film B00X" does.
    if mentions := {one for one in in_text - words if is_plain_word(one) or key not in spellings_of("title")}:
        yield Sighting(name, "prose", mentions)
    if labels.ids:
        sample = others[:: len(others) // SAMPLED + 1]
        labels.others = (
            {entry.strip() for cell in sample for entry in _ENTRY.findall(cell)[:20]} - erased - {""}
        )
        yield labels
