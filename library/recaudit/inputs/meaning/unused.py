"""Looks at the columns that a reader passes over, as one may change what the others mean."""

import json
import re

import numpy as np
import pyarrow.compute as pc

from recaudit.core.errors import InputError
from recaudit.inputs.formats.kinds import EVENT, EVENT_WORD
from recaudit.inputs.formats.spellings import KNOWN, plain, spellings_of
from recaudit.inputs.formats.table import Table
from recaudit.inputs.formats.text import as_labels, decoded
from recaudit.inputs.meaning.likeness import wrong_role
from recaudit.inputs.meaning.samples import TIMESTAMP_SIZE, Sample, number_in, sample_of
from recaudit.inputs.reading import MOST_KINDS, quoted

# Names of columns that say to which of several lists a row belongs.
LIST_KEY = re.compile(
    r"(algo(rithm)?|model|recommender|method|system|variant|arm|experiment|run|fold|seed)(name|id|version|type)?|"
    r"version"
)
DELETED_AT = re.compile(r"(deleted|removed)(at|on|date|time(stamp)?|ts)")
SCORE = re.compile(r"(?i)pred|score|prob|logit|estim|rank|(^|[\W_])(order|pos(ition)?|sim|hat)($|[\W_])")


def load_checked(
    table: Table, user: int | None, *columns: int | None, spare: list[int] | None = None
) -> None:
    """Loads the columns, and counts the values of any other that seems to sort the rows into kinds."""
    unused = [] if table.reading.only_ids else table.unused(user, *columns)
    suspects = [column for column in unused if _tells_kinds(table, user, column)]
    deletions = [column for column in unused if DELETED_AT.fullmatch(table.short_name(column))]
    table.load(user, *columns, spare=[*suspects, *deletions, *(spare or ())])
    for column in suspects:
        count_kinds(table, column)
    for column in deletions:
        if (row := pc.index(as_labels(decoded(table.data[column])).is_valid(), True).as_py()) >= 0:
            cause = (
                f"the row seems deleted. To leave such rows out, "
                f"{table.reading.where_advice(table.names[column], None)}. To use them, name the column in "
                f"{table.reading.option('ignore')}."
            )
            raise table.fault("mixed_rows", column, row, cause)


def count_kinds(table: Table, column: int, blank: str | None = None) -> None:
    """Adds a loaded column's values to the reading's, up to one more than there can be of kinds."""
    values, counts = pc.value_counts(decoded(table.data[column]))[: MOST_KINDS + 1].flatten()
    kinds = table.reading.kinds[table.names[column]]
    for value, count in zip(as_labels(values).to_pylist(), counts.to_pylist(), strict=True):
        if (kind := value or blank) is not None and (kind in kinds or len(kinds) <= MOST_KINDS):
            kinds[kind] += count


def _tells_kinds(table: Table, user: int | None, column: int) -> bool:
    name, sample = table.short_name(column), sample_of(table, column)
    if sample.is_nested or sample.has_fractions:
        return False
    if table.reading.spec.kind == "lists":
        return bool(LIST_KEY.fullmatch(name))
    if EVENT.fullmatch(name) or (
        sample.is_flag and name not in spellings_of("id", "row", "timestamp", "rank")
    ):
        return True
    if name in KNOWN or not sample.filled or len(set(sample.filled)) > MOST_KINDS:
        return False
    if sample.is_numeric:
        return table.reading.role == "holdout" and sample.is_within(-1, 4) and sample.finite.min() <= 0
    if any(map(EVENT_WORD.fullmatch, sample.filled)):
        return True
    # What only describes the user, such as a name, sorts no rows and must stay out of the report.
    users = [] if user is None else sample_of(table, user).cells
    varies = len(set(zip(users, sample.cells, strict=False))) > len(set(users))
    is_rated = table.facts["columns"].keys() & {"rating", "weight"}
    return varies and not is_rated and not sample.is_unique and all(map(str.isidentifier, sample.filled))


def choose_value(table: Table, feedback: str | None) -> tuple[str, int | None]:
    """The column that says how much a user liked an item, as a `rating` or a `weight`, or `none`."""
    reading, told = table.reading, table.told

    def weight() -> int | None:
        found = table.find("weight", fits=lambda column: not _names_events(table, column))
        return label() if found is None else found

    def label() -> int | None:
        highest = 10 if reading.role == "holdout" else 1
        if "weight" in told:
            return table.find("weight")
        for spelling, most in (("label", highest), ("score", 1 if reading.role == "holdout" else -np.inf)):
            columns = [n for n in table.unused() if table.short_name(n) in spellings_of(spelling)]
            if fitting := [n for n in columns if _is_graded(sample_of(table, n), most)]:
                return table.use("weight", table.only("weight", fitting))
        return None

    if reading.role == "holdout":
        # Every held-out rating counts as relevant, whatever its value, unless a label says otherwise.
        is_rated = table.find("rating") is not None
        table.facts["columns"].pop("rating", None)
        column = label() if is_rated and feedback != "implicit" else weight()
        return "none" if column is None else "weight", column
    prefers_weight = (feedback == "implicit" or told.get("weight")) and not told.get("rating")
    for kind in ("weight", "rating") if prefers_weight else ("rating", "weight"):
        if (column := weight() if kind == "weight" else table.find(kind)) is not None:
            return kind, column
    if (column := table.find("rating", "score")) is not None:
        message = (
            "The score column of ratings was read as a rating. If it counts something, set options.feedback."
        )
        reading.warn("assumed_explicit", feedback is None, message)
        return "rating", column
    return "none", None


def _names_events(table: Table, column: int) -> bool:
    return bool(EVENT.fullmatch(table.short_name(column))) and sample_of(table, column).numbers is None


def _is_graded(sample: Sample, most: float) -> bool:
    """Most cells decide, so that a stray one is refused and does not make every row relevant."""
    numbers = [each for each in map(number_in, sample.filled) if each is not None and np.isfinite(each)]
    is_small = all(-2 <= each <= most and each.is_integer() for each in numbers)
    return is_small and 2 * len(numbers) > len(sample.filled)


def note_no_rating(table: Table, user: int, item: int, time: int | None) -> None:
    """Says that rows count as likes, and offers only columns that could be read as the rating."""
    reading = table.reading
    unused = [n for n in table.unused(user, item, time) if table.names[n] not in reading.kinds]
    for column in unused:
        if _looks_rated(table, column, user, item):
            name = table.names[column]
            message = (
                f"{table.name}: {name!r} seems to hold ratings. If so, set {reading.option('columns')} to "
                f"{json.dumps({'rating': name}, ensure_ascii=False)}. If it counts something, name it as "
                f"weight there. If each row is a like, name it in {reading.option('ignore')}."
            )
            reading.refuse(InputError("ambiguous_column", message))
    numeric = sorted(table.names[n] for n in unused if sample_of(table, n).is_numeric)
    advice = f" If one of {quoted(numeric)} is the rating, name it in {reading.option('columns')}."
    message = "No column of ratings is named as a rating, so each row counts as a like."
    reading.warn("assumed_implicit", bool(unused), message + advice * bool(numeric))


def _looks_rated(table: Table, column: int, *owners: int) -> bool:
    """Whether it holds stars that describe neither the user nor the item."""
    name, sample = table.short_name(column), sample_of(table, column)
    if name in KNOWN or name.endswith("id") or not sample.is_on_a_scale or len(sample.finite) <= MOST_KINDS:
        return False

    def describes(owner: int) -> bool:
        ids = sample_of(table, owner).cells
        return len(set(zip(ids, sample.cells, strict=False))) == len(set(ids)) < 0.9 * len(ids)

    return len(set(sample.filled)) > 2 and not any(map(describes, owners))


def choose_order(table: Table) -> tuple[str, int | None]:
    """The column that orders lists, as a `rank` or a `score`, once no other has a better claim."""
    told = table.told
    rank = None if told.get("score") and not told.get("rank") else table.find("rank")
    kind, column = ("score", table.find("score", "rating")) if rank is None else ("rank", rank)
    if column is not None and kind not in told and not table.reading.only_ids:
        _check_rivals(table, kind, column)
        _check_direction(table, kind, column)
    return kind, column


def _check_direction(table: Table, kind: str, column: int) -> None:
    """A rank that holds scores, or a score that holds ranks, would turn every list around."""
    numbers, name = sample_of(table, column).finite, table.names[column]
    if len(numbers) <= MOST_KINDS or table.short_name(column) in spellings_of("rating", "label"):
        return
    if kind == "rank":
        # Tied ranks may be halves.
        other, is_other = "score", bool((numbers % 0.5).any())
    else:
        values, steps = np.unique(numbers), np.diff(numbers)
        are_places = values[0] in (0, 1) and len(values) > 2 and (np.diff(values) == 1).all()
        other, is_other = "rank", bool(are_places and 3 * (steps > 0).sum() > 2 * (steps < 0).sum())
    if is_other:
        raise InputError(
            "ambiguous_column",
            f"{table.name}: {name!r} seems to hold {other}s. The highest score comes first, but the lowest "
            f"rank. If they are {other}s, set {table.reading.option('columns')} to "
            f"{json.dumps({other: name}, ensure_ascii=False)}. If not, name it as {kind} there.",
        )


def _check_rivals(table: Table, kind: str, column: int) -> None:
    reading, chosen, name = table.reading, sample_of(table, column), table.names[column]
    is_weak = table.short_name(column) in spellings_of("rating", "label")
    for other in table.unused(column) if chosen.is_numeric else ():
        rival, theirs = sample_of(table, other), table.names[other]
        if not rival.is_numeric or rival.is_within(TIMESTAMP_SIZE, np.inf) or rival.cells == chosen.cells:
            continue
        is_rank = bool(re.search(r"(?i)rank|order|pos", theirs)) and not rival.has_fractions
        is_named = bool(SCORE.search(theirs)) or plain(theirs) in spellings_of("score") - spellings_of(
            "label"
        )
        is_used = plain(theirs) in spellings_of("rating", "label")
        ours = "rank" if is_rank else "score"
        advice = (
            f'To order by {theirs!r}, set {reading.option("columns")} to {{"{ours}": '
            f'"{theirs}"}}. To keep {name!r}, name that there.'
        )
        if is_weak and not is_used and (is_named or (rival.has_fractions and chosen.is_on_a_scale)):
            message = f"{table.name}: either {name!r} or {theirs!r} could order the lists. {advice}"
            raise InputError("ambiguous_column", message)
        is_second = is_named and (kind == "score" or is_rank or _runs_against(chosen, rival))
        if is_second or (is_weak and rival.has_fractions):
            reading.warn("unused_order", 1, f"Lists were ordered by {name!r}, not by {theirs!r}. {advice}")
    is_timed = any(table.short_name(other) in spellings_of("timestamp") for other in table.unused())
    if is_weak and is_timed and chosen.is_on_a_scale and table.short_name(column) in spellings_of("rating"):
        raise InputError(
            "wrong_role",
            f"{wrong_role(table, 'ratings').message} If they are lists, set {reading.option('columns')} to "
            f'{{"score": "{name}"}}.',
        )


def _runs_against(ranks: Sample, scores: Sample) -> bool:
    """Whether the lowest rank always has the lowest score, as when ranks were counted from the bottom."""
    if ranks.numbers is None or scores.numbers is None:
        return False
    steps = np.diff(ranks.numbers)
    with np.errstate(invalid="ignore"):
        signs = np.sign(steps * np.diff(scores.numbers))[np.abs(steps) == 1]
    return bool((signs > 0).any() and not (signs < 0).any())
