"""Tells whether each row of a log is one impression, and not a click event or a total."""

import json
import re
from collections import Counter
from collections.abc import Collection

from recaudit.core.errors import InputError
from recaudit.inputs.formats.kinds import CLICK_HINT, CLICK_WORD, EVENT, SHOWN_HINT, SHOWN_WORD, events_option
from recaudit.inputs.formats.spellings import KNOWN, spellings_of
from recaudit.inputs.formats.table import Table
from recaudit.inputs.meaning.samples import sample_of
from recaudit.inputs.reading import MOST_KINDS

COUNT = re.compile(
    r"(n|num|total|sum|times)?(impression|imp|impr|(page)?view|shown?|served|display|exposure)s?(count|cnt|total|sum)?"
    r"|count|cnt|n"
)
CLICK_RATES = {"ctr", "clickrate", "clickthroughrate"}
LEAST_REPEATS = 3


def event_column(table: Table, clicked: int | None, wanted: Collection[str]) -> int | None:
    """The column that says, in plain words or in those of the options, which rows are clicks."""
    if events := table.reading.options.events:
        return table.use("event", table.told_column(events.column, "event", "events"))
    labels = {column for name in wanted for column in table.named(name)}
    for column in table.others() if clicked is None else ():
        words = set(sample_of(table, column).filled)
        plain = {word for word in words if SHOWN_WORD.fullmatch(word) or CLICK_WORD.fullmatch(word)}
        has_both = all(any(map(hint.search, words)) for hint in (SHOWN_HINT, CLICK_HINT))
        # The clicks may come after the first rows, or in another part.
        is_all_plain = plain == words and column not in labels
        if plain and (has_both or is_all_plain or EVENT.fullmatch(table.short_name(column))):
            return table.use("event", column)
    return None


def refuse_events(table: Table, unused: list[int], owner: int, item: int) -> None:
    """Whatever its words, a column of events has rare values on rows that repeat a few of the others."""
    rows = list(zip(sample_of(table, owner).cells, sample_of(table, item).cells, strict=False))
    for column in unused:
        cells = sample_of(table, column).cells
        counts = Counter(cell for cell in cells if cell is not None)
        if not 1 < len(counts) <= MOST_KINDS:
            continue
        usual, rare = (value for value, _ in counts.most_common(2))
        shown, again = (
            {row for row, cell in zip(rows, cells, strict=False) if cell == v} for v in (usual, rare)
        )
        owners, repeats = {row[0] for row in again}, len(again & shown)
        # A list that is shown again, as on another device, repeats all of its items.
        are_few = 2 * len(again) <= sum(row[0] in owners for row in shown)
        if are_few and repeats >= max(LEAST_REPEATS, 0.9 * len(again)):
            name = table.names[column]
            message = (
                f"{table.name}: rows whose {name!r} is {rare[:80]!r} repeat a few of those where it is "
                f"{usual[:80]!r}, as clicks do. If they are clicks, "
                f"{events_option(table.reading, name, [usual], [rare])}. If all rows are impressions, "
                f"{_ignoring(table, column)}."
            )
            table.reading.refuse(InputError("mixed_rows", message))


def refuse_totals(
    table: Table, unused: list[int], clicked: int | None, is_unlisted: bool, item_keys: list[int]
) -> None:
    """Totals show in a column's name, in clicks that mostly come several to a row, or in a row an item.

    `is_unlisted` says that nothing marks a request. `item_keys` are the item and any day, if that is all.
    """
    clicks = None if clicked is None else sample_of(table, clicked).numbers
    has_several = clicks is not None and 2 * (clicks > 1).sum() > (clicks > 0).sum()
    rows = list(zip(*(sample_of(table, column).cells for column in item_keys), strict=False))
    is_per_item = len(set(rows)) == len(rows) > MOST_KINDS
    of_clicks = [n for n in unused if table.short_name(n) in {*CLICK_RATES, *spellings_of("click_count")}]

    def may_count(column: int) -> bool:
        name, sample = table.short_name(column), sample_of(table, column)
        is_named_otherwise = not has_several and (name in KNOWN or name.endswith("id"))
        is_other = column in of_clicks or is_named_otherwise or sample.has_fractions
        is_fewer = clicks is not None and sample.numbers is not None and (sample.numbers < clicks).any()
        return not (is_other or is_fewer)

    counts = [n for n in unused if (sample_of(table, n).finite > 1).any()]
    suspects = [n for n in counts if COUNT.fullmatch(table.short_name(n))]
    suspects += [n for n in counts if (has_several or is_per_item) and may_count(n)]
    columns = table.reading.option("columns")
    if suspects:
        name = table.names[suspects[0]]
        cause = (
            f"{name!r} seems to count several impressions in one row. If so, set {columns} to "
            f"{json.dumps({'impression_count': name}, ensure_ascii=False)}. If it counts something else, "
            f"{_ignoring(table, suspects[0])}."
        )
    elif is_unlisted and clicked is not None and has_several and "clicked" not in table.told:
        named = json.dumps({"clicked": table.names[clicked]}, ensure_ascii=False)
        cause = _lacks_count(table, clicked, f"set {columns} to {named}")
    elif is_unlisted and clicked is None and of_clicks:
        cause = _lacks_count(table, of_clicks[0], _ignoring(table, of_clicks[0]))
    else:
        return
    table.reading.refuse(InputError("aggregated_log", f"{table.name}: {cause}"))


def _lacks_count(table: Table, column: int, otherwise: str) -> str:
    return (
        f"{table.names[column]!r} seems to sum up several impressions, but no column says how often the item "
        f"was shown. Add one, and name it as impression_count in {table.reading.option('columns')}. If each "
        f"row is one impression, {otherwise}."
    )


def _ignoring(table: Table, column: int) -> str:
    return f"set {table.reading.option('ignore')} to {json.dumps([table.names[column]], ensure_ascii=False)}"
