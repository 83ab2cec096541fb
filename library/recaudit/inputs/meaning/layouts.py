"""Chooses how a table pairs users with items. The header proposes, and the values must bear it out."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np

from recaudit.core.errors import InputError
from recaudit.inputs.formats.spellings import KNOWN, are_alike, numbered_series, plain, spellings_of
from recaudit.inputs.formats.table import Table
from recaudit.inputs.meaning.likeness import dimension_columns
from recaudit.inputs.meaning.samples import TIMESTAMP_SIZE, Sample, sample_of

ITEM_STEMS = spellings_of("item_id") | spellings_of("list") | {"rec", "top"}
SAMPLED_COLUMNS = 200
MOST_UNNAMED = 10
"""A wider file of numbers with no header is more likely a matrix than a table."""
# A matrix with a larger number has a column of ids or of times.
LARGEST_RATING = 100
TREC_COLUMNS = {
    4: ("user_id", "iteration", "item_id", "relevance"),
    6: ("user_id", "iteration", "item_id", "rank", "score", "run"),
}
MEANINGS = {
    "lists": 'If each row is the list of one user, set {option} to "lists".',
    "matrix": 'If each row is a user and each column an item, set {option} to "matrix".',
}


@dataclass(frozen=True)
class Plan:
    layout: Literal["table", "lists", "matrix"]
    """The items are in one column, or one in each cell of `columns`, or are those columns."""
    user: int | None
    """None when the rows are an array's, named by `user_ids` or by their numbers."""
    columns: list[int]


def choose_layout(table: Table, array_shape: tuple[int | None, int | None], by_number: bool) -> Plan:
    """`array_shape` has the counts of `user_ids` and `item_ids`, and `by_number` is `row_number_ids`."""
    plan = None if table.has_names else _without_header(table, array_shape, by_number)
    plan = plan or _with_header(table)
    if plan.layout != "table":
        first, last = (table.names[plan.columns[end]] for end in (0, -1))
        table.facts["layout"] = plan.layout
        table.facts["columns"]["list" if plan.layout == "lists" else "item_id"] = f"{first} … {last}"
    return plan


def is_list_column(table: Table, column: int) -> bool:
    """Whether its name, or an option, says that a field may hold several items."""
    names = {plain(table.names[column]), table.short_name(column)}
    is_found = table.facts["columns"].get("list") == table.names[column]
    return is_found or bool(names & spellings_of("list") or table.reading.options.list_separator)


def holds_several_ids(table: Table, user: int, column: int) -> bool:
    """Whether fields such as "12 7 31" are lists, where "Toy Story" or a key such as "12|7" is one id."""
    rows = [re.split(r"[ ,;|]+", cell) for cell in sample_of(table, column).filled]
    sizes, words = [len(row) for row in rows], [word for row in rows for word in row]
    if 3 * sum(size > 1 for size in sizes) < max(len(rows), 1):
        return False
    return are_alike(words) and (sample_of(table, user).is_unique or len(set(sizes)) > 2)


def _with_header(table: Table) -> Plan:
    reading, told = table.reading, table.reading.options.layout
    user = table.find("user_id", *(["id"] if reading.spec.kind == "lists" or told else []))
    if user is None and (index := table.index_column()) is not None and table.find("item_id") is None:
        is_counter = sample_of(table, index).cells == list(map(str, range(len(table.peek(index)))))
        user = None if is_counter and not told else table.use("user_id", index)
    if user is None:
        raise table.missing("user_id")
    if told != "matrix" and (item := _item_column(table)) is not None:
        return Plan("table", user, [item])
    rest = [column for column in table.others(user) if column not in table.conditions()]
    slots = _slots(table, rest)
    if told == "table" or not rest:
        raise table.missing("item_id")
    if told:
        return Plan(told, user, slots if slots and told == "lists" else rest)
    cells = _Cells.of(table, slots or rest)
    if slots and not cells.are_values and (reading.spec.kind == "lists" or not cells.may_be_ratings):
        return Plan("lists", user, slots)
    is_wide = len(rest) > 1 and 10 * sum(plain(table.names[n]) in KNOWN for n in rest) < len(rest)
    if not is_wide or table.short_names or dimension_columns(table) or not sample_of(table, user).is_unique:
        raise table.missing("item_id")
    if cells.are_scores if reading.spec.kind == "lists" else cells.may_be_ratings and cells.has_gaps:
        reading.warn(
            "assumed_layout",
            not all(table.names[column].isdigit() for column in rest),
            f"{reading.role} was read as a matrix, with a column for each item. If that is wrong, name the "
            f"column of items in {reading.option('columns')}.",
        )
        return Plan("matrix", user, rest)
    raise _unclear(table, table.missing("item_id"), cells)


def _item_column(table: Table) -> int | None:
    item = None if table.told.get("list") else table.find("item_id")
    item = table.find("list") if item is None else item
    if item is not None or table.reading.spec.kind != "lists" or "list" in table.told:
        return item
    # Competitions call the list a prediction.
    for column in table.others():
        if plain(table.names[column]) in spellings_of("score"):
            sample, is_score = sample_of(table, column), plain(table.names[column]) == "score"
            if not (sample.is_numeric and (is_score or any("." in cell for cell in sample.filled))):
                return table.use("list", column)
    return None


def _slots(table: Table, among: list[int]) -> list[int]:
    """Columns such as `book_1`, `book_2`, … in their order."""
    series = numbered_series(table.names, among)
    stems = [stem for stem in series if stem in ITEM_STEMS] or [s for s in series if s in ("", "rank")]
    return series[stems[0]] if len(stems) == 1 else []


def _without_header(table: Table, shape: tuple[int | None, int | None], by_number: bool) -> Plan | None:
    """None once the columns have been given their usual names."""
    told, width = table.reading.options.layout, len(table.names)
    has_no_users = table.is_array or table.told.get("user_id", "") is None
    everything = list(range(width))
    if told in ("lists", "matrix"):
        is_bare = (
            has_no_users or told == "matrix" or (shape[0] is not None and "separator" not in table.facts)
        )
        return (
            Plan(told, None, everything) if is_bare else Plan(told, table.use("user_id", 0), everything[1:])
        )
    cells = _Cells.of(table, everything)
    if told is None and (layout := _array_layout(table, cells, shape, by_number)):
        return Plan(layout, None, everything)
    usual = table.reading.spec.columns
    if width in TREC_COLUMNS and set(cells.columns[1].cells) <= {"0", "Q0"} and _is_trec(cells.columns):
        usual = TREC_COLUMNS[width]
    try:
        table.assume(usual)
    except InputError as error:
        raise _unclear(table, error, cells) if width > 1 else error from None
    _check_usual_columns(table, cells)
    return None


def _is_trec(columns: list[Sample]) -> bool:
    """Ratings that are sorted by item start with item 0 too, but end in a time."""
    return columns[3].is_within(-2, 1000 if len(columns) == 6 else 10) and not columns[3].has_fractions


def _array_layout(
    table: Table, cells: "_Cells", shape: tuple[int | None, int | None], by_number: bool
) -> Literal["lists", "matrix"] | None:
    width, is_lists = len(table.names), table.reading.spec.kind == "lists"
    has_ids = by_number or shape != (None, None)
    if not table.is_array:
        # Rows of JSON are a table unless -1 pads them, which no table of ids and ranks has in any column.
        is_padded = "separator" not in table.facts and cells.are_whole and (cells.grid == -1).any()
        return "lists" if is_lists and has_ids and is_padded and not cells.repeat else None
    if is_lists:
        if cells.are_scores:
            return "matrix" if has_ids and (shape[1] == width or not cells.are_sorted) else None
        return "lists" if has_ids and not cells.are_values and width > 1 else None
    last_has_gaps = not np.nan_to_num(cells.grid[:, -1]).all()
    is_sure = width > len(table.reading.spec.columns) or (by_number and last_has_gaps)
    return "matrix" if shape[1] == width or (is_sure and cells.may_be_ratings and cells.has_gaps) else None


def _check_usual_columns(table: Table, cells: "_Cells") -> None:
    """Refuses the usual columns of a file with no header where its values contradict them."""
    reading = table.reading
    if table.names[1:3] != ["item_id", "rating"] or reading.only_ids:
        return
    users, items, values = cells.columns[:3]
    if len(set(items.cells)) == 1 and not users.is_unique:
        cause = "its second column would be the item, but it never changes"
    elif values.is_within(TIMESTAMP_SIZE, np.inf):
        cause = "its third column would be the rating, but it holds timestamps"
    elif reading.options.layout is None and _are_further_items(cells):
        cause = "its third column would be the rating, but it looks like further items"
    else:
        return
    message = f"{table.name} has no header: {cause}. List its columns in {reading.option('names')}."
    raise _unclear(table, InputError("missing_header", message), cells)


def _are_further_items(cells: "_Cells") -> bool:
    users, _, values, *times = cells.columns
    is_timed = any(time.is_within(TIMESTAMP_SIZE, np.inf) or not time.is_numeric for time in times)
    is_large = values.is_numeric and np.median(values.finite) > LARGEST_RATING
    return bool(users.is_unique and len(users.cells) > 1 and cells.are_whole and is_large and not is_timed)


def _unclear(table: Table, error: InputError, cells: "_Cells") -> InputError:
    """Adds the layouts that the values allow to a refusal."""
    is_wide = len(table.names) > MOST_UNNAMED
    if not (table.has_names or table.is_array or is_wide or cells.columns[0].is_unique):
        return error
    allowed = {
        "lists": not cells.are_values,
        "matrix": cells.are_numbers and (table.has_names or table.is_array or is_wide),
    }
    advice = [
        MEANINGS[name].format(option=table.reading.option("layout")) for name in allowed if allowed[name]
    ]
    if table.is_array or (is_wide and allowed["matrix"] and not table.has_names):
        advice.append(
            "The rows of an array are named by user_ids and item_ids, or by options.row_number_ids."
        )
    return InputError(error.code, " ".join([error.message, *advice]))


@dataclass(frozen=True)
class _Cells:
    """The first rows of several columns, taken together."""

    columns: list[Sample]
    grid: np.ndarray
    """Rows × columns, with NaN for what is no number."""

    @classmethod
    def of(cls, table: Table, columns: list[int]) -> "_Cells":
        samples = [sample_of(table, column) for column in columns[:SAMPLED_COLUMNS]]
        numbers = [np.full(len(s.cells), np.nan) if s.numbers is None else s.numbers for s in samples]
        return cls(samples, np.column_stack(numbers))

    @property
    def are_numbers(self) -> bool:
        return all(sample.numbers is not None for sample in self.columns)

    @property
    def are_whole(self) -> bool:
        return self.are_numbers and not any(sample.has_fractions for sample in self.columns)

    @property
    def are_scores(self) -> bool:
        """A column of whole numbers may be a tie or a mask, but large ones beside fractions are ids."""
        whole = [sample for sample in self.columns if sample.is_numeric and not sample.has_fractions]
        has_ids = (
            any(sample.finite.max() > LARGEST_RATING for sample in whole)
            or len(whole) == 1 == len(self.columns) - 1
        )
        return self.are_numbers and not self.are_whole and not (has_ids and len(self.columns) < 10)

    @property
    def are_sorted(self) -> bool:
        """As the scores that come with a top-k array are, whose columns are ranks."""
        steps = np.diff(self.grid, axis=1)
        return len(self.grid) > 1 and bool((steps <= 0).all() or (steps >= 0).all())

    @property
    def repeat(self) -> bool:
        """Whether rows hold a number twice, as values do and lists do not."""
        ordered = np.sort(self.grid, axis=1)
        twice = ((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= 0)).sum(axis=1)
        return bool(twice.any() and (len(self.columns) <= 4 or 2 * twice.mean() >= len(self.columns) - 1))

    @property
    def are_values(self) -> bool:
        """Whether the cells cannot be the items of lists."""
        return (self.are_numbers and not self.are_whole) or self.repeat

    @property
    def may_be_ratings(self) -> bool:
        return self.are_numbers and not (np.abs(self.grid) > LARGEST_RATING).any()

    @property
    def has_gaps(self) -> bool:
        """Whether several columns have blanks or zeros, as they do where users rate only some items."""
        return bool((np.nan_to_num(self.grid) == 0).any(axis=0).sum() > 1)
