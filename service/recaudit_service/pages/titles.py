"""Finds catalogue items from what someone types."""

import re
from dataclasses import dataclass
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

MOST_MATCHES = 8
MOST_SUGGESTIONS = 500
MOST_WORDS = 12

Item = dict[str, Any]


@dataclass(frozen=True)
class Search:
    text: str
    item: Item | None = None
    """Set when the text leaves no doubt."""
    matches: tuple[Item, ...] = ()
    count: int = 0


class Catalogue:
    def __init__(self, file: BinaryIO) -> None:
        stored = parquet.ParquetFile(file)
        ranks = [name for name in ("in_pool", "popularity") if name in stored.schema_arrow.names]
        table = stored.read(["item_id", "title", *ranks])
        self._table = table.rename_columns({"item_id": "id"})
        self._likeliest_first = [(name, "descending") for name in ranks]

    def suggestions(self) -> list[str]:
        examined = self._best(self._table.filter(pc.field("in_pool")), MOST_SUGGESTIONS)
        return [item["title"] or item["id"] for item in examined]

    def by_id(self, ids: list[str]) -> dict[str, Item]:
        found = self._table.filter(pc.is_in(self._table["id"], pa.array(ids, self._table["id"].type)))
        return {item["id"]: item for item in found.to_pylist()}

    def search(self, text: str, chosen_id: str | None = None) -> Search:
        """A whole title, else all the words in any order ("the matrix" finds "Matrix, The"), or an id."""
        if chosen_id and (chosen := self.by_id([chosen_id])):
            return Search(text, chosen[chosen_id])
        if not text:
            return Search(text)
        titles, wanted = _plain(self._table["title"]), _plain(pa.array([text]))[0].as_py()
        fits = pc.equal(titles, wanted)
        if not pc.any(fits).as_py():
            fits = pc.is_valid(titles)
            for word in re.findall(r"\w+", wanted)[:MOST_WORDS] or [wanted]:
                fits = pc.and_(fits, pc.match_substring(titles, word))
        found = self._table.filter(pc.or_kleene(fits, pc.equal(self._table["id"], text)))
        matches = self._best(found, MOST_MATCHES)
        return Search(text, matches[0] if len(matches) == 1 else None, tuple(matches), found.num_rows)

    def _best(self, items: pa.Table, count: int) -> list[Item]:
        best: list[Item] = items.sort_by(self._likeliest_first).slice(0, count).to_pylist()
        return best


def _plain(texts: Any) -> Any:
    """In lower case, with no accents or outer spaces."""
    unaccented = pc.replace_substring_regex(pc.utf8_normalize(texts, "NFKD"), r"[\x{300}-\x{36f}]", "")
    return pc.utf8_trim_whitespace(pc.utf8_lower(unaccented))
