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
SET_ASIDE = re.compile(
    r"(is|was|in)?(deleted|removed|bot|spam|test|train(ing)?|validation|holdout|heldout)(set|flag)?"
)
"""Names of flags that say whether a row belongs here at all."""
OUTCOME = re.compile(r"label|target|y|reward")
EVENT_WORD = re.compile(r"(?i)(dis|un)?(like|view|click|purchase|buy|skip|play|train|test|valid)\w{0,6}")
SHOWN_WORD = re.compile(r"(?i)(\w+[_ ])?impressions?|view(ed)?|shown?|display(ed)?|served|exposure|ranking")
CLICK_WORD = re.compile(r"(?i)(item[_ ]?|product[_ ]?)?click(ed|s)?")
# Too loose to read a log by, but enough to ask.
SHOWN_HINT, CLICK_HINT = re.compile(r"(?i)impress|view|show|display"), re.compile(r"(?i)click|select|^tap")
YES = ("1", "true", "yes", "y")
FLAG_WORDS = {*YES, "0", "-1", "false", "no", "n"}
LIKES = r"like|purchase|buy|click|(thumbs?[_ -]?)?up(vote)?$|positive"
WANTED = {"ratings": ("train", LIKES), "holdout": ("test", "val|hold|held|eval", LIKES)}
"""How the values start that a role is meant to hold, the likeliest first."""
AGAINST = "dislike|skip|negative|deleted|removed|returned|refund|cancel|spam|bot(flag)?$"
UNWANTED = {
    "ratings": f"test|valid(ation|set)|hold|held|{AGAINST}",
    "holdout": f"train|{AGAINST}",
    "impressions": f"test|{AGAINST}",
}
"""Names of flags whose rows a role is meant to lack."""


def settle_kinds(reading: Reading) -> None:
    """Asks about a column that could change the result, and notes any other."""
    for column, counts in reading.kinds.items():
        if not 1 < len(counts) <= MOST_KINDS:
            continue
        values = f"{column!r} is {quoted(sorted(counts), MOST_KINDS)}"
        value = _to_keep(reading.role, plain(column), counts)
        keep = f"To keep only some, {reading.where_advice(column, value)}."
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
    clicked = [word for word in words if CLICK_HINT.search(word)]
    shown = [word for word in words if SHOWN_WORD.fullmatch(word)]
    shown = (shown or [word for word in words if SHOWN_HINT.search(word) and word not in clicked])[:1]
    clicked = (clicked or [word for word in words if shown and word not in shown])[:1]
    return f"To count clicks, {events_option(reading, column, shown or ['…'], clicked or ['…'])}."


def events_option(reading: Reading, column: str, shown: list[str], clicked: list[str]) -> str:
    events = {"column": column, "shown": shown, "clicked": clicked}
    return f"set {reading.option('events')} to {json.dumps(events, ensure_ascii=False)}"


def _could_matter(reading: Reading, name: str, values: Iterable[str]) -> bool:
    if reading.only_ids or reading.spec.kind not in ("interactions", "log"):
        return False
    if SET_ASIDE.fullmatch(name):
        return True
    if reading.spec.kind == "log":
        return any(kind.fullmatch(name) for kind in (EVENT, WAS_SHOWN, OUTCOME))
    if EVENT.fullmatch(name) or any(map(EVENT_WORD.fullmatch, values)):
        return True
    # A rating says what the user thought, whatever a flag such as `verified` beside it says.
    is_rated = any("rating" in file.get("columns", ()) for file in reading.files)
    return not is_rated and all(value.lower() in FLAG_WORDS or value.isdigit() for value in values)


def _to_keep(role: str, column: str, counts: Counter[str]) -> str:
    """The value that advice names. Advice is copied, so where no word shows which is meant, it names none."""
    if all(value.lower() in FLAG_WORDS for value in counts):
        is_yes_wanted = not re.search(UNWANTED.get(role, "$^"), column)
        return max(sorted(counts), key=lambda value: (value.lower() in YES) == is_yes_wanted)
    for words in WANTED.get(role, ("impression",)):
        if wanted := [value for value in sorted(counts) if re.match(f"(?i){words}", value)]:
            return max(wanted, key=counts.__getitem__)
    return "…"
