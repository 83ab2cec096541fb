"""Finds users' ids in text, and puts aliases in their place.

A short id such as 17 is also an item, a count and an age. It counts only where users are expected. Any other
id counts wherever it stands as a whole word.
"""

import html
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from decimal import Decimal
from functools import cache
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from recaudit.inputs.columns.ids import EXPONENT_FORM
from recaudit.inputs.columns.values import TEXT, as_text, without_zero_fraction
from recaudit.metrics.registry import METRICS

FEW = 50
_SHORT = re.compile(r".{1,2}|[-+]?[\d.,]{1,8}", re.DOTALL)
_WORD = re.compile(r"[^\W_]+")
_UNSEEN = re.compile("[\0\ufeff\u200b]")
_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4})+|\\(.)")
_USER_COLUMN = re.compile(
    r"(?!(n|num|count|total)_)(.*_)?(user|uid|customer|member|referrer|friend|follower|followee|uploader)s?"
    r"_?(ids?|idx|key|no)?|.*ed_by"
)
_NAMED_VALUE = re.compile(r"(\w+) ?= ?([^\s/,;:)]*[^\s/,;:).])")
_IDENTIFIER = re.compile("[a-z_]+")
_DATA_FIELDS = {"group", "labels", "where"}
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


def names_users(column: str) -> bool:
    snake = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", "_", column.rpartition(":")[2]).lower().strip("_")
    return bool(_USER_COLUMN.fullmatch(snake))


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
    def __init__(self, ids: Iterable[str], erasure_id: str) -> None:
        self.ids = canonical(ids)
        self.every = Finder(self.ids)
        self.telling = Finder([one for one in self.ids if not _SHORT.fullmatch(one)])
        """Those that nothing else would be called."""
        # The same in every audit, so that their groups still match, and of no use without the list of ids.
        self._aliases = {one: f"erased-{erasure_id[-6:]}-{place}" for place, one in enumerate(self.ids)}

    def finder(self, column: str) -> Finder:
        return self.every if names_users(column) else self.telling

    def hidden(self, text: str, column: str = "", spared: Collection[str] = ()) -> str:
        """The text with aliases for the ids in it."""
        changed = composed = _composed(text)
        for one in sorted(self.finder(column).matches(composed), key=len, reverse=True):
            if one not in spared:
                changed = re.sub(_pattern(one), self._aliases[one], changed)
        if "=" in changed:
            changed = _NAMED_VALUE.sub(self._hide_named, changed)
        return text if changed == composed else changed

    def _hide_named(self, found: re.Match[str]) -> str:
        if found[2] in self._aliases and names_users(found[1]):
            return found[0].removesuffix(found[2]) + self._aliases[found[2]]
        return found[0]

    def hidden_in_json(self, document: Any, field: str = "") -> Any:
        """A user may be called `max` or `gender`. Where the document needs such a word, it stays."""
        needed = {word for word in {*METRICS, *_vocabulary(document, field)} if _IDENTIFIER.fullmatch(word)}

        @cache
        def hide(text: str, field: str, in_data: bool) -> str:
            return self.hidden(text, field, () if in_data else needed)

        def walk(value: Any, field: str, in_data: bool) -> Any:
            if isinstance(value, str):
                # A report has hundreds of thousands of strings, and few distinct ones.
                return hide(value, field, in_data)
            in_data = in_data or field in _DATA_FIELDS
            if isinstance(value, list):
                return [walk(each, field, in_data) for each in value]
            if isinstance(value, dict):
                return {hide(key, "", False): walk(each, key, in_data) for key, each in value.items()}
            return value

        return walk(document, field, False)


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
