"""The labels that lists carry: their segment, their arm, and any column of a log that is grouped by."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from recaudit.core.arrays import Ints
from recaudit.core.errors import InputError
from recaudit.core.limits import check_limit
from recaudit.core.notes import Notes
from recaudit.core.sums import add
from recaudit.inputs.columns.ids import positions
from recaudit.inputs.formats.spellings import plain
from recaudit.inputs.formats.text import TEXT, as_labels
from recaudit.inputs.reading import Reading, quoted
from recaudit.inputs.roles.labels import Spellings, folded
from recaudit.pipeline.options import Options
from recaudit.pipeline.splitting.ledger import Ledger
from recaudit.pipeline.splitting.packing import LABEL
from recaudit.stats.groups import column_labels
from recaudit.stats.options import Binned

NAMING_ROLES = ("users", "recommendations", "impressions")
"""Other roles follow the segments that these name."""
UNKNOWN = -1


@dataclass(frozen=True)
class ListLabel:
    key: str
    names: list[str | None]
    """In order, with the blank last."""
    values: pa.Array
    """Folded."""
    numbers: Ints
    """Of each value's name."""
    is_of_users: bool
    """Whether a list has the label of its user, and not one of its own."""

    @property
    def blank(self) -> int:
        return len(self.names) - 1

    def numbers_of(self, values: pa.Array) -> Ints:
        """`UNKNOWN` for a value that is no label."""
        coded = values if pa.types.is_dictionary(values.type) else values.dictionary_encode()
        known = np.append(self.numbers, UNKNOWN)[positions(folded(coded.dictionary.cast(TEXT)), self.values)]
        return np.asarray(
            np.append(known, self.blank).astype(np.int32)[coded.indices.fill_null(-1).to_numpy()]
        )

    def of_rows(self, parts: list[pa.Table]) -> Ints:
        """The rows of a part that lacks the column are blank."""
        name, numbers = LABEL + self.key, list[Ints]([np.zeros(0, np.int32)])
        for part in parts:
            has_column = name in part.column_names
            numbers += (
                map(self.numbers_of, part[name].chunks) if has_column else [np.full(len(part), self.blank)]
            )
        return np.concatenate(numbers)

    def of_users(self, users: pd.DataFrame) -> Ints:
        numbers = self.numbers_of(pa.chunked_array(pa.array(users[self.key], TEXT)).combine_chunks())
        return np.where(numbers == UNKNOWN, self.blank, numbers)


def pooled_spellings(ledgers: dict[str, Ledger], readings: dict[str, Reading]) -> dict[str, Spellings]:
    """A label has one spelling in all the roles that name it."""
    spellings, first_readings = dict[str, Spellings](), dict[str, Reading]()
    for role in (role for role in NAMING_ROLES if role in ledgers):
        spellings = add(spellings, ledgers[role].spellings)
        first_readings = dict.fromkeys(ledgers[role].spellings, readings[role]) | first_readings
    for key, reading in sorted(first_readings.items()):
        spellings[key].note_merged(key, reading)
    return spellings


def list_labels(
    ledgers: dict[str, Ledger], spellings: dict[str, Spellings], options: Options, notes: Notes
) -> dict[str, ListLabel]:
    log, labels = ledgers.get("impressions"), {}
    role = "impressions" if log else "recommendations"
    own = set(log.layout.named) if log else set(ledgers[role].spellings if role in ledgers else ())
    of_users = ledgers["users"].kinds if "users" in ledgers else {}
    for key, part in options.group_parts.items():
        is_scope = key in options.scope_keys
        if key not in own and key not in of_users and (is_scope or (log and not key.startswith("@"))):
            raise InputError(
                "unknown_column", f"The options name {key!r}, a column of neither {role} nor users."
            )
        values = spellings[key].labels if key in spellings else pa.array([], TEXT)
        if isinstance(part, str):
            check_limit("max_groups", len(values), f"The number of groups by {key}")
        if key in own or is_scope:
            values = _wanted(values, key, options) if key == options.split_by and not log else values
            labels[key] = _label(part, values, key not in own, options, notes)
    return labels


def _wanted(values: pa.Array, key: str, options: Options) -> pa.Array:
    """A segment that `options.where` leaves out of one role is left out of the audit."""
    for role in NAMING_ROLES:
        for given in (
            given for name, given in options.where.get(role, {}).items() if plain(name) == plain(key)
        ):
            kept = [
                str(value) for value in (given if isinstance(given, list) else [given]) if value is not None
            ]
            values = values.filter(positions(folded(values), folded(as_labels(pa.array(kept, TEXT)))) >= 0)
    return values


def _label(
    part: str | Binned, values: pa.Array, is_of_users: bool, options: Options, notes: Notes
) -> ListLabel:
    key = part if isinstance(part, str) else part.column
    named = column_labels(pd.DataFrame({key: values.to_pandas()}), part, notes).copy()
    if (arms := options.experiment) and arms.column == key:
        control = positions(folded(pa.array([arms.control], TEXT)), folded(values))[0]
        if control < 0:
            held = quoted(sorted(named), 20)
            raise InputError(
                "unknown_control", f"No list is of the control {arms.control!r}. The arms: {held}."
            )
        named[control] = arms.control
    numbers, names = pd.factorize(named, sort=True)
    return ListLabel(
        key, [*names, None], folded(values), np.where(numbers < 0, len(names), numbers), is_of_users
    )
