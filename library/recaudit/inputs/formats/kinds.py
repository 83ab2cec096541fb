"""Settles the unused columns that turned out to sort a role's rows into kinds."""

import json
import re
from collections import Counter
from collections.abc import Iterable

from recaudit.core.errors import InputError
from recaudit.inputs.formats.spellings import plain
from recaudit.inputs.reading import MOST_KINDS, Reading, quoted

# Names of columns that say what kind of row it is.
EVENT = re.compile(
    r"(user)?(event|feedback|action|behaviou?r|interaction|activity|reaction)(type|name|kind)?|type|split|fold|"
    r"(data|eval|sub)?set"
)
WAS_SHOWN = re.compile(r"(is|was)?(shown|visible|viewable|viewed|seen|served|displayed|rendered)")
OUTCOME = re.compile(r"label|target|y|reward")
EVENT_WORD = re.compile(r"(?i)(dis|un)?(like|view|click|purchase|buy|skip|play|train|test|valid)\w{0,6}")
SHOWN_WORD = re.compile(r"(?i)(\w+[_ ])?impressions?|view(ed)?|shown?|display(ed)?|served|exposure|ranking")
CLICK_WORD = re.compile(r"(?i)(item[_ ]?|product[_ ]?)?click(ed|s)?")
YES = ("1", "true", "yes", "y")
FLAG_WORDS = {*YES, "0", "-1", "false", "no", "n"}
WANTED = {"ratings": r"(?i)train|like|purchase|buy|click", "holdout": r"(?i)test|like|purchase|buy|click"}


def settle_kinds(reading: Reading) -> None:
    """Asks about a column that could change the result, and notes any other."""
    for column, counts in reading.kinds.items():
        if not 1 < len(counts) <= MOST_KINDS:
            continue
        values = f"{column!r} is {quoted(sorted(counts), MOST_KINDS)}"
        keep = f"To keep only some, {reading.where_advice(column, _usual(reading.role, counts))}."
        if not _could_matter(reading, plain(column), counts):
            message = f"All rows of {reading.role} were used alike, though {values}. {keep}"
            reading.warnings["mixed_rows", message] = len(counts)
            continue
        if reading.spec.kind == "log" and OUTCOME.fullmatch(plain(column)):
            keep = (
                f"If it is the click, set {reading.option('columns')} to {json.dumps({'clicked': column})}."
            )
        elif reading.spec.kind == "log" and EVENT.fullmatch(plain(column)):
            keep = f"{events_advice(reading, column, counts)} {keep}"
        raise InputError(
            "mixed_rows",
            f"{reading.role} has rows of several kinds: {values}. {keep} To use all rows alike, set "
            f"{reading.option('ignore')} to {json.dumps([column], ensure_ascii=False)}.",
        )


def events_advice(reading: Reading, column: str, values: Iterable[str | None]) -> str:
    words = sorted(filter(None, values))
    shown, clicked = (
        [word for word in words if kind.fullmatch(word)][:1] for kind in (SHOWN_WORD, CLICK_WORD)
    )
    clicked = clicked or [word for word in words if word not in shown][:1]
    events = {"column": column, "shown": shown or ["…"], "clicked": clicked or ["…"]}
    return f"To count clicks, set {reading.option('events')} to {json.dumps(events, ensure_ascii=False)}."


def _could_matter(reading: Reading, name: str, values: Iterable[str]) -> bool:
    if reading.only_ids or reading.spec.kind not in ("interactions", "log"):
        return False
    if reading.spec.kind == "log":
        return any(kind.fullmatch(name) for kind in (EVENT, WAS_SHOWN, OUTCOME))
    if EVENT.fullmatch(name) or any(map(EVENT_WORD.fullmatch, values)):
        return True
    # A rating says what the user thought, whatever a flag such as `verified` beside it says.
    is_rated = any("rating" in file.get("columns", ()) for file in reading.files)
    return not is_rated and all(value.lower() in FLAG_WORDS or value.isdigit() for value in values)


def _usual(role: str, counts: Counter[str]) -> str:
    def rank(value: str) -> tuple[bool, int]:
        return value.lower() in YES or bool(re.match(WANTED.get(role, "(?i)impression"), value)), counts[
            value
        ]

    return max(sorted(counts), key=rank)
