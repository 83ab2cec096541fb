"""Tells an item's own words from mentions of a user. A user called `Toy` is not the one in "Toy Story"."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from recaudit.inputs.formats.spellings import spellings_of
from recaudit_service.lifecycle.erasures.ids import is_remark

_TITLES = spellings_of("title") - {"name"}
_NAMES = spellings_of(
    "title", "categories", "tags", "authors", "directors", "actors", "artists", "brands", "publishers"
)
_ARTICLE = r"(?i:\b(?:an?|the|his|her|its|their) )"
_ADDRESSED = r"(?i:@|\b(?:user|member|customer|account)(?:[ _]?(?:id|name))?[ :=/]+)"
_CREDITED = r"(?i:\bby:? )"


def is_plain_word(one: str) -> bool:
    """`Toy` and `science fiction` are; `JaneDoe`, `jane_doe` and `jane92` are not."""
    return all(
        word.isalpha() and word in (word.lower(), word.capitalize(), word.upper()) for word in one.split(" ")
    )


@dataclass
class Wording:
    """Of one table. Give it the columns of names first, since they show which words its descriptions use."""

    is_catalogue: bool
    in_names: set[str] = field(default_factory=set)

    def names_items(self, key: str) -> bool:
        if key in _TITLES:
            return True
        return self.is_catalogue and bool(key in _NAMES or re.fullmatch(r".*title|column\d+", key))

    def own_words(self, key: str, cells: Collection[str], ids: set[str]) -> set[str]:
        """The ids that stand in this column only as words about items."""
        is_name = self.names_items(key)
        if not ids or not (is_name or (self.is_catalogue and not is_remark(key))):
            return set()
        text, own = "\n".join(cells), set()
        for one in filter(is_plain_word, ids):
            uses = _count(text, one)
            if _count(text, one, _ADDRESSED) or _count(text, one, _CREDITED) == uses:
                continue
            # An id keeps its case and takes no article.
            is_common = _count(text, one, _ARTICLE) or _count(text.lower(), one.lower()) > uses
            if is_name or is_common or one in self.in_names:
                own.add(one)
        self.in_names |= own if is_name else set()
        return own


def _count(text: str, word: str, before: str = "") -> int:
    return len(re.findall(rf"{before}(?<![^\W_]){re.escape(word)}(?![^\W_])", text))
