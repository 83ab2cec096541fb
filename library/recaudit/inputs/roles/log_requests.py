"""Reads a log that has a row for each request."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recaudit.core.arrays import Bools, Ints
from recaudit.inputs.columns.ids import Ids, positions
from recaudit.inputs.columns.item_lists import Listed, of_field
from recaudit.inputs.columns.log_values import Clicks
from recaudit.inputs.columns.sequences import read_entries
from recaudit.inputs.formats.table import Table
from recaudit.inputs.formats.text import TEXT, as_labels
from recaudit.inputs.meaning.log_columns import MARKED, LogColumns
from recaudit.inputs.meaning.unused import choose_order
from recaudit.inputs.reading import MOST_KINDS

FLAGS = pa.array(["0", "1", "true", "false"], TEXT)
SEPARATORS = "|,; "
UNLISTED = "Clicks that belong to no impression were not counted."


class Entries(NamedTuple):
    starts: Ints
    items: Ids
    places: Ints | None
    clicks: Clicks | None


def listed_in(table: Table, column: int, position: int | None = None) -> Listed:
    return of_field(table, column, SEPARATORS, choose_order, ("rank", position))


def read_requests(table: Table, columns: LogColumns, is_current: Bools) -> Entries:
    """A list is in the order that it was served in, unless positions come with it."""
    listed = listed_in(table, columns.item, columns.position)
    sizes = np.bincount(listed.rows, minlength=table.rows)
    starts = np.append(0, np.cumsum(sizes))
    table.facts["rows"] += len(listed.rows) - table.rows
    table.facts["layout"] = "lists"
    places = np.arange(len(listed.rows)) - starts[listed.rows]
    if listed.numbers is not None and listed.kind == "rank":
        if not (usable := listed.numbers >= 0).all():
            cause = "a position is a whole number from 0."
            raise table.fault("invalid_number", columns.item, listed.rows[usable.argmin()], cause)
        places = listed.numbers
    items, clicks = listed.items, None
    if columns.clicked is not None:
        clicks = _clicks_beside(table, columns.clicked, listed, sizes, is_current)
    elif columns.has_marked_items:
        items, clicks = _without_marks(table, columns.item, listed)
    elif listed.fields and (field := listed.fields.find("clicked", "outcome")) is not None:
        listed.fields.load(field)
        flags = as_labels(listed.fields.data[field])
        is_unclicked = np.asarray(pc.is_in(flags.fill_null("0"), FLAGS.take([0, 3])), bool)
        clicks = Clicks(~is_unclicked, np.asarray(flags.is_null(), bool))
    return Entries(starts, items, places.astype(np.int32), clicks)


def _without_marks(table: Table, column: int, listed: Listed) -> tuple[Ids, Clicks]:
    """Entries are written as N12-1 if they were clicked, and as N12-0 if not."""
    names, codes = listed.items.names, listed.items.codes
    is_marked = np.append(np.asarray(pc.match_substring_regex(names, MARKED), bool), True)[codes]
    if not is_marked.all():
        cause = (
            "an entry lacks the last 0 or 1 that says whether it was clicked. If that is part of the ids, "
            f'set {table.reading.option("columns")} to {{"clicked": null}}.'
        )
        raise table.fault("invalid_list", column, listed.rows[is_marked.argmin()], cause)
    stems = pc.utf8_slice_codeunits(names, 0, -2).dictionary_encode()
    items = Ids(np.append(stems.indices, np.int32(-1))[codes], stems.dictionary)
    return items, Clicks(np.append(np.asarray(pc.ends_with(names, "1"), bool), False)[codes])


def _clicks_beside(table: Table, column: int, listed: Listed, sizes: Ints, is_current: Bools) -> Clicks:
    """The column has a flag for each entry, or the ids that were clicked."""
    entries = read_entries(table, column, SEPARATORS)
    labels = as_labels(entries.values)
    are_flags = bool(pc.all(pc.is_in(labels, FLAGS)).as_py())
    is_filled = entries.sizes > 0
    if are_flags and np.array_equal(entries.sizes[is_filled], sizes[is_filled]):
        is_clicked = np.zeros(len(listed.rows), bool)
        is_clicked[is_filled[listed.rows]] = np.asarray(pc.is_in(labels, FLAGS[1:3]), bool)
        return Clicks(is_clicked, ~is_filled[listed.rows])
    if are_flags and (entries.sizes == 1).all() and table.rows > MOST_KINDS:
        cause = "it says whether a request had a click, not on which item. Write the clicked items' ids."
        raise table.fault("invalid_list", column, 0, cause)
    width, rows = len(listed.items.names) + 1, entries.rows()
    chosen = rows.astype(np.int64) * width + positions(labels, listed.items.names) + 1
    shown = listed.rows.astype(np.int64) * width + listed.items.codes + 1
    is_click = is_current[rows] & np.asarray(labels.is_valid(), bool)
    table.reading.warn("clicks_not_listed", (is_click & ~np.isin(chosen, shown)).sum(), UNLISTED)
    # An item that a list holds twice was clicked once.
    clicks, matching = np.zeros(len(shown), bool), np.flatnonzero(np.isin(shown, chosen))
    clicks[matching[np.unique(shown[matching], return_index=True)[1]]] = True
    return Clicks(clicks, are_flags=False)
