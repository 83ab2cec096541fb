"""Reads a log in which clicks are rows of their own."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from recaudit.core.arrays import Bools, Ints
from recaudit.inputs.columns.ids import Ids
from recaudit.inputs.columns.log_values import Keys
from recaudit.inputs.formats.kinds import CLICK_WORD, SHOWN_WORD, events_advice
from recaudit.inputs.formats.table import Table, labels_of
from recaudit.inputs.formats.text import as_labels, decoded

NO_REQUEST = np.uint64(0)
NO_TIME = np.iinfo(np.int64).max
"""Later than any impression."""


@dataclass(frozen=True)
class ClickEvents:
    users: Ids | None
    requests: Keys
    items: Ids
    times: Ints
    labels: dict[str, Ids]
    is_current: Bools
    is_earlier: Bools
    is_later: Bools
    """After the window, but perhaps of a request in it."""


def sort_events(table: Table, column: int) -> tuple[Bools, Bools]:
    """Which rows are impressions, and which are clicks."""
    values, events = decoded(table.data[column]), table.reading.options.events
    distinct = values.unique()
    codes, words = pc.index_in(values, distinct).fill_null(0).to_numpy(), as_labels(distinct).to_pylist()
    if events:
        shown, clicked = (labels_of(each).to_pylist() for each in (events.shown, events.clicked))
    else:
        shown, clicked = ([w for w in words if w and kind.fullmatch(w)] for kind in (SHOWN_WORD, CLICK_WORD))
        if others := [word for word in words if word not in (*shown, *clicked)]:
            advice = events_advice(table.reading, table.names[column], words)
            cause = f"{(others[0] or '')[:80]!r} is not plainly an impression or a click. {advice}"
            cause += f" If all rows are impressions, name the column in {table.reading.option('ignore')}."
            raise table.fault("mixed_rows", column, int(np.argmax(codes == words.index(others[0]))), cause)
        # Beside "impression", "view" may be a click. Only all batches together can show that there are both.
        table.reading.kinds[table.names[column]].update({word.lower() for word in shown})
    is_shown, is_click = (np.array([word in kind for word in words], bool) for kind in (shown, clicked))
    return is_shown[codes], is_click[codes]
