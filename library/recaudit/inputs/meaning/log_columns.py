"""Chooses what each column of an impression log means."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from recaudit.core.errors import InputError
from recaudit.inputs.formats.spellings import plain
from recaudit.inputs.formats.table import Table
from recaudit.inputs.meaning.keys import possible_keys
from recaudit.inputs.meaning.layouts import holds_several_ids, is_list_column
from recaudit.inputs.meaning.likeness import looks_like, wrong_role
from recaudit.inputs.meaning.samples import sample_of
from recaudit.inputs.meaning.unused import EVENT, LIST_KEY, SCORE

# Other roles take a list under these names. Beside a request, it is what the user did before.
HISTORY = re.compile(r"histor|seq")
OUTCOME = re.compile(r"(is|was)?(shown|visible|viewable|viewed|seen|served|displayed|rendered|label)")


@dataclass(frozen=True)
class LogColumns:
    item: int
    are_lists: bool
    """A row is a whole request."""
    user: int | None
    request: int | None
    time: int | None
    position: int | None
    clicked: int | None
    named: dict[str, int]
    """The context that the options name."""
    context: list[int]
    """Other context, which only tells lists apart."""
    kinds: list[int]
    """Unused columns that may sort rows into kinds."""

    @property
    def keys(self) -> list[int]:
        """Those that the rows of one list share."""
        columns = (self.user, self.request, self.time, *self.named.values(), *self.context)
        return [column for column in columns if column is not None]

    @property
    def used(self) -> list[int]:
        return [
            column for column in (self.item, self.position, self.clicked, *self.keys) if column is not None
        ]

    @property
    def has(self) -> frozenset[str]:
        ours = ("user", "request", "time", "position", "clicked")
        return frozenset(name for name in ours if getattr(self, name) is not None)

    @property
    def are_alone(self) -> bool:
        """Whether nothing says which rows make one list."""
        if self.request is not None:
            return False
        return self.are_lists or self.user is None or (self.time is None and self.position is None)


def choose_log_columns(table: Table, wanted: Collection[str], context: list[str] | None) -> LogColumns:
    """`context` is what the first part chose, since all parts must tell lists apart alike."""
    if not table.has_names:
        raise InputError(
            "missing_header",
            f"{table.name} has no header. Add one, or list its columns in {table.reading.option('names')}.",
        )
    user, request, time = table.find("user_id"), table.find("request_id"), table.find("timestamp")

    def was_served(column: int) -> bool:
        return not HISTORY.search(table.short_name(column))

    item = table.find("list") if table.told.get("list") else table.find("item_id", "list", fits=was_served)
    if item is None:
        raise table.missing("item_id")
    is_spaced = user is not None and holds_several_ids(table, user, item)
    are_lists = is_list_column(table, item) or is_spaced or sample_of(table, item).is_nested
    position, clicked = table.find("position", "rank"), table.find("clicked")
    is_bare = request is None and position is None and clicked is None and not are_lists
    if is_bare and table.find("rating") is not None:
        raise wrong_role(table, "ratings")
    if is_bare and (role := looks_like(table) or "").endswith("_embeddings"):
        raise wrong_role(table, role)
    named = {name: table.only(name, found) for name in wanted if (found := table.named(name))}
    used = (user, request, time, item, position, clicked, *named.values())
    kinds = [
        column
        for column in table.unused(*used)
        if any(kind.fullmatch(plain(table.names[column])) for kind in (EVENT, LIST_KEY, OUTCOME))
        and not sample_of(table, column).is_nested
    ]
    for column in table.unused(*used) if position is None and not are_lists else ():
        if SCORE.search(name := table.names[column]) and sample_of(table, column).is_numeric:
            message = (
                f"{name!r} of impressions was not used: every row counts as shown, in the order of the file. "
                f"If it is the place in the list, name it as position in {table.reading.option('columns')}."
            )
            table.reading.warn("unused_order", 1, message)
    if request is not None or user is None or are_lists:
        others = []
    elif context is None:
        others = [n for n in possible_keys(table, *used) if _is_context(table, n, user, time, item, position)]
    else:
        others = [column for name in context for column in table.named(name)[:1]]
    return LogColumns(item, are_lists, user, request, time, position, clicked, named, others, kinds)


def _is_context(
    table: Table, column: int, user: int, time: int | None, item: int, position: int | None
) -> bool:
    """Not if the first rows show that it describes a row or an item, and so would cut lists to pieces."""
    values, items = sample_of(table, column).cells, sample_of(table, item).cells
    users = sample_of(table, user).cells
    moments = list(zip(users, users if time is None else sample_of(table, time).cells, strict=False))
    divided = set(zip(moments, values, strict=False))
    if len(divided) == len(set(moments)):
        return True
    if len(divided) == len(moments):
        return False
    if position is not None:
        places = sample_of(table, position).cells
        return len(set(zip(moments, places, strict=False))) < len(
            set(zip(moments, places, values, strict=False))
        )
    return len(set(zip(items, values, strict=False))) > len(set(items))
