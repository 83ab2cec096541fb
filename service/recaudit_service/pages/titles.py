"""Finds catalogue items from what someone types."""

from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property, reduce
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

LONGEST_SEARCH = 300
MOST_MATCHES = 8
MOST_SUGGESTIONS = 500
MOST_WORDS = 12
MOST_SPELLCHECKED = 30_000
LONGEST_SPELLCHECKED = 60
LEAST_LIKENESS = 0.75
SHORTEST_FRAGMENT = 4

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
        table = stored.read(["item_id", "title", *ranks]).rename_columns({"item_id": "id"})
        self._table = table.sort_by([(name, "descending") for name in ranks])

    def suggestions(self) -> list[str]:
        examined = self._table.filter(pc.field("in_pool")).slice(0, MOST_SUGGESTIONS)
        return [item["title"] or item["id"] for item in examined.to_pylist()]

    def by_id(self, ids: list[str]) -> dict[str, Item]:
        found = self._table.filter(pc.is_in(self._table["id"], pa.array(ids, self._table["id"].type)))
        return {item["id"]: item for item in found.to_pylist()}

    def search(self, text: str, chosen_id: str | None = None) -> Search:
        """An item is chosen only if the text is its id or its title, and no other's. Else it is offered."""
        chosen = self.by_id([chosen_id]).get(chosen_id) if chosen_id else None
        # A choice holds until other words are typed in its place.
        if chosen and (
            text == chosen_id or (chosen["title"] or "").strip()[:LONGEST_SEARCH].strip() == text or not text
        ):
            return Search(text or chosen["title"] or chosen["id"], chosen)
        if not text:
            return Search(text)
        tiers = self._tiers(text)
        whole, named, by_id = tiers[:3]
        rows = list(dict.fromkeys(row for tier in tiers for row in tier)) or self._misspelt(text)
        matches = self._table.take(pa.array(rows[:MOST_MATCHES], pa.int64())).to_pylist()
        is_sure = len({*whole, *by_id}) == 1 == len({*whole, *named, *by_id}) or len(rows) == 1 == len(named)
        return Search(text, matches[0] if is_sure else None, tuple(matches), len(rows))

    @cached_property
    def _forms(self) -> tuple[Any, Any, Any]:
        return _forms_of(self._table["title"].cast(pa.string()))

    def _tiers(self, text: str) -> list[list[int]]:
        """Rows by how they match: the whole title, the title less its year, the id, words, a fragment."""
        spaced, whole, bare = self._forms
        words, wanted, _ = (form[0].as_py() for form in _forms_of(pa.array([text])))
        by_id = pc.equal(self._table["id"], text)
        if not wanted:
            return [_rows(pc.equal(self._table["title"], text)), [], _rows(by_id)]
        starts = [pc.match_substring(spaced, f" {word}") for word in words.split()[:MOST_WORDS]]
        fits = [pc.equal(whole, wanted), pc.equal(bare, wanted), by_id, reduce(pc.and_, starts)]
        # Scripts that put no spaces between words have short ones.
        if len(wanted) >= SHORTEST_FRAGMENT or not wanted.isascii():
            fits.append(pc.match_substring(whole, wanted))
        return list(map(_rows, fits))

    def _misspelt(self, text: str) -> list[int]:
        wanted = _forms_of(pa.array([text]))[2][0].as_py()[:LONGEST_SPELLCHECKED]
        rows: dict[str, list[int]] = {}
        for row, title in enumerate(self._forms[2][:MOST_SPELLCHECKED].to_pylist()):
            # A long title is known by its beginning.
            if title and wanted:
                rows.setdefault(title[: len(wanted) + 3], []).append(row)
        near = get_close_matches(wanted, rows, MOST_MATCHES, LEAST_LIKENESS)
        return [row for title in near for row in rows[title]]


def _rows(fits: Any) -> list[int]:
    rows: list[int] = pc.indices_nonzero(fits.fill_null(False)).to_pylist()
    return rows


def _forms_of(titles: Any) -> tuple[Any, Any, Any]:
    """With no case, accents, punctuation or articles: as words, run together, and also less any brackets."""

    def replaced(texts: Any, pattern: str, by: str = "") -> Any:
        return pc.replace_substring_regex(texts, pattern, by)

    def spaced(texts: Any) -> Any:
        return replaced(replaced(texts, r"^|[^\pL\pN\pM]+|$", "  "), r" (the|an?) ", " ")

    plain = pc.utf8_lower(replaced(pc.utf8_normalize(titles, "NFKD"), r"[\x{300}-\x{36f}'’]"))
    words = spaced(plain)
    return words, replaced(words, " "), replaced(spaced(replaced(plain, r"\([^)]*\)")), " ")
