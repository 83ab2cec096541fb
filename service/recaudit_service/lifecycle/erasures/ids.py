"""Finds users' ids in text, and puts aliases in their place.

A short id such as 17 is also an item, a count and an age. It counts only in columns of users. An id that also
names an item or a label, or is a word of a title, counts there and in free text. Any other counts wherever it
stands as a whole word.
"""

import html
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from decimal import Decimal
from functools import cache, cached_property
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
from pydantic import BaseModel

from recaudit.inputs.columns.ids import EXPONENT_FORM
from recaudit.inputs.columns.values import TEXT, as_text, without_zero_fraction
from recaudit.inputs.formats.spellings import plain, spellings_of
from recaudit.metrics.registry import METRICS
from recaudit.report.outputs import COLUMN_PREFIX, GROUP_PREFIX

FEW = 50
_SHORT = re.compile(r".{1,2}|[-+]?[\d.,]{1,8}", re.DOTALL)
_WORD = re.compile(r"[^\W_]+")
_UNSEEN = re.compile("[\0\ufeff\u200b]")
_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4})+|\\(.)")
_USER_COLUMN = re.compile(
    r"(?!(n|num|count|total)_)(.*_)?(user|uid|customer|member|referrer|friend|follower|followee|uploader)s?"
    r"_?(ids?|idx|key|no)?|.*ed_by"
)
_REMARK = re.compile(r".*(note|comment|review|message|reason|remark|feedback|bio)s?")
_NAMED_VALUE = re.compile(r"(\w+) ?= ?([^\s/,;:)]*[^\s/,;:).])")
_IDENTIFIER = re.compile("[a-z_]+")
_DATA_FIELDS = {"group", "labels", "where"}
_TYPED_COLUMNS = {"reason", "accepted_reason"}
_QUOTING_FIELDS = {"warnings", "error", "waivers"}
_OWN_FIELDS = {
    *(
        "verdict",
        "result",
        "status",
        "state",
        "kind",
        "subject",
        "code",
        "severity",
        "metric",
        "type",
        "basis",
    ),
    *("options", "policy", "provenance", "events", "recommender"),
}


def canonical(sent: Iterable[str]) -> list[str]:
    """As the readers spell them."""
    text = without_zero_fraction(as_text(pa.array(list(sent), TEXT))).drop_null().unique().to_pylist()
    return list(
        dict.fromkeys([*text, *(f"{Decimal(one):f}" for one in text if re.match(EXPONENT_FORM, one))])
    )


def is_short(one: str) -> bool:
    return bool(_SHORT.fullmatch(one))


def names_users(column: str) -> bool:
    snake = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", "_", column.rpartition(":")[2]).lower().strip("_")
    return bool(_USER_COLUMN.fullmatch(snake)) or column_key(column) in spellings_of("user_id")


def is_remark(column: str) -> bool:
    return bool(_REMARK.fullmatch(column_key(column)))


def column_key(column: str) -> str:
    """The same for a column of an upload, and for its labels in an audit's table."""
    return plain(column.removeprefix(GROUP_PREFIX).removeprefix(COLUMN_PREFIX))


class Meanings(BaseModel):
    """What a project's data shows of some ids. It is stored, so it holds none of them."""

    other_names: list[int] = []
    """The places of the ids that also name an item or a label."""
    user_columns: list[str] = []
    prose_columns: list[str] = []
    spared_columns: list[str] = []


class Finder:
    def __init__(self, ids: list[str]) -> None:
        self.ids = ids
        self.numbers = [int(one) for one in ids if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", one)]
        counts = Counter(word for one in ids for word in _WORD.findall(one))
        self._by_rarest_word: dict[str, list[str]] = defaultdict(list)
        for one in ids:
            self._by_rarest_word[min(_WORD.findall(one), key=counts.__getitem__, default="")].append(one)

    def matches(self, text: str) -> Iterator[str]:
        """The ids in composed text."""
        likely = self.ids
        if len(likely) > FEW:
            words = self._by_rarest_word.keys() & {"", *_WORD.findall(text)}
            likely = [one for word in words for one in self._by_rarest_word[word]]
        return (one for one in likely if one in text and re.search(_pattern(one), text))

    def finds(self, text: str) -> bool:
        """Also through the escapes of JSON, XML, CSV and URLs."""
        return bool(self.ids) and any(any(self.matches(_composed(form))) for form in _spellings(text))


class ErasedUsers:
    def __init__(self, ids: Iterable[str], erasure_id: str, meanings: Meanings | None = None) -> None:
        self.ids, self.meanings = canonical(ids), meanings or Meanings()
        other_names = {self.ids[place] for place in self.meanings.other_names}
        self.every = Finder(self.ids)
        self.distinct = Finder([one for one in self.ids if not is_short(one)])
        """Those that are not short."""
        self.telling = Finder([one for one in self.distinct.ids if one not in other_names])
        """Those that nothing else is called."""
        # The same in every audit, so that their groups still match, and of no use without the list of ids.
        self._aliases = {one: f"erased-{erasure_id[-6:]}-{place}" for place, one in enumerate(self.ids)}

    @cached_property
    def unshared(self) -> Finder:
        """The telling ones and the short ones."""
        others = set(self.distinct.ids) - set(self.telling.ids)
        return Finder([one for one in self.ids if one not in others])

    def holds_users(self, column: str) -> bool:
        return names_users(column) or column_key(column) in self.meanings.user_columns

    def finder(self, column: str) -> Finder:
        if self.holds_users(column):
            return self.every
        is_prose = is_remark(column) or column_key(column) in self.meanings.prose_columns
        return self.distinct if is_prose else self.telling

    def hidden(self, text: str, column: str = "") -> str:
        """The text with aliases for the ids in it."""
        return self._hidden(text, self.finder(column), ())

    def _hidden(self, text: str, finder: Finder, spared: Collection[str]) -> str:
        changed = composed = _composed(text)
        for one in sorted(finder.matches(composed), key=len, reverse=True):
            if one not in spared:
                changed = re.sub(_pattern(one), self._aliases[one], changed)
        if "=" in changed:
            changed = _NAMED_VALUE.sub(self._hide_named, changed)
        return text if changed == composed else changed

    def _hide_named(self, found: re.Match[str]) -> str:
        if found[2] in self._aliases and self.holds_users(found[1]):
            return found[0].removesuffix(found[2]) + self._aliases[found[2]]
        return found[0]

    def hidden_in_json(self, document: Any, field: str = "") -> Any:
        """A user may be called `max` or `gender`. Where the document needs such a word, it stays."""
        needed = {word for word in {*METRICS, *_vocabulary(document, field)} if _IDENTIFIER.fullmatch(word)}

        @cache
        def hide(text: str, field: str, in_data: bool, in_prose: bool) -> str:
            if in_data:
                return self.hidden(text, field)
            usual = self.distinct if in_prose else self.telling
            return self._hidden(text, self.every if names_users(field) else usual, needed)

        def walk(value: Any, field: str, in_data: bool, in_prose: bool) -> Any:
            if isinstance(value, str):
                # A report has hundreds of thousands of strings, and few distinct ones.
                return hide(value, field, in_data, in_prose)
            place = in_data or field in _DATA_FIELDS, in_prose or field in _QUOTING_FIELDS
            if isinstance(value, list):
                return [walk(each, field, *place) for each in value]
            if isinstance(value, dict):
                return {hide(key, "", False, False): walk(each, key, *place) for key, each in value.items()}
            return value

        return walk(document, field, False, field in _TYPED_COLUMNS)


def _vocabulary(value: Any, field: str, is_setting: bool = False) -> Iterator[str]:
    """Keys, and the values that are the service's own words or name a column."""
    is_setting = (is_setting or field in _OWN_FIELDS) and field not in _DATA_FIELDS
    if isinstance(value, dict):
        for key, each in value.items():
            yield key
            yield from _vocabulary(each, key, is_setting)
    elif isinstance(value, list):
        for each in value:
            yield from _vocabulary(each, field, is_setting)
    elif isinstance(value, str) and is_setting:
        yield value


def _pattern(one: str) -> str:
    """The id comes first, which lets the search skip ahead. The digits of a fraction are no id."""
    word = re.escape(one)
    before = rf"(?<![^\W_]{word})" if one[0].isalnum() else ""
    after = r"(?![^\W_])" if one[-1].isalnum() else ""
    return word + before + (rf"(?<!\d\.{word})(?!\.0*[1-9])" if one.isdigit() else "") + after


def _composed(text: str) -> str:
    return (
        text if text.isascii() and "\0" not in text else unicodedata.normalize("NFC", _UNSEEN.sub("", text))
    )


def _spellings(text: str) -> Iterator[str]:
    yield text
    if "\\" in text:
        yield _ESCAPES.sub(_unescaped, text)
    if "&" in text:
        yield html.unescape(text)
    if '""' in text:
        yield text.replace('""', '"')
    if "%" in text:
        yield unquote(text)


def _unescaped(found: re.Match[str]) -> str:
    if found[1]:
        return {"n": "\n", "r": "\r", "t": "\t"}.get(found[1], found[1])
    return bytes.fromhex(found[0].replace("\\u", "")).decode("utf-16-be", errors="replace")
